"""Run cells. The command line, nox, tox and CI jobs all come here."""

import os
import time
from collections.abc import Sequence

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.contract.places import Place
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.errors import ExitCode, UsageError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.builds import not_handed_over
from gfxmatrix.planning.earlier_run import Earlier, last_failed, resumed, run_id_after, still_to_run
from gfxmatrix.planning.options import FinishedRun, RunOptions
from gfxmatrix.planning.plan import CellPlan, Planner
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.processes.output import safe_text
from gfxmatrix.results.model import CellResult, ToolchainRecord
from gfxmatrix.results.run_folder import claim_cells, latest_folder, make_folder
from gfxmatrix.scheduling.cell_folder import CellFolder
from gfxmatrix.scheduling.cell_lifecycle import CellLifecycle
from gfxmatrix.scheduling.scheduler import Scheduler
from gfxmatrix.scheduling.signals import abort_on_signals, stop_on_signals
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.round.admission import HostMemory
from gfxmatrix.supervision.suite_sequence import Shared


def run_matrix(matrix: Matrix, options: RunOptions, observer: Observer | None = None) -> FinishedRun:
    options, cells, earlier = select_work(matrix, options)
    if not cells:
        return FinishedRun(reports=latest_folder(matrix.root), results=[], exit_code=ExitCode.OK)
    observer = observer or Observer()
    arguments = PytestArguments.parse(options.pytest_args, matrix.root)
    todo = set(still_to_run(cells, earlier))
    control = RunControl(options.max_failures)
    with abort_on_signals():
        plans = [plan for plan in Planner(matrix, options).plan_cells(cells) if plan.cell in todo]
    plans, refusal = _with_a_build(plans, options)
    pool = DevicePool(dict.fromkeys(gpu for plan in plans for gpu in plan.gpus))
    shared = Shared(control=control, observer=observer, pool=pool, host_memory=HostMemory())

    run_id = run_id_after(earlier)
    reports = make_folder(matrix.root, options.reports, run_id)
    headers = [result_header(matrix, plan.cell, options, run_id) for plan in plans]
    with (
        stop_on_signals(control, debugging=arguments.debugging),
        claim_cells(reports, (each.folder_name for each in headers)),
    ):
        jobs = [
            CellLifecycle(
                matrix,
                plan,
                options,
                arguments,
                CellFolder(reports, header, earlier.get(header.cell)),
                shared,
            )
            for plan, header in zip(plans, headers, strict=True)
        ]
        observer.planned(plans)
        slots, workers = _parallelism(matrix, options, arguments)
        Scheduler(matrix, options, shared, slots=slots, workers=workers).run(jobs)
    if control.error and not control.interrupted:
        raise control.error
    results = {**earlier, **{job.plan.cell.name: job.result for job in jobs if job.result}}
    ordered = [results[cell.name] for cell in cells if cell.name in results]
    code = refusal.exit_code if refusal and not control.interrupted else exit_code_of(ordered, control)
    return FinishedRun(reports=reports, results=ordered, exit_code=code, refusal=refusal)


def _with_a_build(plans: list[CellPlan], options: RunOptions) -> tuple[list[CellPlan], UsageError | None]:
    """A cell with no prebuilt build leaves no result, so that a merge shows its build job's error."""
    unbuilt = dict.fromkeys(plan.cell.name for plan in not_handed_over(plans, options.prebuilt))
    if not unbuilt:
        return plans, None
    refusal = UsageError(
        f"{options.prebuilt} holds no build for {', '.join(unbuilt)}, which did not run. "
        "Make it with: gfxmatrix build --export DIR"
    )
    if len(unbuilt) == len(plans):
        raise refusal
    return [plan for plan in plans if plan.cell.name not in unbuilt], refusal


def select_work(matrix: Matrix, options: RunOptions) -> tuple[RunOptions, list[Cell], Earlier]:
    if options.resume:
        return resumed(matrix, options)
    if options.last_failed:
        return *last_failed(matrix, options), {}
    return options, select_cells(matrix, options.names, options.tier), {}


def _parallelism(matrix: Matrix, options: RunOptions, arguments: PytestArguments) -> tuple[int, int | None]:
    if arguments.debugging:
        return 1, 1
    configured = None if matrix.run.workers == "auto" else matrix.run.workers
    return options.jobs or len(os.sched_getaffinity(0)), options.workers or arguments.workers or configured


def result_header(matrix: Matrix, cell: Cell, options: RunOptions, run_id: str) -> CellResult:
    tier = matrix.tier(options.tier)
    return CellResult(
        cell=cell.name,
        status=Status.INTERRUPTED,
        ran_on=Place.NONE,
        toolchain=ToolchainRecord(requested=cell.toolchain.name),
        arch=cell.arch.name,
        dtype=cell.dtype.name,
        wavefront=cell.arch.wavefront,
        axes=dict(cell.axes),
        tier=tier.name if tier else None,
        shard=options.shard,
        split=options.split,
        seed=matrix.run.seed if options.seed is None else options.seed,
        pytest_args=tuple(map(safe_text, options.pytest_args)),
        run_id=run_id,
        started=time.time(),
    )


def exit_code_of(results: Sequence[CellResult], control: RunControl) -> ExitCode:
    if control.interrupted:
        return ExitCode.INTERRUPTED
    bad = [result for result in results if result.status.is_red]
    if any(not _only_unavailable(result) for result in bad):
        return ExitCode.FAILED
    return ExitCode.UNAVAILABLE if bad else ExitCode.OK


def _only_unavailable(result: CellResult) -> bool:
    kinds = {problem.kind for problem in result.problems if problem.fails_run}
    return kinds == {"unavailable"} and not any(test.fails_run for test in result.tests)
