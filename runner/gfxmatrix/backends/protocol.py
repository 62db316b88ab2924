"""What is asked of a back end. What its passes are evidence of is its place's `shows`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from gfxmatrix.backends.tools import Tools
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.toolchains.discovery import Installed


@dataclass(frozen=True, kw_only=True)
class Situation:
    """A cell, and what this machine has for it."""

    matrix: Matrix
    cell: Cell
    tools: Tools
    gpus: tuple[Gpu, ...] = ()
    no_gpu: str = ""
    """Why `gpus` is empty, if one is needed."""

    @property
    def without_device(self) -> str:
        """For the note of a cell whose toolchain's code does not run: what became of that code, or why."""
        installed, build = self.tools.installed, self.matrix.build
        if not installed or not self.no_gpu:
            return self.tools.obstacle or ""
        if build.sources or build.commands:
            return f"compiled with {installed.title}, not run on {self.cell.arch.name}"
        return f"no {self.cell.arch.name} GPU"


@dataclass(frozen=True, kw_only=True)
class Start:
    """What the variables of a cell's processes may depend on."""

    cell: Cell
    installed: Installed | None
    substitute: BuildResult | None
    seed: int
    threads: int
    """How many CPUs one process may use."""
    sanitize: bool
    configured: Mapping[str, str]
    """The variables that the matrix file and the options set. The back end's go over them."""


class Obstacle(NamedTuple):
    reason: str
    remedy: str = ""
    """A command that would remove it."""
    is_unsanitized: bool = False
    """The cell could run there, only not under a sanitizer."""


class GpuSupply(NamedTuple):
    most: int
    """How many GPUs one process can be shown."""
    description: str
    """As in "needs 4 GPUs; this host has 2 gfx942"."""


class Backend(Protocol):
    PLACE: Place

    def obstacle(self, situation: Situation) -> Obstacle | None:
        """Why it cannot serve the cell."""

    def sanitizers(self, situation: Situation) -> tuple[Tool, ...] | Obstacle:
        """What checks its kernels under `--sanitize`, each in a pass of its own; or why nothing can."""

    def note(self, situation: Situation) -> str:
        """Where the cell runs, in words."""

    def substitute(self, situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
        """What it builds in a GPU's place, beside what the cell's toolchain builds."""

    def library(self, native: BuildResult | None, substitute: BuildResult | None) -> Path | None:
        """What the `kernels` fixture loads."""

    def variables(self, start: Start) -> Mapping[str, str]:
        """Set before anything is imported."""

    def gpu_supply(self, gpus: Sequence[Gpu]) -> GpuSupply | None:
        """`gpus` are those that suit the cell. None where GPUs play no part."""

    def masks(self, count: int = 1) -> Mapping[str, str]:
        """Which GPUs a process sees that needs `count`, unless some are leased to it."""
