#include "kernel.h"

#include <algorithm>

#include "memory/access.h"

namespace gfxsim {
namespace {

u32 round_up(u32 value, u32 unit) { return (value + unit - 1) / unit * unit; }

bool is_cdna2_or_later(Family family) { return family >= Family::gfx90a && family < Family::gfx10; }

}  // namespace

KernelDescriptor::KernelDescriptor(Address descriptor, const Target& target)
    : descriptor_(descriptor), family_(target.family), stack_bytes_(target.stack_bytes_per_lane) {
    std::memcpy(words_, reinterpret_cast<const void*>(descriptor), sizeof words_);
}

Address KernelDescriptor::entry() const {
    // Firmware that preloads arguments skips the code that stands in for it.
    constexpr Address preload_header_bytes = 256;
    const u64 offset = words_[entry_offset] | u64(words_[entry_offset + 1]) << 32;
    return descriptor_ + offset + (preloaded_words() ? preload_header_bytes : 0);
}

Mode KernelDescriptor::mode() const {
    const bool is_gfx12 = family_ >= Family::gfx12;
    return {field(resources1, 12, 8) | (is_gfx12 || field(resources1, 21, 1) ? Mode::dx10_clamp_bit : 0) |
            (is_gfx12 || field(resources1, 23, 1) ? Mode::ieee_bit : 0) |
            (field(resources1, 26, 1) ? Mode::f16_overflow_bit : 0)};
}

u32 KernelDescriptor::lds_bytes(u32 dynamic_bytes) const {
    const u32 granule = family_ == Family::gfx950 ? 1280 : 512;
    return round_up(words_[fixed_lds] + dynamic_bytes, granule);
}

u32 KernelDescriptor::scratch_bytes() const {
    const bool has_dynamic_stack = field(properties, 11, 1);
    return round_up(words_[fixed_scratch] + (has_dynamic_stack ? stack_bytes_ : 0), 16);
}

std::array<u32, sgpr::count> KernelDescriptor::shared_scalars(const Dispatch& dispatch) const {
    std::array<u32, sgpr::count> scalars{};
    u32* next = scalars.data();
    if (field(properties, 0, 1)) next = std::ranges::copy(scratch_descriptor, next).out;
    const u64 dispatch_id = 0, flat_scratch_base = 0;
    unsigned property = 1;
    for (const u64 pair :
         {dispatch.packet, dispatch.queue, dispatch.arguments, dispatch_id, flat_scratch_base}) {
        if (!field(properties, property++, 1)) continue;
        *next++ = u32(pair);
        *next++ = u32(pair >> 32);
    }
    if (field(properties, property, 1)) *next++ = scratch_bytes();

    const u32 preload_start = 4 * field(properties, 23, 9);
    if (preloaded_words() && preload_start < words_[argument_bytes]) {
        const u32 bytes = std::min({4 * preloaded_words(), 4 * 32u, words_[argument_bytes] - preload_start});
        std::memcpy(next, reinterpret_cast<const void*>(dispatch.arguments + preload_start), bytes);
    }
    scalars[sgpr::ones] = scalars[sgpr::ones + 1] = ~0u;
    return scalars;
}

// Otherwise a kernel that reads a register before writing it would see which host thread ran it.
void KernelDescriptor::clear_vector_registers(Wave& wave) const {
    const unsigned granule = is_cdna2_or_later(family_) || wave.size == 32 ? 8 : 4;
    const unsigned total = (field(resources1, 0, 6) + 1) * granule;
    const unsigned plain =
        std::min(total, is_cdna2_or_later(family_) ? (field(resources3, 0, 6) + 1) * 4 : 256);
    const unsigned accumulators = family_ == Family::gfx908 ? total : std::min(total - plain, 256u);
    std::memset(wave.write(register_rows(0, wave.size)), 0, 4 * plain * wave.size);
    std::memset(wave.write(register_rows(first_accumulator, wave.size)), 0, 4 * accumulators * wave.size);
}

void KernelDescriptor::start(Wave& wave, Dim3 workgroup, unsigned waves, const u32* ids) const {
    u32* next = &wave.scalars[field(resources2, 1, 5)];
    for (unsigned axis = 0; axis < 3; ++axis) {
        if (field(resources2, 7 + axis, 1)) *next++ = workgroup[axis];
    }
    if (field(resources2, 10, 1)) *next = u32(wave.index == 0) << 31 | wave.index << 20 | waves;
    if (family_ >= Family::gfx12) {
        wave.scalars[sgpr::ttmp + 7] = workgroup[1] | workgroup[2] << 16;
        wave.scalars[sgpr::ttmp + 8] = wave.index << 25;
        wave.scalars[sgpr::ttmp + 9] = workgroup[0];
    }

    clear_vector_registers(wave);
    const unsigned axes = std::min(field(resources2, 11, 2) + 1, 3u);
    const bool packs_ids = is_cdna2_or_later(family_) || family_ >= Family::gfx11;
    const u32 kept = (1u << 10 * (packs_ids ? axes : 1)) - 1;
    for (unsigned axis = 0; axis < (packs_ids ? 1 : axes); ++axis) {
        compute_row(wave, wave.write(register_rows(axis, wave.size)),
                    [&](std::size_t lane) { return ids[lane] >> 10 * axis & kept; });
    }
}

}  // namespace gfxsim
