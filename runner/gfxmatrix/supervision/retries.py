"""One pass over a suite: each test's result so far, who runs again alone, and what that changes."""

from collections.abc import Collection

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.results.findings import with_findings
from gfxmatrix.results.model import TestResult

_MOST_ATTEMPTS_KEPT = 100
_PASSES = (Outcome.PASSED, Outcome.FLAKY, Outcome.XPASSED)


class Retries:
    def __init__(self, allowed: int) -> None:
        self.results: dict[str, TestResult] = {}
        self.alone: str | None = None
        """The test that is being run again in a process of its own."""
        self.barred: set[str] = set()
        """Those that may have cost a GPU, and so must not have another."""
        self._allowed = allowed
        self._left: dict[str, int] = {}
        self._fatal: set[str] = set()
        self._neighbours: dict[str, Collection[str]] = {}
        self._tried_alone: set[str] = set()
        self._well_alone: dict[str, TestResult] = {}
        self._lost_devices: set[str] = set()

    def add(self, result: TestResult, *, fatal: bool, neighbours: Collection[str]) -> TestResult | None:
        """The test's result as it now stands. None while that depends on its neighbours' retries."""
        test_id = result.id
        if result.is_failure and not self._lost_devices.isdisjoint(result.devices):
            self.barred.add(test_id)
        if earlier := self.results.get(test_id):
            if test_id != self.alone:
                result = worse(earlier, result)
            elif test_id in self._tried_alone or result.is_failure or not result.outcome.ran:
                result = _after_retry(earlier, result)
            else:
                self._well_alone[test_id] = result
                return None
        self.results[test_id] = result
        if fatal and _went_wrong(result):
            self._fatal.add(test_id)
        if result.is_failure:
            self._left.setdefault(test_id, 0 if result.outcome is Outcome.XPASSED else self._allowed)
            if neighbours:
                self._neighbours[test_id] = neighbours
        return result

    def may_change(self, test_id: str) -> bool:
        """Whether a failure has retries left. No retry disproves a finding."""
        has_turns = bool(self._left.get(test_id)) and test_id not in self.barred
        return has_turns and not self.results[test_id].fails_by_finding

    @property
    def due(self) -> str | None:
        return next(
            (each for each in self._left if self.may_change(each) and self.results[each].is_failure), None
        )

    def begin_next_suspect(self) -> bool:
        """A test that failed beside a fatal one has a turn alone, whatever the retries."""
        self._tried_alone.add(self.alone or "")
        waiting = (
            each for each in self._neighbours if each not in self._tried_alone and each not in self.barred
        )
        self.alone = next(
            (each for each in waiting if not self._fatal.isdisjoint(self._neighbours[each])), None
        )
        return self.alone is not None

    def judge_suspects(self) -> list[TestResult]:
        """A failure is a neighbour's doing only if that neighbour did not do well alone too."""
        well, self._well_alone = self._well_alone, {}
        culprits = {each for each in self._fatal if each not in well and _went_wrong(self.results[each])}
        for test_id, again in well.items():
            earlier = self.results[test_id]
            if not culprits.isdisjoint(self._neighbours[test_id]):
                self.results[test_id] = replace(again, attempts=(*earlier.attempts, earlier.as_attempt()))
            elif self.may_change(test_id):
                self._left[test_id] -= 1
                self.results[test_id] = _after_retry(earlier, again)
            else:
                self.results[test_id] = replace(earlier, attempts=(*earlier.attempts, again.as_attempt()))
        return [self.results[each] for each in well]

    def begin_next_retry(self) -> bool:
        self.alone = self.due
        if self.alone:
            self._tried_alone.add(self.alone)
            self._left[self.alone] -= 1
        return self.alone is not None

    def lose(self, device: str, culprit: str) -> list[str]:
        """Forget and return the tests that met the GPU dead. Any other failure on it may be the cause."""
        self._lost_devices.add(device)
        order = list(self.results)
        later = order[order.index(culprit) + 1 :] if culprit in order and not self.alone else []
        accomplices = {each for each in self._fatal if culprit in self._neighbours.get(each, ())}
        victims = [
            each
            for each in later
            if device in self.results[each].devices
            and not self.results[each].has_passed
            and each not in accomplices
        ]
        for test_id in victims:
            for book in (self.results, self._left, self._neighbours):
                book.pop(test_id, None)
            self._fatal.discard(test_id)
        self.barred.update(
            each.id
            for each in self.results.values()
            if device in each.devices and (each.is_failure or each.id in self._fatal)
        )
        return victims


def _went_wrong(result: TestResult) -> bool:
    """A fault that was expected hurts its GPU and its neighbours like any other."""
    return result.is_failure or result.outcome is Outcome.XFAILED


def _after_retry(earlier: TestResult, result: TestResult) -> TestResult:
    """Only a pass makes a failure flaky: a retry that excuses itself, or never runs, shows nothing."""
    attempts = (*earlier.attempts, earlier.as_attempt())
    if result.is_failure and result.outcome.ran:
        return replace(result, attempts=attempts)
    if result.outcome in _PASSES:
        return replace(earlier, outcome=Outcome.FLAKY, duration=result.duration, attempts=attempts)
    return replace(earlier, attempts=(*earlier.attempts, result.as_attempt()))


def worse(first: TestResult, second: TestResult) -> TestResult:
    def badness(result: TestResult) -> tuple[bool, ...]:
        return result.is_failure, result.fails_by_finding, result.outcome is Outcome.FLAKY, result.outcome.ran

    kept, other = (second, first) if badness(second) > badness(first) else (first, second)
    attempts = (*first.attempts, *second.attempts, other.as_attempt())
    return with_findings(replace(kept, attempts=attempts[-_MOST_ATTEMPTS_KEPT:]), other.findings)
