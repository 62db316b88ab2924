#pragma once

#include "language.h"

// The names are pasted together before they can become CUDA's.
#define GFXEMU_COMPLEX(Name, Complex, Real, f)                                                         \
    using Complex = HIP_vector_type<Real, 2>;                                                          \
    inline Complex make_hip##Name(Real real, Real imaginary) { return {real, imaginary}; }             \
    inline Real hipCreal##f(Complex z) { return z.x; }                                                 \
    inline Real hipCimag##f(Complex z) { return z.y; }                                                 \
    inline Real hipCsqabs##f(Complex z) { return z.x * z.x + z.y * z.y; }                              \
    inline Real hipCabs##f(Complex z) { return GFXEMU_AMD ? sqrt(hipCsqabs##f(z)) : hypot(z.x, z.y); } \
    inline Complex hipConj##f(Complex z) { return {z.x, -z.y}; }                                       \
    inline Complex hipCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }                 \
    inline Complex hipCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }                 \
    inline Complex hipCmul##f(Complex a, Complex b) {                                                  \
        return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                                         \
    }                                                                                                  \
    inline Complex hipCdiv##f(Complex a, Complex b) {                                                  \
        const Complex scaled = hipCmul##f(a, hipConj##f(b));                                           \
        return {scaled.x / hipCsqabs##f(b), scaled.y / hipCsqabs##f(b)};                               \
    }                                                                                                  \
    inline Complex hipCfma##f(Complex a, Complex b, Complex c) { return hipCadd##f(hipCmul##f(a, b), c); }
GFXEMU_COMPLEX(FloatComplex, hipFloatComplex, float, f)
GFXEMU_COMPLEX(DoubleComplex, hipDoubleComplex, double, )
#undef GFXEMU_COMPLEX

using hipComplex = hipFloatComplex;
inline hipComplex make_hipComplex(float real, float imaginary) { return {real, imaginary}; }
inline hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) { return {float(z.x), float(z.y)}; }
inline hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) { return {z.x, z.y}; }
