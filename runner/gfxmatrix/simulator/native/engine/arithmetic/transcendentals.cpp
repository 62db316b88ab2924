// Reciprocals, roots, exponentials, logarithms and sines. A GPU's are approximations whose bits AMD does not
// publish. These are within half a unit in the last place, or barely more, and so within AMD's bounds. They
// use no function of the host's maths library, whose last bits differ between hosts.
#include <numbers>

#include "arithmetic.h"
#include "floats.h"

namespace gfxsim {
namespace {

// The sum of coefficient(k) * x^k, for k from `first` to `last`, divided by x^first.
template <auto coefficient, int last, int first = 0>
GFXSIM_INLINE f64 series(f64 x) {
    constexpr f64 constant = coefficient(first);
    if constexpr (first == last) {
        return constant;
    } else {
        return constant + x * series<coefficient, last, first + 1>(x);
    }
}

constexpr f64 over_factorial(int k) { return k == 0 ? 1 : over_factorial(k - 1) / k; }
constexpr f64 over_odd_factorial(int k) { return over_factorial(2 * k + 1); }
constexpr f64 over_odd_number(int k) { return 1.0 / (2 * k + 1); }

GFXSIM_INLINE f32 exponential(f32 x) {
    const f32 limited = is_nan(x) ? 0 : bounded(x, -200.0f, 200.0f), whole = std::floor(limited + 0.5f);
    const f64 rest = series<over_factorial, 10>((f64(limited) - whole) * std::numbers::ln2);
    const f32 power = f32(rest * power_of_two<f64>(i32(whole)));
    return is_finite(x) ? power : x < 0 ? 0 : x;
}

// Of a value that is no denormal.
GFXSIM_INLINE f32 logarithm(f32 x) {
    constexpr f32 infinity = std::numeric_limits<f32>::infinity();
    const i32 whole = i32(magnitude_of(x) - bits_of(std::numbers::sqrt2_v<f32> / 2)) >> 23;
    const f64 near_one = from_bits<f32>(magnitude_of(x) - (u32(whole) << 23));
    const f64 ratio = (near_one - 1) / (near_one + 1);
    const f32 result =
        f32(whole + 2 * std::numbers::log2e * ratio * series<over_odd_number, 7>(ratio * ratio));
    return x == 0 ? -infinity : x < 0 ? from_bits<f32>(Format<f32>::invalid) : x < infinity ? result : x;
}

// Angles are in whole turns. This takes those within a quarter of a turn of zero.
GFXSIM_INLINE f32 small_sine(f64 turns) {
    const f64 radians = 2 * std::numbers::pi * turns;
    return f32(radians * series<over_odd_factorial, 8>(-radians * radians));
}

GFXSIM_INLINE f32 sine(f32 turns) {
    const f32 rest = turns - nearest_even(turns);
    const f32 result = small_sine(std::abs(rest) > 0.25f ? std::copysign(0.5f, rest) - rest : rest);
    return turns == 0 ? turns : result;
}

GFXSIM_INLINE f32 cosine(f32 turns) { return small_sine(0.25 - f64(std::abs(turns - nearest_even(turns)))); }

template <class T>
constexpr auto reciprocal = [](Context c, T a) { return result_of<T>(c, 1 / widen(a), a); };
template <class T>
constexpr auto root = [](Context c, T a) { return result_of<T>(c, std::sqrt(widen(a)), a); };
template <class T>
constexpr auto reciprocal_root =
    [](Context c, T a) { return result_of<T>(c, Wide<T>(1 / std::sqrt(f64(widen(a)))), a); };
template <class T, f32 (*function)(f32)>
constexpr auto through_f32 = [](Context c, T a) { return result_of<T>(c, function(widen(a)), a); };

// The first 1,201 bits of 2/pi behind the point, and zeros.
constexpr u64 two_over_pi[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
                               0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                               0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
                               0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
                               0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000, 0};

// One of the successive 53-bit pieces of 2/pi that matter in reducing `angle`.
f64 piece_of_two_over_pi(f64 angle, u32 piece) {
    constexpr u32 last_word = std::size(two_over_pi) - 1;
    const u32 skipped = 53 * (piece & 31) + u32(greater(exponent_of(angle) - 1077, 0));
    const u64 high = two_over_pi[lesser(skipped / 64, last_word)];
    const u64 low = two_over_pi[lesser(skipped / 64 + 1, last_word)];
    const u64 bits = (high << skipped % 64 | low >> 1 >> (63 - skipped % 64)) >> 11;
    return std::ldexp(f64(bits), (exponent_of(angle) >= 1968 ? 128 : 0) - 53 - i32(skipped));
}

// Defines an instruction and gfx12's form of it for scalar registers. In f32 they know no denormals.
template <class T, class Function>
void define_with_scalar(InstructionSet& set, const std::string& name, Function function) {
    Definition& vector = set.vector(typed<T>("v_" + name + "_#"), function);
    if (sizeof(T) == 4) vector.flushes_denormals();
    Definition& scalar = set.scalar(typed<T>("v_s_" + name + "_#"), function);
    if (sizeof(T) == 4) scalar.flushes_denormals();
}

template <class T>
void define_f16_or_f32(InstructionSet& set) {
    define_with_scalar<T>(set, "rcp", reciprocal<T>);
    define_with_scalar<T>(set, "sqrt", root<T>);
    define_with_scalar<T>(set, "rsq", reciprocal_root<T>);
    define_with_scalar<T>(set, "exp", through_f32<T, exponential>);
    define_with_scalar<T>(set, "log", through_f32<T, logarithm>);
    set.vector(typed<T>("v_sin_#"), through_f32<T, sine>);
    set.vector(typed<T>("v_cos_#"), through_f32<T, cosine>);
}

}  // namespace

void define_transcendentals(InstructionSet& set) {
    define_f16_or_f32<f16>(set);
    define_f16_or_f32<f32>(set);
    set.vector("v_rcp_iflag_f32", reciprocal<f32>).flushes_denormals();
    set.vector("v_rcp_f64", reciprocal<f64>);
    set.vector("v_sqrt_f64", root<f64>);
    set.vector("v_rsq_f64", reciprocal_root<f64>);
    set.vector("v_trig_preop_f64", [](f64 angle, u32 piece) { return piece_of_two_over_pi(angle, piece); });
}

}  // namespace gfxsim
