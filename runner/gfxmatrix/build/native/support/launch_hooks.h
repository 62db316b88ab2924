// The linker's --wrap (build/support.py) sends the compiler's calls into the GPU runtime through here.
// Registration gives each kernel's name; a launch looks it up.
#pragma once

#include <mutex>
#include <unordered_map>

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
        return __real_##name(kernel, grid, block, arguments, shared_bytes, stream);                        \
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
GFXMATRIX_WRAP_LAUNCH(hipLaunchKernel)
#endif
