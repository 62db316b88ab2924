// The host functions that are other spellings of those in host_api.h, or hints with no effect here.
#pragma once

#include "host_api.h"

#pragma GCC visibility push(hidden)

template <class T>
hipError_t hipMalloc(T** pointer, size_t bytes) {
    return hipMalloc((void**)pointer, bytes);
}
template <class T>
hipError_t hipMallocAsync(T** pointer, size_t bytes, hipStream_t stream) {
    return hipMallocAsync((void**)pointer, bytes, stream);
}
template <class T>
hipError_t hipMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
    *pitch = (width + 255) / 256 * 256;
    return hipMalloc(pointer, *pitch * height);
}
template <class T>
hipError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = 0) {
    return hipHostMalloc((void**)pointer, bytes, flags);
}
template <class T>
hipError_t hipHostAlloc(T** pointer, size_t bytes, unsigned flags = 0) {
    return hipHostMalloc((void**)pointer, bytes, flags);
}
template <class T>
hipError_t hipMallocManaged(T** pointer, size_t bytes, unsigned = 0) {
    return gfxemu::allocate_managed((void**)pointer, bytes);
}
inline hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
template <class T>
hipError_t hipHostGetDevicePointer(T** device, void* host, unsigned) {
    *device = static_cast<T*>(host);
    return gfxemu::done();
}

inline hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
    return hipMemcpyAsync(to, from, bytes, kind);
}
inline hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                                     hipStream_t stream = nullptr) {
    if (to_device || from_device) return gfxemu::remember(hipErrorInvalidDevice);
    return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}
inline hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
    return hipMemcpyPeerAsync(to, to_device, from, from_device, bytes);
}
inline hipError_t hipMemset(void* to, int value, size_t bytes) { return hipMemsetAsync(to, value, bytes); }

inline hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                   size_t width, size_t height, hipMemcpyKind kind,
                                   hipStream_t stream = nullptr) {
    const hipError_t too_wide = GFXEMU_CUDA ? hipErrorInvalidValue : hipErrorInvalidPitchValue;
    hipError_t error = gfxemu::remember(width > to_pitch || width > from_pitch ? too_wide : hipSuccess);
    for (size_t row = 0; row < height && !error; ++row)
        error = hipMemcpyAsync((char*)to + row * to_pitch, (const char*)from + row * from_pitch, width, kind,
                               stream);
    return error;
}
inline hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, hipMemcpyKind kind) {
    return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}
inline hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                                   hipStream_t stream = nullptr) {
    hipError_t error = gfxemu::done();
    for (size_t row = 0; row < height && !error; ++row)
        error = hipMemsetAsync((char*)to + row * pitch, value, width, stream);
    return error;
}
inline hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
    return hipMemset2DAsync(to, pitch, value, width, height);
}

template <class T>
hipError_t hipMemcpyToSymbolAsync(T& symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream = nullptr) {
    if (offset + bytes > sizeof symbol) return gfxemu::remember(hipErrorInvalidValue);
    return hipMemcpyAsync((char*)&symbol + offset, from, bytes, kind, stream);
}
template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream = nullptr) {
    if (offset + bytes > sizeof symbol) return gfxemu::remember(hipErrorInvalidValue);
    return hipMemcpyAsync(to, (const char*)&symbol + offset, bytes, kind, stream);
}
template <class T>
hipError_t hipMemcpyToSymbol(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
    return hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}
template <class T>
hipError_t hipMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
    return hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}
template <class T>
hipError_t hipGetSymbolAddress(void** address, T& symbol) {
    *address = (void*)&symbol;
    return gfxemu::done();
}
template <class T>
hipError_t hipGetSymbolSize(size_t* bytes, T& symbol) {
    *bytes = sizeof symbol;
    return gfxemu::done();
}

inline hipError_t hipRuntimeGetVersion(int* version) {
    *version = GFXEMU_RUNTIME_VERSION;
    return gfxemu::done();
}
inline hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }
inline hipError_t hipDeviceReset() { return hipDeviceSynchronize(); }

#if GFXEMU_CUDA
#define cudaStreamPerThread (::gfxemu::per_thread_stream())
#else
#define hipStreamPerThread (::gfxemu::per_thread_stream())
#endif
#if !GFXEMU_HIP_BEFORE(6, 2)
constexpr hipStream_t hipStreamLegacy = nullptr;
#endif
inline hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
    if (least) *least = !GFXEMU_CUDA;
    if (greatest) *greatest = -1;
    return gfxemu::done();
}
inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) { return hipStreamCreate(stream); }
inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned, int) {
    return hipStreamCreate(stream);
}
inline hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }
inline hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return hipEventCreate(event); }
inline hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int, size_t) {
    *blocks = 1;
    return gfxemu::done();
}
// One wave, which fits any launch bounds.
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel, size_t = 0, int limit = 0) {
    *threads = limit > 0 && limit < GFXMATRIX_WAVEFRONT ? limit : GFXMATRIX_WAVEFRONT;
    return hipDeviceGetAttribute(blocks, hipDeviceAttributeMultiprocessorCount, 0);
}

template <class... Parameters>
hipError_t hipFuncSetAttribute(void (*kernel)(Parameters...), hipFuncAttribute attribute, int value) {
    return hipFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}
template <class... Parameters>
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, void (*kernel)(Parameters...)) {
    return hipFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}
inline hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
    *can = false;
    return hipSetDevice(device | peer);
}

template <class Kernel>
hipError_t hipFuncSetCacheConfig(Kernel, hipFuncCache_t) {
    return gfxemu::done();
}
inline hipError_t hipDeviceSetCacheConfig(hipFuncCache_t) { return gfxemu::done(); }
inline hipError_t hipDeviceSetLimit(hipLimit_t, size_t) { return gfxemu::done(); }
inline hipError_t hipSetDeviceFlags(unsigned) { return gfxemu::done(); }
inline hipError_t hipHostRegister(void*, size_t, unsigned) { return gfxemu::done(); }
inline hipError_t hipHostUnregister(void*) { return gfxemu::done(); }

#pragma GCC visibility pop

namespace gfxemu {

inline hipStream_t per_thread_stream() {
    static thread_local hipStream_t stream;
    if (!stream) hipStreamCreate(&stream);
    return stream;
}

}  // namespace gfxemu
