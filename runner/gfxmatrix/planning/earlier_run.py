"""`--resume` and `--last-failed`: take the cells, tests and settings from an earlier run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gfxmatrix.contract.outcomes import Outcome, ProblemKind, Status
from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.provenance.checkout import describe_checkout
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.run_folder import latest_folder, new_run_id
from gfxmatrix.results.sources import find_sources

Earlier = Mapping[str, CellResult]


def resumed(matrix: Matrix, options: RunOptions) -> tuple[RunOptions, list[Cell], Earlier]:
    folder = options.reports or latest_folder(matrix.root)
    earlier = _read(folder, options, "--resume")
    commit = describe_checkout(matrix.root).get("commit")
    for result in earlier.values():
        if (was := result.provenance.get("commit")) and was != commit:
            raise UsageError(
                f"{folder} is a run of commit {was[:12]}, not this one. Check it out, or start anew."
            )
    options = _with_settings(replace(options, reports=folder.resolve()), earlier)
    return options, _cells(matrix, options, earlier), earlier


def still_to_run(cells: Sequence[Cell], earlier: Earlier) -> list[Cell]:
    return [cell for cell in cells if cell.name not in earlier or _is_unfinished(earlier[cell.name])]


def run_id_after(earlier: Earlier) -> str:
    """A resumed run keeps its id."""
    return next((result.run_id for result in earlier.values()), None) or new_run_id()


def _is_unfinished(result: CellResult) -> bool:
    cut_short = ("interrupted", "cell_timeout", "storage", "unavailable", "build", "device_lost")
    return (
        result.status == Status.INTERRUPTED
        or any(problem.kind in cut_short for problem in result.problems)
        or any(test.outcome == Outcome.NOT_RUN for test in result.tests)
    )


def last_failed(matrix: Matrix, options: RunOptions) -> tuple[RunOptions, list[Cell]]:
    given = options.reports and options.reports.exists() and find_sources([options.reports], allow_empty=True)
    earlier = _read(
        options.reports if options.reports and given else latest_folder(matrix.root), options, "--last-failed"
    )
    failed = {name: result for name, result in earlier.items() if result.status.is_red}
    options = replace(_with_settings(options, earlier), choose=partial(_failed_tests, failed))
    return options, [cell for cell in _cells(matrix, options, earlier) if cell.name in failed]


def _failed_tests(failed: Earlier, cell: str, suite: str, ids: Sequence[str]) -> list[str]:
    """Those that failed or never ran, with every test of a file or suite that could not be collected."""
    result = failed[cell]
    known = {test.id: test for test in result.tests if test.suite == suite}
    blamed = {
        problem.where
        for problem in result.problems
        if problem.suite == suite and problem.kind != ProblemKind.UNCOVERED
    }
    broken = any(problem.fails_run or problem.kind == ProblemKind.INTERRUPTED for problem in result.problems)
    exit_failed = suite in blamed and any(each.kind.startswith("exit_") for each in result.problems)

    def again(test_id: str) -> bool:
        if test := known.get(test_id):
            return test.is_failure or test.outcome == Outcome.FLAKY or test_id in blamed or exit_failed
        file = known.get(test_id.partition("::")[0])
        return file.is_failure if file else broken

    return list(filter(again, ids))


def _read(folder: Path, options: RunOptions, flag: str) -> Earlier:
    sources = find_sources([folder], allow_empty=True) if folder.exists() else []
    earlier = {result.cell: result for source in sources if (result := source.read()).shard == options.shard}
    if not earlier:
        shard = " of that shard" if options.shard or sources else ""
        raise UsageError(
            f"{flag} needs an earlier run{shard}, and {folder} holds none. Name its folder with --reports."
        )
    return earlier


def _with_settings(options: RunOptions, earlier: Earlier) -> RunOptions:
    first = next(iter(earlier.values()))
    return replace(
        options,
        tier=options.tier or first.tier,
        seed=first.seed if options.seed is None else options.seed,
        pytest_args=options.pytest_args or (first.pytest_args if options.resume else ()),
    )


def _cells(matrix: Matrix, options: RunOptions, earlier: Earlier) -> list[Cell]:
    if not options.names:
        return [cell for cell in matrix.cells if cell.name in earlier]
    return select_cells(matrix, options.names)
