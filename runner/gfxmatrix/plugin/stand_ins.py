"""What a test did on the simulator or the emulator, by the marks that those leave."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.variables import KERNEL_VARIABLE
from gfxmatrix.plugin.cell import current_cell
from gfxmatrix.plugin.foreign.program import Invocation, Program
from gfxmatrix.plugin.outcomes import report_problem
from gfxmatrix.simulator.judging import await_launch, has_launched, judged, take_problems
from gfxmatrix.simulator.reports import REPORTS_VARIABLE, Problem, forget_long_kernels, problems_in

_LAUNCH = re.compile(r", grid \(\d+, \d+, \d+\), block \(\d+, \d+, \d+\)$")
_PROBLEM = "gfxmatrix simulator: "


class Witness:
    """Of one test at a time."""

    def __init__(self, place: Place, kernel_file: Path, reports: Path | None) -> None:
        self.place = place
        self.kernel_file = kernel_file
        self.reports = reports
        self.followed = 0
        """How many `FollowedProgram`s are running. They say which problems are whose."""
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
    """None unless this is a supervised process of a cell that runs on a stand-in."""
    cell, kernel_file = current_cell(), os.environ.get(KERNEL_VARIABLE)
    if not (cell and cell.ran_on.stands_in and kernel_file):
        return None
    reports = Path(os.environ[REPORTS_VARIABLE]) if cell.ran_on is Place.SIMULATOR else None
    return Witness(cell.ran_on, Path(kernel_file), reports)


def report_lacks(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if problem.is_infrastructure:
            report_problem(ProblemKind.UNSIMULATED, "", problem.message)


class FollowedProgram(Program):
    """It runs many tests, ahead of their reader. Only its output says in which one a thing happened."""

    def __init__(
        self, invocation: Invocation, arguments: Sequence[str], witness: Witness, reports: Path
    ) -> None:
        # Launches go to a copy of stdout, which a test that captures its own output leaves alone.
        argv = ("sh", "-c", 'exec "$@" 9>&1', "sh", *invocation.argv)
        super().__init__(
            replace(invocation, argv=argv, env={**invocation.env, KERNEL_VARIABLE: "/dev/fd/9"}), arguments
        )
        self._witness, self._reports = witness, reports
        self._charged: set[Problem] = set()
        witness.followed += 1

    def read_line(self, deadline: float | None = None) -> str | None:
        while (line := super().read_line(deadline)) is not None and _LAUNCH.search(line):
            self._witness.kernel_file.write_text(f"{line}\n")
        if line and (said := line.partition(_PROBLEM)[2]):
            matching = (each for each in problems_in(self._reports) if each.message.startswith(said))
            if problem := next(matching, None):
                self._charged.add(problem)
                self._witness.charge(problem)
                self.is_spoiled = True
        return line

    def kill(self) -> None:
        super().kill()
        self._witness.followed -= 1
        # The rest were in tests that will run again, or in a death test's child, which is meant to fault.
        report_lacks([each for each in take_problems(self._reports) if each not in self._charged])


def program_of_many_tests(invocation: Invocation, arguments: Sequence[str]) -> Program:
    if (watching := witness()) and watching.reports:
        return FollowedProgram(invocation, arguments, watching, watching.reports)
    return Program(invocation, arguments)
