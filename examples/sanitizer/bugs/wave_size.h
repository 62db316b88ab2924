// Code that is right at one wave size only.
#pragma once

#include "case.h"

// The last 64 lanes go on without barriers, as one wave may.
template <bool Fixed>
__global__ void lockstep_sum(const int* in, int* out) {
    __shared__ volatile int partial[threads];
    const int t = threadIdx.x;
    partial[t] = in[t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] = partial[t] + partial[t + half];  // <- lockstep_of_64
        if (Fixed || half > 64) __syncthreads();
    }
    if (t == 0) *out = partial[0];
}
CASE(lockstep_of_64, lds_race, wave32) {
    Buffer in(filled(threads, 1)), out(1);
    lockstep_sum<Fixed><<<1, threads>>>(in, out);
    return out.read() == Values{threads};
}

// Each wave adds to a slot of its own, if a wave has 64 lanes.
template <bool Fixed>
__global__ void sum_by_slots(const int* in, int* out) {
    __shared__ int slots[threads / 32];
    const int t = threadIdx.x;
    if (t < threads / 32) slots[t] = 0;
    __syncthreads();
    const int sum = wave_sum(in[t]);
    if (t % warpSize == 0) slots[t / (Fixed ? warpSize : 64)] += sum;  // <- slot_per_64_lanes
    __syncthreads();
    if (t < threads / 32) atomicAdd(out, slots[t]);
}
CASE(slot_per_64_lanes, lds_race, wave32) {
    Buffer in(filled(threads, 1)), out(filled(1, 0));
    sum_by_slots<Fixed><<<1, threads>>>(in, out);
    return out.read() == Values{threads};
}

// Ported from CUDA: it reads a partial sum for each 32 threads.
template <bool Fixed>
__global__ void sum_of_waves(const int* in, int* out) {
    __shared__ int partial[threads / 32];
    const int t = threadIdx.x;
    int sum = wave_sum(in[t]);
    if (t % warpSize == 0) partial[t / warpSize] = sum;
    __syncthreads();
    sum = t < blockDim.x / (Fixed ? warpSize : 32) ? partial[t] : 0;  // <- partial_per_32_lanes
    sum = wave_sum(sum);
    if (t == 0) *out = sum;
}
CASE(partial_per_32_lanes, uninitialised, wave64) {
    Buffer in(filled(threads, 1)), out(1);
    sum_of_waves<Fixed><<<1, threads>>>(in, out);
    return out.read() == Values{threads};
}
