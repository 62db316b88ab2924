"""Is a failure new, already failing on the base, or flaky?

Only results from the same cell, of tests that ran in the same place (device, emulator or CPU), count.
Sanitized and plain runs count apart.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.errors import UsageError
from gfxmatrix.results.ancestry import commits, usual_base
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.results.novelty import Novelties, Novelty
from gfxmatrix.results.pseudo_tests import BUILDS, PROBLEMS, pseudo_tests
from gfxmatrix.results.revision import Revision, revision_of

_ANCESTORS = 500


class Past(NamedTuple):
    commit: str
    dirty: bool
    code: str
    started: float
    outcome: Outcome
    margin: float | None


class Judge:
    def __init__(self, database: sqlite3.Connection, root: Path, base: str | None = None) -> None:
        """`base` is a commit or a branch. `root` is where git is asked for ancestors, if it knows them."""
        self._database = database
        self._root = root
        self._base = base and self._resolve(base)
        self._bases = cache(self._find_bases)

    def novelties(self, result: CellResult) -> Novelties:
        failures = [test for test in result.tests if test.is_failure and test.outcome != Outcome.NOT_RUN]
        failures += (test for test in pseudo_tests(result) if test.is_failure)
        if not failures:
            return {}
        revision = revision_of(result)
        passed_too = {
            (test.suite, test.id) for test in result.tests if test.outcome in (Outcome.PASSED, Outcome.FLAKY)
        }
        whole = self._whole_runs(result)
        novelties = {}
        for test in failures:
            past = self.past(result, test)
            same_code = [each.outcome for each in past if revision.code and each.code == revision.code]
            novelty: Novelty | None
            if (test.suite, test.id) in passed_too or {Outcome.PASSED, Outcome.FLAKY}.intersection(same_code):
                novelty = "flaky"
            elif revision.commit or self._base:
                novelty = _on_the_base(past, self._bases(revision), () if test.suite == BUILDS else whole)
            else:  # Outside git, the run before stands in for the base.
                novelty = _from([each.outcome for each in past if each.started < result.started][-1:])
            if novelty:
                novelties[result.cell, test.suite, test.id] = novelty
        return novelties

    def past(self, result: CellResult, test: TestResult) -> list[Past]:
        """Oldest first. A cell whose build fails runs nowhere, so for a build any place counts."""
        if test.suite == PROBLEMS:
            return self._past_of_problem(result, test)
        query = """SELECT commit_id, dirty, code, started, outcome, margin FROM runs CROSS JOIN outcomes
            ON run = runs.id AND test = (SELECT id FROM tests WHERE suite = ? AND name = ?)
            WHERE cell = ? AND (runs.ran_on = ? OR ?) AND (outcomes.ran_on = ? OR outcome = 'skipped')
            ORDER BY started"""
        values = (test.suite, test.id, result.series, result.ran_on, test.suite == BUILDS, test.ran_on)
        return list(map(_past, self._database.execute(query, values)))

    def _past_of_problem(self, result: CellResult, test: TestResult) -> list[Past]:
        """A problem has no outcome where it did not occur, so a whole run of the same tests is its pass."""
        query = """SELECT commit_id, dirty, code, started, ifnull(outcome, 'passed'), NULL
            FROM runs LEFT JOIN outcomes
            ON run = runs.id AND test = (SELECT id FROM tests WHERE suite = ? AND name = ?)
            WHERE cell = ? AND runs.ran_on = ?
            AND (outcome IS NOT NULL OR (whole AND tier = ? AND shard = ? AND shards = ?)) ORDER BY started"""
        same_tests = (result.tier or "", *(result.shard or (1, 1)))
        values = (test.suite, test.id, result.series, result.ran_on, *same_tests)
        return list(map(_past, self._database.execute(query, values)))

    def _whole_runs(self, result: CellResult) -> set[str]:
        """The commits on which all of this cell ran, so that a test absent there did not exist."""
        query = """SELECT commit_id FROM runs
            WHERE cell = ? AND ran_on = ? AND tier = ? AND whole AND NOT dirty
            GROUP BY commit_id, shards HAVING count(DISTINCT shard) = shards"""
        rows = self._database.execute(query, (result.series, result.ran_on, result.tier or ""))
        return {commit for (commit,) in rows}

    def _find_bases(self, revision: Revision) -> list[str]:
        """The base and its ancestors, nearest first."""
        start = self._base or usual_base(self._root, revision)
        if not start:
            return []
        bases = commits(self._root, "rev-list", "--first-parent", f"--max-count={_ANCESTORS}", start) or [
            start
        ]
        # CI's clones are shallow, but the history knows the parent of each commit that it saw.
        parents = dict(self._database.execute("SELECT commit_id, parent FROM runs WHERE parent != ''"))
        while len(bases) < _ANCESTORS and bases[-1] in parents:
            bases.append(parents.pop(bases[-1]))
        return bases

    def _resolve(self, base: str) -> str:
        query = "SELECT DISTINCT commit_id FROM runs WHERE substr(commit_id, 1, ?) = lower(?)"
        found = commits(self._root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
        found = found or [commit for (commit,) in self._database.execute(query, (len(base), base))]
        if len(found) != 1:
            raise UsageError(f"neither git nor the history knows one commit {base!r}. Give its full hash.")
        return found[0]


def _past(row: tuple[Any, ...]) -> Past:
    past = Past._make(row)
    return past._replace(outcome=Outcome.parse(past.outcome))


def _on_the_base(past: Sequence[Past], bases: Sequence[str], whole: Collection[str]) -> Novelty | None:
    by_commit: dict[str, list[Past]] = defaultdict(list)
    for each in past:
        if not each.dirty:
            by_commit[each.commit].append(each)
    nearest = next((commit for commit in bases if commit in by_commit or commit in whole), None)
    if nearest is None:
        return None
    runs = by_commit[nearest]
    # Untracked sources can differ between two runs of one commit.
    return _from([each.outcome for each in runs if each.code == runs[-1].code]) or "new"


def _from(outcomes: Sequence[Outcome]) -> Novelty | None:
    failed = any(outcome.is_failure for outcome in outcomes)
    if Outcome.FLAKY in outcomes or (failed and Outcome.PASSED in outcomes):
        return "flaky"
    if failed:
        return "known"
    return "new" if outcomes else None
