import numpy as np
import pytest

from kernels.primitives.elementwise import Cache, cached_copy
from tests.primitives.cases import every_dtype


@every_dtype
@pytest.mark.parametrize("direction", ["load", "store"])
@pytest.mark.parametrize("policy", list(Cache), ids=lambda policy: policy.name.strip("_"))
def test_cache_policy_moves_every_bit_and_no_more(kernels, dtype, rng, policy, direction):
    count, size = 777, np.dtype(dtype.numpy).itemsize
    payload = rng.integers(0, 256, count * size, np.uint8)
    target = kernels.empty(count + 8, dtype.numpy)
    target.fill_bytes(0x5A)
    load, store = (policy, Cache.all_levels) if direction == "load" else (Cache.all_levels, policy)

    cached_copy(kernels, kernels.to_device(payload.view(dtype.numpy)), load, target, store)

    np.testing.assert_array_equal(target.numpy().view(np.uint8), np.append(payload, [0x5A] * 8 * size))
