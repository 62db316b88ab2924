"""Find GPUs without loading a GPU runtime into this process."""

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.amd import amd_usage, find_amd_gpus
from gfxmatrix.devices.masks import CUDA, HIP, ROCR
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.devices.nvidia import find_nvidia_gpus, nvidia_usage


def find_gpus(kind: Vendor) -> Inventory:
    """The GPUs inside the inherited masks. Each call probes anew."""
    if kind == Vendor.HOST:
        return Inventory()
    return find_amd_gpus() if kind == Vendor.ROCM else find_nvidia_gpus()


def hide_gpus() -> dict[str, str]:
    """Masks under which a child sees no GPU. An empty HIP mask would count as unset."""
    return dict.fromkeys((ROCR, HIP, CUDA), "-1")


def gpu_state(gpu: Gpu) -> str:
    """Memory and load in one line, within a second; empty when unknown."""
    usage = amd_usage(gpu) if gpu.kind == Vendor.ROCM else nvidia_usage(gpu)
    if usage is None:
        return ""
    used, total, busy = usage
    load = f", {busy}% busy" if busy.isdigit() else ""
    return f"{gpu.name}: {used / 2**30:.1f} of {total / 2**30:.1f} GiB used{load}"
