#pragma once

#include "../gfxemu/narrow_float.h"

using __half = gfxemu::floats::NarrowFloat<gfxemu::floats::Binary16>;
using __half2 = gfxemu::floats::NarrowPair<__half>;
using half = __half;
using half2 = __half2;

GFXEMU_NARROW_FUNCTIONS(__half, __half2)

inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline __half __int2half_rn(int x) { return x; }
inline float __half2float(__half x) { return x; }
inline int __half2int_rn(__half x) { return __float2int_rn(x); }
inline short __half_as_short(__half x) { return x.data; }
inline unsigned short __half_as_ushort(__half x) { return x.data; }
inline __half __short_as_half(short x) { return gfxemu::bit_cast<__half>(x); }
inline __half __ushort_as_half(unsigned short x) { return gfxemu::bit_cast<__half>(x); }

inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __halves2half2(__half x, __half y) { return {x, y}; }
inline __half2 __half2half2(__half x) { return {x, x}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline __half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
inline __half __low2half(__half2 pair) { return pair.x; }
inline __half __high2half(__half2 pair) { return pair.y; }
