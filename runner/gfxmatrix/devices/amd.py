"""The AMD GPUs that a HIP program started from here would see."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices import amd_sources
from gfxmatrix.devices.amd_sources import XNACK, Agent, read_sysfs
from gfxmatrix.devices.masks import CUDA, HIP, ROCR, hidden_note, visible_to_hip
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.devices.probes import run_probe
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.processes.gpu_files import WSL

DRM = Path("/sys/class/drm")
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
_FIND_WSL = "HSA_ENABLE_DXG_DETECTION"
PROCESS_SETTINGS = (XNACK, _OVERRIDE, _FIND_WSL)
"""Each process reads them for itself, and they change which GPUs it finds."""


def find_amd_gpus(settings: Mapping[str, str]) -> Inventory:
    notes: list[str] = []
    env = {**os.environ, **settings}
    agents = _list_agents(notes, env)
    if notes and not agents and Path(WSL).exists() and env.get(_FIND_WSL) != "1":
        notes.append(f"under WSL, librocdxg finds a GPU only with {_FIND_WSL}=1 before ROCm 7.13")
    visible = visible_to_hip([agent.uuid for agent in agents], os.environ)
    notes += hidden_note(len(agents), len(visible), (ROCR, HIP, CUDA), os.environ)
    uuid_uses = Counter(agent.uuid for agent in agents)
    gpus = []
    for index in visible:
        agent = agents[index]
        try:
            arch = _overridden(parse_arch(agent.target), env.get(_OVERRIDE), notes)
        except ValueError:
            notes.append(f"AMD GPU {index} reports no usable gfx target: install rocminfo, or a newer driver")
            continue
        # Consumer cards have no UUID, and the partitions of one card may share theirs.
        place = f"amd-render{agent.render_minor}" if agent.render_minor else f"amd-{index}"
        gpus.append(
            Gpu(
                id=agent.uuid if agent.uuid and uuid_uses[agent.uuid] == 1 else place,
                kind=Vendor.ROCM,
                arch=arch,
                name=agent.name
                or _device_file(agent.render_minor, "product_name")
                or f"AMD {arch.processor}",
                memory=agent.memory,
                driver=read_sysfs(Path("/sys/module/amdgpu/version")),
                mask=_pin(index),
                render_minor=agent.render_minor,
                pci_slot=agent.pci_slot,
            )
        )
    return Inventory(tuple(gpus), tuple(dict.fromkeys(notes)))


def advice_on_xnack(gpu: Gpu, wanted: Arch) -> str:
    """Empty unless that mode is all that keeps the GPU from suiting."""
    for mode, other, value in (("xnack+", "xnack-", 1), ("xnack-", "xnack+", 0)):
        features = tuple(mode if each == other else each for each in gpu.arch.features)
        if not gpu.suits(wanted) and replace(gpu, arch=replace(gpu.arch, features=features)).suits(wanted):
            return f'it needs {XNACK}={value} in every suite, as from [archs."{wanted.name}"] env'
    return ""


def amd_usage(gpu: Gpu) -> tuple[int, int, str] | None:
    """Bytes used, bytes in all and percent busy, as the kernel driver counts them."""
    used, total, busy = (
        _device_file(gpu.render_minor, name)
        for name in ("mem_info_vram_used", "mem_info_vram_total", "gpu_busy_percent")
    )
    return (int(used), int(total), busy) if used.isdigit() and total.isdigit() else None


def _list_agents(notes: list[str], env: Mapping[str, str]) -> list[Agent]:
    """KFD's files come first: reading them starts no program and touches no GPU."""
    if topology := os.environ.get("GFXMATRIX_KFD_TOPOLOGY"):
        from_kfd = amd_sources.read_kfd(Path(topology), notes, device_folder=None, env=env)
    else:
        from_kfd = amd_sources.read_kfd(amd_sources.KFD_TOPOLOGY, notes, device_folder=Path("/dev"), env=env)
    if from_kfd and all(agent.target for agent in from_kfd):
        return from_kfd

    # The masks and the override are applied here, once, to whichever source answers.
    env = {name: value for name, value in env.items() if name not in (ROCR, HIP, CUDA, _OVERRIDE)}
    denied = bool(notes)
    if agents := amd_sources.parse_rocminfo(run_probe(["rocminfo"], notes, env=env)):
        return agents
    if denied:
        return from_kfd  # amd-smi would also list the GPUs that this process may not open
    agents = amd_sources.parse_amd_smi(run_probe(["amd-smi", "static", "--asic", "--json"], notes, env=env))
    if len({agent.target for agent in agents}) > 1:
        notes.append(
            "amd-smi lists GPUs of several archs, in an order that may not be HIP's: install rocminfo"
        )
        return from_kfd
    return agents or from_kfd


def _overridden(arch: Arch, override: str | None, notes: list[str]) -> Arch:
    if not override:
        return arch
    if not (numbers := re.fullmatch(r"([1-9][0-9]?)\.([0-9])\.(1[0-5]|[0-9])", override.strip())):
        notes.append(f"{_OVERRIDE}={override!r} is not a version such as 11.0.0, and is ignored")
        return arch
    processor = amd_sources.processor_name(*map(int, numbers.groups()))
    if processor != arch.processor:
        notes.append(f"{_OVERRIDE} makes {arch.processor} pass for {processor}")
    return replace(parse_arch(processor), features=arch.features)


def _pin(index: int) -> dict[str, str | None]:
    # Some frameworks refuse HIP and CUDA masks that differ, so CUDA's is set only if it has a GPU to hide.
    return {ROCR: str(index), HIP: "0", CUDA: "-1" if Path("/dev/nvidiactl").exists() else None}


def _device_file(render_minor: int | None, name: str) -> str:
    return read_sysfs(DRM / f"renderD{render_minor}" / "device" / name)
