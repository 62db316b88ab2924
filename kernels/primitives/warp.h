// Reduce and scan across a logical warp: `width` neighbouring lanes, a power of two up to the wavefront.
// Values are combined in lane order, so the operator need only be associative. Every lane must make the call.
// Shuffles span the wavefront, and what comes from another logical warp is dropped: narrow ones are slow on CUDA.
#pragma once

#include "../common/wave.h"

namespace gfx {

struct Warp {
    int width = kWavefront;

    __device__ int rank() const { return lane_index() & (width - 1); }

    template <class T> __device__ T broadcast(T value, int from_rank) const {
        return shuffle(value, lane_index() - rank() + from_rank);
    }

    // The votes of this logical warp, with rank 0 in bit 0.
    __device__ LaneMask ballot(bool vote) const {
        return LaneMask(__ballot(vote)) >> (lane_index() - rank()) & first_lanes(width);
    }

    // Each lane gets the reduction from itself up to rank `valid` - 1; so rank 0 gets the whole.
    template <class T, class Op> __device__ T reduce(T value, Op op, int valid) const {
        for (int distance = 1; distance < width; distance *= 2) {
            const T right = shuffle_down(value, distance);
            if (rank() + distance < valid) value = op(value, right);
        }
        return value;
    }

    // Each lane gets the reduction from rank `first` up to itself.
    template <class T, class Op> __device__ T inclusive_scan(T value, Op op, int first = 0) const {
        for (int distance = 1; distance < width; distance *= 2) {
            const T left = shuffle_up(value, distance);
            if (rank() - distance >= first) value = op(left, value);
        }
        return value;
    }

    template <class T, class Op> __device__ T exclusive_scan(T value, T initial, Op op, int first = 0) const {
        const T before = shuffle_up(inclusive_scan(value, op, first), 1);
        return rank() == first ? initial : op(initial, before);
    }

    // A segment runs from a lane whose `head` is set to the next such lane. Rank 0 always starts one.
    __device__ int segment_begin(bool head) const { return highest_lane((ballot(head) & first_lanes(rank() + 1)) | 1); }

    __device__ int segment_end(bool head, int valid) const {
        const LaneMask later = ballot(head) & ~first_lanes(rank() + 1);
        return later ? min(lowest_lane(later), valid) : valid;
    }

    // The result is in each segment's head.
    template <class T, class Op> __device__ T segmented_reduce(T value, bool head, Op op, int valid) const {
        return reduce(value, op, segment_end(head, valid));
    }

    template <class T, class Op> __device__ T segmented_inclusive_scan(T value, bool head, Op op) const {
        return inclusive_scan(value, op, segment_begin(head));
    }

    template <class T, class Op> __device__ T segmented_exclusive_scan(T value, bool head, T initial, Op op) const {
        return exclusive_scan(value, initial, op, segment_begin(head));
    }
};

}  // namespace gfx
