"""Two of these tests fail on purpose: one hangs, and one traps."""

from itertools import pairwise

import numpy as np
import pytest


def check(kernels, offsets):
    sums = kernels.zeros(len(offsets) - 1, np.uint64)
    kernels.call("sum_indices", kernels.to_device(np.array(offsets, np.uint64)), sums, sums.size)
    assert sums.numpy().tolist() == [(b * (b - 1) - a * (a - 1)) // 2 for a, b in pairwise(offsets)]


@pytest.mark.parametrize("items", [1, 4096, 100_000])
def test_one_segment(kernels, items):
    check(kernels, [0, items])


def test_large_indices(kernels):
    check(kernels, [0, 2**31 + 12_345, 2**32 - 1])


def test_empty_segments(kernels):
    check(kernels, [0, 0, 7, 7, 5000])


def test_descending_offsets(kernels):
    check(kernels, [0, 9, 4])


@pytest.mark.parametrize("middle", [2**16, 2**31])
def test_segments_around(kernels, middle):
    check(kernels, [middle - 9000, middle + 5, middle + 9000])
