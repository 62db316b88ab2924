"""Tell a plugin's verdict on the session from the exit status that the tests' own outcomes give."""

from collections.abc import Generator
from typing import Any

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.processes.output import safe_text

_Raised = pytest.ExceptionInfo[BaseException]
# A worker gets their code as text, and runs it under the last two names.
_XDIST_MODULES = ("xdist", "execnet", "__main__", "__channelexec__")


class _TestsFailed(int):
    """Equal to pytest's own status, so that a plugin that sets the same one is noticed."""


class ExitStatus:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._session: pytest.Session | None = None
        self._failures = 0
        self._untouched: int | None = None
        """The session's status, as long as no plugin has had a say in it."""
        self._is_explained = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not hasattr(report, "wasxfail"):
            self._failures += 1

    pytest_collectreport = pytest_runtest_logreport

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        """Some plugins judge only a session that passed, as one does whose failures are all excused."""
        handled = yield
        if self._failures and not self._link.ask(events.TestsOver(), events.Standing).has_failure:
            session.testsfailed = max(session.testsfailed - self._failures, 0)
            self._failures = 0
        return handled

    def pytest_keyboard_interrupt(self, excinfo: _Raised) -> None:
        self._is_explained = _is_from_xdist(excinfo)

    @pytest.hookimpl(tryfirst=True)
    def pytest_internalerror(self, excinfo: _Raised) -> None:
        self._is_explained = True
        self._report(excinfo)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        self._link.send(events.Finishing(now()))
        self._session = session
        if self._is_explained or self._is_by_outcomes(session):
            if session.exitstatus == pytest.ExitCode.TESTS_FAILED:
                session.exitstatus = _TestsFailed(session.exitstatus)
            self._untouched = session.exitstatus
        try:
            yield
        except pytest.exit.Exception:
            raise
        except BaseException:
            self._report(pytest.ExceptionInfo.from_current())
            raise

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        status = self._session.exitstatus if self._session else None
        by_plugin = bool(status) and status is not self._untouched
        self._link.send(events.Finished(status if status is None else int(status), by_plugin))

    def _is_by_outcomes(self, session: pytest.Session) -> bool:
        if session.shouldfail or session.testsfailed > self._failures:
            return False
        if session.testsfailed:
            return session.exitstatus == pytest.ExitCode.TESTS_FAILED
        return session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)

    def _report(self, excinfo: _Raised) -> None:
        if _is_from_xdist(excinfo):
            return
        cause = safe_text(excinfo.exconly())
        self._link.send(events.Abandoned(cause))
        self._link.send(
            events.ProblemFound(
                ProblemKind.PYTEST,
                "",
                f"pytest failed: {cause}",
                safe_text(str(excinfo.getrepr(style="native"))),
            )
        )


def _is_from_xdist(excinfo: _Raised) -> bool:
    """One of its processes gives up when another has ended, and that other has the blame."""
    module: str = excinfo.traceback[-1].frame.f_globals.get("__name__", "")
    return module.partition(".")[0] in _XDIST_MODULES
