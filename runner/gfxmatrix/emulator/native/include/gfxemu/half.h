// __half and its pair.
#pragma once

#include "narrow_float.h"

struct __half_raw {
    unsigned short x;
};

struct __half {
    using Format = gfxemu::Binary16;
    GFXEMU_RAW_CONVERSIONS(__half, __half_raw)
#if !defined(__HIP_NO_HALF_CONVERSIONS__) && !defined(__CUDA_NO_HALF_CONVERSIONS__)
    GFXEMU_CONVERSIONS(__half)
#endif
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF_OPERATORS__)
    // HIP takes "at most" for "not more", which a NaN satisfies.
    GFXEMU_OPERATORS(__half, GFXEMU_AMD)
#endif

  protected:
    unsigned short __x;
};

#if GFXEMU_CUDA
struct alignas(4) __half2_raw {
    unsigned short x, y;
};
#else
struct alignas(4) __half2_raw {
    __half_raw x, y;
};
#endif

struct alignas(4) __half2 {
    __half x, y;

    GFXEMU_PAIR_CONVERSIONS(__half2, __half, __half2_raw)
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF2_OPERATORS__)
    GFXEMU_PAIR_OPERATORS(__half2)
#endif
};

using half = __half;
using half2 = __half2;

GFXEMU_NARROW_FUNCTIONS(__half, __half2, half)
GFXEMU_FOR_COMPARISONS(GFXEMU_UNORDERED_PAIRS, __half2)
GFXEMU_SATURATING_FUNCTIONS(__half, __half2)
GFXEMU_ROUNDING_FUNCTIONS(__half, __half2, half)
GFXEMU_SHUFFLED(__half, __half2)

#if !GFXEMU_HIP_BEFORE(7, 0)
GFXEMU_UNFUSED_FUNCTIONS(__half, __half2)
#endif

#if GFXEMU_AMD
// HIP's "unordered" tests of a whole pair are its ordered ones.
#define GFXEMU_BOTH(name, unused, Pair) \
    inline bool __hb##name##u2(Pair a, Pair b) { return __hb##name##2(a, b); }
GFXEMU_FOR_COMPARISONS(GFXEMU_BOTH, __half2)
#undef GFXEMU_BOTH
#else
GFXEMU_FOR_COMPARISONS(GFXEMU_BOTH_UNORDERED, __half2)
GFXEMU_PAIR_EXTREMES(__half2)
GFXEMU_CUDA_FUNCTIONS(__half, __half2)
inline __half __double2half(double x) { return gfxemu::narrow<__half>(x); }
#endif

#if !GFXEMU_CUDA
inline __half2 __hisinf2(__half2 a) { return __floats2half2_rn(__hisinf(a.x), __hisinf(a.y)); }
inline float amd_mixed_dot(__half2 a, __half2 b, float sum, bool saturate) {
    sum += double{__low2float(a)} * __low2float(b) + double{__high2float(a)} * __high2float(b);
    return saturate ? __saturatef(sum) : sum;
}
#define GFXEMU_LOAD(name)                                          \
    inline __half name(const __half* address) { return *address; } \
    inline __half2 name(const __half2* address) { return *address; }
GFXEMU_LOAD(__ldca)
GFXEMU_LOAD(__ldcg)
GFXEMU_LOAD(__ldcs)
#undef GFXEMU_LOAD
#endif

#if GFXEMU_HIP_SINCE(7, 0)
GFXEMU_ATOMIC_ADDS(unsafeAtomicAdd, __half, __half2)
#endif

#if GFXEMU_HIP_SINCE(6, 2)
#define HIPRT_ZERO_FP16 __ushort_as_half(0)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(1)
#define HIPRT_ONE_FP16 __float2half(1)
#define HIPRT_MAX_NORMAL_FP16 __float2half(65504)
#define HIPRT_INF_FP16 __float2half(INFINITY)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)
#endif
