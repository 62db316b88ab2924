// Reduces each segment of an input, at memory speed whatever the segments' lengths.
//
// reduce_segments gives each wave a batch of segments. It takes the shortest with one lane each, then longer
// ones with eight lanes, then with all of them. A segment longer than a piece is only cut up and queued:
// reduce_pieces spreads the pieces over the whole GPU, and combine_pieces reduces each segment's partial
// results in a fixed order, so a result never depends on timing.
#pragma once

#include "../common/grid.h"
#include "range_reduce.h"

namespace gfx {

// Segment i is items offsets[i] to offsets[i + 1] - 1. The offsets ascend, and end at or before `items`.
struct Segments {
    const void* offsets;
    bool wide;  // int64_t offsets, otherwise int32_t
    int64_t count, items;
    int64_t first;  // the segments before this one are left alone

    __device__ int64_t offset(int64_t index) const {
        return wide ? static_cast<const int64_t*>(offsets)[index] : static_cast<const int32_t*>(offsets)[index];
    }
};

template <class Value> struct StoreResult {
    Value* results;
    __device__ void operator()(int64_t segment, int64_t, Value value) const { results[segment] = value; }
};

namespace segmented {

constexpr int kBlockThreads = 128;
constexpr int kBlockWaves = kBlockThreads / kWavefront;
constexpr int kGroupLanes = 8;
constexpr int kBytesPerLane = 128;       // a segment gets more lanes when each would read more than this
constexpr int kBatchBytes = 32 << 10;    // what a wave's batch of segments should hold
constexpr int kMinPieceBytes = 32 << 10;
constexpr int kPiecesPerUnit = 1024;     // pieces grow to keep their number near this, per compute unit
constexpr int kPiecesPerSegment = 8192;  // enough to fill a GPU; one wave queues them all, and combines them
constexpr int kBlocksPerUnit = 64;
constexpr int kMaxValueBytes = 16;

struct Piece {
    int64_t begin, end;
};

struct LongSegment {
    int64_t segment;
    unsigned first_piece, pieces;
};

struct alignas(16) QueueLengths {
    unsigned pieces, long_segments;
};

// Lives in the caller's scratch memory.
struct Queue {
    int piece_shift;  // pieces are cut at multiples of 1 << piece_shift
    QueueLengths* lengths;
    LongSegment* long_segments;
    Piece* pieces;
    void* partials;
};

// Each long segment adds at most one piece to those of the whole input.
inline int64_t max_long_segments(int units) { return int64_t{units} * kPiecesPerUnit; }
inline int64_t max_pieces(int units) { return 2 * max_long_segments(units) + 1; }

inline Queue make_queue(void* scratch, int64_t items, int item_bytes, int units) {
    Queue queue = {0, static_cast<QueueLengths*>(scratch)};
    while (int64_t{item_bytes} << queue.piece_shift < kMinPieceBytes ||
           items >> queue.piece_shift > max_long_segments(units))
        ++queue.piece_shift;
    queue.long_segments = reinterpret_cast<LongSegment*>(queue.lengths + 1);
    queue.pieces = reinterpret_cast<Piece*>(queue.long_segments + max_long_segments(units));
    queue.partials = queue.pieces + max_pieces(units);
    return queue;
}

__device__ inline int64_t grid_wave() { return int64_t{blockIdx.x} * kBlockWaves + wave_index(); }

// The whole wave queues the segment of each lane that has a long one.
__device__ inline void queue_long_segments(Queue queue, bool is_long, int64_t segment, int64_t begin, int64_t end) {
    for (LaneMask owners = __ballot(is_long); owners; owners &= owners - 1) {
        const int owner = lowest_lane(owners);
        const Piece whole = shuffle(Piece{begin, end}, owner);
        int shift = queue.piece_shift;
        while ((whole.end - whole.begin) >> shift > kPiecesPerSegment) ++shift;
        const unsigned count = ((whole.end - 1) >> shift) - (whole.begin >> shift) + 1;
        unsigned first = 0;
        if (lane_index() == owner) {
            first = atomicAdd(&queue.lengths->pieces, count);
            queue.long_segments[atomicAdd(&queue.lengths->long_segments, 1u)] = {segment, first, count};
        }
        first = shuffle(first, owner);
#pragma unroll 1
        for (unsigned i = lane_index(); i < count; i += kWavefront) {
            const int64_t cut = ((whole.begin >> shift) + i) << shift;
            queue.pieces[first + i] = {max(cut, whole.begin), min(cut + (int64_t{1} << shift), whole.end)};
        }
    }
}

// Every (1 << spacing_shift)-th lane owns a segment.
template <class Input, class Value, class Op, class Output>
__global__ void __launch_bounds__(kBlockThreads)
    reduce_segments(Input input, Segments segments, Op op, Value identity, Output output, Queue queue,
                    int spacing_shift, int items_per_lane) {
    const int64_t segment = segments.first + ((grid_wave() * kWavefront + lane_index()) >> spacing_shift);
    if (segment - (lane_index() >> spacing_shift) >= segments.count) return;
    const bool owns = (lane_index() & ((1 << spacing_shift) - 1)) == 0 && segment < segments.count;
    const int64_t begin = owns ? segments.offset(segment) : 0;
    const int64_t length = owns ? segments.offset(segment + 1) - begin : 0;
    const bool is_long = length > int64_t{1} << queue.piece_shift;
    queue_long_segments(queue, is_long, segment, begin, begin + length);

    // A lane on its own uses memory well only if it can load whole packs.
    constexpr bool kSingleLanes = std::is_pointer_v<Input>;
    const bool alone = length <= (kSingleLanes ? items_per_lane : 0);
    Value result = identity;
    if constexpr (kSingleLanes) result = range_reduce(Warp{1}, input, begin, alone ? begin + length : begin, op, identity);

    bool pending = !alone && !is_long;
#pragma unroll 1
    for (Warp warp = {kGroupLanes}; __any(pending); warp.width = kWavefront) {
        const bool fits = warp.width == kWavefront || length <= kGroupLanes * items_per_lane;
#pragma unroll 1
        for (LaneMask owners = warp.ballot(pending && fits); __any(owners != 0); owners &= owners - 1) {
            const int owner = owners ? lowest_lane(owners) : 0;
            const Piece range = warp.broadcast(Piece{begin, owners ? begin + length : begin}, owner);
            const Value total = warp.broadcast(range_reduce(warp, input, range.begin, range.end, op, identity), 0);
            if (owners && warp.rank() == owner) result = total;
        }
        pending = pending && !fits;
    }
    if (owns && !is_long) output(segment, begin, result);
}

template <class Input, class Value, class Op>
__global__ void __launch_bounds__(kBlockThreads) reduce_pieces(Input input, Op op, Value identity, Queue queue) {
    const int64_t count = queue.lengths->pieces;
    for (int64_t i = grid_wave(); i < count; i += gridDim.x * kBlockWaves) {
        const Piece piece = queue.pieces[i];
        const Value total = range_reduce(Warp{}, input, piece.begin, piece.end, op, identity);
        if (lane_index() == 0) static_cast<Value*>(queue.partials)[i] = total;
    }
}

template <class Value, class Op, class Output>
__global__ void __launch_bounds__(kBlockThreads)
    combine_pieces(Segments segments, Op op, Value identity, Output output, Queue queue) {
    const int64_t count = queue.lengths->long_segments;
    for (int64_t i = grid_wave(); i < count; i += gridDim.x * kBlockWaves) {
        const LongSegment queued = queue.long_segments[i];
        const Value* partials = static_cast<const Value*>(queue.partials);
        const int64_t first = queued.first_piece;  // not added to the pointer: clang 21 crashes on a range from 0
        const Value total = range_reduce(Warp{}, partials, first, first + queued.pieces, op, identity);
        if (lane_index() == 0) output(queued.segment, segments.offset(queued.segment), total);
    }
}

inline int compute_units() {
    int device = 0, units = 1;  // if either call fails, so will the launch, with the same error
    if (hipGetDevice(&device) == hipSuccess)
        static_cast<void>(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device));
    return units;
}

}  // namespace segmented

