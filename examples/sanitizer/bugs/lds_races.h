// A barrier or an atomic is missing between the waves of one workgroup.
#pragma once

#include "case.h"

// The barrier before the loop is there, and the one in it is not.
template <bool Fixed>
__global__ void tree_sum(const int* in, int* out) {
    __shared__ int partial[threads];
    const int t = threadIdx.x;
    partial[t] = in[t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] += partial[t + half];  // <- tree_reduction
        if (Fixed) __syncthreads();
    }
    if (t == 0) *out = partial[0];
}
CASE(tree_reduction, lds_race, everywhere) {
    Buffer in(filled(threads, 1)), out(1);
    tree_sum<Fixed><<<1, threads>>>(in, out);
    return out.read() == Values{threads};
}

template <bool Fixed>
__global__ void transpose_tile(const int* in, int* out) {
    __shared__ int tile[16][17];
    const int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[y * 16 + x];  // <- transpose
    if (Fixed) __syncthreads();
    out[y * 16 + x] = tile[x][y];  // <- transpose
}
CASE(transpose, lds_race, everywhere) {
    Buffer in(indices(256)), out(256);
    transpose_tile<Fixed><<<1, dim3(16, 16)>>>(in, out);
    return out.read() == tabulate(256, [](int i) { return i % 16 * 16 + i / 16; });
}

// A fast wave loads the next tile while a slow one still multiplies this one.
template <bool Fixed>
__global__ void multiply_tiles(const int* a, const int* b, int* c, int depth) {
    __shared__ int b_tile[16][16];
    const int x = threadIdx.x, y = threadIdx.y;
    int sum = 0;
    for (int k0 = 0; k0 < depth; k0 += 16) {
        b_tile[y][x] = b[(k0 + y) * 16 + x];  // <- tile_reloaded_early
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += a[y * depth + k0 + k] * b_tile[k][x];  // <- tile_reloaded_early
        if (Fixed) __syncthreads();
    }
    c[y * 16 + x] = sum;
}
CASE(tile_reloaded_early, lds_race, everywhere) {
    Buffer a(filled(16 * 48, 2)), b(filled(48 * 16, 3)), c(256);
    multiply_tiles<Fixed><<<1, dim3(16, 16)>>>(a, b, c, 48);
    return c.read() == filled(256, 48 * 6);
}

// Each step needs two barriers: after its reads, and after its writes.
template <bool Fixed>
__global__ void scan_in_place(const int* in, int* out) {
    __shared__ int sums[threads];
    const int t = threadIdx.x;
    int own = sums[t] = in[t];
    __syncthreads();
    for (int distance = 1; distance < blockDim.x; distance *= 2) {
        if (t >= distance) own += sums[t - distance];  // <- scan_one_barrier
        if (Fixed) __syncthreads();
        sums[t] = own;  // <- scan_one_barrier
        __syncthreads();
    }
    out[t] = own;
}
CASE(scan_one_barrier, lds_race, everywhere) {
    Buffer in(filled(threads, 1)), out(threads);
    scan_in_place<Fixed><<<1, threads>>>(in, out);
    return out.read() == tabulate(threads, [](int i) { return i + 1; });
}

// No two lanes of a wave have the same key here, so only other waves can lose a count.
template <bool Fixed>
__global__ void count_keys(const int* keys, int* counts) {
    __shared__ int bins[64];
    const int t = threadIdx.x;
    if (t < 64) bins[t] = 0;
    __syncthreads();
    if (Fixed) atomicAdd(&bins[keys[t] % 64], 1);
    if (!Fixed) bins[keys[t] % 64] += 1;  // <- histogram_not_atomic
    __syncthreads();
    if (t < 64) counts[t] = bins[t];
}
CASE(histogram_not_atomic, lds_race, everywhere) {
    Buffer keys(indices(threads)), counts(64);
    count_keys<Fixed><<<1, threads>>>(keys, counts);
    return counts.read() == filled(64, threads / 64);
}

// Atomics are safe from each other, and not from a plain store.
template <bool Fixed>
__global__ void clear_and_count(const int* keys, int* counts) {
    __shared__ int bins[64];
    const int t = threadIdx.x;
    if (t < 64) bins[t] = 0;  // <- histogram_cleared_late
    if (Fixed) __syncthreads();
    atomicAdd(&bins[keys[t] % 64], 1);  // <- histogram_cleared_late
    __syncthreads();
    if (t < 64) counts[t] = bins[t];
}
CASE(histogram_cleared_late, lds_race, everywhere) {
    Buffer keys(indices(threads)), counts(64);
    clear_and_count<Fixed><<<1, threads>>>(keys, counts);
    return counts.read() == filled(64, threads / 64);
}

