"""Loads and stores with a cache policy, and the radix key codec (elementwise.hip)."""

from enum import IntEnum
from typing import NamedTuple

from gfxmatrix.testing import DeviceArray, KernelLibrary
from kernels.primitives.dispatch import Array, type_name

Cache = IntEnum("Cache", ["all_levels", "global_", "streaming", "coherent"], start=0)


class RadixKeys(NamedTuple):
    encoded: Array
    decoded: Array
    digits: Array  # a key's 8-bit digits, joined into one unsigned integer


def cached_copy(
    library: KernelLibrary, source: DeviceArray, load: Cache, target: DeviceArray, store: Cache
) -> None:
    library.call("gfx_cached_copy", type_name(source.dtype), source, load, target, store, source.size)


def radix_codec(library: KernelLibrary, keys: Array, *, descending: bool = False) -> RadixKeys:
    bits = f"u{keys.itemsize}"
    outputs = [library.empty(keys.size, dtype) for dtype in (bits, keys.dtype, bits)]
    library.call(
        "gfx_radix_codec", type_name(keys.dtype), descending, library.to_device(keys), *outputs, keys.size
    )
    return RadixKeys(*(output.numpy() for output in outputs))
