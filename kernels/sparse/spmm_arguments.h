// Refuses a problem that the kernels cannot run, before anything is launched.
#pragma once

#include "spmm.h"

namespace gfx::sparse {

template <class Enum> bool is_at_most(Enum value, Enum last) { return uint64_t(value) <= uint64_t(last); }

// A line is what lies contiguous in memory: a row in row order, a column in column order.
inline int64_t line_length(const DenseBatch& m) { return m.order == Order::row ? m.columns : m.rows; }
inline int64_t line_count(const DenseBatch& m) { return m.order == Order::row ? m.rows : m.columns; }
inline bool is_empty(const DenseBatch& m) { return m.rows == 0 || m.columns == 0; }

inline bool has_valid_sizes(const DenseBatch& m) {
    return m.rows >= 0 && m.columns >= 0 && m.leading_dimension >= line_length(m) && m.count >= 0 && m.stride >= 0;
}

inline bool has_valid_sizes(const CsrBatch& a) {
    const auto fits = [&](int64_t size, Type type) { return size >= 0 && (type != Type::int32 || size <= INT32_MAX); };
    return a.rows >= 0 && fits(a.columns, a.index_type) && fits(a.entries, a.offset_type) &&
           (a.entries == 0 || (a.rows > 0 && a.columns > 0)) && a.count >= 0 && a.offsets_stride >= 0 &&
           a.entries_stride >= 0;
}

inline bool shapes_agree(const Problem& p) {
    const bool flip_a = p.operation_a != Operation::none, flip_b = p.operation_b != Operation::none;
    return (flip_a ? p.a.columns : p.a.rows) == p.c.rows && (flip_b ? p.b.rows : p.b.columns) == p.c.columns &&
           (flip_a ? p.a.rows : p.a.columns) == (flip_b ? p.b.columns : p.b.rows);
}

// (1, n, n), (n, 1, n) or (n, n, n).
inline bool batch_counts_agree(const Problem& p) {
    const int64_t n = p.c.count;
    return (p.a.count == 1 && p.b.count == n) || (p.a.count == n && (p.b.count == 1 || p.b.count == n));
}

// Outputs may follow one another, or stand side by side within the leading dimension.
inline bool outputs_overlap(const DenseBatch& c) {
    if (c.count < 2 || is_empty(c)) return false;
    if (c.stride < line_length(c)) return true;
    const bool in_sequence = (c.stride - line_length(c)) / c.leading_dimension >= line_count(c) - 1;
    const bool side_by_side = (c.leading_dimension - line_length(c)) / c.stride >= c.count - 1;
    return !in_sequence && !side_by_side;
}

inline bool has_valid_origin(const Problem& p) {
    const auto within = [](int64_t first, int64_t size) { return first == 0 || (0 < first && first < size && first % kOriginUnit == 0); };
    return within(p.origin.row, p.a.rows) && within(p.origin.column, p.a.columns) && within(p.origin.entry, p.a.entries) &&
           within(p.origin.dense_column, p.c.columns) && within(p.origin.batch, p.c.count);
}

inline Status check_arguments(const Problem& p) {
    for (Operation operation : {p.operation_a, p.operation_b})
        if (!is_at_most(operation, Operation::conjugate_transpose)) return Status::invalid_value;
    for (Type type : {p.a.offset_type, p.a.index_type, p.a.type, p.b.type, p.c.type})
        if (!is_at_most(type, Type::float8_e5m2fnuz)) return Status::invalid_value;
    if (!is_at_most(p.b.order, Order::column) || !is_at_most(p.c.order, Order::column)) return Status::invalid_value;
    if (p.a.base != 0 && p.a.base != 1) return Status::invalid_value;

    if (!has_valid_sizes(p.a) || !has_valid_sizes(p.b) || !has_valid_sizes(p.c)) return Status::invalid_size;
    if (!shapes_agree(p)) return Status::invalid_size;
    if (!batch_counts_agree(p) || outputs_overlap(p.c) || !has_valid_origin(p)) return Status::invalid_value;

    if (!p.alpha || !p.beta) return Status::invalid_pointer;
    if (p.c.count > 0) {
        if ((p.a.rows > 0 && !p.a.offsets) || (p.a.entries > 0 && (!p.a.indices || !p.a.values)))
            return Status::invalid_pointer;
        if ((!is_empty(p.b) && !p.b.values) || (!is_empty(p.c) && !p.c.values)) return Status::invalid_pointer;
    }

    const bool indices_supported = p.a.offset_type == Type::int64
                                       ? p.a.index_type == Type::int32 || p.a.index_type == Type::int64
                                       : p.a.offset_type == Type::int32 && p.a.index_type == Type::int32;
    return indices_supported && p.a.type == p.b.type ? Status::success : Status::not_implemented;
}

}  // namespace gfx::sparse
