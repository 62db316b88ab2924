// The one emulated device: its properties and its errors.
#include <pthread.h>

#include "runtime.h"

namespace gfxemu {
namespace {

constexpr int kComputeUnits = 2;  // few, so that kernels which size their grid by it stay cheap
constexpr int kClockKilohertz = 1'000'000;

pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
thread_local hipError_t last_error;
hipError_t sticky;
char sticky_description[2048];

hipError_t check_device(int device) { return remember(device == 0 ? hipSuccess : hipErrorInvalidDevice); }

}  // namespace

DeviceLock::DeviceLock() { pthread_mutex_lock(&mutex); }
DeviceLock::~DeviceLock() { pthread_mutex_unlock(&mutex); }

hipError_t remember(hipError_t error) {
    if (error != hipSuccess) last_error = error;
    return error;
}

hipError_t sticky_error() { return sticky; }

void set_sticky_error(hipError_t error, const char* description) {
    sticky = error;
    snprintf(sticky_description, sizeof sticky_description, "%s", description);
}

}  // namespace gfxemu

using namespace gfxemu;

hipError_t hipPeekAtLastError() { return sticky ? sticky : last_error; }

hipError_t hipGetLastError() {
    const hipError_t error = hipPeekAtLastError();
    last_error = hipSuccess;
    return error;
}

const char* hipGetErrorName(hipError_t error) {
#define GFXEMU_NAME(name, code, text) if (error == name) return #name;
    GFXEMU_ERRORS(GFXEMU_NAME)
    return "hipErrorUnknown";
}

// The sticky error's text is the whole report, so that a library's own error checks print it too.
const char* hipGetErrorString(hipError_t error) {
    if (sticky && error == sticky) return sticky_description;
#define GFXEMU_TEXT(name, code, text) if (error == name) return text;
    GFXEMU_ERRORS(GFXEMU_TEXT)
    return "unknown error";
}

hipError_t hipGetDeviceCount(int* count) {
    *count = 1;
    return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
    *device = 0;
    return hipSuccess;
}

hipError_t hipSetDevice(int device) { return check_device(device); }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    *properties = {"gfxmatrix emulator", "emulator"};
    size_t free;
    hipMemGetInfo(&free, &properties->totalGlobalMem);
    properties->sharedMemPerBlock = properties->maxSharedMemoryPerMultiProcessor = kMaxSharedBytes;
    properties->managedMemory = true;
    properties->warpSize = warpSize;
    properties->multiProcessorCount = kComputeUnits;
    properties->maxThreadsPerBlock = properties->maxThreadsPerMultiProcessor = kMaxThreads;
    properties->clockRate = kClockKilohertz;
    for (int axis = 0; axis < 3; ++axis) {
        properties->maxThreadsDim[axis] = kMaxThreads;
        properties->maxGridSize[axis] = INT32_MAX;
    }
    return check_device(device);
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
        case hipDeviceAttributeWarpSize: *value = warpSize; break;
        case hipDeviceAttributeMultiprocessorCount: *value = kComputeUnits; break;
        case hipDeviceAttributeCooperativeLaunch: *value = false; break;
        case hipDeviceAttributeMaxGridDimX:
        case hipDeviceAttributeMaxGridDimY:
        case hipDeviceAttributeMaxGridDimZ: *value = INT32_MAX; break;
        case hipDeviceAttributeMaxBlockDimX:
        case hipDeviceAttributeMaxBlockDimY:
        case hipDeviceAttributeMaxBlockDimZ:
        case hipDeviceAttributeMaxThreadsPerBlock:
        case hipDeviceAttributeMaxThreadsPerMultiProcessor: *value = kMaxThreads; break;
        case hipDeviceAttributeMaxSharedMemoryPerBlock: *value = kMaxSharedBytes; break;
        case hipDeviceAttributeClockRate:
        case hipDeviceAttributeWallClockRate: *value = kClockKilohertz; break;
        default: return remember(hipErrorInvalidValue);
    }
    return check_device(device);
}
