"""What is to be verified: each GPU with each toolchain that cells would use on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gfxmatrix.backends import simulator
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.toolchains import Toolchain, parse_toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import Planner
from gfxmatrix.simulator.runtime import is_simulated
from gfxmatrix.toolchains.discovery import Installed

# Every supported ROCm compiles for these.
_SIMULATED_BY_WAVEFRONT = {32: "gfx1030", 64: "gfx90a"}


@dataclass(frozen=True)
class Target:
    toolchain: Toolchain
    arch: Arch
    variables: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Subject:
    gpu: Gpu
    target: Target | None
    """None where no toolchain of its vendor is installed."""
    others: Sequence[Gpu] = field(default=(), compare=False)
    """The host's other GPUs, which it must not be taken for."""


def subjects_of(
    gpus: Sequence[Gpu], installed: Sequence[Installed], planned: Mapping[str, list[Subject]]
) -> list[Subject]:
    """A GPU that is not among the `planned` gets the toolchain that is found first."""
    subjects: list[Subject] = []
    for gpu in gpus:
        first = next((each for each in installed if each.kind == gpu.kind and each.runs_on_device), None)
        default = Subject(gpu, Target(_series_of(first), parse_arch(gpu.arch.processor)) if first else None)
        others = [each for each in gpus if each.id != gpu.id]
        subjects += (replace(each, others=others) for each in planned.get(gpu.id) or [default])
    return subjects


def planned_subjects(matrix: Matrix, cells: Sequence[Cell]) -> dict[str, list[Subject]]:
    """By the GPU's id. Where no cell can use a GPU that suits it, the first is kept, to say why not."""
    planner = Planner(matrix, RunOptions(names=[cell.name for cell in cells], ignore_rules=True))
    firsts: dict[tuple[Toolchain, Gpu], Cell] = {}
    for cell in cells:
        for gpu in planner.gpus_for(cell):
            firsts.setdefault((cell.toolchain, gpu), cell)
    usable: dict[str, list[Subject]] = {}
    unusable: dict[str, list[Subject]] = {}
    for ((toolchain, gpu), cell), plan in zip(
        firsts.items(), planner.plan_cells([*firsts.values()]), strict=True
    ):
        variables = tuple(sorted(matrix.variables(cell, plan.facts).items()))
        subject = Subject(gpu, Target(toolchain, cell.arch, variables))
        if plan.ran_on is Place.DEVICE:
            usable.setdefault(gpu.id, []).append(subject)
        else:
            unusable.setdefault(gpu.id, [subject])
    return unusable | usable


def reference_for(target: Target, installed: Sequence[Installed]) -> Target:
    """The nearest that the simulator runs. With no ROCm at all, the target itself, for the emulator."""
    arch = parse_arch(_SIMULATED_BY_WAVEFRONT[target.arch.wavefront])
    if target.toolchain.kind is Vendor.ROCM:
        return target if is_simulated(target.arch) else replace(target, arch=arch)
    rocm = next((each for each in installed if not simulator.unusable(each)), None)
    return Target(_series_of(rocm), arch) if rocm else target


def _series_of(installed: Installed) -> Toolchain:
    major, minor, *_ = *Version.parse(installed.version or "").release, 0
    return parse_toolchain(f"{installed.kind}{major}.{minor}")
