// The host functions that are other spellings of those in hip_runtime_api.h, or hints with no effect here.
#pragma once

#pragma GCC visibility push(hidden)

template <class T> hipError_t hipMalloc(T** pointer, size_t bytes) { return hipMalloc((void**)pointer, bytes); }
template <class T> hipError_t hipMallocAsync(T** pointer, size_t bytes, hipStream_t stream) {
    return hipMallocAsync((void**)pointer, bytes, stream);
}
template <class T> hipError_t hipMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
    *pitch = (width + 255) / 256 * 256;
    return hipMalloc(pointer, *pitch * height);
}
template <class T> hipError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = 0) {
    return hipHostMalloc((void**)pointer, bytes, flags);
}
template <class T> hipError_t hipMallocManaged(T** pointer, size_t bytes, unsigned flags = 0) {
    return hipHostMalloc((void**)pointer, bytes, flags);
}
inline hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
inline hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned) {
    *device = host;
    return hipSuccess;
}

inline hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
    return hipMemcpyAsync(to, from, bytes, kind);
}
inline hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    return hipMemcpyAsync(to, from, bytes, kind, stream);
}
inline hipError_t hipMemcpyHtoD(void* to, const void* from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}
inline hipError_t hipMemcpyDtoH(void* to, void* from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}
inline hipError_t hipMemcpyDtoD(void* to, void* from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}
inline hipError_t hipMemset(void* to, int value, size_t bytes) { return hipMemsetAsync(to, value, bytes); }

inline hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                                   size_t height, hipMemcpyKind kind, hipStream_t stream = nullptr) {
    hipError_t error = hipSuccess;
    for (size_t row = 0; row < height && !error; ++row)
        error = hipMemcpyAsync((char*)to + row * to_pitch, (const char*)from + row * from_pitch, width, kind, stream);
    return error;
}
inline hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, hipMemcpyKind kind) {
    return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}
inline hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
    hipError_t error = hipSuccess;
    for (size_t row = 0; row < height && !error; ++row) error = hipMemset((char*)to + row * pitch, value, width);
    return error;
}

#define HIP_SYMBOL(symbol) symbol
template <class T>
hipError_t hipMemcpyToSymbolAsync(T& symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream = nullptr) {
    if (offset + bytes > sizeof symbol) return hipErrorInvalidValue;
    return hipMemcpyAsync((char*)&symbol + offset, from, bytes, kind, stream);
}
template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream = nullptr) {
    if (offset + bytes > sizeof symbol) return hipErrorInvalidValue;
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
template <class T> hipError_t hipGetSymbolAddress(void** address, T& symbol) {
    *address = (void*)&symbol;
    return hipSuccess;
}

inline hipError_t hipRuntimeGetVersion(int* version) {
    *version = HIP_VERSION;
    return hipSuccess;
}
inline hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }
inline hipError_t hipDeviceReset() { return hipDeviceSynchronize(); }

#define hipStreamPerThread (::gfxemu::per_thread_stream())
inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned) { return hipStreamCreate(stream); }
inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned, int) { return hipStreamCreate(stream); }
inline hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }
inline hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned) { return hipEventCreate(event); }
inline hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }
inline hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t*, char*, size_t) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

template <class Kernel> hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int, size_t) {
    *blocks = 1;
    return hipSuccess;
}
// One wave, which fits any launch bounds.
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel, size_t = 0, int limit = 0) {
    *threads = limit > 0 && limit < GFXMATRIX_WAVEFRONT ? limit : GFXMATRIX_WAVEFRONT;
    return hipDeviceGetAttribute(blocks, hipDeviceAttributeMultiprocessorCount, 0);
}

inline hipError_t hipFuncSetAttribute(const void*, hipFuncAttribute, int) { return hipSuccess; }
inline hipError_t hipHostRegister(void*, size_t, unsigned) { return hipSuccess; }
inline hipError_t hipHostUnregister(void*) { return hipSuccess; }
inline hipError_t hipMemPrefetchAsync(const void*, size_t, int, hipStream_t = nullptr) { return hipSuccess; }

#pragma GCC visibility pop

namespace gfxemu {

inline hipStream_t per_thread_stream() {
    static thread_local hipStream_t stream;
    if (!stream) hipStreamCreate(&stream);
    return stream;
}

}  // namespace gfxemu
