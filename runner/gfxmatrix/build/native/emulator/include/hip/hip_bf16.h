#pragma once

#include "../gfxemu/narrow_float.h"

// A type of its own, as in HIP: code may overload on both it and hip_bfloat16.
namespace gfxemu::floats {
struct IntrinsicBrain16 : Brain16 {};
}  // namespace gfxemu::floats

using __hip_bfloat16 = gfxemu::floats::NarrowFloat<gfxemu::floats::IntrinsicBrain16>;
using __hip_bfloat162 = gfxemu::floats::NarrowPair<__hip_bfloat16>;

GFXEMU_NARROW_FUNCTIONS(__hip_bfloat16, __hip_bfloat162)

inline __hip_bfloat16 __float2bfloat16(float x) { return x; }
inline float __bfloat162float(__hip_bfloat16 x) { return x; }
inline unsigned short __bfloat16_as_ushort(__hip_bfloat16 x) { return x.data; }
inline __hip_bfloat16 __ushort_as_bfloat16(unsigned short x) { return gfxemu::bit_cast<__hip_bfloat16>(x); }
inline __hip_bfloat162 __float22bfloat162_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __bfloat1622float2(__hip_bfloat162 pair) { return {pair.x, pair.y}; }
