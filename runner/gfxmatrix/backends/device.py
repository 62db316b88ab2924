"""The cell's own GPU, under its toolchain's runtime."""

from collections.abc import Mapping
from pathlib import Path

from gfxmatrix.backends.protocol import Obstacle, Situation, Start
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.places import Place

PLACE: Place = Place.DEVICE


def obstacle(situation: Situation) -> Obstacle | None:
    reason = "; ".join(filter(None, (situation.no_gpu, situation.tools.obstacle)))
    return Obstacle(reason) if reason else None


def note(situation: Situation) -> str:
    runtime = situation.tools.other_runtime
    where = f"on {situation.gpus[0].name} ({situation.cell.arch.name})"
    return f"{where}; Python tests use the HIP runtime {runtime}" if runtime else where


def stand_in(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    return None


def library(native: BuildResult | None, stand_in: BuildResult | None) -> Path | None:
    return native.library if native else None


def variables(start: Start) -> Mapping[str, str]:
    """The matrix file may set any of them otherwise."""
    own = start.installed.env if start.installed else {}
    return {name: value for name, value in own.items() if name not in start.configured}


def masks() -> Mapping[str, str]:
    return {}