// A fence orders one thread's accesses. It makes no other wave wait.
template <bool Fixed>
__global__ void subtract_first(const int* in, int* out) {
    __shared__ int first;
    if (threadIdx.x == 0) first = in[0];  // <- fence_for_barrier
    Fixed ? __syncthreads() : __threadfence_block();
    out[threadIdx.x] = in[threadIdx.x] - first;  // <- fence_for_barrier
}
CASE(fence_for_barrier, lds_race, everywhere) {
    Buffer in(tabulate(threads, [](int i) { return i + 7; })), out(threads);
    subtract_first<Fixed><<<1, threads>>>(in, out);
    return out.read() == indices(threads);
}

// A helper that is right when called once. Its second call writes what the first still reads.
__device__ inline int block_sum(int value, int* storage) {
    value = wave_sum(value);
    if (threadIdx.x % warpSize == 0) storage[threadIdx.x / warpSize] = value;  // <- helper_storage_reused
    __syncthreads();
    int total = 0;
    for (int wave = 0; wave < threads / warpSize; ++wave) total += storage[wave];  // <- helper_storage_reused
    return total;
}
template <bool Fixed>
__global__ void two_moments(const int* in, int* out) {
    __shared__ int storage[threads / 32];
    const int value = in[threadIdx.x];
    const int sum = block_sum(value, storage);
    if (Fixed) __syncthreads();
    const int squares = block_sum(value * value, storage);
    out[threadIdx.x] = squares - sum;
}
CASE(helper_storage_reused, lds_race, everywhere) {
    Buffer in(filled(threads, 3)), out(threads);
    two_moments<Fixed><<<1, threads>>>(in, out);
    return out.read() == filled(threads, 6 * threads);
}

// The halo was added later, below the barrier. The accesses lie two helpers deep.
struct Row {
    int* cells;
    __device__ void put(int i, int value) { cells[i + 1] = value; }  // <- halo_after_barrier
    __device__ int at(int i) const { return cells[i + 1]; }          // <- halo_after_barrier
    __device__ int around(int i) const { return at(i - 1) + at(i) + at(i + 1); }
};
template <bool Fixed>
__global__ void periodic_stencil(const int* in, int* out) {
    __shared__ int cells[threads + 2];
    Row row{cells};
    const int t = threadIdx.x;
    row.put(t, in[t]);
    if (!Fixed) __syncthreads();
    if (t < 2) row.put(t ? threads : -1, in[t ? 0 : threads - 1]);
    if (Fixed) __syncthreads();
    out[t] = row.around(t);
}
CASE(halo_after_barrier, lds_race, everywhere) {
    Buffer in(filled(threads, 1)), out(threads);
    periodic_stencil<Fixed><<<1, threads>>>(in, out);
    return out.read() == filled(threads, 3);
}

// Two arrays share the dynamic LDS, and the second one's offset counts elements for bytes.
template <bool Fixed>
__global__ void reverse_pairs(const int* in, int* out, int count) {
    extern __shared__ char arena[];
    int* keys = reinterpret_cast<int*>(arena);
    int* values = reinterpret_cast<int*>(arena + count * (Fixed ? sizeof(int) : 1));
    const int t = threadIdx.x;
    keys[t] = in[t];        // <- arrays_overlap
    values[t] = 2 * in[t];  // <- arrays_overlap
    __syncthreads();
    out[t] = values[count - 1 - t] - keys[count - 1 - t];
}
CASE(arrays_overlap, lds_race, everywhere) {
    Buffer in(indices(threads)), out(threads);
    reverse_pairs<Fixed><<<1, threads, 2 * threads * sizeof(int)>>>(in, out, threads);
    return out.read() == tabulate(threads, [](int i) { return threads - 1 - i; });
}

// Two buffers need only one barrier a step, as long as the steps take turns.
template <bool Fixed>
__global__ void rotate_steps(const int* in, int* out, int steps) {
    __shared__ int buffers[2][threads];
    const int t = threadIdx.x;
    int value = in[t];
    for (int step = 0; step < steps; ++step) {
        const int turn = (Fixed ? step : steps) % 2;
        buffers[turn][t] = value;  // <- double_buffer_stuck
        __syncthreads();
        value = buffers[turn][(t + 1) % threads];  // <- double_buffer_stuck
    }
    out[t] = value;
}
CASE(double_buffer_stuck, lds_race, everywhere) {
    Buffer in(indices(threads)), out(threads);
    rotate_steps<Fixed><<<1, threads>>>(in, out, 3);
    return out.read() == tabulate(threads, [](int i) { return (i + 3) % threads; });
}
