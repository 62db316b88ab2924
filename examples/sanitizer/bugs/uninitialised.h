// Memory that nothing has written, and that often happens to hold zeros.
#pragma once

#include "case.h"

__global__ void accumulate(const int* in, int* sums) {
    sums[threadIdx.x] += in[threadIdx.x];  // <- output_not_cleared
}
CASE(output_not_cleared, uninitialised, everywhere) {
    Buffer in(indices(threads)), sums(threads);
    if (Fixed) (void)hipMemset(sums, 0, threads * sizeof(int));
    accumulate<<<1, threads>>>(in, sums);
    return sums.read() == indices(threads);
}

__global__ void mark_unvisited(const int* visited, int* frontier) {
    if (!visited[threadIdx.x]) frontier[threadIdx.x] = 1;  // <- memset_counts_elements
}
CASE(memset_counts_elements, uninitialised, everywhere) {
    Buffer visited(threads), frontier(filled(threads, 0));
    (void)hipMemset(visited, 0, threads * (Fixed ? sizeof(int) : 1));
    mark_unvisited<<<1, threads>>>(visited, frontier);
    return frontier.read() == filled(threads, 1);
}

// BLAS promises not to read y when beta is 0, since 0 times NaN is NaN.
template <bool Fixed>
__global__ void axpby(float alpha, const int* x, float beta, float* y) {
    const int t = threadIdx.x;
    y[t] = alpha * x[t] + (Fixed && beta == 0 ? 0 : beta * y[t]);  // <- beta_of_zero
}
CASE(beta_of_zero, uninitialised, everywhere) {
    Buffer x(filled(threads, 1)), y(threads);
    axpby<Fixed><<<1, threads>>>(2, x, 0, reinterpret_cast<float*>(static_cast<int*>(y)));
    return y.read() == filled(threads, 0x40000000);
}

// CSR has one offset more than it has rows.
__global__ void last_of_each_row(const int* offsets, const int* values, int* out, unsigned count) {
    const unsigned end = offsets[threadIdx.x + 1];  // <- last_offset_not_copied
    out[threadIdx.x] = values[(end - 1) % count];
}
CASE(last_offset_not_copied, uninitialised, everywhere) {
    Buffer offsets(threads + 1), values(indices(threads)), out(threads);
    const int copied = Fixed ? threads + 1 : threads;
    (void)hipMemcpy(offsets, indices(threads + 1).data(), copied * sizeof(int), hipMemcpyHostToDevice);
    last_of_each_row<<<1, threads>>>(offsets, values, out, threads);
    return out.read() == indices(threads);
}

// The input does not fill the tile, and all of the tile is summed.
template <bool Fixed>
__global__ void sum_ragged(const int* in, int* out, int count) {
    __shared__ int tile[threads];
    const int t = threadIdx.x;
    if (t < count) tile[t] = in[t];
    if (Fixed && t >= count) tile[t] = 0;
    __syncthreads();
    if (t < threads / 2) atomicAdd(out, tile[t] + tile[t + threads / 2]);  // <- tile_not_padded
}
CASE(tile_not_padded, uninitialised, everywhere) {
    Buffer in(filled(200, 1)), out(filled(1, 0));
    sum_ragged<Fixed><<<1, threads>>>(in, out, 200);
    return out.read() == Values{200};
}

template <bool Fixed>
__global__ void find_key(const int* keys, int wanted, int* misses) {
    __shared__ int found;
    if (Fixed && threadIdx.x == 0) found = 0;
    __syncthreads();
    if (keys[threadIdx.x] == wanted) found = blockDim.x - threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0 && !found) atomicAdd(misses, 1);  // <- flag_never_cleared
}
CASE(flag_never_cleared, uninitialised, everywhere) {
    Buffer keys(indices(threads)), misses(filled(1, 0));
    find_key<Fixed><<<1, threads>>>(keys, -1, misses);
    return misses.read() == Values{1};
}

// The first kernel's grid was rounded down, so the second reads a tail that it never wrote.
__global__ void square(const int* in, int* out, int count) {
    if (global_index() < count) out[global_index()] = in[global_index()] * in[global_index()];
}
__global__ void add_up(const int* in, int* total, int count) {
    if (global_index() < count) atomicAdd(total, in[global_index()]);  // <- grid_rounded_down
}
CASE(grid_rounded_down, uninitialised, everywhere) {
    const int count = 600, rounded_up = (count + threads - 1) / threads;
    Buffer in(tabulate(count, [](int i) { return i < 100; })), squares(count), total(filled(1, 0));
    square<<<Fixed ? rounded_up : count / threads, threads>>>(in, squares, count);
    add_up<<<rounded_up, threads>>>(squares, total, count);
    return total.read() == Values{100};
}
