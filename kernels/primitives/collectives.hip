// Entry points that apply the thread, warp and block collectives to arrays. collectives.py binds them.
#include "block.h"
#include "dispatch.h"
#include "operators.h"
#include "thread.h"

namespace gfx::primitives {

enum class Scope { thread, warp, block };
enum class Algorithm { reduce, inclusive_scan, exclusive_scan };
enum class Operator { sum, min, max, last_nonzero };

constexpr int kThreadItems = 5;
constexpr int kTilesPerBlock = 3;  // so that a block uses its storage more than once

// Chosen at run time, so that one kernel per type serves them all. last_nonzero is not commutative.
struct AnyOperator {
    Operator kind;

    template <class T> __device__ T operator()(T a, T b) const {
        if (kind == Operator::sum) return Sum{}(a, b);
        if constexpr (!kIsComplex<T>)
            if (kind != Operator::last_nonzero) return Extreme{kind == Operator::max}(a, b);
        return convert<Accumulator<T>>(b) == Accumulator<T>{} ? a : b;
    }
};

// From item `first` on, each row of `input` is one thread's, warp's or block's items; the last row may be short.
// A scan fills `output` like the input. A reduction leaves its result at the start of each row or segment.
template <class T> struct Rows {
    Algorithm algorithm;
    AnyOperator op;
    const T* input;
    const bool* heads;  // null unless segmented
    const T* initial;
    T* output;
    int64_t first, items;
    int row_items;

    __device__ T read(int64_t index) const { return input[min(index, items - 1)]; }
    __device__ int valid(int64_t row_begin) const { return min(items - row_begin, int64_t{row_items}); }
};

template <class T> __global__ void thread_collective(Rows<T> rows) {
    const int64_t begin = rows.first + (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * kThreadItems;
    if (begin >= rows.items) return;
    T items[kThreadItems];
    for (int i = 0; i < kThreadItems; ++i) items[i] = rows.input[begin + i];
    if (rows.algorithm == Algorithm::reduce) items[0] = thread_reduce(items, rows.op);
    else if (rows.algorithm == Algorithm::inclusive_scan) thread_inclusive_scan(items, rows.op);
    else thread_exclusive_scan(items, *rows.initial, rows.op);
    for (int i = 0; i < kThreadItems; ++i) rows.output[begin + i] = items[i];
}

template <class T> __global__ void warp_collective(Rows<T> rows) {
    const int64_t index = rows.first + int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    const Warp warp = {rows.row_items};
    const int valid = rows.valid(index - warp.rank());
    const bool head = rows.heads && index < rows.items && rows.heads[index];
    T value = rows.read(index);
    if (rows.algorithm == Algorithm::reduce)
        value = rows.heads ? warp.segmented_reduce(value, head, rows.op, valid) : warp.reduce(value, rows.op, valid);
    else if (rows.algorithm == Algorithm::inclusive_scan)
        value = rows.heads ? warp.segmented_inclusive_scan(value, head, rows.op) : warp.inclusive_scan(value, rows.op);
    else
        value = rows.heads ? warp.segmented_exclusive_scan(value, head, *rows.initial, rows.op)
                           : warp.exclusive_scan(value, *rows.initial, rows.op);
    if (index < rows.items) rows.output[index] = value;
}

template <class T> __global__ void __launch_bounds__(kMaxBlockThreads) block_collective(Rows<T> rows) {
    __shared__ BlockStorage<T> storage;
#pragma unroll 1
    for (int tile = 0; tile < kTilesPerBlock; ++tile) {
        const int64_t begin = rows.first + (int64_t{blockIdx.x} * kTilesPerBlock + tile) * blockDim.x;
        const int64_t index = begin + threadIdx.x;
        if (begin >= rows.items) break;
        T value = rows.read(index);
        if (rows.algorithm == Algorithm::reduce) value = block_reduce(value, rows.op, rows.valid(begin), storage);
        else if (rows.algorithm == Algorithm::inclusive_scan)
            value = block_inclusive_scan(value, *rows.initial, rows.op, storage);
        else value = block_exclusive_scan(value, *rows.initial, rows.op, storage);
        if (index < rows.items) rows.output[index] = value;
    }
}

template <class T> int launch_collective(Scope scope, Rows<T> rows) {
    constexpr int kThreads = 128;
    const int width = rows.row_items;
    const int64_t count = rows.items - rows.first;
    if (kIsComplex<T> && (rows.op.kind == Operator::min || rows.op.kind == Operator::max)) return kUnsupportedType;
    if (rows.heads && scope != Scope::warp) return kInvalidArgument;
    if (scope == Scope::thread) {
        if (width != kThreadItems || count % width) return kInvalidArgument;
        thread_collective<<<blocks_for(count / width, kThreads), kThreads>>>(rows);
    } else if (scope == Scope::warp) {
        if (width > kWavefront || (width & (width - 1))) return kInvalidArgument;
        warp_collective<<<blocks_for(count, kThreads), kThreads>>>(rows);
    } else {
        block_collective<<<blocks_for(count, width * kTilesPerBlock), width>>>(rows);
    }
    return hipGetLastError();
}

extern "C" int gfx_collective(const char* dtype, int64_t scope, int64_t algorithm, int64_t op, const void* input,
                              const bool* heads, const void* initial, void* output, int64_t first, int64_t items,
                              int64_t row_items) {
    if (first < 0 || items <= first || row_items < 1 || row_items > kMaxBlockThreads) return kInvalidArgument;
    return with_type(dtype, [&](auto type) {
        using T = typename decltype(type)::type;
        return launch_collective(Scope(scope), Rows<T>{Algorithm(algorithm), {Operator(op)}, (const T*)input, heads,
                                                       (const T*)initial, (T*)output, first, items, int(row_items)});
    });
}

}  // namespace gfx::primitives
