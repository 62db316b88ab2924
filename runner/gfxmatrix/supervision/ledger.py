"""One suite's tests in one cell: which are still to run, and the one outcome of each."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from gfxmatrix.contract.decisions import Action, Decision
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.planning.options import Chooser
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.model import Attempt, Evidence, Problem, TestResult
from gfxmatrix.results.owed import Collected
from gfxmatrix.supervision.control import Observer, RunControl

_MOST_ATTEMPTS_KEPT = 100


class Ledger:
    def __init__(
        self,
        suite: str,
        journal: Journal,
        control: RunControl,
        observer: Observer,
        *,
        choose: Chooser | None = None,
        retries: int = 0,
        repeat: int = 1,
    ) -> None:
        self.suite = suite
        self.cell = journal.header.cell
        self.journal = journal
        self.collected: Sequence[str] | None = None
        self.decisions: dict[str, Decision] = {}
        self.whole_files: Mapping[str, TestResult] = {}
        self.pending: dict[str, None] = {}
        """In the order to run them."""
        self.broken_files: set[str] = set()
        """Those that hung or crashed a process while it collected them."""
        self.alone: str | None = None
        """The test that is being run again in a process of its own."""
        self.recorded = 0
        self._control = control
        self._observer = observer
        self._choose = choose
        self._retries = retries
        self._repeat = repeat
        self._runnable: list[str] = []
        self._settled: dict[str, TestResult] = {}  # by earlier passes of --repeat
        self._current: dict[str, TestResult] = {}
        self._retries_left: dict[str, int] = {}
        self._neighbours: dict[str, Collection[str]] = {}
        self._fatal: set[str] = set()
        self._beside: dict[str, Collection[str]] = {}

    def register(
        self,
        ids: Sequence[str],
        decisions: Mapping[str, Decision],
        files: Mapping[str, TestResult],
        *,
        is_empty: bool,
        asked: Mapping[str, bool],
    ) -> None:
        """The first collection fixes the tests. `files` are those that failed or skipped as a whole.

        `asked`: for each path or id that the user named, whether this suite has it.
        """
        if self.collected is not None:
            return
        self.collected, self.decisions, self.whole_files = ids, dict(decisions), files
        self._observer.tests_decided(self.cell, self.suite, self.decisions)
        own = [
            *files,
            *(each for each in ids if each not in decisions or decisions[each].action.has_result),
        ]
        excluded = [each.reason for each in decisions.values() if each.action is Action.EXCLUDE]
        self._control.asked_paths.note_collection(self.suite, asked, has_a_test=bool(own))
        if asked and not own and not excluded:
            excluded.append("none of the tests that were asked for is in this cell")
        self.journal.note_collection(self.suite, Collected.of(own, is_empty=is_empty, excluded=excluded))
        chosen = self._chosen_from(own)
        self.journal.expect(self.suite, chosen)
        left = [each for each in chosen if not self.journal.test(self.suite, each)]
        self._observer.tests_found(self.cell, len(left))
        for test_id in left:
            if result := files.get(test_id) or self._ruled_out(test_id):
                self.journal.add_test(result)
                self._announce(result, final=True)
            else:
                self._runnable.append(test_id)
        self.pending = dict.fromkeys(self._runnable)
        self._note_uncovered()

    def forget_collection(self) -> None:
        """For ids that no other process will have. Once a test has run, the first collection stands."""
        if not self.recorded:
            self.journal.withdraw(self.suite, list(self.pending))
            self._observer.tests_found(self.cell, -len(self.pending))
            self.journal.note_collection(self.suite, None)
            self.collected, self._runnable, self.pending = None, [], {}

    def repeat(self) -> None:
        self._settled = {
            each: test for each in self._current if (test := self.journal.test(self.suite, each))
        }
        self._current, self._retries_left, self._neighbours, self._fatal = {}, {}, {}, set()
        self.pending = dict.fromkeys(self._runnable)
        self._observer.tests_found(self.cell, len(self.pending))

    def record(self, result: TestResult, *, fatal: bool = False, neighbours: Collection[str] = ()) -> None:
        """`fatal`: it took its process with it. `neighbours` were on its GPU meanwhile."""
        test_id = result.id
        self.recorded += 1
        self.pending.pop(test_id, None)
        if decision := self.decisions.get(test_id):
            result.rule, result.unstable = decision.rule, decision.action is Action.UNSTABLE
        if earlier := self._current.get(test_id):
            result = self._after_retry(earlier, result) if test_id == self.alone else _worse(earlier, result)
        self._current[test_id] = result
        self.journal.add_test(self._with_earlier_repeats(result))
        if result.is_failure:
            self._retries_left.setdefault(test_id, 0 if result.outcome == Outcome.XPASSED else self._retries)
            if fatal:
                self._fatal.add(test_id)
            if neighbours:
                self._neighbours[test_id] = neighbours
        self._announce(result, final=not self._retries_left.get(test_id))

    @property
    def must_retry_now(self) -> bool:
        """Fail-fast cannot wait for the end of the suite to learn whether a failure stands."""
        return bool(self._control.max_failures and not self.alone and self._due_retry())

    def next_retry(self) -> str | None:
        """A test to run again alone: first those that failed beside a fatal one, then the plain retries."""
        self._beside.pop(self.alone or "", None)
        for test_id in list(self._neighbours):
            if culprits := self._fatal.intersection(self._neighbours.pop(test_id)):
                self._beside[test_id] = culprits
        self.alone = next(iter(self._beside), None)
        if not self.alone and (due := self._due_retry()):
            self._retries_left[due] -= 1
            self.alone = due
        return self.alone

    def take_back(self, device: str, *, after: str) -> None:
        """The GPU was lost with the test `after`. What failed on it since then has not had its turn."""
        order = list(self._current)
        for test_id in order[order.index(after) + 1 :] if after in order and not self.alone else ():
            if self._current[test_id].device == device and self._current[test_id].is_failure:
                for book in (self._current, self._retries_left, self._neighbours):
                    book.pop(test_id, None)
                self._fatal.discard(test_id)
                unrun = self._unrun(test_id, Outcome.NOT_RUN, "its GPU was lost")
                self.journal.add_test(self._settled.get(test_id, unrun))
                self.pending[test_id] = None
                self._observer.tests_found(self.cell, 1)

    def give_up(self, reason: str) -> None:
        for test_id in self.pending:
            if not self.journal.test(self.suite, test_id):
                self.journal.add_test(self._unrun(test_id, Outcome.NOT_RUN, reason))
        self.pending = {}

    def problem(
        self, kind: ProblemKind, where: str, message: str, output: str = "", evidence: Evidence | None = None
    ) -> None:
        problem = Problem(
            kind=kind, where=where, message=message, suite=self.suite, output=output, evidence=evidence
        )
        known = len(self.journal.problems)
        self.journal.add_problem(problem)
        if len(self.journal.problems) > known:
            self._observer.problem_found(self.cell, problem)
            if problem.fails_run:
                self._control.count_failure()

    def _chosen_from(self, ids: Sequence[str]) -> Sequence[str]:
        if not self._choose:
            return ids
        chosen = self._choose(self.cell, self.suite, ids)
        if not self.journal.header.shard:
            return chosen
        # A file may fail on this shard's machine alone, so its error is in every share.
        broken = (file for file, result in self.whole_files.items() if result.is_failure)
        return list(dict.fromkeys((*broken, *chosen)))

    def _with_earlier_repeats(self, result: TestResult) -> TestResult:
        if self._repeat == 1:
            return result
        settled = self._settled.get(result.id)
        owed = settled.repeats_left if settled and settled.outcome.ran else self._repeat
        kept = _worse(settled, result) if settled else result
        return replace(kept, repeats_left=owed - result.outcome.ran if kept.outcome.ran else 0)

    def _due_retry(self) -> str | None:
        return next(
            (each for each, left in self._retries_left.items() if left and self._current[each].is_failure),
            None,
        )

    def _after_retry(self, earlier: TestResult, result: TestResult) -> TestResult:
        attempts = (*earlier.attempts, _attempt(earlier))
        if result.is_failure:
            return replace(result, attempts=attempts)
        if any(self._current[culprit].is_failure for culprit in self._beside.get(result.id, ())):
            return replace(result, attempts=attempts)  # the first failure was its neighbour's doing
        if result.outcome == Outcome.SKIPPED:
            return replace(earlier, attempts=(*earlier.attempts, _attempt(result)))
        return replace(earlier, outcome=Outcome.FLAKY, duration=result.duration, attempts=attempts)

    def _announce(self, result: TestResult, final: bool) -> None:
        self._observer.test_finished(self.cell, result)
        if final and result.fails_run:
            self._control.count_failure()

    def _ruled_out(self, test_id: str) -> TestResult | None:
        decision = self.decisions.get(test_id)
        if not decision or decision.action not in (Action.SKIP, Action.ERROR):
            return None
        result = self._unrun(
            test_id, Outcome.SKIPPED if decision.action is Action.SKIP else Outcome.ERROR, decision.reason
        )
        return replace(result, phase=Phase.COLLECT, rule=decision.rule)

    def _unrun(self, test_id: str, outcome: Outcome, reason: str) -> TestResult:
        return TestResult(
            id=test_id,
            suite=self.suite,
            ran_on=Place.NONE,
            outcome=outcome,
            phase=None,
            duration=0,
            message=reason,
        )

    def _note_uncovered(self) -> None:
        counts = Counter(each.reason for each in self.decisions.values() if each.action is Action.UNCOVERED)
        if counts:
            dtypes = ", ".join(f"{dtype} ({count})" for dtype, count in counts.most_common())
            self.problem(
                ProblemKind.UNCOVERED,
                self.suite,
                f"{counts.total()} of its tests have a dtype that no cell has: {dtypes}",
            )


def _attempt(result: TestResult) -> Attempt:
    return Attempt(outcome=result.outcome, duration=result.duration, message=result.message)


def _worse(first: TestResult, second: TestResult) -> TestResult:
    def badness(result: TestResult) -> tuple[bool, bool, bool]:
        return result.is_failure, result.outcome == Outcome.FLAKY, result.outcome != Outcome.SKIPPED

    kept, other = (second, first) if badness(second) > badness(first) else (first, second)
    attempts = (*first.attempts, *second.attempts, _attempt(other))
    return replace(kept, attempts=attempts[-_MOST_ATTEMPTS_KEPT:])
