// Finding, choosing and setting up the devices.
#include "device/leaks.h"
#include "hip/memory.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

struct DeviceSettings {
    unsigned flags = 0;
    hipFuncCache_t cache = hipFuncCachePreferNone;
    std::map<hipLimit_t, std::size_t> limits{{hipLimitStackSize, 1024}, {hipLimitMallocHeapSize, 8 << 20}};
};

DeviceSettings& device_settings() {
    static std::array<DeviceSettings, most_gpus> settings;
    return settings[current_gpu()];
}

std::size_t& limit_named(hipLimit_t limit) {
    auto& limits = device_settings().limits;
    require(limits.contains(limit), hipErrorUnsupportedLimit);
    return limits.at(limit);
}

void release_memory_of(int gpu) {
    std::vector<Address> own;
    for (const auto& [begin, memory] : program_memory()) {
        if (device().block_at(begin)->gpu() == gpu) own.push_back(begin);
    }
    // The other devices' memory may yet be freed.
    if (own.size() == program_memory().size()) report_leaks();
    for (const Address begin : own) release(begin);
}

}  // namespace

bool has_texture_units() {
    const Family family = configuration().target.family;
    return family != Family::gfx942 && family != Family::gfx950;
}

void require_device(int ordinal) { require(ordinal >= 0 && ordinal < gpu_count(), hipErrorInvalidDevice); }

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipInit(unsigned flags) {
    return api([&] { require(flags == 0); });
}

hipError_t hipRuntimeGetVersion(int* version) {
    store_if_wanted(version, HIP_VERSION);
    return remember(version ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int* count) {
    store_if_wanted(count, 0);
    return api([&] { given(count) = gpu_count(); });
}

hipError_t hipGetDevice(int* ordinal) { return hipDeviceGet(ordinal, current_gpu()); }

hipError_t hipDeviceGet(hipDevice_t* result, int ordinal) {
    return api([&] {
        require_device(ordinal);
        given(result) = ordinal;
    });
}

hipError_t hipSetDevice(int ordinal) {
    return api([&] {
        require_device(ordinal);
        current_gpu() = ordinal;
    });
}

hipError_t hipChooseDevice(int* ordinal, const hipDeviceProp_t* wanted) {
    return wanted ? hipDeviceGet(ordinal, 0) : remember(hipErrorInvalidValue);
}

hipError_t hipDeviceSynchronize() {
    return api([] {
        refuse_during_strict_capture();
        synchronize_device(current_gpu());
    });
}

hipError_t hipDeviceReset() {
    return api([] {
        const int gpu = current_gpu();
        synchronize_device(gpu);
        release_memory_of(gpu);
        std::erase_if(Streams::all(), [&](const auto& each) { return each.second->gpu == gpu; });
        for (int other = 0; other < gpu_count(); ++other)
            device().set_guests(other, other == gpu ? GpuSet() : device().guests_of(other).reset(gpu));
        device_settings() = {};
        device().recover();
    });
}

hipError_t hipSetDeviceFlags(unsigned flags) {
    return api([&] {
        require(!(flags & ~(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax)));
        device_settings().flags = flags & hipDeviceScheduleMask;
    });
}

hipError_t hipGetDeviceFlags(unsigned* flags) {
    return api([&] { given(flags) = device_settings().flags; });
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
    return api([&] { given(value) = limit_named(limit); });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
    return api([&] {
        require(limit != hipLimitStackSize || value <= configuration().scratch_bytes_per_lane);
        limit_named(limit) = value;
        if (limit != hipLimitStackSize) return;
        synchronize_all_devices();
        device().grow_stacks(value);
    });
}

hipError_t hipDeviceSetCacheConfig(hipFuncCache_t cache) {
    return api([&] { device_settings().cache = cache; });
}

hipError_t hipDeviceGetCacheConfig(hipFuncCache_t* cache) {
    return api([&] { given(cache) = device_settings().cache; });
}

// AMD's LDS has one bank size, and HIP accepts any wish.
hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig config) {
    return api([&] { require(config <= hipSharedMemBankSizeEightByte); });
}

hipError_t hipDeviceGetSharedMemConfig(hipSharedMemConfig* config) {
    return api([&] { given(config) = hipSharedMemBankSizeFourByte; });
}
