// The host API. Work runs when it is submitted, unless its stream is being captured.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "dialect.h"
#include "vectors.h"

#define GFXEMU_ERRORS(X)                                                                   \
    X(hipSuccess, 0, "no error")                                                           \
    X(hipErrorInvalidValue, 1, "invalid argument")                                         \
    X(hipErrorOutOfMemory, 2, "out of memory")                                             \
    X(hipErrorNotInitialized, 3, "initialization error")                                   \
    X(hipErrorInvalidConfiguration, 9, "invalid configuration argument")                   \
    X(hipErrorInvalidPitchValue, 12, "invalid pitch argument")                             \
    X(hipErrorInvalidSymbol, 13, "invalid device symbol")                                  \
    X(hipErrorInvalidDevicePointer, 17, "invalid device pointer")                          \
    X(hipErrorInvalidMemcpyDirection, 21, "invalid copy direction")                        \
    X(hipErrorInsufficientDriver, 35, "the driver is too old")                             \
    X(hipErrorMissingConfiguration, 52, "the launch has no configuration")                 \
    X(hipErrorInvalidDeviceFunction, 98, "invalid device function")                        \
    X(hipErrorNoDevice, 100, "no device")                                                  \
    X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                \
    X(hipErrorNoBinaryForGpu, 209, "no code for this device")                              \
    X(hipErrorInvalidHandle, 400, "invalid resource handle")                               \
    X(hipErrorIllegalState, 401, "the operation cannot be performed in the present state") \
    X(hipErrorNotReady, 600, "device not ready")                                           \
    X(hipErrorIllegalAddress, 700, "an illegal memory access was encountered")             \
    X(hipErrorLaunchOutOfResources, 701, "too many resources requested for launch")        \
    X(hipErrorLaunchTimeOut, 702, "the launch timed out")                                  \
    X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")             \
    X(hipErrorAssert, 710, "an assertion failed on the device")                            \
    X(hipErrorLaunchFailure, 719, "unspecified launch failure")                            \
    X(hipErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch")     \
    X(hipErrorNotSupported, 801, "operation not supported")                                \
    X(hipErrorStreamCaptureUnsupported, 900, "operation not permitted during a capture")   \
    X(hipErrorStreamCaptureInvalidated, 901, "an earlier error invalidated the capture")   \
    X(hipErrorUnknown, 999, "unknown error")

enum hipError_t {
#define GFXEMU_ENUMERATOR(name, code, text) name = code,
    GFXEMU_ERRORS(GFXEMU_ENUMERATOR)
#undef GFXEMU_ENUMERATOR
#if !GFXEMU_CUDA
        hipErrorMemoryAllocation = hipErrorOutOfMemory,
    hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
    hipErrorInitializationError = hipErrorNotInitialized,
#endif
};

enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
};
enum hipStreamCaptureMode {
    hipStreamCaptureModeGlobal,
    hipStreamCaptureModeThreadLocal,
    hipStreamCaptureModeRelaxed,
};
enum hipStreamCaptureStatus {
    hipStreamCaptureStatusNone,
    hipStreamCaptureStatusActive,
    hipStreamCaptureStatusInvalidated,
};

// Each attribute, and the field of hipDeviceProp_t that has its value.
#define GFXEMU_ATTRIBUTES(X)                                                                \
    X(hipDeviceAttributeWarpSize, warpSize)                                                 \
    X(hipDeviceAttributeMultiprocessorCount, multiProcessorCount)                           \
    X(hipDeviceAttributeMaxThreadsPerBlock, maxThreadsPerBlock)                             \
    X(hipDeviceAttributeMaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)           \
    X(hipDeviceAttributeMaxSharedMemoryPerBlock, sharedMemPerBlock)                         \
    X(hipDeviceAttributeSharedMemPerBlockOptin, maxSharedMemoryPerMultiProcessor)           \
    X(hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, maxSharedMemoryPerMultiProcessor) \
    X(hipDeviceAttributeMaxRegistersPerBlock, regsPerBlock)                                 \
    X(hipDeviceAttributeL2CacheSize, l2CacheSize)                                           \
    X(hipDeviceAttributeClockRate, clockRate)                                               \
    X(hipDeviceAttributeWallClockRate, clockRate)                                           \
    X(hipDeviceAttributeMaxBlockDimX, maxThreadsDim[0])                                     \
    X(hipDeviceAttributeMaxBlockDimY, maxThreadsDim[1])                                     \
    X(hipDeviceAttributeMaxBlockDimZ, maxThreadsDim[2])                                     \
    X(hipDeviceAttributeMaxGridDimX, maxGridSize[0])                                        \
    X(hipDeviceAttributeMaxGridDimY, maxGridSize[1])                                        \
    X(hipDeviceAttributeMaxGridDimZ, maxGridSize[2])                                        \
    X(hipDeviceAttributeComputeCapabilityMajor, major)                                      \
    X(hipDeviceAttributeComputeCapabilityMinor, minor)                                      \
    X(hipDeviceAttributeManagedMemory, managedMemory)                                       \
    X(hipDeviceAttributeMemoryPoolsSupported, managedMemory)                                \
    X(hipDeviceAttributeCanMapHostMemory, canMapHostMemory)                                 \
    X(hipDeviceAttributeCooperativeLaunch, cooperativeLaunch)

