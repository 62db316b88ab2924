"""From pytest's reports on a test to its one outcome."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.plugin import link
from gfxmatrix.processes.output import safe_text

_STRICT_XPASS = ("[XPASS(strict)]", "Unexpected success", "Failed: Unexpected success")


class Crashed(Exception):
    """Raised by a test whose own child process died: the outcome is `crashed`, and the worker lives on."""


class TimedOut(Exception):
    """Likewise for `timeout`."""


def report_problem(kind: str, where: str, message: str) -> None:
    """Record a fault that is not one test's outcome."""
    if link.active:
        link.active.send("problem", kind=kind, where=safe_text(where), message=safe_text(message))


def summarize(reports: Sequence[pytest.TestReport], root: Path) -> dict[str, Any]:
    if failed := next((report for report in reports if report.failed), None):
        summary = describe_failure(failed, root) | {"phase": failed.when, "output": _output(reports[-1])}
        if summary["message"].startswith(_STRICT_XPASS):
            return summary | {"outcome": "xpassed", "strict": True}
        return summary | {"outcome": "failed" if failed.when == "call" else "error"}
    for report in reports:
        if hasattr(report, "context"):  # a subtest that was skipped does not skip its test
            continue
        if hasattr(report, "wasxfail"):
            outcome = "xfailed" if report.skipped else "xpassed"
            return {"outcome": outcome, "phase": report.when, "message": safe_text(report.wasxfail)}
        if report.skipped:
            return {
                "outcome": "skipped",
                "phase": report.when,
                "message": skip_reason(report),
                "ran_on": "none",
            }
    if any(str(report.outcome) == "rerun" for report in reports):
        return {
            "outcome": "flaky",
            "phase": "call",
            "message": "passed when pytest-rerunfailures ran it again",
        }
    if not any(report.when == "call" for report in reports):
        return {"outcome": "not_run", "phase": None, "message": "pytest never called it", "ran_on": "none"}
    return {"outcome": "passed", "phase": "call", "message": ""}


def describe_failure(report: pytest.TestReport | pytest.CollectReport, root: Path) -> dict[str, Any]:
    details = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    marked = [line[1:].strip() for line in details.splitlines() if line.startswith("E ")]
    message = crash.message if crash else marked[-1] if marked else details
    file, line = _place(report, root)
    return {
        "message": safe_text(message),
        "details": safe_text(details),
        "file": safe_text(file),
        "line": line,
    }


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return safe_text(reason.removeprefix("Skipped: "))


def _place(report: pytest.TestReport | pytest.CollectReport, root: Path) -> tuple[str, int]:
    """The innermost frame in the project's own files."""
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
    for place in filter(None, (getattr(entry, "reprfileloc", None) for entry in reversed(entries))):
        path = os.path.relpath(place.path, root)
        if not path.startswith("..") and "site-packages" not in path:
            return path, place.lineno
    location = getattr(report, "location", None)
    return (location[0], (location[1] or 0) + 1) if location else (report.fspath, 0)


def _output(report: pytest.TestReport) -> str:
    return safe_text("".join(f"--- {title} ---\n{safe_text(text)}\n" for title, text in report.sections))
