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

#pragma GCC visibility pop
