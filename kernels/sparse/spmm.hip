// The host side of SpMM: chooses the team's shape for a problem, and launches the kernels.
#include "spmm.h"

#include <algorithm>

#include "spmm_arguments.h"
#include "spmm_kernels.h"

namespace gfx::sparse {
namespace {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int ceil_log2(int64_t value) { return value <= 1 ? 0 : 1 + ceil_log2(ceil_div(value, 2)); }

constexpr int kWavefrontLog2 = ceil_log2(kWavefront);
constexpr int kEntriesPerLane = 4;
constexpr int64_t kMaxBlocks = 1 << 22;  // AMD counts a grid's threads in 32 bits
constexpr int64_t kMaxGridHeight = 65535;
static_assert(kOriginUnit % (kPiecesPerBlock * kPieceLength) == 0, "no block may straddle the origin");

// A team is as wide as the columns need, then as deep as the entries need, within one wavefront.
Plan make_plan(int64_t column_lanes, int64_t entry_lanes) {
    Plan plan = {};
    plan.column_lanes_log2 = std::min(ceil_log2(column_lanes), kWavefrontLog2);
    plan.team_log2 = std::min(plan.column_lanes_log2 + ceil_log2(entry_lanes), kWavefrontLog2);
    return plan;
}

struct Range {
    int64_t first, end;

    int64_t size() const { return end - first; }
    Range in_units_of(int unit) const { return {first / unit, ceil_div(end, unit)}; }
};

Range blocks_for(Range teams, const Plan& plan) { return teams.in_units_of(kBlockSize >> plan.team_log2); }

// Tiles and batches vary slowest, so that the part of B in use stays in the cache.
template <class Launch> void for_each_grid(Plan plan, Range blocks, Range column_slots, Range batches, Launch launch) {
    const Range tiles = column_slots.in_units_of(1 << plan.column_lanes_log2);
    for (plan.first_batch = batches.first; plan.first_batch < batches.end; plan.first_batch += kMaxGridHeight)
        for (plan.first_tile = tiles.first; plan.first_tile < tiles.end; plan.first_tile += kMaxGridHeight)
            for (plan.first_block = blocks.first; plan.first_block < blocks.end; plan.first_block += kMaxBlocks)
                launch(dim3(std::min(blocks.end - plan.first_block, kMaxBlocks),
                            std::min(tiles.end - plan.first_tile, kMaxGridHeight),
                            std::min(batches.end - plan.first_batch, kMaxGridHeight)),
                       plan);
}

// The parts of the problem from its origin on.
struct Extent {
    Range rows, columns, entries, dense_columns, batches;

