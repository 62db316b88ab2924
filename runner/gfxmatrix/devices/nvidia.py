"""The NVIDIA GPUs that a CUDA program started from here would see."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.masks import CUDA, HIP, hidden_note, visible_to_cuda
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.devices.probes import probe_timeout, run_probe
from gfxmatrix.matrix.archs import parse_arch

_CSV = "--format=csv,noheader,nounits"
_QUERY = "--query-gpu=uuid,compute_cap,memory.total,driver_version,mig.mode.current,name"
_ROW = re.compile(r"^(GPU-[\w-]+), ([0-9]{1,2})\.([0-9]), ([^,]*), ([^,]*), ([^,]*), (.*?)\s*$", re.MULTILINE)
_MIG_ROW = re.compile(r"MIG (\S+) +Device +\d+: \(UUID: (MIG-[\w/-]+)\)")
_USAGE_TIMEOUT = 1.0


def find_nvidia_gpus() -> Inventory:
    notes: list[str] = []
    output = run_probe(["nvidia-smi", _QUERY, _CSV], notes)
    cards, partitioned = [], set()
    for uuid, major, minor, mebibytes, driver, mig_mode, name in _ROW.findall(output):
        memory = int(mebibytes) << 20 if mebibytes.isdigit() else None
        arch = parse_arch(f"sm_{major}{minor}")
        cards.append(Gpu(id=uuid, kind=Vendor.CUDA, arch=arch, name=name, memory=memory, driver=driver))
        if mig_mode == "Enabled":
            partitioned.add(uuid)
    if output.strip() and not cards and not notes:
        notes.append(f"nvidia-smi printed no GPU: {output.strip().splitlines()[0][:200]}")

    gpus = _with_mig_instances(cards, partitioned, notes) if partitioned else cards
    visible = _visible(gpus, notes)
    notes += hidden_note(len(gpus), len(visible), (CUDA,), os.environ)
    # A UUID means the same GPU whatever CUDA_DEVICE_ORDER says.
    return Inventory(tuple(replace(gpu, mask={CUDA: gpu.id, HIP: None}) for gpu in visible), tuple(notes))


def nvidia_usage(gpu: Gpu) -> tuple[int, int, str] | None:
    """Bytes used, bytes in all and percent busy."""
    query = ["nvidia-smi", f"--id={gpu.id}", "--query-gpu=memory.used,memory.total,utilization.gpu", _CSV]
    output = run_probe(query, [], timeout=min(_USAGE_TIMEOUT, probe_timeout()))
    row = re.search(r"^([0-9]+), ([0-9]+), (.*)$", output, re.MULTILINE)
    return (int(row[1]) << 20, int(row[2]) << 20, row[3].strip()) if row else None


def _visible(gpus: list[Gpu], notes: list[str]) -> list[Gpu]:
    by_index = re.search(r"(^|,)\s*[0-9]", os.environ.get(CUDA, ""))
    if (
        by_index
        and len({gpu.name for gpu in gpus}) > 1
        and os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID"
    ):
        # CUDA numbers unlike GPUs fastest first, and nvidia-smi by bus. Only the driver knows its order.
        script = Path(__file__).with_name("runtime_probe.py")
        by_uuid = {gpu.id[4:].replace("-", ""): gpu for gpu in gpus}
        problems: list[str] = []
        uuids = run_probe([sys.executable, "-IS", str(script), "cuda-uuids"], problems).split()
        if problems:
            notes.append(
                f"the indices in {CUDA} are ambiguous among unlike GPUs: "
                "use UUIDs, or set CUDA_DEVICE_ORDER=PCI_BUS_ID"
            )
        return [by_uuid[uuid] for uuid in uuids if uuid in by_uuid]
    return [gpus[position] for position in visible_to_cuda([gpu.id for gpu in gpus], os.environ)]


def _with_mig_instances(cards: list[Gpu], partitioned: set[str], notes: list[str]) -> list[Gpu]:
    """A card in MIG mode runs nothing itself; each of its instances is a GPU."""
    sections = re.split(r"^(?=GPU \d+:)", run_probe(["nvidia-smi", "-L"], notes), flags=re.MULTILINE)
    gpus = []
    for card in cards:
        if card.id not in partitioned:
            gpus.append(card)
            continue
        for profile, uuid in _MIG_ROW.findall("".join(each for each in sections if card.id in each)):
            size = re.search(r"([0-9]+)gb", profile)
            memory = int(size[1]) * 10**9 if size else None
            gpus.append(replace(card, id=uuid, name=f"{card.name} MIG {profile}", memory=memory))
    return gpus
