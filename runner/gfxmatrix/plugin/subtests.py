"""Subtests, of pytest 9 or pytest-subtests: several reports on one call, of which the test's own is last."""

from collections.abc import Generator, Sequence
from typing import Any

import pytest

from gfxmatrix.contract.decisions import RUN, Action
from gfxmatrix.plugin.selection import DECISION
from gfxmatrix.wording import listed

STRICT_XPASS = "[XPASS(strict)]"
_MOST_NAMED = 5


def is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def naming_subtests(message: str, reports: Sequence[pytest.TestReport]) -> str:
    """`message` is that of the first subtest that failed."""
    first, *others = [
        (report.head_line or "").removeprefix(report.location[2]).strip()
        for report in reports
        if report.failed and is_subtest(report)
    ]
    also = f"\nsubtests that failed too: {listed(others, _MOST_NAMED)}" if others else ""
    return f"subtest {first}: {message}{also}"


class ExpectedFailures:
    """An xfail rule is about the whole test, where pytest would want each subtest and the rest to fail."""

    def __init__(self) -> None:
        self._is_in_call = False
        self._has_failed = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        self._is_in_call, self._has_failed = True, False
        try:
            return (yield)
        finally:
            self._is_in_call = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (decision := item.stash.get(DECISION, RUN)).action is not Action.XFAIL:
            return report
        self._has_failed |= report.skipped and hasattr(report, "wasxfail")
        if isinstance(report.longrepr, str) and report.longrepr.startswith(STRICT_XPASS):
            if self._is_in_call:
                report.outcome, report.longrepr = "passed", None
            elif self._has_failed:
                report.outcome, report.longrepr, report.wasxfail = "skipped", None, decision.reason
        return report