    explicit Extent(const Problem& p)
        : rows{p.origin.row, p.a.rows},
          columns{p.origin.column, p.a.columns},
          entries{p.origin.entry, p.a.entries},
          dense_columns{p.origin.dense_column, p.c.columns},
          batches{p.origin.batch, p.c.count} {}
};

template <class T> DenseView<T> view_of(const DenseBatch& m, Operation operation) {
    const bool by_rows = (m.order == Order::row) == (operation == Operation::none);
    return {static_cast<T*>(m.values), by_rows ? m.leading_dimension : 1, by_rows ? 1 : m.leading_dimension,
            m.count == 1 ? 0 : m.stride};
}

template <class T> CsrView<T> view_of(const CsrBatch& a, const Origin& origin) {
    return {{a.offsets, a.offset_type == Type::int64},
            {a.indices, a.index_type == Type::int64},
            static_cast<const T*>(a.values),
            origin.row,
            a.rows,
            a.count == 1 ? 0 : a.offsets_stride,
            a.count == 1 ? 0 : a.entries_stride,
            int(a.base)};
}

template <class T> Scalar<T> scalar_of(const void* address, bool on_device) {
    if (on_device) return {T{}, static_cast<const T*>(address)};
    T value;
    __builtin_memcpy(&value, address, sizeof value);
    return {value, nullptr};
}

template <int kColumns, class T> bool is_packed(const DenseView<T>& m, int64_t n) {
    return m.column_stride == 1 && n % kColumns == 0 && m.row_stride % kColumns == 0 &&
           m.batch_stride % kColumns == 0 && reinterpret_cast<uintptr_t>(m.values) % alignof(Pack<T, kColumns>) == 0;
}

template <bool kPackedB, class In, class Out>
void gather(const Operands<In, Out>& x, const Extent& all, hipStream_t stream) {
    const Range slots = all.dense_columns.in_units_of(kLaneColumns<In>);
    // Where B's columns lie far apart, lanes gain nothing from sharing a row of it.
    const int64_t column_lanes = x.b.column_stride == 1 ? slots.size() : 1;
    // A wide team keeps enough loads in flight by itself, and sharing its row only adds shuffles.
    const Plan rows = make_plan(column_lanes, all.entries.size() / all.rows.size() / kEntriesPerLane / column_lanes);
    const Plan pieces = make_plan(column_lanes, kWavefront);

    for_each_grid(rows, blocks_for(all.rows, rows), slots, all.batches,
                  [&](dim3 grid, Plan plan) { multiply_rows<kPackedB><<<grid, kBlockSize, 0, stream>>>(x, plan); });
    if (all.entries.size() <= kPieceLength) return;
    for_each_grid(pieces, all.entries.in_units_of(kPiecesPerBlock * kPieceLength), slots, all.batches,
                  [&](dim3 grid, Plan plan) { add_long_rows<kPackedB><<<grid, kBlockSize, 0, stream>>>(x, plan); });
}

template <class In, class Out> void scatter(const Operands<In, Out>& x, const Extent& all, hipStream_t stream) {
    const int64_t column_lanes = x.c.column_stride == 1 ? all.dense_columns.size() : 1;
    const Plan outputs = make_plan(column_lanes, 1);
    for_each_grid(outputs, blocks_for(all.columns, outputs), all.dense_columns, all.batches, [&](dim3 grid, Plan plan) {
        scale_rows<<<grid, kBlockSize, 0, stream>>>(x.c, x.beta, x.m, x.n, plan);
    });
    if (all.entries.size() == 0) return;
    const Plan rows = make_plan(column_lanes, all.entries.size() / all.rows.size() / kEntriesPerLane);
    for_each_grid(rows, blocks_for(all.rows, rows), all.dense_columns, all.batches,
                  [&](dim3 grid, Plan plan) { scatter_rows<<<grid, kBlockSize, 0, stream>>>(x, plan); });
}

Status status_of(hipError_t error) { return error == hipSuccess ? Status::success : Status::device_error; }

template <class In, class Out> Status multiply(const Problem& p, hipStream_t stream) {
    if (is_empty(p.c) || p.c.count == 0) return Status::success;
    Operands<In, Out> x;
    x.a = view_of<In>(p.a, p.origin);
    x.b = view_of<const In>(p.b, p.operation_b);
    x.c = view_of<Out>(p.c, Operation::none);
    x.alpha = scalar_of<Out>(p.alpha, p.scalars_on_device);
    x.beta = scalar_of<Out>(p.beta, p.scalars_on_device);
    x.m = p.c.rows;
    x.n = p.c.columns;
    x.conjugate_a = p.operation_a == Operation::conjugate_transpose;
    x.conjugate_b = p.operation_b == Operation::conjugate_transpose;
    x.packed_c = is_packed<kLaneColumns<In>>(x.c, x.n);

    if (p.operation_a != Operation::none) scatter(x, Extent(p), stream);
    else if (is_packed<kLaneColumns<In>>(x.b, x.n)) gather<true>(x, Extent(p), stream);
    else gather<false>(x, Extent(p), stream);
    return status_of(hipPeekAtLastError());
}

}  // namespace

Status sparse_spmm(const Problem* problem, hipStream_t stream) {
    if (!problem) return Status::invalid_pointer;
    const Problem& p = *problem;
    if (const Status refusal = check_arguments(p); refusal != Status::success) return refusal;

    const auto types_are = [&](Type input, Type output) { return p.a.type == input && p.c.type == output; };
    if (types_are(Type::float32, Type::float32)) return multiply<float, float>(p, stream);
    if (types_are(Type::float64, Type::float64)) return multiply<double, double>(p, stream);
    if (types_are(Type::complex64, Type::complex64)) return multiply<Complex<float>, Complex<float>>(p, stream);
    if (types_are(Type::complex128, Type::complex128)) return multiply<Complex<double>, Complex<double>>(p, stream);
    if (types_are(Type::float16, Type::float32)) return multiply<Half, float>(p, stream);
    if (types_are(Type::bfloat16, Type::float32)) return multiply<BFloat16, float>(p, stream);
    if (types_are(Type::int8, Type::int32)) return multiply<int8_t, int32_t>(p, stream);
    if (types_are(Type::int8, Type::float32)) return multiply<int8_t, float>(p, stream);
#define GFX_DISPATCH(dtype, T) if (types_are(Type::dtype, Type::float32)) return multiply<T, float>(p, stream);
    GFX_FP8_TYPES(GFX_DISPATCH)
#undef GFX_DISPATCH
    return Status::not_implemented;
}

Status sparse_spmm_capture(const Problem* problem, hipGraphExec_t* graph) {
    if (!graph) return Status::invalid_pointer;
    hipStream_t stream;
    if (hipStreamCreate(&stream) != hipSuccess) return Status::device_error;
    hipGraph_t captured = nullptr;
    Status status = status_of(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    if (status == Status::success) {
        status = sparse_spmm(problem, stream);
        if (hipStreamEndCapture(stream, &captured) != hipSuccess) status = Status::device_error;
    }
    if (status == Status::success) status = status_of(hipGraphInstantiate(graph, captured, nullptr, nullptr, 0));
    if (captured) (void)hipGraphDestroy(captured);
    (void)hipStreamDestroy(stream);
    return status;
}

Status sparse_graph_launch(hipGraphExec_t graph) { return status_of(hipGraphLaunch(graph, nullptr)); }
Status sparse_graph_destroy(hipGraphExec_t graph) { return status_of(hipGraphExecDestroy(graph)); }

}  // namespace gfx::sparse
