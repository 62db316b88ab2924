// Floating-point intrinsics and conversions. The C library supplies the rest of the math.
#pragma once

#include <math.h>

#include <limits>

#include "intrinsics.h"

namespace gfxemu {

// A GPU's conversions saturate, and turn NaN into 0.
template <class Integer> Integer saturate(double whole) {
    using Limits = std::numeric_limits<Integer>;
    if (whole != whole) return 0;
    return whole <= double(Limits::min()) ? Limits::min() : whole >= double(Limits::max()) ? Limits::max() : Integer(whole);
}

// By bisection: slow, and right to the last bit or two.
template <class Ascending> double invert(Ascending function, double y) {
    double low = -40, high = 40;
    if (!(y > function(low) && y < function(high)))
        return y == function(low) ? -INFINITY : y == function(high) ? INFINITY : NAN;
    for (double middle = 0;; middle = (low + high) / 2) {
        if (middle == low || middle == high || function(middle) == y) return middle;
        (function(middle) < y ? low : high) = middle;
    }
}

}  // namespace gfxemu

#define GFXEMU_TO_INTEGER(name, From, To)                                     \
    inline To name##_rn(From x) { return gfxemu::saturate<To>(rint(double(x))); }  \
    inline To name##_rz(From x) { return gfxemu::saturate<To>(trunc(double(x))); } \
    inline To name##_rd(From x) { return gfxemu::saturate<To>(floor(double(x))); } \
    inline To name##_ru(From x) { return gfxemu::saturate<To>(ceil(double(x))); }
#define GFXEMU_INTEGER_CONVERSIONS(name, Integer)              \
    GFXEMU_TO_INTEGER(__float2##name, float, Integer)          \
    GFXEMU_TO_INTEGER(__double2##name, double, Integer)        \
    inline float __##name##2float_rn(Integer x) { return x; }  \
    inline double __##name##2double_rn(Integer x) { return x; }
GFXEMU_INTEGER_CONVERSIONS(int, int)
GFXEMU_INTEGER_CONVERSIONS(uint, unsigned)
GFXEMU_INTEGER_CONVERSIONS(ll, long long)
GFXEMU_INTEGER_CONVERSIONS(ull, unsigned long long)
#undef GFXEMU_INTEGER_CONVERSIONS
inline float __double2float_rn(double x) { return x; }

#define GFXEMU_MATH(T, f, prefix)                                                          \
    inline T rcbrt##f(T x) { return 1 / cbrt(x); }                                         \
    inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                               \
    inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                    \
    inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                  \
    inline T normcdf##f(T x) { return erfc(-x * M_SQRT1_2) / 2; }                          \
    inline T normcdfinv##f(T y) { return gfxemu::invert(normcdf, y); }                     \
    inline T erfinv##f(T y) { return gfxemu::invert([](double x) { return erf(x); }, y); } \
    inline T prefix##add_rn(T a, T b) { return a + b; }                                    \
    inline T prefix##sub_rn(T a, T b) { return a - b; }                                    \
    inline T prefix##mul_rn(T a, T b) { return a * b; }                                    \
    inline T prefix##div_rn(T a, T b) { return a / b; }                                    \
    inline T prefix##rcp_rn(T x) { return 1 / x; }                                         \
    inline T prefix##sqrt_rn(T x) { return sqrt(x); }                                      \
    inline T __fma##f##_rn(T a, T b, T c) { return fma(a, b, c); }
GFXEMU_MATH(double, , __d)
GFXEMU_MATH(float, f, __f)
#undef GFXEMU_MATH

// Templates, so that the C library's own are preferred where it is new enough to have them.
template <class = void> double rsqrt(double x) { return 1 / sqrt(x); }
template <class = void> float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class = void> double sinpi(double x) { return x == rint(x) ? 0 * x : sinl(M_PIl * remainder(x, 2)); }
template <class = void> double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2))); }
template <class = void> float sinpif(float x) { return sinpi(x); }
template <class = void> float cospif(float x) { return cospi(x); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpi(x), *cosine = cospi(x); }

inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }

// Macros, because glibc declares these names without exporting them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
