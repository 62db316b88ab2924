import itertools

import numpy as np
import pytest

from kernels.primitives.dispatch import accumulator
from kernels.primitives.segmented import Reduction, segmented_reduce, sum_constant, sum_counting, sum_squares
from tests.primitives.cases import each_operator, every_dtype, float_dtypes, ordered_dtypes

# Segment lengths that take each of the kernel's paths, in every dtype.
SHAPES = {
    "one_lane": lambda rng: rng.integers(0, 9, 300),
    "eight_lanes": lambda rng: rng.integers(9, 300, 70),
    "whole_wave": lambda rng: rng.integers(1025, 2048, 5),
    "pieces": lambda rng: rng.integers(33_000, 70_000, 2),
    "skewed": lambda rng: rng.permutation([40_001, 2_000, 0, 0, *2 ** rng.integers(0, 9, 90) + 1]),
    "all_empty": lambda rng: np.zeros(70, int),
}
every_reduction = pytest.mark.parametrize("reduction", each_operator(Reduction))
extremes = pytest.mark.parametrize("reduction", each_operator(list(Reduction)[1:]))


def offsets_of(lengths, first=0, index_type=np.int64):
    return np.cumsum([first, *lengths]).astype(index_type)


def per_segment(function, values, offsets, empty):
    return np.array([function(values[a:b]) if a < b else empty for a, b in itertools.pairwise(offsets)])


@pytest.fixture
def check_sums(dtype, widen, assert_close):
    def check(actual, items, offsets):
        expected = per_segment(np.sum, items, offsets, items.dtype.type(0))
        if dtype.is_integer:
            assert_close(actual, expected.astype(actual.dtype))
        else:
            # Rounding errors of random sign add up like a random walk. The bound is the accumulator's, so
            # sums of 16-bit inputs that were kept in 16 bits fail it.
            magnitude = per_segment(np.sum, abs(items), offsets, 0.0)
            atol = 16 * np.finfo(accumulator(dtype.numpy)).eps * magnitude
            assert_close(widen(actual), expected, rtol=0, atol=atol)

    return check


@pytest.fixture
def check_reduction(kernels, dtype, widen, check_sums, assert_close):
    def check(reduction, values, offsets):
        actual, indices = segmented_reduce(kernels, reduction, kernels.to_device(values), offsets)
        if reduction == Reduction.sum:
            check_sums(actual, widen(values), offsets)
            return
        limits = np.iinfo(actual.dtype) if dtype.is_integer else None
        lowest, highest = (limits.min, limits.max) if limits else (-np.inf, np.inf)
        best, where, empty = (
            (np.max, np.argmax, lowest) if "max" in reduction.name else (np.min, np.argmin, highest)
        )
        assert_close(widen(actual), per_segment(best, widen(values), offsets, empty), rtol=0, atol=0)
        if reduction in (Reduction.argmin, Reduction.argmax):
            np.testing.assert_array_equal(indices, per_segment(where, widen(values), offsets, -1))

    return check


@pytest.mark.parametrize("shape", SHAPES)
@every_reduction
def test_reduction(check_reduction, random_values, rng, reduction, shape):
    offsets = offsets_of(SHAPES[shape](rng), first=3)
    check_reduction(reduction, random_values(offsets[-1]), offsets)


@every_reduction
def test_32_bit_offsets(check_reduction, random_values, rng, reduction):
    offsets = offsets_of(SHAPES["skewed"](rng), index_type=np.int32)
    check_reduction(reduction, random_values(offsets[-1] + 7), offsets)


@every_dtype
def test_every_alignment_and_length_counts_each_item_once(kernels, dtype, whole_numbers, widen, assert_close):
    # Each length meets each alignment: the segment after it makes the pair's length odd.
    offsets = offsets_of([size for length in range(35) for size in [length, 1 + length % 2] * 16])
    values = whole_numbers(offsets[-1], 100)
    actual, _ = segmented_reduce(kernels, Reduction.sum, kernels.to_device(values), offsets)
    assert_close(widen(actual), per_segment(np.sum, widen(values), offsets, 0), rtol=0, atol=0)


@every_dtype
@pytest.mark.parametrize("first", [0, 1])
def test_lengths_around_a_piece(kernels, dtype, widen, assert_close, first):
    piece = (32 << 10) // np.dtype(dtype.numpy).itemsize
    lengths = [piece, piece + 1, piece - 1, 2 * piece]
    offsets = offsets_of(lengths, first)
    actual, _ = segmented_reduce(
        kernels, Reduction.sum, kernels.to_device(np.ones(offsets[-1], dtype.numpy)), offsets
    )
    assert_close(widen(actual), widen(lengths), rtol=0, atol=0)


@every_dtype
def test_no_segments(kernels, random_values):
    actual, _ = segmented_reduce(kernels, Reduction.sum, kernels.to_device(random_values(4)), offsets_of([]))
    assert actual.shape == (0,)


@extremes
def test_the_first_of_equal_values_wins(check_reduction, whole_numbers, rng, reduction):
    offsets = offsets_of(SHAPES["skewed"](rng))
    check_reduction(reduction, whole_numbers(offsets[-1], 2), offsets)


@float_dtypes
@pytest.mark.parametrize("reduction", list(Reduction)[1:], ids=lambda reduction: reduction.name)
def test_nan_and_infinities(check_reduction, random_values, reduction):
    offsets = offsets_of([5, 5, 200, 200, 3000])
    values = random_values(offsets[-1])
    values[:5], values[5:10] = np.inf, -np.inf
    values[[77, 150, 2000, 2001]] = np.nan
    check_reduction(reduction, values, offsets)


@ordered_dtypes
def test_offsets_that_descend_are_refused(kernels, random_values):
    with pytest.raises(ValueError, match="must ascend"):
        segmented_reduce(kernels, Reduction.min, kernels.to_device(random_values(9)), np.array([0, 5, 4]))


@every_dtype
@pytest.mark.parametrize("shape", ["one_lane", "skewed"])
class TestIterators:
    """The arg-index iterator is the input of every argmin and argmax above."""

    @pytest.fixture
    def offsets(self, rng, shape):
        return offsets_of(SHAPES[shape](rng), first=11)

    def test_counting(self, kernels, dtype, widen, check_sums, offsets):
        start = 5 - 2j if dtype.is_complex else -5
        check_sums(
            sum_counting(kernels, start, dtype.numpy, offsets), widen(start + np.arange(offsets[-1])), offsets
        )

    def test_constant(self, kernels, dtype, widen, check_sums, offsets):
        value = 3 + 7j if dtype.is_complex else 3
        check_sums(
            sum_constant(kernels, value, dtype.numpy, offsets), widen(np.full(offsets[-1], value)), offsets
        )

    def test_transform(self, kernels, whole_numbers, widen, check_sums, offsets):
        values = whole_numbers(offsets[-1], 100)
        check_sums(sum_squares(kernels, kernels.to_device(values), offsets), widen(values) ** 2, offsets)
