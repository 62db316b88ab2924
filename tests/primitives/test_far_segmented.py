"""Segmented reduce on the last items of an array of over 2^32. Only those exist, so they take no memory."""

import numpy as np
import pytest

from gfxmatrix.testing import DeviceError
from kernels.primitives.dispatch import type_name
from kernels.primitives.segmented import (
    Reduction,
    scratch,
    segmented_reduce,
    sum_counting,
    sum_indices,
    sum_squares,
)
from tests.primitives.cases import FAR, TOO_MANY, each_operator, every_dtype

CUTS = np.array([0, 3, 3, 90, 110, 400, 3000])
# In 32 bits, the number of items is small after the first, and negative after the second.
first_items = pytest.mark.parametrize("first_item", [FAR, FAR - 2**31], ids=["2^33", "3*2^31"])


@pytest.mark.parametrize("reduction", each_operator([Reduction.sum, Reduction.argmax]))
@first_items
def test_segments_and_their_items(kernels, whole_numbers, widen, reduction, first_item):
    values = whole_numbers(CUTS[-1], 100)
    results, indices = segmented_reduce(
        kernels,
        reduction,
        kernels.to_device(values),
        first_item + CUTS,
        first=FAR + 97,
        first_item=first_item,
    )
    segments = np.split(widen(values), CUTS[1:-1])
    if reduction == Reduction.sum:
        assert results.tolist() == [segment.sum() for segment in segments]
    else:
        assert indices.tolist() == [segment.argmax() if segment.size else -1 for segment in segments]


@every_dtype
@first_items
def test_transformed_items(kernels, whole_numbers, widen, first_item):
    values = whole_numbers(CUTS[-1], 8)
    sums = sum_squares(kernels, kernels.to_device(values), first_item + CUTS, first_item)
    assert sums.tolist() == [segment.sum() for segment in np.split(widen(values) ** 2, CUTS[1:-1])]


@pytest.mark.gfx_dtypes("fp16", "fp32", "fp64", "int64")
def test_counted_items(kernels, dtype, widen, assert_close):
    sums = sum_counting(kernels, 0, dtype.numpy, FAR + CUTS, first=FAR + 97)
    expected = [segment.sum() for segment in np.split(FAR + np.arange(CUTS[-1]), CUTS[1:-1])]
    assert_close(widen(sums), widen(expected), rtol=1e-5, atol=0)


@every_dtype
def test_a_segment_that_is_cut_into_pieces(kernels):
    """With 2^33 items, a piece has at most 2^22 on any device."""
    begin, end = 2**33 - 2**22 + 5, 2**33 + 90
    sums = sum_indices(kernels, np.array([begin, end]), first=FAR)
    assert sums.tolist() == [(begin + end - 1) * (end - begin) // 2]


@every_dtype
def test_more_than_one_grid_holds_is_refused(kernels, dtype):
    array = kernels.zeros(64, np.complex128)
    arguments = Reduction.sum, array, 1, array, 8, TOO_MANY, array, None, scratch(kernels), 0
    with pytest.raises(DeviceError, match=r"ErrorInvalid(Configuration|Value)"):
        kernels.call("gfx_segmented_reduce", type_name(dtype.numpy), *arguments)
