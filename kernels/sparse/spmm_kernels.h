// The SpMM kernels.
//
// A team of lanes takes one row of A. Some of its lanes spread over the columns of B, and the rest over the
// row's entries. So that one long row cannot hold up the grid, the entries are also cut into equal pieces,
// wherever the rows lie: multiply_rows stops at a long row's first cut, and add_long_rows adds the rest.
// A transposed A is scattered into C instead.
#pragma once

#include "spmm_views.h"

namespace gfx::sparse {

constexpr int kBlockSize = 128;
constexpr int kPieceLength = 128;  // a power of two
constexpr int kPiecesPerBlock = 32;

// Sizes are powers of two, held as their logarithms.
struct Plan {
    int column_lanes_log2, team_log2;
    int64_t first_block, first_tile, first_batch;  // a problem past the grid's limits takes several launches

    __device__ int64_t block() const { return first_block + blockIdx.x; }
    __device__ int64_t tile() const { return first_tile + blockIdx.y; }
    __device__ int64_t batch() const { return first_batch + blockIdx.z; }
    __device__ int64_t team() const { return (block() * kBlockSize + threadIdx.x) >> team_log2; }
    __device__ int column_lane() const { return threadIdx.x & ((1 << column_lanes_log2) - 1); }
    __device__ int entry_lane() const { return (threadIdx.x & ((1 << team_log2) - 1)) >> column_lanes_log2; }
    __device__ int entry_lanes() const { return 1 << (team_log2 - column_lanes_log2); }
    __device__ int64_t column_slot() const { return (tile() << column_lanes_log2) + column_lane(); }
};

template <class In, class Out> using Sums = Pack<Out, kLaneColumns<In>>;

// Entries [begin, end) of A times this lane's columns of B, summed over the team. The whole wavefront calls it.
template <bool kPackedB, class In, class Out>
__device__ inline Sums<In, Out> team_product(const Operands<In, Out>& x, const Plan& plan, int64_t begin, int64_t end) {
    constexpr int kColumns = kLaneColumns<In>;
    constexpr int kLoadsInFlight = kPackedB ? 4 : 2;
    using Inputs = Pack<In, kColumns>;
    const int64_t batch = plan.batch(), column = plan.column_slot() * kColumns;
    const int length = column < x.n ? int(end - begin) : 0, step = plan.entry_lanes();
    const In* const b = x.b.at(batch, 0, column);

    Sums<In, Out> sums = {};
    for (int first = plan.entry_lane(); first < length; first += kLoadsInFlight * step) {
        // All loads are issued before the first is used. Past the end, they repeat the lane's first entry.
        In weights[kLoadsInFlight];
        Inputs inputs[kLoadsInFlight];
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; ++i) {
            const int64_t entry = begin + (first + i * step < length ? first + i * step : first);
            const In* const source = b + x.a.column(batch, entry) * x.b.row_stride;
            weights[i] = x.a.value(batch, entry);
            if constexpr (kPackedB) {
                inputs[i] = *reinterpret_cast<const Inputs*>(source);
            } else {
#pragma unroll
                for (int j = 0; j < kColumns; ++j)
                    inputs[i].items[j] = source[column + j < x.n ? j * x.b.column_stride : 0];
            }
        }
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; ++i) {
            if (first + i * step >= length) continue;
#pragma unroll
            for (int j = 0; j < kColumns; ++j)
                sums.items[j] +=
                    convert<Out>(weights[i]) * conjugate_if(x.conjugate_b, convert<Out>(inputs[i].items[j]));
        }
    }
    // These distances stay within a team. Saying so with a width makes CUDA shuffle one team at a time.
    for (int distance = 1 << plan.column_lanes_log2; distance < 1 << plan.team_log2; distance *= 2) {
#pragma unroll
        for (Out& sum : sums.items) sum += shuffle_xor(sum, distance);
    }
    return sums;
}

// As in BLAS, C is not read when beta is 0, nor are A and B when alpha is: they may hold NaN.
template <class T> __device__ inline T scaled(T beta, const T& old) { return beta == T{} ? T{} : beta * old; }

