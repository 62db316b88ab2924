"""A cell's events, one JSON object a line, written as they happen. Replaying them gives its result."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Phase, ProblemKind, Status
from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.owed import Collected


class Activity(Struct, frozen=True, gc=False):
    """A test in one of its phases, a file being collected, or (with no phase) a build."""

    suite: str
    where: str
    phase: Phase | None = None


class _Header(Struct, tag="cell"):
    cell: CellResult


class _Expected(Struct, tag="expected"):
    suite: str
    ids: Sequence[str]


class _Withdrawn(Struct, tag="withdrawn"):
    suite: str
    ids: Sequence[str]


class _Running(Struct, tag="running"):
    activities: Sequence[Activity]


class _Finished(Struct, tag="test", gc=False):
    test: TestResult


class _Noted(Struct, tag="problem"):
    problem: Problem


_Entry = _Header | _Expected | _Withdrawn | _Running | _Finished | _Noted
_encoder = msgspec.json.Encoder()


class Journal:
    """It also keeps everything in memory, so a full disk loses nothing while the runner lives."""

    def __init__(self, header: CellResult, path: Path | None = None) -> None:
        self.header = header
        self.running: Sequence[Activity] = ()
        self._path = path
        self._tests: dict[tuple[str, str], TestResult | None] = {}
        self._problems: dict[tuple[str, str, str, str], Problem] = {}
        self._unwritten: list[_Entry] = [_Header(header)]
        self._begun = False

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems.values())

    def test(self, suite: str, test_id: str) -> TestResult | None:
        return self._tests.get((suite, test_id))

    def describe(self, **fields: object) -> None:
        self._add(_Header(replace(self.header, **fields)))

    def owe(self, **fields: object) -> None:
        if owed := self.header.owed:
            self.describe(owed=replace(owed, **fields))

    def note_collection(self, suite: str, collected: Collected | None) -> None:
        if owed := self.header.owed:
            self.owe(suites={**(owed.suites or {}), suite: collected})

    def expect(self, suite: str, ids: Sequence[str]) -> None:
        self._add(_Expected(suite, ids))

    def withdraw(self, suite: str, ids: Sequence[str]) -> None:
        self._add(_Withdrawn(suite, ids))

    def set_running(self, activities: Sequence[Activity]) -> None:
        if activities != self.running:
            self._add(_Running(activities))

    def add_test(self, test: TestResult) -> None:
        """A later result of one test replaces the earlier."""
        self._add(_Finished(test))

    def add_problem(self, problem: Problem) -> None:
        self._add(_Noted(problem))

    def flush(self) -> None:
        entries, self._unwritten = self._unwritten, []
        if not (self._path and entries):
            return
        try:
            # The first write replaces an earlier run's journal whole, or not at all.
            target = self._path if self._begun else self._path.with_suffix(".new")
            with target.open("ab" if self._begun else "wb") as file:
                file.write(_encoder.encode_lines(entries))
            if not self._begun:
                target.replace(self._path)
            self._begun = True
        except OSError as error:
            where, self._path = os.fspath(self._path), None  # lines after a torn one could not be trusted
            self.add_problem(
                Problem(kind=ProblemKind.STORAGE, where=where, message=f"cannot write: {error.strerror}")
            )

    def result(self, why_not_run: str) -> CellResult:
        """Every expected test gets an outcome. The status is the header's."""
        running = {(each.suite, each.where): each.phase for each in self.running}
        while_running = f"was running when {why_not_run}"
        tests = [
            test or TestResult.unrun(*key, while_running if key in running else why_not_run, running.get(key))
            for key, test in self._tests.items()
        ]
        return replace(self.header, tests=tests, problems=self.problems)

    def note_interruption(self, cause: str) -> None:
        for each in self.running:
            doing = {None: "building", Phase.COLLECT: "being collected"}.get(
                each.phase, f"in its {each.phase}"
            )
            message = f"was {doing} when {cause}"
            self.add_problem(
                Problem(kind=ProblemKind.INTERRUPTED, where=each.where, suite=each.suite, message=message)
            )
        if not self.running:
            self.add_problem(Problem(kind=ProblemKind.INTERRUPTED, where=self.header.cell, message=cause))

    def _add(self, entry: _Entry) -> None:
        self._unwritten.append(entry)
        if isinstance(entry, _Finished):
            self._tests[entry.test.suite, entry.test.id] = entry.test
        elif isinstance(entry, _Running):
            self.running = entry.activities
        elif isinstance(entry, _Expected):
            for test_id in entry.ids:
                self._tests.setdefault((entry.suite, test_id), None)
        elif isinstance(entry, _Withdrawn):
            for test_id in entry.ids:
                self._tests.pop((entry.suite, test_id), None)
        elif isinstance(entry, _Noted):
            self._problems.setdefault(entry.problem.identity, entry.problem)
        else:
            self.header = entry.cell


def replay(path: Path) -> CellResult:
    """The result of a run that was killed, or is still going. Its last line may be torn."""
    decoder = msgspec.json.Decoder(_Entry)
    try:
        entries = decoder.decode_lines(path.read_bytes().rpartition(b"\n")[0])
    except ValueError as error:
        raise UsageError(f"{path} is not a journal: {error}") from None
    if not entries or not isinstance(entries[0], _Header):
        raise UsageError(f"{path} is not a journal: it does not begin with a cell.")
    journal = Journal(entries[0].cell)
    for entry in entries:
        journal._add(entry)
    cause = "the run was cut off"
    journal.note_interruption(cause)
    return replace(journal.result(cause), status=Status.INTERRUPTED)
