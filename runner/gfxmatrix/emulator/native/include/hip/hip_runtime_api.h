// The host API. Work runs when it is submitted, unless its stream is being captured.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "hip_vector_types.h"
#include "hip_version.h"

#define GFXEMU_ERRORS(X)                                                                     \
    X(hipSuccess, 0, "no error")                                                             \
    X(hipErrorInvalidValue, 1, "invalid argument")                                           \
    X(hipErrorOutOfMemory, 2, "out of memory")                                               \
    X(hipErrorInvalidConfiguration, 9, "invalid configuration argument")                     \
    X(hipErrorInvalidDevicePointer, 17, "invalid device pointer")                            \
    X(hipErrorNoDevice, 100, "no device")                                                    \
    X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                  \
    X(hipErrorInvalidHandle, 400, "invalid resource handle")                                 \
    X(hipErrorIllegalState, 401, "the operation cannot be performed in the present state")   \
    X(hipErrorNotReady, 600, "device not ready")                                             \
    X(hipErrorIllegalAddress, 700, "an illegal memory access was encountered")               \
    X(hipErrorLaunchFailure, 719, "unspecified launch failure")                              \
    X(hipErrorNotSupported, 801, "operation not supported")                                  \
    X(hipErrorStreamCaptureUnsupported, 900, "operation not permitted during a capture")     \
    X(hipErrorStreamCaptureInvalidated, 901, "an earlier error invalidated the capture")     \
    X(hipErrorUnknown, 999, "unknown error")

enum hipError_t {
#define GFXEMU_ENUMERATOR(name, code, text) name = code,
    GFXEMU_ERRORS(GFXEMU_ENUMERATOR)
#undef GFXEMU_ENUMERATOR
    hipErrorMemoryAllocation = hipErrorOutOfMemory,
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
enum hipDeviceAttribute_t {
    hipDeviceAttributeWarpSize,
    hipDeviceAttributeMultiprocessorCount,
    hipDeviceAttributeMaxThreadsPerBlock,
    hipDeviceAttributeMaxThreadsPerMultiProcessor,
    hipDeviceAttributeMaxSharedMemoryPerBlock,
    hipDeviceAttributeClockRate,
    hipDeviceAttributeWallClockRate,
    hipDeviceAttributeMaxBlockDimX,
    hipDeviceAttributeMaxBlockDimY,
    hipDeviceAttributeMaxBlockDimZ,
    hipDeviceAttributeMaxGridDimX,
    hipDeviceAttributeMaxGridDimY,
    hipDeviceAttributeMaxGridDimZ,
    hipDeviceAttributeCooperativeLaunch,
};
enum hipFuncAttribute {
    hipFuncAttributeMaxDynamicSharedMemorySize,
    hipFuncAttributePreferredSharedMemoryCarveout,
};
enum : unsigned {
    hipStreamDefault = 0,
    hipStreamNonBlocking = 1,
    hipEventDefault = 0,
    hipEventBlockingSync = 1,
    hipEventDisableTiming = 2,
    hipHostMallocDefault = 0,
    hipHostMallocMapped = 2,
    hipHostRegisterDefault = 0,
    hipMemAttachGlobal = 1,
};

struct hipDeviceProp_t {
    char name[256];
    char gcnArchName[256];
    size_t totalGlobalMem, sharedMemPerBlock;
    int warpSize, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3];
    int clockRate, managedMemory;
    size_t maxSharedMemoryPerMultiProcessor;
    // These are 0.
    size_t totalConstMem;
    int major, minor, regsPerBlock, l2CacheSize, memoryClockRate, memoryBusWidth;
    int concurrentKernels, cooperativeLaunch, integrated, pciBusID, pciDeviceID;
};

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = struct hipGraphExec*;
using hipGraphNode_t = struct hipGraphNode*;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void*);

// Hidden, so that a real HIP runtime in the same process (torch's) is never bound instead.
#pragma GCC visibility push(hidden)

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

hipError_t hipMalloc(void** pointer, size_t bytes);
hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream);
hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned flags = 0);
hipError_t hipFree(void* pointer);
hipError_t hipFreeAsync(void* pointer, hipStream_t stream);
hipError_t hipMemGetInfo(size_t* free, size_t* total);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream = nullptr);

hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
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
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long flags);
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphExecDestroy(hipGraphExec_t executable);
hipError_t hipGraphDestroy(hipGraph_t graph);

#pragma GCC visibility pop

#include "../gfxemu/api_variants.h"
