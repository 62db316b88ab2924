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
uint64_t poll_lanes(uint64_t mask, bool predicate, Site site);
// As HIP asserts: the lanes that get here with this mask must be exactly those that it names.
void check_mask(uint64_t mask, Site site);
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

inline void rejoin_lanes(Site site = Site::here()) { poll_lanes(kActiveLanes, true, site); }

using LaneBits = std::conditional_t<GFXEMU_CUDA, unsigned, unsigned long long>;
constexpr uint64_t kAllLanes = ~uint64_t{0} >> (64 - kLanes);

// Who takes part in a call with this mask. CUDA waits for the lanes that it names. HIP goes on with the
// active lanes, and only asserts that the mask is right.
template <class Mask>
uint64_t lanes_for(Mask mask, [[maybe_unused]] Site site, uint64_t used = kAllLanes) {
    static_assert(!GFXEMU_AMD || (std::is_integral_v<Mask> && sizeof(Mask) == 8),
                  "HIP wants a 64-bit integer as the mask, at either wavefront size");
#if GFXEMU_AMD && !defined(NDEBUG)
    check_mask(mask & used, site);
#endif
    return GFXEMU_AMD ? kActiveLanes : mask & used;
}

template <class T>
T shuffle_lanes(uint64_t mask, T value, int source, Site site) {
    static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange(mask, bits, source, site);
    memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
}

// Calls visit(lane, its value) for each lane that takes part.
template <class T, class Visit>
void for_each_lane(uint64_t mask, T value, Site site, Visit visit) {
    for (uint64_t left = poll_lanes(mask, true, site); left; left &= left - 1)
        visit(__builtin_ctzll(left), shuffle_lanes(mask, value, __builtin_ctzll(left), site));
}

template <class T>
LaneBits match_lanes(uint64_t mask, T value, Site site) {
    static_assert(std::is_arithmetic_v<T> && (!GFXEMU_AMD || sizeof(T) >= 4),
                  "only a number of 4 or 8 bytes can be matched");
    uint64_t same = 0;
    for_each_lane(mask, value, site, [&](int lane, T other) {
        same |= uint64_t{GFXEMU_AMD ? other == value : memcmp(&other, &value, sizeof value) == 0} << lane;
    });
    return same;
}

// Wraps the value in an assignment to volatile memory: see emulator/lockstep.py.
template <class T>
T after_all_have_read(T value, Site site = Site::here()) {
    rejoin_lanes(site);
    return value;
}

// The lane that each kind of shuffle reads, within groups of `width` lanes.
inline int source_at(int self, int lane, int width) { return (self & -width) + (lane & (width - 1)); }
inline int source_up(int self, int delta, int width) {
    return self - delta < (self & -width) ? self : self - delta;
}
inline int source_down(int self, int delta, int width) {
    return (self & (width - 1)) + delta >= width ? self : self + delta;
}
inline int source_xor(int self, int bits, int width) {
    return (self ^ bits) >= ((self + width) & -width) ? self : self ^ bits;
}

}  // namespace gfxemu

#define GFXEMU_SITE ::gfxemu::Site site = ::gfxemu::Site::here()

inline void __syncthreads(GFXEMU_SITE) { gfxemu::barrier(false, site); }
inline int __syncthreads_count(int predicate, GFXEMU_SITE) { return gfxemu::barrier(predicate, site); }
inline int __syncthreads_or(int predicate, GFXEMU_SITE) { return gfxemu::barrier(predicate, site) != 0; }
inline int __syncthreads_and(int predicate, GFXEMU_SITE) { return gfxemu::barrier(!predicate, site) == 0; }

// The overloads of a shuffle: any other type is converted to one of these, or refused. Never defined.
int gfxemu_shuffled(int);
unsigned gfxemu_shuffled(unsigned);
long gfxemu_shuffled(long);
unsigned long gfxemu_shuffled(unsigned long);
long long gfxemu_shuffled(long long);
unsigned long long gfxemu_shuffled(unsigned long long);
float gfxemu_shuffled(float);
double gfxemu_shuffled(double);

#define GFXEMU_FOR_SHUFFLES(X) \
    X(__shfl, source_at) X(__shfl_up, source_up) X(__shfl_down, source_down) X(__shfl_xor, source_xor)

#if !GFXEMU_CUDA
inline unsigned long long __ballot(int predicate, GFXEMU_SITE) {
    return gfxemu::poll_lanes(gfxemu::kActiveLanes, predicate, site);
}
inline int __any(int predicate, GFXEMU_SITE) { return __ballot(predicate, site) != 0; }
inline int __all(int predicate, GFXEMU_SITE) { return !__ballot(!predicate, site); }

#define GFXEMU_SHUFFLE(name, source)                                                                      \
    template <class T>                                                                                    \
    auto name(T value, int operand, int width = gfxemu::kLanes, GFXEMU_SITE)                              \
        -> decltype(gfxemu_shuffled(value)) {                                                             \
        const int lane = gfxemu::source(gfxemu::lane_id(), operand, width);                               \
        return gfxemu::shuffle_lanes<decltype(gfxemu_shuffled(value))>(gfxemu::kActiveLanes, value, lane, \
                                                                       site);                             \
    }
