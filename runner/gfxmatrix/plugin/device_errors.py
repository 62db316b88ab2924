"""Notice when a test has left this process's GPU unusable. Nothing here starts a runtime."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.processes import gpu_files

# CUDA's driver before any context exists: not initialised, deinitialised, no context.
_CUDA_UNUSED = (3, 4, 34, 201)

_libraries: list[KernelLibrary] = []


class DeviceState(NamedTuple):
    in_use: bool
    error: str | None


def watch(library: KernelLibrary) -> None:
    _libraries.append(library)


def synchronize(vendor: Vendor | None) -> DeviceState:
    """Wait for the device, so that an asynchronous error or hang is charged to the test that caused it."""
    for library in _libraries:
        if error := library.sticky_error():
            return DeviceState(True, error)
    if vendor is Vendor.CUDA:
        return _synchronize_cuda()
    return _synchronize_hip() if vendor is Vendor.ROCM else DeviceState(False, None)


def _synchronize_cuda() -> DeviceState:
    if not (driver := _loaded("libcuda.so.1")) or (status := driver.cuCtxSynchronize()) in _CUDA_UNUSED:
        return DeviceState(False, None)
    name = ctypes.c_char_p()
    driver.cuGetErrorName(status, ctypes.byref(name))
    return DeviceState(True, (name.value or b"CUDA error %d" % status).decode() if status else None)


def _synchronize_hip() -> DeviceState:
    # Any HIP call would start the runtime; a started one holds the kernel driver open.
    if not gpu_files.holds_open(gpu_files.AMD) or not (runtime := _hip_runtime()):
        return DeviceState(False, None)
    status = runtime.hipDeviceSynchronize()
    runtime.hipGetErrorName.restype = ctypes.c_char_p
    return DeviceState(True, runtime.hipGetErrorName(status).decode() if status else None)


@cache
def _hip_runtime() -> ctypes.CDLL | None:
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        path = next((line[line.index("/") : -1] for line in maps if "/libamdhip64" in line), None)
    return _loaded(path) if path else None


def _loaded(name: str) -> ctypes.CDLL | None:
    with suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    return None
