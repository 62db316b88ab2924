// What rewritten source calls. As on a GPU, calling a __global__ function only packs its arguments:
// `kernel<<<grid, block>>>(a)` becomes `kernel(a), gfxemu::launch(grid, block)`.
#pragma once

#include <string.h>

#include <typeinfo>

#include "host_api.h"

#pragma GCC visibility push(hidden)

namespace gfxemu {

constexpr int kLanes = GFXMATRIX_WAVEFRONT;
extern dim3 thread_index, block_index, block_size, grid_size;

// What only some archs have. A build serves several archs, so a kernel that uses one asks as it runs.
enum Feature : unsigned { kFp8Ocp = 1, kFp8Fnuz = 2, kSignedDot = 4, kMixedSignDot = 8 };
extern unsigned lacking_features;  // none outside a kernel
[[noreturn]] void fail_for_lack_of(const char* what);
inline void require(Feature feature, const char* what) {
    if (lacking_features & feature) fail_for_lack_of(what);
}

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
constexpr unsigned thread_limit(unsigned threads = 1024, unsigned = 0, unsigned = 0) { return threads; }

template <class Body>
void stage(unsigned max_threads, const Body& body) {
    stage({typeid(Body).name(), max_threads, new Body(body),
           [](const void* packed) {
               Body (*static_cast<const Body*>(packed))();
           },  // each thread has its own copy
           [](void* packed) { delete static_cast<Body*>(packed); }});
}

// `extern __shared__ T name[]` becomes a reference bound to this.
extern unsigned char dynamic_shared[];
struct DynamicShared {
    template <class Array>
    operator Array&() const {
        return *reinterpret_cast<Array*>(dynamic_shared);
    }
};

// Follows each __shared__ declaration: the block's first thread to get there claims and poisons the
// variables.
extern uint64_t blocks_started;
void claim_shared(size_t bytes);
template <class... Variables>
bool poison_shared(uint64_t& poisoned_for, Variables&... variables) {
    if (poisoned_for == blocks_started) return false;
    poisoned_for = blocks_started;
    claim_shared((sizeof variables + ...));
    (memset((void*)&variables, kPoison, sizeof variables), ...);
    return true;
}

}  // namespace gfxemu

static constexpr const dim3 &threadIdx = gfxemu::thread_index, &blockIdx = gfxemu::block_index;
static constexpr const dim3 &blockDim = gfxemu::block_size, &gridDim = gfxemu::grid_size;

// A constant expression only before ROCm 7.0.
#if GFXEMU_CUDA
inline const int warpSize = *const_cast<const volatile int*>(&gfxemu::kLanes);
#elif GFXEMU_AMD && GFXEMU_HIP_SINCE(7, 0)
inline const struct WarpSize {
    operator int() const { return gfxemu::kLanes; }
} warpSize;
#else
constexpr int warpSize = gfxemu::kLanes;
#endif

#pragma GCC visibility pop
