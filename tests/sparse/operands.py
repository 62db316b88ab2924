"""SpMM's operands on the device, laid out as a test asks."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kernels.sparse.spmm import CsrBatch, DenseBatch, Order, Type

# In a buffer that is nearly all padding, only this many elements after each line travel to the host.
WATCHED_PADDING = 32
LARGEST_WHOLE_BUFFER = 2**26


def pattern_with_lengths(rng, lengths, columns):
    """Each row's columns are distinct and in no order."""
    indices = [rng.choice(columns, length, replace=False) for length in lengths]
    offsets = np.cumsum([0, *lengths])
    indices = np.concatenate([np.empty(0, int), *indices])
    return csr_array((np.ones(len(indices)), indices, offsets), shape=(len(lengths), columns))


def random_pattern(rng, rows, columns, entries):
    places = np.sort(rng.choice(rows * columns, entries, replace=False))
    offsets = np.searchsorted(places, np.arange(rows + 1) * columns)
    return csr_array((np.ones(entries), places % max(columns, 1), offsets), shape=(rows, columns))


def upload_csr(kernels, patterns, values, *, base, index_types, gap):
    """`gap` elements lie between one matrix's arrays and the next one's."""
    rows, columns = patterns[0].shape
    entries = max(map(len, values))

    def upload(arrays, dtype, stride):
        batch = kernels.empty((len(arrays) - 1) * stride + len(arrays[-1]), dtype)
        for i, array in enumerate(arrays):
            batch.write(array, i * stride)
        return batch

    offsets_stride, entries_stride = rows + 1 + gap, entries + gap
    arrays = (
        upload([pattern.indptr + base for pattern in patterns], index_types[0], offsets_stride),
        upload([pattern.indices + base for pattern in patterns], index_types[1], entries_stride),
        upload(values, values[0].dtype, entries_stride),
    )
    addresses, types = [array.pointer for array in arrays], [Type[array.dtype.name] for array in arrays]
    return CsrBatch(
        *addresses, *types, rows, columns, entries, base, len(patterns), offsets_stride, entries_stride
    )


@dataclass(frozen=True)
class Layout:
    order: Order = Order.row
    padding: int = 0  # after each line
    gap: int = 0  # after each matrix
    shift: int = 0  # before the first, to spoil the alignment


class DenseOperand:
    """A batch of matrices whose every other byte holds `filler`, so that stray accesses show."""

    def __init__(self, kernels, shape, dtype, layout, filler):
        self._kernels, self._layout, self._filler = kernels, layout, filler
        count, rows, columns = shape
        self._lines, self._length = (rows, columns) if layout.order == Order.row else (columns, rows)
        self._pitch = self._length + layout.padding
        self._stride = self._lines * self._pitch + layout.gap
        self._count = count
        self._buffer = kernels.empty(layout.shift + count * self._stride, dtype)
        self._address = self._buffer.pointer + layout.shift * self._buffer.dtype.itemsize
        self._is_whole = self._buffer.size <= max(LARGEST_WHOLE_BUFFER, 8 * count * rows * columns)
        if not self._is_whole:
            width = self._length + min(layout.padding, WATCHED_PADDING)
            self._window = kernels.empty((count, self._lines, width), dtype)
        kind = Type[self._buffer.dtype.name]
        self.description = DenseBatch(
            self._address, kind, layout.order, rows, columns, self._pitch, count, self._stride
        )

    def write(self, matrices):
        target = self._buffer if self._is_whole else self._window
        image = np.empty(target.shape, target.dtype)
        image.view(np.uint8).fill(self._filler)
        self._matrices_in(image)[...] = matrices
        target.write(image)
        if not self._is_whole:
            self._copy_window(to_buffer=True)

    def read(self):
        """The matrices, after checking that nothing around them has changed."""
        if not self._is_whole:
            self._copy_window(to_buffer=False)
        image = (self._buffer if self._is_whole else self._window).numpy()
        matrices = self._matrices_in(image).copy(order="K")
        self._matrices_in(image)[...] = np.full(image.itemsize, self._filler, np.uint8).view(image.dtype)
        changed = np.count_nonzero(image.view(np.uint8) != self._filler)
        assert changed == 0, f"{changed} bytes of padding were overwritten"
        return matrices

    def _matrices_in(self, image):
        if self._is_whole:
            batches = image[self._layout.shift :].reshape(self._count, self._stride)
            image = batches[:, : self._lines * self._pitch].reshape(self._count, self._lines, self._pitch)
        lines = image[:, :, : self._length]
        return lines if self._layout.order == Order.row else lines.swapaxes(1, 2)

    def _copy_window(self, *, to_buffer):
        item = self._buffer.dtype.itemsize
        width = self._window.shape[2] * item
        for i in range(self._count):
            buffer = self._address + i * self._stride * item, self._pitch * item
            window = self._window.pointer + i * self._lines * width, width
            ends = (*buffer, *window) if to_buffer else (*window, *buffer)
            self._kernels.call("sparse_copy_lines", *ends, width, self._lines)
