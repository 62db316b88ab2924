// What devices may do with each other's memory. Any two can be peers, and none is a peer of itself.
#include "hip/api.h"

namespace gfxsim {
namespace {

void require_pair(int ordinal, int peer) {
    require_device(ordinal);
    require_device(peer);
    require(ordinal != peer, hipErrorInvalidDevice);
}

hipError_t set_peer_access(int peer, bool allowed, hipError_t if_unchanged) {
    return api([&] {
        require_pair(current_gpu(), peer);
        GpuSet guests = device().guests_of(peer);
        require(guests[current_gpu()] != allowed, if_unchanged);
        device().set_guests(peer, guests.set(current_gpu(), allowed));
    });
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipDeviceCanAccessPeer(int* can, int ordinal, int peer) {
    return api([&] {
        require_device(ordinal);
        require_device(peer);
        given(can) = ordinal != peer;
    });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    if (flags != 0) return remember(hipErrorInvalidValue);
    return set_peer_access(peer, true, hipErrorPeerAccessAlreadyEnabled);
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
    return set_peer_access(peer, false, hipErrorPeerAccessNotEnabled);
}

hipError_t hipDeviceGetP2PAttribute(int* value, hipDeviceP2PAttr attribute, int ordinal, int peer) {
    return api([&] {
        require_pair(ordinal, peer);
        require(attribute <= hipDevP2PAttrHipArrayAccessSupported);
        given(value) =
            attribute == hipDevP2PAttrAccessSupported || attribute == hipDevP2PAttrNativeAtomicSupported;
    });
}

hipError_t hipExtGetLinkTypeAndHopCount(int ordinal, int peer, uint32_t* link_type, uint32_t* hops) {
    return api([&] {
        constexpr std::uint32_t xgmi = 4;
        require_pair(ordinal, peer);
        given(link_type) = xgmi;
        given(hops) = 1;
    });
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
    const hipError_t result = hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
    return result == hipSuccess ? hipStreamSynchronize(nullptr) : result;
}

// A copy needs no peer access.
hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                              hipStream_t stream) {
    const hipError_t result = api([&] {
        require_device(to_device);
        require_device(from_device);
    });
    return result == hipSuccess ? hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream) : result;
}
