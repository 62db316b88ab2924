// An atomic, a fence or a kernel boundary is missing between accesses to global memory.
#pragma once

#include "case.h"

constexpr int groups = 4;

template <bool Fixed>
__global__ void add_to_total(const int* in, int* total) {
    const int sum = wave_sum(in[global_index()]);
    if (Fixed && threadIdx.x == 0) atomicAdd(total, sum);
    if (!Fixed && threadIdx.x == 0) *total += sum;  // <- total_not_atomic
}
CASE(total_not_atomic, global_race, everywhere) {
    int wave = 0;
    (void)hipDeviceGetAttribute(&wave, hipDeviceAttributeWarpSize, 0);
    Buffer in(filled(groups * wave, 1)), total(filled(1, 0));
    add_to_total<Fixed><<<groups, wave>>>(in, total);
    return total.read() == Values{groups * wave};
}

// A product with a COO matrix, whose rows recur in later workgroups.
template <bool Fixed>
__global__ void scatter_add(const int* rows, const int* values, int* y) {
    const int i = global_index();
    if (Fixed) atomicAdd(&y[rows[i]], values[i]);
    if (!Fixed) y[rows[i]] += values[i];  // <- scatter_not_atomic
}
CASE(scatter_not_atomic, global_race, everywhere) {
    Buffer rows(tabulate(groups * threads, [](int i) { return i % threads; }));
    Buffer values(filled(groups * threads, 1)), y(filled(threads, 0));
    scatter_add<Fixed><<<groups, threads>>>(rows, values, y);
    return y.read() == filled(threads, groups);
}

// To save a launch, the first workgroup clears what all of them add to.
template <bool Fixed>
__global__ void split_sum(const int* in, int* out) {
    if (!Fixed && blockIdx.x == 0) out[threadIdx.x] = 0;  // <- cleared_by_one_group
    __syncthreads();
    atomicAdd(&out[threadIdx.x], in[global_index()]);  // <- cleared_by_one_group
}
CASE(cleared_by_one_group, global_race, everywhere) {
    Buffer in(filled(groups * threads, 1)), out(filled(threads, 0));
    split_sum<Fixed><<<groups, threads>>>(in, out);
    return out.read() == filled(threads, groups);
}

// The barrier holds back this workgroup alone. The next one may have written the neighbour already.
__global__ void differences(const int* in, int* out, int count) {
    const int i = global_index();
    const int step = i + 1 < count ? in[i + 1] - in[i] : 1;  // <- stencil_in_place
    __syncthreads();
    out[i] = step;  // <- stencil_in_place
}
CASE(stencil_in_place, global_race, everywhere) {
    Buffer in(indices(groups * threads)), apart(groups * threads);
    const Buffer& out = Fixed ? apart : in;
    differences<<<groups, threads>>>(in, out, groups * threads);
    return out.read() == filled(groups * threads, 1);
}

template <bool Fixed>
__global__ void increment_all(int* values, int count) {
    const int stride = Fixed ? gridDim.x * blockDim.x : blockDim.x;
    for (int i = global_index(); i < count; i += stride) values[i] += 1;  // <- stride_of_one_group
}
CASE(stride_of_one_group, global_race, everywhere) {
    Buffer values(filled(2000, 0));
    increment_all<Fixed><<<groups, threads>>>(values, 2000);
    return values.read() == filled(2000, 1);
}

// A workspace in global memory needs its barrier as much as one in LDS.
template <bool Fixed>
__global__ void reverse_through(const int* in, int* workspace, int* out) {
    const int t = threadIdx.x;
    workspace[t] = in[t];  // <- workspace_without_barrier
    if (Fixed) __syncthreads();
    out[t] = workspace[blockDim.x - 1 - t];  // <- workspace_without_barrier
}
CASE(workspace_without_barrier, global_race, everywhere) {
    Buffer in(indices(threads)), workspace(filled(threads, 0)), out(threads);
    reverse_through<Fixed><<<1, threads>>>(in, workspace, out);
    return out.read() == tabulate(threads, [](int i) { return threads - 1 - i; });
}

