"""Tell the supervisor about each phase of each test, as it happens."""

import os
import sys
from collections.abc import Generator
from typing import Any, TextIO

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.decisions import NO_NEEDS
from gfxmatrix.contract.outcomes import Outcome, Phase
from gfxmatrix.contract.places import Place
from gfxmatrix.plugin import device_errors
from gfxmatrix.plugin.cell import RunningCell
from gfxmatrix.plugin.collecting import TEST_ID
from gfxmatrix.plugin.deadlines import Deadlines
from gfxmatrix.plugin.findings import inspector
from gfxmatrix.plugin.fixtures import MARGIN
from gfxmatrix.plugin.kept_memory import KeptMemory
from gfxmatrix.plugin.leaks import ThreadLeaks
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.plugin.outcomes import Crashed, Postponed, TimedOut, note_place, properties_of, summarize
from gfxmatrix.plugin.selection import DECISION
from gfxmatrix.plugin.shared_fixtures import SharedFixtures
from gfxmatrix.plugin.substitutes import witness
from gfxmatrix.processes.output import safe_text

_Wrapper = Generator[None, Any, Any]
_PLAIN_FAILURES = (Outcome.FAILED, Outcome.ERROR)


class TestReporter:
    __test__ = False

    def __init__(
        self,
        cell: RunningCell,
        link: Link,
        deadlines: Deadlines,
        threads: ThreadLeaks,
        shared_fixtures: SharedFixtures,
        memory: KeptMemory | None,
    ) -> None:
        self._cell = cell
        self._link = link
        self._deadlines = deadlines
        self._gpu_vendor = cell.vendor if cell.ran_on is Place.DEVICE else None
        self._gpus = len(link.orders.others_memory)
        self._memory = memory
        self._witness = witness()
        self._inspector = inspector()
        self._threads = threads
        self._shared_fixtures = shared_fixtures
        self._in_phase = False
        self._reports: list[pytest.TestReport] = []
        self._override: tuple[Outcome, str] | None = None
        self._is_postponed = False
        self._ran_on = Place.NONE
        self._due = float("inf")
        self._late_in: Phase | None = None
        self._streams: tuple[TextIO, ...] = ()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> _Wrapper:
        test_id = item.stash[TEST_ID]
        if self._link.always_ask or item.stash[DECISION].needs != NO_NEEDS:
            refusal = self._link.ask(events.RoomWanted(now(), test_id), events.Admitted).refusal
            if refusal:
                item.add_marker(pytest.mark.skip(reason=refusal))
        self._reports, self._override, self._late_in = [], None, None
        place = self._place(item)
        self._ran_on = place or Place.DEVICE
        if self._witness:
            self._witness.begin()
        started = now()
        limit = self._set_due(self._deadlines.whole_test(item))
        self._link.mark_phase(Phase.SETUP)
        self._link.send(events.Started(started, test_id, limit, self._ran_on, self._link.birth_mark()))

        handled = yield

        if self._is_postponed:
            self._is_postponed = False
            self._link.send(events.Postponed())
            return handled
        state = device_errors.synchronize(self._gpu_vendor, self._gpus)
        ran_on = place or (Place.DEVICE if state.in_use else Place.CPU)
        summary = summarize(self._reports, self._cell.root, ran_on, now() - started)
        if properties := properties_of(self._reports):
            summary = summary._replace(properties=properties)
        if self._override and summary.outcome in _PLAIN_FAILURES:
            summary = summary._replace(outcome=self._override[0], message=self._override[1])
        if self._witness:
            summary = self._witness.conclude(summary)
        self._reports = []
        self._threads.note(test_id)
        is_full = not state.error and self._leaves_no_room(test_id, nextitem)
        self._finish(item, summary, state.error, is_full)
        return handled

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> _Wrapper:
        self._link.follow_fork()
        self._streams = self._streams or (sys.stdout, sys.stderr)
        try:
            return (yield)
        except Postponed:
            self._is_postponed = True
            raise
        finally:
            self._end_phase(Phase.SETUP)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Wrapper:
        self._begin_phase(Phase.CALL, self._deadlines.call_only(item))
        try:
            return (yield)
        except (Crashed, TimedOut) as error:
            outcome = Outcome.CRASHED if isinstance(error, Crashed) else Outcome.TIMEOUT
            self._override = outcome, safe_text(str(error))
            raise
        finally:
            if self._gpu_vendor:
                device_errors.synchronize(self._gpu_vendor, self._gpus)
            self._end_phase(Phase.CALL)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> _Wrapper:
        self._begin_phase(Phase.TEARDOWN, self._deadlines.teardown_only(item))
        try:
            return (yield)
        finally:
            self._end_phase(Phase.TEARDOWN)

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        """Here unittest's failures are known too. Within a phase, the report is a subtest's."""
        if call.excinfo or not self._in_phase:
            self._link.end_fork(call.excinfo.value if call.excinfo else None)

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_makereport")
    def pytest_note_place(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Wrapper:
        report = yield
        if report.failed and call.excinfo and isinstance(item, pytest.Function):
            note_place(report, call.excinfo, self._cell.root)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._link.orders.debugging and any(report.failed for report in self._reports):
            summary = summarize(self._reports, self._cell.root, self._ran_on, duration=0)
            self._link.send(events.Ended(summary, waits=False))
        self._link.send(events.Abandoned(safe_text(excinfo.exconly())))

    def pytest_unconfigure(self) -> None:
        self._threads.watch_exit()

    def _place(self, item: pytest.Item) -> Place | None:
        """Where the test is expected to run; None when that depends on whether it touches the GPU."""
        used = getattr(item, "fixturenames", None)
        if used and "kernel_library" in used:
            return self._cell.ran_on
        if not self._gpu_vendor:
            return Place.CPU
        if used and "gfx_device" in used:
            return Place.DEVICE if self._cell.facts.get("torch_device") == "gpu" else Place.CPU
        return Place.DEVICE if used is None else None

    def _set_due(self, limit: float) -> float:
        self._due = now() + limit if limit else float("inf")
        self._shared_fixtures.limit = limit
        return limit

    def _begin_phase(self, phase: Phase, limit: float | None) -> None:
        self._in_phase = True
        self._link.mark_phase(phase)
        if limit is not None:
            self._link.send(events.LimitChanged(now(), self._set_due(limit)))

    def _end_phase(self, phase: Phase) -> None:
        self._in_phase = False
        self._link.cap_captured_output()
        if not self._late_in and now() > self._due:
            self._late_in = phase

    def _leaves_no_room(self, test_id: str, following: pytest.Item | None) -> bool:
        needs = following.stash[DECISION].needs.device_memory if following else 0
        if kept := self._memory and self._memory.after(test_id, needs):
            self._link.send(kept)
        return bool(kept and following)

    def _finish(
        self, item: pytest.Item, summary: events.Summary, device_error: str | None, is_full: bool
    ) -> None:
        if MARGIN in item.stash:
            summary = summary._replace(margin=item.stash[MARGIN])
        if device_error and not summary.outcome.is_failure and summary.outcome is not Outcome.XFAILED:
            message = f"left the device unusable: {safe_text(device_error)}"
            summary = summary._replace(outcome=Outcome.FAILED, message=message)
        child_died = self._override and self._gpu_vendor  # It may have hurt the GPU, and its neighbours.
        is_spoiled = device_error or is_full or any(stream.closed for stream in self._streams)
        if self._late_in or child_died or is_spoiled:
            # The next test could not trust this process.
            self._link.ask(events.Retiring(summary, self._late_in), events.GoOn)
            os._exit(0)
        if summary.outcome.is_failure or summary.strict or (self._inspector and self._inspector.has_found):
            self._link.ask(events.Ended(summary, waits=True), events.GoOn)
        else:
            self._link.send(events.Ended(summary, waits=False))
