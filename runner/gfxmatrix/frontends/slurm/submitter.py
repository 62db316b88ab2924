"""Submit a run's cells, and close the run as a local one is closed."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.running import close_run
from gfxmatrix.frontends.slurm.cluster import Cluster
from gfxmatrix.frontends.slurm.follower import Follower, Task
from gfxmatrix.frontends.slurm.queues import group_by_queue
from gfxmatrix.frontends.slurm.task import write_orders
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.reporting.text import one_line
from gfxmatrix.results.history import cell_durations
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.owed import Requirement
from gfxmatrix.results.run_folder import claim_cells, new_run_id
from gfxmatrix.scheduling.opening import Opening
from gfxmatrix.scheduling.signals import stop_on_signals
from gfxmatrix.supervision.control import RunControl
from gfxmatrix.wording import plural


def run_on_slurm(matrix: Matrix, options: RunOptions) -> int:
    if PytestArguments.parse(options.pytest_args, matrix.root).debugging:
        raise UsageError("A batch job has no terminal to debug in. Try: srun --pty gfxmatrix run CELL --pdb")
    cluster = Cluster()
    opening = Opening.of(matrix, options)
    if not opening.cells:
        return close_run(matrix, opening.close(None, {}))
    options, todo = opening.options, opening.to_run
    reports = opening.make_reports_folder()
    headers = {cell: opening.header(cell) for cell in todo}
    results = _open_folders(opening, reports, headers)
    todo = [cell for cell in todo if not matrix.skip_reason(cell, matrix.tier(options.tier))]

    control = RunControl(options.max_failures)
    logs = reports.absolute() / "slurm" / new_run_id()
    logs.mkdir(parents=True)
    follower = Follower(cluster, reports, logs, control, _say)
    on_node = dataclasses.replace(options, reports=reports.absolute())
    # From here a signal only sets a flag, so that no job is submitted without its id being known.
    with stop_on_signals(control, debugging=False):
        try:
            _submit(matrix, on_node, {cell: headers[cell] for cell in todo}, cluster, follower, logs, control)
            follower.follow()
        except BaseException:
            cluster.cancel()
            raise
        finally:
            for orders in logs.glob("*.orders"):
                orders.unlink()
    if control.error and not control.interrupted:
        raise control.error
    results |= {task.header.cell: task.result for task in follower.tasks if task.result}
    return close_run(matrix, opening.close(reports, results, cancelled=control.interrupted))


def _open_folders(
    opening: Opening, reports: Path, headers: Mapping[Cell, CellResult]
) -> dict[str, CellResult]:
    """Until its task ends, a cell reads as interrupted, whatever an older run left there."""
    matrix, results = opening.matrix, {}
    with claim_cells(reports, (header.folder_name for header in headers.values())):
        for cell, header in headers.items():
            folder = opening.open_folder(reports, cell)
            reason = matrix.skip_reason(cell, matrix.tier(opening.options.tier))
            results[cell.name] = (
                folder.store(replace(header, status=Status.SKIPPED, note=reason)) if reason else header
            )
    return results


def _submit(
    matrix: Matrix,
    options: RunOptions,
    headers: Mapping[Cell, CellResult],
    cluster: Cluster,
    follower: Follower,
    logs: Path,
    control: RunControl,
) -> None:
    seconds = options.durations or cell_durations(matrix.root)
    longest_first = sorted(headers, key=lambda cell: -seconds.get(cell.name, 0))
    needs_gpu = False if options.build_only else True if Requirement.DEVICE in options.require else None
    size = cluster.largest_array()
    sanitize = matrix.sanitizes(options.tier, options.sanitize)
    queues = group_by_queue(matrix, longest_first, needs_gpu=needs_gpu, sanitize=sanitize, tier=options.tier)
    for queue, cells in queues.items():
        # A cell that was given a GPU must not fall back on a substitute.
        orders = (
            dataclasses.replace(options, require=options.require | {Requirement.DEVICE})
            if queue.has_gpu
            else options
        )
        for part in _parts(cells, size):
            if control.stop.is_set():
                return
            script = write_orders(logs / f"array-{len(cluster.jobs)}", matrix, orders, part)
            ids = cluster.submit(script, len(part), queue.options, matrix.settings.slurm.max_running)
            follower.tasks += (Task(id, headers[cell]) for id, cell in zip(ids, part, strict=True))
            _say(f"job {cluster.jobs[-1]} has {plural(len(part), 'cell')} {' '.join(queue.options)}".rstrip())


def _parts(cells: Sequence[Cell], size: int) -> list[Sequence[Cell]]:
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def _say(text: str) -> None:
    with suppress(OSError):  # The jobs are still followed, and cancelled, when the terminal is gone.
        print(f"slurm: {one_line(text, 2000)}", flush=True)
