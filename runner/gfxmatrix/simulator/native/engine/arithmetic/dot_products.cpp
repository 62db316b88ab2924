// Dot products of the elements in two registers, added to a third.
#include "arithmetic.h"
#include "minifloats.h"

namespace gfxsim {
namespace {

enum class Signs { none, both, by_neg_lo };

// It is exact: only the addition of the third source can overflow.
template <u32 bits, Signs signs>
GFXSIM_INLINE i32 dot(Context context, u32 a, u32 b) {
    const u32 is_signed = signs == Signs::by_neg_lo ? context.modifiers[0] : signs == Signs::both ? 3 : 0;
    const u32 sign_a = (is_signed & 1) << (bits - 1), sign_b = (is_signed >> 1 & 1) << (bits - 1);
    i32 sum = 0;
#pragma GCC unroll 8
    for (u32 index = 0; index < 32 / bits; ++index) {
        sum += i32((unsigned_element(a, bits, index) ^ sign_a) - sign_a) *
               i32((unsigned_element(b, bits, index) ^ sign_b) - sign_b);
    }
    return sum;
}

template <u32 bits, Signs signs>
Definition& define_small_integers(InstructionSet& set, std::string_view name) {
    using Sum = std::conditional_t<signs == Signs::none, u32, i32>;
    return set
        .vector(name,
                [](Context context, u32 a, u32 b, u32 c) { return u32(dot<bits, signs>(context, a, b)) + c; })
        .clamped([](Context context, u32 a, u32 b, Sum c) {
            return saturated<Sum>(i64(dot<bits, signs>(context, a, b)) + c);
        });
}

template <class Half, class Sum>
Definition& define_halves(InstructionSet& set, std::string_view name) {
    static constexpr auto exact = [](Pair<Half> a, Pair<Half> b, Sum c) {
        return i64(a.low) * b.low + i64(a.high) * b.high + c;
    };
    return set.vector(name, [](Pair<Half> a, Pair<Half> b, Sum c) { return Sum(exact(a, b, c)); })
        .clamped([](Pair<Half> a, Pair<Half> b, Sum c) { return saturated<Sum>(exact(a, b, c)); });
}

// AMD does not say how the sum is rounded on its way. This rounds to f32 after each product.
template <class Half>
constexpr auto float_dot = [](Pair<Half> a, Pair<Half> b, f32 c) {
    return or_invalid(std::fma(widen(a.high), widen(b.high), std::fma(widen(a.low), widen(b.low), c)));
};

template <Minifloat first, Minifloat second>
constexpr auto fp8_dot = [](u32 a, u32 b, f32 sum) {
#pragma GCC unroll 4
    for (u32 shift = 0; shift < 32; shift += 8) sum += decode(first, a >> shift) * decode(second, b >> shift);
    return or_invalid(sum);
};

void define_float_dots(InstructionSet& set) {
    Definition& plain = set.vector("v_dot2_f32_f16", float_dot<f16>);
    // Of all the processors, only gfx90a is documented to flush f16 denormals here.
    if (set.family() == Family::gfx90a) plain.flushes_denormals();
    Definition& accumulating = set.vector("v_dot2c_f32_f16 v_dot2acc_f32_f16", float_dot<f16>).accumulates();
    if (set.family() == Family::gfx90a) accumulating.flushes_denormals();

    set.vector("v_dot2_f32_bf16", float_dot<bf16>);
    set.vector("v_dot2c_f32_bf16 v_dot2acc_f32_bf16", float_dot<bf16>).accumulates();
    set.vector("v_dot2_f16_f16", [](Context context, Pair<f16> a, Pair<f16> b, f16 c) {
        return to_f16(context.mode, float_dot<f16>(a, b, widen(c)));
    });
    set.vector("v_dot2_bf16_bf16",
               [](Pair<bf16> a, Pair<bf16> b, bf16 c) { return to_bf16(float_dot<bf16>(a, b, widen(c))); });

    using minifloat::e4m3, minifloat::e5m2;
    set.vector("v_dot4_f32_fp8_fp8", fp8_dot<e4m3, e4m3>);
    set.vector("v_dot4_f32_fp8_bf8", fp8_dot<e4m3, e5m2>);
    set.vector("v_dot4_f32_bf8_fp8", fp8_dot<e4m3, e5m2>).swaps_sources();
    set.vector("v_dot4_f32_bf8_bf8", fp8_dot<e5m2, e5m2>);
}

}  // namespace

void define_dot_products(InstructionSet& set) {
    define_halves<u16, u32>(set, "v_dot2_u32_u16");
    define_halves<i16, i32>(set, "v_dot2_i32_i16");
    define_halves<i16, i32>(set, "v_dot2c_i32_i16").accumulates();
    define_small_integers<8, Signs::none>(set, "v_dot4_u32_u8");
    define_small_integers<8, Signs::both>(set, "v_dot4_i32_i8");
    define_small_integers<8, Signs::both>(set, "v_dot4c_i32_i8").accumulates();
    define_small_integers<8, Signs::by_neg_lo>(set, "v_dot4_i32_iu8").with("neg_lo");
    define_small_integers<4, Signs::none>(set, "v_dot8_u32_u4");
    define_small_integers<4, Signs::both>(set, "v_dot8_i32_i4");
    define_small_integers<4, Signs::both>(set, "v_dot8c_i32_i4").accumulates();
    define_small_integers<4, Signs::by_neg_lo>(set, "v_dot8_i32_iu4").with("neg_lo");
    define_float_dots(set);
}

}  // namespace gfxsim
