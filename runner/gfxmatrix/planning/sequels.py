"""`--resume` and `--last-failed`: take the cells, the tests and the demands from an earlier run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gfxmatrix.contract.outcomes import Category, Outcome, Phase, ProblemKind
from gfxmatrix.errors import GfxmatrixError, UsageError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import Chooser, RunOptions, Sequel
from gfxmatrix.results.likeness import never_started, owed_by
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import CellResult, Problem
from gfxmatrix.results.revision import revision_of
from gfxmatrix.results.run_folder import begun_cells, latest_folder
from gfxmatrix.results.sources import Source, find_sources
from gfxmatrix.wording import listed

_Earlier = Mapping[str, CellResult]
_CUTS_SHORT = (ProblemKind.CELL_TIMEOUT, ProblemKind.UNMET, ProblemKind.BUILD)


def resumed(matrix: Matrix, options: RunOptions, code: str) -> tuple[RunOptions, list[Cell]]:
    folder = (options.reports or latest_folder(matrix.root)).resolve()
    sources = _sources(folder, options, "--resume")
    newest = {heading.cell: heading.run_id for heading, _ in sources}
    merge = Merge(source for heading, source in sources if heading.run_id == newest[heading.cell])
    earlier = {
        cell: max((each for each, _ in merge.results_of(cell)), key=lambda each: not never_started(each))
        for cell in merge.cells
    }
    for result in earlier.values():
        _refuse_other_code(result, code, folder)
    cells = _cells(matrix, options, {*earlier, *begun_cells([folder])})
    # What cannot be shown to be of this code runs again from its start.
    known = {name: each for name, each in earlier.items() if code and owed_by(each).code == code}
    unfinished = {name: each for name, each in known.items() if _is_unfinished(each)}
    latest = max((unfinished or earlier).values(), key=lambda result: result.started)
    if options.seed not in (None, latest.given_seed):
        seed = "no seed" if latest.given_seed is None else f"seed {latest.seed}"
        raise UsageError(f"{folder} is a run with {seed}. Leave --seed out, or start anew.")
    if options.sanitize and not latest.was_to_sanitize:
        raise UsageError(f"{folder} is a run that was not sanitized. Leave --sanitize out, or start anew.")
    options = replace(
        _with_demands(options, latest, list((unfinished or earlier).values())),
        reports=folder,
        pytest_args=options.pytest_args or latest.pytest_args,
        build_only=options.build_only or owed_by(latest).build_only,
        run_id=latest.run_id if known else "",
        choose=partial(_unfinished_tests, unfinished, options.choose),
        sequel=Sequel(
            folder=folder,
            is_resumed=True,
            earlier=unfinished,
            others=[each for name, each in known.items() if name not in unfinished],
        ),
    )
    return options, cells


def last_failed(matrix: Matrix, options: RunOptions, code: str) -> tuple[RunOptions, list[Cell]]:
    given = options.reports and options.reports.exists() and find_sources([options.reports], allow_empty=True)
    folder = (options.reports if options.reports and given else latest_folder(matrix.root)).resolve()
    sources = _sources(folder, options, "--last-failed")
    results = sorted((each for each, _ in Merge(source for _, source in sources)), key=lambda r: r.started)
    red = [result for result in results if result.status.is_red]
    unbegun = set(begun_cells([folder])).difference(result.cell for result in results)
    if not (red or unbegun) and not (code and all(owed_by(each).code == code for each in results)):
        raise GfxmatrixError(
            f"No cell failed in {folder}, but that run is not known to be of this code, and nothing ran. "
            "Run without --last-failed."
        )
    if options.sanitize and not (red or unbegun or all(each.was_to_sanitize for each in results)):
        raise GfxmatrixError(
            f"No cell failed in {folder}, but that run was not sanitized, and nothing ran. "
            "Run without --last-failed."
        )
    # Of a cell's failures, the sanitized run's are those that no other run can clear.
    failed = {result.cell: result for result in sorted(red, key=lambda each: each.was_to_sanitize)}
    cells = [
        cell for cell in _cells(matrix, options, {*failed, *unbegun}) if cell.name in {*failed, *unbegun}
    ]
    if failed and not cells:
        raise GfxmatrixError(f"Nothing ran: the cells that failed are {listed(list(failed))}.")
    earlier = {cell.name: failed[cell.name] for cell in cells if cell.name in failed}
    options = replace(
        _with_demands(options, (red or results)[-1], list(earlier.values())),
        choose=partial(_failed_tests, earlier),
        sequel=Sequel(
            folder=folder,
            is_resumed=False,
            earlier=earlier,
            others=[result for result in red if result is not earlier.get(result.cell)],
            run_ids=tuple(dict.fromkeys(heading.run_id for heading, _ in sources)),
        ),
    )
    return options, cells


def owed_again(result: CellResult) -> dict[str, tuple[str, ...]]:
    """By suite, the tests and files that a rerun must try before this result's failures can go away."""
    is_strict, is_cut_short = owed_by(result).strict, result.is_cut_short
    problems = [each for each in result.problems if each.fails_run or (is_strict and each.is_warning)]
    blamed = {(problem.suite, problem.where) for problem in problems}
    whole_suites = {problem.suite for problem in problems if _blames_its_suite(problem)}
    owed = defaultdict(list)
    for test in result.tests:
        is_flaky = is_strict and test.outcome is Outcome.FLAKY
        is_suspect = test.outcome.ran and (test.suite in whole_suites or (test.suite, test.id) in blamed)
        # What an interruption left is for the rerun to choose, as some of it may skip itself.
        has_failed = test.fails_run and (test.outcome.ran or not is_cut_short)
        if has_failed or is_flaky or is_suspect or test.owes_repeats:
            owed[test.suite].append(test.id)
    for suite, ids in owed_by(result).again.items():
        unrun = {test.id for test in result.tests if test.suite == suite and not test.outcome.ran}
        owed[suite] += unrun.intersection(ids).difference(owed[suite])
    return {suite: tuple(ids) for suite, ids in owed.items() if ids}