template <bool kPackedB, class In, class Out>
__global__ __launch_bounds__(kBlockSize) void multiply_rows(Operands<In, Out> x, Plan plan) {
    constexpr int kColumns = kLaneColumns<In>;
    const int64_t batch = plan.batch(), row = plan.team(), column = plan.column_slot() * kColumns;
    const Out alpha = x.alpha.get(), beta = x.beta.get();
    int64_t begin = 0, end = 0;
    if (row < x.m && !(alpha == Out{})) {
        begin = x.a.row_start(batch, row);
        end = x.a.row_start(batch, row + 1);
    }
    if (end - begin > kPieceLength) end = (begin + kPieceLength - 1) & -kPieceLength;

    Sums<In, Out> sums = team_product<kPackedB>(x, plan, begin, end);
    if (plan.entry_lane() != 0 || row >= x.m || column >= x.n) return;
    Out* const c = x.c.at(batch, row, column);
    if (x.packed_c) {
        Sums<In, Out> old = {};
        if (!(beta == Out{})) old = *reinterpret_cast<const Sums<In, Out>*>(c);
#pragma unroll
        for (int j = 0; j < kColumns; ++j) sums.items[j] = alpha * sums.items[j] + beta * old.items[j];
        *reinterpret_cast<Sums<In, Out>*>(c) = sums;
    } else {
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
            if (column + j >= x.n) continue;
            Out& target = c[j * x.c.column_stride];
            target = alpha * sums.items[j] + scaled(beta, target);
        }
    }
}

// One thread finds the row in which each piece starts. Then whole wavefronts take the pieces of long rows.
template <bool kPackedB, class In, class Out>
__global__ __launch_bounds__(kBlockSize) void add_long_rows(Operands<In, Out> x, Plan plan) {
    constexpr int kColumns = kLaneColumns<In>;
    __shared__ int64_t piece_rows[kPiecesPerBlock];
    __shared__ int piece_lengths[kPiecesPerBlock];
    const int64_t batch = plan.batch(), column = plan.column_slot() * kColumns;
    const auto piece_start = [&](int piece) { return (plan.block() * kPiecesPerBlock + piece) * kPieceLength; };
    const Out alpha = x.alpha.get();
    if (alpha == Out{}) return;

    if (threadIdx.x < kPiecesPerBlock) {
        const int64_t start = piece_start(threadIdx.x), row = x.a.row_of(batch, start);
        const int64_t begin = x.a.row_start(batch, row), end = x.a.row_start(batch, row + 1);
        const bool in_long_row = end - begin > kPieceLength && begin <= start && start < end;
        piece_rows[threadIdx.x] = row;
        piece_lengths[threadIdx.x] = !in_long_row ? 0 : end - start < kPieceLength ? end - start : kPieceLength;
    }
    __syncthreads();

    for (int piece = wave_index(); piece < kPiecesPerBlock; piece += kBlockSize / kWavefront) {
        if (piece_lengths[piece] == 0) continue;
        const int64_t start = piece_start(piece);
        const Sums<In, Out> sums = team_product<kPackedB>(x, plan, start, start + piece_lengths[piece]);
#pragma unroll
        for (int j = 0; j < kColumns; ++j)
            if (plan.entry_lane() == 0 && column + j < x.n)
                add_atomically(x.c.at(batch, piece_rows[piece], column + j), alpha * sums.items[j]);
    }
}

// In the two kernels of the transposed product, a lane takes one column.
template <class Out> __global__ __launch_bounds__(kBlockSize) void scale_rows(DenseView<Out> c, Scalar<Out> beta,
                                                                              int64_t m, int64_t n, Plan plan) {
    if (plan.team() >= m || plan.column_slot() >= n) return;
    Out& target = *c.at(plan.batch(), plan.team(), plan.column_slot());
    target = scaled(beta.get(), target);
}

template <class In, class Out>
__global__ __launch_bounds__(kBlockSize) void scatter_rows(Operands<In, Out> x, Plan plan) {
    const int64_t batch = plan.batch(), row = plan.team(), column = plan.column_slot();
    const Out alpha = x.alpha.get();
    if (row >= x.a.rows || column >= x.n || alpha == Out{}) return;
    const Out input = alpha * conjugate_if(x.conjugate_b, convert<Out>(*x.b.at(batch, row, column)));
    const int64_t end = x.a.row_start(batch, row + 1);
    for (int64_t entry = x.a.row_start(batch, row) + plan.entry_lane(); entry < end; entry += plan.entry_lanes()) {
        const Out weight = conjugate_if(x.conjugate_a, convert<Out>(x.a.value(batch, entry)));
        add_atomically(x.c.at(batch, x.a.column(batch, entry), column), weight * input);
    }
}

}  // namespace gfx::sparse
