"""Inputs and references for the primitive suites."""

import numpy as np
import pytest

from kernels.primitives.collectives import Algorithm, Operator, Scope, collective
from tests.primitives.cases import FP8

OPERATORS = {
    Operator.sum: np.add,
    Operator.min: np.minimum,
    Operator.max: np.maximum,
    Operator.last_nonzero: np.frompyfunc(lambda left, right: right or left, 2, 1),
}


@pytest.fixture
def widen(dtype):
    """Converts to the type that references are computed in."""
    wide = np.int64 if dtype.is_integer else np.complex128 if dtype.is_complex else np.float64
    return lambda values: np.asarray(values).astype(wide)


@pytest.fixture
def whole_numbers(dtype, rng):
    """Draws from -limit to limit. Sums within 256 are exact in any order, even in bfloat16."""

    def draw(count, limit):
        real, imaginary = rng.integers(-limit, limit, (2, count), endpoint=True)
        return (real + 1j * imaginary if dtype.is_complex else real).astype(dtype.numpy)

    return draw


@pytest.fixture
def random_values(dtype, rng):
    """Draws values that use all of the dtype's bits: integers of any size, floats between `low` and 1."""

    def draw(count, low=-1.0):
        if dtype.is_integer:
            limits = np.iinfo(dtype.numpy)
            return rng.integers(limits.min, limits.max, count, dtype.numpy, endpoint=True)
        real, imaginary = rng.uniform(low, 1, (2, count))
        return (real + 1j * imaginary if dtype.is_complex else real).astype(dtype.numpy)

    return draw


@pytest.fixture
def few_ones(dtype, rng):
    """Draws at most 7 of 1 and -1 for each run of `width`, so that even e5m2 holds every sum."""

    def draw(count, width):
        values = np.zeros((-(-count // width), width))
        np.put_along_axis(values, rng.integers(0, width, (len(values), 7)), rng.choice([-1, 1], 7), axis=1)
        return values.ravel()[:count].astype(dtype.numpy)

    return draw


@pytest.fixture
def check_collective(kernels, dtype, widen, few_ones, whole_numbers, random_values, assert_close):
    """Runs a collective on fresh values, and compares it with numpy on each run or segment."""

    def check(scope, algorithm, operator, count, width, *, heads=None, values=None, rtol=0, first=0):
        if values is None and operator in (Operator.min, Operator.max):
            values = random_values(count)
        elif values is None and operator == Operator.sum and dtype.name in FP8:
            values = few_ones(count, width)
        elif values is None:
            values = whole_numbers(count, 3 if width <= 64 else 1)
        initial = values[count // 2]
        actual = collective(
            kernels, scope, algorithm, operator, values, width, heads=heads, initial=initial, first=first
        )

        starts = np.arange(count) % width == 0
        results = []
        for run in np.split(widen(values), np.flatnonzero(starts if heads is None else starts | heads)[1:]):
            from_initial = OPERATORS[operator].accumulate(np.append(widen(initial), run))
            scanned = OPERATORS[operator].accumulate(run)
            if algorithm == Algorithm.reduce:
                results.append(scanned[-1:])
            elif algorithm == Algorithm.exclusive_scan:
                results.append(from_initial[:-1])
            else:
                results.append(from_initial[1:] if scope == Scope.block else scanned)
        expected = widen(np.concatenate(results))
        if dtype.is_integer:  # sums wrap
            expected = expected.astype(dtype.numpy)
        assert_close(widen(actual), widen(expected), rtol=rtol, atol=0)

    return check
