// 16-bit floats in software, so that no compiler support is needed. Arithmetic is done in float and
// rounded once, to nearest even, which gives the correctly rounded result for + - * / and sqrt.
#pragma once

#include "../hip/hip_runtime.h"

// A namespace of their own: argument-dependent lookup must not offer our helpers to calls in user code.
namespace gfxemu::floats {

struct Binary16 {
    static float widen(uint16_t bits) {
        const uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
        if (magnitude >= 0x7c00) return bit_cast<float>(sign | 0x7f800000 | magnitude << 13);
        if (magnitude < 0x400) return bit_cast<float>(sign | bit_cast<uint32_t>(magnitude * 0x1p-24f));
        return bit_cast<float>(sign | ((magnitude << 13) + (112u << 23)));
    }
    static uint16_t narrow(float value) {
        const uint32_t sign = bit_cast<uint32_t>(value) >> 16 & 0x8000, bits = bit_cast<uint32_t>(value) & 0x7fffffff;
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

template <class Format> struct RawBits {
    unsigned short x;
};

template <class Format> struct NarrowFloat {
    uint16_t data;

    NarrowFloat() = default;
    template <class T, class = std::enable_if_t<!std::is_class_v<T> && std::is_convertible_v<T, float>>>
    NarrowFloat(T value) : data(Format::narrow(static_cast<float>(value))) {}
    NarrowFloat(RawBits<Format> bits) : data(bits.x) {}
    static NarrowFloat round_to_bfloat16(float value) { return value; }
    operator float() const { return Format::widen(data); }
    operator RawBits<Format>() const { return {data}; }

    NarrowFloat& operator++() { return *this += 1; }
    NarrowFloat& operator--() { return *this -= 1; }
    friend NarrowFloat operator-(NarrowFloat a) { return bit_cast<NarrowFloat>(uint16_t(a.data ^ 0x8000)); }
    // Templates match exactly, so `half * float` stays float arithmetic and is not ambiguous.
#define GFXEMU_NARROW_OPERATOR(op)                                                 \
    template <class T, class = std::enable_if_t<std::is_same_v<T, NarrowFloat>>>   \
    NarrowFloat operator op(T other) const { return float(*this) op float(other); } \
    NarrowFloat& operator op##=(NarrowFloat other) { return *this = *this op other; }
    GFXEMU_NARROW_OPERATOR(+)
    GFXEMU_NARROW_OPERATOR(-)
    GFXEMU_NARROW_OPERATOR(*)
    GFXEMU_NARROW_OPERATOR(/)
#undef GFXEMU_NARROW_OPERATOR
};

template <class T> struct alignas(4) NarrowPair {
    T x, y;

    NarrowPair() = default;
    NarrowPair(T x, T y) : x(x), y(y) {}

    friend NarrowPair operator-(NarrowPair a) { return {-a.x, -a.y}; }
#define GFXEMU_PAIR_OPERATOR(op)                                                                     \
    friend NarrowPair operator op(NarrowPair a, NarrowPair b) { return {a.x op b.x, a.y op b.y}; }   \
    NarrowPair& operator op##=(NarrowPair other) { return *this = *this op other; }
    GFXEMU_PAIR_OPERATOR(+)
    GFXEMU_PAIR_OPERATOR(-)
    GFXEMU_PAIR_OPERATOR(*)
    GFXEMU_PAIR_OPERATOR(/)
#undef GFXEMU_PAIR_OPERATOR
};

}  // namespace gfxemu::floats

#define GFXEMU_NARROW_UNARY(T, Pair, name, result)                        \
    inline T h##name(T narrow) { const float x = narrow; return result; } \
    inline Pair h2##name(Pair a) { return {h##name(a.x), h##name(a.y)}; }
#define GFXEMU_NARROW_BINARY(T, Pair, name, result) \
    inline T name(T a, T b) { return result; }      \
    inline Pair name##2(Pair a, Pair b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define GFXEMU_NARROW_COMPARISON(T, Pair, name, result) \
    inline bool name(T a, T b) { return result; }       \
    inline Pair name##2(Pair a, Pair b) { return {name(a.x, b.x), name(a.y, b.y)}; }

// The functions that HIP has for both formats. `name` is how they spell the format: half or bfloat16.
#define GFXEMU_NARROW_FUNCTIONS(T, Pair, name)                                       \
    GFXEMU_NARROW_UNARY(T, Pair, sqrt, sqrtf(x))                                     \
    GFXEMU_NARROW_UNARY(T, Pair, rsqrt, rsqrtf(x))                                   \
    GFXEMU_NARROW_UNARY(T, Pair, exp, expf(x))                                       \
    GFXEMU_NARROW_UNARY(T, Pair, exp2, exp2f(x))                                     \
    GFXEMU_NARROW_UNARY(T, Pair, exp10, exp10f(x))                                   \
    GFXEMU_NARROW_UNARY(T, Pair, log, logf(x))                                       \
    GFXEMU_NARROW_UNARY(T, Pair, log2, log2f(x))                                     \
    GFXEMU_NARROW_UNARY(T, Pair, log10, log10f(x))                                   \
    GFXEMU_NARROW_UNARY(T, Pair, sin, sinf(x))                                       \
    GFXEMU_NARROW_UNARY(T, Pair, cos, cosf(x))                                       \
    GFXEMU_NARROW_UNARY(T, Pair, floor, floorf(x))                                   \
    GFXEMU_NARROW_UNARY(T, Pair, ceil, ceilf(x))                                     \
    GFXEMU_NARROW_UNARY(T, Pair, trunc, truncf(x))                                   \
    GFXEMU_NARROW_UNARY(T, Pair, rint, rintf(x))                                     \
    GFXEMU_NARROW_UNARY(T, Pair, rcp, 1 / x)                                         \
    GFXEMU_NARROW_BINARY(T, Pair, __hadd, a + b)                                     \
    GFXEMU_NARROW_BINARY(T, Pair, __hsub, a - b)                                     \
    GFXEMU_NARROW_BINARY(T, Pair, __hmul, a * b)                                     \
    GFXEMU_NARROW_BINARY(T, Pair, __hdiv, a / b)                                     \
    GFXEMU_NARROW_BINARY(T, Pair, __hmin, fminf(a, b))                               \
    GFXEMU_NARROW_BINARY(T, Pair, __hmax, fmaxf(a, b))                               \
    GFXEMU_NARROW_COMPARISON(T, Pair, __heq, a == b)                                 \
    GFXEMU_NARROW_COMPARISON(T, Pair, __hne, a < b || a > b)                         \
    GFXEMU_NARROW_COMPARISON(T, Pair, __hlt, a < b)                                  \
    GFXEMU_NARROW_COMPARISON(T, Pair, __hle, a <= b)                                 \
    GFXEMU_NARROW_COMPARISON(T, Pair, __hgt, a > b)                                  \
    GFXEMU_NARROW_COMPARISON(T, Pair, __hge, a >= b)                                 \
    GFXEMU_TO_INTEGER(__##name##2int, T, int)                                        \
    GFXEMU_TO_INTEGER(__##name##2uint, T, unsigned)                                  \
    inline T __hfma(T a, T b, T c) { return fmaf(a, b, c); }                         \
    inline T __hneg(T a) { return -a; }                                              \
    inline T __habs(T a) { return fabsf(a); }                                        \
    inline bool __hisnan(T a) { return a != a; }                                     \
    inline bool __hisinf(T a) { return isinf(float(a)); }                            \
    inline Pair __hfma2(Pair a, Pair b, Pair c) {                                    \
        return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                       \
    }                                                                                \
    inline Pair __h2div(Pair a, Pair b) { return a / b; }                            \
    inline Pair __hneg2(Pair a) { return -a; }                                       \
    inline Pair __habs2(Pair a) { return {__habs(a.x), __habs(a.y)}; }               \
    inline T __float2##name(float x) { return x; }                                   \
    inline T __float2##name##_rn(float x) { return x; }                              \
    inline T __double2##name(double x) { return x; }                                 \
    inline T __int2##name##_rn(int x) { return x; }                                  \
    inline T __uint2##name##_rn(unsigned x) { return x; }                            \
    inline float __##name##2float(T x) { return x; }                                 \
    inline short __##name##_as_short(T x) { return x.data; }                         \
    inline unsigned short __##name##_as_ushort(T x) { return x.data; }               \
    inline T __short_as_##name(short x) { return gfxemu::bit_cast<T>(x); }           \
    inline T __ushort_as_##name(unsigned short x) { return gfxemu::bit_cast<T>(x); } \
    inline Pair make_##name##2(T x, T y) { return {x, y}; }                          \
    inline Pair __halves2##name##2(T x, T y) { return {x, y}; }                      \
    inline Pair __##name##2##name##2(T x) { return {x, x}; }                         \
    inline Pair __float2##name##2_rn(float x) { return {x, x}; }                     \
    inline Pair __floats2##name##2_rn(float x, float y) { return {x, y}; }           \
    inline Pair __float22##name##2_rn(float2 a) { return {a.x, a.y}; }               \
    inline float2 __##name##22float2(Pair a) { return {a.x, a.y}; }                  \
    inline T __low2##name(Pair a) { return a.x; }                                    \
    inline T __high2##name(Pair a) { return a.y; }                                   \
    inline Pair __low2##name##2(Pair a) { return {a.x, a.x}; }                       \
    inline Pair __high2##name##2(Pair a) { return {a.y, a.y}; }                      \
    inline Pair __lowhigh2highlow(Pair a) { return {a.y, a.x}; }                     \
    inline float __low2float(Pair a) { return a.x; }                                 \
    inline float __high2float(Pair a) { return a.y; }
