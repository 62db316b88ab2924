// Sums, products and roundings of floats, and their exponents: vector, packed, mixed and scalar.
#include "floats.h"

#include "arithmetic.h"

namespace gfxsim {
namespace {

// f32 has more than twice f16's digits, so rounding a sum or a product to both in turn does no harm.
template <class T>
constexpr auto add = [](Context c, T a, T b) { return result_of<T>(c, widen(a) + widen(b), a, b); };
template <class T>
constexpr auto subtract = [](Context c, T a, T b) { return result_of<T>(c, widen(a) - widen(b), a, b); };
template <class T>
constexpr auto multiply = [](Context c, T a, T b) { return result_of<T>(c, widen(a) * widen(b), a, b); };

template <class T>
GFXSIM_INLINE T fused(T a, T b, T c) {
    return std::fma(a, b, c);
}

// Here it would do harm. So the f32 keeps a last bit that says whether anything was lost below it.
GFXSIM_INLINE f32 fused(f16 a, f16 b, f16 c) {
    constexpr u64 lost = (u64(1) << 29) - 1;
    const u64 sum = bits_of(f64(widen(a) * widen(b)) + f64(widen(c)));
    return f32(from_bits<f64>((sum | ((sum & lost) + lost)) & ~lost));
}

template <class T>
constexpr auto fused_multiply_add =
    [](Context context, T a, T b, T c) { return result_of<T>(context, fused(a, b, c), a, b, c); };

// The older form rounds and flushes the product.
template <class T>
constexpr auto multiply_add =
    [](Context context, T a, T b, T c) { return add<T>(context, flushed(multiply<T>(context, a, b)), c); };

template <class T>
constexpr auto round_down = [](Context c, T a) { return result_of<T>(c, std::floor(widen(a)), a); };
template <class T>
constexpr auto round_up = [](Context c, T a) { return result_of<T>(c, std::ceil(widen(a)), a); };
template <class T>
constexpr auto round_to_zero = [](Context c, T a) { return result_of<T>(c, std::trunc(widen(a)), a); };
template <class T>
constexpr auto round_to_even = [](Context c, T a) { return result_of<T>(c, nearest_even(widen(a)), a); };

template <class T>
constexpr auto fractional_part = [](Context context, T a) {
    const Wide<T> below_one = 1 - power_of_two<Wide<T>>(-1 - i32(Format<T>::fraction_bits));
    return result_of<T>(context, lesser(widen(a) - std::floor(widen(a)), below_one), a);
};

GFXSIM_INLINE f32 scaled(f16 value, i32 exponent) {
    return widen(value) * power_of_two<f32>(bounded(exponent, -64, 64));
}

GFXSIM_INLINE f32 scaled(f32 value, i32 exponent) {
    return f32(value * power_of_two<f64>(bounded(exponent, -512, 512)));
}

// In three steps. A step down rounds only if the steps after it lose all of the value anyway.
GFXSIM_INLINE f64 scaled(f64 value, i32 exponent) {
    const auto step = [](i32 rest) { return rest > 1023 ? 1023 : rest < -1022 ? -1022 + 53 : 0; };
    const i32 first = step(exponent), second = step(exponent - first);
    const i32 last = bounded(exponent - first - second, -1022, 1023);
    return value * power_of_two<f64>(first) * power_of_two<f64>(second) * power_of_two<f64>(last);
}

template <class T>
struct Decomposed {
    T significand;  // In [0.5, 1), with the sign. Zero, infinity and NaN stand for themselves.
    i32 exponent;
};

template <class T>
GFXSIM_INLINE Decomposed<T> decomposed(T value) {
    const i32 lift = exponent_of(value) == 0 ? 64 : 0;
    const T normal = value * power_of_two<T>(lift);
    const T significand = from_bits<T>((bits_of(normal) & ~Format<T>::infinity) | bits_of(T(0.5)));
    const bool ordinary = is_finite(value) & (value != 0);
    return {ordinary ? significand : value, ordinary ? exponent_of(normal) - exponent_of(T(0.5)) - lift : 0};
}

template <class T>
void define_vector(InstructionSet& set) {
    using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
    set.vector(typed<T>("v_add_#"), add<T>);
    set.vector(typed<T>("v_mul_#"), multiply<T>);
    set.vector(typed<T>("v_fma_#"), fused_multiply_add<T>);
    set.vector(typed<T>("v_fmac_#"), fused_multiply_add<T>).accumulates();
    set.vector(typed<T>("v_floor_#"), round_down<T>);
    set.vector(typed<T>("v_ceil_#"), round_up<T>);
    set.vector(typed<T>("v_trunc_#"), round_to_zero<T>);
    set.vector(typed<T>("v_rndne_#"), round_to_even<T>);
    set.vector(typed<T>("v_fract_#"), fractional_part<T>);
    set.vector(typed<T>("v_ldexp_#"),
               [](Context c, T a, Exponent exponent) { return result_of<T>(c, scaled(a, exponent), a); });
    set.vector(typed<T>("v_frexp_mant_#"),
               [](Context c, T a) { return result_of<T>(c, decomposed(widen(a)).significand, a); });
    set.vector(typed<Exponent>("v_frexp_exp_#") + typed<T>("_#"),
               [](T a) { return Exponent(decomposed(widen(a)).exponent); });
}

// The forms that f64 lacks.
template <class T>
void define_f16_or_f32(InstructionSet& set) {
    set.vector(typed<T>("v_sub_#"), subtract<T>);
    set.vector(typed<T>("v_subrev_#"), subtract<T>).swaps_sources();
    set.vector(typed<T>("v_fmaak_# v_fmamk_#"), fused_multiply_add<T>);
    set.vector(typed<T>("v_mad_# v_madak_# v_madmk_#"), multiply_add<T>).flushes_denormals();
    set.vector(typed<T>("v_mac_#"), multiply_add<T>).flushes_denormals().accumulates();
    set.vector(typed<T>("v_pk_add_#"), packed(add<T>));
    set.vector(typed<T>("v_pk_mul_#"), packed(multiply<T>));
    set.vector(typed<T>("v_pk_fma_#"), packed(fused_multiply_add<T>));
    set.scalar(typed<T>("s_add_#"), add<T>);
    set.scalar(typed<T>("s_sub_#"), subtract<T>);
    set.scalar(typed<T>("s_mul_#"), multiply<T>);
    set.scalar(typed<T>("s_fmac_#"), fused_multiply_add<T>).accumulates();
    set.scalar(typed<T>("s_floor_#"), round_down<T>);
    set.scalar(typed<T>("s_ceil_#"), round_up<T>);
    set.scalar(typed<T>("s_trunc_#"), round_to_zero<T>);
    set.scalar(typed<T>("s_rndne_#"), round_to_even<T>);
}

void define_mixed(InstructionSet& set) {
    constexpr auto single = [](Context context, Mixed a, Mixed b, Mixed c) {
        return fused_multiply_add<f32>(context, a.value, b.value, c.value);
    };
    const auto half = [](Context context, Mixed a, Mixed b, Mixed c) {
        return to_f16(context.mode, fused_multiply_add<f32>(context, a.value, b.value, c.value));
    };
    set.vector("v_fma_mix_f32", single);
    set.vector("v_fma_mixlo_f16", half);
    set.vector("v_fma_mixhi_f16", half).writes_high_half();
}

// Direct3D 9's rule: zero times anything, even infinity or NaN, is zero.
void define_legacy(InstructionSet& set) {
    static constexpr auto product = [](Context context, f32 a, f32 b) {
        const f32 ordinary = multiply<f32>(context, a, b);
        return either(a == 0, b == 0) ? 0 : ordinary;
    };
    const auto fused_sum = [](Context context, f32 a, f32 b, f32 c) {
        const bool zero = (a == 0) | (b == 0);
        return fused_multiply_add<f32>(context, zero ? 0 : a, zero ? 0 : b, c);
    };
    set.vector("v_mul_legacy_f32 v_mul_dx9_zero_f32", product);
    set.vector("v_fma_legacy_f32 v_fma_dx9_zero_f32", fused_sum);
    set.vector("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", fused_sum).accumulates();
    set.vector("v_mad_legacy_f32",
               [](Context context, f32 a, f32 b, f32 c) {
                   return add<f32>(context, flushed(product(context, a, b)), c);
               })
        .flushes_denormals();
}

}  // namespace

void define_floats(InstructionSet& set) {
    define_vector<f16>(set);
    define_vector<f32>(set);
    define_vector<f64>(set);
    define_f16_or_f32<f16>(set);
    define_f16_or_f32<f32>(set);
    define_mixed(set);
    define_legacy(set);
    // These "legacy" forms differ only in zeroing the register's other half.
    set.vector("v_fma_legacy_f16", fused_multiply_add<f16>);
    set.vector("v_mad_legacy_f16", multiply_add<f16>).flushes_denormals();
    set.vector("v_pk_fmac_f16", packed(fused_multiply_add<f16>)).accumulates();
    set.scalar("s_fmaak_f32 s_fmamk_f32", fused_multiply_add<f32>);
}

}  // namespace gfxsim
