"""Rounding to the narrow floats, against ml_dtypes and numpy."""

import numpy as np
import pytest
from ml_dtypes import finfo

from gfxmatrix.testing import DeviceError
from kernels.primitives.dispatch import UNSUPPORTED_TYPE
from kernels.primitives.elementwise import quantize
from tests.primitives.cases import fp8_dtypes, narrow_floats

OTHER_FAMILY = {
    "float8_e4m3fn": "float8_e4m3fnuz",
    "float8_e5m2": "float8_e5m2fnuz",
    "float8_e4m3fnuz": "float8_e4m3fn",
    "float8_e5m2fnuz": "float8_e5m2",
}


@narrow_floats
@pytest.mark.filterwarnings("ignore:invalid value")  # widening a signalling NaN
def test_each_value_and_each_tie_between_two(kernels, dtype):
    size = dtype.numpy.itemsize
    every = np.arange(256**size).astype(f"u{size}").view(dtype.numpy).astype(np.float32)
    finite = np.sort(every[np.isfinite(every)])
    ties = finite[:-1] / 2 + finite[1:] / 2
    values = np.concatenate([finite, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])

    rounded, widened = quantize(kernels, values, dtype.numpy)

    expected = values.astype(dtype.numpy)
    np.testing.assert_array_equal(rounded.view(f"u{size}"), expected.view(f"u{size}"))
    np.testing.assert_array_equal(widened, expected.astype(np.float32))


@fp8_dtypes
def test_fp8_saturates_and_keeps_nan(kernels, dtype):
    """Infinities are left out: CUDA saturates them, and HIP does not."""
    largest = float(finfo(dtype.numpy).max)
    _, widened = quantize(kernels, np.array([largest * 1.2, -1e30, np.nan]), dtype.numpy)
    np.testing.assert_array_equal(widened, [largest, -largest, np.nan])


@fp8_dtypes
def test_the_other_family_is_refused(kernels, dtype):
    with pytest.raises(DeviceError, match=f"status {UNSUPPORTED_TYPE}"):
        quantize(kernels, np.ones(1), OTHER_FAMILY[dtype.name])
