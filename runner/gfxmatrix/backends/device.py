"""The cell's own GPU, under its toolchain's runtime."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from gfxmatrix.backends.protocol import GpuSupply, Obstacle, Situation, Start
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.model import Gpu
from gfxmatrix.sanitizing import compute_sanitizer
from gfxmatrix.toolchains.discovery import Installed

PLACE: Place = Place.DEVICE


def obstacle(situation: Situation) -> Obstacle | None:
    reason = "; ".join(filter(None, (situation.no_gpu, situation.tools.obstacle)))
    return Obstacle(reason) if reason else None


def sanitizers(situation: Situation) -> tuple[Tool, ...] | Obstacle:
    if situation.cell.toolchain.kind is not Vendor.CUDA:
        return Obstacle("an AMD GPU has no sanitizer")
    launcher = situation.matrix.toolchain_settings(situation.cell.toolchain).launcher
    if launcher or shutil.which(sanitizer_program(situation.tools.installed)):
        return compute_sanitizer.TOOLS
    return Obstacle(
        f"{compute_sanitizer.PROGRAM} is neither beside nvcc nor on PATH; the CUDA toolkit has it"
    )


def sanitizer_program(installed: Installed | None) -> str:
    """The toolchain's own, or else the one on PATH."""
    own = installed and shutil.which(compute_sanitizer.PROGRAM, path=installed.compiler.parent)
    return own or compute_sanitizer.PROGRAM


def note(situation: Situation) -> str:
    runtime = situation.tools.other_runtime
    where = f"on {situation.gpus[0].name} ({situation.cell.arch.name})"
    return f"{where}; Python tests use the HIP runtime {runtime}" if runtime else where


def substitute(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    return None


def library(native: BuildResult | None, substitute: BuildResult | None) -> Path | None:
    return native.library if native else None


def variables(start: Start) -> Mapping[str, str]:
    """The matrix file may set any of them otherwise."""
    own = start.installed.env if start.installed else {}
    return {name: value for name, value in own.items() if name not in start.configured}


def gpu_supply(gpus: Sequence[Gpu]) -> GpuSupply | None:
    if any(gpu.id.startswith("MIG-") for gpu in gpus):
        return GpuSupply(1, "a process can use only one MIG instance")
    return GpuSupply(len(gpus), f"this run has {len(gpus)} {gpus[0].arch.processor}") if gpus else None


def masks(count: int = 1) -> Mapping[str, str]:
    return {}
