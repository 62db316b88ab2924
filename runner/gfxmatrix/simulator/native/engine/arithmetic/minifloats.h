// Float formats of 16 bits and fewer, as values, with rounding that does not depend on the host's.
#pragma once

#include "../engine.h"
#include "floats.h"

namespace gfxsim {

struct Minifloat {
    enum class Specials : u8 {
        ieee,           // The top exponent holds infinity and the NaNs.
        top_is_nan,     // No infinity; only the largest magnitude is NaN.
        unsigned_zero,  // No infinity; minus zero is the only NaN ("FNUZ").
        none,
    };
    u8 width, fraction_bits, bias;
    Specials specials;

    constexpr u32 sign() const { return 1u << (width - 1); }
    constexpr u32 largest() const {
        const u32 reserved =
            specials == Specials::ieee ? 1u << fraction_bits : specials == Specials::top_is_nan;
        return sign() - 1 - reserved;
    }
};

namespace minifloat {
inline constexpr Minifloat half{16, 10, 15, Minifloat::Specials::ieee};
inline constexpr Minifloat e4m3{8, 3, 7, Minifloat::Specials::top_is_nan};
inline constexpr Minifloat e5m2{8, 2, 15, Minifloat::Specials::ieee};
inline constexpr Minifloat e4m3_fnuz{8, 3, 8, Minifloat::Specials::unsigned_zero};
inline constexpr Minifloat e5m2_fnuz{8, 2, 16, Minifloat::Specials::unsigned_zero};
inline constexpr Minifloat e2m3{6, 3, 1, Minifloat::Specials::none};
inline constexpr Minifloat e3m2{6, 2, 3, Minifloat::Specials::none};
inline constexpr Minifloat e2m1{4, 1, 1, Minifloat::Specials::none};

// What mnemonics call fp8 and bf8 are other formats on gfx942 than on later processors.
constexpr Minifloat fp8(Family family) { return family == Family::gfx942 ? e4m3_fnuz : e4m3; }
constexpr Minifloat bf8(Family family) { return family == Family::gfx942 ? e5m2_fnuz : e5m2; }
}  // namespace minifloat

// The value of the low bits of `code`.
GFXSIM_INLINE f32 decode(Minifloat format, u32 code) {
    using enum Minifloat::Specials;
    const u32 magnitude = code & (format.sign() - 1), sign = code << (32 - format.width) & Format<f32>::sign;
    const u32 normal = (magnitude << (23 - format.fraction_bits)) + ((127u - format.bias) << 23);
    const u32 denormal =
        bits_of(f32(i32(magnitude)) * power_of_two<f32>(1 - format.bias - format.fraction_bits));
    const u32 number = magnitude >> format.fraction_bits ? normal : denormal;
    const u32 infinity = format.specials == ieee ? format.largest() + 1 : ~0u;
    const u32 special =
        magnitude == infinity ? Format<f32>::infinity : Format<f32>::infinity | Format<f32>::quiet;
    const u32 nan_code = format.specials == unsigned_zero ? Format<f32>::sign : ~0u;
    return from_bits<f32>(
        sign | (either(magnitude > format.largest(), (sign | magnitude) == nan_code) ? special : number));
}

// Ways to round. Each gives what to add to a significand before its low `dropped` bits are cut off.
inline constexpr auto to_nearest_even = [](u32 significand, u32 dropped) {
    return (1u << (dropped - 1)) - 1 + (significand >> dropped & 1);
};
inline constexpr auto toward_zero = [](u32, u32) { return 0u; };
GFXSIM_INLINE auto stochastically(u32 random) {
    return [random](u32, u32 dropped) { return random >> (32 - dropped); };
}

// A finite value that is too large becomes the largest one if `saturates`. Otherwise it becomes what
// infinity does: infinity, or NaN in a format without one, or the largest value in a format with neither.
template <class Round>
GFXSIM_INLINE u32 encode(Minifloat format, f32 value, Round round, bool saturates) {
    using enum Minifloat::Specials;
    const i32 exponent = greater(exponent_of(value), 1), above_denormals = exponent - (128 - format.bias);
    const u32 significand = magnitude_of(value) - (u32(exponent - 1) << 23);
    const u32 dropped = u32(lesser(23 - format.fraction_bits - lesser(above_denormals, 0), 31));
    const u32 rounded = (u32(greater(above_denormals, 0)) << format.fraction_bits) +
                        ((significand + round(significand, dropped)) >> dropped);

    const u32 beyond = format.largest() + (format.specials != none);
    const u32 nan = format.specials == ieee ? beyond | 1u << (format.fraction_bits - 1) : beyond;
    const u32 finite = lesser(rounded, saturates ? format.largest() : beyond);
    const u32 magnitude = is_finite(value) ? finite : is_nan(value) ? nan : beyond;
    const u32 least_with_sign = format.specials == unsigned_zero;
    return magnitude | (magnitude >= least_with_sign ? sign_of(value) >> (32 - format.width) : 0);
}

}  // namespace gfxsim
