// The steps of loads and stores. A group of lanes that stays inside one allocation, or inside LDS or scratch,
// is checked and moved at once; any other goes lane by lane, through Access.
#include <algorithm>

#include "access.h"
#include "address_space.h"

namespace gfxsim {
namespace {

using simd::group;

template <class Visit>
GFXSIM_INLINE void for_lanes(u32 mask, Visit visit) {
    if (mask != ~0u) return for_each_lane(mask, visit);
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < group; ++lane) visit(lane);
}

// What a lane moves: `count` of `Part`, each in its own register.
template <class Part, unsigned count, bool stores>
struct Transfer {
    static constexpr unsigned bytes = sizeof(Part) * count;
    using Unaligned [[gnu::aligned(1), gnu::may_alias]] = Part;

    // Between registers and the group's elements laid end to end.
    GFXSIM_INLINE static void unpack(const std::byte* elements, u32 mask, u32* data, std::size_t size) {
        if constexpr (bytes == 4) return simd::store_where(mask, data, elements);
        alignas(64) u32 rows[count][group];
        for (unsigned lane = 0; lane < group; ++lane) {
#pragma GCC unroll 4
            for (unsigned part = 0; part < count; ++part) {
                rows[part][lane] = u32(reinterpret_cast<const Unaligned*>(elements)[lane * count + part]);
            }
        }
#pragma GCC unroll 4
        for (unsigned part = 0; part < count; ++part) simd::store_where(mask, data + part * size, rows[part]);
    }
    GFXSIM_INLINE static void pack(std::byte* __restrict elements, const u32* __restrict data,
                                   std::size_t size) {
        if constexpr (bytes == 4) return simd::store_where(~0u, elements, data);
        for (unsigned lane = 0; lane < group; ++lane) {
#pragma GCC unroll 4
            for (unsigned part = 0; part < count; ++part) {
                reinterpret_cast<Unaligned*>(elements)[lane * count + part] =
                    Part((data + part * size)[lane]);
            }
        }
    }

    // A load whose lanes all read from the 64 words that start at the first lane's is one permute.
    GFXSIM_INLINE static bool load_nearby(const std::byte* memory, u32 extent, const u32* offsets, u32 mask,
                                          u32* data) {
        constexpr u32 words = 64, span = 4 * words;
        const u32 start = std::min(offsets[std::countr_zero(mask)] & ~3u, (extent & ~3u) - span);
        alignas(64) u32 indices[group], values[group];
        const u32 far = simd::mask_where([&](unsigned lane) {
            indices[lane] = (offsets[lane] - start) / 4;
            return ((offsets[lane] - start) & ~(span - bytes)) != 0;
        });
        if (far & mask || extent < span) return false;
        simd::permute(memory + start, words, indices, values);
        for (unsigned lane = 0; lane < group; ++lane)
            values[lane] = u32(Part(values[lane] >> (bytes == 4 ? 0 : offsets[lane] % 4 * 8)));
        simd::store_where(mask, data, values);
        return true;
    }

    // The offsets of the lanes in `mask` have been checked against `extent`.
    GFXSIM_INLINE static void move(std::byte* memory, u32 extent, const u32* offsets, u32 mask, u32* data,
                                   std::size_t size) {
        const u32 start = offsets[0];
        if (mask == ~0u &&
            !simd::mask_where([&](unsigned lane) { return offsets[lane] != start + lane * bytes; })) {
            return stores ? pack(memory + start, data, size) : unpack(memory + start, mask, data, size);
        }
        if constexpr (count == 1) {
            if (!stores && load_nearby(memory, extent, offsets, mask, data)) return;
            // The host's own gathers and scatters are no quicker than this.
            for_lanes(mask, [&](unsigned lane) {
                Unaligned& far = *reinterpret_cast<Unaligned*>(memory + offsets[lane]);
                u32 value = stores ? data[lane] : u32(far);
                asm("" : "+r"(value));
                stores ? void(far = Part(value)) : void(data[lane] = value);
            });
        } else {
            alignas(64) std::byte elements[group * bytes];
            if (stores) pack(elements, data, size);
            for_lanes(mask, [&](unsigned lane) {
                std::byte *far = memory + offsets[lane], *near = elements + lane * bytes;
                std::memcpy(stores ? far : near, stores ? near : far, bytes);
            });
            if (!stores) unpack(elements, mask, data, size);
        }
    }

