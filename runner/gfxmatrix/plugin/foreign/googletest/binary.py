"""Runs one binary's cases for the items that ask, in as few processes as it can."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from io import StringIO

from gfxmatrix.contract.outcomes import Outcome, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.plugin import link
from gfxmatrix.plugin.findings import Tracker, inspector
from gfxmatrix.plugin.foreign.googletest import filters
from gfxmatrix.plugin.foreign.googletest.alone import run_alone
from gfxmatrix.plugin.foreign.googletest.batch import Batch
from gfxmatrix.plugin.foreign.googletest.cases import Case, list_cases, read_cases
from gfxmatrix.plugin.foreign.googletest.flags import Flags
from gfxmatrix.plugin.foreign.googletest.parts import Meanings, Part, as_failure, as_reason
from gfxmatrix.plugin.foreign.googletest.stream import Stream
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.items import cell_of_suite
from gfxmatrix.plugin.foreign.listings import Listing
from gfxmatrix.plugin.foreign.verdict import Verdict
from gfxmatrix.plugin.outcomes import Postponed, report_problem

_MOST_NAMED = 1000
_Later = Callable[[], Iterable[Case]]


class Binary:
    def __init__(self, invocation: Invocation, label: str) -> None:
        self.label = label
        self.flags = Flags.of(invocation)
        self._listing = Listing(
            self.flags.invocation.extended(GTEST_FILTER=self.flags.filter), cell_of_suite()
        )
        listed = self._listing.read(lambda: list_cases(self.flags), may_borrow=bool(link.active))
        self.cases = read_cases(listed)
        for notice in self.flags.notices:
            report_problem(ProblemKind.SETTING, "", notice)
        self._meanings = Meanings()
        self._tracker = Tracker(watching, label) if (watching := inspector()) else None
        self._batch: Batch | None = None
        self._is_open = False  # The batch's filter names what to leave out, so an unlisted case would show.
        self._is_whole = False  # And it leaves out nothing but listed cases.
        self._has_surprised = False
        self._failed_in_batch = False
        self._cannot_start: Verdict | None = None
        self._reported: set[object] = set()

    def take_pass(self, case: Case) -> bool:
        """In place of `begin` and `finish`, if the binary is ahead and the case has passed."""
        if not (self._batch and self._batch.has_passed_ahead(case.name)) or self._is_in_doubt():
            return False
        with redirect_stdout(StringIO()):
            self.begin(case, tuple)
            self.finish(case, tuple)
        return True

    def begin(self, case: Case, later: _Later) -> Verdict | None:
        """Waits until the case is running. The verdict, if it is in already."""
        if self._cannot_start:
            return self._cannot_start
        if self._tracker and self._tracker.unplaced:
            return self._run_apart(case)
        if not (self._batch and self._batch.waiting and self._batch.waiting[0] == case.name):
            try:
                self._start([case, *later()])
            except OSError:
                return run_alone(self.flags, case.name)
        assert self._batch
        if not self._batch.begin(patient=self._has_surprised and not self._listing.is_borrowed):
            return self._without_beginning(self._batch, case, later)
        return self.finish(case, later) if self._batch.set_up_parts else None

    def finish(self, case: Case, later: _Later) -> Verdict:
        batch = self._batch
        assert batch
        passed = batch.finish()
        if self._is_in_doubt():
            return self._run_apart(case)
        # GoogleTest skips a case for itself with an empty message at the case's own line.
        was_kept_back = [(each.place, each.message.strip()) for each in batch.parts] == [
            (f"{case.file}:{case.line}", "")
        ]
        if passed is None:
            verdict = self._death(batch, f"during {case.name}")
        elif passed:
            verdict = Verdict(Outcome.PASSED)
        elif was_kept_back and batch.set_up_parts:
            verdict = self._judge(case, batch.set_up_parts, failure=Outcome.ERROR)
        elif was_kept_back and self._failed_in_batch:  # The binary itself may ask for fail-fast.
            self.stop()
            return self.begin(case, later) or self.finish(case, later)
        else:
            verdict = self._judge(case, batch.parts, failure=Outcome.FAILED)
        self._failed_in_batch |= verdict.outcome.is_failure
        may_have_faulted = verdict.outcome is Outcome.FAILED and cell_of_suite().ran_on is Place.DEVICE
        if passed is None or batch.follower.is_spoiled or (may_have_faulted and batch.waiting):
            self.stop()  # After a kernel's fault, every later call in that process would fail too.
        return verdict

    @property
    def is_due_to_exit(self) -> bool:
        return bool(self._batch and not self._batch.waiting)

    def after(self, case: Case) -> None:
        """Once a batch has no case left, its process must end, and end well."""
        if not (self._batch and self.is_due_to_exit):
            return
        batch, seconds = self._batch, cell_of_suite().exit_timeout
        try:
            if ProblemKind.EXIT_HANG not in self._reported:
                batch.await_exit(seconds, patient=not self._is_open)
                self._judge_exit(batch)
        except TimeoutError:
            message = f"was still running {seconds:g} s after its last case, {case.name}"
            self._report_once(ProblemKind.EXIT_HANG, ProblemKind.EXIT_HANG, message)
        finally:
            self.stop()

    @contextmanager
    def stopped_on_error(self) -> Iterator[None]:
        """Such as the case's deadline."""
        try:
            yield
        except Postponed:
            raise
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        batch, self._batch = self._batch, None
        if not batch:
            return
        batch.close()
        for stage, parts in self._failed_stages(batch).items():
            if parts[0].signature not in self._reported:
                self._report_once(
                    parts[0].signature, ProblemKind.FIXTURE, f"{stage} failed: {as_failure(parts)}"
                )

    def close(self) -> None:
        self.stop()
        if self._tracker:
            self._tracker.close()

    def _is_in_doubt(self) -> bool:
        return bool(self._tracker and self._tracker.is_in_doubt())

    def _run_apart(self, case: Case) -> Verdict:
        """So that what the sanitizer finds meanwhile is this case's."""
        assert self._tracker
        self.stop()
        verdict = run_alone(self.flags, case.name)
        self._tracker.place()
        return verdict

    def _start(self, cases: Sequence[Case]) -> None:
        self.stop()
        wanted = {case.name for case in cases}
        unwanted = [case.name for case in self.cases if case.name not in wanted]
        self._is_whole = (
            self._listing.is_unconfirmed
            and not self._has_surprised
            and filters.is_quick(self.flags.invocation.argv[0], names=len(unwanted), cases=len(self.cases))
        )
        self._is_open = self._is_whole or (len(cases) > _MOST_NAMED and not self._has_surprised)
        if self._is_open:
            patterns = unwanted if self._is_whole else filters.covering(unwanted, wanted)
            case_filter = filters.without(self.flags.filter, patterns)
        else:
            case_filter = filters.naming(case.name for case in cases)
        if not filters.can_be_given(self.flags.invocation.argv[0], case_filter):
            self._is_whole = self._is_open = False
            cases = cases[: filters.most_in_an_argument(case.name for case in cases)]
            case_filter = filters.naming(case.name for case in cases)
        self._batch = Batch(self.flags, cases, case_filter, self._meanings, Stream(), self._tracker)
        self._failed_in_batch = False

    def _without_beginning(self, batch: Batch, case: Case, later: _Later) -> Verdict | None:
        is_borrowed = self._listing.is_borrowed
        if batch.is_overtaken and ((self._is_open and batch.stranger) or not is_borrowed):
            self._has_surprised = True  # From now on, each batch names its cases.
            self.stop()
            return self.begin(case, later)
        if batch.is_complete and not batch.suite and batch.set_up_parts:
            outcome = Outcome.SKIPPED if batch.has_passed else Outcome.ERROR
            return self._blame(batch.set_up_parts, outcome)
        if is_borrowed and (batch.is_complete or batch.is_overtaken):
            self._has_surprised = True
            self._listing.refute()
            if batch.stranger:
                self.stop()
            raise Postponed(f"{self.label} did not run it, so its list of cases is out of date")
        return self._retry(batch, case)

    def _retry(self, batch: Batch, case: Case) -> Verdict | None:
        """The process ended between two cases. If this one begins in a new one, the fault was not its own."""
        verdict = self._death(batch, f"before {case.name}")
        was_alone = not (batch.finished or batch.waiting or batch.stranger)
        self.stop()
        if was_alone:
            self._cannot_start = None if batch.suite or batch.is_complete else verdict
            return verdict
        again = self.begin(case, tuple)
        if not (batch.is_complete or (again and again.outcome is Outcome.CRASHED)):
            when = f"after {batch.finished}" if batch.finished else "once"
            report_problem(ProblemKind.EXIT_CRASH, self.label, f"{when}, {verdict.message}")
        return again

    def _death(self, batch: Batch, when: str) -> Verdict:
        said = "\n".join(filter(None, (str(batch.transcript.said), as_failure(batch.set_up_parts))))
        return Verdict(Outcome.CRASHED, f"{self.label} {batch.program.ending} {when}\n{said}")

    def _judge(self, case: Case, parts: Sequence[Part], *, failure: Outcome) -> Verdict:
        meaning = self._meanings.of(
            parts, lambda: run_alone(self.flags, case.name).outcome is Outcome.SKIPPED
        )
        return self._blame(parts, Outcome.SKIPPED if meaning is Outcome.SKIPPED else failure)

    def _blame(self, parts: Sequence[Part], outcome: Outcome) -> Verdict:
        if outcome is not Outcome.FAILED:
            self._reported.update(part.signature for part in parts)  # The cases show them.
        return Verdict(outcome, as_reason(parts) if outcome is Outcome.SKIPPED else as_failure(parts))

    def _failed_stages(self, batch: Batch) -> dict[str, list[Part]]:
        unproven = None if batch.has_passed else Outcome.FAILED
        return {
            stage: parts
            for stage, parts in batch.outside.items()
            if (self._meanings.known(parts) or unproven) is Outcome.FAILED
        }

    def _judge_exit(self, batch: Batch) -> None:
        if batch.stranger and self._is_open:
            self._has_surprised = True
            return
        if self._is_whole and batch.is_complete and batch.finished:
            self._listing.confirm()
        code = batch.program.process.returncode
        is_explained = code == 1 and (self._failed_in_batch or self._failed_stages(batch))
        if code and not is_explained:
            message = f"{batch.program.ending} after its last case\n{batch.transcript.said}"
            self._report_once(ProblemKind.EXIT_CRASH, ProblemKind.EXIT_CRASH, message)

    def _report_once(self, key: object, kind: ProblemKind, message: str) -> None:
        """However many batches meet it."""
        if key not in self._reported:
            self._reported.add(key)
            report_problem(kind, self.label, message)
