// What only NVIDIA's GPUs forbid.
#pragma once

#include "case.h"

// A vector load of a row that starts at an odd column.
template <bool Fixed>
__global__ void add_pairs(const int* in, int* out) {
    const int* pair = in + 2 * threadIdx.x;
    int2 both;
    if (Fixed) both = make_int2(pair[0], pair[1]);
    if (!Fixed) both = *reinterpret_cast<const int2*>(pair);  // <- vector_at_odd_column
    out[threadIdx.x] = both.x + both.y;
}
CASE(vector_at_odd_column, misaligned, nvidia) {
    Buffer in(filled(65, 1)), out(32);
    add_pairs<Fixed><<<1, 32>>>(in + 1, out);
    return out.read() == filled(32, 2);
}

// One more lane takes part than the mask names.
template <bool Fixed>
__global__ void fill_half(int* out, int half) {
    const unsigned mask = __ballot_sync(~0u, threadIdx.x < half);
    if (Fixed ? threadIdx.x >= half : threadIdx.x > half) return;
    __syncwarp(mask);  // <- lane_outside_its_mask
    if (threadIdx.x < half) out[threadIdx.x] = 1;
}
CASE(lane_outside_its_mask, barrier, nvidia) {
    Buffer out(16);
    fill_half<Fixed><<<1, 32>>>(out, 16);
    return out.read() == filled(16, 1);
}
