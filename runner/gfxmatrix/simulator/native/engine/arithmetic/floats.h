// What the instructions on f16, f32 and f64 share. The host computes the numbers, with operations that
// IEEE 754 defines to the bit. Hosts differ in the NaNs that they make, so those are chosen here.
#pragma once

#include <cmath>

#include "../lanewise.h"
#include "narrow.h"

namespace gfxsim {

template <class T>
struct Format {
    using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
    using Wide = std::conditional_t<sizeof(T) == 8, f64, f32>;  // The host's type in which T is computed.
    static constexpr unsigned width = 8 * sizeof(T);
    static constexpr unsigned fraction_bits = width == 16 ? 10 : width == 32 ? 23 : 52;
    static constexpr Bits sign = Bits(1) << (width - 1);
    static constexpr Bits smallest_normal = Bits(1) << fraction_bits;
    static constexpr Bits infinity = sign - smallest_normal;
    static constexpr Bits quiet = smallest_normal >> 1;
    static constexpr Bits invalid = sign | infinity | quiet;  // The NaN of 0/0 and the like.
    static constexpr i32 bias = i32(infinity >> fraction_bits) / 2;
};

template <class T>
using BitsOf = typename Format<T>::Bits;
template <class T>
using Wide = typename Format<T>::Wide;

GFXSIM_INLINE u32 bits_of(f16 value) { return value.bits; }
GFXSIM_INLINE u32 bits_of(f32 value) { return std::bit_cast<u32>(value); }
GFXSIM_INLINE u64 bits_of(f64 value) { return std::bit_cast<u64>(value); }

template <class T>
GFXSIM_INLINE T from_bits(BitsOf<T> bits) {
    if constexpr (std::is_same_v<T, f16>) {
        return {u16(bits)};
    } else {
        return std::bit_cast<T>(bits);
    }
}

GFXSIM_INLINE f32 widen(f32 value) { return value; }
GFXSIM_INLINE f64 widen(f64 value) { return value; }

template <class T>
GFXSIM_INLINE BitsOf<T> magnitude_of(T value) {
    return bits_of(value) & (Format<T>::sign - 1);
}

template <class T>
GFXSIM_INLINE BitsOf<T> sign_of(T value) {
    return bits_of(value) & Format<T>::sign;
}

// As it is stored, with the bias.
template <class T>
GFXSIM_INLINE i32 exponent_of(T value) {
    return i32(magnitude_of(value) >> Format<T>::fraction_bits);
}

template <class T>
GFXSIM_INLINE bool is_nan(T value) {
    if constexpr (std::is_same_v<T, f16>) {
        return magnitude_of(value) > Format<T>::infinity;
    } else {
        return value != value;
    }
}

template <class T>
GFXSIM_INLINE bool is_finite(T value) {
    return magnitude_of(value) < Format<T>::infinity;
}

template <class T>
GFXSIM_INLINE bool is_signalling(T value) {
    return magnitude_of(value) - (Format<T>::infinity + 1) < Format<T>::quiet - 1;
}

// Zero, if its magnitude's bits are below `smallest`.
template <class T>
GFXSIM_INLINE T flushed(T value, BitsOf<T> smallest = Format<T>::smallest_normal) {
    return from_bits<T>(magnitude_of(value) < smallest ? sign_of(value) : bits_of(value));
}

// For a result of many sources, any NaN becomes that of an invalid operation.
template <class T>
GFXSIM_INLINE T or_invalid(T value) {
    return is_nan(value) ? from_bits<T>(Format<T>::invalid) : value;
}

// `exponent` must be that of a normal number.
template <class T>
constexpr T power_of_two(i32 exponent) {
    return std::bit_cast<T>(BitsOf<T>(exponent + Format<T>::bias) << Format<T>::fraction_bits);
}

// The bits of the first NaN among the sources, quieted, or else of the invalid operation's.
template <class T>
GFXSIM_INLINE BitsOf<T> first_nan() {
    return Format<T>::invalid;
}

template <class T, class... Rest>
GFXSIM_INLINE BitsOf<T> first_nan(T source, Rest... rest) {
    const BitsOf<T> later = first_nan<T>(rest...);
    return is_nan(source) ? bits_of(source) | Format<T>::quiet : later;
}

// MODE can ask that an f16 which overflows become the largest finite one.
GFXSIM_INLINE f16 to_f16(Mode mode, f32 value) {
    const u32 limit = mode.saturates_f16() ? bits_of(65504.0f) : Format<f32>::infinity;
    const u32 limited = sign_of(value) | lesser(magnitude_of(value), limit);
    return to_f16(from_bits<f32>(is_finite(value) ? limited : bits_of(value)));
}

// An instruction's result, from the value that the host computed out of `sources`.
template <class T, class... Sources>
GFXSIM_INLINE T result_of(Context context, Wide<T> value, Sources... sources) {
    const BitsOf<T> nan = first_nan<T>(sources...);
    if constexpr (std::is_same_v<T, f16>) {
        const u32 number = to_f16(context.mode, value).bits;
        return from_bits<T>(is_nan(value) ? nan : number);
    } else {
        return is_nan(value) ? from_bits<T>(nan) : value;
    }
}

// To the nearest integer, ties to even, whatever the host's rounding is.
template <class T>
GFXSIM_INLINE T nearest_even(T value) {
    const T whole = std::trunc(value), rest = std::abs(value - whole);
    const bool odd = std::trunc(whole * T(0.5)) * 2 != whole;
    const bool away = (rest > T(0.5)) | ((rest == T(0.5)) & odd);
    return away ? whole + std::copysign(T(1), value) : whole;
}

}  // namespace gfxsim
