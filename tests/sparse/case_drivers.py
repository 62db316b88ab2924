"""Runs rocSPARSE's spmm_batched_csr cases on our kernel.

It checks more than rocSPARSE's driver: each batch has its own values of A, and the reference is 64-bit.
"""

from functools import partial

import ml_dtypes
import numpy as np
import pytest

from kernels.sparse.spmm import Operation, Order, SpmmError, captured_spmm, spmm
from tests.sparse.operands import Layout, random_pattern
from tests.sparse.product import Product, Settings

TYPES = {
    "i32": np.int32,
    "i64": np.int64,
    "i8_r": np.int8,
    "i32_r": np.int32,
    "f16_r": np.float16,
    "bf16_r": ml_dtypes.bfloat16,
    "f32_r": np.float32,
    "f64_r": np.float64,
    "f32_c": np.complex64,
    "f64_c": np.complex128,
}


def spmm_tests(cases):
    @cases.driver("spmm_batched_csr", memory=lambda case: memory(case, cases.matrix(case)))
    def multiply(case, kernels, rng, assert_close):
        matrix = cases.matrix(case)
        rows, columns, entries = stored_size(case, matrix)
        pattern = matrix.load() if matrix else random_pattern(rng, rows, columns, entries)
        patterns, settings = [pattern] * case["batch_count_A"], settings_of(case, rows, columns)
        product = Product(kernels, rng, assert_close, TYPES[case["a_type"]], patterns, settings)
        assert len(product.c_values) == case["batch_count_C"], "the case's batch counts are not a valid mode"
        run = partial(run_in_graph if case["graph_test"] else spmm, kernels)
        results = []
        for scalars_on_device in (False, True):
            run(product.upload(scalars_on_device=scalars_on_device))
            results.append(product.c.read())
        product.assert_result(*results)

    @cases.driver("spmm_batched_csr_bad_arg")
    def refuse(case, kernels, rng, assert_close):
        patterns = [random_pattern(rng, 4, 4, 6)] * 10
        product = Product(kernels, rng, assert_close, TYPES[case["a_type"]], patterns, Settings(count_b=10))
        problem = product.upload()
        for counts in [(1, 10, 5), (10, 1, 5), (10, 10, 5)]:
            problem.a.count, problem.b.count, problem.c.count = counts
            with pytest.raises(SpmmError, match="invalid_value"):
                spmm(kernels, problem)

    return cases.tests()


def run_in_graph(kernels, problem):
    with captured_spmm(kernels, problem) as replay:
        replay()


def member(enum, case, field):
    return enum[case[field].removeprefix(f"rocsparse_{enum.__name__.lower()}_")]


def stored_size(case, matrix):
    """A's rows, columns and entries. A random A is as dense as rocSPARSE makes it."""
    if matrix:
        return matrix.size()
    assert case["matrix"] == "rocsparse_matrix_random", f"this driver cannot make a {case['matrix']}"
    rows, columns = case["M"], case["K"]
    if member(Operation, case, "transA") != Operation.none:
        rows, columns = columns, rows
    if max(rows, columns) < 32:
        return rows, columns, min(max(rows * columns // 4, rows), rows * columns)
    return rows, columns, 2 * min(rows, columns) if max(rows, columns) > 1000 else rows * columns // 50


def inner_sizes(case, rows, columns):
    """M and K. A file's shape overrides the case's."""
    return (rows, columns) if member(Operation, case, "transA") == Operation.none else (columns, rows)


def settings_of(case, rows, columns):
    def layout(name, shape):
        order = member(Order, case, f"order{name}")
        return Layout(order, padding=shape[order == Order.row] * (case[f"ld_multiplier_{name}"] - 1))

    (m, k), n, operation_b = inner_sizes(case, rows, columns), case["N"], member(Operation, case, "transB")
    return Settings(
        n=n,
        count_b=case["batch_count_B"],
        alpha=complex(case["alpha"], case["alphai"]),
        beta=complex(case["beta"], case["betai"]),
        operation_a=member(Operation, case, "transA"),
        operation_b=operation_b,
        layout_b=layout("B", (k, n) if operation_b == Operation.none else (n, k)),
        layout_c=layout("C", (m, n)),
        base=int(case["baseA"] == "rocsparse_index_base_one"),
        index_types=(TYPES[case["index_type_I"]], TYPES[case["index_type_J"]]),
        output_type=TYPES[case["c_type"]],
        value_range=(case.get("rand_gen_min", 0), case.get("rand_gen_max", 1)),
        whole_numbers=case.get("convert_to_int", False),
    )


def memory(case, matrix):
    """Bytes on the device and on the host. rocSPARSE's stress cases declare none, and need 24 GiB here."""
    rows, columns, entries = stored_size(case, matrix)
    m, k = inner_sizes(case, rows, columns)
    input_size, output_size = (np.dtype(TYPES[case[name]]).itemsize for name in ("a_type", "c_type"))
    a = case["batch_count_A"] * entries * (8 + input_size)
    b = case["batch_count_B"] * k * case["N"] * input_size
    c = case["batch_count_C"] * m * case["N"] * output_size
    return 2 * a + b * case["ld_multiplier_B"] + c * case["ld_multiplier_C"], 2 * a + 8 * (
        b + c
    ) + 128 * m * case["N"]