GFXEMU_FOR_SHUFFLES(GFXEMU_SHUFFLE)
#undef GFXEMU_SHUFFLE
#endif

#if GFXEMU_HAS_MASKS
inline gfxemu::LaneBits __activemask(GFXEMU_SITE) {
    return gfxemu::poll_lanes(gfxemu::kActiveLanes, true, site);
}

template <class Mask>
gfxemu::LaneBits __ballot_sync(Mask mask, int predicate, GFXEMU_SITE) {
    return gfxemu::poll_lanes(gfxemu::lanes_for(mask, site), predicate, site) & mask;
}
template <class Mask>
int __any_sync(Mask mask, int predicate, GFXEMU_SITE) {
    return __ballot_sync(mask, predicate, site) != 0;
}
template <class Mask>
int __all_sync(Mask mask, int predicate, GFXEMU_SITE) {
    if (GFXEMU_AMD) return __ballot_sync(mask, predicate, site) == (mask & gfxemu::kAllLanes);
    return !__ballot_sync(mask, !predicate, site);
}

#define GFXEMU_SHUFFLE(name, source)                                                                        \
    template <class Mask, class T>                                                                          \
    auto name##_sync(Mask mask, T value, int operand, int width = gfxemu::kLanes, GFXEMU_SITE) {            \
        using Moved = decltype(gfxemu_shuffled(value));                                                     \
        const int lane = gfxemu::source(gfxemu::lane_id(), operand, width);                                 \
        const Moved moved = gfxemu::shuffle_lanes<Moved>(gfxemu::lanes_for(mask, site), value, lane, site); \
        return std::conditional_t<GFXEMU_AMD, T, Moved>(moved);                                             \
    }
GFXEMU_FOR_SHUFFLES(GFXEMU_SHUFFLE)
#undef GFXEMU_SHUFFLE

template <class Mask, class T>
gfxemu::LaneBits __match_any_sync(Mask mask, T value, GFXEMU_SITE) {
    return gfxemu::match_lanes(gfxemu::lanes_for(mask, site), value, site) & mask;
}
template <class Mask, class T>
gfxemu::LaneBits __match_all_sync(Mask mask, T value, int* all_same, GFXEMU_SITE) {
    const uint64_t same = __match_any_sync(mask, value, site);
    *all_same = same == __ballot_sync(mask, true, site);
    return *all_same ? same : 0;
}

#if !GFXEMU_CUDA
template <class T>
unsigned long long __match_any(T value, GFXEMU_SITE) {
    return gfxemu::match_lanes(gfxemu::kActiveLanes, value, site);
}
template <class T>
unsigned long long __match_all(T value, int* all_same, GFXEMU_SITE) {
    const uint64_t same = __match_any(value, site);
    *all_same = same == __activemask(site);
    return *all_same ? same : 0;
}
#endif

#if !GFXEMU_HIP_BEFORE(7, 0)
inline void __syncwarp(GFXEMU_SITE) {
    gfxemu::poll_lanes(GFXEMU_CUDA ? gfxemu::kAllLanes : gfxemu::kActiveLanes, true, site);
}
// Here alone, HIP does not drop the upper half of the mask at wave 32.
template <class Mask>
void __syncwarp(Mask mask, GFXEMU_SITE) {
    gfxemu::poll_lanes(gfxemu::lanes_for(mask, site, GFXEMU_AMD ? ~uint64_t{0} : gfxemu::kAllLanes), true,
                       site);
}

#ifdef HIP_ENABLE_EXTRA_WARP_SYNC_TYPES
template <class T>
constexpr bool gfxemu_reduces = std::is_arithmetic_v<T>;
#else
template <class T>
constexpr bool gfxemu_reduces = std::is_integral_v<T> && sizeof(T) <= 4;
#endif
#define GFXEMU_REDUCE(name, combined)                                                         \
    template <class Mask, class T>                                                            \
    auto __reduce_##name##_sync(Mask mask, T value, GFXEMU_SITE) {                            \
        static_assert(gfxemu_reduces<T> || !(GFXEMU_AMD || GFXEMU_CUDA),                      \
                      "only int and unsigned can be reduced");                                \
        auto a = +value;                                                                      \
        gfxemu::for_each_lane(gfxemu::lanes_for(mask, site), a, site, [&](int lane, auto b) { \
            if (lane != gfxemu::lane_id() && uint64_t(mask) >> lane & 1) a = combined;        \
        });                                                                                   \
        return a;                                                                             \
    }
GFXEMU_REDUCE(add, a + b)
GFXEMU_REDUCE(min, b < a ? b : a)
GFXEMU_REDUCE(max, b > a ? b : a)
GFXEMU_REDUCE(and, a& b)
GFXEMU_REDUCE(or, a | b)
GFXEMU_REDUCE(xor, a ^ b)
#undef GFXEMU_REDUCE
#endif
#endif  // GFXEMU_HAS_MASKS
#undef GFXEMU_FOR_SHUFFLES

// One lane runs at a time, so memory is always in order.
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}

#pragma GCC visibility pop
