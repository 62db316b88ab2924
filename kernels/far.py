"""Indices past 2^32 at no cost: a kernel is handed a small array as the far end of a huge one."""

from ctypes import c_void_p

from gfxmatrix.testing import DeviceArray


def starting_at(array: DeviceArray | None, first: int) -> c_void_p | None:
    """The address of an array whose items from `first` on are these. Those before do not exist."""
    return c_void_p(array.pointer - first * array.dtype.itemsize) if array else None
