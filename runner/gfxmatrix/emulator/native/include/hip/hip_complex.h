#pragma once

#include "hip_runtime.h"

#define GFXEMU_COMPLEX(Complex, Real, f)                                                                  \
    using Complex = HIP_vector_type<Real, 2>;                                                             \
    inline Complex make_##Complex(Real real, Real imaginary) { return {real, imaginary}; }                \
    inline Real hipCreal##f(Complex z) { return z.x; }                                                    \
    inline Real hipCimag##f(Complex z) { return z.y; }                                                    \
    inline Real hipCabs##f(Complex z) { return hypot(z.x, z.y); }                                         \
    inline Complex hipConj##f(Complex z) { return {z.x, -z.y}; }                                          \
    inline Complex hipCadd##f(Complex a, Complex b) { return a + b; }                                     \
    inline Complex hipCsub##f(Complex a, Complex b) { return a - b; }                                     \
    inline Complex hipCmul##f(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
    inline Complex hipCdiv##f(Complex a, Complex b) { return hipCmul##f(a, hipConj##f(b)) / (b.x * b.x + b.y * b.y); } \
    inline Complex hipCfma##f(Complex a, Complex b, Complex c) { return hipCmul##f(a, b) + c; }
GFXEMU_COMPLEX(hipFloatComplex, float, f)
GFXEMU_COMPLEX(hipDoubleComplex, double, )
#undef GFXEMU_COMPLEX

using hipComplex = hipFloatComplex;
inline hipComplex make_hipComplex(float real, float imaginary) { return {real, imaginary}; }
