// The part of HIP's host API that CUDA's runtime does not have.
#pragma once

#include "api_variants.h"

#pragma GCC visibility push(hidden)

enum { HIP_SUCCESS, HIP_ERROR_INVALID_VALUE, HIP_ERROR_NOT_INITIALIZED, HIP_ERROR_LAUNCH_OUT_OF_RESOURCES };
#define CUDA_SUCCESS hipSuccess
#define HIP_SYMBOL(symbol) symbol

enum : unsigned {
    hipHostMallocNumaUser = 0x20000000,
    hipHostMallocCoherent = 0x40000000,
    hipHostMallocNonCoherent = 0x80000000,
    hipDeviceMallocDefault = 0,
    hipDeviceMallocFinegrained = 1,
    hipDeviceMallocUncached = 3,
    hipEventDisableSystemFence = 0x20000000,
    hipEventReleaseToDevice = 0x40000000,
    hipEventReleaseToSystem = 0x80000000,
};
enum hipMemoryAdvise {
    hipMemAdviseSetReadMostly = 1,
    hipMemAdviseUnsetReadMostly,
    hipMemAdviseSetPreferredLocation,
    hipMemAdviseUnsetPreferredLocation,
    hipMemAdviseSetAccessedBy,
    hipMemAdviseUnsetAccessedBy,
    hipMemAdviseSetCoarseGrain = 100,
    hipMemAdviseUnsetCoarseGrain,
};
using hipDevice_t = int;
using hipDeviceptr_t = void*;

inline hipError_t hipInit(unsigned flags) {
    return gfxemu::remember(flags ? hipErrorInvalidValue : hipSuccess);
}
inline hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) { return hipSetDevice(*device = ordinal); }
inline hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
    hipDeviceProp_t properties;
    const hipError_t error = hipGetDeviceProperties(&properties, device);
    __builtin_snprintf(name, size, "%s", properties.name);
    return error;
}
inline hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
    size_t free;
    hipMemGetInfo(&free, bytes);
    return hipSetDevice(device);
}

inline hipError_t hipMallocHost(void** pointer, size_t bytes) { return hipHostMalloc(pointer, bytes); }
inline hipError_t hipFreeHost(void* pointer) { return hipFree(pointer); }
inline hipError_t hipExtMallocWithFlags(void** pointer, size_t bytes, unsigned) {
    return hipMalloc(pointer, bytes);
}
inline hipError_t hipMemAdvise(const void*, size_t, hipMemoryAdvise, int) { return gfxemu::done(); }
inline hipError_t hipMemPrefetchAsync(const void*, size_t, int, hipStream_t = nullptr) {
    return gfxemu::done();
}

inline hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                                      hipStream_t stream) {
    return hipMemcpyAsync(to, from, bytes, kind, stream);
}
#define GFXEMU_COPY(name, kind)                                                                   \
    inline hipError_t name##Async(void* to, const void* from, size_t bytes, hipStream_t stream) { \
        return hipMemcpyAsync(to, from, bytes, kind, stream);                                     \
    }                                                                                             \
    inline hipError_t name(void* to, const void* from, size_t bytes) {                            \
        return hipMemcpy(to, from, bytes, kind);                                                  \
    }
GFXEMU_COPY(hipMemcpyHtoD, hipMemcpyHostToDevice)
GFXEMU_COPY(hipMemcpyDtoH, hipMemcpyDeviceToHost)
GFXEMU_COPY(hipMemcpyDtoD, hipMemcpyDeviceToDevice)
#undef GFXEMU_COPY

#define GFXEMU_FILL(name, Item)                                                                       \
    inline hipError_t name##Async(void* to, Item value, size_t count, hipStream_t stream = nullptr) { \
        return gfxemu::fill_items(to, value, sizeof value, count, stream);                            \
    }                                                                                                 \
    inline hipError_t name(void* to, Item value, size_t count) { return name##Async(to, value, count); }
GFXEMU_FILL(hipMemsetD8, unsigned char)
GFXEMU_FILL(hipMemsetD16, unsigned short)
GFXEMU_FILL(hipMemsetD32, int)
#undef GFXEMU_FILL

inline hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t*, char*,
                                      size_t) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

#pragma GCC visibility pop
