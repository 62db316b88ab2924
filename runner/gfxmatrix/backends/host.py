"""The CPU and nothing else, for a cell with no kernels that could run without a GPU."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gfxmatrix.backends.protocol import GpuSupply, Obstacle, Situation, Start
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import hide_gpus
from gfxmatrix.devices.model import Gpu

PLACE: Place = Place.CPU


def obstacle(situation: Situation) -> Obstacle | None:
    if situation.tools.installed or not situation.matrix.build.commands:
        return None
    if situation.cell.toolchain.kind is Vendor.HOST:
        return Obstacle("[build] commands need a C++ compiler. Install g++, or name one in CXX.")
    return Obstacle("the emulator runs only [build] sources, not [build] commands")


def sanitizers(situation: Situation) -> tuple[Tool, ...] | Obstacle:
    return Obstacle("the CPU has no sanitizer for kernels")


def note(situation: Situation) -> str:
    if situation.cell.toolchain.kind is Vendor.HOST:
        return "on the CPU"
    return f"on the CPU, with no [build] sources to emulate; {situation.without_device}"


def substitute(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    return None


def library(native: BuildResult | None, substitute: BuildResult | None) -> Path | None:
    return None


def variables(start: Start) -> Mapping[str, str]:
    return {}


def gpu_supply(gpus: Sequence[Gpu]) -> GpuSupply | None:
    return None


def masks(count: int = 1) -> Mapping[str, str]:
    return hide_gpus()