    [[gnu::noinline]] static void lane_by_lane(Wave& wave, const Access& access, std::size_t first,
                                               u32 mask) {
        u32* data = wave.write(access.data) + first;
        alignas(64) std::byte elements[group * bytes];
        if (stores) pack(elements, data, wave.size);
        for_each_lane(mask, [&](unsigned lane) {
            stores ? access.write(wave, unsigned(first + lane), elements + lane * bytes)
                   : access.read(wave, unsigned(first + lane), elements + lane * bytes);
        });
        if (!stores) unpack(elements, mask, data, wave.size);
    }

    // Each lane's address is `low` and `high` less `origin`, within `extent` bytes at `memory`.
    GFXSIM_INLINE static bool in_window(Wave& wave, const Access& access, std::size_t first, u32 mask,
                                        u64 origin, std::byte* memory, u32 extent) {
        const u32 *low = wave.read(access.low) + first, *high = wave.read(access.high) + first;
        alignas(64) u32 offsets[group];
        const u32 outside = simd::mask_where([=, &offsets](std::size_t lane) {
            offsets[lane] = low[lane] - u32(origin);
            return (offsets[lane] > extent - bytes) |
                   (high[lane] - (low[lane] < u32(origin)) != u32(origin >> 32));
        });
        if (outside & mask || extent < bytes) return false;
        move(memory, extent, offsets, mask, wave.write(access.data) + first, wave.size);
        return true;
    }

    // Lanes at one address of their scratch have their words side by side, like a row.
    GFXSIM_INLINE static bool in_scratch(Wave& wave, const Access& access, std::size_t first, u32 mask,
                                         u32 base) {
        const u32* low = wave.read(access.low) + first;
        u32* data = wave.write(access.data) + first;
        u32* words = wave.scratch + first;
        alignas(64) u32 addresses[group];
        const u32 address = base + low[std::countr_zero(mask)];
        const u32 unusual = simd::mask_where([&](unsigned lane) {
            addresses[lane] = base + low[lane];
            return (addresses[lane] > wave.scratch_bytes - bytes) | (addresses[lane] % sizeof(Part) != 0);
        });
        if (unusual & mask || wave.scratch_bytes < bytes) return false;
        if (sizeof(Part) == 4 &&
            !(simd::mask_where([&](unsigned lane) { return addresses[lane] != address; }) & mask)) {
            for (unsigned part = 0; part < count; ++part) {
                u32 *far = words + (address / 4 + part) * wave.size, *near = data + part * wave.size;
                simd::store_where(mask, stores ? far : near, stores ? near : far);
            }
            return true;
        }
        for_each_lane(mask, [&](unsigned lane) {
            for (unsigned part = 0; part < count; ++part) {
                u32 *word = words + (addresses[lane] / 4 + part) * wave.size + lane,
                    &near = data[part * wave.size + lane];
                Unaligned& far = reinterpret_cast<Unaligned*>(word)[addresses[lane] % 4 / sizeof(Part)];
                stores ? void(far = Part(near)) : void(near = u32(far));
            }
        });
        return true;
    }

