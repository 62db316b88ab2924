// The compiler waits for its own loads. For those in inline assembly, the author has to.
#pragma once

#include "case.h"

#if defined(__gfx1200__) || defined(__gfx1201__)
#define WAIT_FOR_LOADS(left) "s_wait_loadcnt " #left "\n"
#define WAIT_FOR_LDS(left) "s_wait_dscnt " #left "\n"
#define WAIT_FOR_SCALARS(left) "s_wait_kmcnt " #left "\n"
#else
#define WAIT_FOR_LOADS(left) "s_waitcnt vmcnt(" #left ")\n"
#define WAIT_FOR_LDS(left) "s_waitcnt lgkmcnt(" #left ")\n"
#define WAIT_FOR_SCALARS WAIT_FOR_LDS
#endif
// A wait that the compiler cannot move the value's use above.
#define WAIT(text, value) asm volatile(text : "+v"(value) : : "memory")

template <bool Fixed>
__device__ int load_streaming(const int* address) {
    int value;
    asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(address));  // <- load_never_waited_for
    if (Fixed) WAIT(WAIT_FOR_LOADS(0), value);
    return value;
}
template <bool Fixed>
__global__ void add_one(const int* in, int* out) {
    out[threadIdx.x] = load_streaming<Fixed>(in + threadIdx.x) + 1;  // <- load_never_waited_for
}
CASE(load_never_waited_for, missing_wait, amd) {
    Buffer in(filled(64, 1)), out(64);
    add_one<Fixed><<<1, 64>>>(in, out);
    return out.read() == filled(64, 2);
}

// A software pipeline, one load deep, whose count allows for two.
template <bool Fixed>
__global__ void pipelined_sum(const int* in, int* out) {
    const int* own = in + 2 * threadIdx.x;
    int first, second;
    asm volatile("global_load_dword %0, %1, off" : "=&v"(first) : "v"(own));  // <- count_one_too_high
    asm volatile("global_load_dword %0, %1, off offset:4" : "=&v"(second) : "v"(own));
    if (Fixed) WAIT(WAIT_FOR_LOADS(1), first);
    if (!Fixed) WAIT(WAIT_FOR_LOADS(2), first);
    asm volatile("v_lshlrev_b32 %0, 1, %0" : "+v"(first));  // <- count_one_too_high
    WAIT(WAIT_FOR_LOADS(0), second);
    out[threadIdx.x] = first + second;
}
CASE(count_one_too_high, missing_wait, amd) {
    Buffer in(filled(128, 1)), out(64);
    pipelined_sum<Fixed><<<1, 64>>>(in, out);
    return out.read() == filled(64, 3);
}

template <bool Fixed>
__global__ void swap_neighbours(const int* in, int* out) {
    int value = in[threadIdx.x];
    const int from = 4 * (threadIdx.x ^ 1);
    asm volatile("ds_bpermute_b32 %0, %1, %0" : "+v"(value) : "v"(from));  // <- counter_of_another_memory
    if (Fixed) WAIT(WAIT_FOR_LDS(0), value);
    if (!Fixed) WAIT(WAIT_FOR_LOADS(0), value);
    out[threadIdx.x] = value;  // <- counter_of_another_memory
}
CASE(counter_of_another_memory, missing_wait, amd) {
    Buffer in(indices(32)), out(32);
    swap_neighbours<Fixed><<<1, 32>>>(in, out);
    return out.read() == tabulate(32, [](int i) { return i ^ 1; });
}

// Unlike vector loads, scalar ones return in any order, so only a count of 0 says anything.
template <bool Fixed>
__global__ void scale_and_shift(const int* factors, int* out) {
    int scale, shift, value;
    asm volatile("s_load_dword %0, %1, 0x0" : "=&s"(scale) : "s"(factors));  // <- scalar_loads_in_any_order
    asm volatile("s_load_dword %0, %1, 0x4" : "=&s"(shift) : "s"(factors));
    if (Fixed) asm volatile(WAIT_FOR_SCALARS(0));
    if (!Fixed) asm volatile(WAIT_FOR_SCALARS(1));
    asm volatile("v_mov_b32 %0, %1" : "=v"(value) : "s"(scale));  // <- scalar_loads_in_any_order
    asm volatile(WAIT_FOR_SCALARS(0) : "+s"(shift));
    out[threadIdx.x] = value * threadIdx.x + shift;
}
CASE(scalar_loads_in_any_order, missing_wait, amd) {
    Buffer factors(Values{2, 5}), out(32);
    scale_and_shift<Fixed><<<1, 32>>>(factors, out);
    return out.read() == tabulate(32, [](int i) { return 2 * i + 5; });
}

// On gfx9 a store counts in vmcnt too, so "all but one" covers the load. From gfx10 it has its own counter.
template <bool Fixed>
__global__ void load_while_storing(const int* in, int* marks, int* out) {
    const int t = threadIdx.x;
    int value;
    in += t;
    asm volatile("global_load_dword %0, %1, off" : "=&v"(value) : "v"(in));  // <- store_counted_as_on_gfx9
    asm volatile("global_store_dword %0, %1, off" : : "v"(marks + t), "v"(t) : "memory");
    if (Fixed) WAIT(WAIT_FOR_LOADS(0), value);
    if (!Fixed) WAIT(WAIT_FOR_LOADS(1), value);
    out[t] = value + 1;  // <- store_counted_as_on_gfx9
}
CASE(store_counted_as_on_gfx9, missing_wait, rdna) {
    Buffer in(filled(32, 1)), marks(32), out(32);
    load_while_storing<Fixed><<<1, 32>>>(in, marks, out);
    return out.read() == filled(32, 2);
}

// gfx11 moved the fields of s_waitcnt. There, gfx9's bits for vmcnt(0) say vmcnt(3).
template <bool Fixed>
__global__ void wait_by_number(const int* in, int* out) {
    const int t = threadIdx.x;
    int value;
    asm volatile("global_load_dword %0, %1, off" : "=&v"(value) : "v"(in + t));  // <- wait_encoded_for_gfx9
    if (Fixed) WAIT(WAIT_FOR_LOADS(0), value);
    if (!Fixed) WAIT("s_waitcnt 0x0f70", value);
    out[t] = value + 1;  // <- wait_encoded_for_gfx9
}
CASE(wait_encoded_for_gfx9, missing_wait, gfx11) {
    Buffer in(filled(32, 1)), out(32);
    wait_by_number<Fixed><<<1, 32>>>(in, out);
    return out.read() == filled(32, 2);
}

// gfx12 split lgkmcnt in two, and the port took the half for LDS.
template <bool Fixed>
__global__ void broadcast_scalar(const int* in, int* out) {
    int value;
    asm volatile("s_load_dword %0, %1, 0x0" : "=&s"(value) : "s"(in));  // <- lgkmcnt_ported_to_gfx12
    if (Fixed) asm volatile(WAIT_FOR_SCALARS(0) : "+s"(value));
    if (!Fixed) asm volatile(WAIT_FOR_LDS(0) : "+s"(value));
    out[threadIdx.x] = value;  // <- lgkmcnt_ported_to_gfx12
}
CASE(lgkmcnt_ported_to_gfx12, missing_wait, gfx12) {
    Buffer in(filled(1, 9)), out(32);
    broadcast_scalar<Fixed><<<1, 32>>>(in, out);
    return out.read() == filled(32, 9);
}