def _blames_its_suite(problem: Problem) -> bool:
    """As a crash at exit or a plugin's verdict does, to which any test may have led."""
    return not (problem.is_about_the_run or problem.is_about_a_file or problem.is_warning)


def _failed_tests(failed: _Earlier, cell: str, suite: str, ids: Sequence[str]) -> Sequence[str]:
    """Those that went wrong or never ran, with every test of a file or suite that could not be collected."""
    result = failed.get(cell)
    if not result or any(problem.kind is ProblemKind.NO_TESTS for problem in result.problems):
        return ids
    known = {test.id: test for test in result.tests if test.suite == suite}
    owed = set(owed_again(result).get(suite, ()))
    blamed = {problem.where for problem in result.problems if problem.suite == suite}
    broken = result.is_cut_short or any(problem.fails_run for problem in result.problems)

    def again(test_id: str) -> bool:
        if test := known.get(test_id):
            return test.is_failure or test.outcome is Outcome.FLAKY or test_id in blamed or test_id in owed
        file = known.get(test_id.partition("::")[0])
        # A file that has only now stopped importing holds tests that are owed.
        return file.is_failure if file else broken or "::" not in test_id

    return list(filter(again, ids))


def _unfinished_tests(
    earlier: _Earlier, share: Chooser | None, cell: str, suite: str, ids: Sequence[str]
) -> Sequence[str]:
    ids = share(cell, suite, ids) if share else ids
    if not (result := earlier.get(cell)):
        return ids
    known = {test.id: test for test in result.tests if test.suite == suite}
    owed = owed_by(result)
    is_listed = owed.chosen and (owed.suites or {}).get(suite) is not None

    def is_left(test_id: str) -> bool:
        if test := known.get(test_id):
            return test.outcome is Outcome.NOT_RUN or test.owes_repeats
        file = known.get(test_id.partition("::")[0])
        return not is_listed or (file is not None and file.phase is Phase.COLLECT)

    return list(filter(is_left, ids))


def _is_unfinished(result: CellResult) -> bool:
    return (
        result.is_cut_short
        or any(p.kind in _CUTS_SHORT or p.kind.category is Category.INFRASTRUCTURE for p in result.problems)
        or any(test.outcome is Outcome.NOT_RUN for test in result.tests)
    )


def _refuse_other_code(result: CellResult, code: str, folder: Path) -> None:
    commit, was = revision_of(result).commit, result.owed and result.owed.code
    if commit and code and not code.startswith(commit):
        raise UsageError(
            f"{folder} is a run of commit {commit[:12]}, not this one. Check it out, or start anew."
        )
    if was and code and was != code:
        raise UsageError(
            f"The code has changed since the run in {folder}, whose passes say nothing about it now. "
            "Undo the change, or start anew."
        )


def _sources(folder: Path, options: RunOptions, flag: str) -> list[tuple[CellResult, Source]]:
    """Those of this shard, oldest first, each with its result. All treat the rules as the latest does."""
    sources = find_sources([folder], allow_empty=True) if folder.exists() else []
    own = [(result, source) for source in sources if (result := source.read()).shard == options.shard]
    if not own:
        shard = " of that shard" if options.shard or sources else ""
        raise UsageError(
            f"{flag} needs an earlier run{shard}, and {folder} holds none. Name its folder with --reports."
        )
    own.sort(key=lambda pair: pair[0].started)
    ignores_rules = own[-1][0].ignores_rules
    if options.ignore_rules and not ignores_rules:
        raise UsageError(f"{folder} was run without --ignore-rules. Leave out that or {flag}.")
    return [pair for pair in own if pair[0].ignores_rules == ignores_rules]


def _with_demands(options: RunOptions, latest: CellResult, results: Sequence[CellResult]) -> RunOptions:
    """A sequel may demand more than the run that it follows, and never less."""
    demands = list(map(owed_by, results))
    was_sanitized = any(each.was_to_sanitize for each in (latest, *results))
    if was_sanitized and options.sanitize is False:
        raise UsageError("The earlier run was sanitized. Leave --no-sanitize out, or start anew.")
    return replace(
        options,
        resume=False,
        last_failed=False,
        tier=options.tier or latest.tier,
        seed=latest.given_seed if options.seed is None else options.seed,
        drawn_seed=latest.drawn_seed if options.seed is None else None,
        ignore_rules=latest.ignores_rules,
        retries=owed_by(latest).retries if options.retries is None else options.retries,
        repeat=max([options.repeat, *(each.repeat for each in demands)]),
        sanitize=was_sanitized or bool(options.sanitize),
        strict=options.strict or any(each.strict for each in demands),
        require=options.require.union(*(each.require for each in demands)),
    )


def _cells(matrix: Matrix, options: RunOptions, earlier: set[str]) -> list[Cell]:
    if options.names:
        return select_cells(matrix, options.names)
    if gone := sorted(earlier.difference(cell.name for cell in matrix.cells)):
        raise UsageError(
            f"The earlier run has cells that {matrix.path.name} no longer has: {listed(gone)}. "
            "Name the cells to run, or start anew."
        )
    return [cell for cell in matrix.cells if cell.name in earlier]
