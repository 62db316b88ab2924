"""From pytest's reports on a test to its one outcome."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import pytest

from gfxmatrix.contract.events import ProblemFound, Summary
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.plugin import link
from gfxmatrix.plugin.subtests import STRICT_XPASS, is_subtest, naming_subtests
from gfxmatrix.processes.output import safe_text

_STRICT_XPASS = (STRICT_XPASS, "Unexpected success", "Failed: Unexpected success")
# Other plugins make up phases of their own.
_PHASES: dict[str | None, Phase] = {phase: phase for phase in Phase}
_BY_PHASE: dict[str | None, Outcome] = {"call": Outcome.FAILED, "???": Outcome.CRASHED}
"""The second is how pytest-forked reports the death of a test's process."""
_PLACE = "gfxmatrix_place"


class Crashed(Exception):
    """Raised by a test whose own child process died: the outcome is `crashed`, and the worker lives on."""


class TimedOut(Exception):
    """Likewise for `timeout`."""


class Postponed(pytest.skip.Exception):  # type: ignore[misc,name-defined]
    """Raised in a test's set-up: it has no outcome until a new collection shows that it exists."""


def report_problem(kind: str, where: str, message: str) -> None:
    """Record a fault that is not one test's outcome."""
    if link.active:
        link.active.send(ProblemFound(ProblemKind.parse(kind), safe_text(where), safe_text(message)))


def summarize(reports: Sequence[pytest.TestReport], root: Path, ran_on: Place, duration: float) -> Summary:
    if failed := next((report for report in reports if report.failed), None):
        summary = describe_failure(failed, _BY_PHASE.get(failed.when, Outcome.ERROR), root)
        if summary.message.startswith(_STRICT_XPASS):
            summary = summary._replace(outcome=Outcome.XPASSED, strict=True)
        elif is_subtest(failed):
            summary = _of_subtests(summary, reports)
        return summary._replace(ran_on=ran_on, duration=duration, output=_output(reports))
    outcome, phase, message = _without_failure(reports)
    return Summary(outcome, phase, message, ran_on if outcome.ran else Place.NONE, duration)


def properties_of(reports: Sequence[pytest.TestReport]) -> list[tuple[str, object]]:
    recorded = reports[-1].user_properties if reports else ()
    return [(safe_text(str(name)), _storable(value)) for name, value in recorded]


def _storable(value: object) -> object:
    """What every reader of JSON takes whole stays as it is. The rest is text, as in pytest's own JUnit."""
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if value is None or (type(value) in (bool, int) and abs(cast(int, value)) < 2**53):
        return value
    return safe_text(str(value))


def _of_subtests(first: Summary, reports: Sequence[pytest.TestReport]) -> Summary:
    tracebacks = (
        f"--- {report.head_line} ---\n{report.longreprtext}\n" for report in reports if report.failed
    )
    message = naming_subtests(first.message, reports)
    return first._replace(message=safe_text(message), details=safe_text("".join(tracebacks)))


def _without_failure(reports: Sequence[pytest.TestReport]) -> tuple[Outcome, Phase | None, str]:
    for report in reports:
        if is_subtest(report):  # a subtest that was skipped does not skip its test
            continue
        if hasattr(report, "wasxfail"):
            outcome = Outcome.XFAILED if report.skipped else Outcome.XPASSED
            return outcome, _PHASES.get(report.when), safe_text(report.wasxfail)
        if report.skipped:
            return Outcome.SKIPPED, _PHASES.get(report.when), skip_reason(report)
    if any(str(report.outcome) == "rerun" for report in reports):
        return Outcome.FLAKY, Phase.CALL, "passed when pytest-rerunfailures ran it again"
    if not any(report.when == "call" for report in reports):
        return Outcome.NOT_RUN, None, "pytest never called it"
    return Outcome.PASSED, Phase.CALL, ""


def describe_failure(
    report: pytest.TestReport | pytest.CollectReport, outcome: Outcome, root: Path
) -> Summary:
    details = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    marked = [line[1:].strip() for line in details.splitlines() if line.startswith("E ")]
    file, line, raised = getattr(report, _PLACE, None) or (*_place(report, root), "")
    message = crash.message if crash else raised or (marked[-1] if marked else details)
    return Summary(
        outcome,
        _PHASES.get(report.when),
        safe_text(message),
        details=safe_text(details),
        file=safe_text(file),
        line=line,
    )


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return safe_text(reason.removeprefix("Skipped: "))


def note_place(report: pytest.TestReport, raised: pytest.ExceptionInfo[BaseException], root: Path) -> None:
    """For a report that will not tell it: some --tb styles keep no places, and pytest-forked only text."""
    for entry in reversed(raised.traceback):
        frame = entry.frame
        is_hidden = any(each.get("__tracebackhide__") for each in (frame.f_locals, frame.f_globals))
        is_plumbing = "__unittest" in frame.f_globals or frame.f_globals.get("__package__") == __package__
        if not (is_hidden or is_plumbing) and (path := _own_path(str(entry.path), root)):
            setattr(
                report, _PLACE, (safe_text(path), entry.lineno + 1, safe_text(raised.exconly(tryshort=True)))
            )
            return


def _own_path(path: str, root: Path) -> str:
    relative = os.path.relpath(root / path, root)
    return "" if relative.startswith(("..", "<")) or "site-packages" in relative else relative


def _place(report: pytest.TestReport | pytest.CollectReport, root: Path) -> tuple[str, int]:
    """The innermost frame in the project's own files."""
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
    for place in filter(None, (getattr(entry, "reprfileloc", None) for entry in reversed(entries))):
        if path := _own_path(os.path.abspath(place.path), root):  # noqa: PTH100 (no link is to be followed)
            return path, place.lineno
    location = getattr(report, "location", None)
    if location and location[0] == os.curdir:  # A command or a CTest test has no file.
        return "", 0
    return (location[0], (location[1] or 0) + 1) if location else (report.fspath, 0)


def _output(reports: Sequence[pytest.TestReport]) -> str:
    """The last report has that of every phase. A subtest's is captured apart."""
    telling = (reports[-1], *(each for each in reports if each.failed and is_subtest(each)))
    sections = dict.fromkeys((title, text) for report in telling for title, text in report.sections)
    return safe_text("".join(f"--- {title} ---\n{safe_text(text)}\n" for title, text in sections))
