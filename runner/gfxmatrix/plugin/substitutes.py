"""What a test did on the simulator or the emulator, by the marks that those leave."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.variables import KERNEL_VARIABLE
from gfxmatrix.plugin.cell import current_cell
from gfxmatrix.plugin.outcomes import report_problem
from gfxmatrix.simulator.judging import await_launch, has_launched, judged, take_problems
from gfxmatrix.simulator.reports import REPORTS_VARIABLE, Problem, forget_long_kernels, problems_in

_LAUNCH = "gfxmatrix launch: "
_PROBLEM = "gfxmatrix simulator: "


class Witness:
    """Of one test at a time."""

    def __init__(self, place: Place, kernel_file: Path, reports: Path | None) -> None:
        self.place = place
        self.kernel_file = kernel_file
        self.reports = reports
        self.followed = 0
        """How many `Follower`s are running. They say which problems are whose."""
        self._problems: list[Problem] = []

    def begin(self) -> None:
        self._problems = []
        await_launch(self.kernel_file)
        if self.reports and not self.followed:
            forget_long_kernels(self.reports)

    def charge(self, problem: Problem) -> None:
        self._problems.append(problem)

    def conclude(self, summary: Summary) -> Summary:
        if self.reports and not self.followed:
            self._problems += take_problems(self.reports)
        report_lacks(self._problems)
        if has_launched(self.kernel_file):
            summary = summary._replace(ran_on=self.place)
        elif not summary.outcome.is_failure and summary.ran_on is self.place:
            summary = summary._replace(ran_on=Place.CPU)  # It loaded the kernels, and launched none.
        return judged(summary, self._problems)


@cache
def witness() -> Witness | None:
    """None unless this is a supervised process of a cell that runs on a substitute."""
    cell, kernel_file = current_cell(), os.environ.get(KERNEL_VARIABLE)
    if not (cell and cell.ran_on.is_substitute and kernel_file):
        return None
    reports = Path(os.environ[REPORTS_VARIABLE]) if cell.ran_on is Place.SIMULATOR else None
    return Witness(cell.ran_on, Path(kernel_file), reports)


def follow_variables() -> None:
    """For a process that has been given to another round."""
    if watching := witness():
        watching.kernel_file = Path(os.environ[KERNEL_VARIABLE])


def report_lacks(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if problem.is_infrastructure:
            report_problem(ProblemKind.UNSIMULATED, "", problem.message)


class Follower:
    """Of a program that runs many tests ahead of their reader.

    The simulator writes its launches and problems into that program's stream of events, among the tests.
    """

    def __init__(self) -> None:
        self.is_spoiled = False
        """A kernel of the program is known to have faulted."""
        self._witness = witness()
        self._reports = self._witness and self._witness.reports
        self._launch: str | None = None
        self._charged: set[Problem] = set()
        if self._witness and self._reports:
            self._witness.followed += 1

    @staticmethod
    def variables(port: int) -> dict[str, str]:
        if not ((watching := witness()) and watching.reports):
            return {}
        # A kernel library notes its launches too. Running ahead, it would mark an earlier test.
        return {"GFXMATRIX_SIMULATOR_FOLLOWER": str(port), KERNEL_VARIABLE: os.devnull}

    def hear(self, line: str) -> None:
        if not (self._witness and self._reports):
            return
        if line.startswith(_LAUNCH):
            self._launch = line.removeprefix(_LAUNCH)
        elif said := line.partition(_PROBLEM)[2]:
            matching = (each for each in problems_in(self._reports) if each.message.startswith(said))
            if problem := next(matching, None):
                self._charged.add(problem)
                self._witness.charge(problem)
                self.is_spoiled = True

    def catch_up(self) -> None:
        """Leave the mark of the last launch that was heard of, as the simulator itself would have."""
        if self._witness and self._launch:
            self._witness.kernel_file.write_text(f"{self._launch}\n")
            self._launch = None

    def close(self) -> None:
        if self._witness and self._reports:
            self._witness.followed -= 1
            # The rest were in tests that will run again, or in a death test's child, which is meant to fault.
            report_lacks([each for each in take_problems(self._reports) if each not in self._charged])
