// The steps of loads and stores. A group of lanes that stays inside one allocation, or inside LDS or scratch,
// is checked and moved at once; any other goes lane by lane, through Access.
#include "access.h"
#include "address_space.h"
#include "elements.h"

namespace gfxsim {
namespace {

using simd::group;

// Memory that a wave's lanes may all be in. A lane's offset there is its low word plus `shift`, if its high
// word is this one.
struct Window {
    std::byte* memory = nullptr;
    u32 extent = 0, shift = 0, high = 0;
    bool is_scratch = false;
};

GFXSIM_INLINE Window scratch_window(const Wave& wave, u64 shift, u32 high = 0) {
    return {nullptr, wave.scratch_bytes, u32(shift), high, true};
}

// `base` and `lane_part` add up to an address. This shows only what the low word of `lane_part` can reach.
GFXSIM_INLINE Window global_window(const Wave& wave, const Access& access, Address base, u64 lane_part,
                                   Address limit = ~Address(0)) {
    const Address address = base + lane_part, lowest = address - u32(lane_part);
    const Allocation* allocation = wave.memory->find(address, access.hint);
    if (!allocation || (access.kind != Access::Kind::load && !allocation->writable)) return {};
    const Address begin = address - std::min<u64>(address - allocation->begin, u32(lane_part));
    const Address end =
        std::min(std::min(allocation->begin + allocation->bytes, lowest + ~0u), std::max(limit, begin));
    return {reinterpret_cast<std::byte*>(begin), u32(end - begin), u32(lowest - begin), u32(lane_part >> 32)};
}

Window buffer_window(const Wave& wave, const Access& access, u32 lane_part) {
    const BufferDescriptor buffer(wave, access.descriptor);
    const u32 scalar_offset = wave.read32(access.base);
    if (access.is_indexed) return {};
    if (buffer.is_scratch())
        return scratch_window(wave, (buffer.words[0] + scalar_offset) / wave.size + access.offset);
    if (!buffer.is_linear() || !buffer.is_raw(false)) return {};
    const Address start = buffer.base() + scalar_offset;
    return global_window(wave, access, start + access.offset, lane_part,
                         start + buffer.bytes_behind(scalar_offset));
}

// The window that this lane is in; an empty one if there is none.
GFXSIM_INLINE Window window_of(const Wave& wave, const Access& access, unsigned lane) {
    const u32 low = wave.read(access.low)[lane], high = wave.read(access.high)[lane];
    const u64 base = wave.read64(access.base) + i64(access.offset);
    if (access.segment == Segment::buffer) return buffer_window(wave, access, low);
    if (access.segment == Segment::scratch) return scratch_window(wave, base);
    if (access.segment == Segment::flat) {
        if (high == shared_aperture) return {wave.lds, wave.lds_bytes, u32(base), high};
        if (high == private_aperture) return scratch_window(wave, base, high);
    }
    return global_window(wave, access, base, low | u64(high) << 32);
}

template <class Part, unsigned count, bool stores>
struct Transfer {
    using Moves = Elements<Part, count>;
    static constexpr unsigned bytes = Moves::bytes;

    GFXSIM_INLINE static void move_in_scratch(u32* words, const u32* offsets, GroupData data) {
        // Lanes at one address have their words side by side, like a row.
        const u32 shared = offsets[std::countr_zero(data.mask)];
        const u32 differing = simd::mask_where([&](unsigned lane) { return offsets[lane] != shared; });
        for (unsigned part = 0; part < count; ++part) {
            u32* const registers = data.row(part);
            if (sizeof(Part) == 4 && !(differing & data.mask)) {
                u32* const row = words + (shared / 4 + part) * data.wave_size;
                simd::store_where(data.mask, stores ? row : registers, stores ? registers : row);
                continue;
            }
            for_each_lane(data.mask, [&](unsigned lane) {
                u32* word = words + (offsets[lane] / 4 + part) * data.wave_size + lane;
                std::byte* at = reinterpret_cast<std::byte*>(word) + offsets[lane] % 4;
                stores ? Moves::write_part(at, registers[lane])
                       : void(registers[lane] = Moves::read_part(at));
            });
        }
    }

    // Does nothing, and says so, unless every active lane is inside the window.
    template <bool is_ds>
    GFXSIM_INLINE static bool at_once(Wave& wave, const Window& window, const u32* low, const u32* high,
                                      std::size_t first, GroupData data) {
        if (window.extent < bytes) return false;
        alignas(64) u32 offsets[group];
        u32 outside = 0;
#pragma GCC unroll 8
        for (unsigned at = 0; at < group; at += simd::width) {
            const simd::Vector offset = simd::Vector(simd::Unsigned(simd::load(low + at)) + window.shift);
            simd::store(offsets + at, offset);
            outside |= simd::above(offset, window.extent - bytes) << at;
            if (!is_ds) outside |= simd::above(simd::load(high + at) ^ i32(window.high), 0) << at;
        }
        if (outside & data.mask) return false;
        if (!is_ds && window.is_scratch) {
            const auto is_misaligned = [&](std::size_t lane) { return offsets[lane] % sizeof(Part) != 0; };
            if (simd::mask_where(is_misaligned) & data.mask) return false;
            move_in_scratch(wave.scratch + first, offsets, data);
            return true;
        }
        stores ? Moves::store(window.memory, offsets, data)
               : Moves::load(window.memory, window.extent, offsets, data);
        return true;
    }

    [[gnu::noinline]] static void lane_by_lane(Wave& wave, const Access& access, std::size_t first,
                                               GroupData data) {
        alignas(64) typename Moves::Buffer buffer{};
        if (stores) Moves::pack(data, buffer);
        for_each_lane(data.mask, [&](unsigned lane) {
            stores ? access.write(wave, unsigned(first + lane), buffer + lane * bytes)
                   : access.read(wave, unsigned(first + lane), buffer + lane * bytes);
        });
        if (!stores) Moves::unpack(buffer, data);
    }

    // Apart from `run`, whose tail call the buffers on this stack would prevent.
    template <bool is_ds>
    [[gnu::noinline]] static void transfer(Wave& wave, const Access& access) {
        const u64 exec = wave.exec();
        if (!exec) return;
        const Window window = is_ds ? Window{wave.lds, wave.lds_bytes, u32(access.offset)}
                                    : window_of(wave, access, std::countr_zero(exec));
        const u32 *low = wave.read(access.low), *high = wave.read(access.high);
        for (std::size_t first = 0; first < wave.size; first += group) {
            const GroupData data{wave.write(access.data) + first, wave.size, u32(exec >> first)};
            if (data.mask && !at_once<is_ds>(wave, window, low + first, high + first, first, data))
                lane_by_lane(wave, access, first, data);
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
