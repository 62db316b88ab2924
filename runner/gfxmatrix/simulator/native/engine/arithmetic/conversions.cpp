// Conversions among integers, f16, bf16, f32 and f64, and the packing of two values into a register.
#include "arithmetic.h"
#include "minifloats.h"

namespace gfxsim {
namespace {

// Toward zero and saturating; NaN gives zero.
template <class Integer, class T>
GFXSIM_INLINE Integer truncated(T value) {
    using Limits = std::numeric_limits<Integer>;
    using Word = std::conditional_t<std::is_same_v<Integer, u32>, u32, i32>;
    constexpr T too_large = power_of_two<T>(Limits::digits);
    const Word in_range = Word(value < too_large ? greater(value, T(Limits::min())) : 0);
    return Integer(value >= too_large ? Word(Limits::max()) : in_range);
}

template <class Integer, class T>
constexpr auto to_integer = [](T a) { return truncated<Integer>(widen(a)); };
template <class T, class Integer>
constexpr auto from_integer = [](Integer a) { return T(a); };

// [0, 1] or [-1, 1] as the whole range of an integer.
template <class Integer, class T>
constexpr auto normalised = [](T a) {
    constexpr f64 low = std::is_signed_v<Integer> ? -1 : 0, scale = std::numeric_limits<Integer>::max();
    return truncated<Integer>(nearest_even(bounded<f64>(widen(a), low, 1) * scale));
};

// The function that converts two sources, into the low half and the high half.
template <class Source, class Convert>
constexpr auto two_of(Convert) {
    return [](Source a, Source b) { return u32(u16(Convert{}(a))) | u32(u16(Convert{}(b))) << 16; };
}

template <class Byte>
GFXSIM_INLINE u16 saturated_bytes(i32 low, i32 high) {
    return u16(u8(saturated<Byte>(low)) | u8(saturated<Byte>(high)) << 8);
}

GFXSIM_INLINE f32 to_f32(f16 half) {
    const f32 value = widen(half);
    return from_bits<f32>(bits_of(value) | (is_nan(value) ? Format<f32>::quiet : 0));
}

// Defines an instruction for vectors and for scalars. The names lack their first letter.
template <class Function>
void define_with_scalar(InstructionSet& set, const std::string& name, Function function) {
    set.vector("v" + name, function);
    set.scalar("s" + name, function);
}

void define_between_floats(InstructionSet& set) {
    define_with_scalar(set, "_cvt_f16_f32", [](Context context, f32 a) { return to_f16(context.mode, a); });
    define_with_scalar(set, "_cvt_f32_f16", [](f16 a) { return to_f32(a); });
    set.scalar("s_cvt_hi_f32_f16", [](Context context, u32 a) {
        const f16 half{u16(a >> 16)};
        return to_f32(context.mode.flushes_inputs(16) ? flushed(half) : half);
    });
    set.vector("v_cvt_f32_f64", [](f64 a) { return f32(a); });
    set.vector("v_cvt_f64_f32", [](f32 a) { return f64(a); });
    set.vector("v_cvt_f32_bf16", [](bf16 a) { return widen(a); });

    const auto halves_toward_zero = [](f32 a, f32 b) {
        const auto half = [](f32 value) {
            return f16{u16(encode(minifloat::half, value, toward_zero, true))};
        };
        return Pair<f16>{half(a), half(b)};
    };
    set.vector("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", halves_toward_zero);
    set.scalar("s_cvt_pk_rtz_f16_f32", halves_toward_zero);
    set.vector("v_cvt_pk_f16_f32", [](Context context, f32 a, f32 b) {
        const auto half = [&](f32 value) {
            return f16{u16(encode(minifloat::half, value, to_nearest_even, context.mode.saturates_f16()))};
        };
        return Pair<f16>{half(a), half(b)};
    });
    set.vector("v_cvt_pk_bf16_f32", [](f32 a, f32 b) { return Pair<bf16>{to_bf16(a), to_bf16(b)}; });
    set.vector("v_pack_b32_f16", [](f16 a, f16 b) { return Pair<f16>{a, b}; });
}

void define_from_integers(InstructionSet& set) {
    define_with_scalar(set, "_cvt_f32_i32", from_integer<f32, i32>);
    define_with_scalar(set, "_cvt_f32_u32", from_integer<f32, u32>);
    set.vector("v_cvt_f64_i32", from_integer<f64, i32>);
    set.vector("v_cvt_f64_u32", from_integer<f64, u32>);
    set.vector("v_cvt_f16_i16", [](i16 a) { return to_f16(a); });
    set.vector("v_cvt_f16_u16", [](Context context, u16 a) { return to_f16(context.mode, a); });
    set.vector("v_cvt_f32_ubyte0", [](u32 a) { return f32(i32(unsigned_element(a, 8, 0))); });
    set.vector("v_cvt_f32_ubyte1", [](u32 a) { return f32(i32(unsigned_element(a, 8, 1))); });
    set.vector("v_cvt_f32_ubyte2", [](u32 a) { return f32(i32(unsigned_element(a, 8, 2))); });
    set.vector("v_cvt_f32_ubyte3", [](u32 a) { return f32(i32(unsigned_element(a, 8, 3))); });
    set.vector("v_cvt_off_f32_i4", [](u32 a) { return f32(signed_element(a, 4, 0)) / 16; });
}

void define_to_integers(InstructionSet& set) {
    define_with_scalar(set, "_cvt_i32_f32", to_integer<i32, f32>);
    define_with_scalar(set, "_cvt_u32_f32", to_integer<u32, f32>);
    set.vector("v_cvt_i32_f64", to_integer<i32, f64>);
    set.vector("v_cvt_u32_f64", to_integer<u32, f64>);
    set.vector("v_cvt_i16_f16", to_integer<i16, f16>);
    set.vector("v_cvt_u16_f16", to_integer<u16, f16>);
    set.vector("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", [](f32 a) { return truncated<i32>(std::floor(a)); });
    set.vector("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32",
               [](f32 a) { return truncated<i32>(std::floor(a + 0.5f)); });
    set.vector("v_cvt_pk_i16_f32", two_of<f32>(to_integer<i16, f32>));
    set.vector("v_cvt_pk_u16_f32", two_of<f32>(to_integer<u16, f32>));
    set.vector("v_cvt_pk_u8_f32", [](f32 a, u32 byte, u32 word) {
        return with_element(word, 8, byte & 3, truncated<u8>(nearest_even(a)));
    });
    set.vector("v_cvt_norm_i16_f16", normalised<i16, f16>);
    set.vector("v_cvt_norm_u16_f16", normalised<u16, f16>);
    set.vector("v_cvt_pknorm_i16_f16 v_cvt_pk_norm_i16_f16", two_of<f16>(normalised<i16, f16>));
    set.vector("v_cvt_pknorm_u16_f16 v_cvt_pk_norm_u16_f16", two_of<f16>(normalised<u16, f16>));
    set.vector("v_cvt_pknorm_i16_f32 v_cvt_pk_norm_i16_f32", two_of<f32>(normalised<i16, f32>));
    set.vector("v_cvt_pknorm_u16_f32 v_cvt_pk_norm_u16_f32", two_of<f32>(normalised<u16, f32>));
}

void define_between_integers(InstructionSet& set) {
    set.vector("v_cvt_i32_i16", [](i16 a) { return i32(a); });
    set.vector("v_cvt_u32_u16", [](u16 a) { return u32(a); });
    set.vector("v_cvt_pk_i16_i32", two_of<i32>([](i32 a) { return saturated<i16>(a); }));
    set.vector("v_cvt_pk_u16_u32", two_of<u32>([](u32 a) { return saturated<u16>(a); }));
    set.vector("v_sat_pk_u8_i16", [](i32 a) { return saturated_bytes<u8>(i16(a), a >> 16); });
    set.vector("v_ashr_pk_i8_i32", [](i32 a, i32 b, u32 shift) {
        return saturated_bytes<i8>(a >> (shift & 31), b >> (shift & 31));
    });
    set.vector("v_ashr_pk_u8_i32", [](i32 a, i32 b, u32 shift) {
        return saturated_bytes<u8>(a >> (shift & 31), b >> (shift & 31));
    });
}

}  // namespace

void define_conversions(InstructionSet& set) {
    define_between_floats(set);
    define_from_integers(set);
    define_to_integers(set);
    define_between_integers(set);
}

}  // namespace gfxsim
