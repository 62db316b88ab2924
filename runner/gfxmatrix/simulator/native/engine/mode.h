// A wave's MODE register. Code is translated for one value of it, so the usual value costs nothing.
#pragma once

#include "values.h"

namespace gfxsim {

enum class Rounding : u8 { nearest_even, up, down, toward_zero };

struct Mode {
    u32 bits = 0;

    // f16 and f64 share their settings.
    constexpr Rounding rounding(unsigned float_bits) const {
        return Rounding(bits >> (float_bits == 32 ? 0 : 2) & 3);
    }
    constexpr bool flushes_inputs(unsigned float_bits) const {
        return !(bits >> (float_bits == 32 ? 4 : 6) & 1);
    }
    constexpr bool flushes_results(unsigned float_bits) const {
        return !(bits >> (float_bits == 32 ? 5 : 7) & 1);
    }
    constexpr bool clamps_nan_to_zero() const { return bits & dx10_clamp_bit; }
    constexpr bool ieee() const { return bits & ieee_bit; }
    constexpr bool saturates_f16() const { return bits & f16_overflow_bit; }
    constexpr bool operator==(const Mode&) const = default;

    static constexpr u32 dx10_clamp_bit = 1 << 8;
    static constexpr u32 ieee_bit = 1 << 9;
    static constexpr u32 f16_overflow_bit = 1 << 23;
    // gfx9's s_set_gpr_idx_on. The four bits above it mirror those of m0 that say which operands it indexes.
    static constexpr u32 indexing_bit = 1 << 27;
};

}  // namespace gfxsim
