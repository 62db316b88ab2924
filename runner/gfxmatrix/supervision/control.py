"""What the cells of one run share: the order to stop, the count of failures, and whoever is watching."""

import threading
from collections.abc import Mapping

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.decisions import Decision
from gfxmatrix.errors import GfxmatrixError
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.supervision.asked_paths import AskedPaths
from gfxmatrix.supervision.unmatched_entries import UnmatchedEntries


class Observer:
    """Told of progress, from many threads. This one ignores it."""

    def planned(self, plans: list[CellPlan]) -> None: ...

    def build_started(self, target: BuildTarget) -> None: ...

    def build_finished(self, target: BuildTarget, result: BuildResult) -> None: ...

    def cell_started(self, plan: CellPlan) -> None: ...

    def tests_decided(self, cell: str, suite: str, decisions: Mapping[str, Decision]) -> None:
        """For each collected test that does not simply run."""

    def tests_found(self, cell: str, count: int) -> None: ...

    def test_finished(self, cell: str, test: TestResult) -> None: ...

    def problem_found(self, cell: str, problem: Problem) -> None: ...

    def cell_finished(self, result: CellResult) -> None: ...

    def notice(self, cell: str, text: str) -> None: ...

    def output(self, text: str) -> None:
        """What pytest printed, where that was asked for."""


class RunControl:
    def __init__(self, max_failures: int | None = None) -> None:
        self.stop = threading.Event()
        self.reason = ""
        """Completes the sentence "was running when ..."."""
        self.interrupted = False
        self.error: GfxmatrixError | None = None
        self.max_failures = max_failures
        self.asked_paths = AskedPaths()
        self.unmatched_entries = UnmatchedEntries()
        self._failures = 0
        self._lock = threading.Lock()

    def interrupt(self, reason: str) -> None:
        self.interrupted = True
        self._halt(reason)

    def refuse(self, error: GfxmatrixError) -> None:
        """For a mistake that every other cell would meet too."""
        self.error = self.error or error
        self._halt("the run was stopped by an error")

    def count_failure(self) -> None:
        with self._lock:
            self._failures += 1
        if self.max_failures and self._failures >= self.max_failures:
            count = "the first failure" if self.max_failures == 1 else f"{self.max_failures} failures"
            self._halt(f"the run was stopped after {count}")

    def _halt(self, reason: str) -> None:
        if not self.reason:
            self.reason = reason
            self.stop.set()
