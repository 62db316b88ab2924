"""One suite's tests in one cell: which are still to run, and the one outcome of each."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from gfxmatrix.contract.decisions import RUN, Action, Decision
from gfxmatrix.contract.findings import Finding
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.planning.options import Chooser
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.model import Evidence, Problem, TestResult
from gfxmatrix.results.owed import Collected
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.gpu_counts import GpuCounts
from gfxmatrix.supervision.retries import Retries, worse

_HANGS_OF_A_FIXTURE = 2
"""One may be chance."""


class Ledger:
    def __init__(
        self,
        suite: str,
        journal: Journal,
        control: RunControl,
        observer: Observer,
        *,
        gpus: GpuCounts,
        choose: Chooser | None = None,
        retries: int = 0,
        repeat: int = 1,
    ) -> None:
        self.suite = suite
        self.cell = journal.header.cell
        self.journal = journal
        self.gpus = gpus
        self.collected: Sequence[str] | None = None
        self.decisions: dict[str, Decision] = {}
        self.whole_files: Mapping[str, TestResult] = {}
        self.pending: dict[str, None] = {}
        """In the order to run them."""
        self.broken_files: set[str] = set()
        """Those that hung or crashed a process while it collected them."""
        self.hanging_fixtures: dict[str, float] = {}
        self.recorded = 0
        self.passes_made = 0
        self._control = control
        self._observer = observer
        self._choose = choose
        self._retries = retries
        self._pass = Retries(retries)
        self._fixture_hangs: dict[str, list[float]] = {}
        self._repeat = repeat
        self._doubted: dict[str, str] = {}
        """By test, the cell after whose tests it failed."""
        self._runnable: list[str] = []
        self._settled: dict[str, TestResult] = {}  # by earlier passes of --repeat

    @property
    def alone(self) -> str | None:
        return self._pass.alone

    @property
    def due(self) -> list[str]:
        """What the present round is to run. The other pending tests need more GPUs than it has."""
        if self.alone:
            return [self.alone]
        return [each for each in self.pending if self.gpus.of(each) == self.gpus.now]

    @property
    def gpus_next(self) -> int:
        """For each process of the next round."""
        return self.gpus.fewest([self.alone] if self.alone else self.pending)

    @property
    def may_run_again(self) -> bool:
        """Whether a test that failed may get another turn."""
        return bool(self._retries) or self._repeat > 1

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
            marked = decisions.get(test_id, RUN).needs.gpus
            if result := files.get(test_id) or self._ruled_out(test_id) or self.gpus.declare(test_id, marked):
                if test_id in files:
                    self.gpus.note_file(result)
                self.journal.add_test(result)
                self._announce(result, final=True)
            else:
                self._runnable.append(test_id)
                self.pending[test_id] = None
        self._note_uncovered()

    def forget_collection(self) -> None:
        """For ids that no other process will have. Once a test has run, the first collection stands."""
        if not self.recorded:
            self.journal.withdraw(self.suite, list(self.pending))
            self._observer.tests_found(self.cell, -len(self.pending))
            self.journal.note_collection(self.suite, None)
            self.collected, self._runnable, self.pending = None, [], {}

    def postpone(self, test_id: str) -> None:
        self.recorded += 1
        self.pending.pop(test_id, None)

    def collect_again(self) -> None:
        """The outcomes stand. The next collection says what else there is to run."""
        unrun = {each for each in self._runnable if not self.journal.test(self.suite, each)}
        self.journal.withdraw(self.suite, list(unrun))
        self._observer.tests_found(self.cell, -len(unrun))
        self.journal.note_collection(self.suite, None)
        self.collected, self._runnable = None, [each for each in self._runnable if each not in unrun]

    def start_again(self, failed_test: str, earlier_cell: str) -> None:
        """All tests, since a later one may build on an earlier."""
        self.recorded += 1
        self._doubted[failed_test] = earlier_cell
        self._observer.tests_found(self.cell, len(self._runnable) - len(self.pending))
        self._pass, self.pending = Retries(self._retries), dict.fromkeys(self._runnable)

    def repeat(self, *, without_hangs: bool = False) -> None:
        self._settled |= {
            each: test for each in self._pass.results if (test := self.journal.test(self.suite, each))
        }
        hung = (each.id for each in self._settled.values() if each.outcome is Outcome.TIMEOUT)
        left_out = self._pass.barred.union(hung if without_hangs else ())
        self._runnable = [each for each in self._runnable if each not in left_out]
        self.passes_made += 1
        self._pass = Retries(self._retries)
        self.pending = dict.fromkeys(self._runnable)
        self._observer.tests_found(self.cell, len(self.pending))

    def record(self, result: TestResult, *, fatal: bool = False, neighbours: Collection[str] = ()) -> bool:
        """Returns whether it fails the run for good.

        `fatal`: it took its process with it. `neighbours` were on its GPU meanwhile.
        """
        self.recorded += 1
        if not self.alone and self.gpus.grant_more(result):
            return False
        self.pending.pop(result.id, None)
        if (earlier_cell := self._doubted.pop(result.id, None)) and not result.fails_run:
            message = f"failed in the process that had run {earlier_cell}, and not in one of its own"
            self.problem(ProblemKind.LEAK, result.id, message)
        if decision := self.decisions.get(result.id):
            result.rule, result.unstable = decision.rule, decision.action is Action.UNSTABLE
        if not (stands := self._pass.add(result, fatal=fatal, neighbours=neighbours)):
            return False
        final = not self._pass.may_change(result.id)
        self.journal.add_test(self._with_earlier_repeats(stands))
        self._announce(stands, final=final)
        return final and stands.fails_run

    def amend(self, result: TestResult) -> None:
        """Replace a test's result by one that says more."""
        was = self.journal.test(self.suite, result.id)
        self._pass.results[result.id] = result
        self.journal.add_test(result)
        if was and result.fails_run and not was.fails_run:
            self._observer.tests_found(self.cell, 1)
            self._announce(result, final=True)

    def note_fixture_hang(self, key: str, limit: float) -> None:
        limits = self._fixture_hangs.setdefault(key, [])
        limits.append(limit)
        if len(limits) >= _HANGS_OF_A_FIXTURE:
            self.hanging_fixtures[key] = max(limits)

    @property
    def must_retry_now(self) -> bool:
        """Fail-fast cannot wait for the end of the suite to learn whether a failure stands."""
        return bool(self._control.max_failures and not self.alone and self._pass.due)

    def next_retry(self) -> bool:
        """Choose a test to run again alone: first those that failed beside a fatal one."""
        if self._pass.begin_next_suspect():
            return True
        for result in self._pass.judge_suspects():
            self.journal.add_test(self._with_earlier_repeats(result))
            self._announce(result, final=False)
        return self._pass.begin_next_retry()

    def end_retries(self) -> None:
        self._pass.alone = None

    def lose_device(self, device: str, culprit: str) -> None:
        """What did not pass on it after the test `culprit` has not had its turn."""
        for test_id in self._pass.lose(device, culprit):
            unrun = TestResult.unrun(self.suite, test_id, "its GPU was lost")
            self.journal.add_test(self._settled.get(test_id, unrun))
            self.pending[test_id] = None
            self._observer.tests_found(self.cell, 1)

    def give_up(self, reason: str) -> None:
        for test_id in self.pending:
            if not self.journal.test(self.suite, test_id):
                self.journal.add_test(TestResult.unrun(self.suite, test_id, reason))
        self.pending = {}

    def problem(
        self,
        kind: ProblemKind,
        where: str,
        message: str,
        output: str = "",
        evidence: Evidence | None = None,
        finding: Finding | None = None,
    ) -> None:
        problem = Problem(
            kind=kind,
            where=where,
            message=message,
            suite=self.suite,
            output=output,
            evidence=evidence,
            finding=finding,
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
        kept = worse(settled, result) if settled else result
        return replace(kept, repeats_left=owed - result.outcome.ran if kept.outcome.ran else 0)

    def _announce(self, result: TestResult, final: bool) -> None:
        self._observer.test_finished(self.cell, result)
        if final and result.fails_run:
            self._control.count_failure()

    def _ruled_out(self, test_id: str) -> TestResult | None:
        decision = self.decisions.get(test_id)
        if not decision or decision.action not in (Action.SKIP, Action.ERROR):
            return None
        outcome = Outcome.SKIPPED if decision.action is Action.SKIP else Outcome.ERROR
        result = TestResult.unrun(self.suite, test_id, decision.reason, Phase.COLLECT)
        return replace(result, outcome=outcome, rule=decision.rule)

    def _note_uncovered(self) -> None:
        decisions = self.decisions.values()
        marked = Counter(each.reason for each in decisions if each.action is Action.UNCOVERED)
        guests = Counter(
            each.guest_dtype for each in decisions if each.guest_dtype and each.action.has_result
        )
        guests_note = '. Until "other" is in [matrix] dtypes, the cells of another dtype take them'
        for counts, note in ((marked, ""), (guests, guests_note)):
            if counts:
                dtypes = ", ".join(f"{dtype} ({count})" for dtype, count in counts.most_common())
                message = f"{counts.total()} of its tests have a dtype that no cell has: {dtypes}{note}"
                self.problem(ProblemKind.UNCOVERED, self.suite, message)
