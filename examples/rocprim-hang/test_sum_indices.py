"""With ROCm 5.7, one of these tests hangs."""

import numpy as np


def check(kernels, begin, end):
    sums = kernels.zeros(1, np.uint64)
    kernels.call("sum_indices", kernels.to_device(np.array([begin, end], np.uint64)), sums, 1)
    assert sums.numpy().tolist() == [sum(range(begin, end))]


def test_small_indices(kernels):
    check(kernels, 0, 50_000)


def test_large_indices(kernels):
    check(kernels, 2**32 - 50_000, 2**32 - 1)


def test_indices_around_2_to_the_31(kernels):
    check(kernels, 2**31 - 25_000, 2**31 + 25_000)
