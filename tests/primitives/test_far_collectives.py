"""The collectives on the last items of an array of over 2^32. Only those exist, so they take no memory."""

import numpy as np
import pytest

from gfxmatrix.testing import DeviceError
from kernels.primitives.collectives import THREAD_ITEMS, Algorithm, Operator, Scope, collective
from kernels.primitives.dispatch import INVALID_ARGUMENT, type_name
from tests.primitives.cases import FAR, TOO_MANY, every_dtype


@every_dtype
@pytest.mark.parametrize("scope", Scope, ids=lambda scope: scope.name)
def test_collective(check_collective, rng, scope):
    count, width = {Scope.thread: (300, THREAD_ITEMS), Scope.warp: (301, 8), Scope.block: (301, 70)}[scope]
    heads = rng.random(count) < 0.2 if scope == Scope.warp else None
    check_collective(scope, Algorithm.reduce, Operator.sum, count, width, heads=heads, first=FAR)


@every_dtype
def test_more_than_one_grid_holds_is_refused(kernels, dtype):
    array = kernels.zeros(64, np.complex128)
    arguments = Scope.warp, Algorithm.reduce, Operator.sum, array, None, array, array, 0, TOO_MANY, 1
    with pytest.raises(DeviceError, match=r"ErrorInvalid(Configuration|Value)"):
        kernels.call("gfx_collective", type_name(dtype.numpy), *arguments)


@every_dtype
def test_a_width_that_only_32_bits_would_allow_is_refused(kernels, whole_numbers):
    with pytest.raises(DeviceError, match=f"status {INVALID_ARGUMENT}"):
        collective(kernels, Scope.warp, Algorithm.reduce, Operator.sum, whole_numbers(8, 1), 2**32 + 8)
