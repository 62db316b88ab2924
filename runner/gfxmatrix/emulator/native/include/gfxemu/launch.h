// What rewritten source calls. As on a GPU, calling a __global__ function only packs its arguments:
// `kernel<<<grid, block>>>(a)` becomes `kernel(a), gfxemu::launch(grid, block)`.
#pragma once

#include <string.h>

#include <typeinfo>

#include "../hip/hip_runtime_api.h"

#pragma GCC visibility push(hidden)

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = GFXMATRIX_WAVEFRONT;

namespace gfxemu {

// Unwritten memory holds this byte: NaN in every float format, -1 in integers.
constexpr unsigned char kPoison = 0xff;

struct Kernel {
    const char* body_type;  // mangled; the body is a lambda inside the kernel, so this names the kernel
    unsigned max_threads;
    void* arguments;
    void (*run_thread)(const void* arguments);
    void (*destroy)(void* arguments);
};

void stage(const Kernel& kernel);
void launch(dim3 grid, dim3 block, size_t shared_bytes = 0, hipStream_t stream = nullptr);

// Takes the arguments of __launch_bounds__.
constexpr unsigned thread_limit(unsigned threads = 1024, unsigned = 0) { return threads; }

template <class Body> void stage(unsigned max_threads, const Body& body) {
    stage({typeid(Body).name(), max_threads, new Body(body),
           [](const void* packed) { Body(*static_cast<const Body*>(packed))(); },  // each thread has its own copy
           [](void* packed) { delete static_cast<Body*>(packed); }});
}

// `extern __shared__ T name[]` becomes a reference bound to this.
extern unsigned char dynamic_shared[];
struct DynamicShared {
    template <class Array> operator Array&() const { return *reinterpret_cast<Array*>(dynamic_shared); }
};

// Follows each __shared__ declaration: the block's first thread to get there poisons the variables.
extern uint64_t blocks_started;
template <class... Variables> bool poison_shared(uint64_t& poisoned_for, Variables&... variables) {
    if (poisoned_for == blocks_started) return false;
    poisoned_for = blocks_started;
    (memset((void*)&variables, kPoison, sizeof variables), ...);
    return true;
}

}  // namespace gfxemu

#pragma GCC visibility pop
