// Entry points for what one thread does to one item: cached loads and stores, the radix key codec, and
// rounding to a narrow float. Each takes items `first` to `end` - 1. elementwise.py binds them.
#include "dispatch.h"
#include "radix_key.h"
#include "thread_memory.h"

namespace gfx::primitives {

constexpr int kThreads = 256;

struct Items {
    int64_t first, end;

    bool is_valid() const { return 0 <= first && first < end; }
    unsigned blocks() const { return blocks_for(end - first, kThreads); }
    __device__ int64_t own() const { return first + int64_t{blockIdx.x} * kThreads + threadIdx.x; }
};

template <class T> __global__ void cached_copy(const T* input, Cache load, T* output, Cache store, Items items) {
    const int64_t i = items.own();
    if (i >= items.end) return;
    const T value = load == Cache::all_levels  ? thread_load<Cache::all_levels>(input + i)
                    : load == Cache::global    ? thread_load<Cache::global>(input + i)
                    : load == Cache::streaming ? thread_load<Cache::streaming>(input + i)
                                               : thread_load<Cache::coherent>(input + i);
    if (store == Cache::all_levels) thread_store<Cache::all_levels>(output + i, value);
    else if (store == Cache::global) thread_store<Cache::global>(output + i, value);
    else if (store == Cache::streaming) thread_store<Cache::streaming>(output + i, value);
    else thread_store<Cache::coherent>(output + i, value);
}

template <class Key>
__global__ void radix_codec(RadixKey<Key> codec, const Key* keys, typename RadixKey<Key>::Bits* encoded, Key* decoded,
                            uint8_t* digits, Items items) {
    const int64_t i = items.own();
    if (i >= items.end) return;
    encoded[i] = codec.twiddle_in(keys[i]);
    decoded[i] = codec.twiddle_out(encoded[i]);
    for (int byte = 0; byte < int{sizeof(Key)}; ++byte) digits[i * sizeof(Key) + byte] = codec.digit(encoded[i], 8 * byte, 8);
}

// Rounds to nearest even. fp8 saturates at its largest finite value.
template <class T> __global__ void quantize(const float* input, T* rounded, float* widened, Items items) {
    const int64_t i = items.own();
    if (i >= items.end) return;
    rounded[i] = convert<T>(input[i]);
    widened[i] = convert<float>(rounded[i]);
}

extern "C" int gfx_cached_copy(const char* dtype, const void* input, int64_t load, void* output, int64_t store,
                               int64_t first, int64_t end) {
    const Items items = {first, end};
    if (!items.is_valid()) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using T = typename decltype(type)::type;
        cached_copy<<<items.blocks(), kThreads>>>((const T*)input, Cache(load), (T*)output, Cache(store), items);
        return hipGetLastError();
    });
}

extern "C" int gfx_radix_codec(const char* dtype, int64_t descending, const void* keys, void* encoded, void* decoded,
                               uint8_t* digits, int64_t first, int64_t end) {
    const Items items = {first, end};
    if (!items.is_valid()) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using Key = typename decltype(type)::type;
        if constexpr (kIsComplex<Key>) {
            return kUnsupportedType;
        } else {
            radix_codec<<<items.blocks(), kThreads>>>(RadixKey<Key>{descending != 0}, (const Key*)keys,
                (typename RadixKey<Key>::Bits*)encoded, (Key*)decoded, digits, items);
            return hipGetLastError();
        }
    });
}

extern "C" int gfx_quantize(const char* dtype, const float* input, void* rounded, float* widened, int64_t first,
                            int64_t end) {
    const Items items = {first, end};
    if (!items.is_valid()) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using T = typename decltype(type)::type;
        if constexpr (kIsNarrowFloat<T>) {
            quantize<<<items.blocks(), kThreads>>>(input, (T*)rounded, widened, items);
            return hipGetLastError();
        } else {
            return kUnsupportedType;
        }
    });
}

}  // namespace gfx::primitives
