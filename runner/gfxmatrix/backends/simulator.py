"""The machine code that the cell's own compiler made for its arch, run on the CPU."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.backends import device
from gfxmatrix.backends.protocol import GpuSupply, Obstacle, Situation, Start
from gfxmatrix.build.diagnostics import Diagnostic
from gfxmatrix.build.steps import StepFailed, Steps
from gfxmatrix.build.targets import BuildTarget, TargetKind
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import hide_gpus
from gfxmatrix.devices.masks import HIP, ROCR, first_ones
from gfxmatrix.devices.model import Gpu
from gfxmatrix.errors import UnavailableError
from gfxmatrix.simulator.layout import layout_of
from gfxmatrix.simulator.runtime import GPUS_VARIABLE, MOST_GPUS, Runtime, is_simulated, runtime_for
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.install import install_command

PLACE: Place = Place.SIMULATOR

library = device.library


def obstacle(situation: Situation) -> Obstacle | None:
    cell, installed = situation.cell, situation.tools.installed
    if cell.toolchain.kind is not Vendor.ROCM or not is_simulated(cell.arch):
        return Obstacle(f"{cell.arch.name} is not simulated")
    if situation.matrix.toolchain_settings(cell.toolchain).launcher:
        return Obstacle("the simulator cannot follow a launcher: run gfxmatrix itself behind it")
    if not installed:
        return Obstacle("the simulator needs it", install_command(cell.toolchain, situation.matrix))
    return unusable(installed)


def unusable(installed: Installed) -> Obstacle | None:
    """Why what this toolchain builds cannot be simulated."""
    try:
        layout_of(installed)
    except UnavailableError as error:
        return Obstacle(str(error))
    return None


def sanitizers(situation: Situation) -> tuple[Tool, ...] | Obstacle:
    return (Tool.SIMULATOR,)


def note(situation: Situation) -> str:
    assert situation.tools.installed
    return f"simulated {situation.cell.arch.name}, with {situation.tools.installed.title}"


def substitute(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    cell, installed = situation.cell, situation.tools.installed
    if refusal := obstacle(situation):
        raise UnavailableError(f"{cell.toolchain.title} for {cell.arch.name}: {refusal.reason}")
    assert installed
    return BuildTarget(
        name=f"simulator-{cell.toolchain.slug}",
        kind=TargetKind.SUBSTITUTE,
        title=f"the simulator for {cell.toolchain.title}",
        compiler_title=f"HIP {installed.hip_version}",
        identity=installed.identity,
        compiler_stamp=installed.stamp,
        arch="",
        recipe=_Recipe(installed),
        request=("--simulator", cell.name),
    )


def variables(start: Start) -> Mapping[str, str]:
    if not (start.installed and start.substitute and start.substitute.library):
        return {}  # The tests are only being listed.
    runtime = Runtime(start.substitute.library.parent, layout_of(start.installed))
    inherited = {**os.environ, **start.configured}
    own = runtime.variables(
        start.cell.arch, seed=start.seed, threads=start.threads, sanitize=start.sanitize, inherited=inherited
    )
    return {**device.variables(start), **own}


def gpu_supply(gpus: Sequence[Gpu]) -> GpuSupply | None:
    return GpuSupply(MOST_GPUS, f"the simulator has {MOST_GPUS}")


def masks(count: int = 1) -> Mapping[str, str]:
    return {**hide_gpus(), ROCR: first_ones(count), HIP: first_ones(count), GPUS_VARIABLE: str(count)}


@dataclass(frozen=True)
class _Recipe:
    """Its library lies in the user's cache, for every project."""

    installed: Installed
    sources: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def make(self, steps: Steps) -> Path:
        try:
            return runtime_for(self.installed, steps.note, jobs=steps.jobs, cancel=steps.cancel).library
        except UnavailableError as error:
            steps.note(str(error))
            raise StepFailed(Diagnostic(message=str(error).partition("\n")[0])) from None

    def resource_files(self, directory: Path, library: Path) -> tuple[Path, ...]:
        return ()