// The workgroup that finishes last adds up the others' results. The counter is atomic, and orders nothing
// else.
template <bool Fixed>
__global__ void finish_in_last(const int* in, int* partial, int* finished, int* total) {
    if (threadIdx.x != 0) return;
    partial[blockIdx.x] = in[blockIdx.x];  // <- last_group_no_fence
    if (Fixed) __threadfence();
    if (atomicAdd(finished, 1) != gridDim.x - 1) return;
    if (Fixed) __threadfence();
    int sum = 0;
    for (int group = 0; group < gridDim.x; ++group) sum += partial[group];  // <- last_group_no_fence
    *total = sum;
}
CASE(last_group_no_fence, global_race, everywhere) {
    Buffer in(filled(groups, 5)), partial(filled(groups, 0)), finished(filled(1, 0)), total(1);
    finish_in_last<Fixed><<<groups, threads>>>(in, partial, finished, total);
    return total.read() == Values{5 * groups};
}

// Each workgroup takes a ticket, and waits for the running sum of the one before. Its fences reach too short.
template <bool Fixed>
__device__ void fence() {
    Fixed ? __threadfence() : __threadfence_block();
}
template <bool Fixed>
__global__ void chained_scan(const int* in, int* tickets, int* ready, int* sums) {
    if (threadIdx.x != 0) return;
    const int turn = atomicAdd(tickets, 1);
    int before = 0;
    if (turn > 0) {
        for (int tries = 0; tries < 1 << 20 && !atomicAdd(&ready[turn - 1], 0);) ++tries;
        fence<Fixed>();
        before = sums[turn - 1];  // <- fence_of_a_workgroup
    }
    sums[turn] = before + in[turn];  // <- fence_of_a_workgroup
    fence<Fixed>();
    atomicExch(&ready[turn], 1);
}
CASE(fence_of_a_workgroup, global_race, everywhere) {
    Buffer in(filled(groups, 1)), tickets(filled(1, 0)), ready(filled(groups, 0)), sums(filled(groups, 0));
    chained_scan<Fixed><<<groups, threads>>>(in, tickets, ready, sums);
    return sums.read() == tabulate(groups, [](int i) { return i + 1; });
}

// The lock keeps others out. Without fences, they may still see what was there before.
template <bool Fixed>
__global__ void append_under_lock(int* lock, int* length, int* list) {
    if (threadIdx.x != 0) return;
    for (int tries = 0; tries < 1 << 20 && atomicCAS(lock, 0, 1);) ++tries;
    if (Fixed) __threadfence();
    list[(*length)++] = 1;  // <- lock_without_fences
    if (Fixed) __threadfence();
    atomicExch(lock, 0);
}
CASE(lock_without_fences, global_race, everywhere) {
    Buffer lock(filled(1, 0)), length(filled(1, 0)), list(filled(groups, 0));
    append_under_lock<Fixed><<<groups, threads>>>(lock, length, list);
    return list.read() == filled(groups, 1);
}

// One thread fences and signals for its workgroup, whose other waves may not have written yet.
template <bool Fixed>
__global__ void sum_columns(const int* in, int* rows, int* finished, int* out) {
    __shared__ bool is_last;
    const int t = threadIdx.x;
    rows[global_index()] = in[global_index()];  // <- signal_before_barrier
    __threadfence();
    if (Fixed) __syncthreads();
    if (t == 0) is_last = atomicAdd(finished, 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    int sum = 0;
    for (int row = 0; row < gridDim.x; ++row) sum += rows[row * threads + t];  // <- signal_before_barrier
    out[t] = sum;
}
CASE(signal_before_barrier, global_race, everywhere) {
    Buffer in(filled(groups * threads, 1)), rows(filled(groups * threads, 0));
    Buffer finished(filled(1, 0)), out(threads);
    sum_columns<Fixed><<<groups, threads>>>(in, rows, finished, out);
    return out.read() == filled(threads, groups);
}