inline int64_t segmented_reduce_scratch_bytes() {
    using namespace segmented;
    const int units = compute_units();
    return sizeof(QueueLengths) + max_long_segments(units) * sizeof(LongSegment) +
           max_pieces(units) * (sizeof(Piece) + kMaxValueBytes);
}

// Calls output(segment, its first offset, result) for every segment; an empty one's result is `identity`.
// `item_bytes` is what reading one item costs, and only tunes how the work is shared out.
template <class Input, class Value, class Op, class Output>
hipError_t segmented_reduce(Input input, int item_bytes, Segments segments, Op op, Value identity, Output output,
                            void* scratch, hipStream_t stream = nullptr) {
    using namespace segmented;
    static_assert(sizeof(Value) <= kMaxValueBytes);
    const int64_t count = segments.count - segments.first;
    if (count == 0) return hipSuccess;
    const int units = compute_units();
    const Queue queue = make_queue(scratch, segments.items, item_bytes, units);
    const bool may_queue = segments.items > int64_t{1} << queue.piece_shift;
    if (may_queue)
        if (const hipError_t error = hipMemsetAsync(queue.lengths, 0, sizeof(QueueLengths), stream)) return error;

    int spacing_shift = 0;
    const int64_t mean_items = segments.items / count;
    while (1 << spacing_shift < kWavefront && mean_items > (kBatchBytes / item_bytes / kWavefront) << spacing_shift)
        ++spacing_shift;
    const unsigned blocks = blocks_for(count << spacing_shift, kBlockThreads);
    reduce_segments<<<blocks, kBlockThreads, 0, stream>>>(input, segments, op, identity, output, queue, spacing_shift,
                                                          kBytesPerLane / item_bytes);
    if (may_queue) {
        reduce_pieces<<<units * kBlocksPerUnit, kBlockThreads, 0, stream>>>(input, op, identity, queue);
        combine_pieces<<<units * 8, kBlockThreads, 0, stream>>>(segments, op, identity, output, queue);
    }
    return hipGetLastError();
}

}  // namespace gfx
