// Operations on a group of 32 lanes that compilers do not find by themselves. This is the only file that
// knows the host's instruction set, and each operation has a portable form.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "values.h"

#if defined(__AVX2__) && !defined(GFXSIM_PORTABLE)
#define GFXSIM_X86_VECTORS
#endif

namespace gfxsim::simd {

// The lanes that one word of a mask covers. A wave is one group or two.
inline constexpr unsigned group = 32;

// The lanes in one of the host's vectors.
#if defined(GFXSIM_X86_VECTORS) && defined(__AVX512DQ__)
#define GFXSIM_AVX512
inline constexpr unsigned width = 16;
#elif defined(GFXSIM_X86_VECTORS)
inline constexpr unsigned width = 8;
#else
inline constexpr unsigned width = 4;
#endif

// The compilers' builtins stand in for <immintrin.h>, which takes a second to compile in every file.
using Vector = i32 __attribute__((vector_size(4 * width), aligned(1), may_alias));
using Unsigned = u32 __attribute__((vector_size(4 * width)));

alignas(64) inline constexpr std::array<u32, group> lane_bit = [] {
    std::array<u32, group> bits{};
    for (unsigned lane = 0; lane < group; ++lane) bits[lane] = 1u << lane;
    return bits;
}();

GFXSIM_INLINE Vector load(const void* lanes) { return *static_cast<const Vector*>(lanes); }
GFXSIM_INLINE void store(void* lanes, Vector value) { *static_cast<Vector*>(lanes) = value; }

// `chosen` in the lanes whose bit, counted from `first`, is set in `mask`, and `other` in the rest.
GFXSIM_INLINE Vector select(u32 mask, unsigned first, Vector chosen, Vector other) {
#if defined(GFXSIM_AVX512) && defined(__clang__)
    return __builtin_ia32_selectd_512(u16(mask >> first), chosen, other);
#elif defined(GFXSIM_AVX512)
    return __builtin_ia32_blendmd_512_mask(other, chosen, u16(mask >> first));
#else
    return (load(&lane_bit[first]) & i32(mask)) != 0 ? chosen : other;
#endif
}

// One bit for each lane: its sign.
GFXSIM_INLINE u32 signs(Vector value) {
#if defined(GFXSIM_AVX512)
    return u16(__builtin_ia32_cvtd2mask512(value));
#elif defined(GFXSIM_X86_VECTORS)
    using Floats = f32 __attribute__((vector_size(32)));
    return __builtin_ia32_movmskps256(Floats(value));
#else
    const Vector bits = (value >> 31) & Vector{1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// One bit for each lane: whether it is above the limit, both taken as unsigned.
GFXSIM_INLINE u32 above(Vector value, u32 limit) {
#if defined(GFXSIM_AVX512)
    constexpr int not_at_most = 6;
    return u16(__builtin_ia32_ucmpd512_mask(value, Vector{} + i32(limit), not_at_most, 0xffff));
#else
    return signs(Unsigned(value) > limit);
#endif
}

// Stores a whole vector. Compilers would make this a masked store, for which the next load has to wait.
GFXSIM_INLINE void store_where(u32 mask, unsigned first, void* to, Vector chosen) {
    if (__builtin_constant_p(mask) && mask == ~0u) return store(to, chosen);
    Vector merged = select(mask, first, chosen, load(to));
#if defined(GFXSIM_X86_VECTORS)
    asm("" : "+v"(merged));
#endif
    store(to, merged);
}

GFXSIM_INLINE void store_where(u32 mask, void* to, const void* from) {
#pragma GCC unroll 8
    for (unsigned at = 0; at < group; at += width) {
        store_where(mask, at, static_cast<std::byte*>(to) + 4 * at,
                    load(static_cast<const std::byte*>(from) + 4 * at));
    }
}

// The mask of a group whose lanes are each all ones or zero.
GFXSIM_INLINE u32 mask_of(const u32* flags) {
    u32 mask = 0;
#pragma GCC unroll 8
    for (unsigned at = 0; at < group; at += width) mask |= signs(load(flags + at)) << at;
    return mask;
}

GFXSIM_INLINE void fill(u32* lanes, u32 value) {
#pragma GCC unroll 8
    for (unsigned at = 0; at < group; at += width) store(lanes + at, Vector{} + i32(value));
}

// All ones in the lanes that are set in a mask, and zero in the rest.
GFXSIM_INLINE void expand(u32 mask, u32* flags) {
#pragma GCC unroll 8
    for (unsigned at = 0; at < group; at += width) store(flags + at, select(mask, at, ~Vector{}, Vector{}));
}

// Gives each lane of a group the one of `size` words that `sources` names, modulo `size`: 32 or 64.
GFXSIM_INLINE void permute(const void* words, unsigned size, const u32* sources, u32* to) {
    const std::byte* bytes = static_cast<const std::byte*>(words);
#if defined(GFXSIM_AVX512)
    const auto pick = [](const std::byte* from, Vector lanes) {
#if defined(__clang__)
        return __builtin_ia32_vpermi2vard512(load(from), lanes, load(from + sizeof(Vector)));
#else
        return __builtin_shuffle(load(from), load(from + sizeof(Vector)), lanes);
#endif
    };
#pragma GCC unroll 2
    for (unsigned at = 0; at < group; at += width) {
        const Vector lanes = load(sources + at);
        store(to + at,
              (lanes & i32(group)) != 0 ? pick(bytes + 4 * (size - group), lanes) : pick(bytes, lanes));
    }
#else
#if defined(GFXSIM_X86_VECTORS)
    // Beyond one vector of words, picking them one by one is faster.
    Vector all{};
    for (unsigned at = 0; at < group; at += width) all |= load(sources + at);
    if (!above(all & i32(size - 1), width - 1)) {
        for (unsigned at = 0; at < group; at += width)
            store(to + at, __builtin_ia32_permvarsi256(load(bytes), load(sources + at)));
        return;
    }
#endif
    for (unsigned lane = 0; lane < group; ++lane)
        std::memcpy(to + lane, bytes + 4 * (sources[lane] & (size - 1)), 4);
#endif
}

// Gives each lane of a group the word at `scale` times its index, in bytes.
template <unsigned scale>
GFXSIM_INLINE void gather(const void* memory, const u32* indices, u32* to) {
#if defined(GFXSIM_AVX512)
#pragma GCC unroll 2
    for (unsigned at = 0; at < group; at += width)
        store(to + at, __builtin_ia32_gathersiv16si(Vector{}, memory, load(indices + at), -1, scale));
#else
    for (unsigned lane = 0; lane < group; ++lane)
        std::memcpy(to + lane, static_cast<const std::byte*>(memory) + std::size_t(scale) * indices[lane], 4);
#endif
}

// The machine is built without the compiler's own calls of this, which would end every step. Until it is
// called, x86 runs code that was built for older CPUs slowly.
GFXSIM_INLINE void rest_vector_unit() {
#if defined(__AVX__)
    __builtin_ia32_vzeroupper();
#endif
}

// The mask of the lanes for which `test(lane)` holds.
template <class Test>
GFXSIM_INLINE u32 mask_where(Test test) {
    alignas(64) u32 flags[group];
    for (unsigned lane = 0; lane < group; ++lane) flags[lane] = test(lane) ? ~0u : 0;
    return mask_of(flags);
}

}  // namespace gfxsim::simd
