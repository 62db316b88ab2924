// Moves one element for each lane of a group, between registers and memory that has been checked.
#pragma once

#include <algorithm>

#include "../wave.h"

namespace gfxsim {

// A group's lanes in the registers of an access.
struct GroupData {
    u32* first_row;
    std::size_t wave_size;
    u32 mask;

    GFXSIM_INLINE u32* row(unsigned part) const { return first_row + part * wave_size; }
};

// An element is `count` of `Part`, each in its own register. Memory need not be aligned.
template <class Part, unsigned count>
struct Elements {
    static constexpr unsigned bytes = sizeof(Part) * count;
    static constexpr unsigned group = simd::group;
    using Buffer = std::byte[group * bytes];

    GFXSIM_INLINE static u32 read_part(const std::byte* from) {
        Part part;
        std::memcpy(&part, from, sizeof part);
        return u32(part);
    }
    GFXSIM_INLINE static void write_part(std::byte* to, u32 value) {
        const Part part = Part(value);
        std::memcpy(to, &part, sizeof part);
    }

    // From and to the group's elements laid end to end.
    GFXSIM_INLINE static void unpack(const std::byte* from, GroupData to) {
        if constexpr (bytes == 4) return simd::store_where(to.mask, to.first_row, from);
        alignas(64) u32 rows[count][group];
        for (std::size_t lane = 0; lane < group; ++lane) {
#pragma GCC unroll 4
            for (unsigned part = 0; part < count; ++part)
                rows[part][lane] = read_part(from + lane * bytes + part * sizeof(Part));
        }
#pragma GCC unroll 4
        for (unsigned part = 0; part < count; ++part) simd::store_where(to.mask, to.row(part), rows[part]);
    }
    GFXSIM_INLINE static void pack(GroupData from, std::byte* to) {
        if constexpr (bytes == 4) return simd::store_where(~0u, to, from.first_row);
        alignas(64) Part parts[group * count];
        for (std::size_t lane = 0; lane < group; ++lane) {
#pragma GCC unroll 4
            for (unsigned part = 0; part < count; ++part)
                parts[lane * count + part] = Part(from.row(part)[lane]);
        }
        std::memcpy(to, parts, sizeof parts);
    }

    // Each active lane's element lies at its offset, within the `extent` bytes at `memory`.
    GFXSIM_INLINE static void load(const std::byte* memory, u32 extent, const u32* offsets, GroupData to) {
        if (are_end_to_end(offsets, to.mask)) return unpack(memory + offsets[0], to);
        if constexpr (count == 1) {
            if (load_nearby(memory, extent, offsets, to)) return;
            for_active(to.mask, [&](unsigned lane) {
                to.first_row[lane] = one_by_one(read_part(memory + offsets[lane]));
            });
        } else {
            alignas(64) Buffer buffer;
            for_active(to.mask, [&](unsigned lane) {
                std::memcpy(buffer + lane * bytes, memory + offsets[lane], bytes);
            });
            unpack(buffer, to);
        }
    }

    // Where lanes collide, the highest wins.
    GFXSIM_INLINE static void store(std::byte* memory, const u32* offsets, GroupData from) {
        if (are_end_to_end(offsets, from.mask)) return pack(from, memory + offsets[0]);
        if constexpr (count == 1) {
            for_active(from.mask,
                       [&](unsigned lane) { write_part(memory + offsets[lane], from.first_row[lane]); });
        } else {
            alignas(64) Buffer buffer;
            pack(from, buffer);
            for_active(from.mask, [&](unsigned lane) {
                std::memcpy(memory + offsets[lane], buffer + lane * bytes, bytes);
            });
        }
    }

  private:
    GFXSIM_INLINE static bool are_end_to_end(const u32* offsets, u32 mask) {
        const u32 start = offsets[0];
        return mask == ~0u &&
               !simd::mask_where([&](unsigned lane) { return offsets[lane] != start + lane * bytes; });
    }

    // If all lanes read from the 64 words that start at the first one's, the load is a permute.
    GFXSIM_INLINE static bool load_nearby(const std::byte* memory, u32 extent, const u32* offsets,
                                          GroupData to) {
        constexpr u32 words = 64, span = 4 * words;
        const u32 start = std::min(offsets[std::countr_zero(to.mask)] & ~3u, (extent & ~3u) - span);
        const u32 far_or_misaligned =
            simd::mask_where([&](unsigned lane) { return (offsets[lane] - start) & ~(span - bytes); });
        if (far_or_misaligned & to.mask || extent < span) return false;
        alignas(64) u32 indices[group], values[group];
        for (unsigned lane = 0; lane < group; ++lane) indices[lane] = (offsets[lane] - start) / 4;
        simd::permute(memory + start, words, indices, values);
        for (unsigned lane = 0; bytes < 4 && lane < group; ++lane)
            values[lane] = u32(Part(values[lane] >> offsets[lane] % 4 * 8));
        simd::store_where(to.mask, to.first_row, values);
        return true;
    }

    template <class Visit>
    GFXSIM_INLINE static void for_active(u32 mask, Visit visit) {
        if (mask != ~0u) return for_each_lane(mask, visit);
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < group; ++lane) visit(lane);
    }

    // Keeps the compiler from using the host's gather, which is slower on many CPUs.
    GFXSIM_INLINE static u32 one_by_one(u32 value) {
        asm("" : "+r"(value));
        return value;
    }
};

}  // namespace gfxsim
