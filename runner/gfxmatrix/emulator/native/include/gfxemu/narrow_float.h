// 16-bit floats in software, so that no compiler support is needed. Arithmetic is done in float and
// rounded once, to nearest even, which gives the correctly rounded result for + - * / and sqrt.
#pragma once

#include "language.h"

namespace gfxemu {

struct Binary16 {
    static float widen(uint16_t bits) {
        const uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
        if (magnitude >= 0x7c00) return bit_cast<float>(sign | 0x7f800000 | magnitude << 13);
        if (magnitude < 0x400) return bit_cast<float>(sign | bit_cast<uint32_t>(magnitude * 0x1p-24f));
        return bit_cast<float>(sign | ((magnitude << 13) + (112u << 23)));
    }
    static uint16_t narrow(float value) {
        const uint32_t sign = bit_cast<uint32_t>(value) >> 16 & 0x8000,
                       bits = bit_cast<uint32_t>(value) & 0x7fffffff;
        if (bits > 0x7f800000) return sign | 0x7e00;
        if (bits >= 0x47800000) return sign | 0x7c00;
        // Adding 0.5 leaves a subnormal's ten bits, rounded, at the bottom of the float.
        if (bits < 0x38800000) return sign | (bit_cast<uint32_t>(bit_cast<float>(bits) + 0.5f) & 0x7ff);
        return sign | (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    }
};

struct Brain16 {
    static float widen(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
    static uint16_t narrow(float value) {
        const uint32_t bits = bit_cast<uint32_t>(value);
        return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
};

template <class T>
float widen(T narrow) {
    return T::Format::widen(bit_cast<uint16_t>(narrow));
}

// A wider number goes through the float next to it whose last bit is odd, so that it is rounded only once.
template <class T, class From>
T narrow(From value) {
    float near = value;
    if constexpr (sizeof(From) > 2 && !std::is_same_v<From, float>)
        if (const long double exact = value; near != exact && isfinite(near) && !(__float_as_uint(near) & 1))
            near = nextafterf(near, near < exact ? INFINITY : -INFINITY);
    return bit_cast<T>(T::Format::narrow(near));
}

template <class T, class From>
T narrow(From value, Rounding mode) {
    const uint16_t nearest = bit_cast<uint16_t>(narrow<T>(value));
    const int steps = steps_from(T::Format::widen(nearest), value, mode);
    return bit_cast<T>(uint16_t(nearest + (nearest & 0x8000 ? -steps : steps)));
}

template <class To>
To convert_to(float value) {
    if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>)
        return saturate<To>(truncf(value));
    else
        return value;
}

// A NaN loses to a number, and -0 is below +0.
inline float least(float a, float b) { return b != b || a < b || (a == b && signbit(a)) ? a : b; }

}  // namespace gfxemu

// What follows are the parts of a type, and groups of functions. half.h and bfloat16.h say who has which.

#define GFXEMU_RAW_CONVERSIONS(T, Raw)   \
    T() = default;                       \
    constexpr T(Raw raw) : __x(raw.x) {} \
    operator Raw() const { return {__x}; }

// With so many conversions, `half * float` is as ambiguous as it is on a GPU.
// clang-format off
#define GFXEMU_FOR_NUMBERS(X)                                                                           \
    X(float) X(double) X(bool) X(char) X(signed char) X(unsigned char) X(short) X(unsigned short) X(int) \
    X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long)
// clang-format on
#define GFXEMU_CONVERSION(To) \
    operator To() const { return gfxemu::convert_to<To>(Format::widen(__x)); }
#define GFXEMU_CONVERSIONS(T)                                                   \
    template <class From, class = std::enable_if_t<std::is_arithmetic_v<From>>> \
    T(From value) : T(gfxemu::narrow<T>(value)) {}                              \
    GFXEMU_FOR_NUMBERS(GFXEMU_CONVERSION)

#define GFXEMU_ARITHMETIC(T, op)                                                                       \
    friend T operator op(T a, T b) { return gfxemu::narrow<T>(gfxemu::widen(a) op gfxemu::widen(b)); } \
    friend T& operator op## = (T & a, T b) { return a = a op b; }
#define GFXEMU_STEP(T, op, sign)                                         \
    friend T& operator op(T& a) { return a += gfxemu::narrow<T>(sign); } \
    friend T operator op(T& a, int) {                                    \
        const T old = a;                                                 \
        return op a, old;                                                \
    }
#define GFXEMU_OPERATORS(T, nan_is_at_most)                                                              \
    GFXEMU_ARITHMETIC(T, +)                                                                              \
    GFXEMU_ARITHMETIC(T, -)                                                                              \
    GFXEMU_ARITHMETIC(T, *)                                                                              \
    GFXEMU_ARITHMETIC(T, /) GFXEMU_STEP(T, ++, 1.0f) GFXEMU_STEP(T, --, -1.0f) friend T operator+(T a) { \
        return a;                                                                                        \
    }                                                                                                    \
    friend T operator-(T a) {                                                                            \
        return gfxemu::bit_cast<T>(uint16_t(gfxemu::bit_cast<uint16_t>(a) ^ 0x8000));                    \
    }                                                                                                    \
    friend bool operator==(T a, T b) { return gfxemu::widen(a) == gfxemu::widen(b); }                    \
    friend bool operator!=(T a, T b) { return !(a == b); }                                               \
    friend bool operator<(T a, T b) { return gfxemu::widen(a) < gfxemu::widen(b); }                      \
    friend bool operator>(T a, T b) { return b < a; }                                                    \
    friend bool operator<=(T a, T b) { return nan_is_at_most ? !(b < a) : a < b || a == b; }             \
    friend bool operator>=(T a, T b) { return b <= a; }

#define GFXEMU_PAIR_CONVERSIONS(Pair, T, Raw)            \
    Pair() = default;                                    \
    constexpr Pair(T x, T y) : x(x), y(y) {}             \
    Pair(Raw raw) : Pair(gfxemu::bit_cast<Pair>(raw)) {} \
    operator Raw() const { return gfxemu::bit_cast<Raw>(*this); }
#define GFXEMU_PAIR_ARITHMETIC(Pair, op)                                         \
    friend Pair operator op(Pair a, Pair b) { return {a.x op b.x, a.y op b.y}; } \
    friend Pair& operator op## = (Pair & a, Pair b) { return a = a op b; }
#define GFXEMU_PAIR_OPERATORS(Pair)                                                                       \
    GFXEMU_PAIR_ARITHMETIC(Pair, +)                                                                       \
    GFXEMU_PAIR_ARITHMETIC(Pair, -)                                                                       \
    GFXEMU_PAIR_ARITHMETIC(Pair, *) GFXEMU_PAIR_ARITHMETIC(Pair, /) friend Pair operator+(Pair a) {       \
        return a;                                                                                         \
    }                                                                                                     \
    friend Pair operator-(Pair a) { return {-a.x, -a.y}; }                                                \
    friend bool operator==(Pair a, Pair b) { return a.x == b.x && a.y == b.y; }                           \
    friend bool operator!=(Pair a, Pair b) { return GFXEMU_CUDA ? a.x != b.x && a.y != b.y : !(a == b); } \
    friend bool operator<(Pair a, Pair b) { return a.x < b.x && a.y < b.y; }                              \
    friend bool operator>(Pair a, Pair b) { return b < a; }

// `result` is a float, computed from x and y.
#define GFXEMU_UNARY(T, Pair, name, pair_name, result) \
    inline T name(T a) {                               \
        const float x = gfxemu::widen(a);              \
        return gfxemu::narrow<T>(result);              \
    }                                                  \
    inline Pair pair_name(Pair a) { return {name(a.x), name(a.y)}; }
#define GFXEMU_FUNCTION(T, Pair, name, result) GFXEMU_UNARY(T, Pair, h##name, h2##name, result)
#define GFXEMU_BINARY(T, name, result)                          \
    inline T name(T a, T b) {                                   \
        const float x = gfxemu::widen(a), y = gfxemu::widen(b); \
        return gfxemu::narrow<T>(result);                       \
    }
#define GFXEMU_PAIRWISE(Pair, name, pair_name) \
    inline Pair pair_name(Pair a, Pair b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define GFXEMU_SUMS_AND_PRODUCTS(T, Pair, suffix, finish)  \
    GFXEMU_BINARY(T, __hadd##suffix, finish(x + y))        \
    GFXEMU_PAIRWISE(Pair, __hadd##suffix, __hadd2##suffix) \
    GFXEMU_BINARY(T, __hsub##suffix, finish(x - y))        \
    GFXEMU_PAIRWISE(Pair, __hsub##suffix, __hsub2##suffix) \
    GFXEMU_BINARY(T, __hmul##suffix, finish(x* y)) GFXEMU_PAIRWISE(Pair, __hmul##suffix, __hmul2##suffix)
#define GFXEMU_FUSED(T, Pair, suffix, finish)                                                             \
    inline T __hfma##suffix(T a, T b, T c) {                                                              \
        return gfxemu::narrow<T>(finish(double{gfxemu::widen(a)} * gfxemu::widen(b) + gfxemu::widen(c))); \
    }                                                                                                     \
    inline Pair __hfma2##suffix(Pair a, Pair b, Pair c) {                                                 \
        return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                            \
    }

#define GFXEMU_FOR_COMPARISONS(X, ...) \
    X(eq, ==, __VA_ARGS__)             \
    X(ne, !=, __VA_ARGS__)             \
    X(lt, <, __VA_ARGS__) X(le, <=, __VA_ARGS__) X(gt, >, __VA_ARGS__) X(ge, >=, __VA_ARGS__)
#define GFXEMU_FLAGS(Pair, name)                                \
    inline Pair name##2(Pair a, Pair b) {                       \
        return {gfxemu::narrow<decltype(a.x)>(name(a.x, b.x)),  \
                gfxemu::narrow<decltype(a.x)>(name(a.y, b.y))}; \
    }
// HIP's __hne is C's, which a NaN satisfies. CUDA's is ordered, like the others.
#define GFXEMU_COMPARISON(name, op, T, Pair)                                                          \
    inline bool __h##name(T a, T b) {                                                                 \
        return gfxemu::widen(a) op gfxemu::widen(b) && (GFXEMU_AMD || !(__hisnan(a) || __hisnan(b))); \
    }                                                                                                 \
    inline bool __h##name##u(T a, T b) { return __h##name(a, b) || __hisnan(a) || __hisnan(b); }      \
    inline bool __hb##name##2(Pair a, Pair b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }  \
    GFXEMU_FLAGS(Pair, __h##name)
#define GFXEMU_UNORDERED_PAIRS(name, op, Pair) GFXEMU_FLAGS(Pair, __h##name##u)
#define GFXEMU_BOTH_UNORDERED(name, op, Pair) \
    inline bool __hb##name##u2(Pair a, Pair b) { return __h##name##u(a.x, b.x) && __h##name##u(a.y, b.y); }

// What every version has for both formats. `name` is how they spell the format: half or bfloat16.
#define GFXEMU_NARROW_FUNCTIONS(T, Pair, name)                                                         \
    GFXEMU_FUNCTION(T, Pair, sqrt, sqrtf(x))                                                           \
    GFXEMU_FUNCTION(T, Pair, rsqrt, rsqrtf(x))                                                         \
    GFXEMU_FUNCTION(T, Pair, exp, expf(x))                                                             \
    GFXEMU_FUNCTION(T, Pair, exp2, exp2f(x))                                                           \
    GFXEMU_FUNCTION(T, Pair, exp10, exp10f(x))                                                         \
    GFXEMU_FUNCTION(T, Pair, log, logf(x))                                                             \
    GFXEMU_FUNCTION(T, Pair, log2, log2f(x))                                                           \
    GFXEMU_FUNCTION(T, Pair, log10, log10f(x))                                                         \
    GFXEMU_FUNCTION(T, Pair, sin, sinf(x))                                                             \
    GFXEMU_FUNCTION(T, Pair, cos, cosf(x))                                                             \
    GFXEMU_FUNCTION(T, Pair, floor, floorf(x))                                                         \
    GFXEMU_FUNCTION(T, Pair, ceil, ceilf(x))                                                           \
    GFXEMU_FUNCTION(T, Pair, trunc, truncf(x))                                                         \
    GFXEMU_FUNCTION(T, Pair, rint, rintf(x))                                                           \
    GFXEMU_FUNCTION(T, Pair, rcp, 1 / x)                                                               \
    GFXEMU_UNARY(T, Pair, __hneg, __hneg2, -x)                                                         \
    GFXEMU_UNARY(T, Pair, __habs, __habs2, fabsf(x))                                                   \
    GFXEMU_SUMS_AND_PRODUCTS(T, Pair, , )                                                              \
    GFXEMU_FUSED(T, Pair, , )                                                                          \
    GFXEMU_BINARY(T, __hdiv, x / y)                                                                    \
    GFXEMU_PAIRWISE(Pair, __hdiv, __h2div)                                                             \
    GFXEMU_BINARY(T, __hmin, gfxemu::least(x, y))                                                      \
    GFXEMU_BINARY(T, __hmax, -gfxemu::least(-x, -y))                                                   \
    inline bool __hisnan(T a) { return isnan(gfxemu::widen(a)); }                                      \
    inline int __hisinf(T a) {                                                                         \
        return !isinf(gfxemu::widen(a)) ? 0 : GFXEMU_CUDA && gfxemu::widen(a) < 0 ? -1 : 1;            \
    }                                                                                                  \
    inline Pair __hisnan2(Pair a) {                                                                    \
        return {gfxemu::narrow<T>(__hisnan(a.x)), gfxemu::narrow<T>(__hisnan(a.y))};                   \
    }                                                                                                  \
    GFXEMU_FOR_COMPARISONS(GFXEMU_COMPARISON, T, Pair)                                                 \
    inline T __float2##name(float x) { return gfxemu::narrow<T>(x); }                                  \
    inline float __##name##2float(T x) { return gfxemu::widen(x); }                                    \
    inline short __##name##_as_short(T x) { return gfxemu::bit_cast<short>(x); }                       \
    inline unsigned short __##name##_as_ushort(T x) { return gfxemu::bit_cast<short>(x); }             \
    inline T __short_as_##name(short x) { return gfxemu::bit_cast<T>(x); }                             \
    inline T __ushort_as_##name(unsigned short x) { return gfxemu::bit_cast<T>(x); }                   \
    inline Pair __halves2##name##2(T x, T y) { return {x, y}; }                                        \
    inline Pair __##name##2##name##2(T x) { return {x, x}; }                                           \
    inline Pair __float22##name##2_rn(float2 a) { return {__float2##name(a.x), __float2##name(a.y)}; } \
    inline float2 __##name##22float2(Pair a) { return {gfxemu::widen(a.x), gfxemu::widen(a.y)}; }      \
    inline T __low2##name(Pair a) { return a.x; }                                                      \
    inline T __high2##name(Pair a) { return a.y; }                                                     \
    inline Pair __low2##name##2(Pair a) { return {a.x, a.x}; }                                         \
    inline Pair __high2##name##2(Pair a) { return {a.y, a.y}; }                                        \
    inline Pair __lows2##name##2(Pair a, Pair b) { return {a.x, b.x}; }                                \
    inline Pair __highs2##name##2(Pair a, Pair b) { return {a.y, b.y}; }                               \
    inline Pair __lowhigh2highlow(Pair a) { return {a.y, a.x}; }                                       \
    inline float __low2float(Pair a) { return gfxemu::widen(a.x); }                                    \
    inline float __high2float(Pair a) { return gfxemu::widen(a.y); }

#define GFXEMU_UNFUSED_FUNCTIONS(T, Pair) GFXEMU_SUMS_AND_PRODUCTS(T, Pair, _rn, )
#define GFXEMU_PAIR_EXTREMES(Pair) \
    GFXEMU_PAIRWISE(Pair, __hmin, __hmin2) GFXEMU_PAIRWISE(Pair, __hmax, __hmax2)

// HIP's clamp lets a NaN through.
#define GFXEMU_CLAMP(value) (GFXEMU_AMD && isnan(value) ? NAN : __saturatef(value))
#define GFXEMU_SATURATING_FUNCTIONS(T, Pair)                                                   \
    GFXEMU_SUMS_AND_PRODUCTS(T, Pair, _sat, GFXEMU_CLAMP)                                      \
    GFXEMU_FUSED(T, Pair, _sat, GFXEMU_CLAMP)                                                  \
    inline T __hmin_nan(T a, T b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b); } \
    inline T __hmax_nan(T a, T b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b); }

// Between these formats and integers, HIP casts as C does, whatever mode the name promises.
#define GFXEMU_INTEGER_CONVERSION(mode, T, name, Integer, integer)                                        \
    inline Integer __##name##2##integer##_##mode(T x) {                                                   \
        return gfxemu::saturate<Integer>(                                                                 \
            gfxemu::whole(gfxemu::widen(x), GFXEMU_AMD ? gfxemu::Rounding::rz : gfxemu::Rounding::mode)); \
    }                                                                                                     \
    inline T __##integer##2##name##_##mode(Integer x) {                                                   \
        return gfxemu::narrow<T>(x, GFXEMU_AMD ? gfxemu::Rounding::rn : gfxemu::Rounding::mode);          \
    }
