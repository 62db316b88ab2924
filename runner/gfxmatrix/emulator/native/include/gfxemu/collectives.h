// Barriers, shuffles and votes: the places where a lane waits for others.
#pragma once

#include <type_traits>

#include "launch.h"

#pragma GCC visibility push(hidden)

namespace gfxemu {

// As a default argument, the caller's place in the source.
struct Site {
    const char* file;
    int line;
    static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return {file, line};
    }
};

constexpr uint64_t kActiveLanes = 0;  // in place of a mask: whichever lanes get here together

int lane_id();
// Returns how many threads of the block passed a true predicate.
int barrier(bool predicate, Site site);
uint64_t ballot(uint64_t mask, bool predicate, Site site);
// Returns the value that lane `source` passed, or poison if that lane is not taking part.
uint64_t exchange(uint64_t mask, uint64_t value, int source, Site site);

// Wraps each branch or loop that holds a wave operation. Lanes wait at its end for those still inside,
// which is where the hardware restores the execution mask.
struct Region {
    explicit Region(unsigned id);
    Region(const Region&) = delete;
    ~Region();
    uint64_t outer_path;
};

// HIP's overloads promote small integers to int.
template <class T> using Shuffled = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int, T>;

template <class T> T shuffle(uint64_t mask, T value, int source, Site site) {
    static_assert(sizeof(T) <= 8, "HIP shuffles values of at most 8 bytes");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange(mask, bits, source, site);
    memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
}

// The lane that each kind of shuffle reads, within groups of `width` lanes.
inline int source_at(int self, int lane, int width) { return (self & -width) + (lane & (width - 1)); }
inline int source_up(int self, int delta, int width) { return self - delta < (self & -width) ? self : self - delta; }
inline int source_down(int self, int delta, int width) {
    return (self & (width - 1)) + delta >= width ? self : self + delta;
}
inline int source_xor(int self, int bits, int width) {
    return (self ^ bits) >= ((self + width) & -width) ? self : self ^ bits;
}

}  // namespace gfxemu

#define GFXEMU_SITE ::gfxemu::Site site = ::gfxemu::Site::here()

inline unsigned __lane_id() { return gfxemu::lane_id(); }

inline void __syncthreads(GFXEMU_SITE) { gfxemu::barrier(false, site); }
inline int __syncthreads_count(int predicate, GFXEMU_SITE) { return gfxemu::barrier(predicate, site); }
inline int __syncthreads_or(int predicate, GFXEMU_SITE) { return gfxemu::barrier(predicate, site) != 0; }
inline int __syncthreads_and(int predicate, GFXEMU_SITE) { return gfxemu::barrier(!predicate, site) == 0; }

inline unsigned long long __ballot_sync(uint64_t mask, int predicate, GFXEMU_SITE) {
    return gfxemu::ballot(mask, predicate, site);
}
inline int __any_sync(uint64_t mask, int predicate, GFXEMU_SITE) { return __ballot_sync(mask, predicate, site) != 0; }
inline int __all_sync(uint64_t mask, int predicate, GFXEMU_SITE) { return !__ballot_sync(mask, !predicate, site); }
inline unsigned long long __ballot(int predicate, GFXEMU_SITE) {
    return __ballot_sync(gfxemu::kActiveLanes, predicate, site);
}
inline int __any(int predicate, GFXEMU_SITE) { return __ballot(predicate, site) != 0; }
inline int __all(int predicate, GFXEMU_SITE) { return !__ballot(!predicate, site); }
inline unsigned long long __activemask(GFXEMU_SITE) { return __ballot(true, site); }
inline void __syncwarp(uint64_t mask = gfxemu::kActiveLanes, GFXEMU_SITE) { __ballot_sync(mask, true, site); }
#define __builtin_amdgcn_wave_barrier() __syncwarp()
#define __builtin_amdgcn_s_barrier() __syncthreads()

#define GFXEMU_SHUFFLE(name, source)                                                                       \
    template <class T>                                                                                     \
    gfxemu::Shuffled<T> name##_sync(uint64_t mask, T value, int operand, int width = warpSize, GFXEMU_SITE) { \
        const int lane = gfxemu::source(gfxemu::lane_id(), operand, width);                                \
        return gfxemu::shuffle<gfxemu::Shuffled<T>>(mask, value, lane, site);                              \
    }                                                                                                      \
    template <class T> gfxemu::Shuffled<T> name(T value, int operand, int width = warpSize, GFXEMU_SITE) { \
        return name##_sync(gfxemu::kActiveLanes, value, operand, width, site);                             \
    }
