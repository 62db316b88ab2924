#pragma once

#include <hip/hip_runtime.h>

#include <type_traits>

namespace gfx {

// From the build, not from warpSize: that is no constant from HIP 7, and host code needs the value too.
constexpr int kWavefront = GFXMATRIX_WAVEFRONT;

// Both assume a one-dimensional block.
__device__ inline int lane_index() { return threadIdx.x % kWavefront; }
__device__ inline int wave_index() { return threadIdx.x / kWavefront; }

// One bit per lane, as __ballot gives it.
using LaneMask = std::conditional_t<kWavefront == 64, unsigned long long, unsigned>;

// Lanes 0 to count - 1, for a count from 1 to kWavefront.
// Not ~0 >> (kWavefront - count): clang 17 makes a v_bfe_u32 of that, which takes a count of 32 for 0.
__device__ inline LaneMask first_lanes(int count) { return ~(~LaneMask{1} << (count - 1)); }
// Both need a mask that is not empty.
__device__ inline int lowest_lane(LaneMask mask) {
    return (kWavefront == 64 ? __ffsll(static_cast<long long>(mask)) : __ffs(static_cast<int>(mask))) - 1;
}
__device__ inline int highest_lane(LaneMask mask) { return 63 - __clzll(static_cast<long long>(mask)); }

template <class To, class From> __host__ __device__ inline To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// HIP shuffles only built-in types. These move any trivially copyable one of up to 16 bytes, as words.
template <class T, class ShuffleWord> __device__ inline T shuffle_words(T value, ShuffleWord shuffle_word) {
    static_assert(sizeof(T) <= 16);
    std::conditional_t<sizeof(T) <= 4, unsigned, unsigned long long> words[2] = {};
    __builtin_memcpy(words, &value, sizeof value);
    words[0] = shuffle_word(words[0]);
    if constexpr (sizeof(T) > 8) words[1] = shuffle_word(words[1]);
    __builtin_memcpy(static_cast<void*>(&value), words, sizeof value);
    return value;
}

template <class T> __device__ inline T shuffle(T value, int lane, int width = kWavefront) {
    return shuffle_words(value, [=](auto word) { return __shfl(word, lane, width); });
}
template <class T> __device__ inline T shuffle_up(T value, int delta, int width = kWavefront) {
    return shuffle_words(value, [=](auto word) { return __shfl_up(word, delta, width); });
}
template <class T> __device__ inline T shuffle_down(T value, int delta, int width = kWavefront) {
    return shuffle_words(value, [=](auto word) { return __shfl_down(word, delta, width); });
}
template <class T> __device__ inline T shuffle_xor(T value, int bits, int width = kWavefront) {
    return shuffle_words(value, [=](auto word) { return __shfl_xor(word, bits, width); });
}

}  // namespace gfx
