"""Run cells. The command line, nox, tox and CI jobs all come here."""

import os

from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.builds import not_handed_over
from gfxmatrix.planning.options import FinishedRun, RunOptions
from gfxmatrix.planning.plan import CellPlan, PlanAction, Planner
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.results.run_folder import claim_cells
from gfxmatrix.scheduling.cell_lifecycle import CellLifecycle
from gfxmatrix.scheduling.gathering import Gathering
from gfxmatrix.scheduling.opening import Opening
from gfxmatrix.scheduling.scheduler import Parallelism, Scheduler
from gfxmatrix.scheduling.signals import abort_on_signals, stop_on_signals
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.round.admission import HostMemory
from gfxmatrix.supervision.suite_sequence import Shared


def run_matrix(matrix: Matrix, options: RunOptions, observer: Observer | None = None) -> FinishedRun:
    opening = Opening.of(matrix, options)
    if not opening.cells:
        return opening.close(None, {})
    options, observer = opening.options, observer or Observer()
    arguments = PytestArguments.parse(options.pytest_args, matrix.root)
    control = RunControl(options.max_failures)
    with abort_on_signals():
        plans, refusal = _with_a_build(_plans(opening), options)
    pool = DevicePool(dict.fromkeys(gpu for plan in plans for gpu in plan.gpus))
    shared = Shared(
        control=control,
        observer=observer,
        pool=pool,
        host_memory=HostMemory(),
        has_company=sum(plan.action is PlanAction.TEST for plan in plans) > 1,
    )

    reports = opening.make_reports_folder()
    with (
        stop_on_signals(control, debugging=arguments.debugging),
        claim_cells(reports, (opening.header(plan.cell).folder_name for plan in plans)),
    ):
        jobs = [
            CellLifecycle(matrix, plan, options, arguments, opening.open_folder(reports, plan.cell), shared)
            for plan in plans
        ]
        observer.planned(plans)
        Scheduler(matrix, options, shared, _parallelism(matrix, options, arguments)).run(jobs)
        if control.error and not control.interrupted:
            raise control.error
        results = {job.plan.cell.name: job.result for job in jobs if job.result}
        gathering = Gathering(reports, results, observer.output)
        gathering.gather({job.plan.cell.name: job.outputs for job in jobs})
    return opening.close(reports, gathering.results, cancelled=control.interrupted, refusal=refusal)


def _plans(opening: Opening) -> list[CellPlan]:
    to_run, plans = set(opening.to_run), []
    for plan in Planner(opening.matrix, opening.options).plan_cells(opening.cells):
        place = opening.demanded_place(plan.cell)
        if place and place is not plan.ran_on:
            note = f"the earlier run was on {place.noun}, and must go on there; here: {plan.note}"
            plan = CellPlan(cell=plan.cell, action=PlanAction.UNAVAILABLE, note=note, found=plan.found)
        if plan.cell in to_run:
            plans.append(plan)
    return plans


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


def _parallelism(matrix: Matrix, options: RunOptions, arguments: PytestArguments) -> Parallelism:
    if arguments.debugging:
        return Parallelism(slots=1, workers=1, is_serial=True)
    slots = options.jobs or len(os.sched_getaffinity(0))
    asked = options.workers or arguments.workers or matrix.run.workers
    return Parallelism(slots, None if asked == "auto" else asked or 1, is_serial=slots == asked == 1)
