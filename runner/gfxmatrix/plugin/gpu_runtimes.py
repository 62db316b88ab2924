"""The GPU runtime that a test has started in this process. Nothing here starts one."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple, Protocol

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.processes import gpu_files

# CUDA's driver before any context exists: not initialised, deinitialised, no context.
_CUDA_UNUSED = (3, 4, 34, 201)


class Memory(NamedTuple):
    """In bytes, for all processes together."""

    used: int
    total: int


class Runtime(Protocol):
    def each_device(self, count: int) -> Iterator[int]:
        """Makes each device that may be in use the current one in turn. To be run to its end."""

    def synchronize(self) -> str | None:
        """The name of the current device's error."""

    def memory(self) -> Memory | None: ...


class _Cuda:
    def __init__(self, driver: ctypes.CDLL) -> None:
        self._driver = driver

    def each_device(self, count: int) -> Iterator[int]:
        driver, flags, is_active, context = self._driver, ctypes.c_uint(), ctypes.c_int(), ctypes.c_void_p()
        if count == 1 and not driver.cuCtxGetCurrent(ctypes.byref(context)) and context:
            yield 0
            return
        for device in range(count):
            status = driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
            if (
                not status
                and is_active
                and not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
            ):
                driver.cuCtxPushCurrent_v2(context)
                yield device
                driver.cuCtxPopCurrent_v2(ctypes.byref(context))
                driver.cuDevicePrimaryCtxRelease_v2(device)

    def synchronize(self) -> str | None:
        if not (status := self._driver.cuCtxSynchronize()) or status in _CUDA_UNUSED:
            return None
        name = ctypes.c_char_p()
        self._driver.cuGetErrorName(status, ctypes.byref(name))
        return (name.value or b"CUDA error %d" % status).decode()

    def memory(self) -> Memory | None:
        return _memory(self._driver, "cuMemGetInfo_v2")


class _Hip:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def each_device(self, count: int) -> Iterator[int]:
        current = ctypes.c_int()
        if count == 1 or self._library.hipGetDevice(ctypes.byref(current)):
            yield 0
            return
        yield from (device for device in range(count) if not self._library.hipSetDevice(device))
        self._library.hipSetDevice(current)

    def synchronize(self) -> str | None:
        status = self._library.hipDeviceSynchronize()
        self._library.hipGetErrorName.restype = ctypes.c_char_p
        return self._library.hipGetErrorName(status).decode() if status else None

    def memory(self) -> Memory | None:
        return _memory(self._library, "hipMemGetInfo")


def started_runtime(vendor: Vendor | None) -> Runtime | None:
    if vendor is Vendor.CUDA:
        return _Cuda(driver) if (driver := _loaded("libcuda.so.1")) else None
    # Any HIP call would start the runtime; a started one holds the kernel driver open.
    library = _hip_library() if vendor is Vendor.ROCM and gpu_files.holds_open(gpu_files.AMD) else None
    return _Hip(library) if library else None


def started_simulator() -> Runtime | None:
    library = _hip_library()
    has_started = getattr(library, "gfxsim_has_started", None)
    return _Hip(library) if library and has_started and has_started() else None


@cache
def _hip_library() -> ctypes.CDLL | None:
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        path = next((line[line.index("/") : -1] for line in maps if "/libamdhip64" in line), None)
    return _loaded(path) if path else None


def _loaded(name: str) -> ctypes.CDLL | None:
    with suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    return None


def _memory(library: ctypes.CDLL, function: str) -> Memory | None:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    has_failed = getattr(library, function)(ctypes.byref(free), ctypes.byref(total))
    return None if has_failed else Memory(total.value - free.value, total.value)
