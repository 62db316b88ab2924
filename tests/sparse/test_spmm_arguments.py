"""A bad argument is refused with a status, and C is left alone."""

from functools import reduce

import numpy as np
import pytest

from kernels.sparse.spmm import Operation, Order, SpmmError, Status, Type, captured_spmm, spmm
from tests.sparse.operands import Layout, random_pattern
from tests.sparse.product import DTYPES

pytestmark = pytest.mark.gfx_dtypes(*DTYPES)

REFUSALS = {
    Status.invalid_pointer: [
        {name: None}
        for name in ("alpha", "beta", "a.offsets", "a.indices", "a.values", "b.values", "c.values")
    ],
    Status.invalid_size: [
        {"a.rows": -1, "c.rows": -1},
        {"a.entries": -1},
        {"a.entries": 2**31},
        {"a.columns": 2**31, "b.rows": 2**31},
        {"a.columns": 0, "b.rows": 0},
        {"a.entries_stride": -1},
        {"b.rows": 4},
        {"b.rows": 2**32 + 5},
        {"b.columns": 2**32 + 3, "c.columns": 2**32 + 3},
        {"a.entries": 2**32 + 12},
        {"c.rows": 5},
        {"c.columns": 2},
        {"b.leading_dimension": 2},
        {"c.order": Order.column},
        {"c.count": -1},
        {"operation_a": Operation.transpose},
    ],
    Status.invalid_value: [
        {"operation_a": 3},
        {"operation_b": -1},
        {"a.base": 2},
        {"b.order": 2},
        {"c.type": len(Type)},
        {"a.count": 1, "b.count": 1},
        {"a.count": 3},
        {"b.count": 3},
        {"c.count": 1},
        {"c.stride": 0},
        {"c.stride": 17},
        {"origin.row": 4096},
        {"origin.batch": 1},
        {"origin.entry": -4096},
        # In 32 bits, each of these would be right.
        {"a.base": 2**32},
        {"c.count": 2**32 + 2},
        {"origin.column": 2**32},
        {
            "c.columns": 2**32 + 3,
            "b.columns": 2**32 + 3,
            "b.leading_dimension": 2**33,
            "c.leading_dimension": 2**33,
        },
        {"a.rows": 2**32 + 6, "c.rows": 2**32 + 6},
    ],
    Status.not_implemented: [
        {"a.index_type": Type.int64},
        {"a.offset_type": Type.float32},
        {"b.type": Type.int64},
        {"c.type": Type.float16},
    ],
}


@pytest.fixture
def case(product, rng):
    return product([random_pattern(rng, 6, 5, 12)] * 2, n=3, count_b=2)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        pytest.param(changes, status, id=",".join(f"{name}={value}" for name, value in changes.items()))
        for status, cases in REFUSALS.items()
        for changes in cases
    ],
)
def test_refusal(case, kernels, changes, status):
    problem = case.upload()
    for path, value in changes.items():
        *owners, name = path.split(".")
        setattr(reduce(getattr, owners, problem), name, value)
    with pytest.raises(SpmmError, match=status.name):
        spmm(kernels, problem)
    np.testing.assert_array_equal(case.c.read(), case.c_values)


def test_null_problem(kernels):
    assert kernels.call("sparse_spmm", None, None, check=False) == Status.invalid_pointer


def test_a_refused_capture_leaves_the_device_usable(case, kernels):
    problem = case.upload()
    problem.a.base = 2
    with pytest.raises(SpmmError, match="invalid_value"), captured_spmm(kernels, problem):
        pass
    case.check()


def test_empty_batch(case, kernels):
    problem = case.upload()
    problem.a.count = problem.b.count = problem.c.count = 0
    spmm(kernels, problem)
    np.testing.assert_array_equal(case.c.read(), case.c_values)


def test_matrices_side_by_side_do_not_overlap(product, kernels, rng):
    case = product([random_pattern(rng, 6, 5, 12)], n=6, layout_c=Layout(padding=1))
    problem = case.upload()
    for operand in problem.b, problem.c:
        operand.columns, operand.count, operand.stride = 3, 2, 3
    spmm(kernels, problem)
    case.assert_result(case.c.read())
