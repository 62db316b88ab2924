// Integer helpers. Like all of this folder's, they are free of branches so that loops over lanes vectorise.
#pragma once

#include <limits>

#include "../values.h"

namespace gfxsim {

// Unlike || and &&, these do not branch.
template <class... Conditions>
GFXSIM_INLINE bool either(Conditions... conditions) {
    return (conditions | ...);
}

GFXSIM_INLINE bool both(bool first, bool second) { return first & second; }

// By value: the references of std::min and std::max keep g++ from vectorising.
template <class T>
GFXSIM_INLINE T lesser(T a, T b) {
    return b < a ? b : a;
}

template <class T>
GFXSIM_INLINE T greater(T a, T b) {
    return a < b ? b : a;
}

template <class T>
GFXSIM_INLINE T bounded(T value, T low, T high) {
    return lesser(greater(value, low), high);
}

template <class Narrow, class Wide>
GFXSIM_INLINE Narrow saturated(Wide value) {
    return Narrow(
        bounded<Wide>(value, std::numeric_limits<Narrow>::min(), std::numeric_limits<Narrow>::max()));
}

GFXSIM_INLINE u32 choose_bits(u32 mask, u32 if_set, u32 if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

GFXSIM_INLINE u32 funnel_right(u32 high, u32 low, u32 shift) {
    return low >> shift | high << 1 << (31 - shift);
}

GFXSIM_INLINE u32 funnel_left(u32 high, u32 low, u32 shift) {
    return high << shift | low >> 1 >> (31 - shift);
}

// Element `index` of a word that holds elements of `bits` bits, the first lowest.
GFXSIM_INLINE u32 unsigned_element(u32 word, u32 bits, u32 index) {
    return word << (32 - bits - bits * index) >> (32 - bits);
}

GFXSIM_INLINE i32 signed_element(u32 word, u32 bits, u32 index) {
    return i32(word << (32 - bits - bits * index)) >> (32 - bits);
}

GFXSIM_INLINE u32 with_element(u32 word, u32 bits, u32 index, u32 element) {
    const u32 mask = ~0u >> (32 - bits);
    return choose_bits(mask << bits * index, element << bits * index, word);
}

}  // namespace gfxsim
