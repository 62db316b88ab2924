"""A run's live progress: a line for each thing worth knowing, and on a terminal the running cells below."""

import os
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from types import TracebackType

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from typing_extensions import Self

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.finding_text import with_sanitizers
from gfxmatrix.contract.outcomes import Outcome, Status
from gfxmatrix.planning.plan import CellPlan, PlanAction
from gfxmatrix.reporting.summary import tally
from gfxmatrix.reporting.text import first_line, inert, one_line, seconds
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.supervision.control import Observer

_HEARTBEAT = 30.0
_MOST_FAILURES_PER_CELL = 10
_ALWAYS_NAMED = (Outcome.TIMEOUT, Outcome.CRASHED)


@dataclass
class _Running:
    label: str
    since: float = field(default_factory=time.monotonic)
    reported: float = field(default_factory=time.monotonic)
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def line(self) -> str:
        share = f"{self.counts['done']:,}/{self.counts['found']:,} tests, " if self.counts["found"] else ""
        failing = f"{self.counts['failing']:,} failing, " if self.counts["failing"] else ""
        return f"{share}{failing}{seconds(time.monotonic() - self.since)}"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The run goes on, and writes its reports, when its reader is gone."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Progress(Observer):
    def __init__(self, *, animate: bool) -> None:
        self._console = _Console(soft_wrap=True)
        self._running: dict[str | BuildTarget, _Running] = {}
        self._cells = self._finished = 0
        self._lock = threading.Lock()
        self._live = None
        if animate and self._console.is_terminal:
            self._live = Live(console=self._console, get_renderable=self._status, transient=True)

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def planned(self, plans: list[CellPlan]) -> None:
        self._cells = sum(plan.action is not PlanAction.SKIP for plan in plans)

    def build_started(self, target: BuildTarget) -> None:
        self._running[target] = _Running(f"building {target.title}")

    def build_finished(self, target: BuildTarget, result: BuildResult) -> None:
        del self._running[target]
        if result.error:
            self._say(target.description, "the build FAILED", "bold red")
        elif result.changed:
            self._say(target.description, f"built in {seconds(result.duration)}")

    def cell_started(self, plan: CellPlan) -> None:
        self._running[plan.cell.name] = _Running(plan.cell.name)
        self._say(plan.cell.name, with_sanitizers(plan.note, plan.sanitizers), "dim")

    def tests_found(self, cell: str, count: int) -> None:
        self._running[cell].counts["found"] += count

    def test_finished(self, cell: str, test: TestResult) -> None:
        running = self._running[cell]
        running.counts["done"] = min(running.counts["done"] + 1, running.counts["found"])
        if test.is_failure or test.outcome == Outcome.FLAKY:
            running.counts["failing"] += 1 if test.is_failure else -1
            if running.counts["failing"] <= _MOST_FAILURES_PER_CELL or test.outcome in _ALWAYS_NAMED:
                style = "bold red" if test.fails_run else "bold yellow"
                self._say(
                    cell,
                    f"{test.outcome.upper()} {test.id}: {one_line(first_line(test.message), 200)}",
                    style,
                )
        elif not self._live and time.monotonic() - running.reported > _HEARTBEAT:
            running.reported = time.monotonic()
            self._say(cell, running.line, "dim")

    def problem_found(self, cell: str, problem: Problem) -> None:
        if problem.fails_run or problem.is_warning:
            text = f"{problem.kind.replace('_', ' ').upper()} {problem.where}: {first_line(problem.message)}"
            self._say(cell, text, "bold red" if problem.fails_run else "bold yellow")

    def cell_finished(self, result: CellResult) -> None:
        if self._running.pop(result.cell, None):
            with self._lock:
                self._finished += 1
                place = f"[{self._finished}/{self._cells}]"
            counts = f": {tally(result.counts)}" if result.tests else ""
            style = {Status.PASSED: "green", Status.SKIPPED: "dim"}.get(result.status, "red")
            self._say(result.cell, f"{result.status}{counts} in {seconds(result.duration)} {place}", style)

    def notice(self, cell: str, text: str) -> None:
        self._say(cell, text, "yellow")

    def output(self, text: str) -> None:
        with suppress(OSError):
            self._console.print(Text(inert(text)), end="")

    def _say(self, subject: str, text: str, style: str = "") -> None:
        with suppress(OSError):
            self._console.print(Text.assemble((f"{subject}: ", "bold"), (one_line(text, 2000), style)))

    def _status(self) -> Group:
        return Group(*(Text(f"  {each.label}: {each.line}", "cyan") for each in list(self._running.values())))
