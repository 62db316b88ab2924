// The value types of the matrix, with the same arithmetic under HIP, nvcc and the emulator.
#pragma once

#include <hip/hip_runtime.h>  // first: HIP 5.7's other headers need its platform macro

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <cstdint>
#include <type_traits>

// The build says which family of 8-bit floats the arch has. An older HIP has neither, or only FNUZ.
#if !__has_include(<hip/hip_fp8.h>)
#elif defined(GFXMATRIX_FP8_FNUZ)
#include <hip/hip_fp8.h>
#define GFX_FP8_TYPES(X) X(float8_e4m3fnuz, __hip_fp8_e4m3_fnuz) X(float8_e5m2fnuz, __hip_fp8_e5m2_fnuz)
#elif defined(GFXMATRIX_FP8_OCP)
#include <hip/hip_fp8.h>
#if HIP_FP8_TYPE_OCP
#define GFX_FP8_TYPES(X) X(float8_e4m3fn, __hip_fp8_e4m3) X(float8_e5m2, __hip_fp8_e5m2)
#endif
#endif
#ifndef GFX_FP8_TYPES
#define GFX_FP8_TYPES(X)
#endif

namespace gfx {

using Half = __half;
using BFloat16 = hip_bfloat16;

// Laid out as numpy's complex types.
template <class Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    __host__ __device__ friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    __host__ __device__ friend Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    __host__ __device__ friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
    __host__ __device__ Complex& operator+=(Complex other) { return *this = *this + other; }
};

template <class T> constexpr bool kIsComplex = false;
template <class Real> constexpr bool kIsComplex<Complex<Real>> = true;
template <class T> constexpr bool kIsFp8 = sizeof(T) == 1 && std::is_class_v<T>;
template <class T> constexpr bool kIsNarrowFloat = kIsFp8<T> || std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// FNUZ has no -0: those bits are its one NaN.
#ifdef GFXMATRIX_FP8_FNUZ
template <class T> constexpr bool kIsFnuz = kIsFp8<T>;
#else
template <class T> constexpr bool kIsFnuz = false;
#endif

// What sums of T are kept in: float for the narrow floats, 32 bits for int8, otherwise T itself.
template <class T>
using Accumulator = std::conditional_t<kIsNarrowFloat<T>, float, std::conditional_t<sizeof(T) == 1, int32_t, T>>;

// static_cast, except that narrow floats go through float, the one conversion that all back ends have.
template <class To, class From> __host__ __device__ inline To convert(From value) {
    if constexpr (std::is_same_v<To, From>) return value;
    else if constexpr (kIsComplex<To> && kIsComplex<From>)
        return {static_cast<decltype(To::re)>(value.re), static_cast<decltype(To::re)>(value.im)};
    else if constexpr (kIsComplex<To>) return {convert<decltype(To::re)>(value), 0};
    else if constexpr (kIsNarrowFloat<To> || kIsNarrowFloat<From>) return To(static_cast<float>(value));
    else return static_cast<To>(value);
}

template <class T> __host__ __device__ inline T conjugate(T value) {
    if constexpr (kIsComplex<T>) value.im = -value.im;
    return value;
}

}  // namespace gfx
