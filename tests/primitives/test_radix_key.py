import numpy as np
import pytest
from ml_dtypes import finfo

from kernels.primitives.elementwise import radix_codec
from tests.primitives.cases import float_dtypes, ordered_dtypes, signed_zero_dtypes

both_directions = pytest.mark.parametrize("descending", [False, True], ids=["ascending", "descending"])


def bits_of(keys):
    return keys.view(f"u{keys.itemsize}")


@pytest.fixture
def keys(dtype, rng):
    """Every bit pattern of an 8- or 16-bit type; of a wider one, the edges and a random sample."""
    size = np.dtype(dtype.numpy).itemsize
    unsigned = np.dtype(f"u{size}")
    if size <= 2:
        return np.arange(256**size).astype(unsigned).view(dtype.numpy)
    sign = 1 << 8 * size - 1
    edges = np.array([0, 1, sign - 1, sign, sign + 1, 2 * sign - 1], unsigned)
    if not dtype.is_integer:
        edges = np.append(edges, bits_of(np.array([np.inf, -np.inf, np.nan], dtype.numpy)))
    return np.unique(np.append(edges, rng.integers(0, 2 * sign, 20_000, unsigned))).view(dtype.numpy)


@ordered_dtypes
@both_directions
def test_round_trip_keeps_every_bit(kernels, keys, descending):
    decoded = radix_codec(kernels, keys, descending=descending).decoded
    np.testing.assert_array_equal(bits_of(decoded), bits_of(keys))


@ordered_dtypes
@both_directions
@pytest.mark.filterwarnings("ignore:invalid value")  # widening a signalling NaN
def test_codes_sort_as_the_keys_do(kernels, keys, widen, descending):
    numbers = keys[~np.isnan(widen(keys))]
    encoded = radix_codec(kernels, numbers, descending=descending).encoded
    expected = np.sort(widen(numbers))
    np.testing.assert_array_equal(
        widen(numbers)[np.argsort(encoded)], expected[::-1] if descending else expected
    )


@float_dtypes
@both_directions
def test_special_values_are_in_total_order(kernels, dtype, descending):
    limits = finfo(dtype.numpy)
    positive = np.array([0, limits.smallest_subnormal, limits.tiny, 1, limits.max, np.inf], dtype.numpy)
    positive = np.append(positive[~np.isnan(positive)], np.array([np.nan], dtype.numpy))  # some have no inf
    negative = (bits_of(positive) | 1 << 8 * positive.itemsize - 1).view(dtype.numpy)
    if dtype.name.endswith("fnuz"):  # neither -0 nor -NaN
        negative = negative[1:-1]
    ascending = np.concatenate([negative[::-1], positive])
    encoded = radix_codec(kernels, ascending, descending=descending).encoded.tolist()
    assert encoded == sorted(set(encoded), reverse=descending)


@signed_zero_dtypes
@both_directions
def test_the_two_zeros_have_the_same_digits(kernels, dtype, descending):
    zeros = radix_codec(kernels, np.array([0.0, -0.0], dtype.numpy), descending=descending)
    assert zeros.digits.tolist() == [zeros.encoded[0]] * 2


@ordered_dtypes
@both_directions
def test_other_digits_are_the_code(kernels, keys, dtype, descending):
    if not dtype.is_integer:
        keys = keys[bits_of(keys) != bits_of(np.array([-0.0], dtype.numpy))]
    result = radix_codec(kernels, keys, descending=descending)
    np.testing.assert_array_equal(result.digits, result.encoded)
