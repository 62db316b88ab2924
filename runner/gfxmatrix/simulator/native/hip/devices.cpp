// Finding, choosing and setting up the device. There is one.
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
    static DeviceSettings settings;
    return settings;
}

// A list of devices ends at its first invalid entry, so only that entry matters.
bool lists_the_device(std::string_view list) {
    const std::string_view first = list.substr(0, list.find(','));
    return first == "0" || first == std::string("GPU-") + device_uuid;
}

std::size_t& limit_named(hipLimit_t limit) {
    auto& limits = device_settings().limits;
    require(limits.contains(limit), hipErrorUnsupportedLimit);
    return limits.at(limit);
}

}  // namespace

bool device_is_visible() {
    static const bool visible = [] {
        const char* driver_mask = std::getenv("ROCR_VISIBLE_DEVICES");
        if (driver_mask && !lists_the_device(driver_mask)) return false;
        for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
            if (const char* mask = std::getenv(name); mask && *mask) return lists_the_device(mask);
        }
        return true;
    }();
    return visible;
}

bool has_texture_units() {
    const Family family = configuration().target.family;
    return family != Family::gfx942 && family != Family::gfx950;
}

void require_device(int ordinal) { require(ordinal == 0, hipErrorInvalidDevice); }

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
    return api([&] { given(count) = 1; });
}

hipError_t hipGetDevice(int* ordinal) { return hipDeviceGet(ordinal, 0); }

hipError_t hipDeviceGet(hipDevice_t* result, int ordinal) {
    return api([&] {
        require_device(ordinal);
        given(result) = ordinal;
    });
}

hipError_t hipSetDevice(int ordinal) {
    return api([&] { require_device(ordinal); });
}

hipError_t hipChooseDevice(int* ordinal, const hipDeviceProp_t* wanted) {
    return wanted ? hipGetDevice(ordinal) : remember(hipErrorInvalidValue);
}

hipError_t hipDeviceSynchronize() {
    return api([] {
        refuse_during_strict_capture();
        synchronize_device();
    });
}

hipError_t hipDeviceReset() {
    return api([] {
        synchronize_device();
        report_leaks();
        while (!program_memory().empty()) release(program_memory().begin()->first);
        Streams::all().clear();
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
        synchronize_device();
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

// A device is no peer of itself.
hipError_t hipDeviceCanAccessPeer(int* can, int ordinal, int peer) {
    return api([&] {
        require_device(ordinal);
        require_device(peer);
        given(can) = 0;
    });
}

hipError_t hipDeviceEnablePeerAccess(int, unsigned) { return remember(hipErrorInvalidDevice); }
hipError_t hipDeviceDisablePeerAccess(int) { return remember(hipErrorInvalidDevice); }
hipError_t hipDeviceGetP2PAttribute(int*, hipDeviceP2PAttr, int, int) {
    return remember(hipErrorInvalidDevice);
}
