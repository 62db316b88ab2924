// Where the lanes of an access go, a group of them at a time, and the cells of shadow memory that they cover.
#pragma once

#include "regions.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

using simd::group;

GFXSIM_INLINE u32 first_bits(unsigned count) { return count >= group ? ~0u : (1u << count) - 1; }

// Some lanes of one group that go to one space and, in global memory, to one region.
struct Lanes {
    alignas(64) u32 offsets[group];
    Space space;
    Region* region = nullptr;
    u64 base = 0;  // In the region. It is a multiple of 4, and the offsets count from it.
    unsigned first;
    u32 mask;
    u32 bytes;
    // The bytes that the lanes cover if they lie end to end or all at one place, as most do. Else none.
    u32 run_start, run_bytes;
    unsigned alignment;  // The logarithm of what all offsets and `bytes` are multiples of, up to 2.

    unsigned leader() const { return unsigned(std::countr_zero(mask)); }
    bool are_uniform() const { return run_bytes == bytes; }
    Location location(unsigned lane) const {
        return {space, (region ? region->begin + base : 0) + offsets[lane]};
    }

    GFXSIM_INLINE u32 beyond(u32 extent) const {
        if (extent < bytes) return mask;
        const u32 last = extent - bytes;
        return mask & simd::mask_where([&](unsigned lane) { return offsets[lane] > last; });
    }

    GFXSIM_INLINE void find_shape() {
        const unsigned lowest = leader(), count = unsigned(std::popcount(mask));
        const u32 start = run_start = offsets[lowest], step = bytes, origin = start - lowest * step;
        u32 low_bits = start | bytes;
        if (mask >> lowest == first_bits(count) && !(mask & simd::mask_where([&](unsigned lane) {
                                                         return offsets[lane] != origin + lane * step;
                                                     }))) {
            run_bytes = count * bytes;
        } else if (!(mask & simd::mask_where([&](unsigned lane) { return offsets[lane] != start; }))) {
            run_bytes = bytes;
        } else {
            run_bytes = 0;
            // Idle lanes repeat the leader, so that loops over all lanes need no mask.
            alignas(64) u32 leaders[group];
            simd::fill(leaders, start);
            simd::store_where(~mask, offsets, leaders);
            for (unsigned lane = 0; lane < group; ++lane) low_bits |= offsets[lane];
        }
        alignment = unsigned(std::countr_zero(low_bits | 4));
    }

    // The last lane that covers a byte, which is the one whose store stays.
    unsigned lane_at(u32 offset) const {
        const u32 covering = simd::mask_where([&](unsigned lane) { return offset - offsets[lane] < bytes; });
        return unsigned(std::bit_width(covering & mask)) - 1;
    }
};

// Takes from `left` the lanes that go where its first one goes. Those that the machine will refuse, and those
// beyond a buffer's records, go nowhere.
void take_lanes(const Wave&, const WatchedAccess&, Regions&, unsigned first, u32& left, Lanes&);

// Up to a group of cells in a plane of shadow memory, which has a group's room behind its last cell.
struct Cells {
    const u32* offsets;  // Null if they lie end to end.
    u32 start;
    unsigned shift;  // A cell stands for 1 << shift bytes.
    u32 mask;

    GFXSIM_INLINE u32 index(unsigned cell) const { return start + (offsets ? offsets[cell] >> shift : cell); }
    u32 offset(unsigned cell) const { return index(cell) << shift; }

    GFXSIM_INLINE void load(const u32* plane, u32* to) const {
        if (!offsets) return simd::store_where(~0u, to, plane + start);
        alignas(64) u32 indices[group];
        for (unsigned cell = 0; cell < group; ++cell) indices[cell] = offsets[cell] >> shift;
        simd::gather<4>(plane + start, indices, to);
    }
    GFXSIM_INLINE void store(u32* plane, u32 which, const u32* from) const {
        if (!offsets) return simd::store_where(which, plane + start, from);
        for_each_lane(which, [&](unsigned cell) { plane[start + (offsets[cell] >> shift)] = from[cell]; });
    }
    GFXSIM_INLINE void fill(u32* plane, u32 which, u32 value) const {
        alignas(64) u32 values[group];
        simd::fill(values, value);
        store(plane, which, values);
    }
};

template <class Visit>
GFXSIM_INLINE void for_each_row(const Lanes& lanes, unsigned shift, Visit visit) {
    const bool is_run = lanes.run_bytes;
    const u32 count = (is_run ? lanes.run_bytes : lanes.bytes) >> shift;
    for (u32 done = 0; done < count; done += is_run ? group : 1) {
        visit(is_run ? Cells{nullptr, (lanes.run_start >> shift) + done, shift, first_bits(count - done)}
                     : Cells{lanes.offsets, done, shift, lanes.mask});
    }
}

// Whether a store leaves a cell of `memory`, from which the offsets count, as it is.
bool stores_same_value(const Wave&, const WatchedAccess&, const Lanes&, const std::byte* memory, u32 offset,
                       unsigned bytes);

}  // namespace gfxsim::sanitizer
