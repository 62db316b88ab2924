"""Element offsets past 2^31 and 2^32 in real buffers, and grids past a launch's limits.

The buffers are huge and nearly unused, so the emulator, which maps them lazily, runs them at once.
"""

import numpy as np
import pytest
from scipy.sparse import csr_array

from kernels.sparse.spmm import Operation, Order, spmm
from tests.primitives.cases import FP8
from tests.sparse.operands import Layout, pattern_with_lengths, random_pattern
from tests.sparse.product import DTYPES

pytestmark = pytest.mark.gfx_dtypes(*DTYPES)

both_paths = pytest.mark.parametrize(
    "operation_a", [Operation.none, Operation.transpose], ids=lambda x: x.name
)
SIDE = 8


def far_offsets(elements_per_offset):
    """Parametrises `far`. A case is for the dtypes whose output fits a 64 GiB device."""
    cases = []
    for name, far in {"2^31": 2**31, "2^32": 2**32}.items():
        for size, dtypes in {
            4: ("fp16", "bf16", "fp32", "int8", *FP8),
            8: ("fp64", "complex64"),
            16: ("complex128",),
        }.items():
            gib = int(far * size * elements_per_offset) // 2**30 + 1
            if gib < 64:
                marks = [
                    pytest.mark.gfx_dtypes(*dtypes),
                    pytest.mark.gfx_resources(device_memory=f"{gib}GiB"),
                ]
                cases.append(pytest.param(far, id=f"{name}-{size}B", marks=marks))
    return pytest.mark.parametrize("far", cases)


def full(count=1):
    return [csr_array(np.ones((SIDE, SIDE)))] * count


@both_paths
@pytest.mark.parametrize("order", Order, ids=lambda order: order.name)
@pytest.mark.parametrize("operand", ["layout_b", "layout_c"])
@far_offsets(1.2)
def test_last_line_is_far(product, far, operand, order, operation_a):
    padding = (far // (SIDE - 1) + 8) // 8 * 8
    product(full(), n=SIDE, operation_a=operation_a, **{operand: Layout(order, padding)}).check()


@both_paths
@pytest.mark.parametrize("operand", ["layout_b", "layout_c"])
@far_offsets(1.2)
def test_last_batch_is_far(product, far, operand, operation_a):
    product(full(), count_b=9, operation_a=operation_a, **{operand: Layout(gap=far // 8)}).check()


@both_paths
@far_offsets(3)
def test_last_sparse_matrix_is_far(product, rng, far, operation_a):
    patterns = [pattern_with_lengths(rng, [3, 600, 0, 9], 600) for _ in range(3)]
    product(patterns, gap_a=far // 2, operation_a=operation_a).check()


@pytest.mark.gfx_tier("pre_checkin")
@pytest.mark.gfx_dtypes("fp32")
@both_paths
@pytest.mark.parametrize("axis", ["tiles", "batches"])
def test_more_than_one_grid(product, kernels, rng, axis, operation_a):
    """A grid is at most 65,535 high and deep, and a tile is here at most 4 columns."""
    n = 2**16 * (4 if axis == "tiles" else 1) + 1
    layouts = {"layout_b": Layout(Order.column), "layout_c": Layout(Order.column)}
    case = product([random_pattern(rng, 2, 2, 3)], n=n, operation_a=operation_a, **layouts)
    problem = case.upload()
    if axis == "batches":
        for operand in problem.b, problem.c:
            operand.columns, operand.count, operand.stride = 1, n, operand.leading_dimension
    spmm(kernels, problem)
    case.assert_result(case.c.read())