enum hipDeviceAttribute_t {
#define GFXEMU_ENUMERATOR(name, field) name,
    GFXEMU_ATTRIBUTES(GFXEMU_ENUMERATOR)
#undef GFXEMU_ENUMERATOR
};
enum hipFuncAttribute {
    hipFuncAttributeMaxDynamicSharedMemorySize,
    hipFuncAttributePreferredSharedMemoryCarveout,
};
enum hipFuncCache_t {
    hipFuncCachePreferNone,
    hipFuncCachePreferShared,
    hipFuncCachePreferL1,
    hipFuncCachePreferEqual
};
enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };
enum hipMemoryType {
    hipMemoryTypeUnregistered,
    hipMemoryTypeHost,
    hipMemoryTypeDevice,
    hipMemoryTypeManaged
};

// A literal, because code passes it as the null stream.
#if GFXEMU_CUDA
#define cudaStreamDefault 0
#else
#define hipStreamDefault 0
#endif
enum : unsigned {
    hipStreamNonBlocking = 1,
    hipEventDefault = 0,
    hipEventBlockingSync = 1,
    hipEventDisableTiming = 2,
    hipHostMallocDefault = 0,
    hipHostMallocPortable = 1,
    hipHostMallocMapped = 2,
    hipHostMallocWriteCombined = 4,
#if GFXEMU_HIP_SINCE(6, 3)
    hipHostAllocDefault = 0,
    hipHostAllocPortable = 1,
    hipHostAllocMapped = 2,
    hipHostAllocWriteCombined = 4,
#endif
    hipHostRegisterDefault = 0,
    hipHostRegisterPortable = 1,
    hipHostRegisterMapped = 2,
    hipMemAttachGlobal = 1,
    hipMemAttachHost = 2,
    hipDeviceScheduleAuto = 0,
    hipDeviceScheduleSpin = 1,
    hipDeviceScheduleYield = 2,
    hipDeviceScheduleBlockingSync = 4,
    hipDeviceMapHost = 8,
};
constexpr int hipCpuDeviceId = -1;

struct hipDeviceArch_t {
    bool hasGlobalInt32Atomics, hasSharedInt32Atomics, hasGlobalInt64Atomics, hasSharedInt64Atomics;
    bool hasFloatAtomicAdd, hasDoubles, hasWarpVote, hasWarpBallot, hasWarpShuffle;
};

struct hipDeviceProp_t {
    char name[256];
    char gcnArchName[256];
    size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, maxSharedMemoryPerMultiProcessor, memPitch;
    int warpSize, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3];
    int major, minor, regsPerBlock, l2CacheSize, clockRate, managedMemory, canMapHostMemory;
#if !GFXEMU_CUDA
    hipDeviceArch_t arch;
#endif
#if GFXEMU_HIP_BEFORE(6, 0)
    int gcnArch;
#else
    size_t sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
    int unifiedAddressing, regsPerMultiprocessor, maxBlocksPerMultiProcessor, asyncEngineCount;
#endif
    // These are 0.
    size_t textureAlignment;
    int memoryClockRate, memoryBusWidth, computeMode, concurrentKernels, concurrentManagedAccess,
        cooperativeLaunch;
    int integrated, isMultiGpuBoard, ECCEnabled, pciDomainID, pciBusID, pciDeviceID;
};

struct hipPointerAttribute_t {
    hipMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
    int isManaged;
};

// The emulator knows nothing of a kernel before it runs, so only the limits are set.
struct hipFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, maxDynamicSharedSizeBytes, numRegs;
};

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = struct hipGraphExec*;
using hipGraphNode_t = struct hipGraphNode*;
using hipStreamCallback_t = void (*)(hipStream_t, hipError_t, void*);
using hipHostFn_t = void (*)(void*);

// Hidden, so that a real HIP runtime in the same process (torch's) is never bound instead.
#pragma GCC visibility push(hidden)

namespace gfxemu {

hipError_t remember(hipError_t error);  // for hipGetLastError; returns its argument
inline hipError_t done() { return remember(hipSuccess); }
hipError_t allocate_managed(void** pointer, size_t bytes);
hipError_t fill_items(void* to, unsigned value, size_t item_bytes, size_t count, hipStream_t stream);

}  // namespace gfxemu

hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();
const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit);
hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value);
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel);

hipError_t hipMalloc(void** pointer, size_t bytes);
hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream);
hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned flags = 0);
hipError_t hipFree(void* pointer);
hipError_t hipFreeAsync(void* pointer, hipStream_t stream);
hipError_t hipMemGetInfo(size_t* free, size_t* total);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream = nullptr);

hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* argument,
                                unsigned flags);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* argument);

hipError_t hipEventCreate(hipEvent_t* event);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status);
hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags = 0);
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphExecDestroy(hipGraphExec_t executable);
hipError_t hipGraphDestroy(hipGraph_t graph);

#pragma GCC visibility pop
