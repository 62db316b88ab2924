"""Find GPUs without loading a GPU runtime into this process."""

from collections.abc import Mapping

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.amd import PROCESS_SETTINGS, amd_usage, find_amd_gpus
from gfxmatrix.devices.masks import CUDA, HIP, ROCR
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.devices.nvidia import find_nvidia_gpus, nvidia_usage

GpuSettings = tuple[tuple[str, str], ...]


def gpu_settings(kind: Vendor, variables: Mapping[str, str]) -> GpuSettings:
    """Those of a process's variables that change what its GPUs are."""
    names = PROCESS_SETTINGS if kind == Vendor.ROCM else ()
    return tuple((name, variables[name]) for name in names if name in variables)


def find_gpus(kind: Vendor, settings: GpuSettings = ()) -> Inventory:
    """The GPUs inside the inherited masks, for a process with these settings. Each call probes anew."""
    if kind == Vendor.HOST:
        return Inventory()
    return find_amd_gpus(dict(settings)) if kind == Vendor.ROCM else find_nvidia_gpus()


def hide_gpus() -> dict[str, str]:
    """Masks under which a child sees no GPU. An empty HIP mask would count as unset."""
    return dict.fromkeys((ROCR, HIP, CUDA), "-1")


def gpu_usage(gpu: Gpu) -> tuple[int, int, str] | None:
    """Bytes used, bytes in all and percent busy, within a second."""
    return amd_usage(gpu) if gpu.kind == Vendor.ROCM else nvidia_usage(gpu)


def gpu_state(gpu: Gpu) -> str:
    """Memory and load in one line, within a second; empty when unknown."""
    if (usage := gpu_usage(gpu)) is None:
        return ""
    used, total, busy = usage
    load = f", {busy}% busy" if busy.isdigit() else ""
    return f"{gpu.name}: {used / 2**30:.1f} of {total / 2**30:.1f} GiB used{load}"
