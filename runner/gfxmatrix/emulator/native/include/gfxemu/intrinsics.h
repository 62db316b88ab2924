// Integer, bit and timing intrinsics.
#pragma once

#include <stdint.h>
#include <time.h>

#include <type_traits>

namespace gfxemu {

template <class To, class From> To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

template <class A, class B>
using Arithmetic = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, std::common_type_t<A, B>>;

}  // namespace gfxemu

// As on the GPU, a NaN loses to a number.
template <class A, class B, class T = gfxemu::Arithmetic<A, B>> constexpr T min(A a, B b) {
    return T(b) < T(a) || a != a ? T(b) : T(a);
}
template <class A, class B, class T = gfxemu::Arithmetic<A, B>> constexpr T max(A a, B b) {
    return T(b) > T(a) || a != a ? T(b) : T(a);
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    unsigned picked = 0;
    for (int i = 0; i < 4; ++i) picked |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return picked;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t{high} << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t{high} << 32 | low) >> (shift & 31);
}
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline int __hadd(int a, int b) { return (int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t{a} + b + 1) >> 1; }
inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }

inline int __float_as_int(float x) { return gfxemu::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return gfxemu::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return gfxemu::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return gfxemu::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return gfxemu::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return gfxemu::bit_cast<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
    return gfxemu::bit_cast<double>(uint64_t(high) << 32 | uint32_t(low));
}

template <class T> T __ldg(const T* address) { return *address; }
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) static_cast<void>(*(address) = (value))

// The emulated device's clocks tick once a nanosecond.
inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}
inline long long wall_clock64() { return clock64(); }
[[noreturn]] inline void __trap() { __builtin_trap(); }
inline void __builtin_amdgcn_s_sleep(int) {}
inline constexpr unsigned __builtin_amdgcn_wavefrontsize() { return GFXMATRIX_WAVEFRONT; }
#define __builtin_assume(condition) static_cast<void>(0)
