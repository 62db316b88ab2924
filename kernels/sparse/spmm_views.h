// How the SpMM kernels address their operands. Every element offset is 64 bits wide.
#pragma once

#include "common/numeric.h"
#include "common/wave.h"

namespace gfx::sparse {

// The width is a run-time flag: the kernels wait for memory, and a template would triple the code.
struct IndexArray {
    const void* data;
    bool wide;

    __device__ int64_t operator[](int64_t i) const {
        return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
    }
};

template <class T> struct CsrView {
    IndexArray offsets, indices;
    const T* values;
    int64_t first_row, rows, offsets_stride, entries_stride;
    int base;

    // Counted from the batch's first entry.
    __device__ int64_t row_start(int64_t batch, int64_t row) const {
        return offsets[batch * offsets_stride + row] - base;
    }
    __device__ int64_t column(int64_t batch, int64_t entry) const {
        return indices[batch * entries_stride + entry] - base;
    }
    __device__ T value(int64_t batch, int64_t entry) const { return values[batch * entries_stride + entry]; }

    // The last row that starts at or before `entry`.
    __device__ int64_t row_of(int64_t batch, int64_t entry) const {
        int64_t low = first_row, high = rows;
        while (high - low > 1) {
            const int64_t middle = low + (high - low) / 2;
            (row_start(batch, middle) <= entry ? low : high) = middle;
        }
        return low;
    }
};

// Order and transposition are both just strides.
template <class T> struct DenseView {
    T* values;
    int64_t row_stride, column_stride, batch_stride;

    __device__ T* at(int64_t batch, int64_t row, int64_t column) const {
        return values + batch * batch_stride + row * row_stride + column * column_stride;
    }
};

template <class T> struct Scalar {
    T value;
    const T* on_device;

    __device__ T get() const { return on_device ? *on_device : value; }
};

// A lane works on this many neighbouring columns of B and C: one 16-byte load of B, where it is aligned.
template <class In> constexpr int kLaneColumns = sizeof(In) == 1 ? 8 : 16 / sizeof(In);

template <class T, int kCount> struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
    T items[kCount];
};

template <class In, class Out> struct Operands {
    CsrView<In> a;
    DenseView<const In> b;
    DenseView<Out> c;
    Scalar<Out> alpha, beta;
    int64_t m, n;
    bool conjugate_a, conjugate_b;
    bool packed_c;  // C can be read and written a Pack at a time
};

template <class T> __device__ inline T conjugate_if(bool wanted, T value) { return wanted ? conjugate(value) : value; }

template <class T> __device__ inline void add_atomically(T* target, T value) {
    if constexpr (kIsComplex<T>) {
        atomicAdd(&target->re, value.re);
        atomicAdd(&target->im, value.im);
    } else {
        atomicAdd(target, value);
    }
}

}  // namespace gfx::sparse
