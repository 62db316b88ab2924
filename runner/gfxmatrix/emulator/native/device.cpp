// The one emulated device: its limits, its properties and its errors.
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

constexpr size_t kCudaDefaultSharedBytes = 48 << 10;
size_t opted_in_bytes;  // CUDA: the most that any kernel has asked for

// HIP 5 reports no limit to a grid's height and depth.
constexpr unsigned kMaxGridHeight = GFXEMU_CUDA ? 65535 : GFXEMU_HIP_BEFORE(6, 0) ? INT32_MAX : 65536;
constexpr hipError_t kBadShape =
    GFXEMU_CUDA && GFXEMU_MAJOR >= 13 ? hipErrorInvalidValue : hipErrorInvalidConfiguration;
constexpr unsigned kMaxGrid[] = {INT32_MAX, kMaxGridHeight, kMaxGridHeight};
constexpr unsigned kMaxBlock[] = {kMaxThreads, kMaxThreads, GFXEMU_CUDA ? 64 : kMaxThreads};

// emulator/device.py describes the cell's arch. A library that is loaded outside a cell has every feature.
Limits read_limits() {
    Limits read = {"emulator", 0, 0, GFXEMU_CUDA ? kCudaDefaultSharedBytes : 64 << 10, 2048, 0, 0};
    if (const char* text = getenv("GFXMATRIX_EMULATED_DEVICE"))
        sscanf(
            text,
            "arch=%63s major=%d minor=%d shared_bytes=%zu threads_per_compute_unit=%d l2_bytes=%d lacks=%u",
            read.arch, &read.major, &read.minor, &read.shared_bytes, &read.threads_per_compute_unit,
            &read.l2_bytes, &read.lacking_features);
    read.shared_bytes = min(read.shared_bytes, kMaxSharedBytes);
    return read;
}

hipError_t check_device(int device) { return remember(device == 0 ? hipSuccess : hipErrorInvalidDevice); }

}  // namespace

DeviceLock::DeviceLock() { pthread_mutex_lock(&mutex); }
DeviceLock::~DeviceLock() { pthread_mutex_unlock(&mutex); }

const Limits& limits() {
    static const Limits read = read_limits();
    return read;
}

size_t shared_bytes_allowed() {
    return GFXEMU_CUDA && opted_in_bytes == 0 ? kCudaDefaultSharedBytes : limits().shared_bytes;
}

hipError_t check_launch(dim3 grid, dim3 block, size_t shared_bytes, unsigned launch_bounds) {
    const uint64_t blocks[] = {grid.x, grid.y, grid.z}, threads[] = {block.x, block.y, block.z};
    for (int axis = 0; axis < 3; ++axis) {
        const uint64_t work_items = blocks[axis] * threads[axis];  // AMD counts them in 32 bits
        if (!work_items || (!GFXEMU_CUDA && work_items > UINT32_MAX)) return kBadShape;
        if (blocks[axis] > kMaxGrid[axis] || threads[axis] > kMaxBlock[axis]) return kBadShape;
    }
    const unsigned block_threads = block.x * block.y * block.z;
    if (block_threads > kMaxThreads) return kBadShape;
    if (block_threads > launch_bounds) return GFXEMU_CUDA ? hipErrorInvalidValue : hipErrorLaunchFailure;
    const bool is_opted_in = !GFXEMU_CUDA || shared_bytes <= max(opted_in_bytes, kCudaDefaultSharedBytes);
    return is_opted_in && shared_bytes <= shared_bytes_allowed() ? hipSuccess : hipErrorInvalidValue;
}

// Before ROCm 7.0, a call that succeeds also replaces the last error.
hipError_t remember(hipError_t error) {
    if (error != hipSuccess || GFXEMU_HIP_BEFORE(7, 0)) last_error = error;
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
#define GFXEMU_QUOTE(name) #name
#define GFXEMU_NAME(name, code, text) \
    if (error == name) return GFXEMU_QUOTE(name);
    GFXEMU_ERRORS(GFXEMU_NAME)
    return hipGetErrorName(hipErrorUnknown);
}

// The sticky error's text is the whole report, so that a library's own error checks print it too.
const char* hipGetErrorString(hipError_t error) {
    if (sticky && error == sticky) return sticky_description;
#define GFXEMU_TEXT(name, code, text) \
    if (error == name) return text;
    GFXEMU_ERRORS(GFXEMU_TEXT)
    return "unknown error";
}

hipError_t hipGetDeviceCount(int* count) {
    *count = 1;
    return done();
}

hipError_t hipGetDevice(int* device) {
    *device = 0;
    return done();
}

hipError_t hipSetDevice(int device) { return check_device(device); }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    hipDeviceProp_t& p = *properties = {};
    snprintf(p.name, sizeof p.name, "gfxmatrix emulator");
    snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s", limits().arch);
    p.major = limits().major;
    p.minor = limits().minor;
    size_t free;
    hipMemGetInfo(&free, &p.totalGlobalMem);
    p.totalConstMem = GFXEMU_CUDA ? 64 << 10 : INT32_MAX;
    p.memPitch = INT32_MAX;
    p.l2CacheSize = limits().l2_bytes;
    p.sharedMemPerBlock = GFXEMU_CUDA ? kCudaDefaultSharedBytes : limits().shared_bytes;
    p.maxSharedMemoryPerMultiProcessor = limits().shared_bytes;
    p.regsPerBlock = 64 << 10;
    p.managedMemory = p.canMapHostMemory = true;
    p.warpSize = kLanes;
    p.multiProcessorCount = kComputeUnits;
    p.maxThreadsPerBlock = kMaxThreads;
    p.maxThreadsPerMultiProcessor = limits().threads_per_compute_unit;
    p.clockRate = kClockKilohertz;
    for (int axis = 0; axis < 3; ++axis) {
        p.maxThreadsDim[axis] = kMaxBlock[axis];
        p.maxGridSize[axis] = kMaxGrid[axis];
    }
#if !GFXEMU_CUDA
    memset(&p.arch, true, sizeof p.arch);
#endif
#if GFXEMU_HIP_BEFORE(6, 0)
    p.gcnArch = atoi(limits().arch + strlen("gfx"));
#else
    p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = limits().shared_bytes;
    p.regsPerMultiprocessor = p.regsPerBlock;
    p.maxBlocksPerMultiProcessor = p.maxThreadsPerMultiProcessor / kMaxThreads;
    p.unifiedAddressing = p.asyncEngineCount = 1;
#endif
    return check_device(device);
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
    hipDeviceProp_t properties;
    if (const hipError_t error = hipGetDeviceProperties(&properties, device)) return error;
#define GFXEMU_FIELD(name, field) \
    if (attribute == name) return *value = properties.field, hipSuccess;
    GFXEMU_ATTRIBUTES(GFXEMU_FIELD)
    return remember(hipErrorInvalidValue);
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
    *value = limit == hipLimitStackSize ? kStackBytes : 8 << 20;
    return done();
}

// A launch does not tell which function it calls, so one kernel's request holds for all.
hipError_t hipFuncSetAttribute(const void*, hipFuncAttribute attribute, int value) {
    if (attribute != hipFuncAttributeMaxDynamicSharedMemorySize) return done();
    if (size_t(value) > limits().shared_bytes) return remember(hipErrorInvalidValue);
    const DeviceLock lock;
    opted_in_bytes = max(opted_in_bytes, size_t(value));
    return done();
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void*) {
    *attributes = {};
    attributes->maxThreadsPerBlock = kMaxThreads;
    attributes->maxDynamicSharedSizeBytes = shared_bytes_allowed();
    return done();
}
