"""The kernels' source, compiled for the CPU by the host's compiler."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.backends import host
from gfxmatrix.backends.protocol import GpuSupply, Obstacle, Situation, Start
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.library import LibraryRecipe, project_flags, project_sources
from gfxmatrix.build.steps import Steps
from gfxmatrix.build.targets import SHAPES_OUTPUT, BuildTarget, TargetKind, target_name
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.model import Gpu
from gfxmatrix.emulator import commands
from gfxmatrix.emulator.device import describe_device
from gfxmatrix.emulator.dialect import Dialect
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.toolchains.discovery import find_toolchain

PLACE: Place = Place.EMULATOR
_NO_COMPILER = "The emulator needs a C++ compiler. Install g++ or clang++, or name one in CXX."

masks = host.masks


def obstacle(situation: Situation) -> Obstacle | None:
    has_compiler = find_toolchain(situation.matrix, parse_toolchain("host"))
    return host.obstacle(situation) or (None if has_compiler else Obstacle(_NO_COMPILER))


def sanitizers(situation: Situation) -> tuple[Tool, ...] | Obstacle:
    return Obstacle("the emulator has no sanitizer")


def note(situation: Situation) -> str:
    where = f"emulated, wave{situation.cell.arch.wavefront}"
    return where if situation.cell.toolchain.kind is Vendor.HOST else f"{where}; {situation.without_device}"


def substitute(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    return emulator_target(situation.matrix, situation.cell, variables)


def library(native: BuildResult | None, substitute: BuildResult | None) -> Path | None:
    return substitute.library if substitute else None


def gpu_supply(gpus: Sequence[Gpu]) -> GpuSupply | None:
    return GpuSupply(1, "the emulator has one")


def variables(start: Start) -> Mapping[str, str]:
    return {"GFXMATRIX_EMULATED_DEVICE": describe_device(start.cell.arch)}


@dataclass(frozen=True, kw_only=True)
class _Recipe(LibraryRecipe):
    dialect: Dialect

    def compile_commands(self, steps: Steps, source: str, output: str) -> Iterator[str]:
        files = (source, output, f"{output}.d")
        yield shlex.join(commands.compile_command(self.compiler, self.dialect, self.flags, *files))

    def link_command(self, steps: Steps, objects: Sequence[str], library: str) -> list[str]:
        return commands.link_command(self.compiler, objects, library)


def emulator_target(matrix: Matrix, cell: Cell, env: Mapping[str, str]) -> BuildTarget | None:
    if not matrix.build.sources:
        return None
    if not (compiler := find_toolchain(matrix, parse_toolchain("host"))):
        raise UnavailableError(_NO_COMPILER)
    sources = project_sources(matrix)
    dialect = Dialect.of(cell, sources)
    # A toolchain's own variables are meant for its compiler, not for the host's.
    own = matrix.toolchain_settings(cell.toolchain).env if cell.toolchain.kind is not Vendor.HOST else {}
    shaping = {
        name: value for name, value in env.items() if SHAPES_OUTPUT.fullmatch(name) and name not in own
    }
    return BuildTarget(
        name=target_name(["emulator", *dialect.name_parts], shaping),
        kind=TargetKind.SUBSTITUTE,
        title=f"the emulator at {dialect.title}",
        compiler_title=compiler.compiler_title,
        identity=compiler.identity,
        compiler_stamp=compiler.stamp,
        arch=f"wave{dialect.wavefront}",
        recipe=_Recipe(
            compiler=str(compiler.compiler),
            dialect=dialect,
            sources=(*sources, *map(str, commands.RUNTIME_SOURCES)),
            flags=(*project_flags(matrix), *matrix.build.emulator_flags),
            link_flags=(*matrix.build.flags, *matrix.build.emulator_flags),
        ),
        env=tuple(sorted(shaping.items())),
        request=("--emulator", cell.name),
    )
