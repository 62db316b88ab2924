#include "lanes.h"

namespace gfxsim::sanitizer {
namespace {

// Offsets have 31 bits, so lanes are taken together only if they lie this close.
constexpr u32 reach = 1 << 29;

// Those whose addresses lie as far from the leader's as their `low` does.
GFXSIM_INLINE u64 lanes_near(const Wave& wave, const Access& access, unsigned leader, Space space) {
    const u32 *low = wave.read(access.low), *high = wave.read(access.high);
    const u32 own_low = low[leader], own_high = high[leader], far = space == Space::global ? -reach : 0;
    const u64 near = lanes_where(wave.size, [&](std::size_t lane) {
        return ((high[lane] ^ own_high) | ((low[lane] ^ own_low) & far)) == 0;
    });
    if (access.segment != Segment::buffer || space == Space::scratch) return near;
    const BufferDescriptor buffer(wave, access.descriptor);
    const u32 extent = buffer.bytes_behind(wave.read32(access.base));
    if (!buffer.is_raw(access.is_indexed) || extent < access.bytes) return 0;
    const u32 last = extent - access.bytes, offset = u32(access.offset);
    const u64 inside = lanes_where(wave.size, [&](std::size_t lane) { return low[lane] + offset <= last; });
    return inside >> leader & 1 ? near & inside : 0;
}

}  // namespace

void take_lanes(const Wave& wave, const WatchedAccess& access, Regions& regions, u64& left, Lanes& lanes) {
    const unsigned leader = unsigned(std::countr_zero(left));
    const Location at = access.locate(wave, leader);
    lanes.space = at.space;

    lanes.bytes = access.bytes;
    lanes.mask = u64(1) << leader;
    lanes.region = at.space == Space::global ? regions.find(at.address, access.region) : nullptr;
    u64 offset = at.address;
    if (lanes.region) {
        offset -= lanes.region->begin;
        lanes.base = (offset - std::min<u64>(offset, reach)) & ~u64(3);
        offset -= lanes.base;
    } else if (at.space == Space::global) {
        lanes.space = Space::nowhere;
    }
    if (lanes.space != Space::nowhere) {
        lanes.set_offsets(wave, access.low, u32(offset) - wave.read(access.low)[leader]);
        lanes.mask |= left & lanes_near(wave, access, leader, at.space);
    }
    if (lanes.region) {
        const u32 extent = u32(std::min<u64>(lanes.region->bytes - lanes.base, 3 * reach));
        const u64 outside = lanes.beyond(extent);
        // A scalar load may be rounded up past the end, and a buffer may end within a lane's words.
        if (outside >> leader & 1) lanes.bytes = extent - u32(offset);
        lanes.mask = outside >> leader & 1 ? u64(1) << leader : lanes.mask & ~outside;
        while (access.segment == Segment::buffer && lanes.bytes > 4 &&
               access.locate(wave, leader, lanes.bytes - 4).space == Space::nowhere)
            lanes.bytes -= 4;
    }
    left &= ~lanes.mask;
}

bool stores_same_value(const Wave& wave, const WatchedAccess& access, const Lanes& lanes,
                       const std::byte* memory, u32 offset, unsigned bytes) {
    if (!access.registers.count) return false;
    const unsigned lane = lanes.lane_at(offset);
    for (u32 at = offset; at < offset + bytes; ++at) {
        const u32 byte = at - lanes.offsets[lane];
        const u32 word = wave.read(register_rows(access.registers.first + byte / 4, wave.size))[lane];
        if (std::byte(word >> access.shift >> byte % 4 * 8) != memory[at]) return false;
    }
    return true;
}

}  // namespace gfxsim::sanitizer
