"""Store results in the history, and read back what a run or a person asks of it."""

import hashlib
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from gfxmatrix.contract.outcomes import Outcome, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import GfxmatrixError
from gfxmatrix.results.history_file import connect, history_path, writing
from gfxmatrix.results.history_judge import Judge
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.results.novelty import Novelties
from gfxmatrix.results.pseudo_tests import pseudo_tests
from gfxmatrix.results.revision import revision_of

_RUN_WAITS_SECONDS = 20


class Commit(NamedTuple):
    commit: str
    dirty: bool
    ran_on: Place
    started: float
    results: int
    cells: int
    failed: int


class Entry(NamedTuple):
    cell: str
    ran_on: Place
    commit: str
    started: float
    outcome: Outcome


def record_run(root: Path, results: Sequence[CellResult]) -> Novelties:
    """Add a run to the project's history and judge its failures. Trouble with the file is only a warning."""
    if any(result.ignores_rules for result in results):
        return {}
    try:
        with connect(history_path(root), wait=_RUN_WAITS_SECONDS) as database:
            add_results(database, results)
            judge = Judge(database, root)
            return {key: novelty for result in results for key, novelty in judge.novelties(result).items()}
    except (GfxmatrixError, OSError) as error:
        print(f"warning: this run is not in the history: {error}", file=sys.stderr)
        return {}


def cell_durations(root: Path) -> dict[str, float]:
    """Seconds per cell in its latest whole run, or nothing where there is no usable history."""
    if not history_path(root).is_file():
        return {}
    try:
        with connect(history_path(root), wait=1) as database:
            latest = "SELECT cell, duration * shards, max(started) FROM runs WHERE whole GROUP BY cell"
            return {cell: duration for cell, duration, _ in database.execute(latest)}
    except (GfxmatrixError, OSError):
        return {}


def add_results(database: sqlite3.Connection, results: Sequence[CellResult]) -> int:
    """How many were new. They are added together or not at all."""
    kept = (each for each in results if each.status != Status.SKIPPED and not each.ignores_rules)
    with writing(database):
        return sum(_add(database, result) for result in kept)


def _add(database: sqlite3.Connection, result: CellResult) -> bool:
    revision = revision_of(result)
    whole = (
        bool(result.tests)
        and result.status != Status.INTERRUPTED
        and not result.pytest_args
        and not (result.owed and result.owed.chosen)
        and not any(problem.fails_run for problem in result.problems)
    )
    run = (
        *(_fingerprint(result), result.series, result.ran_on, result.status, result.tier or ""),
        *(*(result.shard or (1, 1)), whole, *revision),
        *(result.started, result.duration),
    )
    added = database.execute(f"INSERT OR IGNORE INTO runs VALUES (NULL{', ?' * len(run)})", run)
    if not added.rowcount:
        return False
    outcomes = _one_outcome_each([*result.tests, *pseudo_tests(result)])
    database.executemany("INSERT OR IGNORE INTO tests VALUES (NULL, ?, ?)", outcomes)
    database.executemany(
        "INSERT INTO outcomes SELECT ?, id, ?, ?, ?, ? FROM tests WHERE suite = ? AND name = ?",
        ((added.lastrowid, *values, *key) for key, values in outcomes.items()),
    )
    return True


def _fingerprint(result: CellResult) -> str:
    tests = [(test.id, test.outcome, float(test.duration)) for test in result.tests]
    identity = (result.folder_name, result.ran_on, result.run_id, float(result.started), revision_of(result))
    return hashlib.sha256(msgspec.json.encode((identity, tests))).hexdigest()[:32]


def _one_outcome_each(
    tests: Sequence[TestResult],
) -> dict[tuple[str, str], tuple[Place, Outcome, float, float | None]]:
    """A repeated test that both passed and failed is stored as flaky, and a strict xpass as failed."""
    outcomes: dict[tuple[str, str], tuple[Place, Outcome, float, float | None]] = {}
    for test in tests:
        if test.outcome == Outcome.NOT_RUN:
            continue
        outcome: Outcome = Outcome.FAILED if test.outcome == Outcome.XPASSED and test.strict else test.outcome
        if (earlier := outcomes.get((test.suite, test.id))) and earlier[1] != outcome:
            outcome = Outcome.FLAKY if {earlier[1], outcome} & {Outcome.PASSED, Outcome.FLAKY} else outcome
        outcomes[test.suite, test.id] = (test.ran_on, outcome, test.duration, test.margin)
    return outcomes


def prune(database: sqlite3.Connection, *, before: float | None, keep: int | None) -> int:
    """Drop results that started `before`, and those past each cell's newest `keep`. Says how many."""
    with writing(database):
        dropped = database.execute(
            """DELETE FROM runs WHERE started < ? OR id IN (
                SELECT id FROM (SELECT id, row_number() OVER (
                    PARTITION BY cell, ran_on, shard, shards ORDER BY started DESC, id DESC) AS age FROM runs)
                WHERE age > ?)""",
            (before, keep),
        ).rowcount
        database.execute("DELETE FROM tests WHERE id NOT IN (SELECT test FROM outcomes)")
    database.execute("VACUUM")
    return dropped


def commits(database: sqlite3.Connection) -> Iterator[Commit]:
    query = """SELECT commit_id, dirty, ran_on, max(started) AS latest,
            count(*), count(DISTINCT cell), sum(status = 'failed')
        FROM runs GROUP BY commit_id, dirty, ran_on ORDER BY latest DESC"""
    rows = map(Commit._make, database.execute(query))
    return (row._replace(ran_on=Place.parse(row.ran_on)) for row in rows)


def test_names(database: sqlite3.Connection) -> list[tuple[int, str]]:
    return database.execute("SELECT id, name FROM tests ORDER BY name").fetchall()


def entries(database: sqlite3.Connection, test: int) -> Iterator[Entry]:
    """One test's outcomes, by cell and then oldest first."""
    query = """SELECT cell, iif(outcomes.ran_on = 'none', runs.ran_on, outcomes.ran_on) AS place,
            commit_id, started, outcome
        FROM runs CROSS JOIN outcomes ON run = runs.id AND test = ? ORDER BY cell, place, started"""
    rows = map(Entry._make, database.execute(query, (test,)))
    return (row._replace(ran_on=Place.parse(row.ran_on), outcome=Outcome.parse(row.outcome)) for row in rows)


def flaky_tests(database: sqlite3.Connection) -> list[tuple[str, str, Place, int]]:
    """Each test and cell that had both outcomes on one state of the code, and on how many such states."""
    query = """SELECT name, cell, place, count(*) AS times FROM (
            SELECT test, cell, outcomes.ran_on AS place FROM outcomes JOIN runs ON runs.id = run
            WHERE test IN (SELECT test FROM outcomes WHERE outcome NOT IN ('passed', 'skipped', 'xfailed'))
            GROUP BY test, cell, place, iif(code = '', runs.id, code)
            HAVING max(outcome = 'flaky') OR (max(outcome = 'passed')
                AND max(outcome IN ('failed', 'error', 'timeout', 'crashed'))))
        JOIN tests ON tests.id = test GROUP BY test, cell, place ORDER BY times DESC, name, cell"""
    return [(name, cell, Place.parse(place), times) for name, cell, place, times in database.execute(query)]
