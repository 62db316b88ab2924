// The inner loop of the segmented reduce: a logical warp reduces one range of the input.
#pragma once

#include <utility>

#include "iterators.h"
#include "warp.h"

namespace gfx {

constexpr int kPackBytes = 16;  // the widest load
constexpr int kPacksInFlight = 4;

// How a lane reads several neighbouring items at once. Most iterators gain nothing from that.
template <class Input> struct Packing {
    static constexpr int kItems = 1;
    __device__ static int items_before_pack(Input, int64_t) { return 0; }
    __device__ static auto load(Input input, int64_t index) { return input[index]; }
    template <class Value, class Item, class Op> __device__ static Value fold(Value total, Item item, Op op) {
        return op(total, item);
    }
};

template <class T> struct Packing<const T*> {
    static constexpr int kItems = kPackBytes / sizeof(T);
    __device__ static int items_before_pack(const T* input, int64_t index) {
        return -reinterpret_cast<uintptr_t>(input + index) % kPackBytes / sizeof(T);
    }
    __device__ static uint4 load(const T* input, int64_t index) {
        return *reinterpret_cast<const uint4*>(input + index);
    }
    template <class Value, class Op> __device__ static Value fold(Value total, uint4 pack, Op op) {
        T items[kItems];
        __builtin_memcpy(static_cast<void*>(items), &pack, sizeof items);
#pragma unroll
        for (int i = 0; i < kItems; ++i) total = op(total, convert<Value>(items[i]));
        return total;
    }
};

// With no memory to wait for, the loop's own instructions are the cost, so a pack is long.
template <> struct Packing<CountingIterator<uint64_t>> {
    using Input = CountingIterator<uint64_t>;
    static constexpr int kItems = 32;
    __device__ static int items_before_pack(Input, int64_t) { return 0; }
    __device__ static Input load(Input input, int64_t index) { return {input[index]}; }
    template <class Value, class Op> __device__ static Value fold(Value total, Input pack, Op op) {
        return fold(total, pack, op, std::make_integer_sequence<int, kItems>{});
    }
    // Spelled out, because the emulator's build does not unroll loops.
    template <class Value, class Op, int... I>
    __device__ static Value fold(Value total, Input pack, Op op, std::integer_sequence<int, I...>) {
        ((total = op(total, pack[I])), ...);
        return total;
    }
};

// Reduces input[begin:end] into the warp's rank 0. Lanes take turns, so the operator must be commutative.
template <class Input, class Value, class Op>
__device__ inline Value range_reduce(Warp warp, Input input, int64_t begin, int64_t end, Op op, Value identity) {
    using Pack = Packing<Input>;
    const int head = min(end - begin, int64_t{Pack::items_before_pack(input, begin)});
    const int tail = (end - begin - head) & (Pack::kItems - 1);
    const int64_t packs_end = end - tail;
    const int stride = warp.width * Pack::kItems;

    // Items outside whole packs. The first is fetched now, so that its latency overlaps the packs'.
    const auto loose_item = [&](int i) { return convert<Value>(input[i < head ? begin + i : end - 1 - (i - head)]); };
    const int loose_items = Pack::kItems > 1 ? head + tail : 0;
    const Value first_loose = warp.rank() < loose_items ? loose_item(warp.rank()) : identity;
    Value total = identity;

    // All of a round's loads are issued before the first is used.
    decltype(Pack::load(input, 0)) packs[kPacksInFlight];
#pragma unroll 1
    for (int64_t at = begin + head + warp.rank() * Pack::kItems; at < packs_end; at += kPacksInFlight * stride) {
        const int left = min(packs_end - at, int64_t{INT32_MAX});
#pragma unroll
        for (int i = 0; i < kPacksInFlight; ++i)
            if (i * stride < left) packs[i] = Pack::load(input, at + i * stride);
#pragma unroll
        for (int i = 0; i < kPacksInFlight; ++i)
            if (i * stride < left) total = Pack::fold(total, packs[i], op);
    }
    total = op(total, first_loose);
#pragma unroll 1
    for (int i = warp.rank() + warp.width; i < loose_items; i += warp.width) total = op(total, loose_item(i));
    return warp.reduce(total, op, warp.width);
}

}  // namespace gfx
