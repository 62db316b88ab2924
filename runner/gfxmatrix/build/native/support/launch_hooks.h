// The linker's --wrap (build/support.py) sends the compiler's calls into the GPU runtime through here.
// Registration gives each kernel's name; a launch looks it up.
#pragma once

#include <mutex>
#include <unordered_map>
#include <utility>

#include "last_kernel.h"

namespace {

class KernelNames {
  public:
    void add(const void* kernel, const char* mangled) {
        const std::lock_guard<std::mutex> lock(mutex);
        names[kernel] = mangled;
    }
    const char* find(const void* kernel) {
        const std::lock_guard<std::mutex> lock(mutex);
        const auto found = names.find(kernel);
        return found == names.end() ? "an unregistered kernel" : found->second;
    }

  private:
    std::mutex mutex;
    std::unordered_map<const void*, const char*> names;
};

// Kernels register from static constructors, in any order.
KernelNames& kernel_names() {
    static KernelNames* names = new KernelNames;
    return *names;
}

// Before HIP 7.0 any call that succeeds clears the last error, and `<<<>>>` has no other way to tell of one.
thread_local hipError_t refused_launch = hipSuccess;

hipError_t take_refused_launch() { return std::exchange(refused_launch, hipSuccess); }

hipError_t note_launch(hipError_t result) {
#ifndef __NVCC__
    if (result != hipSuccess) refused_launch = result;
#endif
    return result;
}

}  // namespace

#define GFXMATRIX_WRAP(Result, name, parameters) \
    extern "C" Result __real_##name parameters;  \
    extern "C" __attribute__((visibility("hidden"))) Result __wrap_##name parameters

#define GFXMATRIX_WRAP_REGISTER(name)                                                                      \
    GFXMATRIX_WRAP(void, name, (void* module, const void* kernel, char* function, const char* mangled,     \
                                int limit, void* thread, void* block, void* threads, void* blocks, int* wave)) { \
        kernel_names().add(kernel, mangled);                                                               \
        __real_##name(module, kernel, function, mangled, limit, thread, block, threads, blocks, wave);     \
    }

#define GFXMATRIX_WRAP_LAUNCH(name)                                                                        \
    GFXMATRIX_WRAP(hipError_t, name, (const void* kernel, dim3 grid, dim3 block, void** arguments,         \
                                      size_t shared_bytes, hipStream_t stream)) {                          \
        gfxmatrix::record_launch(kernel_names().find(kernel), grid, block);                                \
        return note_launch(__real_##name(kernel, grid, block, arguments, shared_bytes, stream));           \
    }

#ifdef __NVCC__
GFXMATRIX_WRAP_REGISTER(__cudaRegisterFunction)
GFXMATRIX_WRAP_LAUNCH(cudaLaunchKernel)
#if CUDART_VERSION >= 13000
// From CUDA 13, <<<>>> launches a handle that it got for the function.
GFXMATRIX_WRAP_LAUNCH(__cudaLaunchKernel)
GFXMATRIX_WRAP(cudaError_t, __cudaGetKernel, (void** handle, const void* kernel)) {
    const cudaError_t error = __real___cudaGetKernel(handle, kernel);
    kernel_names().add(*handle, kernel_names().find(kernel));
    return error;
}
#endif
#else
GFXMATRIX_WRAP_REGISTER(__hipRegisterFunction)
#undef hipLaunchKernel  // With a default stream for each thread, it stands for the next.
GFXMATRIX_WRAP_LAUNCH(hipLaunchKernel)
GFXMATRIX_WRAP_LAUNCH(hipLaunchKernel_spt)
GFXMATRIX_WRAP(hipError_t, hipExtLaunchKernel, (const void* kernel, dim3 grid, dim3 block, void** arguments,
                                                size_t shared_bytes, hipStream_t stream, hipEvent_t start,
                                                hipEvent_t stop, int flags)) {
    gfxmatrix::record_launch(kernel_names().find(kernel), grid, block);
    return note_launch(
        __real_hipExtLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream, start, stop, flags));
}

// Code that has been told of the error may deal with it, as by launching smaller blocks.
GFXMATRIX_WRAP(hipError_t, hipGetLastError, ()) {
    const hipError_t error = __real_hipGetLastError();
    if (error != hipSuccess) take_refused_launch();
    return error;
}
#endif
