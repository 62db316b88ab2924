"""Each kernel on the last items of an array of over 2^32. Only those exist, so they take no memory."""

import numpy as np
import pytest

from gfxmatrix.testing import DeviceError
from kernels.primitives.dispatch import type_name
from kernels.primitives.elementwise import Cache, cached_copy, quantize, radix_codec
from tests.primitives.cases import FAR, TOO_MANY, every_dtype, narrow_floats, ordered_dtypes


@every_dtype
def test_cached_copy(kernels, random_values, widen):
    values = random_values(300)
    target = kernels.empty(values.size, values.dtype)
    cached_copy(kernels, kernels.to_device(values), Cache.streaming, target, Cache.streaming, FAR)
    np.testing.assert_array_equal(widen(target.numpy()), widen(values))


@ordered_dtypes
def test_radix_codec(kernels, random_values):
    keys = random_values(300)
    for far, near in zip(radix_codec(kernels, keys, first=FAR), radix_codec(kernels, keys), strict=True):
        assert far.tobytes() == near.tobytes()


@narrow_floats
def test_quantize(kernels, random_values, widen):
    values = random_values(300)
    np.testing.assert_array_equal(quantize(kernels, values, values.dtype, FAR)[1], widen(values))


@every_dtype
def test_more_than_one_grid_holds_is_refused(kernels, dtype):
    array = kernels.zeros(64, np.complex128)
    arguments = array, Cache.all_levels, array, Cache.all_levels, 0, TOO_MANY
    with pytest.raises(DeviceError, match=r"ErrorInvalid(Configuration|Value)"):
        kernels.call("gfx_cached_copy", type_name(dtype.numpy), *arguments)
