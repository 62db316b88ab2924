// What the device says about itself.
#include <climits>
#include <cstdio>

#include "hip/api.h"

#if HIP_SINCE(6, 0)
#include <hip/hip_deprecated.h>
#endif

namespace gfxsim {
namespace {

constexpr int kilohertz = 1'000'000;
constexpr int wall_clock_kilohertz = 100'000;
constexpr int registers_per_block = 65536;

std::string bus_id(int gpu) {
    char text[32];
    std::snprintf(text, sizeof text, "0000:%02x:00.0", serial_number(gpu));
    return text;
}

bool is_rdna() { return configuration().wave_size == 32; }

// The fields that the structure has had in every version.
template <class Properties>
Properties common_properties(int gpu) {
    const Configuration& device = configuration();
    const std::string& processor = device.target.processor;
    Properties result{};
    std::snprintf(result.name, sizeof result.name, "Simulated %s", processor.c_str());
    std::snprintf(result.gcnArchName, sizeof result.gcnArchName, "%s", device.target_id.c_str());
    result.major = std::stoi(processor.substr(3, processor.size() - 5));
    result.minor = processor[processor.size() - 2] - '0';
    result.totalGlobalMem = device.memory_bytes;
    result.sharedMemPerBlock = device.lds_bytes_per_workgroup;
    result.maxSharedMemoryPerMultiProcessor = device.target.lds_bytes_per_compute_unit;
    result.totalConstMem = result.memPitch = INT_MAX;
    result.l2CacheSize = device.l2_bytes;
    result.regsPerBlock = registers_per_block;
    result.warpSize = device.wave_size;
    result.multiProcessorCount = device.target.compute_units;
    result.maxThreadsPerMultiProcessor = device.target.waves_per_compute_unit * device.wave_size;
    result.maxThreadsPerBlock = device.threads_per_workgroup;
    for (int axis = 0; axis < 3; ++axis) {
        result.maxThreadsDim[axis] = device.threads_per_workgroup;
        result.maxGridSize[axis] = axis == 0 ? INT_MAX : max_grid_height;
    }
    result.clockRate = result.memoryClockRate = result.clockInstructionRate = kilohertz;
    result.memoryBusWidth = is_rdna() ? 256 : 4096;
    result.maxTexture1DLinear = INT_MAX / 16;
    result.textureAlignment = result.texturePitchAlignment = 256;
    result.pciBusID = serial_number(gpu);
    result.ECCEnabled = device.target.has_sram_ecc;
    result.concurrentKernels = result.cooperativeLaunch = result.canMapHostMemory = 1;
    result.managedMemory = result.concurrentManagedAccess = 1;
    hipDeviceArch_t& arch = result.arch;
    arch.hasGlobalInt32Atomics = arch.hasGlobalFloatAtomicExch = arch.hasGlobalInt64Atomics = 1;
    arch.hasSharedInt32Atomics = arch.hasSharedFloatAtomicExch = arch.hasSharedInt64Atomics = 1;
    arch.hasFloatAtomicAdd = arch.hasDoubles = arch.hasThreadFenceSystem = arch.has3dGrid = 1;
    arch.hasWarpVote = arch.hasWarpBallot = arch.hasWarpShuffle = 1;
    return result;
}

hipDeviceProp_t properties(int gpu) {
    auto result = common_properties<hipDeviceProp_t>(gpu);
#if HIP_SINCE(6, 0)
    std::memcpy(result.uuid.bytes, uuid_of(gpu).data(), sizeof result.uuid.bytes);
    result.sharedMemPerMultiprocessor = result.maxSharedMemoryPerMultiProcessor;
    result.sharedMemPerBlockOptin = result.sharedMemPerBlock;
    result.regsPerMultiprocessor = registers_per_block;
    result.maxBlocksPerMultiProcessor = result.maxThreadsPerMultiProcessor / result.maxThreadsPerBlock;
    result.asyncEngineCount = result.deviceOverlap = result.streamPrioritiesSupported = 1;
    result.unifiedAddressing = result.hostRegisterSupported = result.canUseHostPointerForRegisteredMem = 1;
    result.globalL1CacheSupported = result.localL1CacheSupported = 1;
    result.hostNativeAtomicSupported = result.memoryPoolsSupported = 1;
#else
    result.gcnArch = std::atoi(configuration().target.processor.c_str() + 3);
#endif
    return result;
}

int attribute_value(hipDeviceAttribute_t attribute, int gpu) {
    static const hipDeviceProp_t device = properties(0);
    // clang-format off
    switch (attribute) {
        case hipDeviceAttributeClockInstructionRate: return device.clockInstructionRate;
        case hipDeviceAttributeClockRate: return device.clockRate;
        case hipDeviceAttributeComputeCapabilityMajor: return device.major;
        case hipDeviceAttributeComputeCapabilityMinor: return device.minor;
        case hipDeviceAttributeEccEnabled: return device.ECCEnabled;
        case hipDeviceAttributeL2CacheSize: return device.l2CacheSize;
        case hipDeviceAttributeMaxBlockDimX: return device.maxThreadsDim[0];
        case hipDeviceAttributeMaxBlockDimY: return device.maxThreadsDim[1];
        case hipDeviceAttributeMaxBlockDimZ: return device.maxThreadsDim[2];
        case hipDeviceAttributeMaxBlocksPerMultiProcessor:
            return device.maxThreadsPerMultiProcessor / device.maxThreadsPerBlock;
        case hipDeviceAttributeMaxGridDimX: return device.maxGridSize[0];
        case hipDeviceAttributeMaxGridDimY: return device.maxGridSize[1];
        case hipDeviceAttributeMaxGridDimZ: return device.maxGridSize[2];
        case hipDeviceAttributeMaxPitch: return device.memPitch;
        case hipDeviceAttributeMaxRegistersPerBlock:
        case hipDeviceAttributeMaxRegistersPerMultiprocessor: return device.regsPerBlock;
        case hipDeviceAttributeMaxSharedMemoryPerBlock:
        case hipDeviceAttributeSharedMemPerBlockOptin: return device.sharedMemPerBlock;
        case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor:
        case hipDeviceAttributeSharedMemPerMultiprocessor: return device.maxSharedMemoryPerMultiProcessor;
        case hipDeviceAttributeMaxTexture1DLinear: return device.maxTexture1DLinear;
        case hipDeviceAttributeMaxThreadsPerBlock: return device.maxThreadsPerBlock;
        case hipDeviceAttributeMaxThreadsPerMultiProcessor: return device.maxThreadsPerMultiProcessor;
        case hipDeviceAttributeMemoryBusWidth: return device.memoryBusWidth;
        case hipDeviceAttributeMemoryClockRate: return device.memoryClockRate;
        case hipDeviceAttributeMultiprocessorCount:
        case hipDeviceAttributePhysicalMultiProcessorCount: return device.multiProcessorCount;
        case hipDeviceAttributePciBusId: return serial_number(gpu);
        case hipDeviceAttributeTextureAlignment: return device.textureAlignment;
        case hipDeviceAttributeTexturePitchAlignment: return device.texturePitchAlignment;
        case hipDeviceAttributeTotalConstantMemory: return device.totalConstMem;
        case hipDeviceAttributeTotalGlobalMem: return INT_MAX;
        case hipDeviceAttributeWallClockRate: return wall_clock_kilohertz;
        case hipDeviceAttributeWarpSize: return device.warpSize;
        case hipDeviceAttributeImageSupport: return has_texture_units();
#if HIP_SINCE(7, 2)
        case hipDeviceAttributeMaxAvailableVgprsPerThread: return is_rdna() ? 256 : 512;
        case hipDeviceAttributeNumberOfXccs:
#endif
#if HIP_SINCE(6, 0)
        case hipDeviceAttributeHostRegisterSupported:
#endif
        case hipDeviceAttributeAsyncEngineCount:
        case hipDeviceAttributeCanMapHostMemory:
        case hipDeviceAttributeCanUseHostPointerForRegisteredMem:
        case hipDeviceAttributeCanUseStreamWaitValue:
        case hipDeviceAttributeConcurrentKernels:
        case hipDeviceAttributeConcurrentManagedAccess:
        case hipDeviceAttributeCooperativeLaunch:
        case hipDeviceAttributeDeviceOverlap:
        case hipDeviceAttributeFineGrainSupport:
        case hipDeviceAttributeGlobalL1CacheSupported:
        case hipDeviceAttributeHostNativeAtomicSupported:
        case hipDeviceAttributeLocalL1CacheSupported:
        case hipDeviceAttributeManagedMemory:
        case hipDeviceAttributeMemoryPoolsSupported:
        case hipDeviceAttributeStreamPrioritiesSupported:
        case hipDeviceAttributeUnifiedAddressing: return 1;
        default: break;
    }
    // clang-format on
    // The rest are features that the device lacks, and sizes of such features.
    const unsigned number = attribute, first_of_amd = hipDeviceAttributeAmdSpecificBegin;
    require(number % first_of_amd < 100 && number < hipDeviceAttributeAmdSpecificEnd);
    return 0;
}

hipError_t copy_text(char* to, int size, std::string (*text_of)(int), int ordinal) {
    return api([&] {
        require_device(ordinal);
        require(to && size > 0);
        std::snprintf(to, size, "%s", text_of(ordinal).c_str());
    });
}

template <class Value, class Get>
hipError_t tell(Value* result, int ordinal, Get get) {
    return api([&] {
        require(result);
        require_device(ordinal);
        *result = get(ordinal);
    });
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipGetDeviceProperties(hipDeviceProp_t* result, int ordinal) {
    return tell(result, ordinal, properties);
}

#if HIP_SINCE(6, 0)
// The header has renamed the function above. Its old name still fills the old structure.
#undef hipGetDeviceProperties
extern "C" hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000* result, int ordinal) {
    return tell(result, ordinal, common_properties<hipDeviceProp_tR0000>);
}

extern "C" hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000* result, int ordinal) {
    return hipGetDevicePropertiesR0000(result, ordinal);
}
#endif

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int ordinal) {
    return tell(value, ordinal, [&](int gpu) { return attribute_value(attribute, gpu); });
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t ordinal) {
    return tell(bytes, ordinal, [](int) { return configuration().memory_bytes; });
}

hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t ordinal) {
    return api([&] {
        require_device(ordinal);
        given(major) = properties(ordinal).major;
        given(minor) = properties(ordinal).minor;
    });
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t ordinal) {
    return copy_text(name, size, [](int gpu) { return std::string(properties(gpu).name); }, ordinal);
}

hipError_t hipDeviceGetPCIBusId(char* text, int size, int ordinal) {
    return copy_text(text, size, bus_id, ordinal);
}

hipError_t hipDeviceGetByPCIBusId(int* ordinal, const char* text) {
    return api([&] {
        require(text);
        int gpu = 0;
        while (gpu < gpu_count() && bus_id(gpu) != text) ++gpu;
        require(gpu < gpu_count());
        given(ordinal) = gpu;
    });
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t ordinal) {
    return api([&] {
        require_device(ordinal);
        std::memcpy(given(uuid).bytes, uuid_of(ordinal).data(), sizeof uuid->bytes);
    });
}
