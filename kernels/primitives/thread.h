// Reduce and scan over one thread's own array.
#pragma once

#include <hip/hip_runtime.h>

namespace gfx {

template <class T, int N, class Op> __device__ inline T thread_reduce(const T (&items)[N], Op op) {
    T total = items[0];
#pragma unroll
    for (int i = 1; i < N; ++i) total = op(total, items[i]);
    return total;
}

template <class T, int N, class Op> __device__ inline void thread_inclusive_scan(T (&items)[N], Op op) {
#pragma unroll
    for (int i = 1; i < N; ++i) items[i] = op(items[i - 1], items[i]);
}

template <class T, int N, class Op> __device__ inline void thread_exclusive_scan(T (&items)[N], T initial, Op op) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
        const T next = op(initial, items[i]);
        items[i] = initial;
        initial = next;
    }
}

}  // namespace gfx
