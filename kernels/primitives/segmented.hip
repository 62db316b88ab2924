// Entry points of the segmented reduce. Results are in the input's Accumulator type. segmented.py binds them.
#include "dispatch.h"
#include "segmented_reduce.h"

namespace gfx::primitives {

enum class Reduction { sum, min, max, argmin, argmax };
enum class Source { counting, constant, squares };

// Indices count from the segment's start. An empty segment's is -1.
template <class Value> struct StoreArgument {
    static constexpr int64_t kNoKey = INT64_MAX;  // loses every tie
    Value* values;
    int64_t* indices;

    __device__ void operator()(int64_t segment, int64_t begin, KeyValue<Value> best) const {
        values[segment] = best.value;
        indices[segment] = best.key == kNoKey ? -1 : best.key - begin;
    }
};

template <class Value> struct Square {
    template <class T> __device__ Value operator()(T item) const { return convert<Value>(item) * convert<Value>(item); }
};

// Chosen at run time, so that one set of kernels per type serves all three.
template <class T> struct AnyIterator {
    using Value = Accumulator<T>;
    Source source;
    CountingIterator<Value> counting;
    ConstantIterator<Value> constant;
    TransformIterator<const T*, Square<Value>> squares;

    __device__ Value operator[](int64_t index) const {
        return source == Source::counting ? counting[index] : source == Source::constant ? constant[index] : squares[index];
    }
};

inline bool valid(Segments segments, const void* results, const void* scratch) {
    return 0 <= segments.first && segments.first <= segments.count && segments.items >= 0 && segments.offsets &&
           scratch && (results || segments.first == segments.count);
}

template <class Value, class Input>
int segmented_sum(Input input, int item_bytes, Segments segments, void* results, void* scratch) {
    return segmented_reduce(input, item_bytes, segments, Sum{}, Value{}, StoreResult<Value>{(Value*)results}, scratch);
}

extern "C" int gfx_segmented_scratch_bytes() { return segmented_reduce_scratch_bytes(); }

extern "C" int gfx_segmented_reduce(const char* dtype, int64_t code, const void* input, int64_t items,
                                    const void* offsets, int64_t offset_bytes, int64_t count, void* results,
                                    int64_t* indices, void* scratch, int64_t first) {
    const Segments segments = {offsets, offset_bytes == 8, count, items, first};
    const Reduction reduction = Reduction(code);
    if (!valid(segments, results, scratch)) return kInvalidArgument;
    return with_type(dtype, [&](auto type) -> int {
        using T = typename decltype(type)::type;
        using Value = Accumulator<T>;
        const T* values = static_cast<const T*>(input);
        if (reduction == Reduction::sum) return segmented_sum<Value>(values, sizeof(T), segments, results, scratch);
        if constexpr (kIsComplex<T>) {
            return kUnsupportedType;
        } else {
            const Extreme op = {reduction == Reduction::max || reduction == Reduction::argmax};
            const Value identity = op.identity<Value>();
            if (reduction == Reduction::min || reduction == Reduction::max)
                return segmented_reduce(values, sizeof(T), segments, op, identity, StoreResult<Value>{(Value*)results}, scratch);
            using Store = StoreArgument<Value>;
            const ArgIndexIterator<TransformIterator<const T*, ConvertTo<Value>>> indexed = {{values, {}}};
            return segmented_reduce(indexed, sizeof(T), segments, op, KeyValue<Value>{Store::kNoKey, identity},
                                    Store{(Value*)results, indices}, scratch);
        }
    });
}

// Sums an iterator. For counting and constant, `operand` is one Accumulator in host memory; for squares, it
// is the device array to transform.
extern "C" int gfx_segmented_sum_iterator(const char* dtype, int64_t code, const void* operand, int64_t items,
                                          const void* offsets, int64_t offset_bytes, int64_t count, void* results,
                                          void* scratch, int64_t first) {
    const Segments segments = {offsets, offset_bytes == 8, count, items, first};
    if (!valid(segments, results, scratch)) return kInvalidArgument;
    return with_type(dtype, [&](auto type) {
        using T = typename decltype(type)::type;
        using Value = Accumulator<T>;
        AnyIterator<T> input = {Source(code)};
        if (input.source == Source::squares) input.squares.input = static_cast<const T*>(operand);
        else if (input.source == Source::constant) memcpy(&input.constant.value, operand, sizeof(Value));
        else memcpy(&input.counting.start, operand, sizeof(Value));
        return segmented_sum<Value>(input, sizeof(T), segments, results, scratch);
    });
}

// Sums the indices themselves, modulo 2^64.
extern "C" int gfx_segmented_sum_indices(int64_t items, const int64_t* offsets, int64_t count, uint64_t* results,
                                         void* scratch, int64_t first) {
    const Segments segments = {offsets, true, count, items, first};
    if (!valid(segments, results, scratch)) return kInvalidArgument;
    return segmented_sum<uint64_t>(CountingIterator<uint64_t>{0}, sizeof(uint64_t), segments, results, scratch);
}

}  // namespace gfx::primitives
