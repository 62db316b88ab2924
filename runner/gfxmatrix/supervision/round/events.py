"""What each of the plugin's events means to the supervisor."""

import time

import msgspec
from typing_extensions import assert_never

from gfxmatrix.contract import events, wire
from gfxmatrix.contract.decisions import NO_NEEDS, RUN
from gfxmatrix.contract.findings import Reported
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.settings import DEFAULT_TIMEOUT
from gfxmatrix.processes.channel import Message
from gfxmatrix.results.model import Evidence, TestResult
from gfxmatrix.supervision import storage
from gfxmatrix.supervision.round.admission import Admission
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.crew import Crew
from gfxmatrix.supervision.round.evidence import examine_dead
from gfxmatrix.supervision.round.simulated import waves_of
from gfxmatrix.supervision.round.worker import Stage, Worker

_LONGEST_SILENCE = 60.0
# After a crash, xdist's other schedulers hand the fatal test to another worker.
_RUN_EACH_TEST_AS_MEANT = ("load", "worksteal", "each")
_NOTHING_FAILED = (0, 5)
"""pytest's statuses for that, the second with no test to run."""
_read_event = wire.unpacker(events.Event, msgspec.convert)


class Events:
    def __init__(self, context: SuiteContext, crew: Crew, workers: int) -> None:
        self.admission = Admission(context.host_memory, context.simulated)
        self.asked = False
        """Whether a process has waited for an answer since this was last cleared."""
        self.failed_on: set[Gpu] = set()
        """Where a test failed and its process lived on."""
        self._has_failure = False
        self.collections_differ = False
        self.workers = 1
        """How many pytest has at once."""
        self._context = context
        self._ledger = context.ledger
        self._crew = crew
        self._workers = workers
        self._dist = "load"
        self._run: list[str] | None = None
        self._orders: events.Orders | None = None

    def handle(self, worker: Worker, message: Message) -> None:
        try:
            event: events.Event = _read_event(message)
        except wire.WireError as error:
            self._ledger.problem(
                ProblemKind.PYTEST, worker.subject or self._ledger.suite, f"pytest sent {error}"
            )
            self._crew.dismiss(worker)
            return
        if not worker.doomed:
            self._dispatch(worker, event)
        elif isinstance(
            event,
            events.Retiring
            | events.Ended
            | events.RoomWanted
            | events.Collected
            | events.TestsOver
            | events.Imported
            | events.Used,
        ):
            self._crew.dismiss(worker)

    def give_orders(self, worker: Worker) -> None:
        limits, ledger = self._context.limits, self._ledger
        ignored = set(ledger.broken_files)
        if ledger.alone:
            ignored |= {_file_of(each) for each in ledger.collected or () if "::" in each} - {
                _file_of(ledger.alone)
            }
        worker.enter(Stage.STARTING, "", time.monotonic(), limits.collect)
        others = self._context.leases.others_memory if self._context.leases else {}
        orders = self._orders = events.Orders(
            ignore=list(ignored),
            hanging_fixtures=ledger.hanging_fixtures,
            workers=self._workers,
            cpus=self._context.cpus,
            socket=self._crew.socket,
            timeout=limits.test,
            default_timeout=DEFAULT_TIMEOUT,
            outputs="" if worker.stub else str(self._context.outputs.folder),
            own_name=ledger.cell if self._context.has_company else "",
            debugging=limits.debugging,
            terse=not (self._context.show_output or limits.debugging),
            sharing=self._context.imports.terms(worker) if self._context.imports else None,
            others_memory=[others.get(gpu, 0) for gpu in worker.gpus] or [0] * ledger.gpus.now,
        )
        self._answer(worker, orders)

    def admit_waiting(self) -> None:
        for worker in self.admission.admit():
            worker.enter(Stage.IDLE, "", time.monotonic(), 0)
            self._answer(worker, events.Admitted(refusal=None))

    def record(
        self, worker: Worker, summary: events.Summary, *, fatal: bool, evidence: Evidence | None = None
    ) -> None:
        """Give the worker's running test its outcome."""
        result = self._result(worker.subject, summary)
        if sanitizer := self._context.sanitizer:
            result = sanitizer.judged(result, Reported(worker.findings, worker.sanitizer_failure))
        if result.is_failure and not evidence and (waves := waves_of(worker)):
            evidence = Evidence(waves=waves)  # The test, or CTest's limit, ended the program itself.
        result.worker, result.started = worker.number, round(worker.since - self._context.cell_started, 4)
        result.device, result.gpus = ",".join(gpu.id for gpu in worker.gpus), self._ledger.gpus.now
        result.evidence = evidence
        if leases := self._context.leases:
            leases.note_test(worker.gpus, worker.since, result.duration)
        if fatal:
            worker.blamed = worker.subject
        elif result.is_failure:
            self.failed_on.update(worker.gpus)
        if worker.earlier_cell and result.fails_run:
            self.disown(worker, result.id)
        elif (
            worker.subject in self._ledger.pending
            or worker.subject == self._ledger.alone
            or self._dist == "each"
        ):
            self._has_failure |= self._ledger.record(result, fatal=fatal, neighbours=worker.neighbours)
        self.admission.leave(worker)
        worker.enter(Stage.IDLE, "", time.monotonic(), 0)

    def disown(self, worker: Worker, failed_test: str = "") -> None:
        """What goes wrong after another cell's tests may be their doing, so it does not stand."""
        self._ledger.start_again(failed_test, worker.earlier_cell)
        self._crew.dismiss(worker)

    def report_full_folder(self, *, write_failed: bool) -> bool:
        folder = self._context.temporary_folder
        if is_full := storage.is_full(folder, write_failed=write_failed):
            message = "the temporary folder is full. Make room, or set TMPDIR to another folder"
            self._ledger.problem(ProblemKind.STORAGE, str(folder), message)
        return is_full

    def _dispatch(self, worker: Worker, event: events.Event) -> None:  # noqa: C901 (a case for each event)
        context = self._context
        match event:
            case events.Started():
                self._start(worker, event)
            case events.Ended():
                self.record(worker, event.summary, fatal=False)
                must_stop = worker.doomed or context.control.stop.is_set() or self._ledger.must_retry_now
                if event.waits and not must_stop:
                    self._answer(worker, events.GoOn())
            case events.Postponed():
                self._ledger.postpone(worker.subject)
                self.admission.leave(worker)
                worker.enter(Stage.IDLE, "", time.monotonic(), 0)
            case events.LimitChanged():
                worker.set_limit(event.at, event.limit)
            case events.RoomWanted():
                self._admit(worker, event)
            case events.Retiring():
                self._retire(worker, event)
            case events.MemoryKept():
                worker.kept_memory = event
            case events.Controlling():
                self._dist, self.workers, worker.gpus = event.dist, event.workers, ()
                journal = self._ledger.journal
                journal.describe(workers=max(journal.header.workers, event.workers))
                worker.enter(Stage.IDLE, "", event.at, 0)
                if context.imports:
                    context.imports.note_xdist()
            case events.Imported():
                self._imported(worker, event)
            case events.Used():
                self._used(worker, event)
            case events.MaxFailures():
                context.control.max_failures = context.control.max_failures or event.most
            case events.JunitWanted():
                context.outputs.junit = event
            case events.CoverageWanted():
                context.outputs.coverage = event
            case events.Collecting():
                worker.enter(Stage.COLLECTING, event.id, event.at, context.limits.collect)
            case events.FileEnded():
                self._has_failure |= event.summary.outcome.is_failure
                worker.files[event.id] = self._result(event.id, event.summary)
            case events.Collected():
                self._collected(worker, event)
            case events.SharedFixtureBegan():
                worker.fixtures.append(event)
            case events.EntriesUnmatched():
                context.control.unmatched_entries.note(self._ledger.cell, self._ledger.suite, event.by_rule)
            case events.SharedFixtureMade():
                worker.fixtures.pop()
                worker.shared_births.append((event.before, event.after))
            case events.ThreadsLeft():
                worker.threads, worker.threads_block_exit = event.threads, event.block_exit
            case events.Abandoned():
                worker.abandoned = event.cause
            case events.ProblemFound():
                self._ledger.problem(
                    event.kind, event.where or self._ledger.suite, event.message, event.output
                )
            case events.FoundInTest():
                worker.note_found(event.reported)
            case events.FoundElsewhere():
                worker.note_found(Reported(failure=event.reported.failure))
                if context.sanitizer:
                    context.sanitizer.note_stray(event.where, event.reported)
            case events.TestsOver():
                self._answer(worker, events.Standing(self._has_failure))
            case events.Finishing():
                self._finishing(worker, event)
            case events.Finished():
                worker.finished = event
            case _:
                assert_never(event)

    def _answer(self, worker: Worker, answer: events.Answer) -> None:
        self.asked = True
        if worker.link:
            worker.link.send(wire.packed(answer))

    def _result(self, test_id: str, summary: events.Summary) -> TestResult:
        if summary.outcome.is_failure:
            write_failed = storage.blames_storage(summary.message)
            if self.report_full_folder(write_failed=write_failed) and write_failed:
                message = "the temporary folder was full"
                summary = summary._replace(outcome=Outcome.NOT_RUN, message=message, ran_on=Place.NONE)
        return TestResult(
            id=test_id,
            suite=self._ledger.suite,
            ran_on=summary.ran_on,
            outcome=summary.outcome,
            phase=summary.phase,
            duration=summary.duration,
            message=summary.message,
            details=summary.details,
            output=summary.output,
            file=summary.file,
            line=summary.line,
            rule=summary.rule,
            strict=summary.strict,
            margin=summary.margin,
            properties=tuple(summary.properties),
        )

    def _imported(self, worker: Worker, event: events.Imported) -> None:
        imports, self.asked = self._context.imports, True
        if imports and worker.child.returncode is None and (fork := imports.keep_template(worker, event)):
            worker.child = fork
        else:
            self._answer(worker, events.Stay(stays=False))

    def _used(self, worker: Worker, event: events.Used) -> None:
        imports, finished = self._context.imports, worker.finished
        is_sound = finished and finished.status in _NOTHING_FAILED and not self._has_failure
        if imports and is_sound and worker.child.returncode is None and not self._ledger.pending:
            worker.is_passed_on = imports.keep_used(worker, event.ties)
        self._answer(worker, events.Stay(stays=False))  # One that was kept has no link any more.

    def _collected(self, worker: Worker, event: events.Collected) -> None:
        ledger = self._ledger
        if worker.earlier_cell and self._has_failure:
            self.disown(worker)
            return
        ledger.register(event.ids, event.decisions, worker.files, is_empty=event.is_empty, asked=event.asked)
        found = set(event.ids)
        if self._run is None:
            self._run = [each for each in ledger.due if each in found]
        worker.enter(Stage.IDLE, "", event.at, 0)
        if not found.issuperset(self._run):
            self.collections_differ = True
            return
        shared = worker.stub is not None
        has_needs = any(each.needs != NO_NEEDS for each in ledger.decisions.values())
        always_ask = shared and (has_needs or self._dist not in _RUN_EACH_TEST_AS_MEANT)
        self._answer(worker, events.Share(self._run, always_ask))
        if self._context.imports and self._orders:
            self._context.imports.prepare_spare(worker, self._orders)

    def _admit(self, worker: Worker, event: events.RoomWanted) -> None:
        test_id = event.id
        needs = self._ledger.decisions.get(test_id, RUN).needs
        if worker.stub and test_id not in self._ledger.pending and self._dist != "each":
            self._answer(worker, events.Admitted("it has its outcome already"))
        elif refusal := self.admission.refusal(worker, needs):
            self._answer(worker, events.Admitted(refusal))
        else:
            worker.enter(Stage.QUEUED, test_id, event.at, 0)
            self.admission.enqueue(worker, needs)

    def _start(self, worker: Worker, event: events.Started) -> None:
        test_id, limit = event.id, event.limit
        worker.enter(Stage.TESTING, test_id, event.at, limit)
        worker.phase, worker.ran_on = Phase.SETUP, event.ran_on
        if not self._context.limits.debugging:
            worker.remind_at = worker.since + min(limit / 2 or _LONGEST_SILENCE, _LONGEST_SILENCE)
        worker.births.append((event.born, test_id))
        if worker.finding_log:
            worker.findings = []
            worker.starts.append((event.at, test_id))
        if worker.number is None:
            worker.number = next(self._context.worker_numbers)
        if worker.gpu and worker.stub:
            sharing = [each for each in self._crew if each is not worker and each.gpu == worker.gpu]
            # One that has just died may have hurt the device, and its context is not yet torn down.
            worker.neighbours = {
                each.blamed or each.subject for each in sharing if each.stage is Stage.TESTING or each.blamed
            }
            for each in sharing:
                if each.stage is Stage.TESTING:
                    each.neighbours.add(test_id)

    def _retire(self, worker: Worker, event: events.Retiring) -> None:
        summary = event.summary
        if late_in := event.late_in:
            message = timed_out(worker.limit, late_in)
            summary = summary._replace(outcome=Outcome.TIMEOUT, phase=late_in, message=message)
        self.record(worker, summary, fatal=True, evidence=examine_dead(worker))
        self._crew.dismiss(worker)

    def _finishing(self, worker: Worker, event: events.Finishing) -> None:
        limit = self._context.limits.exit
        if worker.stage in (Stage.TESTING, Stage.COLLECTING) and worker.subject:
            worker.set_limit(event.at, limit)  # pytest is leaving in mid-test; the blame stays
        else:
            worker.enter(Stage.EXITING, "", event.at, limit)


def timed_out(limit: float, phase: Phase | None) -> str:
    return f"timed out after {limit:g} s in its {phase}"


def _file_of(test_id: str) -> str:
    return test_id.partition("::")[0]
