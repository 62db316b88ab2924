"""Loads and stores with a cache policy, the radix key codec, and rounding (elementwise.hip).

`first` is the index that the kernel is to know the first item by.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gfxmatrix.testing import DeviceArray, KernelLibrary
from kernels.far import starting_at
from kernels.primitives.dispatch import Array, type_name

Cache = IntEnum("Cache", ["all_levels", "global_", "streaming", "coherent"], start=0)


class RadixKeys(NamedTuple):
    encoded: Array
    decoded: Array
    digits: Array  # a key's 8-bit digits, joined into one unsigned integer


def cached_copy(
    library: KernelLibrary,
    source: DeviceArray,
    load: Cache,
    target: DeviceArray,
    store: Cache,
    first: int = 0,
) -> None:
    ends = starting_at(source, first), load, starting_at(target, first), store
    library.call("gfx_cached_copy", type_name(source.dtype), *ends, first, first + source.size)


def radix_codec(
    library: KernelLibrary, keys: Array, *, descending: bool = False, first: int = 0
) -> RadixKeys:
    bits = f"u{keys.itemsize}"
    outputs = [library.empty(keys.size, dtype) for dtype in (bits, keys.dtype, bits)]
    arrays = (starting_at(array, first) for array in (library.to_device(keys), *outputs))
    library.call("gfx_radix_codec", type_name(keys.dtype), descending, *arrays, first, first + keys.size)
    return RadixKeys(*(output.numpy() for output in outputs))


def quantize(library: KernelLibrary, values: Array, dtype: DTypeLike, first: int = 0) -> tuple[Array, Array]:
    """float32 values rounded to a narrow float, and those widened again."""
    outputs = library.empty(values.size, dtype), library.empty(values.size, np.float32)
    arrays = (starting_at(array, first) for array in (library.to_device(values.astype(np.float32)), *outputs))
    library.call("gfx_quantize", type_name(dtype), *arrays, first, first + values.size)
    return outputs[0].numpy(), outputs[1].numpy()
