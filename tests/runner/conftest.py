import os
import re

import pytest

from projects import Project


def _failed_if_unexpected(report):
    """EXPECTED_SKIPS is a regular expression. Where it is set, a test that skips for another reason fails."""
    expected = os.environ.get("EXPECTED_SKIPS")
    if expected and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(expected, reason):
            report.outcome, report.longrepr = "failed", f"an unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_unexpected((yield))


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    yield made
    made.close()
