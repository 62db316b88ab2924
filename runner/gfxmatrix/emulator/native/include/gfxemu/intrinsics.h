// Integer, bit and timing intrinsics.
#pragma once

#include <stdint.h>
#include <time.h>

#include <type_traits>

#include "dialect.h"

namespace gfxemu {

template <class To, class From>
To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// Of the four bytes of each word.
inline int dot4(unsigned a, bool a_signed, unsigned b, bool b_signed) {
    const auto byte = [](unsigned word, bool is_signed) {
        return is_signed ? int{int8_t(word)} : int{uint8_t(word)};
    };
    int sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += byte(a >> shift, a_signed) * byte(b >> shift, b_signed);
    return sum;
}

template <class A, class B>
constexpr bool kAreAlike =
    std::is_integral_v<A> ? std::is_integral_v<B> && sizeof(A) == sizeof(B) : !std::is_integral_v<B>;

// The type of min(A, B). For two types, HIP computes in double, and CUDA wants them alike.
template <class A, class B, bool kNumbers = std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>
struct Extreme {};
template <class A>
struct Extreme<A, A, false> : std::enable_if<GFXEMU_AMD, A> {};
template <class A, class B>
struct Extreme<A, B, true>
    : std::enable_if<
          !GFXEMU_CUDA || kAreAlike<decltype(+A{}), decltype(+B{})>,
          std::conditional_t<GFXEMU_AMD && !std::is_same_v<A, B>, double, std::common_type_t<A, B>>> {};

// HIP has changed the signedness of some results, and differs from CUDA in others.
using BitCount = std::conditional_t<GFXEMU_AMD, unsigned, int>;
using BitPosition = std::conditional_t<GFXEMU_HIP_BEFORE(6, 0), unsigned, int>;
using Product24 = std::conditional_t<GFXEMU_AMD, int, unsigned>;

}  // namespace gfxemu

// Two type parameters, so that std::min wins where both are in scope. As on the GPU, a NaN loses to a number.
#define GFXEMU_EXTREME(name, op)                                                \
    template <class A, class B, class T = typename gfxemu::Extreme<A, B>::type> \
    constexpr T name(A a, B b) {                                                \
        if constexpr (std::is_floating_point_v<T>)                              \
            if (b != b) return a;                                               \
        return T(a) op T(b) ? T(a) : T(b);                                      \
    }                                                                           \
    constexpr int name(int a, int b) { return a op b ? a : b; }
GFXEMU_EXTREME(min, <)
GFXEMU_EXTREME(max, >)
#undef GFXEMU_EXTREME
#if GFXEMU_CUDA  // They make any other pair ambiguous.
inline float min(float a, float b) { return min<>(a, b); }
inline float max(float a, float b) { return max<>(a, b); }
inline long min(long a, long b) { return min<>(a, b); }
inline long max(long a, long b) { return max<>(a, b); }
#endif

inline gfxemu::BitCount __popc(unsigned x) { return __builtin_popcount(x); }
inline gfxemu::BitCount __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline gfxemu::BitPosition __ffs(int x) { return __builtin_ffs(x); }
inline gfxemu::BitPosition __ffsll(long long x) { return __builtin_ffsll(x); }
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
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline gfxemu::Product24 __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }
#if GFXEMU_HIP_BEFORE(6, 0)
// The sums wrap, and the signed ones give only whether their half is zero.
inline unsigned __hadd(int a, int b) { return ((a + b) & INT32_MAX) > 1; }
inline int __rhadd(int a, int b) { return __hadd(a, b + 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (a + b + 1) >> 1; }
#else
inline int __hadd(int a, int b) { return (int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t{a} + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t{a} + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t{a} + b + 1) >> 1; }
#endif
inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return __uint128_t{a} * b >> 64;
}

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

template <class T>
T __ldg(const T* address) {
    return *address;
}

// The emulated device's clocks tick once a nanosecond.
inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}
#define __builtin_assume(condition) static_cast<void>(0)

#if !GFXEMU_AMD
[[noreturn]] inline void __trap() { __builtin_trap(); }
#endif

#if GFXEMU_CUDA
inline void __nanosleep(unsigned) {}
#define GFXEMU_EXTREMES(prefix, T)                       \
    inline T prefix##min(T a, T b) { return min(a, b); } \
    inline T prefix##max(T a, T b) { return max(a, b); }
GFXEMU_EXTREMES(u, unsigned)
GFXEMU_EXTREMES(ll, long long)
GFXEMU_EXTREMES(ull, unsigned long long)
#undef GFXEMU_EXTREMES
#define GFXEMU_CACHED(load, store)                        \
    template <class T>                                    \
    T load(const T* address) {                            \
        return *address;                                  \
    }                                                     \
    template <class T>                                    \
    void store(T* address, std::common_type_t<T> value) { \
        *address = value;                                 \
    }
GFXEMU_CACHED(__ldca, __stwb)
GFXEMU_CACHED(__ldcg, __stcg)
GFXEMU_CACHED(__ldcs, __stcs)
GFXEMU_CACHED(__ldcv, __stwt)
#undef GFXEMU_CACHED
inline int __dp4a(int a, int b, int sum) { return sum + gfxemu::dot4(a, true, b, true); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    return sum + gfxemu::dot4(a, false, b, false);
}
#endif
