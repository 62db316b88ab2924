"""A small product as the far corner of one whose rows, columns, entries or batches pass 2^32.

Only the corner exists, so these take no memory, and a size or an index that is cut to 32 bits misses it.
"""

import numpy as np
import pytest

from kernels.sparse.spmm import Operation, Order, Type, spmm
from tests.sparse.operands import Layout, pattern_with_lengths
from tests.sparse.product import DTYPES

pytestmark = pytest.mark.gfx_dtypes(*DTYPES)
both_paths = pytest.mark.parametrize(
    "operation_a", [Operation.none, Operation.transpose], ids=lambda each: each.name
)

# Still far in units of blocks, tiles and pieces, and negative in 32 bits.
FAR = 2**44 - 4096
WIDE = (np.int64, np.int64)


def item_bytes(code):
    return np.dtype(Type(code).name).itemsize


@pytest.fixture
def patterns(rng):
    return lambda count=1: [pattern_with_lengths(rng, [3, 600, 0, 9], 600) for _ in range(count)]


def put_lines_before(dense, name):
    """Rows in row order, or columns in column order."""
    setattr(dense, name, getattr(dense, name) + FAR)
    dense.values -= FAR * dense.leading_dimension * item_bytes(dense.type)


def check(kernels, case, problem):
    spmm(kernels, problem)
    case.assert_result(case.c.read())


@both_paths
def test_far_rows(product, kernels, patterns, operation_a):
    case = product(patterns(), operation_a=operation_a)
    problem = case.upload()
    problem.origin.row = FAR
    problem.a.rows += FAR
    problem.a.offsets -= FAR * item_bytes(problem.a.offset_type)
    put_lines_before(problem.c if operation_a == Operation.none else problem.b, "rows")
    check(kernels, case, problem)


@both_paths
def test_far_columns(product, kernels, patterns, operation_a):
    (pattern,) = patterns()
    case = product([pattern], index_types=WIDE, operation_a=operation_a)
    problem = case.upload()
    problem.origin.column = FAR
    problem.a.columns += FAR
    problem.a.indices = kernels.to_device(pattern.indices.astype(np.int64) + FAR).pointer
    put_lines_before(problem.b if operation_a == Operation.none else problem.c, "rows")
    check(kernels, case, problem)


@both_paths
def test_far_entries(product, kernels, rng, operation_a):
    """The long row straddles a multiple of 2^32."""
    pattern = pattern_with_lengths(rng, [3, 4500, 0, 9], 4500)
    case = product([pattern], n=2, index_types=WIDE, operation_a=operation_a)
    problem = case.upload()
    problem.origin.entry = FAR
    problem.a.entries += FAR
    problem.a.offsets = kernels.to_device(pattern.indptr.astype(np.int64) + FAR).pointer
    problem.a.indices -= FAR * item_bytes(problem.a.index_type)
    problem.a.values -= FAR * item_bytes(problem.a.type)
    check(kernels, case, problem)


@both_paths
def test_far_dense_columns(product, kernels, patterns, operation_a):
    layouts = {"layout_b": Layout(Order.column), "layout_c": Layout(Order.column)}
    case = product(patterns(), n=11, operation_a=operation_a, **layouts)
    problem = case.upload()
    problem.origin.dense_column = FAR
    for dense in problem.b, problem.c:
        put_lines_before(dense, "columns")
    check(kernels, case, problem)


@both_paths
def test_far_batches(product, kernels, patterns, operation_a):
    case = product(patterns(2), n=2, count_b=2, operation_a=operation_a)
    problem = case.upload()
    problem.origin.batch = FAR
    a = problem.a
    a.count += FAR
    a.offsets -= FAR * a.offsets_stride * item_bytes(a.offset_type)
    a.indices -= FAR * a.entries_stride * item_bytes(a.index_type)
    a.values -= FAR * a.entries_stride * item_bytes(a.type)
    for dense in problem.b, problem.c:
        dense.count += FAR
        dense.values -= FAR * dense.stride * item_bytes(dense.type)
    check(kernels, case, problem)


def test_arrays_with_room_for_2_to_the_32_entries(product, kernels, patterns):
    """Transposed, because only then does no grid span the entries."""
    case = product(patterns(), index_types=WIDE, operation_a=Operation.transpose)
    problem = case.upload()
    problem.a.entries = 2**32
    check(kernels, case, problem)
