"""Name what a hang, a death or a leak is to be charged to."""

import bisect
import re
import signal
import time

from gfxmatrix.contract.events import Finished, Summary
from gfxmatrix.contract.outcomes import Outcome, ProblemKind
from gfxmatrix.errors import UsageError
from gfxmatrix.processes.child import PACKAGE
from gfxmatrix.processes.output import read_text, safe_text
from gfxmatrix.results.model import Evidence
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.crashes import as_expected, with_gpu_fault
from gfxmatrix.supervision.round.events import Events, timed_out
from gfxmatrix.supervision.round.evidence import cause_of_death, examine_dead
from gfxmatrix.supervision.round.findings import FLOOD_MIB, note_last_findings
from gfxmatrix.supervision.round.simulated import as_witnessed, is_simulators_own, report_lacks
from gfxmatrix.supervision.round.worker import Stage, Worker
from gfxmatrix.supervision.storage import blames_storage

_FRAME_FILE = re.compile(r'File "([^"]+\.py)", line|\(([^()]+\.py):\d+\)')
_COMPLAINT = re.compile(r"E  |INTERNALERROR> \S|ERROR|FAIL |Exit: |[\w.]+(Error|Exception)\b")
_VERDICT = re.compile(r"ERROR:|FAIL ")
_TESTS_FAILED, _USAGE_ERROR, _NO_TESTS = 1, 4, 5
STOP_SIGNALS = (-signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)


