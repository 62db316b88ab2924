"""What each event from the plugin means. `plugin/` sends them; each method here is named after one."""

import time
from typing import Any

from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.settings import DEFAULT_TIMEOUT
from gfxmatrix.processes.channel import Message
from gfxmatrix.results.model import TestResult
from gfxmatrix.supervision.ledger import Decision
from gfxmatrix.supervision.round.admission import Admission
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.crew import Crew
from gfxmatrix.supervision.round.evidence import examine_dead
from gfxmatrix.supervision.round.worker import Worker

_LONGEST_SILENCE = 60.0
# After a crash, xdist's other schedulers hand the fatal test to another worker.
_RUN_EACH_TEST_AS_MEANT = ("load", "worksteal", "each")


class Events:
    def __init__(self, context: SuiteContext, crew: Crew, workers: int) -> None:
        self.admission = Admission(context.host_memory)
        self.asked = False
        """Whether a process has waited for an answer since this was last cleared."""
        self.saw_failure = False
        self.collections_differ = False
        self._context = context
        self._ledger = context.ledger
        self._crew = crew
        self._workers = workers
        self._dist = "load"
        self._run: list[str] | None = None

    def handle(self, worker: Worker, event: Message) -> None:
        if not worker.doomed:
            getattr(self, f"_{event['event']}")(worker, event)
        elif event["event"] in ("retire", "result", "admit", "collected"):
            self._crew.dismiss(worker)

    def give_orders(self, worker: Worker) -> None:
        limits, ledger = self._context.limits, self._ledger
        ignored = set(ledger.broken_files)
        if ledger.alone:
            ignored |= {_file_of(each) for each in ledger.collected or () if "::" in each} - {
                _file_of(ledger.alone)
            }
        worker.enter("starting", "", time.monotonic(), limits.collect)
        self._answer(
            worker,
            ignore=list(ignored),
            workers=self._workers,
            socket=self._crew.socket,
            timeout=limits.test,
            default_timeout=DEFAULT_TIMEOUT,
            debugging=limits.debugging,
            terse=not (self._context.show_output or limits.debugging),
        )

    def admit_waiting(self) -> None:
        for worker in self.admission.admit():
            worker.enter("idle", "", time.monotonic(), 0)
            self._answer(worker, refusal=None)

    def record(self, worker: Worker, *, fatal: bool, **fields: Any) -> None:
        """Give the worker's running test its outcome."""
        result = TestResult(
            id=worker.subject,
            suite=self._ledger.suite,
            worker=worker.number,
            started=round(worker.since - self._context.cell_started, 4),
            device=worker.gpu.id if worker.gpu else "",
            **fields,
        )
        self.saw_failure = self.saw_failure or result.is_failure
        if fatal:
            worker.blamed = worker.subject
        if (
            worker.subject in self._ledger.pending
            or worker.subject == self._ledger.alone
            or self._dist == "each"
        ):
            self._ledger.record(result, fatal=fatal, neighbours=worker.neighbours)
        self.admission.leave(worker)
        worker.enter("idle", "", time.monotonic(), 0)

    def _answer(self, worker: Worker, **fields: Any) -> None:
        self.asked = True
        if worker.link:
            worker.link.send(fields)

    def _controller(self, worker: Worker, event: Message) -> None:
        self._dist, worker.gpu = event["dist"], None
        worker.enter("idle", "", event["at"], 0)

    def _max_failures(self, worker: Worker, event: Message) -> None:
        self._context.control.max_failures = self._context.control.max_failures or event["count"]

    def _collecting(self, worker: Worker, event: Message) -> None:
        worker.enter("collecting", event["id"], event["at"], self._context.limits.collect)

    def _collect_result(self, worker: Worker, event: Message) -> None:
        result = TestResult(
            id=event["id"],
            suite=self._ledger.suite,
            ran_on=Place.NONE,
            phase=Phase.COLLECT,
            duration=0,
            **event["result"],
        )
        self.saw_failure = self.saw_failure or event["failed"]  # even where a rule makes a skip of it
        worker.files[result.id] = result

    def _collected(self, worker: Worker, event: Message) -> None:
        ledger = self._ledger
        decisions = {test_id: Decision(*fields) for test_id, fields in event["decisions"].items()}
        ledger.register(event["ids"], decisions, worker.files)
        found = set(event["ids"])
        if self._run is None:
            self._run = [
                each for each in ([ledger.alone] if ledger.alone else ledger.pending) if each in found
            ]
        worker.enter("idle", "", event["at"], 0)
        if not found.issuperset(self._run):
            self.collections_differ = True
            return
        shared = worker.stub is not None
        has_needs = any(each.resources for each in ledger.decisions.values())
        self._answer(
            worker,
            run=self._run,
            always_ask=shared and (has_needs or self._dist not in _RUN_EACH_TEST_AS_MEANT),
        )

    def _admit(self, worker: Worker, event: Message) -> None:
        test_id = event["id"]
        needs = self._ledger.decisions.get(test_id, Decision()).resources
        if worker.stub and test_id not in self._ledger.pending and self._dist != "each":
            self._answer(worker, refusal="it has its outcome already")
        elif refusal := self.admission.refusal(worker, needs):
            self._answer(worker, refusal=refusal)
        else:
            worker.enter("queued", test_id, event["at"], 0)
            self.admission.enqueue(worker, needs)

    def _start(self, worker: Worker, event: Message) -> None:
        test_id, limit = event["id"], event["limit"]
        worker.enter("testing", test_id, event["at"], limit)
        worker.phase, worker.ran_on = Phase.SETUP, event["ran_on"]
        if not self._context.limits.debugging:
            worker.remind_at = worker.since + min(limit / 2 or _LONGEST_SILENCE, _LONGEST_SILENCE)
        worker.births.append((tuple(event["born"]), test_id))
        if worker.number is None:
            worker.number = next(self._context.worker_numbers)
        if worker.gpu and worker.stub:
            sharing = [each for each in self._crew if each is not worker and each.gpu == worker.gpu]
            # One that has just died may have hurt the device, and its context is not yet torn down.
            worker.neighbours = {
                each.blamed or each.subject for each in sharing if each.stage == "testing" or each.blamed
            }
            for each in sharing:
                if each.stage == "testing":
                    each.neighbours.add(test_id)

    def _phase(self, worker: Worker, event: Message) -> None:
        worker.phase = event["phase"]
        if "limit" in event:
            worker.set_limit(event["at"], event["limit"])

    def _result(self, worker: Worker, event: Message) -> None:
        self.record(worker, fatal=False, **event["result"])
        if event.get("waits") and not (self._context.control.stop.is_set() or self._ledger.must_retry_now):
            self._answer(worker)

    def _retire(self, worker: Worker, event: Message) -> None:
        """The test overran before the supervisor noticed, or left the device or the process unusable."""
        fields = event["result"] | {"evidence": examine_dead(worker)}
        if event["late_in"]:
            fields |= {
                "outcome": "timeout",
                "phase": event["late_in"],
                "message": timed_out(worker.limit, event["late_in"]),
            }
        self.record(worker, fatal=True, **fields)
        self._crew.dismiss(worker)

    def _shared_fixture(self, worker: Worker, event: Message) -> None:
        before, after = map(tuple, event["born"])
        worker.shared_births.append((before, after))

    def _threads(self, worker: Worker, event: Message) -> None:
        worker.threads, worker.threads_block_exit = event["suspects"], "block_exit" in event

    def _abandoned(self, worker: Worker, event: Message) -> None:
        worker.abandoned = event["cause"]

    def _problem(self, worker: Worker, event: Message) -> None:
        self._ledger.problem(event["kind"], event["where"] or self._ledger.suite, event["message"])

    def _finishing(self, worker: Worker, event: Message) -> None:
        limit = self._context.limits.exit
        if worker.stage in ("testing", "collecting") and worker.subject:
            worker.set_limit(event["at"], limit)  # pytest is leaving in mid-test; the blame stays
        else:
            worker.enter("exiting", "", event["at"], limit)

    def _finished(self, worker: Worker, event: Message) -> None:
        worker.finished = True


def timed_out(limit: float, phase: str | None) -> str:
    return f"timed out after {limit:g} s in its {phase}"


def _file_of(test_id: str) -> str:
    return test_id.partition("::")[0]
