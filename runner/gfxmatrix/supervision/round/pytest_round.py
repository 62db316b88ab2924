"""The supervisor's loop: serve each process's events, and hold each to its deadline."""

import math
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.results.journal import Activity
from gfxmatrix.supervision.round.blame import STOP_SIGNALS, Blame
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.crew import Crew
from gfxmatrix.supervision.round.events import Events
from gfxmatrix.supervision.round.evidence import examine_hung
from gfxmatrix.supervision.round.findings import is_flooding
from gfxmatrix.supervision.round.kept_memory import blame_kept_memory
from gfxmatrix.supervision.round.worker import Stage, Worker

_TICK = 0.1
_BATCH = 0.02
"""While no process awaits an answer, events are read this often. Waking for each costs too much."""
_LONG_BATCH = 0.06
_MESSAGES_OF_A_FLOOD = 8
_STOP_GRACE = 2.0
_MOST_EXAMINED_AT_ONCE = 256


class PytestRound:
    def __init__(self, context: SuiteContext, workers: int, killed_before: set[str]) -> None:
        self._context = context
        self._ledger = context.ledger
        self._crew = Crew(context, workers)
        self.events = Events(context, self._crew, workers)
        self.blame = Blame(context, self.events, killed_before)
        self._examiners = ThreadPoolExecutor(_MOST_EXAMINED_AT_ONCE)
        self.stopped = False
        """By the run's order, or by the cell's limit."""
        self.lost_a_device = False
        self._ending = False
        self._undisturbed = True
        self._fruitless_deaths = 0
        self._last_activity = time.monotonic()
        self._next_chores = 0.0

    def run(self) -> None:
        try:
            self._main = self._crew.start_pytest()
            while len(self._crew):
                self._step()
            self._check_before_next_turn()
            self._note_lost_devices(block=True)
        finally:
            if self._context.imports:
                self._context.imports.end_first_import()
            self._examiners.shutdown()
            for worker in self._crew:
                self.events.admission.leave(worker)
            self._crew.close()

    def _step(self) -> None:
        self.events.asked = False
        for worker in self._crew.greet():
            if not worker.doomed:
                self.events.give_orders(worker)
        heard = sum(map(self._serve, self._crew))
        now = time.monotonic()
        self._note_lost_devices()
        self._check_reasons_to_end(now)
        if not self._ending:
            self._start_workers()
            self.events.admit_waiting()
            self._watch_for_stall(now, heard)
        for worker in self._crew:
            self._hold_to_deadline(worker, now)
        self._keep_books(now)
        if heard and not self.events.asked and self._main.stage is not Stage.EXITING:
            time.sleep(_LONG_BATCH if heard >= _MESSAGES_OF_A_FLOOD and len(self._crew) == 1 else _BATCH)
        elif len(self._crew):
            soonest = min(now + _BATCH if each.evidence else each.deadline for each in self._crew)
            self._crew.wait(min(soonest - time.monotonic(), _TICK))

    def _serve(self, worker: Worker) -> int:
        if worker.evidence:
            return 0
        # In this order, so that everything a dead process has said is heard before it is judged.
        ended = worker.child.poll() is not None
        messages = worker.link.drain() if worker.link else []
        for message in messages:
            self.events.handle(worker, message)
        worker.read_phase()
        if worker.is_passed_on:
            self._crew.remove(worker)
        elif ended:
            self._bury(worker)
        return len(messages)

    def _bury(self, worker: Worker) -> None:
        control, leases = self._context.control, self._context.leases
        if not worker.doomed and worker.child.returncode in STOP_SIGNALS:
            control.stop.wait(0.3)  # a cancelled job's signal may reach the workers first
        if worker.abandoned and self._context.limits.debugging:
            control.interrupt("the debugger was quit")
        if control.stop.is_set():
            self._stop()
        # A controller that fails sends its new workers away, and is itself what must be reported.
        sent_away = worker.stub and not worker.link and worker.child.returncode == 0
        orderly = sent_away or (worker.finished and worker.stage is Stage.EXITING and not worker.doomed)
        if not (worker.doomed or sent_away):
            self.blame.death(worker, undisturbed=self._undisturbed)
        self.blame.leaks(worker)
        blame_kept_memory(worker, self._context)
        self.events.admission.leave(worker)
        self._crew.remove(worker)
        if not orderly:
            self._undisturbed = False
            if leases and worker.link and not control.stop.is_set():
                for gpu in worker.gpus:
                    leases.suspect(gpu, worker.blamed)
        if worker is self._main:
            self._end(spare_exiting=True)
        elif not (orderly or worker.blamed):
            self._note_fruitless_death(worker)

    def _note_fruitless_death(self, worker: Worker) -> None:
        """xdist would replace such a worker for ever. A new round can leave out what is at fault."""
        self._fruitless_deaths += 1
        hopeless = (
            worker.stage in (Stage.STARTING, Stage.COLLECTING) or self._fruitless_deaths > self.events.workers
        )
        if hopeless and not any(each.stage is Stage.TESTING for each in self._crew):
            self._end()

    def _check_reasons_to_end(self, now: float) -> None:
        context = self._context
        no_gpu_left = context.leases and not context.leases.groups
        if context.control.stop.is_set():
            for worker in self._crew:  # A test may have ended since they were last heard.
                self._serve(worker)
            self._stop()
        elif self._ending:
            return
        elif now > context.limits.cell_deadline:
            self._stop_late_cell()
        elif self.events.collections_differ or self._ledger.must_retry_now or no_gpu_left:
            self._end()

    def _start_workers(self) -> None:
        """A replacement waits until its GPU has been checked."""
        if self._crew.requests and not (self._context.leases and self._context.leases.checking):
            self._crew.start_requested()

    def _watch_for_stall(self, now: float, heard: int) -> None:
        """Between tests no process has a deadline of its own, but they may not all stay there."""
        main, limit = self._main, self._context.limits.start
        others = [each for each in self._crew if each is not main]
        busy = any(each.stage is not Stage.IDLE and not each.finished for each in others)
        if heard or busy or self._crew.requests:
            self._last_activity = now
        if main.doomed or not limit:
            return
        if main.stage is Stage.IDLE:
            main.set_limit(self._last_activity, limit)
            for each in others:
                if each.finished and not each.doomed:
                    each.set_limit(now, each.limit)  # xdist lets no worker exit before all are done
        elif main.stage is Stage.EXITING and len(self._crew) > 1:
            main.set_limit(now, main.limit)  # xdist is waiting for a worker, which has its own deadline

    def _hold_to_deadline(self, worker: Worker, now: float) -> None:
        if worker.evidence:
            if worker.evidence.done():
                self._finish_examination(worker)
        elif now <= worker.deadline:
            if now > worker.remind_at and not worker.doomed:
                self._remind(worker, now)
        elif worker.killed:
            worker.child.kill()
        elif worker.doomed:
            self._crew.dismiss(worker)
        elif not self._serve(worker) and worker.child.returncode is None:
            what = worker.subject or f"pytest ({self._ledger.suite}, {worker.stage.name.lower()})"
            self._context.observer.notice(
                self._ledger.cell, f"{what} is past its limit of {worker.limit:g} s; ending it"
            )
            self._examine(worker)

    def _remind(self, worker: Worker, now: float) -> None:
        elapsed = now - worker.since
        limit = f" (limit {worker.limit:g} s)" if worker.limit else ""
        self._context.observer.notice(
            self._ledger.cell, f"{worker.subject} is still running after {elapsed:.0f} s{limit}"
        )
        worker.remind_at = now + max(elapsed, 1) if now + elapsed * 1.1 < worker.deadline else math.inf

    def _examine(self, worker: Worker) -> None:
        worker.doomed, worker.last_output = True, worker.output()
        worker.evidence = self._examiners.submit(examine_hung, worker)

    def _finish_examination(self, worker: Worker) -> None:
        assert worker.evidence
        evidence, worker.evidence = worker.evidence.result(), None
        in_test, limit = worker.stage is Stage.TESTING, worker.limit
        self.blame.hang(worker, evidence)
        if in_test:
            # pytest-timeout's handler fails the test from within, so that its fixtures can clean up.
            self._crew.dismiss(worker, signal.SIGALRM, grace=min(max(limit / 20, 0.3), 10))
        else:
            self._crew.dismiss(worker)

    def _stop_late_cell(self) -> None:
        limit = f"the cell's limit of {self._context.limits.cell:g} s"
        busy = [each for each in self._crew if each.subject and not each.doomed] or [self._main]
        for worker, evidence in zip(busy, self._examiners.map(examine_hung, busy), strict=True):
            where = worker.subject or self._ledger.suite
            self._ledger.problem(
                ProblemKind.CELL_TIMEOUT, where, f"was running at {limit}", worker.output(), evidence
            )
        self._stop()

    def _stop(self) -> None:
        """Let pytest tear its fixtures down, as after Ctrl-C."""
        if not self._ending:
            self._ledger.journal.set_running(self._activities())
        self._ending = self.stopped = True
        for worker in self._crew:
            if not worker.doomed:
                self._crew.dismiss(worker, signal.SIGINT, _STOP_GRACE)

    def _end(self, spare_exiting: bool = False) -> None:
        """No test is to blame: those that are running stay pending."""
        self._ending = True
        for worker in self._crew:
            if not worker.doomed and not (spare_exiting and worker.stage is Stage.EXITING):
                self._crew.dismiss(worker)

    def _check_before_next_turn(self) -> None:
        """A test may kill its GPU and merely fail. Its retry or repeat would then be given another."""
        leases = self._context.leases
        if leases and self._ledger.may_run_again:
            for gpu in self.events.failed_on:
                leases.suspect(gpu, culprit="")

    def _note_lost_devices(self, block: bool = False) -> None:
        leases = self._context.leases
        for gpu, reason, culprit in leases.newly_lost(block=block) if leases else ():
            self._ledger.lose_device(gpu.id, culprit)
            self.lost_a_device = True
            self._ledger.problem(ProblemKind.DEVICE_LOST, gpu.id, reason)
            for worker in self._crew:
                if gpu in worker.gpus and not worker.doomed:
                    if worker.stage is Stage.TESTING and culprit in worker.neighbours:
                        message = (
                            "was running when its GPU was lost, and is given no other in case it is the cause"
                        )
                        self.events.record(
                            worker, Summary(Outcome.NOT_RUN, worker.phase, message), fatal=True
                        )
                    self._crew.dismiss(worker)

    def _keep_books(self, now: float) -> None:
        if not self.stopped:
            self._ledger.journal.set_running(self._activities())
        self._ledger.journal.flush()
        if now > self._next_chores:
            self._next_chores = now + _TICK
            for worker in self._crew:
                if self._context.show_output:
                    self._crew.show_output(worker)
                worker.spare_the_disk()
                if not worker.doomed and is_flooding(worker):
                    self.blame.flood(worker)
                    self._crew.dismiss(worker)

    def _activities(self) -> list[Activity]:
        phases: dict[str, Phase | None] = {
            each.subject: each.phase if each.stage is Stage.TESTING else Phase.COLLECT
            for each in self._crew
            if each.stage in (Stage.TESTING, Stage.COLLECTING) and each.subject
        }
        return [Activity(self._ledger.suite, where, phase) for where, phase in phases.items()]
