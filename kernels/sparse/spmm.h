// Batched CSR SpMM: C[i] = alpha * op(A[i]) * op(B[i]) + beta * C[i]. spmm.py mirrors these declarations.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

namespace gfx::sparse {

enum class Status : int { success, invalid_pointer, invalid_size, invalid_value, not_implemented, device_error };
enum class Type : int64_t {
    int8, int32, int64, float16, bfloat16, float32, float64, complex64, complex128,
    float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz,
};
enum class Operation : int64_t { none, transpose, conjugate_transpose };
enum class Order : int64_t { row, column };

// Shapes are as stored, before op(). Strides are in elements, and are ignored in a batch of one.
struct CsrBatch {
    const void *offsets, *indices, *values;
    Type offset_type, index_type, type;
    int64_t rows, columns;
    int64_t entries;  // of the fullest matrix
    int64_t base;
    int64_t count, offsets_stride, entries_stride;
};

struct DenseBatch {
    void* values;
    Type type;
    Order order;
    int64_t rows, columns, leading_dimension;
    int64_t count, stride;
};

// Where the work starts. What lies before is neither read nor written, and need not exist, so a test can
// reach the far corner of a huge problem. Each is a multiple of kOriginUnit.
struct Origin {
    int64_t row, column, entry;  // of A, as stored
    int64_t dense_column;        // of C
    int64_t batch;
};
constexpr int kOriginUnit = 4096;

struct Problem {
    CsrBatch a;
    DenseBatch b, c;
    Operation operation_a, operation_b;
    const void *alpha, *beta;  // of C's type, which is also the type of the sums
    int64_t scalars_on_device;
    Origin origin;
};

// Only enqueues work: no allocation, workspace or synchronisation, so a graph can capture it.
extern "C" Status sparse_spmm(const Problem* problem, hipStream_t stream);

extern "C" Status sparse_spmm_capture(const Problem* problem, hipGraphExec_t* graph);
extern "C" Status sparse_graph_launch(hipGraphExec_t graph);
extern "C" Status sparse_graph_destroy(hipGraphExec_t graph);

}  // namespace gfx::sparse
