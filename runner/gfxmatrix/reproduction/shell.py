"""A built cell's environment, outside a supervised run."""

import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.variables import GPUS_VARIABLE, PLUGIN
from gfxmatrix.devices.masks import joined_mask
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.errors import GfxmatrixError, UnavailableError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.planning.builds import BuiltCell, make
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan, PlanAction, Planner
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.supervision.cell_setup import CellSetup
from gfxmatrix.supervision.control import Observer


@dataclass(frozen=True, kw_only=True)
class CellEnvironment:
    plan: CellPlan
    launcher: tuple[str, ...]
    variables: dict[str, str | None]
    """Changes to the inherited ones; None unsets."""
    watcher: tuple[str, ...] = ()
    """A tool that runs the command, inside any container."""


def build_cell(matrix: Matrix, plan: CellPlan, options: RunOptions, observer: Observer) -> BuiltCell:
    def built(target: BuildTarget) -> BuildResult:
        observer.build_started(target)
        jobs = options.jobs or len(os.sched_getaffinity(0))
        result = make(matrix, target, prebuilt=options.prebuilt, jobs=jobs, cancel=threading.Event())
        observer.build_finished(target, result)
        if result.error:
            raise GfxmatrixError(f"the build failed:\n{result.error.text}")
        return result

    return BuiltCell.of(plan, built)


@contextmanager
def cell_environment(
    matrix: Matrix,
    cell: Cell,
    options: RunOptions,
    observer: Observer,
    suite: str | None = None,
    count: int | None = None,
) -> Iterator[CellEnvironment]:
    """Plain `pytest` acts as in the cell here. Its `count` GPUs stay leased until the block ends."""
    options = options.seeded(matrix.run.seed)
    (plan,) = Planner(matrix, replace(options, names=[cell.name])).plan_cells([cell])
    if plan.action is not PlanAction.TEST:
        is_by_rule = not options.ignore_rules and matrix.skip_reason(cell, matrix.tier(options.tier))
        advice = "\nTo enter it all the same, add --ignore-rules." if is_by_rule else ""
        raise UnavailableError(f"{cell.name} does not run here: {plan.note}{advice}")
    count = count or (matrix.suites[suite].gpus if suite else 1)
    if (supply := plan.backend.gpu_supply(plan.gpus)) and count > supply.most:
        raise UnavailableError(f"{count} GPUs are needed; {supply.description}. Ask for fewer with --gpus.")
    built = build_cell(matrix, plan, options, observer)
    setup = CellSetup(
        matrix=matrix, built=built, options=options, arguments=PytestArguments.parse((), matrix.root)
    )
    spec, pool = setup.launch_spec(suite), DevicePool(plan.gpus)
    gpus = pool.acquire(
        cell.arch,
        count,
        together=count,
        cancel=threading.Event(),
        on_wait=lambda: observer.notice(cell.name, "waiting for a free GPU"),
    )
    try:
        with setup.process_variables(suite) as own:
            variables = {**spec.all_variables(), **own}
            plugins = filter(
                None, (PLUGIN, variables.get("PYTEST_PLUGINS", os.environ.get("PYTEST_PLUGINS")))
            )
            variables["PYTEST_PLUGINS"] = ",".join(plugins)
            variables["PYTEST_ADDOPTS"] = (
                shlex.join([f"--rootdir={matrix.root}"]) + " " + os.environ.get("PYTEST_ADDOPTS", "")
            )
            if not spec.prefix and spec.python.parent != Path():
                variables["PATH"] = os.pathsep.join(
                    (str(spec.python.parent), variables.get("PATH", os.environ["PATH"]))
                )
            masks = joined_mask([gpu.mask for gpu in gpus]) or plan.backend.masks(count)
            yield CellEnvironment(
                plan=plan, launcher=spec.prefix, variables={**variables, **masks, GPUS_VARIABLE: str(count)}
            )
    finally:
        pool.release(gpus)
