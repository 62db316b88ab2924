// Blocks and their tiles. The grid cannot be synchronised, because its blocks run one after another.
#pragma once

#include "hip_runtime.h"

namespace cooperative_groups {

class thread_group {
  public:
    explicit thread_group(unsigned threads) : threads(threads) {}
    unsigned size() const { return threads; }
    unsigned num_threads() const { return threads; }
    unsigned thread_rank() const { return block_rank() % threads; }
    __device__ void sync(GFXEMU_SITE) const {
        if (threads == block_threads()) __syncthreads(site);
        else __syncwarp(gfxemu::kActiveLanes, site);
    }

  protected:
    static unsigned block_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    static unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

  private:
    unsigned threads;
};

struct thread_block : thread_group {
    thread_block() : thread_group(block_threads()) {}
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
};

template <unsigned Size> struct thread_block_tile : thread_group {
    static_assert(Size <= warpSize && (Size & (Size - 1)) == 0, "a tile is a power of two, up to the wavefront");

    explicit thread_block_tile(unsigned parent_threads) : thread_group(Size), parent_threads(parent_threads) {}
    unsigned meta_group_rank() const { return block_rank() % parent_threads / Size; }
    unsigned meta_group_size() const { return (parent_threads + Size - 1) / Size; }

    template <class T> __device__ T shfl(T value, int rank, GFXEMU_SITE) const { return __shfl(value, rank, Size, site); }
    template <class T> __device__ T shfl_up(T value, int delta, GFXEMU_SITE) const {
        return __shfl_up(value, delta, Size, site);
    }
    template <class T> __device__ T shfl_down(T value, int delta, GFXEMU_SITE) const {
        return __shfl_down(value, delta, Size, site);
    }
    template <class T> __device__ T shfl_xor(T value, int bits, GFXEMU_SITE) const {
        return __shfl_xor(value, bits, Size, site);
    }
    __device__ unsigned long long ballot(int predicate, GFXEMU_SITE) const {
        return __ballot(predicate, site) >> (__lane_id() & -Size) & ~0ull >> (64 - Size);
    }
    __device__ int any(int predicate, GFXEMU_SITE) const { return ballot(predicate, site) != 0; }
    __device__ int all(int predicate, GFXEMU_SITE) const { return ballot(!predicate, site) == 0; }

  private:
    unsigned parent_threads;
};

struct grid_group {
    static uint64_t size() { return uint64_t{gridDim.x} * gridDim.y * gridDim.z * thread_block().size(); }
    static uint64_t thread_rank() {
        const uint64_t block = (uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        return block * thread_block().size() + thread_block().thread_rank();
    }
    void sync() const = delete;  // the emulator runs a grid's blocks one after another
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_group tiled_partition(const thread_group&, unsigned size) { return thread_group(size); }
template <unsigned Size> thread_block_tile<Size> tiled_partition(const thread_group& parent) {
    return thread_block_tile<Size>(parent.size());
}
__device__ inline void sync(const thread_group& group, GFXEMU_SITE) { group.sync(site); }

}  // namespace cooperative_groups
