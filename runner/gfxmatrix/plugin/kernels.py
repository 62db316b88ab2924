"""A built kernel library, as a test sees it: device arrays and calls, the same on every back end."""

from __future__ import annotations

import ctypes
import math
import numbers
import operator
from collections.abc import Sequence
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray


class DeviceError(RuntimeError):
    """The device reported an error, or a library function returned a nonzero status."""


class DeviceArray:
    """A C-contiguous array in device memory. Offsets and counts are in elements of the flattened array."""

    def __init__(self, library: KernelLibrary, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        import numpy as np

        self.shape = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        self.dtype = np.dtype(dtype)
        self.size = math.prod(self.shape)
        if any(extent < 0 for extent in self.shape):
            raise ValueError(f"an array cannot have the shape {self.shape}")
        self._library = library
        pointer = c_void_p()
        library.runtime("malloc", byref(pointer), c_size_t(self.size * self.dtype.itemsize))
        self._pointer: int | None = pointer.value or 0

    @property
    def pointer(self) -> int:
        if self._pointer is None:
            raise ValueError("this device array has been freed")
        return self._pointer

    def numpy(self) -> NDArray[Any]:
        return self.read(0, self.size).reshape(self.shape)

    def read(self, offset: int, count: int) -> NDArray[Any]:
        import numpy as np

        source = self._address(offset, count)
        values = np.empty(count, self.dtype)
        self._library.runtime("copy", c_void_p(values.ctypes.data), source, c_size_t(values.nbytes))
        return values

    def write(self, values: ArrayLike, offset: int = 0) -> None:
        import numpy as np

        packed = np.ascontiguousarray(values, self.dtype)
        target = self._address(offset, packed.size)
        self._library.runtime("copy", target, c_void_p(packed.ctypes.data), c_size_t(packed.nbytes))

    def fill_bytes(self, value: int) -> None:
        self._library.runtime(
            "fill", c_void_p(self.pointer), value, c_size_t(self.size * self.dtype.itemsize)
        )

    def free(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer and not self._library.sticky_error():
            self._library.runtime("free", c_void_p(pointer))

    def _address(self, offset: int, count: int) -> c_void_p:
        offset, count = operator.index(offset), operator.index(count)
        if not 0 <= offset <= offset + count <= self.size:
            raise IndexError(f"elements {offset} to {offset + count} are outside an array of {self.size}")
        return c_void_p(self.pointer + offset * self.dtype.itemsize)


class KernelLibrary:
    """A shared library that holds a project's kernels and native/support/support.hip."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()
        self._library = ctypes.CDLL(str(self.path))
        self._library.gfxmatrix_error_name.restype = ctypes.c_char_p
        self._library.gfxmatrix_error_text.restype = ctypes.c_char_p
        self._arrays: list[DeviceArray] = []
        self.wavefront: int = self._library.gfxmatrix_wavefront()

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> DeviceArray:
        self._arrays.append(DeviceArray(self, shape, dtype))
        return self._arrays[-1]

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike) -> DeviceArray:
        array = self.empty(shape, dtype)
        array.fill_bytes(0)
        return array

    def to_device(self, values: ArrayLike) -> DeviceArray:
        import numpy as np

        host = np.asarray(values)
        array = self.empty(host.shape, host.dtype)
        array.write(host)
        return array

    @property
    def array_count(self) -> int:
        """How many arrays have been made and not released."""
        return len(self._arrays)

    def release(self, keep: int = 0) -> None:
        """Free every array but the `keep` oldest."""
        while len(self._arrays) > keep:
            self._arrays.pop().free()

    def symbol(self, name: str) -> Any:
        """The raw ctypes function. Each call gives a new one, so setting its types affects nobody else."""
        try:
            return self._library[name]
        except AttributeError:
            raise AttributeError(f'{self.path.name} has no function {name!r}. Is it extern "C"?') from None

    def call(self, name: str, *arguments: object, check: bool = True) -> int:
        """Call `extern "C" int name(...)`, wait for the device, and return the status."""
        status: int = self.symbol(name)(*map(_c_argument, arguments))
        refused_launch = self._library.gfxmatrix_take_error()
        self._check(name, self._library.gfxmatrix_synchronize())
        if check or not status:  # with check=False, a function may report a runtime error as its status
            self._check(name, refused_launch)
        if check and status:
            meaning = f"; as a HIP error, that is: {self._describe(status)}" if status > 0 else ""
            raise DeviceError(f"{name} returned status {status}{meaning}")
        return status

    def synchronize(self) -> None:
        self.runtime("synchronize")

    def sticky_error(self) -> str | None:
        """The error that has made the device unusable for this process, if there is one."""
        error = self._library.gfxmatrix_synchronize()
        return self._describe(error) if error else None

    def memory_info(self) -> tuple[int, int]:
        """Free and total device memory, in bytes."""
        free, total = c_size_t(), c_size_t()
        self.runtime("memory_info", byref(free), byref(total))
        return free.value, total.value

    def runtime(self, operation: str, *arguments: object) -> None:
        """Call one of support.hip's wrappers of the HIP runtime."""
        self._check(operation, getattr(self._library, f"gfxmatrix_{operation}")(*arguments))

    def _check(self, doing: str, error: int) -> None:
        if error:
            self._library.gfxmatrix_take_error()  # or the next call would be blamed too
            raise DeviceError(f"{doing}: {self._describe(error)}")

    def _describe(self, error: int) -> str:
        name, text = self._library.gfxmatrix_error_name(error), self._library.gfxmatrix_error_text(error)
        return f"{text.decode(errors='replace')} ({name.decode()})"


def _c_argument(value: object) -> object:
    if isinstance(value, DeviceArray):
        return c_void_p(value.pointer)
    if isinstance(value, numbers.Integral):
        return ctypes.c_int64(int(value))
    if isinstance(value, numbers.Real):
        return ctypes.c_double(float(value))
    if hasattr(value, "__array__"):
        raise TypeError("a kernel cannot take a host array: pass kernels.to_device(array)")
    return value
