// What only AMD's compiler and headers have.
#pragma once

#include "atomics.h"
#include "collectives.h"
#include "float_math.h"

#pragma GCC visibility push(hidden)

inline unsigned __lane_id() { return gfxemu::lane_id(); }
inline uint64_t __lanemask_eq() { return uint64_t{1} << __lane_id(); }
inline uint64_t __lanemask_lt() { return __lanemask_eq() - 1; }
inline uint64_t __lanemask_gt() { return gfxemu::kAllLanes & ~(__lanemask_lt() | __lanemask_eq()); }
inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned sum) {
    return sum + __builtin_popcount(mask & __lanemask_lt());
}
inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned sum) {
    return sum + __builtin_popcount(mask & __lanemask_lt() >> 32);
}
#define __mbcnt_lo __builtin_amdgcn_mbcnt_lo
#define __mbcnt_hi __builtin_amdgcn_mbcnt_hi
#define __ballot64 __ballot

inline int __builtin_amdgcn_ds_bpermute(int address, int value, GFXEMU_SITE) {
    return __shfl(value, address >> 2, gfxemu::kLanes, site);
}
inline int __builtin_amdgcn_readlane(int value, int lane, GFXEMU_SITE) {
    return __shfl(value, lane, gfxemu::kLanes, site);
}
inline int __builtin_amdgcn_readfirstlane(int value, GFXEMU_SITE) {
    return __shfl(value, __builtin_ctzll(__ballot(true, site)), gfxemu::kLanes, site);
}
#define __builtin_amdgcn_wave_barrier() ::gfxemu::rejoin_lanes()
#define __builtin_amdgcn_s_barrier() __syncthreads()
inline void __builtin_amdgcn_fence(int, const char*) {}
inline void __builtin_amdgcn_s_sleep(int) {}
inline void __builtin_amdgcn_sched_barrier(int) {}
inline void __builtin_amdgcn_s_setprio(int) {}
inline constexpr unsigned __builtin_amdgcn_wavefrontsize() { return gfxemu::kLanes; }

inline int __builtin_amdgcn_sdot4(int a, int b, int sum, bool clamp) {
    gfxemu::require(gfxemu::kSignedDot, "__builtin_amdgcn_sdot4 (dot1-insts)");
    const int64_t exact = int64_t{sum} + gfxemu::dot4(a, true, b, true);
    return clamp ? gfxemu::saturate<int>(exact) : exact;
}
inline int __builtin_amdgcn_sudot4(bool a_signed, int a, bool b_signed, int b, int sum, bool clamp) {
    gfxemu::require(gfxemu::kMixedSignDot, "__builtin_amdgcn_sudot4 (dot8-insts)");
    const int64_t exact = int64_t{sum} + gfxemu::dot4(a, a_signed, b, b_signed);
    return clamp ? gfxemu::saturate<int>(exact) : exact;
}
inline unsigned __builtin_amdgcn_udot4(unsigned a, unsigned b, unsigned sum, bool clamp) {
    const int64_t exact = int64_t{sum} + gfxemu::dot4(a, false, b, false);
    return clamp ? gfxemu::saturate<unsigned>(exact) : exact;
}

#define GFXEMU_BIT_FIELDS(bits)                                                                          \
    inline uint##bits##_t __bitextract_u##bits(uint##bits##_t word, unsigned first, unsigned width) {    \
        return word >> first % bits & ((uint##bits##_t{1} << width % bits) - 1);                         \
    }                                                                                                    \
    inline uint##bits##_t __bitinsert_u##bits(uint##bits##_t word, uint##bits##_t field, unsigned first, \
                                              unsigned width) {                                          \
        const uint##bits##_t mask = (uint##bits##_t{1} << width % bits) - 1;                             \
        return (word & ~(mask << first % bits)) | (field & mask) << first % bits;                        \
    }
GFXEMU_BIT_FIELDS(32)
GFXEMU_BIT_FIELDS(64)
#undef GFXEMU_BIT_FIELDS

inline long long wall_clock64() { return clock64(); }
inline long long __clock64() { return clock64(); }
inline unsigned __smid() { return 0; }

#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) static_cast<void>(*(address) = (value))

enum {
    __HIP_MEMORY_SCOPE_SINGLETHREAD = 1,
    __HIP_MEMORY_SCOPE_WAVEFRONT,
    __HIP_MEMORY_SCOPE_WORKGROUP,
    __HIP_MEMORY_SCOPE_AGENT,
    __HIP_MEMORY_SCOPE_SYSTEM,
};
#define GFXEMU_FETCH(name, updated)                                                      \
    template <class T>                                                                   \
    T name(T* address, std::common_type_t<T> value, int, int) {                          \
        return gfxemu::update(address, [=]([[maybe_unused]] T old) { return updated; }); \
    }
GFXEMU_FETCH(gfxemu_exchange, value)
GFXEMU_FETCH(gfxemu_add, old + value)
GFXEMU_FETCH(gfxemu_min, value < old ? value : old)
GFXEMU_FETCH(gfxemu_max, value > old ? value : old)
GFXEMU_FETCH(gfxemu_and, old& value)
GFXEMU_FETCH(gfxemu_or, old | value)
GFXEMU_FETCH(gfxemu_xor, old ^ value)
#undef GFXEMU_FETCH
template <class T>
bool gfxemu_swap(T* address, T* expected, std::common_type_t<T> value, int, int, int) {
    const bool same = memcmp(address, expected, sizeof(T)) == 0;
    same ? * address = value : * expected = *address;
    return same;
}
// Macros, because clang++ knows these names as builtins.
#define __hip_atomic_load(address, order, scope) __ldg(address)
#define __hip_atomic_store(...) static_cast<void>(gfxemu_exchange(__VA_ARGS__))
#define __hip_atomic_exchange gfxemu_exchange
#define __hip_atomic_fetch_add gfxemu_add
#define __hip_atomic_fetch_min gfxemu_min
#define __hip_atomic_fetch_max gfxemu_max
#define __hip_atomic_fetch_and gfxemu_and
#define __hip_atomic_fetch_or gfxemu_or
#define __hip_atomic_fetch_xor gfxemu_xor
#define __hip_atomic_compare_exchange_strong gfxemu_swap
#define __hip_atomic_compare_exchange_weak gfxemu_swap

#pragma GCC visibility pop
