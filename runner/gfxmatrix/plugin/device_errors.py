"""Notice when a test has left this process's GPUs unusable."""

from typing import NamedTuple

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.plugin.gpu_runtimes import started_runtime
from gfxmatrix.plugin.kernels import KernelLibrary

_libraries: list[KernelLibrary] = []


class DeviceState(NamedTuple):
    in_use: bool
    error: str | None


def watch(library: KernelLibrary) -> None:
    _libraries.append(library)


def synchronize(vendor: Vendor | None, gpus: int = 1) -> DeviceState:
    """Wait for the devices, so that an asynchronous error or hang is charged to the test that caused it."""
    for library in _libraries:
        if error := library.sticky_error():
            return DeviceState(True, error)
    runtime = started_runtime(vendor)
    errors = [runtime.synchronize() for _ in runtime.each_device(gpus)] if runtime else []
    return DeviceState(bool(errors), next(filter(None, errors), None))
