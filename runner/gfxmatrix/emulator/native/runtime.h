// What the runtime's source files share. The device is one host thread at a time, under DeviceLock.
#pragma once

#include "include/gfxemu/language.h"

#pragma GCC visibility push(hidden)

namespace gfxemu {

constexpr unsigned kMaxThreads = 1024;
constexpr size_t kMaxSharedBytes = 256 << 10;  // more than any arch has
constexpr size_t kStackBytes = 256 << 10;

// device.cpp
struct Limits {
    char arch[64];
    int major, minor;
    size_t shared_bytes;
    int threads_per_compute_unit, l2_bytes;
    unsigned lacking_features;
};
const Limits& limits();
size_t shared_bytes_allowed();  // for one block, static and dynamic together
hipError_t check_launch(dim3 grid, dim3 block, size_t shared_bytes, unsigned launch_bounds);
struct DeviceLock {
    DeviceLock();
    ~DeviceLock();
};
hipError_t sticky_error();
void set_sticky_error(hipError_t error, const char* description);

// scheduler.cpp
// Returns the error of a launch that turns out to be impossible.
hipError_t run_grid(const Kernel& kernel, dim3 grid, dim3 block, size_t shared_bytes);
// Abandons the running kernel, and leaves a sticky error that names the current block and thread.
[[noreturn]] void fail_kernel(hipError_t error, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

// fiber.cpp. A suspended fiber is its stack pointer.
extern "C" void gfxemu_switch(void** suspended, void* resumed);
// The fiber will run `entry` on stack number `stack`; debuggers unwind from it into `*launcher`.
void* new_fiber(unsigned stack, void (*entry)(), void** launcher);
bool is_stack_guard(const void* address);

// faults.cpp. While one exists, a signal raised by a kernel fails the kernel instead of the process.
struct FaultHandlers {
    FaultHandlers();
    ~FaultHandlers();
};
extern unsigned open_tail_count;
void check_open_tails();

// memory.cpp
// A buffer starts 16-byte aligned, and its last whole 16 bytes end a page. The page after that is
// inaccessible. It holds the tail, the remaining 0 to 15 bytes, which faults.cpp lets kernels reach.
struct Allocation {
    char* mapping;
    size_t mapping_bytes;
    char* begin;
    size_t bytes;
    hipMemoryType type;
    bool freed;
    unsigned tail_accesses;

    char* end() const { return begin + bytes; }
    char* tail() const { return begin + (bytes & ~size_t{15}); }
    void open_tail(bool open) const;
};
Allocation* allocation_near(const void* address);  // its guard zones count

// streams.cpp
struct __attribute__((visibility("default"))) Work {  // as the graph handles that hold it are
    virtual hipError_t run() = 0;
    virtual ~Work() = default;
};
hipError_t submit_work(hipStream_t stream, Work* work);  // takes ownership
// For calls that wait for the device: fails if it has faulted, or if a capture forbids waiting.
hipError_t check_can_block();

template <class Function>
hipError_t submit(hipStream_t stream, Function function) {
    struct Call : Work {
        Function function;
        explicit Call(Function function) : function(function) {}
        hipError_t run() override { return function(), hipSuccess; }
    };
    return submit_work(stream, new Call(function));
}

}  // namespace gfxemu

#pragma GCC visibility pop