#define GFXEMU_ROUNDING(mode, T, name)                                                                 \
    inline T __float2##name##_##mode(float x) { return gfxemu::narrow<T>(x, gfxemu::Rounding::mode); } \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, short, short)                                             \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, unsigned short, ushort)                                   \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, int, int)                                                 \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, unsigned, uint)                                           \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, long long, ll)                                            \
    GFXEMU_INTEGER_CONVERSION(mode, T, name, unsigned long long, ull)
#define GFXEMU_ROUNDING_FUNCTIONS(T, Pair, name)                                                  \
    GFXEMU_FOR_ROUNDINGS(GFXEMU_ROUNDING, T, name)                                                \
    inline Pair make_##name##2(T x, T y) { return {x, y}; }                                       \
    inline Pair __floats2##name##2_rn(float x, float y) { return __float22##name##2_rn({x, y}); } \
    inline Pair __float2##name##2_rn(float x) { return __float22##name##2_rn({x, x}); }

#define GFXEMU_RECTIFY(value) ((value) < 0 ? 0 : (value))
#define GFXEMU_CUDA_FUNCTIONS(T, Pair)             \
    GFXEMU_FUNCTION(T, Pair, tanh, tanhf(x))       \
    GFXEMU_FUSED(T, Pair, _relu, GFXEMU_RECTIFY)   \
    GFXEMU_PAIRWISE(Pair, __hmin_nan, __hmin2_nan) \
    GFXEMU_PAIRWISE(Pair, __hmax_nan, __hmax2_nan) \
    GFXEMU_ATOMIC_ADDS(atomicAdd, T, Pair)

#define GFXEMU_SHUFFLED(T, Pair) \
    T gfxemu_shuffled(T);        \
    Pair gfxemu_shuffled(Pair);
#define GFXEMU_ATOMIC_ADD(name, T, add)                                         \
    inline T name(T* address, T value) {                                        \
        return gfxemu::update(address, [=](T old) { return add(old, value); }); \
    }
#define GFXEMU_ATOMIC_ADDS(name, T, Pair) \
    GFXEMU_ATOMIC_ADD(name, T, __hadd) GFXEMU_ATOMIC_ADD(name, Pair, __hadd2)
