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
from gfxmatrix.planning.earlier_run import run_id_after, still_to_run
from gfxmatrix.planning.options import FinishedRun, RunOptions
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.reporting.text import one_line, plural
from gfxmatrix.results.history import cell_durations
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.run_folder import claim_cells, latest_folder, make_folder, new_run_id
from gfxmatrix.scheduling.cell_folder import CellFolder
from gfxmatrix.scheduling.engine import exit_code_of, result_header, select_work
from gfxmatrix.scheduling.signals import stop_on_signals
from gfxmatrix.supervision.control import RunControl


def run_on_slurm(matrix: Matrix, options: RunOptions) -> int:
    if PytestArguments.parse(options.pytest_args, matrix.root).debugging:
        raise UsageError("A batch job has no terminal to debug in. Try: srun --pty gfxmatrix run CELL --pdb")
    cluster = Cluster()
    options, cells, earlier = select_work(matrix, options)
    if not cells:
        return close_run(matrix, FinishedRun(reports=latest_folder(matrix.root), results=[], exit_code=0))
    run_id = run_id_after(earlier)
    reports = make_folder(matrix.root, options.reports, run_id)
    todo = still_to_run(cells, earlier)
    headers = {cell: result_header(matrix, cell, options, run_id) for cell in todo}
    results = {**earlier, **_open_folders(matrix, options, reports, headers, earlier)}
    todo = [cell for cell in todo if not matrix.skip_reason(cell, matrix.tier(options.tier))]

    control = RunControl(options.max_failures)
    logs = reports.absolute() / "slurm" / new_run_id()
    logs.mkdir(parents=True)
    follower = Follower(cluster, reports, logs, control, _say)
    on_node = dataclasses.replace(options, reports=reports.absolute(), last_failed=False)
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
    ordered = [results[cell.name] for cell in cells]
    code = exit_code_of(ordered, control)
    return close_run(matrix, FinishedRun(reports=reports, results=ordered, exit_code=code))


def _open_folders(
    matrix: Matrix,
    options: RunOptions,
    reports: Path,
    headers: Mapping[Cell, CellResult],
    earlier: Mapping[str, CellResult],
) -> dict[str, CellResult]:
    """Until its task ends, a cell reads as interrupted, whatever an older run left there."""
    results = {}
    with claim_cells(reports, (header.folder_name for header in headers.values())):
        for cell, header in headers.items():
            folder = CellFolder(reports, header, earlier.get(cell.name))
            reason = matrix.skip_reason(cell, matrix.tier(options.tier))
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
    needs_gpu = False if options.build_only else True if "device" in options.require else None
    size = cluster.largest_array()
    for queue, cells in group_by_queue(matrix, longest_first, needs_gpu=needs_gpu).items():
        # A cell that was given a GPU must not fall back on the emulator.
        orders = (
            dataclasses.replace(options, require=options.require | {"device"}) if queue.has_gpu else options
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
