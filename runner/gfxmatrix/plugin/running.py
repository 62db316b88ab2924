"""Tell the supervisor about each phase of each test, as it happens."""

import os
import sys
from collections.abc import Generator
from typing import Any, TextIO

import pytest

from gfxmatrix.plugin import device_errors
from gfxmatrix.plugin.cell import RunningCell
from gfxmatrix.plugin.collecting import TEST_ID
from gfxmatrix.plugin.deadlines import Deadlines
from gfxmatrix.plugin.fixtures import MARGIN
from gfxmatrix.plugin.leaks import ThreadLeaks
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.plugin.outcomes import Crashed, TimedOut, summarize
from gfxmatrix.plugin.selection import DECISION
from gfxmatrix.processes.output import safe_text

_Wrapper = Generator[None, Any, Any]


class TestReporter:
    __test__ = False

    def __init__(self, cell: RunningCell, link: Link, deadlines: Deadlines) -> None:
        self._cell = cell
        self._link = link
        self._deadlines = deadlines
        self._gpu_kind = cell.toolchain[:4] if cell.ran_on == "device" else None
        self._threads = ThreadLeaks(link)
        self._reports: list[pytest.TestReport] = []
        self._override: dict[str, str] = {}
        self._ran_on = "none"
        self._due = float("inf")
        self._late_in: str | None = None
        self._streams: tuple[TextIO, ...] = ()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _Wrapper:
        test_id, resources = item.stash[TEST_ID], item.stash[DECISION].resources
        if resources or self._link.orders["always_ask"]:
            refusal = self._link.ask("admit", id=test_id)["refusal"]
            if refusal:
                item.add_marker(pytest.mark.skip(reason=refusal))
        self._reports, self._override, self._late_in = [], {}, None
        place = self._place(item)
        self._ran_on = place or "device"
        started = now()
        limit = self._set_due(self._deadlines.whole_test(item))
        self._link.send("start", id=test_id, limit=limit, ran_on=self._ran_on, born=self._link.birth_mark())

        handled = yield

        state = device_errors.synchronize(self._gpu_kind)
        result = {"ran_on": place or ("device" if state.in_use else "cpu")}
        result |= summarize(self._reports, self._cell.root)
        if result["outcome"] in ("failed", "error"):
            result |= self._override
        self._reports = []
        self._threads.note(test_id)
        self._finish(item, result | {"duration": now() - started}, state.error)
        return handled

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> _Wrapper:
        self._streams = self._streams or (sys.stdout, sys.stderr)
        try:
            return (yield)
        finally:
            self._end_phase("setup")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Wrapper:
        self._begin_phase("call", self._deadlines.call_only(item))
        try:
            return (yield)
        except (Crashed, TimedOut) as error:
            outcome = "crashed" if isinstance(error, Crashed) else "timeout"
            self._override = {"outcome": outcome, "message": safe_text(str(error))}
            raise
        finally:
            if self._gpu_kind:
                device_errors.synchronize(self._gpu_kind)
            self._end_phase("call")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> _Wrapper:
        self._begin_phase("teardown", self._deadlines.teardown_only(item))
        try:
            return (yield)
        finally:
            self._end_phase("teardown")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> _Wrapper:
        if fixturedef.scope == "function":
            return (yield)
        before = self._link.birth_mark()
        try:
            with self._threads.shared_fixture():
                return (yield)
        finally:
            self._link.send("shared_fixture", born=[before, self._link.birth_mark()])

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._link.orders["debugging"] and any(report.failed for report in self._reports):
            result = {"ran_on": self._ran_on, "duration": 0} | summarize(self._reports, self._cell.root)
            self._link.send("result", result=result)
        self._link.send("abandoned", cause=safe_text(excinfo.exconly()))

    def pytest_unconfigure(self) -> None:
        self._threads.watch_exit()

    def _place(self, item: pytest.Item) -> str | None:
        """Where the test runs; None when that depends on whether it touches the GPU."""
        used = getattr(item, "fixturenames", None)
        if used and "kernel_library" in used:
            return self._cell.ran_on
        if not self._gpu_kind:
            return "cpu"
        if used and "gfx_device" in used:
            return "device" if self._cell.facts.get("torch_device") == "gpu" else "cpu"
        return "device" if used is None else None

    def _set_due(self, limit: float) -> float:
        self._due = now() + limit if limit else float("inf")
        return limit

    def _begin_phase(self, phase: str, limit: float | None) -> None:
        if limit is None:
            self._link.send_phase(phase)
        else:
            self._link.send("phase", phase=phase, limit=self._set_due(limit))

    def _end_phase(self, phase: str) -> None:
        self._link.cap_captured_output()
        if not self._late_in and now() > self._due:
            self._late_in = phase

    def _finish(self, item: pytest.Item, result: dict[str, Any], device_error: str | None) -> None:
        if MARGIN in item.stash:
            result["margin"] = item.stash[MARGIN]
        if device_error and result["outcome"] not in ("failed", "error", "xfailed"):
            result |= {"outcome": "failed", "message": f"left the device unusable: {safe_text(device_error)}"}
        if self._late_in or device_error or any(stream.closed for stream in self._streams):
            # The next test could not trust this process.
            self._link.ask("retire", result=result, late_in=self._late_in)
            os._exit(0)
        if result["outcome"] in ("passed", "skipped", "xfailed"):
            self._link.send("result", result=result)
        else:
            self._link.ask("result", result=result, waits=True)  # fail-fast must not let the next test start
