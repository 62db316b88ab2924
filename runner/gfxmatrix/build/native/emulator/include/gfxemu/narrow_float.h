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

template <class Format> struct NarrowFloat {
    uint16_t data;

    NarrowFloat() = default;
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
    NarrowFloat(T value) : data(Format::narrow(static_cast<float>(value))) {}
    operator float() const { return Format::widen(data); }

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
    friend NarrowPair operator+(NarrowPair a, NarrowPair b) { return {a.x + b.x, a.y + b.y}; }
    friend NarrowPair operator-(NarrowPair a, NarrowPair b) { return {a.x - b.x, a.y - b.y}; }
    friend NarrowPair operator*(NarrowPair a, NarrowPair b) { return {a.x * b.x, a.y * b.y}; }
    friend NarrowPair operator/(NarrowPair a, NarrowPair b) { return {a.x / b.x, a.y / b.y}; }
    NarrowPair& operator+=(NarrowPair other) { return *this = *this + other; }
};

}  // namespace gfxemu::floats

// The functions that HIP overloads for both formats.
#define GFXEMU_NARROW_FUNCTIONS(T, Pair)                                                     \
    inline T __hadd(T a, T b) { return a + b; }                                              \
    inline T __hsub(T a, T b) { return a - b; }                                              \
    inline T __hmul(T a, T b) { return a * b; }                                              \
    inline T __hdiv(T a, T b) { return a / b; }                                              \
    inline T __hfma(T a, T b, T c) { return fmaf(a, b, c); }                                 \
    inline T __hneg(T a) { return -a; }                                                      \
    inline T __habs(T a) { return fabsf(a); }                                                \
    inline T __hmin(T a, T b) { return fminf(a, b); }                                        \
    inline T __hmax(T a, T b) { return fmaxf(a, b); }                                        \
    inline T hsqrt(T a) { return sqrtf(a); }                                                 \
    inline T hrsqrt(T a) { return rsqrtf(a); }                                               \
    inline T hexp(T a) { return expf(a); }                                                   \
    inline T hlog(T a) { return logf(a); }                                                   \
    inline bool __heq(T a, T b) { return a == b; }                                           \
    inline bool __hne(T a, T b) { return a < b || a > b; }                                   \
    inline bool __hlt(T a, T b) { return a < b; }                                            \
    inline bool __hle(T a, T b) { return a <= b; }                                           \
    inline bool __hgt(T a, T b) { return a > b; }                                            \
    inline bool __hge(T a, T b) { return a >= b; }                                           \
    inline bool __hisnan(T a) { return a != a; }                                             \
    inline bool __hisinf(T a) { return isinf(float(a)); }                                    \
    inline Pair __hadd2(Pair a, Pair b) { return a + b; }                                    \
    inline Pair __hsub2(Pair a, Pair b) { return a - b; }                                    \
    inline Pair __hmul2(Pair a, Pair b) { return a * b; }                                    \
    inline Pair __hfma2(Pair a, Pair b, Pair c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    inline float __low2float(Pair a) { return a.x; }                                         \
    inline float __high2float(Pair a) { return a.y; }
