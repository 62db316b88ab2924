// The three instructions that compilers put around Newton's iteration to divide exactly. v_div_scale moves
// the operands away from the ends of the range, v_div_fmas takes the last step and undoes the scaling in one
// rounding, and v_div_fixup supplies the special cases.
//
// AMD's pseudocode for them does not divide correctly as printed: it scales a huge denominator up, always
// scales the quotient up, and looks for overflow in the denominator. Here each goes the way that does.
#include "arithmetic.h"
#include "floats.h"

namespace gfxsim {
namespace {

template <class T>
constexpr i32 scaling = sizeof(T) == 4 ? 64 : 128;

// `value` is the numerator or the denominator. The flag says that only one of the two gets scaled.
template <class T>
constexpr auto scale_operand = [](Context context, T value, T denominator, T numerator) {
    constexpr i32 up = scaling<T>, huge_ratio = sizeof(T) == 4 ? 96 : 768;
    constexpr i32 tiny_exponent = sizeof(T) == 4 ? 23 : 53;
    constexpr T over_smallest_normal = power_of_two<T>(Format<T>::bias - 1);
    const bool zero = (numerator == 0) | (denominator == 0);
    const bool huge_quotient = exponent_of(numerator) - exponent_of(denominator) >= huge_ratio;
    const bool tiny_quotient = std::abs(numerator) * over_smallest_normal < std::abs(denominator);
    const bool huge_denominator = std::abs(denominator) > over_smallest_normal;
    const bool tiny_operand = either(exponent_of(denominator) == 0, exponent_of(numerator) <= tiny_exponent);

    const i32 if_denominator = value == denominator ? up : 0, if_numerator = value == numerator ? up : 0;
    i32 exponent = tiny_operand ? up : 0;
    exponent = huge_denominator ? -up : exponent;
    exponent = tiny_quotient ? (huge_denominator ? -if_denominator : if_numerator) : exponent;
    exponent = huge_quotient ? if_denominator : exponent;
    const T result = result_of<T>(context, value * power_of_two<T>(exponent), value);
    return Flagged<T>{zero ? from_bits<T>(Format<T>::invalid) : result,
                      both(!zero, huge_quotient | tiny_quotient)};
};

template <class T>
constexpr auto last_step = [](Context context, T a, T b, T quotient, bool was_scaled) {
    constexpr i32 smallest_exponent = 1 - Format<T>::bias - i32(Format<T>::fraction_bits);
    constexpr T half_step = power_of_two<T>(smallest_exponent - 1 + scaling<T>);
    const i32 exponent = was_scaled ? (std::abs(quotient) >= 1 ? scaling<T> : -scaling<T>) : 0;
    const T factor = power_of_two<T>(exponent), sum = std::fma(a, b, quotient);

    // Scaling down to a denormal rounds again. Where that would be a tie, what the sum lost decides it.
    const T tie = context.mode.rounding(Format<T>::width) == Rounding::nearest_even ? half_step : -1;
    const T lost = std::fma(a, b, quotient - sum);
    const bool tied = (exponent < 0) & (std::abs(sum * factor * power_of_two<T>(-exponent) - sum) == tie);
    const T untied = both(tied, lost != 0) ? sum + std::copysign(half_step, lost) : sum;

    const T result = result_of<T>(context, std::copysign(untied, sum) * factor, a, b, quotient);
    const BitsOf<T> smallest =
        context.mode.flushes_results(Format<T>::width) ? Format<T>::smallest_normal : 0;
    return flushed(result, smallest);
};

template <class T>
constexpr auto fix_up = [](Context context, T quotient, T denominator, T numerator) {
    using F = Format<T>;
    const BitsOf<T> sign = sign_of(numerator) ^ sign_of(denominator);
    const BitsOf<T> top = magnitude_of(numerator), bottom = magnitude_of(denominator);
    BitsOf<T> magnitude = magnitude_of(quotient);
    if constexpr (sizeof(T) > 2) {
        const Rounding rounding = context.mode.rounding(F::width);
        const BitsOf<T> if_negative = rounding == Rounding::down, if_positive = rounding == Rounding::up;
        const BitsOf<T> away = sign ? if_negative : if_positive, nearest = rounding == Rounding::nearest_even;
        const i32 ratio = exponent_of(numerator) - exponent_of(denominator);
        magnitude = is_finite(quotient) ? magnitude : F::infinity - 1 + (away | nearest);
        magnitude = ratio < -(F::bias + i32(F::fraction_bits)) ? away : magnitude;
    }
    const bool to_infinity = (bottom == 0) | (top == F::infinity),
               to_zero = (top == 0) | (bottom == F::infinity);
    magnitude = to_infinity ? F::infinity : to_zero ? 0 : magnitude;
    const BitsOf<T> nan = first_nan<T>(numerator, denominator);
    return from_bits<T>(
        either(is_nan(numerator), is_nan(denominator), to_infinity & to_zero) ? nan : sign | magnitude);
};

template <class T>
void define_sequence(InstructionSet& set) {
    set.vector(typed<T>("v_div_scale_#"), scale_operand<T>);
    set.vector(typed<T>("v_div_fmas_#"), last_step<T>).keeps_denormals();
    set.vector(typed<T>("v_div_fixup_#"), fix_up<T>);
}

}  // namespace

void define_division(InstructionSet& set) {
    define_sequence<f32>(set);
    define_sequence<f64>(set);
    set.vector("v_div_fixup_f16 v_div_fixup_legacy_f16", fix_up<f16>);
}

}  // namespace gfxsim
