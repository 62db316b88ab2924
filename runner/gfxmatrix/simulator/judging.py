"""What launches and reports mean for a test. The plugin asks; for a test that died, the supervisor does."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.contract.places import Place
from gfxmatrix.simulator.reports import Problem, problems_in


def await_launch(kernel_file: Path) -> None:
    """The file still names the last kernel, and the next launch gives it a date again."""
    with suppress(FileNotFoundError):
        os.utime(kernel_file, (0, 0))


def has_launched(kernel_file: Path) -> bool:
    return kernel_file.exists() and kernel_file.stat().st_mtime > 0


def take_problems(folder: Path) -> list[Problem]:
    """Those that nobody has taken yet."""
    if not (problems := problems_in(folder)):
        return []
    tally = folder / "taken"
    taken = int(tally.read_text() or 0) if tally.exists() else 0
    tally.write_text(str(len(problems)))
    return problems[taken:]


def judged(summary: Summary, problems: Sequence[Problem]) -> Summary:
    """The test may have swallowed the error, so its own word counts for less than the simulator's."""
    if not problems:
        return summary
    problem = next((each for each in problems if each.is_infrastructure), problems[0])
    if problem.is_infrastructure:
        outcome = Outcome.NOT_RUN
    elif problem.kind != "fault":
        outcome = Outcome.ERROR  # The program holds no code that this arch can run.
    elif summary.outcome in (Outcome.XFAILED, Outcome.XPASSED):
        outcome = Outcome.XFAILED
    else:
        outcome = Outcome.FAILED
    return summary._replace(outcome=outcome, message=problem.message, ran_on=Place.SIMULATOR, strict=False)
