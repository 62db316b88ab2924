// The types and operations of generated programs. Each gives the same bits on the host and on a GPU: where
// C++ leaves a result open, as for the sign of a NaN or an integer that does not fit, it is settled here.
#pragma once

#ifdef __HIP__
// Before ROCm 7 this header refuses wave 64 on RDNA, though the compiler and the rest of HIP handle it.
#pragma push_macro("__GFX8__")
#define __GFX8__ 1
#include <hip/hip_runtime.h>
#pragma pop_macro("__GFX8__")
#define FUNCTION __device__ inline
#else
#include <math.h>
#define FUNCTION inline
#endif
#define NOT_INLINED __attribute__((noinline)) FUNCTION

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
using f32 = float;
using f64 = double;

template <class T, int count>
using Vector = T __attribute__((ext_vector_type(count)));
using u8x4 = Vector<u8, 4>;
using i16x2 = Vector<i16, 2>;
using u16x2 = Vector<u16, 2>;
using u32x4 = Vector<u32, 4>;
using f16x2 = Vector<f16, 2>;
using f32x2 = Vector<f32, 2>;

template <class T>
constexpr bool is_float = T(0.5) != T(0);
template <class T>
constexpr bool is_signed = T(-1) < T(0);
template <class T>
constexpr T lowest = is_signed<T> ? T(1ull << (8 * sizeof(T) - 1)) : 0;

// When clang 17 stores 64 bits in an array of registers, at a uniform index that a vector register holds, it
// writes both words to the same register. So it gets arrays that are too long for registers.
template <class T>
constexpr int room(int length) {
    return __clang_major__ == 17 && sizeof(T) == 8 && length > 3 ? 70 : length;
}

template <class T>
FUNCTION u64 bits(T value) {
    return u64(value);
}
FUNCTION u64 bits(f16 value) { return value != value ? 1 : __builtin_bit_cast(u16, value); }
FUNCTION u64 bits(f32 value) { return value != value ? 1 : __builtin_bit_cast(u32, value); }
FUNCTION u64 bits(f64 value) { return value != value ? 1 : __builtin_bit_cast(u64, value); }
template <class T, int count>
FUNCTION u64 bits(Vector<T, count> value) {
    u64 all = 0;
    for (int at = 0; at < count; ++at) all = all * 0x10001 + bits(T(value[at]));
    return all;
}

template <class T>
FUNCTION T least(T a, T b) {
    return a < b ? a : b;
}
template <class T>
FUNCTION T greatest(T a, T b) {
    return a > b ? a : b;
}
template <class T>
FUNCTION T distance(T a, T b) {
    return a > b ? T(u64(a) - u64(b)) : T(u64(b) - u64(a));
}
template <class T>
FUNCTION bool divides(T a, T b) {
    return b != 0 && !(is_signed<T> && a == lowest<T> && b == T(-1));
}
template <class T>
FUNCTION T quotient(T a, T b) {
    return divides(a, b) ? a / b : a;
}
template <class T>
FUNCTION T rest(T a, T b) {
    return divides(a, b) ? a % b : a;
}
template <class T>
FUNCTION T high_product(T a, T b) {
    if constexpr (is_signed<T>) return T(__int128(a) * b >> 8 * sizeof(T));
    return T((unsigned __int128)(a)*b >> 8 * sizeof(T));
}
template <class T>
FUNCTION T saturated_sum(T a, T b) {
    return __builtin_elementwise_add_sat(Vector<T, 1>(a), Vector<T, 1>(b))[0];
}
template <class T>
FUNCTION T saturated_difference(T a, T b) {
    return __builtin_elementwise_sub_sat(Vector<T, 1>(a), Vector<T, 1>(b))[0];
}
template <class T>
FUNCTION bool sum_overflows(T a, T b) {
    return __builtin_add_overflow(a, b, &a);
}
template <class T>
FUNCTION bool product_overflows(T a, T b) {
    return __builtin_mul_overflow(a, b, &a);
}
FUNCTION i32 leading_zeros(u32 a) { return a ? __builtin_clz(a) : 32; }
FUNCTION i32 leading_zeros(u64 a) { return a ? __builtin_clzll(a) : 64; }

template <class Integer, class T>
FUNCTION Integer to_integer(T value) {
    constexpr f64 limit = 2.0 * f64(1ull << (8 * sizeof(Integer) - 1 - is_signed<Integer>));
    return value > f64(lowest<Integer>) - 1 && value < limit ? Integer(value) : Integer(1);
}

template <class T>
FUNCTION T number(T value) {
    return value != value ? T(1) : value;
}

// Adding zero settles which zero it is.
FUNCTION f16 minimum(f16 a, f16 b) { return f16(__builtin_fminf(a, b)) + f16(0); }
FUNCTION f32 minimum(f32 a, f32 b) { return fminf(a, b) + 0; }
FUNCTION f64 minimum(f64 a, f64 b) { return fmin(a, b) + 0; }
template <class T>
FUNCTION T maximum(T a, T b) {
    return T(sizeof(T) == 8 ? fmax(f64(a), f64(b)) : fmaxf(f32(a), f32(b))) + T(0);
}

// Clang 17 rounds a small negative number to +0, where C asks for -0.
FUNCTION f32 nearest(f32 value) { return __clang_major__ > 17 ? roundf(value) : roundf(value) + 0; }
FUNCTION f64 nearest(f64 value) { return __clang_major__ > 17 ? round(value) : round(value) + 0; }

FUNCTION f32 fused(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
FUNCTION f64 fused(f64 a, f64 b, f64 c) { return fma(a, b, c); }
FUNCTION f16 fused(f16 a, f16 b, f16 c) {
#ifdef __HIP__
    return __builtin_fmaf16(a, b, c);
#else
    return f16(f64(a) * f64(b) + f64(c));
#endif
}
template <class T>
FUNCTION Vector<T, 2> fused(Vector<T, 2> a, Vector<T, 2> b, Vector<T, 2> c) {
    return {fused(T(a.x), T(b.x), T(c.x)), fused(T(a.y), T(b.y), T(c.y))};
}

template <class T>
FUNCTION i32 binary_exponent(T value) {
    i32 exponent = 0;
    if (__builtin_isfinite(value)) frexp(value, &exponent);
    return exponent;
}

FUNCTION f32 through_bf16(f32 value) {
#if defined(__HIP__) && __clang_major__ >= 19
    return f32(__bf16(value));
#else
    const u32 word = __builtin_bit_cast(u32, value);
    return value != value ? value : __builtin_bit_cast(f32, (word + 0x7fff + (word >> 16 & 1)) & 0xffff0000);
#endif
}

FUNCTION u32 permuted_bytes(u32 low, u32 high, u32 selectors) {
#ifdef __HIP__
    return __builtin_amdgcn_perm(high, low, selectors & 0x07070707);
#else
    u32 result = 0;
    for (int at = 0; at < 32; at += 8)
        result |= u32(u8((u64(high) << 32 | low) >> 8 * (selectors >> at & 7))) << at;
    return result;
#endif
}
