# Batched CSR SpMM in rocSPARSE's test format. `gfxmatrix cases tests/sparse/cases/spmm.yaml` lists the cases.
include: declarations.yaml

Definitions:
  - &every_precision
    - { a_type: [f16_r, bf16_r, f32_r], c_type: f32_r }
    - { a_type: i8_r, c_type: [i32_r, f32_r] }
    - { a_type: f64_r, c_type: f64_r }
    - { a_type: f32_c, c_type: f32_c }
    - { a_type: f64_c, c_type: f64_c }
  - &every_batch_mode
    - { batch_count_A: 1, batch_count_B: 4, batch_count_C: 4 }
    - { batch_count_A: 3, batch_count_B: 1, batch_count_C: 3 }
    - &all_differ { batch_count_A: 2, batch_count_B: 2, batch_count_C: 2 }

Tests:
  - category: quick
    precision: *every_precision
    batches: *every_batch_mode
    shape: { M: 19, N: 6, K: 30 }
    transA: [plain, conjugated]
    transB: conjugated
    orderC: by_column

  - category: quick
    precision: *every_precision
    batches: *all_differ
    shape: { matrix: file, filename: ["arrow*"], N: 8 }
    baseA: from_one
    graph_test: true

  - category: quick
    function: spmm_batched_csr_bad_arg
    precision: *every_precision

  - category: pre_checkin
    precision: *every_precision
    batches: *all_differ
    shape:
      - { M: 210, K: 333, N: 15..17 }
      - { matrix: file, filename: arrow12, N: 40 }
    indices:
      - { index_type_I: i64, index_type_J: i32, baseA: from_one }
      - { index_type_I: i64, index_type_J: i64 }
    transA: [plain, transposed]
    orderB: [by_row, by_column]

  # These two matrices have no file: matrices/shapes.csv gives their sizes, and they are generated.
  - category: nightly
    precision: *every_precision
    batches: *every_batch_mode
    shape: { matrix: file, filename: [tall, wide], N: 8 }
    transA: [plain, conjugated]

  # The last rows of both B and C lie past element 2^32.
  - category: stress
    precision: { a_type: [f16_r, f32_r] }
    shape: { M: 900, N: 2, K: 900 }
    transA: [plain, transposed]
    ld_multiplier_B: 2400000
    ld_multiplier_C: 2400000