GFXEMU_SHUFFLE(__shfl, source_at)
GFXEMU_SHUFFLE(__shfl_up, source_up)
GFXEMU_SHUFFLE(__shfl_down, source_down)
GFXEMU_SHUFFLE(__shfl_xor, source_xor)
#undef GFXEMU_SHUFFLE

namespace gfxemu {

// Calls visit(lane, its value) for each lane that takes part.
template <class T, class Visit> void for_each_lane(uint64_t mask, T value, Site site, Visit visit) {
    for (uint64_t left = ballot(mask, true, site); left; left &= left - 1)
        visit(__builtin_ctzll(left), shuffle(mask, value, __builtin_ctzll(left), site));
}

// Wraps the value in an assignment to volatile memory: see emulator/lockstep.py.
template <class T> T after_all_have_read(T value, GFXEMU_SITE) {
    __syncwarp(kActiveLanes, site);
    return value;
}

}  // namespace gfxemu

template <class T> unsigned long long __match_any_sync(uint64_t mask, T value, GFXEMU_SITE) {
    uint64_t same = 0;
    gfxemu::for_each_lane(mask, value, site, [&](int lane, T other) {
        same |= uint64_t{memcmp(&other, &value, sizeof value) == 0} << lane;
    });
    return same;
}
template <class T> unsigned long long __match_all_sync(uint64_t mask, T value, int* all_same, GFXEMU_SITE) {
    const uint64_t same = __match_any_sync(mask, value, site);
    *all_same = same == __ballot_sync(mask, true, site);
    return *all_same ? same : 0;
}
template <class T> unsigned long long __match_any(T value, GFXEMU_SITE) {
    return __match_any_sync(gfxemu::kActiveLanes, value, site);
}
template <class T> unsigned long long __match_all(T value, int* all_same, GFXEMU_SITE) {
    return __match_all_sync(gfxemu::kActiveLanes, value, all_same, site);
}

#define GFXEMU_REDUCE(name, combined)                                                    \
    template <class T> T __reduce_##name##_sync(uint64_t mask, T value, GFXEMU_SITE) {   \
        T a = value;                                                                     \
        gfxemu::for_each_lane(mask, value, site, [&](int lane, T b) {                    \
            if (lane != gfxemu::lane_id()) a = combined;                                 \
        });                                                                              \
        return a;                                                                        \
    }
GFXEMU_REDUCE(add, a + b)
GFXEMU_REDUCE(min, b < a ? b : a)
GFXEMU_REDUCE(max, b > a ? b : a)
GFXEMU_REDUCE(and, a & b)
GFXEMU_REDUCE(or, a | b)
GFXEMU_REDUCE(xor, a ^ b)
#undef GFXEMU_REDUCE

inline uint64_t __lanemask_eq() { return uint64_t{1} << __lane_id(); }
inline uint64_t __lanemask_lt() { return __lanemask_eq() - 1; }
inline uint64_t __lanemask_gt() { return ~uint64_t{0} >> (64 - warpSize) & ~(__lanemask_lt() | __lanemask_eq()); }
inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned sum) {
    return sum + __builtin_popcount(mask & __lanemask_lt());
}
inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned sum) {
    return sum + __builtin_popcount(mask & __lanemask_lt() >> 32);
}
inline int __builtin_amdgcn_ds_bpermute(int address, int value, GFXEMU_SITE) {
    return __shfl(value, address >> 2, warpSize, site);
}
inline int __builtin_amdgcn_readlane(int value, int lane, GFXEMU_SITE) { return __shfl(value, lane, warpSize, site); }
inline int __builtin_amdgcn_readfirstlane(int value, GFXEMU_SITE) {
    return __shfl(value, __builtin_ctzll(__activemask(site)), warpSize, site);
}

// One lane runs at a time, so memory is always in order.
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}
inline void __builtin_amdgcn_fence(int, const char*) {}

#pragma GCC visibility pop
