"""Offsets that do not fit in 32 bits. A loop that counts in 32 bits never ends at 2^32 - 1 items."""

import itertools

import numpy as np
import pytest

from kernels.primitives.segmented import Reduction, segmented_reduce, sum_indices
from tests.primitives.cases import every_dtype

nightly = pytest.mark.gfx_tier("nightly")


def index_sums(offsets):
    return [
        (end * (end - 1) - begin * (begin - 1)) // 2 % 2**64 for begin, end in itertools.pairwise(offsets)
    ]


@every_dtype
@pytest.mark.gfx_skip(
    reason="emulated, this takes seconds: the quick tier runs it on one arch per wavefront size",
    ran_on="emulator",
    tier="quick",
    unless={"arch": ["gfx942", "gfx1100"]},
)
@pytest.mark.parametrize(
    "items",
    [
        pytest.param(2**32 - 1, id="2^32-1"),
        pytest.param(2**32, id="2^32"),
        pytest.param(2**35 - 1, id="2^35-1", marks=nightly),
        pytest.param(2**35, id="2^35", marks=nightly),
    ],
)
def test_large_indices(kernels, rng, items):
    offsets = [0]
    while offsets[-1] < items:
        offsets.append(min(items, offsets[-1] + int(rng.integers(2**31, items))))
    assert sum_indices(kernels, np.array(offsets)).tolist() == index_sums(offsets)


@every_dtype
@pytest.mark.parametrize("boundary", [2**31, 2**32, 2**35, 2**42], ids=["2^31", "2^32", "2^35", "2^42"])
def test_short_segments_across_a_boundary(kernels, boundary):
    offsets = [boundary + distance for distance in (-5000, -3, 4, 4, 90, 5000)]
    assert sum_indices(kernels, np.array(offsets)).tolist() == index_sums(offsets)


@pytest.mark.gfx_dtypes("int8", "fp16", "bf16")
@pytest.mark.gfx_resources(device_memory="9GiB")
@pytest.mark.parametrize("reduction", [Reduction.sum, Reduction.argmax], ids=["sum", "argmax"])
def test_stored_items_past_2_to_the_32(kernels, dtype, whole_numbers, widen, reduction):
    first, cuts = 2**32 - 1500, [0, 1490, 1510, 3000]
    items = whole_numbers(cuts[-1], 100)
    values = kernels.empty(first + items.size, dtype.numpy)
    values.write(items, first)

    results, indices = segmented_reduce(kernels, reduction, values, first + np.array(cuts))

    segments = np.split(widen(items), cuts[1:-1])
    if reduction == Reduction.sum:
        assert results.tolist() == [segment.sum() for segment in segments]
    else:
        assert indices.tolist() == [segment.argmax() for segment in segments]
