// Reduce and scan across a one-dimensional block of any size. Every thread must make the call, and the
// storage, which is __shared__, can be used again as soon as the call returns.
#pragma once

#include "warp.h"

namespace gfx {

constexpr int kMaxBlockThreads = 1024;

template <class T> struct BlockStorage {
    T wave_totals[kMaxBlockThreads / kWavefront];
};

// Every thread gets the reduction of the first `valid` threads' values.
template <class T, class Op> __device__ T block_reduce(T value, Op op, int valid, BlockStorage<T>& storage) {
    value = Warp{}.reduce(value, op, min(valid - wave_index() * kWavefront, kWavefront));
    if (lane_index() == 0) storage.wave_totals[wave_index()] = value;
    __syncthreads();  // the totals are written
    T total = storage.wave_totals[0];
    for (int wave = 1; wave * kWavefront < valid; ++wave) total = op(total, storage.wave_totals[wave]);
    __syncthreads();  // the totals are read
    return total;
}

namespace detail {

// Combines `prefix` with the totals of the waves before this one, given each wave's inclusive scan.
template <class T, class Op> __device__ T wave_prefix(T scanned, T prefix, Op op, BlockStorage<T>& storage) {
    if (lane_index() == kWavefront - 1) storage.wave_totals[wave_index()] = scanned;
    __syncthreads();  // the scanned totals are written
    for (int wave = 0; wave < wave_index(); ++wave) prefix = op(prefix, storage.wave_totals[wave]);
    __syncthreads();  // the scanned totals are read
    return prefix;
}

}  // namespace detail

// Both start from `initial`.
template <class T, class Op> __device__ T block_inclusive_scan(T value, T initial, Op op, BlockStorage<T>& storage) {
    const T scanned = Warp{}.inclusive_scan(value, op);
    return op(detail::wave_prefix(scanned, initial, op, storage), scanned);
}

template <class T, class Op> __device__ T block_exclusive_scan(T value, T initial, Op op, BlockStorage<T>& storage) {
    const T scanned = Warp{}.inclusive_scan(value, op);
    const T before = shuffle_up(scanned, 1);
    const T prefix = detail::wave_prefix(scanned, initial, op, storage);
    return lane_index() == 0 ? prefix : op(prefix, before);
}

}  // namespace gfx
