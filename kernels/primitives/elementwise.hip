// Entry points for what one thread does to one item: cached loads and stores, and the radix key codec.
// elementwise.py binds them.
#include "dispatch.h"
#include "radix_key.h"
#include "thread_memory.h"

namespace gfx::primitives {

constexpr int kThreads = 256;

template <class T> __global__ void cached_copy(const T* input, Cache load, T* output, Cache store, int64_t items) {
    const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i >= items) return;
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
                            uint8_t* digits, int64_t items) {
    const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i >= items) return;
    encoded[i] = codec.twiddle_in(keys[i]);
    decoded[i] = codec.twiddle_out(encoded[i]);
    for (int byte = 0; byte < int{sizeof(Key)}; ++byte) digits[i * sizeof(Key) + byte] = codec.digit(encoded[i], 8 * byte, 8);
}

extern "C" int gfx_cached_copy(const char* dtype, const void* input, int64_t load, void* output, int64_t store,
                               int64_t items) {
    if (items < 1) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using T = typename decltype(type)::type;
        cached_copy<<<blocks_for(items, kThreads), kThreads>>>((const T*)input, Cache(load), (T*)output, Cache(store), items);
        return hipGetLastError();
    });
}

extern "C" int gfx_radix_codec(const char* dtype, int64_t descending, const void* keys, void* encoded, void* decoded,
                               uint8_t* digits, int64_t items) {
    if (items < 1) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using Key = typename decltype(type)::type;
        if constexpr (kIsComplex<Key>) {
            return kUnsupportedType;
        } else {
            radix_codec<<<blocks_for(items, kThreads), kThreads>>>(RadixKey<Key>{descending != 0}, (const Key*)keys,
                (typename RadixKey<Key>::Bits*)encoded, (Key*)decoded, digits, items);
            return hipGetLastError();
        }
    });
}

}  // namespace gfx::primitives
