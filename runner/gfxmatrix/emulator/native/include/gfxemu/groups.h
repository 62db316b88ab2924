// Blocks and their tiles. The grid cannot be synchronised, because its blocks run one after another.
#pragma once

#include "language.h"

namespace cooperative_groups {

class thread_group {
  public:
    explicit thread_group(unsigned threads) : threads(threads) {}
    unsigned size() const { return threads; }
    unsigned num_threads() const { return threads; }
    unsigned thread_rank() const { return block_rank() % threads; }
    __device__ void sync(GFXEMU_SITE) const {
        if (threads == block_threads())
            __syncthreads(site);
        else
            gfxemu::rejoin_lanes(site);
    }

  protected:
    static unsigned block_rank() {
        return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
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

template <unsigned Size>
struct thread_block_tile : thread_group {
    static_assert(Size <= gfxemu::kLanes && (Size & (Size - 1)) == 0,
                  "a tile is a power of two, up to the wavefront");

    explicit thread_block_tile(unsigned parent_threads)
        : thread_group(Size), parent_threads(parent_threads) {}
    unsigned meta_group_rank() const { return block_rank() % parent_threads / Size; }
    unsigned meta_group_size() const { return (parent_threads + Size - 1) / Size; }

#define GFXEMU_TILE_SHUFFLE(name, source)                                      \
    template <class T>                                                         \
    __device__ T name(T value, int operand, GFXEMU_SITE) const {               \
        const int lane = gfxemu::source(gfxemu::lane_id(), operand, Size);     \
        return gfxemu::shuffle_lanes(gfxemu::kActiveLanes, value, lane, site); \
    }
    GFXEMU_TILE_SHUFFLE(shfl, source_at)
    GFXEMU_TILE_SHUFFLE(shfl_up, source_up)
    GFXEMU_TILE_SHUFFLE(shfl_down, source_down)
    GFXEMU_TILE_SHUFFLE(shfl_xor, source_xor)
#undef GFXEMU_TILE_SHUFFLE

#if GFXEMU_HAS_MASKS
    __device__ gfxemu::LaneBits ballot(int predicate, GFXEMU_SITE) const {
        const uint64_t votes = gfxemu::poll_lanes(gfxemu::kActiveLanes, predicate, site);
        return votes >> (gfxemu::lane_id() & -Size) & ~0ull >> (64 - Size);
    }
    __device__ int any(int predicate, GFXEMU_SITE) const { return ballot(predicate, site) != 0; }
    __device__ int all(int predicate, GFXEMU_SITE) const { return ballot(!predicate, site) == 0; }
#endif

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
template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_group& parent) {
    return thread_block_tile<Size>(parent.size());
}
__device__ inline void sync(const thread_group& group, GFXEMU_SITE) { group.sync(site); }

}  // namespace cooperative_groups
