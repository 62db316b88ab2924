// Where the lanes of an access go, and the cells of shadow memory that they cover.
#pragma once

#include "regions.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

using simd::group;

GFXSIM_INLINE u32 first_bits(unsigned count) { return count >= group ? ~0u : (1u << count) - 1; }

template <class Test>
GFXSIM_INLINE u64 lanes_where(unsigned wave_size, Test test) {
    const u64 low = simd::mask_where([&](std::size_t lane) { return test(lane); });
    if (wave_size == group) return low;
    return low | u64(simd::mask_where([&](std::size_t lane) { return test(group + lane); })) << group;
}

// Some lanes of a wave that go to one space and, in global memory, to one region.
struct Lanes {
    alignas(64) u32 offsets[max_wave_size];
    Region* region = nullptr;
    u64 base = 0;  // In the region. It is a multiple of 4, and the offsets count from it.
    u64 mask;
    u32 bytes;
    // The bytes that the lanes cover if they lie end to end or all at one place, as most do. Else none.
    u32 run_start, run_bytes;
    unsigned size;       // Of the wave.
    unsigned alignment;  // The logarithm of what all offsets and `bytes` are multiples of, up to 2.
    bool are_in_step;    // They would lie end to end if all were active.
    Space space;

    unsigned leader() const { return unsigned(std::countr_zero(mask)); }
    bool are_uniform() const { return run_bytes == bytes; }
    Location location(unsigned lane) const {
        return {space, (region ? region->begin + base : 0) + offsets[lane]};
    }

    GFXSIM_INLINE void set_offsets(const Wave& wave, Rows low, u32 distance) {
        const u32* values = wave.read(low);
        size = wave.size;
        compute_row(wave, offsets, [&](std::size_t lane) { return values[lane] + distance; });
    }

    GFXSIM_INLINE u64 beyond(u32 extent) const {
        if (extent < bytes) return mask;
        return mask & lanes_where(size, [&, last = extent - bytes](std::size_t lane) {
                   return offsets[lane] > last;
               });
    }

    GFXSIM_INLINE void find_shape() {
        const unsigned lowest = leader();
        const u32 start = run_start = offsets[lowest], step = bytes, origin = start - lowest * step;
        u32 low_bits = start | bytes;
        are_in_step = !(mask & lanes_where(size, [&](std::size_t lane) {
                            return offsets[lane] != origin + u32(lane) * step;
                        }));
        if (are_in_step && !((mask >> lowest) & ((mask >> lowest) + 1))) {
            run_bytes = u32(std::popcount(mask)) * bytes;
        } else if (!(mask & lanes_where(size, [&](std::size_t lane) { return offsets[lane] != start; }))) {
            run_bytes = bytes;
        } else {
            run_bytes = 0;
            // Idle lanes repeat the leader, so that a gather needs no mask.
            alignas(64) u32 leaders[group];
            simd::fill(leaders, start);
            for (unsigned first = 0; first < size; first += group)
                simd::store_where(~u32(mask >> first), offsets + first, leaders);
            for (const u32 bit : {1u, 2u}) {
                if (lanes_where(size, [&](std::size_t lane) { return offsets[lane] & bit; })) low_bits |= bit;
            }
        }
        alignment = unsigned(std::countr_zero(low_bits | 4));
    }

    // The last lane that covers a byte, which is the one whose store stays.
    unsigned lane_at(u32 offset) const {
        const u64 covering =
            lanes_where(size, [&](std::size_t lane) { return offset - offsets[lane] < bytes; });
        return unsigned(std::bit_width(covering & mask)) - 1;
    }
};

// Takes from `left` the lanes that go where its first one goes. Those that the machine will refuse, and those
// beyond a buffer's records, go nowhere.
void take_lanes(const Wave&, const WatchedAccess&, Regions&, u64& left, Lanes&);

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
        find_indices(indices);
        simd::gather<4>(plane + start, indices, to);
    }
    GFXSIM_INLINE void store(u32* plane, u32 which, const u32* from) const {
        if (!offsets) return simd::store_where(which, plane + start, from);
        alignas(64) u32 indices[group];
        find_indices(indices);
        u32* const cells = plane + start;
        for_each_lane(which, [&](unsigned cell) { cells[indices[cell]] = from[cell]; });
    }
    GFXSIM_INLINE void fill(u32* plane, u32 which, u32 value) const {
        alignas(64) u32 values[group];
        simd::fill(values, value);
        store(plane, which, values);
    }
    GFXSIM_INLINE void find_indices(u32* indices) const {
        for (unsigned at = 0; at < group; at += simd::width)
            simd::store(indices + at, simd::load(offsets + at) >> shift);
    }
};

template <class Visit>
GFXSIM_INLINE void for_each_row(const Lanes& lanes, unsigned shift, Visit visit) {
    const u32 count = (lanes.run_bytes ? lanes.run_bytes : lanes.bytes) >> shift;
    const u32 rows = lanes.run_bytes ? (count + group - 1) / group : count * (lanes.size / group);
    for (u32 row = 0; row < rows; ++row) {
        Cells cells{nullptr, (lanes.run_start >> shift) + row * group, shift, 0};
        if (lanes.run_bytes) {
            cells.mask = first_bits(count - row * group);
        } else if (lanes.are_in_step && count == 1) {
            cells.mask = u32(lanes.mask >> lanes.leader() >> row * group);
        } else {
            const unsigned first = row < count ? 0 : group;
            cells = {lanes.offsets + first, row < count ? row : row - count, shift, u32(lanes.mask >> first)};
        }
        if (cells.mask) visit(cells);
    }
}

// Whether a store leaves a cell of `memory`, from which the offsets count, as it is.
bool stores_same_value(const Wave&, const WatchedAccess&, const Lanes&, const std::byte* memory, u32 offset,
                       unsigned bytes);

}  // namespace gfxsim::sanitizer
