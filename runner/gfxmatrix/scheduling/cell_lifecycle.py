"""One cell from its plan to its stored result."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.contract.outcomes import ProblemKind, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import GfxmatrixError, UnavailableError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.builds import BuiltCell, record_of
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.provenance.collection import collect_provenance
from gfxmatrix.results.journal import Activity
from gfxmatrix.results.model import CellResult, Problem, ToolchainRecord
from gfxmatrix.results.verdict import UNPROVEN
from gfxmatrix.scheduling.cell_folder import CellFolder
from gfxmatrix.supervision.cell_setup import CellSetup
from gfxmatrix.supervision.outputs import SuiteOutputs
from gfxmatrix.supervision.suite_sequence import Shared, SuiteSequence


class CellLifecycle:
    def __init__(
        self,
        matrix: Matrix,
        plan: CellPlan,
        options: RunOptions,
        arguments: PytestArguments,
        folder: CellFolder,
        shared: Shared,
    ) -> None:
        self.plan = plan
        self.result: CellResult | None = None
        self.outputs: list[SuiteOutputs] = []
        self._matrix = matrix
        self._options = options
        self._arguments = arguments
        self._folder = folder
        self._journal = folder.journal
        self._shared = shared
        toolchain = ToolchainRecord(requested=plan.cell.toolchain.name, found=plan.found)
        self._journal.describe(note="did not start", toolchain=toolchain, remedy=plan.remedy)
        if plan.ran_on is not Place.NONE:
            self._journal.owe(place=plan.ran_on)
        if options.ignore_rules:
            message = (
                "skip and xfail rules were ignored, so this run replaces no other, and is not in the history"
            )
            self._journal.add_problem(
                Problem(kind=ProblemKind.SETTING, where=plan.cell.name, message=message)
            )

    def awaits(self, targets: Iterable[BuildTarget]) -> None:
        """Its builds that are under way, to be named if the run is cut off."""
        self._journal.set_running([Activity("", f"the build of {target.title}") for target in targets])
        self._journal.flush()

    def finish_without_tests(self, builds: Mapping[BuildTarget, BuildResult]) -> None:
        """For a cell that is skipped, unavailable or only to be built, or whose build has failed."""
        self._note_builds(builds)
        if self.plan.action == "unavailable":
            self._problem(ProblemKind.UNAVAILABLE, self.plan.cell.toolchain.name, self.plan.note)
        self._finish(Status.SKIPPED if self.plan.action == "skip" else Status.BUILT)

    def abandon(self) -> None:
        self._finish_early()

    def run(
        self, builds: Mapping[BuildTarget, BuildResult], *, workers: int | None, gpus: int, threads: int
    ) -> None:
        plan = self.plan
        self._note_builds(builds)
        built = BuiltCell.of(plan, builds.__getitem__)
        setup = CellSetup(
            matrix=self._matrix,
            built=built,
            options=self._options,
            arguments=self._arguments,
            threads=threads,
        )
        runner = SuiteSequence(
            setup, self._journal, self._shared, workers=workers, gpus=gpus, keep_log=self._folder.keep_log
        )
        self._journal.describe(ran_on=plan.ran_on, torch=plan.facts.get("torch"))
        self._shared.observer.cell_started(plan)
        suites, started = runner.suites(), time.monotonic()
        self._journal.owe(suites=dict.fromkeys(suites))
        try:
            self._folder.reserve_space()
            runner.run(suites)
            self.outputs = runner.outputs
            for outputs in self.outputs:
                self._folder.keep_parts(outputs)
        except UnavailableError as error:
            self._problem(ProblemKind.UNAVAILABLE, plan.cell.toolchain.name, str(error))
        except GfxmatrixError as error:
            self._shared.control.refuse(error)
        except OSError as error:
            self._problem(
                ProblemKind.STORAGE, str(error.filename or plan.cell.name), error.strerror or str(error)
            )
        self._journal.describe(
            duration=round(min(time.monotonic() - started, time.time() - self._journal.header.started), 3)
        )
        self._conclude(runner, suites)

    def _conclude(self, runner: SuiteSequence, suites: list[str]) -> None:
        ledgers, stopped = runner.ledgers, self._shared.control.stop.is_set()
        whole = len(ledgers) == len(suites) and all(
            each.collected is not None and not each.pending for each in ledgers
        )
        if stopped and (not whole or self._shared.control.interrupted):
            self._finish_early()
        elif runner.ran_out_of_time:
            limit = f"the cell's limit of {self._matrix.run.cell_timeout:g} s ran out"
            if not any(each.kind == ProblemKind.CELL_TIMEOUT for each in self._journal.problems):
                self._problem(ProblemKind.CELL_TIMEOUT, self.plan.cell.name, limit)
            self._finish(UNPROVEN, limit)
        else:
            if not whole and all(each.kind is ProblemKind.SETTING for each in self._journal.problems):
                self._problem(
                    ProblemKind.DEVICE_LOST, self.plan.cell.arch.name, "every GPU of this arch has been lost"
                )
            self._finish(UNPROVEN)

    def _note_builds(self, builds: Mapping[BuildTarget, BuildResult]) -> None:
        made = {target: builds[target] for target in self.plan.targets if target in builds}
        self._journal.set_running([])
        failed = [f"the build of {target.title} failed" for target, result in made.items() if result.error]
        self._journal.describe(
            builds=tuple(record_of(target, result) for target, result in made.items()),
            note="; ".join(failed) or self.plan.note,
        )
        if self.plan.action != "skip":
            variables = self._matrix.variables(self.plan.cell, self.plan.facts)
            self._journal.describe(
                provenance=collect_provenance(self._matrix, self.plan.interpreter, variables)
            )
        for error in filter(None, (result.error for result in made.values())):
            self._problem(ProblemKind.BUILD, error.where, error.text, error.key)
        # The real toolchain's build comes before a substitute's.
        if log := next((result.log for result in made.values() if result.error), None):
            with suppress(OSError):
                self._folder.keep_build_log(log)

    def _problem(self, kind: ProblemKind, where: str, message: str, key: str = "") -> None:
        self._journal.add_problem(Problem(kind=kind, where=where, message=message, key=key))
        if kind != ProblemKind.UNAVAILABLE:
            self._shared.control.count_failure()

    def _finish_early(self) -> None:
        control = self._shared.control
        self._journal.note_interruption(control.reason)
        self._finish(Status.INTERRUPTED if control.interrupted else UNPROVEN)

    def _finish(self, status: Status, why_not_run: str = "") -> None:
        """The verdict decides the status. Of the one given here, it heeds only `interrupted` and `built`."""
        result = self._journal.result(why_not_run or self._shared.control.reason or "the cell ended early")
        self.result = self._folder.store(replace(result, status=status))
        self._shared.observer.cell_finished(self.result)