    // Looks for the memory that the group's first lane is in, and tries the whole group there.
    GFXSIM_INLINE static bool at_once(Wave& wave, const Access& access, std::size_t first, u32 mask) {
        const std::size_t leader = first + std::countr_zero(mask);
        const u32* high = wave.read(access.high);
        u64 base = wave.read64(access.base) + i64(access.offset);
        u64 reach = ~u64(0);  // From `base`.
        bool is_scratch = access.segment == Segment::scratch;
        if (access.segment == Segment::buffer) {
            const BufferDescriptor buffer(wave, access.descriptor);
            is_scratch = buffer.is_scratch();
            if (access.is_indexed) return false;
            if (is_scratch) {
                base = (buffer.words[0] + wave.read32(access.base)) / wave.size + access.offset;
            } else {
                if (!buffer.is_linear() || !buffer.is_raw(false) || buffer.records() < u32(access.offset))
                    return false;
                base = buffer.base() + wave.read32(access.base) + access.offset;
                reach = buffer.records() - access.offset;
            }
        } else if (access.segment == Segment::flat && high[leader] == private_aperture) {
            is_scratch = true;
            if (simd::mask_where([&](unsigned lane) { return high[first + lane] != private_aperture; }) &
                mask)
                return false;
        }
        if (is_scratch) return in_scratch(wave, access, first, mask, u32(base));

        u64 begin = u64(shared_aperture) << 32, end = begin + wave.lds_bytes;
        std::byte* memory = wave.lds;
        if (access.segment != Segment::flat || high[leader] != shared_aperture) {
            const Address address = base + (wave.read(access.low)[leader] | u64(high[leader]) << 32);
            const Allocation* allocation = wave.memory->find(address, access.hint);
            if (!allocation || (stores && !allocation->writable)) return false;
            // Offsets have 31 bits, so a large allocation is seen through a window.
            constexpr u64 half_window = 1 << 30;
            begin = address - std::min(address - allocation->begin, half_window);
            end = std::min(allocation->begin + allocation->bytes, address + half_window);
            if (access.segment == Segment::buffer) end = std::clamp(base + reach, begin, end);
            memory = reinterpret_cast<std::byte*>(begin);
        }
        return in_window(wave, access, first, mask, begin - base, memory, u32(end - begin));
    }

    GFXSIM_INLINE static bool in_lds(Wave& wave, const Access& access, std::size_t first, u32 mask) {
        const u32* addresses = wave.read(access.low) + first;
        alignas(64) u32 offsets[group];
        const u32 outside = simd::mask_where([&](unsigned lane) {
            offsets[lane] = addresses[lane] + access.offset;
            return offsets[lane] > wave.lds_bytes - bytes;
        });
        if (outside & mask || wave.lds_bytes < bytes) return false;
        move(wave.lds, wave.lds_bytes, offsets, mask, wave.write(access.data) + first, wave.size);
        return true;
    }

    // Apart from `run`, whose tail call the buffers on this stack would prevent.
    template <bool is_ds>
    [[gnu::noinline]] static void transfer(Wave& wave, const Access& access) {
        for (std::size_t first = 0; first < wave.size; first += group) {
            const u32 mask = wave.scalars[sgpr::exec + first / group];
            if (!mask || (is_ds ? in_lds(wave, access, first, mask) : at_once(wave, access, first, mask)))
                continue;
            lane_by_lane(wave, access, first, mask);
        }
    }

    template <bool is_ds>
    static const Step* run(Wave& wave, const Step* step) {
        transfer<is_ds>(wave, StepWith<Access>::of(step));
        return StepWith<Access>::go_on(wave, step);
    }

    static void emit(Translator& t, const Access& access) {
        t.note(access);
        t.emit(access.segment == Segment::ds ? run<true> : run<false>, access);
    }
};

template <bool stores>
void emit_transfer(Translator& t, const Access& access) {
    switch (access.bytes) {
        case 1:
            return Transfer<u8, 1, stores>::emit(t, access);
        case 2:
            return Transfer<u16, 1, stores>::emit(t, access);
        case 4:
            return Transfer<u32, 1, stores>::emit(t, access);
        case 8:
            return Transfer<u32, 2, stores>::emit(t, access);
        case 12:
            return Transfer<u32, 3, stores>::emit(t, access);
        default:
            return Transfer<u32, 4, stores>::emit(t, access);
    }
}

}  // namespace

void emit_load(Translator& t, const Access& access, bool sign_extend) {
    if (!sign_extend) return emit_transfer<false>(t, access);
    access.bytes == 1 ? Transfer<i8, 1, false>::emit(t, access) : Transfer<i16, 1, false>::emit(t, access);
}

void emit_store(Translator& t, const Access& access) { emit_transfer<true>(t, access); }

}  // namespace gfxsim
