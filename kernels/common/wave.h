#pragma once

#include <hip/hip_runtime.h>

#include <type_traits>

namespace gfx {

// From the build, not from warpSize: that is no constant from HIP 7, and host code needs the value too.
constexpr int kWavefront = GFXMATRIX_WAVEFRONT;

// Both assume a one-dimensional block.
__device__ inline int lane_index() { return threadIdx.x % kWavefront; }
__device__ inline int wave_index() { return threadIdx.x / kWavefront; }

template <class To, class From> __host__ __device__ inline To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// HIP shuffles only built-in types. These move any trivially copyable one, a word at a time.
template <class T, class ShuffleWord> __device__ inline T shuffle_words(T value, ShuffleWord shuffle_word) {
    using Word = std::conditional_t<sizeof(T) % 8 == 0, unsigned long long, unsigned>;
    Word words[(sizeof(T) + sizeof(Word) - 1) / sizeof(Word)] = {};
    __builtin_memcpy(words, &value, sizeof value);
#pragma unroll
    for (Word& word : words) word = shuffle_word(word);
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