class Blame:
    def __init__(self, context: SuiteContext, events: Events, killed_before: set[str]) -> None:
        """`killed_before`: files whose collection one SIGKILL has ended. Anything may have sent that."""
        self.trouble = ""
        """Why the round failed without any test being at fault."""
        self.trouble_output = ""
        self.killed_from_outside = False
        self._context = context
        self._ledger = context.ledger
        self._events = events
        self._killed_before = killed_before

    def hang(self, worker: Worker, evidence: Evidence) -> None:
        ledger, limit, output = self._ledger, worker.limit, worker.last_output
        place = self._own_frame(evidence.stacks)
        if worker.earlier_cell and ledger.collected is None:
            self._events.disown(worker)
        elif worker.stage is Stage.TESTING:
            message = timed_out(limit, worker.phase)
            if worker.fixtures:
                message += f", in the fixture {worker.fixtures[-1].name}"
                ledger.note_fixture_hang(worker.fixtures[-1].key, limit)
            self._fail_test(worker, Outcome.TIMEOUT, message, output, evidence)
        elif worker.stage is Stage.EXITING:
            message = f"pytest had not exited {limit:g} s after its last test"
            ledger.problem(ProblemKind.EXIT_HANG, place or self._last_test(worker), message, output, evidence)
        elif worker.stage is Stage.IDLE:
            message = f"pytest did nothing for {limit:g} s between tests"
            ledger.problem(ProblemKind.PYTEST, place or ledger.suite, message, output, evidence)
        else:
            where = place if place.endswith("conftest.py") else worker.subject or place or ledger.suite
            ledger.problem(
                ProblemKind.COLLECTION_HANG,
                where,
                f"still being collected after {limit:g} s",
                output,
                evidence,
            )
            self._leave_out(worker)

    def death(self, worker: Worker, *, undisturbed: bool) -> None:
        """For a process that ended by itself. `undisturbed`: no other process of the round has failed."""
        cause, code = cause_of_death(worker), worker.child.returncode or 0
        if not worker.finished or code not in (0, _TESTS_FAILED, _NO_TESTS):
            self._events.report_full_folder(write_failed=blames_storage(worker.output()))
        if worker.earlier_cell and self._ledger.collected is None:
            self._events.disown(worker)
        elif worker.stage is Stage.TESTING:
            output = worker.output()
            cause = with_gpu_fault(cause, output) if worker.gpu else cause
            self._fail_test(worker, Outcome.CRASHED, cause, output, examine_dead(worker))
        elif worker.stage is Stage.EXITING:
            self._judge_exit(worker, cause, undisturbed)
        elif code == _USAGE_ERROR and worker.stage is Stage.STARTING:
            self._refused(worker)
        elif code == -signal.SIGKILL and worker.subject not in self._killed_before:
            self._killed_before.update(
                [worker.subject] if worker.stage is Stage.COLLECTING and worker.subject else []
            )
            self.killed_from_outside = True
            self.trouble, self.trouble_output = f"pytest was {cause}", worker.output()
        elif worker.stage in (Stage.STARTING, Stage.COLLECTING) and (
            worker.subject or code < 0 or not worker.finished
        ):
            evidence = examine_dead(worker)
            place = self._own_frame(evidence.stacks) if evidence else ""
            where = place if place.endswith("conftest.py") else worker.subject or place or self._ledger.suite
            message = (
                f"crashed while being collected: {cause}"
                if worker.subject or place
                else _failure(worker, cause)
            )
            self._ledger.problem(ProblemKind.COLLECTION_CRASH, where, message, worker.output(), evidence)
            self._leave_out(worker)
        else:
            self.trouble, self.trouble_output = _failure(worker, cause), worker.output()
            if not worker.finished and code not in (-signal.SIGKILL, *STOP_SIGNALS):
                self._exit_crash(worker, f"between tests: {cause}")

    def flood(self, worker: Worker) -> None:
        message = f"was ended when the sanitizer had written {FLOOD_MIB} MiB of reports on it"
        self._fail_test(worker, Outcome.FAILED, message, worker.output(), None)

    def leaks(self, worker: Worker) -> None:
        """They have been ended already."""
        report_lacks(worker, self._ledger)
        if self._context.sanitizer:
            note_last_findings(worker, self._context.sanitizer)
        for test, name in worker.threads if worker.threads_block_exit or not worker.finished else ():
            if test != worker.blamed:
                message = f"left the thread {name!r} running, which would keep its process from exiting"
                self._ledger.problem(ProblemKind.LEAK, test or self._ledger.suite, message)
        marks = [mark for mark, _ in worker.births]
        for process in (each for each in worker.child.leaked if not is_simulators_own(each.command)):
            born = (process.born, process.pid)
            index = bisect.bisect_left(marks, born) - 1
            owner = worker.births[index][1] if index >= 0 else ""
            shared = not owner or any(before < born <= after for before, after in worker.shared_births)
            unfinished = owner == (worker.blamed or worker.subject)
            # What a fixture or a module started was not leaked if its teardown never had a turn.
            if not unfinished and (worker.finished or not shared):
                message = f"left a process running, which was ended: {safe_text(process.command)}"
                self._ledger.problem(ProblemKind.LEAK, owner or self._ledger.suite, message)

    def _fail_test(
        self, worker: Worker, outcome: Outcome, message: str, output: str, evidence: Evidence | None
    ) -> None:
        summary = Summary(
            outcome,
            worker.phase,
            message,
            worker.ran_on,
            duration=min(time.monotonic(), worker.deadline) - worker.since,
            output=output,
            file=worker.subject.partition("::")[0],
        )
        if worker.finding_log:
            worker.note_found(worker.finding_log.take())
        summary = as_witnessed(summary, worker, self._ledger)
        if outcome is Outcome.CRASHED:
            decision = self._ledger.decisions.get(worker.subject)
            summary = as_expected(summary, decision, worker)
        self._events.record(worker, summary, fatal=True, evidence=evidence)

    def _judge_exit(self, worker: Worker, cause: str, undisturbed: bool) -> None:
        code = worker.child.returncode or 0
        if code == -signal.SIGKILL and worker.stub and not worker.finished:
            return  # every outcome is in, and nothing shows the suite to be at fault
        if code == _USAGE_ERROR and self._ledger.collected is None:
            self._refused(worker)
        elif not worker.finished or code not in (0, worker.finished.status):
            self._exit_crash(worker, f"after the last test: {cause}")
        elif worker.finished.by_plugin or not (worker.stub or code in (0, _NO_TESTS)):
            self._judge_status(worker, worker.finished, cause, undisturbed)

    def _judge_status(self, worker: Worker, finished: Finished, cause: str, undisturbed: bool) -> None:
        ledger = self._ledger
        if finished.by_plugin:
            cause = (
                cause
                if worker.abandoned
                else f"a plugin or conftest set pytest's exit status to {finished.status}"
            )
            message = ": ".join(filter(None, (cause, _last_line(worker, _VERDICT))))
        else:
            message = _failure(worker, cause)
        is_unfinished = bool(ledger.pending) or ledger.collected is None
        if is_unfinished and not worker.stub:
            self.trouble, self.trouble_output = message, worker.output()
        # xdist gives up when a worker does, and then that worker has the blame.
        unexplained = undisturbed and not is_unfinished and finished.status != _TESTS_FAILED
        if ledger.collected is not None and (finished.by_plugin or (unexplained and not worker.abandoned)):
            ledger.problem(ProblemKind.PYTEST, ledger.suite, message, worker.output())

    def _exit_crash(self, worker: Worker, message: str) -> None:
        evidence = examine_dead(worker)
        where = (evidence and self._own_frame(evidence.stacks)) or self._last_test(worker)
        self._ledger.problem(ProblemKind.EXIT_CRASH, where, message, worker.output(), evidence)

    def _refused(self, worker: Worker) -> None:
        said = read_text(worker.log_file).strip()
        if found := re.search(r"while loading conftest '(.+)'", said):
            self._ledger.problem(ProblemKind.PYTEST, self._relative(found[1]), _failure(worker, ""), said)
        else:
            lines = [line for line in said.splitlines() if re.search(r"error:", line, re.IGNORECASE)]
            complaint = re.sub(r".*error: ", "", lines[-1], flags=re.IGNORECASE) if lines else said
            if "--sanitize" in complaint:
                complaint += "\nPut --sanitize before the --. For nox and tox, set GFXMATRIX_SANITIZE=1."
            self._context.control.refuse(
                UsageError(f"pytest refused the arguments of the suite {self._ledger.suite}: {complaint}")
            )

    def _leave_out(self, worker: Worker) -> None:
        if worker.subject:
            self._ledger.broken_files.add(worker.subject)

    def _last_test(self, worker: Worker) -> str:
        """With one test the culprit is certain; with more, only the suite is."""
        return worker.births[0][1] if len(worker.births) == 1 else self._ledger.suite

    def _own_frame(self, stacks: str) -> str:
        """The innermost file of the project's own."""
        for quoted, bracketed in _FRAME_FILE.findall(stacks):
            path = self._context.cwd / (quoted or bracketed)
            installed = "site-packages" in path.parts or path.is_relative_to(PACKAGE)
            if path.is_relative_to(self._context.cwd) and not installed and path.is_file():
                return self._relative(str(path))
        return ""

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self._context.cwd}/")


def _failure(worker: Worker, cause: str) -> str:
    """pytest's own last word on it, where it had one."""
    return f"pytest failed: {_last_line(worker, _COMPLAINT) or cause}".removesuffix(": ")


def _last_line(worker: Worker, start: re.Pattern[str]) -> str:
    lines = map(str.strip, reversed(read_text(worker.log_file).splitlines()))
    return re.sub(r"^(E|INTERNALERROR>)\s+", "", next(filter(start.match, lines), ""))
