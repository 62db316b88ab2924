"""Tell the supervisor which of the sanitizer's findings are the running test's."""

import ctypes
import os
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.findings import Finding, FindingKind, Reported, Tool, distinct, maker_of
from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.plugin import link
from gfxmatrix.plugin.collecting import TEST_ID
from gfxmatrix.sanitizing.log import FINDINGS_VARIABLE, FindingLog, simulators_finding

_FINDING = "gfxmatrix finding: "
_ALLOCATION = "gfxmatrix allocation: "
_SETTLING_SECONDS = 0.05
_Wrapper = Generator[None, Any, Any]


class Inspector:
    def __init__(self, log: FindingLog, supervisor: link.Link) -> None:
        self.log = log
        self.followed = 0
        """How many programs run ahead of their tests. Their `Tracker`s say which findings are whose."""
        self.running = ""
        self.has_found = False
        """In the running test."""
        self._link = supervisor

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _Wrapper:
        self.running, self.has_found = item.stash[TEST_ID], False
        if not self.followed:  # As when a module launches a kernel while it is imported.
            self.report_stray("", self.log.take())
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> _Wrapper:
        return (yield from self._watching(Phase.SETUP))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> _Wrapper:
        return (yield from self._watching(Phase.CALL))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> _Wrapper:
        return (yield from self._watching(Phase.TEARDOWN))

    def charge(self, reported: Reported, phase: Phase = Phase.CALL) -> None:
        """At once, since the test may yet hang or die."""
        if any(reported):
            self.has_found = True
            findings = [replace(each, phase=phase) for each in distinct(reported.findings)]
            self._link.send(events.FoundInTest(reported._replace(findings=findings)))

    def report_stray(self, where: str, reported: Reported) -> None:
        if any(reported):
            self._link.send(
                events.FoundElsewhere(where, reported._replace(findings=distinct(reported.findings)))
            )

    def _watching(self, phase: Phase) -> _Wrapper:
        __tracebackhide__ = True
        try:
            return (yield)
        finally:
            if not self.followed:
                if self.log.tool is Tool.SIMULATOR:  # A kernel that nobody waited for is still this test's.
                    ctypes.CDLL(None).hipDeviceSynchronize()
                self.charge(self.log.take(), phase)


@cache
def inspector() -> Inspector | None:
    """None unless this is a supervised process of a sanitized cell."""
    path = os.environ.pop(FINDINGS_VARIABLE, None)  # A run that a test starts has a log of its own.
    return Inspector(FindingLog(Path(path)), link.active) if path and link.active else None


class Tracker:
    """Of a program that runs many cases ahead of their reader, in one process after another.

    The simulator writes each finding among the program's events. compute-sanitizer cannot, so its finding
    is only known to be of this case or a later one. Cases then run alone until it has shown again.
    """

    def __init__(self, watching: Inspector, label: str) -> None:
        self.unplaced: dict[object, Finding] = {}
        self._inspector = watching
        self._log = watching.log
        self._label = label
        self._heard: set[object] = set()
        self._logged: list[Finding] = []
        self._allocators: list[tuple[float, str]] = []
        self._tests: set[str] = set()

    def follow(self) -> None:
        self._inspector.followed += 1
        self._heard, self._logged, self._allocators, self._tests = set(), [], [], set()

    def hear(self, line: str, phase: Phase) -> None:
        """A finding in a suite's tear-down is no case's: the reader is at the next one already."""
        if line.startswith(_ALLOCATION):
            maker = self._inspector.running if phase is Phase.CALL else ""
            if not self._allocators or self._allocators[-1][1] != maker:
                self._allocators.append((float(line.removeprefix(_ALLOCATION)), maker))
        elif line.startswith(_FINDING):
            finding = simulators_finding(line.removeprefix(_FINDING))
            self._heard.add(finding.occurrence)
            self._read_log()
            if phase is Phase.TEARDOWN:
                self._report([finding])
            else:
                self._inspector.charge(Reported([finding]), phase)

    def is_in_doubt(self) -> bool:
        """Whether the case that has just ended may have a finding that nothing ties to it."""
        self._tests.add(self._inspector.running)
        if self._log.tool is not Tool.SIMULATOR:
            self._read_log()
            self.unplaced |= {each.occurrence: each for each in self._logged if not _is_leak(each)}
        return bool(self.unplaced)

    def place(self) -> None:
        """After a case that ran alone."""
        reported = self._log.take()
        self._inspector.charge(reported)
        for finding in reported.findings:
            self.unplaced.pop(finding.occurrence, None)

    def leave(self, *, is_over: bool) -> None:
        """Unless all the process's cases were read, what is left was found in those that will run again."""
        self._inspector.followed -= 1
        if not is_over and self._log.tool is not Tool.SIMULATOR:
            time.sleep(_SETTLING_SECONDS)  # It may be in the middle of a report on the killed process.
        self._read_log()
        known = {*self._heard, *self.unplaced}
        left = (each for each in self._logged if each.occurrence not in known)
        self._report([each for each in left if is_over or _is_leak(each)])

    def close(self) -> None:
        """What no case shows alone, some of them did together."""
        self._report(list(self.unplaced.values()))

    def _report(self, findings: Sequence[Finding]) -> None:
        for finding in findings:
            maker = maker_of(finding, self._allocators)
            if _is_leak(finding) and not finding.at and len(self._tests) == 1:
                (maker,) = self._tests
            if maker == self._inspector.running:
                self._inspector.charge(Reported([finding]), Phase.TEARDOWN)
            else:
                self._inspector.report_stray(maker or self._label, Reported([finding]))

    def _read_log(self) -> None:
        findings, failure = self._log.take()
        self._logged = distinct([*self._logged, *findings])
        self._inspector.report_stray(self._label, Reported(failure=failure))


def _is_leak(finding: Finding) -> bool:
    return finding.kind is FindingKind.LEAK
