"""Device segmented reduce (segmented.hip). Segment i is items offsets[i] to offsets[i + 1] - 1.

`first` is the index that the kernel is to know the first segment by.
"""

import ctypes
from enum import IntEnum

import numpy as np
from numpy.typing import DTypeLike

from gfxmatrix.testing import DeviceArray, KernelLibrary
from kernels.far import starting_at
from kernels.primitives.dispatch import Array, accumulator, type_name

Reduction = IntEnum("Reduction", ["sum", "min", "max", "argmin", "argmax"], start=0)
Source = IntEnum("Source", ["counting", "constant", "squares"], start=0)


def scratch(library: KernelLibrary) -> DeviceArray:
    return library.empty(library.symbol("gfx_segmented_scratch_bytes")(), np.uint8)


def segmented_reduce(
    library: KernelLibrary,
    reduction: Reduction,
    values: DeviceArray,
    offsets: Array,
    *,
    first: int = 0,
    first_item: int = 0,
) -> tuple[Array, Array | None]:
    """Each segment's result and, for argmin and argmax, its index in the segment (-1 if that is empty).

    `first_item` is the offset at which `values` begin.
    """
    segments = _segments(library, offsets, first_item + values.size, first)
    results = library.empty(offsets.size - 1, accumulator(values.dtype))
    indices = library.empty(results.size, np.int64) if reduction.name.startswith("arg") else None
    inputs = type_name(values.dtype), reduction, starting_at(values, first_item), *segments
    outputs = starting_at(results, first), starting_at(indices, first)
    library.call("gfx_segmented_reduce", *inputs, *outputs, scratch(library), first)
    return results.numpy(), indices.numpy() if indices else None


def sum_counting(
    library: KernelLibrary, start: complex, dtype: DTypeLike, offsets: Array, first: int = 0
) -> Array:
    """Sums of start, start + 1, ..."""
    return _sum_iterator(
        library, Source.counting, _scalar(start, dtype), dtype, offsets, int(offsets[-1]), first
    )


def sum_constant(library: KernelLibrary, value: complex, dtype: DTypeLike, offsets: Array) -> Array:
    return _sum_iterator(library, Source.constant, _scalar(value, dtype), dtype, offsets, int(offsets[-1]))


def sum_squares(library: KernelLibrary, values: DeviceArray, offsets: Array, first_item: int = 0) -> Array:
    operand = starting_at(values, first_item)
    return _sum_iterator(library, Source.squares, operand, values.dtype, offsets, first_item + values.size)


def sum_indices(library: KernelLibrary, offsets: Array, first: int = 0) -> Array:
    """Sums of 0, 1, 2, ... modulo 2^64. No input is stored, so the offsets may be of any size."""
    items, on_device, _, count = _segments(library, offsets.astype(np.int64), int(offsets[-1]), first)
    results = library.empty(count - first, np.uint64)
    output = starting_at(results, first)
    library.call("gfx_segmented_sum_indices", items, on_device, count, output, scratch(library), first)
    return results.numpy()


def _scalar(value: complex, dtype: DTypeLike) -> object:
    return ctypes.create_string_buffer(np.array(value).astype(accumulator(dtype)).tobytes())


def _sum_iterator(
    library: KernelLibrary,
    source: Source,
    operand: object,
    dtype: DTypeLike,
    offsets: Array,
    items: int,
    first: int = 0,
) -> Array:
    segments = _segments(library, offsets, items, first)
    results = library.empty(offsets.size - 1, accumulator(dtype))
    library.call(
        "gfx_segmented_sum_iterator",
        type_name(dtype),
        source,
        operand,
        *segments,
        starting_at(results, first),
        scratch(library),
        first,
    )
    return results.numpy()


def _segments(library: KernelLibrary, offsets: Array, items: int, first: int) -> tuple[int, object, int, int]:
    if offsets.dtype not in (np.int32, np.int64):
        raise ValueError(f"offsets must be int32 or int64, not {offsets.dtype}")
    if offsets.size == 0 or offsets[0] < 0 or offsets[-1] > items or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"offsets must ascend, and lie between 0 and {items}")
    return items, starting_at(library.to_device(offsets), first), offsets.itemsize, first + offsets.size - 1
