import re

import pytest

from projects import Project


def pytest_addoption(parser):
    parser.addoption("--expected-skips", metavar="REGEX", help="fail a test that skips for any other reason")


def _failed_if_unexpected(config, report):
    expected = config.getoption("--expected-skips")
    if expected and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(expected, reason):
            report.outcome, report.longrepr = "failed", f"an unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _failed_if_unexpected(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_unexpected(collector.config, (yield))


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    yield made
    made.close()
