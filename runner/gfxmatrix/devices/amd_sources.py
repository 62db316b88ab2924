"""Three ways to list AMD GPUs. Each gives all that this process may open, before any mask."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KFD_TOPOLOGY = Path("/sys/class/kfd/kfd/topology")
XNACK = "HSA_XNACK"
_SRAM_ECC_CAPABILITY = 1 << 26
_VIDEO_MEMORY_HEAPS = (1, 2)
_HAVE_FEATURES = re.compile(r"gfx9(0[68a]|[45].)")


@dataclass(frozen=True, kw_only=True)
class Agent:
    target: str
    """With its features, where known. Empty if the source does not say."""
    uuid: str = ""
    name: str = ""
    memory: int | None = None
    render_minor: int | None = None
    pci_slot: int | None = None


def processor_name(major: int, minor: int, step: int) -> str:
    return f"gfx{major}{minor:x}{step:x}"


def read_kfd(
    topology: Path, notes: list[str], device_folder: Path | None, env: Mapping[str, str] = os.environ
) -> list[Agent]:
    """The runtime leaves out a GPU whose render node it cannot open, and numbers the rest."""
    agents, denied = [], 0
    groups: set[int] = set()
    for node in sorted(topology.glob("nodes/[0-9]*"), key=lambda node: (len(node.name), node.name)):
        properties = _properties(node)
        if properties and not properties.get("simd_count"):
            continue
        render = f"dri/renderD{properties.get('drm_render_minor')}"
        files = [device_folder / "kfd", device_folder / render] if device_folder else []
        closed = [file for file in files if not _may_open(file)]
        if properties and not closed:
            agents.append(_kfd_agent(node, properties, env))
        else:
            denied += 1
            groups.update(file.stat().st_gid for file in closed if os.access(file, os.F_OK))
    if denied:
        notes.append(f"{denied} AMD GPU node(s) cannot be opened: {_advice_on_access(groups)}")
    return agents


def _advice_on_access(groups: set[int]) -> str:
    """By number, since a container's `render` is seldom the host's."""
    if not (lacking := sorted(groups - {os.getegid(), *os.getgroups()})):
        return "/dev/kfd and /dev/dri/renderD* need the render or video group, and --device in a container"
    options = " ".join(f"--group-add {group}" for group in lacking)
    return f"join the group of /dev/kfd and /dev/dri/renderD*, or start the container with {options}"


def _may_open(device: Path) -> bool:
    return os.access(device, os.R_OK | os.W_OK)


def read_sysfs(path: Path) -> str:
    """Empty where the kernel lacks the file, or a device cgroup denies the read."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _properties(folder: Path) -> dict[str, int]:
    pairs = re.findall(r"^(\w+) ([0-9]{1,20})\s*$", read_sysfs(folder / "properties"), re.MULTILINE)
    return {key: int(value) for key, value in pairs}


def _kfd_agent(node: Path, properties: dict[str, int], env: Mapping[str, str]) -> Agent:
    version = properties.get("gfx_target_version", 0)
    target = processor_name(version // 10000, version // 100 % 100, version % 100) if version else ""
    if _HAVE_FEATURES.fullmatch(target):
        target += ":sramecc+" if properties.get("capability", 0) & _SRAM_ECC_CAPABILITY else ":sramecc-"
        # XNACK is a mode of the process, and off unless asked for.
        target += ":xnack+" if env.get(XNACK) == "1" else ":xnack-"
    banks = map(_properties, node.glob("mem_banks/*"))
    memory = sum(b.get("size_in_bytes", 0) for b in banks if b.get("heap_type") in _VIDEO_MEMORY_HEAPS)
    return Agent(
        target=target,
        uuid=f"GPU-{properties['unique_id']:016x}" if properties.get("unique_id") else "",
        memory=memory or properties.get("local_mem_size") or None,
        render_minor=properties.get("drm_render_minor"),
        pci_slot=_pci_slot(properties.get("location_id")),
    )


def _pci_slot(address: int | None) -> int | None:
    """The last three bits are the function, which HIP does not report."""
    return address >> 3 if address else None


def parse_rocminfo(output: str) -> list[Agent]:
    agents = []
    for section in re.split(r"^Agent \d+\s*$", output, flags=re.MULTILINE)[1:]:
        if _field(section, "Device Type") != "GPU":
            continue
        isa = re.search(r"amdhsa--(gfx[0-9a-f]+(?::\w+[+-])*)\s", section)
        kibibytes = re.search(r"Segment:\s+GLOBAL.*\n\s*Size:\s+([0-9]+)", section)
        uuid, address = _field(section, "Uuid"), _field(section, "BDFID")
        agents.append(
            Agent(
                target=isa[1] if isa else _field(section, "Name"),
                uuid="" if uuid == "GPU-XX" else uuid,
                name=_field(section, "Marketing Name"),
                memory=int(kibibytes[1]) * 1024 if kibibytes else None,
                pci_slot=_pci_slot(int(address) if address.isdecimal() else None),
            )
        )
    return agents


def parse_amd_smi(output: str) -> list[Agent]:
    """`amd-smi static --asic`, as JSON or as text."""
    asics: list[dict[str, Any]]
    try:
        # Warnings may stand before and after the JSON.
        start = re.search(r"^(\[\s*)?\{", output, re.MULTILINE)
        document = json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]
        gpus = document["gpu_data"] if isinstance(document, dict) else document
        asics = [dict(gpu["asic"]) for gpu in gpus]
    except (ValueError, TypeError, KeyError):
        sections = re.split(r"^GPU: \d+\s*$", output, flags=re.MULTILINE)[1:]
        keys = ("market_name", "target_graphics_version")
        asics = [{key: _field(section, key.upper()) for key in keys} for section in sections]
    return [
        Agent(target=str(asic.get("target_graphics_version", "")), name=str(asic.get("market_name", "")))
        for asic in asics
    ]


def _field(section: str, key: str) -> str:
    found = re.search(rf"^[ \t]*{key}:(.*)$", section, re.MULTILINE)
    return found[1].strip() if found else ""
