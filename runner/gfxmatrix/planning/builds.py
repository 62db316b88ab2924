"""The builds of a run, each made once for all the cells that need it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict
from typing_extensions import Self

from gfxmatrix.build.builder import BuildResult, build
from gfxmatrix.build.handover import find_manifest, import_build
from gfxmatrix.build.targets import BuildTarget, TargetKind
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.results.model import BuildRecord, DependencyRecord, KernelUsage


@dataclass(frozen=True)
class BuiltCell:
    plan: CellPlan
    native: BuildResult | None = None
    substitute: BuildResult | None = None

    @classmethod
    def of(cls, plan: CellPlan, result_of: Callable[[BuildTarget], BuildResult]) -> Self:
        return cls(
            plan, *(result_of(target) if target else None for target in (plan.native, plan.substitute))
        )

    @property
    def library(self) -> Path | None:
        return self.plan.backend.library(self.native, self.substitute)

    @property
    def build_dir(self) -> Path | None:
        used = self.native or self.substitute
        return used.directory if used else None


def make(
    matrix: Matrix, target: BuildTarget, *, prebuilt: Path | None, jobs: int, cancel: threading.Event
) -> BuildResult:
    if prebuilt and target.kind is not TargetKind.SUBSTITUTE:
        return import_build(matrix, target, prebuilt)
    return build(matrix, target, jobs=jobs, cancel=cancel)


def not_handed_over(plans: Sequence[CellPlan], prebuilt: Path | None) -> list[CellPlan]:
    if not prebuilt:
        return []
    needed = {plan.native for plan in plans if plan.native}
    absent = {target for target in needed if not find_manifest(target, prebuilt)}
    return [plan for plan in plans if plan.native in absent]


def record_of(target: BuildTarget, result: BuildResult) -> BuildRecord:
    kernels = tuple(
        KernelUsage(name=each.name, vgprs=each.vgprs, sgprs=each.sgprs, lds=each.lds, scratch=each.scratch)
        for each in result.kernels
    )
    return BuildRecord(
        title=target.description,
        ok=result.ok,
        duration=round(result.duration, 3),
        flags=result.flags,
        kernels=kernels,
        dependencies=tuple(DependencyRecord(**asdict(each)) for each in result.dependencies),
    )
