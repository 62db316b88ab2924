"""Device segmented reduce (segmented.hip). Segment i is items offsets[i] to offsets[i + 1] - 1."""

import ctypes
from enum import IntEnum

import numpy as np
from numpy.typing import DTypeLike

from gfxmatrix.testing import DeviceArray, KernelLibrary
from kernels.primitives.dispatch import Array, accumulator, type_name

Reduction = IntEnum("Reduction", ["sum", "min", "max", "argmin", "argmax"], start=0)
Source = IntEnum("Source", ["counting", "constant", "squares"], start=0)


def scratch(library: KernelLibrary) -> DeviceArray:
    return library.empty(library.symbol("gfx_segmented_scratch_bytes")(), np.uint8)


def segmented_reduce(
    library: KernelLibrary, reduction: Reduction, values: DeviceArray, offsets: Array
) -> tuple[Array, Array | None]:
    """Each segment's result and, for argmin and argmax, its index in the segment (-1 if that is empty)."""
    segments = _segments(library, offsets, values.size)
    results = library.empty(offsets.size - 1, accumulator(values.dtype))
    indices = library.empty(results.size, np.int64) if reduction.name.startswith("arg") else None
    name = type_name(values.dtype)
    library.call(
        "gfx_segmented_reduce", name, reduction, values, *segments, results, indices, scratch(library)
    )
    return results.numpy(), indices.numpy() if indices else None


def sum_counting(library: KernelLibrary, start: complex, dtype: DTypeLike, offsets: Array) -> Array:
    """Sums of start, start + 1, ..."""
    return _sum_iterator(library, Source.counting, _scalar(start, dtype), dtype, offsets, int(offsets[-1]))


def sum_constant(library: KernelLibrary, value: complex, dtype: DTypeLike, offsets: Array) -> Array:
    return _sum_iterator(library, Source.constant, _scalar(value, dtype), dtype, offsets, int(offsets[-1]))


def sum_squares(library: KernelLibrary, values: DeviceArray, offsets: Array) -> Array:
    return _sum_iterator(library, Source.squares, values, values.dtype, offsets, values.size)


def sum_indices(library: KernelLibrary, offsets: Array) -> Array:
    """Sums of 0, 1, 2, ... modulo 2^64. No input is stored, so the offsets may be of any size."""
    items, on_device, _, count = _segments(library, offsets.astype(np.int64), int(offsets[-1]))
    results = library.empty(count, np.uint64)
    library.call("gfx_segmented_sum_indices", items, on_device, count, results, scratch(library))
    return results.numpy()


def _scalar(value: complex, dtype: DTypeLike) -> object:
    return ctypes.create_string_buffer(np.array(value).astype(accumulator(dtype)).tobytes())


def _sum_iterator(
    library: KernelLibrary, source: Source, operand: object, dtype: DTypeLike, offsets: Array, items: int
) -> Array:
    segments = _segments(library, offsets, items)
    results = library.empty(offsets.size - 1, accumulator(dtype))
    library.call(
        "gfx_segmented_sum_iterator", type_name(dtype), source, operand, *segments, results, scratch(library)
    )
    return results.numpy()


def _segments(library: KernelLibrary, offsets: Array, items: int) -> tuple[int, DeviceArray, int, int]:
    if offsets.dtype not in (np.int32, np.int64):
        raise ValueError(f"offsets must be int32 or int64, not {offsets.dtype}")
    if offsets.size == 0 or offsets[0] < 0 or offsets[-1] > items or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"offsets must ascend, and lie between 0 and {items}")
    return items, library.to_device(offsets), offsets.itemsize, offsets.size - 1
