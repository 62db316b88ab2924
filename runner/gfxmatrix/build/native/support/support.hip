// Linked into every kernel library: what plugin/kernels.py calls, and the hooks that record launches.
#include <hip/hip_runtime.h>

#if !defined(GFXMATRIX_EMULATOR) && !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__)
#include "launch_hooks.h"
#else
static hipError_t take_refused_launch() { return hipSuccess; }
#endif

#define GFXMATRIX_EXPORT extern "C" __attribute__((visibility("default")))

GFXMATRIX_EXPORT int gfxmatrix_wavefront() { return GFXMATRIX_WAVEFRONT; }
GFXMATRIX_EXPORT int gfxmatrix_malloc(void** pointer, size_t bytes) { return hipMalloc(pointer, bytes); }
GFXMATRIX_EXPORT int gfxmatrix_free(void* pointer) { return hipFree(pointer); }
GFXMATRIX_EXPORT int gfxmatrix_memory_info(size_t* free, size_t* total) { return hipMemGetInfo(free, total); }
GFXMATRIX_EXPORT int gfxmatrix_synchronize() { return hipDeviceSynchronize(); }
GFXMATRIX_EXPORT int gfxmatrix_take_error() {
    const hipError_t error = hipGetLastError();
    return error ? error : take_refused_launch();
}
GFXMATRIX_EXPORT const char* gfxmatrix_error_name(int error) { return hipGetErrorName(hipError_t(error)); }
GFXMATRIX_EXPORT const char* gfxmatrix_error_text(int error) { return hipGetErrorString(hipError_t(error)); }

// Both wait for the device: a kernel on a non-blocking stream would not wait for them.
GFXMATRIX_EXPORT int gfxmatrix_copy(void* to, const void* from, size_t bytes) {
    const hipError_t error = hipMemcpy(to, from, bytes, hipMemcpyDefault);
    return error ? error : hipStreamSynchronize(nullptr);
}
GFXMATRIX_EXPORT int gfxmatrix_fill(void* to, int value, size_t bytes) {
    const hipError_t error = hipMemset(to, value, bytes);
    return error ? error : hipStreamSynchronize(nullptr);
}
