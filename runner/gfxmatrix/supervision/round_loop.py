"""Run rounds of pytest on a suite until each of its tests has an outcome."""

import time
from collections.abc import Callable

from gfxmatrix.contract.events import AS_THE_SUITE_ASKS
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.plugin.foreign.listings import drop_unconfirmed
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.pytest_round import PytestRound

_MOST_FRUITLESS_ROUNDS = 3


class RoundLoop:
    def __init__(
        self, context: SuiteContext, workers: Callable[[int], int], prepare: Callable[[], None]
    ) -> None:
        """`workers` gives the size of a round with so many GPUs a process, or 0 when too few are left.

        `prepare` comes before each round.
        """
        self._context = context
        self._ledger = context.ledger
        self._workers = workers
        self._prepare = prepare
        self._killed_before: set[str] = set()
        self._serial = False

    def run(self, repeat: int) -> None:
        for done in range(repeat):
            if self._must_stop():
                break
            if done:  # Each tool of a sanitizer would only wait out a hang's limit again.
                self._ledger.repeat(without_hangs=bool(self._context.sanitizer))
            self._run_pending()
            if not self._must_stop() and drop_unconfirmed(self._context.env):
                self._ledger.collect_again()
                self._run_pending()
            self._retry()

    def _run_pending(self) -> None:
        ledger, fruitless = self._ledger, 0
        while (ledger.collected is None or ledger.pending) and not self._must_stop():
            before = self._progress()
            problems = len(ledger.journal.problems)
            if not (workers := self._next_size()):
                if not self._must_stop():
                    ledger.give_up("its GPU was lost")
                return
            if self._context.suite_chooses_workers:
                workers = AS_THE_SUITE_ASKS
            ended = self._round(1 if self._serial or len(ledger.due) == 1 else workers)
            if ended.events.collections_differ:
                self._serial = True
                ledger.forget_collection()
            if ledger.must_retry_now:
                self._retry()
            if before != self._progress() or self._must_stop():
                fruitless = 0
                continue
            fruitless += 1
            may_pass = ended.blame.killed_from_outside or ended.lost_a_device
            if not may_pass or fruitless == _MOST_FRUITLESS_ROUNDS:
                self._give_up(ended, explained=len(ledger.journal.problems) > problems)
                return

    def _progress(self) -> tuple[int, ...]:
        ledger = self._ledger
        return ledger.recorded, len(ledger.broken_files), self._serial, ledger.gpus_next

    def _next_size(self) -> int:
        self._ledger.gpus.now = self._ledger.gpus_next
        return self._workers(self._ledger.gpus.now)

    def _give_up(self, ended: PytestRound, explained: bool) -> None:
        ledger, blame = self._ledger, ended.blame
        if ledger.collected is not None and not ledger.pending:
            return
        if blame.trouble or (ledger.collected is None and not explained):
            message = blame.trouble or "pytest ended without collecting anything"
            ledger.problem(ProblemKind.PYTEST, ledger.suite, message, blame.trouble_output)
        ledger.give_up(blame.trouble or "a new process did not collect it, or did not run it")

    def _retry(self) -> None:
        while not self._must_stop() and self._ledger.next_retry() and self._next_size():
            self._round(1)
        self._ledger.end_retries()

    def _round(self, workers: int) -> PytestRound:
        self._prepare()
        current = PytestRound(self._context, workers, self._killed_before)
        current.run()
        if not current.stopped:
            self._ledger.journal.set_running([])
        return current

    def _must_stop(self) -> bool:
        return self._context.control.stop.is_set() or time.monotonic() > self._context.limits.cell_deadline
