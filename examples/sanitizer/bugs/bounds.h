// Accesses beyond LDS, scratch or an allocation.
#pragma once

#include "case.h"

__global__ void reverse_in_lds(const int* in, int* out) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = in[threadIdx.x];  // <- lds_size_counts_elements
    __syncthreads();
    out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
CASE(lds_size_counts_elements, out_of_bounds, everywhere) {
    Buffer in(filled(threads, 1)), out(threads);
    reverse_in_lds<<<1, threads, threads*(Fixed ? sizeof(int) : 1)>>>(in, out);
    return out.read() == filled(threads, 1);
}

template <bool Fixed>
__global__ void mark_descents(const int* keys, int* out) {
    __shared__ int tile[threads];
    const int t = threadIdx.x;
    tile[t] = keys[t];
    __syncthreads();
    out[t] = (!Fixed || t + 1 < blockDim.x) && tile[t + 1] < tile[t];  // <- neighbour_past_the_tile
}
CASE(neighbour_past_the_tile, out_of_bounds, everywhere) {
    Buffer keys(filled(threads, 0)), out(threads);
    mark_descents<Fixed><<<1, threads>>>(keys, out);
    return out.read() == filled(threads, 0);
}

// A lane counts its keys' digits in an array of its own, and the mask is for a wider digit.
template <bool Fixed>
__global__ void count_digits(const int* keys, int* out, int each) {
    int counts[128] = {};
    for (int i = 0; i < each; ++i) counts[keys[i] & (Fixed ? 127 : 255)] += 1;  // <- private_array_overrun
    out[threadIdx.x] = counts[keys[0] & 127];
}
CASE(private_array_overrun, out_of_bounds, everywhere) {
    Buffer keys(Values{3, 3, 200, 5}), out(32);
    count_digits<Fixed><<<1, 32>>>(keys, out, 4);
    return out.read() == filled(32, 2);
}

template <bool Fixed>
__global__ void fill_with_ones(int* out, int count) {
    if (!Fixed || global_index() < count) out[global_index()] = 1;  // <- no_guard_for_the_tail
}
CASE(no_guard_for_the_tail, out_of_bounds, everywhere) {
    Buffer out(1000);
    fill_with_ones<Fixed><<<4, threads>>>(out, 1000);
    return out.read() == filled(1000, 1);
}
