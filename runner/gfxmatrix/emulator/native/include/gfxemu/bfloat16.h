// __hip_bfloat16, which is CUDA's __nv_bfloat16, and its pair. Before ROCm 6.0 they only hold bits.
#pragma once

#include "narrow_float.h"

#if GFXEMU_HIP_BEFORE(6, 0)
struct __hip_bfloat16 {
    using Format = gfxemu::Brain16;
    unsigned short data;
};

struct __hip_bfloat162 {
    __hip_bfloat16 x, y;
};
#else
struct __hip_bfloat16_raw {
    unsigned short x;
};

struct alignas(4) __hip_bfloat162_raw {
    unsigned short x, y;
};

struct __hip_bfloat16 {
    using Format = gfxemu::Brain16;
    GFXEMU_RAW_CONVERSIONS(__hip_bfloat16, __hip_bfloat16_raw)
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
    GFXEMU_CONVERSIONS(__hip_bfloat16)
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
    GFXEMU_OPERATORS(__hip_bfloat16, false)
#endif

  protected:
    unsigned short __x;
};

struct alignas(4) __hip_bfloat162 {
    __hip_bfloat16 x, y;

    GFXEMU_PAIR_CONVERSIONS(__hip_bfloat162, __hip_bfloat16, __hip_bfloat162_raw)
    GFXEMU_PAIR_OPERATORS(__hip_bfloat162)
};
#endif

GFXEMU_NARROW_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
GFXEMU_PAIR_EXTREMES(__hip_bfloat162)
inline __hip_bfloat16 __double2bfloat16(double x) { return gfxemu::narrow<__hip_bfloat16>(x); }
GFXEMU_FOR_COMPARISONS(GFXEMU_BOTH_UNORDERED, __hip_bfloat162)

#if !GFXEMU_HIP_BEFORE(7, 0)
GFXEMU_UNFUSED_FUNCTIONS(__hip_bfloat16, __hip_bfloat162)
#endif

#if !GFXEMU_HIP_BEFORE(7, 0)
GFXEMU_SHUFFLED(__hip_bfloat16, __hip_bfloat162)
#elif GFXEMU_HAS_MASKS
float gfxemu_shuffled(__hip_bfloat16);
__hip_bfloat162 gfxemu_shuffled(__hip_bfloat162);
#endif

#if !GFXEMU_AMD
GFXEMU_FOR_COMPARISONS(GFXEMU_UNORDERED_PAIRS, __hip_bfloat162)
GFXEMU_SATURATING_FUNCTIONS(__hip_bfloat16, __hip_bfloat162)
GFXEMU_ROUNDING_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
GFXEMU_CUDA_FUNCTIONS(__hip_bfloat16, __hip_bfloat162)
#elif GFXEMU_HIP_SINCE(7, 0)
inline __hip_bfloat16 __int2bfloat16_rn(int x) { return x; }
#endif

#if GFXEMU_CUDA
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
#elif GFXEMU_HIP_SINCE(7, 0)
GFXEMU_ATOMIC_ADDS(unsafeAtomicAdd, __hip_bfloat16, __hip_bfloat162)
#elif GFXEMU_HIP_SINCE(6, 2)
GFXEMU_ATOMIC_ADD(unsafeAtomicAdd, __hip_bfloat162, __hadd2)
#endif

#if GFXEMU_HIP_SINCE(6, 2)
#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define HIPRT_ONE_BF16 __float2bfloat16(1)
#define HIPRT_MAX_NORMAL_BF16 __float2bfloat16(0x1.fep127f)
#define HIPRT_INF_BF16 __float2bfloat16(INFINITY)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif
