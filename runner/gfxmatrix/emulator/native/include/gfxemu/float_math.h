// Floating-point intrinsics and conversions. The C library supplies the rest of the math.
#pragma once

#include <fenv.h>
#include <math.h>

#include <limits>

#include "intrinsics.h"

namespace gfxemu {

// A GPU's conversions saturate, and turn NaN into 0.
template <class Integer>
Integer saturate(double whole) {
    using Limits = std::numeric_limits<Integer>;
    if (whole != whole) return 0;
    return whole <= double(Limits::min())   ? Limits::min()
           : whole >= double(Limits::max()) ? Limits::max()
                                            : Integer(whole);
}

enum class Rounding { rn, rz, rd, ru };

inline double whole(double x, Rounding mode) {
    return mode == Rounding::rn   ? rint(x)
           : mode == Rounding::rz ? trunc(x)
           : mode == Rounding::rd ? floor(x)
                                  : ceil(x);
}

// Whether `nearest` is one step from what the mode asks for: -1 if too high, 1 if too low.
inline int steps_from(long double nearest, long double exact, Rounding mode) {
    if (mode == Rounding::rz) mode = exact < 0 ? Rounding::ru : Rounding::rd;
    return mode == Rounding::rd ? -(nearest > exact) : mode == Rounding::ru && nearest < exact;
}

template <class Real>
Real to_real(long double exact, Rounding mode) {
    const Real nearest = exact;
    const int steps = steps_from(nearest, exact, mode);
    return steps ? nextafter(nearest, Real(steps * INFINITY)) : nearest;
}

// The operands and the result are volatile, so that the operation stays between the two switches.
template <class Real, class Operation>
Real with_rounding(int mode, Operation operation, volatile Real a, volatile Real b = 0, volatile Real c = 0) {
    fesetround(mode);
    const volatile Real result = operation(Real{a}, Real{b}, Real{c});
    fesetround(FE_TONEAREST);
    return result;
}

// The series of the modified Bessel function of the first kind.
inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; fabs(term) > fabs(sum) * 1e-18; ++k) sum += term *= x * x / (4.0 * k * (k + order));
    return sum;
}

inline double scaled_erfc(double x) {
    return x < 100 ? expl(1.0L * x * x) * erfcl(x)
                   : M_2_SQRTPI / (2 * x) * (1 - (0.5 - 0.75 / (x * x)) / (x * x));
}

// By bisection: slow, and right to the last bit or two.
template <class Ascending>
double invert(Ascending function, double y) {
    double low = -40, high = 40;
    if (!(y > function(low) && y < function(high)))
        return y == function(low) ? -INFINITY : y == function(high) ? INFINITY : NAN;
    for (double middle = 0;; middle = (low + high) / 2) {
        if (middle == low || middle == high || function(middle) == y) return middle;
        (function(middle) < y ? low : high) = middle;
    }
}

}  // namespace gfxemu

#define GFXEMU_FOR_ROUNDINGS(X, ...) \
    X(rn, __VA_ARGS__) X(rz, __VA_ARGS__) X(rd, __VA_ARGS__) X(ru, __VA_ARGS__)
#define GFXEMU_INTEGER_CONVERSIONS(mode, name, Integer)                             \
    inline Integer __float2##name##_##mode(float x) {                               \
        return gfxemu::saturate<Integer>(gfxemu::whole(x, gfxemu::Rounding::mode)); \
    }                                                                               \
    inline Integer __double2##name##_##mode(double x) {                             \
        return gfxemu::saturate<Integer>(gfxemu::whole(x, gfxemu::Rounding::mode)); \
    }                                                                               \
    inline float __##name##2float_##mode(Integer x) {                               \
        return gfxemu::to_real<float>(x, gfxemu::Rounding::mode);                   \
    }                                                                               \
    inline double __##name##2double_##mode(Integer x) {                             \
        return gfxemu::to_real<double>(x, gfxemu::Rounding::mode);                  \
    }
GFXEMU_FOR_ROUNDINGS(GFXEMU_INTEGER_CONVERSIONS, int, int)
GFXEMU_FOR_ROUNDINGS(GFXEMU_INTEGER_CONVERSIONS, uint, unsigned)
GFXEMU_FOR_ROUNDINGS(GFXEMU_INTEGER_CONVERSIONS, ll, long long)
GFXEMU_FOR_ROUNDINGS(GFXEMU_INTEGER_CONVERSIONS, ull, unsigned long long)
#undef GFXEMU_INTEGER_CONVERSIONS
#define GFXEMU_TO_FLOAT(mode, From) \
    inline float __double2float_##mode(From x) { return gfxemu::to_real<float>(x, gfxemu::Rounding::mode); }
GFXEMU_FOR_ROUNDINGS(GFXEMU_TO_FLOAT, double)
#undef GFXEMU_TO_FLOAT

