"""Run a recorded cell's tests again on this machine, with its seed and variables."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import ExitCode, UsageError, suggest
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan, PlanAction, Planner
from gfxmatrix.provenance.checkout import repository_top
from gfxmatrix.provenance.collection import collect_provenance
from gfxmatrix.provenance.secrets import recordable
from gfxmatrix.reporting.text import one_line
from gfxmatrix.reproduction.differences import Comparison, Difference
from gfxmatrix.reproduction.failure import Failure
from gfxmatrix.reproduction.trust import split_pytest_args, variable_changes
from gfxmatrix.results.model import BuildRecord, CellResult, TestResult, ToolchainRecord
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.scheduling.engine import run_matrix
from gfxmatrix.supervision.control import Observer
from gfxmatrix.supervision.suite_sequence import gpu_record


@dataclass(frozen=True)
class Try:
    result: CellResult
    folder: Path

    def test(self, recorded: TestResult) -> TestResult | None:
        """Its outcome here; or its file's, if that was not collected."""
        found = {test.id: test for test in self.result.tests if test.suite == recorded.suite}
        return found.get(recorded.id) or found.get(recorded.id.partition("::")[0])


class Rerun:
    def __init__(
        self,
        matrix: Matrix,
        failure: Failure,
        pytest_args: Sequence[str],
        folder: Path,
        sanitize: bool | None = None,
    ) -> None:
        self._recorded = recorded = failure.result
        self._cell = _cell_of(matrix, recorded)
        self._matrix = matrix if failure.problems else _with_suites(matrix, {t.suite for t in failure.tests})
        self._matrix = _preferring(self._matrix, recorded.ran_on)
        self._folder = folder
        self._tries = 0
        # Choosing tests would hide that a cell has none.
        self._chooses = not any(problem.kind == ProblemKind.NO_TESTS for problem in failure.problems)
        again, self.withheld_args = split_pytest_args(recorded.pytest_args)
        tier = matrix.tier(recorded.tier)
        self._options = RunOptions(
            names=[self._cell.name],
            tier=tier.name if tier and tier.has_cell(self._cell) else None,
            seed=recorded.given_seed,
            drawn_seed=recorded.drawn_seed,
            ignore_rules=recorded.ignores_rules,
            pytest_args=[*again, *pytest_args],
            workers=1,
            retries=0,
            sanitize=recorded.was_to_sanitize if sanitize is None else sanitize,
        )
        if (
            any(problem.kind == ProblemKind.BUILD for problem in failure.problems)
            and self._plan().action is not PlanAction.TEST
        ):
            self._options = dataclasses.replace(self._options, build_only=True)  # That needs no GPU.

    def adopt_variables(self) -> dict[str, str | None]:
        """Into this process, so that the matrix's own variables still override them, as they did then."""
        record_env = self._matrix.settings.ci.record_env
        here = recordable(os.environ, record_env)
        recorded = provenance_of(self._recorded).variables if self._recorded.provenance else here
        changes = variable_changes(recorded, here, record_env)
        for name, value in changes.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        return changes

    def differences(self) -> list[Difference]:
        plan = self._plan()
        python = str(plan.interpreter.executable) if plan.interpreter else sys.executable
        here = replace(
            self._recorded,
            ran_on=plan.ran_on,
            note=plan.note,
            remedy=plan.remedy,
            toolchain=ToolchainRecord(requested=self._cell.toolchain.name, found=plan.found),
            gpus=tuple(map(gpu_record, plan.gpus)),
            builds=tuple(
                BuildRecord(title=target.description, ok=True, duration=0, flags=target.flags)
                for target in plan.targets
            ),
            provenance=collect_provenance(
                self._matrix, plan.interpreter, self._matrix.variables(self._cell, plan.facts)
            ),
        )
        patch = self._folder / "uncommitted.patch"
        if diff := provenance_of(self._recorded).diff:
            self._folder.mkdir(parents=True, exist_ok=True)
            patch.write_bytes(diff.encode())
        top = repository_top(self._matrix.root)
        return Comparison(
            recorded=self._recorded, here=here, top=top, python=python, patch=patch
        ).differences()

    def run(self, tests: Sequence[TestResult], observer: Observer) -> Try:
        """These tests, in this order, in one new process."""
        self._tries += 1
        options = dataclasses.replace(
            self._options,
            reports=self._folder / f"try-{self._tries}",
            choose=partial(_in_this_order, tests) if self._chooses else None,
        )
        run = run_matrix(self._matrix, options, observer)
        if run.exit_code == ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        return Try(run.results[0], run.reports)

    def discard(self, attempt: Try) -> None:
        shutil.rmtree(attempt.folder)

    def _plan(self) -> CellPlan:
        return Planner(self._matrix, self._options).plan_cells([self._cell])[0]


def _cell_of(matrix: Matrix, result: CellResult) -> Cell:
    if cell := next((each for each in matrix.cells if each.name == result.cell), None):
        return cell
    commit = provenance_of(result).commit
    advice = f"It ran at commit {commit}: check that out, or name its matrix with --config." if commit else ""
    known = (each.name for each in matrix.cells)
    raise UsageError(
        one_line(
            f"{matrix.path.name} has no cell {result.cell!r}. {advice or suggest(result.cell, known)}", 2000
        )
    )


def _with_suites(matrix: Matrix, names: set[str]) -> Matrix:
    """The other suites ran in other processes, and would only cost their collection."""
    suites = {name: suite for name, suite in matrix.suites.items() if name in names}
    return dataclasses.replace(matrix, settings=replace(matrix.settings, suites=suites or matrix.suites))


def _preferring(matrix: Matrix, recorded: Place) -> Matrix:
    """Without a GPU, the nearest thing to the recorded place comes first, whatever a run would do."""
    nearest = {
        Place.DEVICE: Fallback.SIMULATE,
        Place.SIMULATOR: Fallback.SIMULATE,
        Place.EMULATOR: Fallback.EMULATE,
    }
    return matrix.preferring(nearest[recorded]) if recorded in nearest else matrix


def _in_this_order(tests: Sequence[TestResult], cell: str, suite: str, ids: Sequence[str]) -> list[str]:
    collected = set(ids)
    wanted = (test.id for test in tests if test.suite == suite)
    # A file that cannot be collected stands for its tests.
    chosen = (each if each in collected else each.partition("::")[0] for each in wanted)
    return [each for each in dict.fromkeys(chosen) if each in collected]
