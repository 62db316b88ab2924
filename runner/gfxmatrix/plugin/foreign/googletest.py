"""Each case of a GoogleTest binary is an item. Cases that follow each other share a process."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract.outcomes import Outcome, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.plugin.foreign.batch import ALSO_DISABLED, Batch, Verdict, neutral
from gfxmatrix.plugin.foreign.binaries import BinaryCollector
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.program import Excerpt, Invocation, Program
from gfxmatrix.plugin.foreign.scheduling import LARGEST_BATCH, starts_share
from gfxmatrix.plugin.foreign.type_params import dtype_of
from gfxmatrix.plugin.outcomes import Crashed, report_problem

_TIME_TO_KILL = 10
_ORDER = pytest.StashKey[tuple[dict[pytest.Item, int], list[str]]]()


@dataclass(frozen=True)
class Case:
    name: str  # Suite.Case
    position: int
    type_param: str | None = None
    file: str | None = None
    line: int | None = None

    @property
    def disabled(self) -> bool:
        return any(part.startswith("DISABLED_") for part in self.name.replace(".", "/").split("/"))


def list_cases(invocation: Invocation) -> list[Case]:
    """From the JSON listing, because the printed one cuts long types short and is mixed with other output."""
    with tempfile.TemporaryDirectory(prefix="gfxmatrix-gtest-") as folder:
        listing = Path(folder, "cases.json")
        said = Excerpt()
        with Program(
            neutral(invocation), ["--gtest_list_tests", f"--gtest_output=json:{listing}"]
        ) as program:
            while (line := program.read_line()) is not None:
                said.add(line)
        if program.process.returncode or not listing.exists():
            raise pytest.Collector.CollectError(
                f"{invocation.argv[0]} {program.ending} and gave no list for --gtest_list_tests. "
                f"Is it a GoogleTest binary?\n{said}"
            )
        suites = json.loads(listing.read_text(errors="replace"))["testsuites"]
    tests = ((suite["name"], test) for suite in suites for test in suite["testsuite"])
    return [
        Case(f"{suite}.{test['name']}", position, test.get("type_param"), test.get("file"), test.get("line"))
        for position, (suite, test) in enumerate(tests)
    ]


def _upcoming(item: pytest.Item) -> Iterator[pytest.Item]:
    """The items that are sure to follow in this process, also in an xdist worker."""
    session = item.session
    if _ORDER not in session.stash:
        positions = {each: position for position, each in enumerate(session.items)}
        session.stash[_ORDER] = positions, [each.nodeid for each in session.items]
    positions, ids = session.stash[_ORDER]
    for position in range(positions[item] + 1, len(ids)):
        if starts_share(ids, position):
            return
        yield session.items[position]


class Binary:
    """Runs one binary's cases for the items that ask, a batch at a time."""

    def __init__(self, invocation: Invocation, label: str) -> None:
        self.invocation = invocation
        self.label = label
        self._batch: Batch | None = None
        # Until a start and an end line are seen, a hang or crash in a batch could not be pinned on a case.
        # `repro` takes that risk, since it needs even the first case in its victim's process.
        self._announces = "GFXMATRIX_REPLAY" in os.environ
        self._bad_exits: set[ProblemKind] = (
            set()
        )  # Each kind is reported once, however many batches there are.

    def run(self, item: "GoogleTestItem") -> Verdict:
        if self._batch and list(islice(self._batch.waiting, 1)) != [item.case.name]:
            self.stop()
        if not self._batch:
            self._batch = Batch(self.invocation, self._cases_from(item))
        batch = self._batch
        try:
            verdict = batch.next_verdict()
        except BaseException:
            self.stop()
            raise
        if verdict.outcome in (Outcome.CRASHED, Outcome.NOT_RUN):
            self.stop()
        else:
            self._announces = batch.finished == item.case.name
        may_have_faulted = verdict.outcome == Outcome.FAILED and cell_of_suite().ran_on is Place.DEVICE
        if batch.program.is_spoiled or (may_have_faulted and batch.waiting):
            self.stop()  # After a kernel's fault, every later call in that process would fail too.
        if verdict.outcome == Outcome.NOT_RUN and batch.finished:
            # It died between two cases. If this one starts in a new process, the fault was not its own.
            retried = self.run(item)
            if retried.outcome != Outcome.NOT_RUN:
                self._problem(ProblemKind.EXIT_CRASH, f"after {batch.finished}, it {verdict.message}")
            return retried
        return verdict

    @property
    def is_due_to_exit(self) -> bool:
        return bool(self._batch and not self._batch.waiting)

    def after(self, item: "GoogleTestItem") -> None:
        """Once a batch has no case left, its process must end, and end well."""
        if not (self._batch and self.is_due_to_exit):
            return
        seconds = cell_of_suite().exit_timeout
        try:
            if ProblemKind.EXIT_HANG not in self._bad_exits and (wrong := self._batch.await_exit(seconds)):
                self._bad_exit(ProblemKind.EXIT_CRASH, wrong)
        except TimeoutError:
            self._bad_exit(
                ProblemKind.EXIT_HANG,
                f"was still running {seconds:g} s after its last case, {item.case.name}",
            )
        finally:
            self.stop()

    def _bad_exit(self, kind: ProblemKind, message: str) -> None:
        if kind not in self._bad_exits:
            self._bad_exits.add(kind)
            self._problem(kind, message)

    def stop(self) -> None:
        if self._batch:
            self._batch.close()
            self._batch = None

    def _problem(self, kind: ProblemKind, message: str) -> None:
        report_problem(kind, self.label, f"{self.label}: {message}")

    def _cases_from(self, item: "GoogleTestItem") -> list[str]:
        cases = [item.case]
        for later in _upcoming(item) if self._announces else ():
            if not isinstance(later, GoogleTestItem) or later.binary is not self:
                break
            if later.case.position <= cases[-1].position or len(cases) == LARGEST_BATCH:
                break  # A binary runs its cases in its own order.
            if not later.get_closest_marker("skip"):
                cases.append(later.case)
        return [case.name for case in cases]


class GoogleTestItem(ForeignItem):
    def __init__(self, *, binary: Binary, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.binary = binary
        self.case = case
        self.dtype_name = dtype_of(case.type_param)
        if case.disabled and ALSO_DISABLED not in binary.invocation.argv:
            self.add_marker(pytest.mark.skip(reason="disabled in GoogleTest (DISABLED_)"))

    def runtest(self) -> None:
        verdict = self.binary.run(self)
        if verdict.outcome == Outcome.SKIPPED:
            pytest.skip(verdict.message or "skipped by the test")
        if verdict.outcome == Outcome.FAILED:
            pytest.fail(verdict.message, pytrace=False)
        if verdict.outcome != Outcome.PASSED:
            raise Crashed(f"{self.binary.label} {verdict.message}")

    @property
    def teardown_limit(self) -> float | None:
        """The wait for the binary's exit is not the case's own time."""
        return cell_of_suite().exit_timeout + _TIME_TO_KILL if self.binary.is_due_to_exit else None

    def teardown(self) -> None:
        self.binary.after(self)

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.case.file or self.path, self.case.line and self.case.line - 1, self.name


class GoogleTestBinary(BinaryCollector):
    def collect(self) -> Iterator[pytest.Item]:
        binary = Binary(self.invocation, self.nodeid)
        self.config.add_cleanup(binary.stop)
        for case in list_cases(self.invocation):
            yield GoogleTestItem.from_parent(self, name=case.name, binary=binary, case=case)


collectors = GoogleTestBinary.for_each_program