#define GFXEMU_MATH(T, f, prefix)                                                                        \
    inline T rcbrt##f(T x) { return 1 / cbrt(x); }                                                       \
    inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                             \
    inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                                  \
    inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                                \
    inline T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }                   \
    inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }                        \
    inline T norm##f(int count, const T* x) { return count ? hypot(*x, norm##f(count - 1, x + 1)) : 0; } \
    inline T rnorm##f(int count, const T* x) { return 1 / norm##f(count, x); }                           \
    inline T powi##f(T x, int power) { return pow(x, power); }                                           \
    inline T cyl_bessel_i0##f(T x) { return gfxemu::bessel_i(0, x); }                                    \
    inline T cyl_bessel_i1##f(T x) { return gfxemu::bessel_i(1, x); }                                    \
    inline T erfcx##f(T x) { return gfxemu::scaled_erfc(x); }                                            \
    inline T erfcinv##f(T y) {                                                                           \
        return -gfxemu::invert([](double x) { return erfc(-x); }, y);                                    \
    }                                                                                                    \
    inline T normcdf##f(T x) { return erfc(-x * M_SQRT1_2) / 2; }                                        \
    inline T normcdfinv##f(T y) { return gfxemu::invert(normcdf, y); }                                   \
    inline T erfinv##f(T y) {                                                                            \
        return gfxemu::invert([](double x) { return erf(x); }, y);                                       \
    }                                                                                                    \
    inline T prefix##add_rn(T a, T b) { return a + b; }                                                  \
    inline T prefix##sub_rn(T a, T b) { return a - b; }                                                  \
    inline T prefix##mul_rn(T a, T b) { return a * b; }                                                  \
    inline T prefix##div_rn(T a, T b) { return a / b; }                                                  \
    inline T prefix##rcp_rn(T x) { return 1 / x; }                                                       \
    inline T prefix##sqrt_rn(T x) { return sqrt(x); }                                                    \
    inline T __fma##f##_rn(T a, T b, T c) { return fma(a, b, c); }
GFXEMU_MATH(double, , __d)
GFXEMU_MATH(float, f, __f)
#undef GFXEMU_MATH

#if GFXEMU_CUDA
#define GFXEMU_DIRECTED_OPERATOR(name, T, mode, op)                                      \
    inline T name(T a, T b) {                                                            \
        return gfxemu::with_rounding<T>(mode, [](T x, T y, T) { return x op y; }, a, b); \
    }
#define GFXEMU_DIRECTED(suffix, mode, T, f, prefix)                                                 \
    GFXEMU_DIRECTED_OPERATOR(prefix##add_##suffix, T, mode, +)                                      \
    GFXEMU_DIRECTED_OPERATOR(prefix##sub_##suffix, T, mode, -)                                      \
    GFXEMU_DIRECTED_OPERATOR(prefix##mul_##suffix, T, mode, *)                                      \
    GFXEMU_DIRECTED_OPERATOR(prefix##div_##suffix, T, mode, /)                                      \
    inline T prefix##rcp_##suffix(T a) { return prefix##div_##suffix(1, a); }                       \
    inline T prefix##sqrt_##suffix(T a) {                                                           \
        return gfxemu::with_rounding<T>(mode, [](T x, T, T) { return sqrt(x); }, a);                \
    }                                                                                               \
    inline T __fma##f##_##suffix(T a, T b, T c) {                                                   \
        return gfxemu::with_rounding<T>(mode, [](T x, T y, T z) { return fma(x, y, z); }, a, b, c); \
    }
#define GFXEMU_DIRECTIONS(...)                      \
    GFXEMU_DIRECTED(rz, FE_TOWARDZERO, __VA_ARGS__) \
    GFXEMU_DIRECTED(rd, FE_DOWNWARD, __VA_ARGS__)   \
    GFXEMU_DIRECTED(ru, FE_UPWARD, __VA_ARGS__)
GFXEMU_DIRECTIONS(double, , __d)
GFXEMU_DIRECTIONS(float, f, __f)
#undef GFXEMU_DIRECTIONS
#undef GFXEMU_DIRECTED
#undef GFXEMU_DIRECTED_OPERATOR
#endif

// Templates, so that the C library's own are preferred where it is new enough to have them.
template <class = void>
double rsqrt(double x) {
    return 1 / sqrt(x);
}
template <class = void>
float rsqrtf(float x) {
    return 1 / sqrtf(x);
}
template <class = void>
double sinpi(double x) {
    return x == rint(x) ? 0 * x : sinl(M_PIl * remainder(x, 2));
}
template <class = void>
double cospi(double x) {
    return sinpi(0.5 - fabs(remainder(x, 2)));
}
template <class = void>
float sinpif(float x) {
    return sinpi(x);
}
template <class = void>
float cospif(float x) {
    return cospi(x);
}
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
