# The fields that the SpMM driver reads. Names and enum members are spelled as rocSPARSE spells them,
# so that one driver runs both projects' files. The numbers only need to differ within an enum.
Datatypes:
  - index: { attr: { i32: 0, i64: 1 } }
  - precision:
      attr: { i8_r: 0, i32_r: 1, f16_r: 2, bf16_r: 3, f32_r: 4, f64_r: 5, f32_c: 6, f64_c: 7 }
  - operation:
      attr:
        rocsparse_operation_none: 0
        rocsparse_operation_transpose: 1
        rocsparse_operation_conjugate_transpose: 2
  - order: { attr: { rocsparse_order_row: 0, rocsparse_order_column: 1 } }
  - base: { attr: { rocsparse_index_base_zero: 0, rocsparse_index_base_one: 1 } }
  - source: { attr: { rocsparse_matrix_random: 0, rocsparse_matrix_file_mtx: 1 } }
  - plain: rocsparse_operation_none
    transposed: rocsparse_operation_transpose
    conjugated: rocsparse_operation_conjugate_transpose
    by_row: rocsparse_order_row
    by_column: rocsparse_order_column
    from_zero: rocsparse_index_base_zero
    from_one: rocsparse_index_base_one
    random: rocsparse_matrix_random
    file: rocsparse_matrix_file_mtx

Arguments:
  - { category: c_char*16, function: c_char*32 }
  - { M: c_int, N: c_int, K: c_int, matrix: source, filename: c_char*64 }
  - { a_type: precision, c_type: precision, index_type_I: index, index_type_J: index, baseA: base }
  - { batch_count_A: c_int, batch_count_B: c_int, batch_count_C: c_int }
  - { alpha: c_double, alphai: c_double, beta: c_double, betai: c_double }
  - { transA: operation, transB: operation, orderB: order, orderC: order }
  - { ld_multiplier_B: c_int, ld_multiplier_C: c_int }
  - { rand_gen_min: c_double, rand_gen_max: c_double, graph_test: c_bool }

Dictionary lists to expand: [shape, batches, precision, indices]

Defaults: {
  category: quick, function: spmm_batched_csr,
  M: 0, N: 0, K: 0, matrix: random, filename: "*",
  a_type: f32_r, c_type: f32_r, index_type_I: i32, index_type_J: i32, baseA: from_zero,
  batch_count_A: 1, batch_count_B: 1, batch_count_C: 1,
  alpha: -2.0, alphai: 0.75, beta: 3.0, betai: -1.25,
  transA: plain, transB: plain, orderB: by_row, orderC: by_row,
  ld_multiplier_B: 1, ld_multiplier_C: 2,
  rand_gen_min: -100.0, rand_gen_max: 100.0, graph_test: false,
}
