import numpy as np
import pytest
from ml_dtypes import finfo

from gfxmatrix.testing import DeviceError
from kernels.primitives.collectives import Algorithm, Operator, Scope, collective
from kernels.primitives.dispatch import INVALID_ARGUMENT, UNSUPPORTED_TYPE
from tests.primitives.cases import (
    complex_dtypes,
    counting_dtypes,
    every_algorithm,
    every_dtype,
    every_operator,
    float_dtypes,
    inexact_dtypes,
)


@every_operator
@every_algorithm
def test_whole_wavefront(check_collective, cell, algorithm, operator):
    check_collective(Scope.warp, algorithm, operator, 512, cell.wavefront)


@every_dtype
@pytest.mark.parametrize("width", [1, 2, 4, 8, 16, 32])
@every_algorithm
def test_logical_warp(check_collective, algorithm, width):
    check_collective(Scope.warp, algorithm, Operator.sum, 256, width)


@counting_dtypes
@pytest.mark.parametrize("divisor", [1, 4], ids=["wavefront", "quarter"])
@every_algorithm
def test_partial_warp(check_collective, cell, dtype, algorithm, divisor):
    width = cell.wavefront // divisor
    for valid in (1, 2, width // 2 + 1, width - 1):
        count = 2 * width + valid
        # No zeros, so that counting a lane too many always shows.
        values = (np.arange(count) % 3 + 1).astype(dtype.numpy)
        check_collective(Scope.warp, algorithm, Operator.sum, count, width, values=values)


@every_operator
@every_algorithm
def test_segmented(check_collective, cell, rng, algorithm, operator):
    heads = rng.random(509) < 0.12
    check_collective(Scope.warp, algorithm, operator, heads.size, cell.wavefront, heads=heads)


@every_dtype
@every_algorithm
def test_segmented_logical_warp(check_collective, rng, algorithm):
    heads = rng.random(253) < 0.2
    check_collective(Scope.warp, algorithm, Operator.sum, heads.size, 8, heads=heads)


@every_dtype
@every_algorithm
def test_one_head_in_each_lane_in_turn(check_collective, cell, algorithm):
    heads = np.eye(cell.wavefront, dtype=bool).ravel()
    check_collective(Scope.warp, algorithm, Operator.sum, heads.size, cell.wavefront, heads=heads)


@inexact_dtypes
@every_algorithm
def test_rounding_error_grows_with_the_depth_only(check_collective, cell, dtype, random_values, algorithm):
    roundings = cell.wavefront.bit_length()
    rtol = roundings * float(finfo(dtype.numpy).eps)
    values = random_values(512, low=0.25)
    check_collective(Scope.warp, algorithm, Operator.sum, 512, cell.wavefront, values=values, rtol=rtol)


@float_dtypes
@pytest.mark.parametrize("operator", [Operator.min, Operator.max], ids=["min", "max"])
def test_nan_spreads_to_later_lanes(check_collective, cell, random_values, operator):
    values = random_values(256)
    values[5::71] = np.nan
    check_collective(Scope.warp, Algorithm.inclusive_scan, operator, 256, cell.wavefront, values=values)


@every_dtype
@pytest.mark.parametrize("width", [0, 3, 128])
def test_impossible_width_is_refused(kernels, whole_numbers, width):
    with pytest.raises(DeviceError, match=f"status {INVALID_ARGUMENT}"):
        collective(kernels, Scope.warp, Algorithm.reduce, Operator.sum, whole_numbers(8, 1), width)


@complex_dtypes
def test_complex_numbers_have_no_minimum(kernels, whole_numbers):
    with pytest.raises(DeviceError, match=f"status {UNSUPPORTED_TYPE}"):
        collective(kernels, Scope.warp, Algorithm.reduce, Operator.min, whole_numbers(8, 1), 8)
