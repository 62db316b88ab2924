"""Batched CSR SpMM: C = alpha op(A) op(B) + beta C."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from kernels.sparse.spmm import Operation, Order, captured_spmm, spmm
from tests.primitives.cases import FP8
from tests.sparse.operands import Layout, pattern_with_lengths, random_pattern
from tests.sparse.product import DTYPES

pytestmark = pytest.mark.gfx_dtypes(*DTYPES)


def each(name, members):
    return pytest.mark.parametrize(name, members, ids=lambda member: member.name)


# A transposed A takes other kernels.
both_paths = each("operation_a", [Operation.none, Operation.transpose])
inexact_dtypes = pytest.mark.gfx_dtypes(*(name for name in DTYPES if name != "int8"))
INDEX_TYPES = {"i32": (np.int32, np.int32), "i64-i32": (np.int64, np.int32), "i64": (np.int64, np.int64)}
# Lengths on both sides of every piece size, so that rows start and end on a cut, and next to one.
UNEVEN_ROWS = [0, 256, 257, 0, 0, 1, 255, 700, 3, 64, 65, 128, 129, 0, 511, 0]


def small(rng, count=1):
    """Matrices that differ in pattern and in number of entries."""
    return [random_pattern(rng, 21, 13, 70 - 9 * i) for i in range(count)]


def uneven(rng, count=1):
    return [pattern_with_lengths(rng, np.roll(UNEVEN_ROWS, i) // (i + 1), 701) for i in range(count)]


@each("order_c", Order)
@each("order_b", Order)
@each("operation_b", Operation)
@each("operation_a", Operation)
def test_operations_and_orders(product, rng, operation_a, operation_b, order_b, order_c):
    layouts = {"layout_b": Layout(order_b, padding=3), "layout_c": Layout(order_c, padding=2)}
    product(small(rng), n=11, operation_a=operation_a, operation_b=operation_b, **layouts).check()


@both_paths
@pytest.mark.parametrize("rows", [small, uneven])
@pytest.mark.parametrize(("count_a", "count_b"), [(1, 3), (3, 1), (3, 3)])
def test_batch_modes(product, rng, count_a, count_b, rows, operation_a):
    layouts = {"layout_b": Layout(gap=8), "layout_c": Layout(gap=16), "gap_a": 5}
    product(rows(rng, count_a), count_b=count_b, operation_a=operation_a, **layouts).check()


@both_paths
@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("index_types", INDEX_TYPES)
def test_index_types_and_base(product, rng, index_types, base, operation_a):
    product(
        uneven(rng, 2), n=3, index_types=INDEX_TYPES[index_types], base=base, operation_a=operation_a
    ).check()


@both_paths
@pytest.mark.parametrize("n", [1, 2, 16, 33, 64, 264, 523])
def test_widths(product, rng, n, operation_a):
    """The widest need several tiles at either wavefront size."""
    product([random_pattern(rng, 9, 40, 150)], n=n, operation_a=operation_a).check()


@pytest.mark.parametrize("n", [1, 8])
@pytest.mark.parametrize("length", [1, 5, 16, 40, 130, 300])
def test_row_lengths(product, rng, length, n):
    """The mean length sets how many lanes share a row, up to the whole wavefront."""
    product([pattern_with_lengths(rng, [length] * 7, 300)], n=n).check()


@each("order", Order)
@pytest.mark.parametrize("n", [1, 8, 70])
def test_long_rows(product, rng, n, order):
    operands = {"layout_b": Layout(order), "layout_c": Layout(order, 1)}
    product(uneven(rng), n=n, operation_b=Operation.conjugate_transpose, **operands).check()


def test_one_row_across_several_blocks(product, rng):
    product([pattern_with_lengths(rng, [2, 20_000, 5], 20_000)], n=2).check()


@pytest.mark.parametrize("operand", ["layout_b", "layout_c"])
@pytest.mark.parametrize("spoiled", ["padding", "gap", "shift"])
def test_unaligned_operands(product, rng, operand, spoiled):
    """N alone would allow 16-byte accesses."""
    product(small(rng), n=16, count_b=2, **{operand: Layout(**{spoiled: 1})}).check()


@both_paths
def test_repeated_columns_add_up(product, operation_a):
    pattern = csr_array((np.ones(5), [2, 2, 0, 1, 1], [0, 3, 5]), shape=(2, 3))
    product([pattern], operation_a=operation_a).check()


@both_paths
@pytest.mark.parametrize(("alpha", "beta"), [(1, 0), (0, 1), (0, 0), (1, 1), (2j, 3j), (-0.75, 0.25)])
def test_alpha_and_beta(product, rng, alpha, beta, operation_a):
    product(uneven(rng), n=2, alpha=alpha, beta=beta, operation_a=operation_a).check()


@both_paths
def test_scalars_on_the_device(product, kernels, rng, operation_a):
    case = product(uneven(rng), operation_a=operation_a)
    spmm(kernels, case.upload(scalars_on_device=True))
    case.assert_result(case.c.read())


@inexact_dtypes
@both_paths
@pytest.mark.parametrize("n", [3, 8])
@pytest.mark.parametrize(("zero", "unread"), [("alpha", "b_values"), ("beta", "c_values")])
def test_a_zero_scalar_hides_nan(product, rng, zero, unread, n, operation_a):
    case = product(uneven(rng), n=n, operation_a=operation_a, **{zero: 0})
    getattr(case, unread).fill(np.nan)
    case.check()


@inexact_dtypes
@both_paths
def test_nan_reaches_only_the_sums_that_use_it(product, rng, operation_a):
    case = product(small(rng), operation_a=operation_a)
    case.b_values[0, 0, 3] = np.nan
    case.check()


@pytest.mark.gfx_dtypes("fp16", "bf16", "int8", *FP8)
@both_paths
@pytest.mark.parametrize("length", [30, 1001])
def test_sums_are_wider_than_the_inputs(product, length, operation_a):
    """Each term is about 127 * 127, which no input type holds, and five of them overflow fp16."""
    pattern = csr_array(np.ones((1, length) if operation_a == Operation.none else (length, 1)))
    case = product([pattern], alpha=1, beta=0, value_range=(127, 127), operation_a=operation_a)
    case.check()


@pytest.mark.gfx_dtypes("int8")
@both_paths
@pytest.mark.parametrize("n", [5, 16])
def test_int8_into_float32(product, rng, n, operation_a):
    product(uneven(rng, 2), n=n, alpha=0.25, output_type=np.float32, operation_a=operation_a).check()


@both_paths
@pytest.mark.parametrize(("rows", "columns", "n"), [(0, 4, 3), (5, 0, 3), (5, 4, 0), (0, 0, 0), (5, 4, 3)])
def test_empty_operands(product, rng, rows, columns, n, operation_a):
    """C is still scaled."""
    product([random_pattern(rng, rows, columns, 0)] * 2, n=n, operation_a=operation_a).check()


@both_paths
def test_graph_replays_on_new_operands(product, kernels, rng, operation_a):
    case = product(uneven(rng, 2), count_b=2, operation_a=operation_a)
    with captured_spmm(kernels, case.upload(scalars_on_device=True)) as replay:
        np.testing.assert_array_equal(case.c.read(), case.c_values, "capturing ran the product")
        for _ in range(2):
            replay()
            case.assert_result(case.c.read())
            case.b_values = case.random(case.b_values.shape, case.b_values.dtype)
            case.scalars += 1
            case.upload()


@pytest.mark.gfx_tier("pre_checkin")
@pytest.mark.parametrize("trial", range(40))
def test_random_combinations(product, rng, trial):
    def pick(choices):
        return list(choices)[rng.integers(len(choices))]

    def layout():
        return Layout(pick(Order), *(pick([0, 0, 1, 8]) for _ in range(3)))

    rows, columns = rng.integers(1, 400, 2)
    count_a, count_b = pick([(1, 1), (1, 2), (4, 1), (3, 3)])
    lengths = np.minimum(rng.pareto(0.8, (count_a, rows)) * pick([1, 10]), columns).astype(int)
    product(
        [pattern_with_lengths(rng, each_row, columns) for each_row in lengths],
        n=pick([1, 7, 8, 24, 65]),
        count_b=count_b,
        operation_a=pick([Operation.none, *Operation]),
        operation_b=pick(Operation),
        layout_b=layout(),
        layout_c=layout(),
        base=pick([0, 1]),
        index_types=pick(INDEX_TYPES.values()),
    ).check()
