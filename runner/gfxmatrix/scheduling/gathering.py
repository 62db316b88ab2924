"""After the last cell: the coverage and the JUnit that pytest was asked for, of the whole run."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract import wire
from gfxmatrix.contract.events import JunitWanted
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.variables import COVERAGE_PART, JUNIT_PART
from gfxmatrix.processes.commands import Finished, run_command
from gfxmatrix.processes.locks import lock_beside
from gfxmatrix.processes.output import safe_text
from gfxmatrix.reporting.pytest_junit import joined_junit
from gfxmatrix.results.model import CellResult, Problem
from gfxmatrix.results.store import RESULT_FILE, read_cell
from gfxmatrix.results.verdict import judge
from gfxmatrix.scheduling.cell_folder import PARTS, write_finished
from gfxmatrix.supervision.outputs import SuiteOutputs, scratch_subfolder

_COMBINE = "gfxmatrix.plugin.combined_coverage"
_COMBINE_SECONDS = 1800


class Gathering:
    def __init__(self, reports: Path, results: Mapping[str, CellResult], show: Callable[[str], None]) -> None:
        """`results` are this process's, by cell. Any other of their run that the folder holds counts too."""
        self.results = dict(results)
        self._reports = reports
        self._show = show

    def gather(self, outputs: Mapping[str, Sequence[SuiteOutputs]]) -> None:
        """`outputs` is by cell."""
        wanting = [(cell, each) for cell in outputs for each in outputs[cell] if each.coverage or each.junit]
        if not wanting:
            return
        with lock_beside(self._reports / ".gathering"):  # The tasks of a Slurm job each come here.
            others = self._other_results()
            if measured := [(cell, each) for cell, each in wanting if each.coverage]:
                self._gather_coverage(measured, others)
            junits = {each.suite: each.junit for _, each in wanting if each.junit}
            for wanted in {each.path: each for each in junits.values()}.values():
                suites = [suite for suite, each in junits.items() if each.path == wanted.path]
                self._gather_junit(wanted, suites, others)

    def _other_results(self) -> list[CellResult]:
        """As of the cells that had finished before a `--resume`."""
        own = {result.folder_name for result in self.results.values()}
        runs = {result.run_id for result in self.results.values()}
        folders = (file.parent for file in sorted(self._reports.glob(f"*/{RESULT_FILE}")))
        found = (read_cell(folder) for folder in folders if folder.name not in own)
        return [result for result in found if result.run_id in runs]

    def _gather_coverage(
        self, measured: Sequence[tuple[str, SuiteOutputs]], others: list[CellResult]
    ) -> None:
        results = [*others, *self.results.values()]
        parts = [part for result in results for part in self._parts(result, "*", f"{COVERAGE_PART}*")]
        # Suites may ask for different reports, and each demand holds.
        demands = {wire.to_json(each.coverage): each for _, each in measured}
        for demand, first in demands.items():
            finished = _combine(demand, first, parts)
            self._show(f"\nCoverage\n{finished.output}" if finished.output else "")
            if finished.ok or any(result.is_cut_short for result in results):
                continue
            cause = finished.output.strip().rpartition("\n")[2] or "the run's coverage was not combined"
            for cell, each in measured:
                if wire.to_json(each.coverage) == demand:
                    self._fail(cell, each.suite, ProblemKind.PYTEST, safe_text(cause))

    def _gather_junit(self, wanted: JunitWanted, suites: Sequence[str], others: list[CellResult]) -> None:
        results, path = [*others, *self.results.values()], Path(wanted.path)
        joined = joined_junit(
            results, suites, wanted.prefix, lambda result, suite: self._parts(result, suite, JUNIT_PART)
        )
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(joined)
        except OSError as error:
            for cell in self.results:
                self._fail(cell, suites[0], ProblemKind.STORAGE, f"cannot write {path}: {error.strerror}")

    def _parts(self, result: CellResult, suite: str, ending: str) -> list[Path]:
        """Oldest first."""
        return sorted((self._reports / result.folder_name / PARTS).glob(f"{suite}/*{ending}"))

    def _fail(self, cell: str, suite: str, kind: ProblemKind, message: str) -> None:
        result, problem = self.results[cell], Problem(kind=kind, where=suite, suite=suite, message=message)
        self.results[cell] = result = judge(replace(result, problems=[*result.problems, problem]))
        write_finished(self._reports / result.folder_name, result)


def _combine(demand: str, outputs: SuiteOutputs, parts: Sequence[Path]) -> Finished:
    spec, copies = outputs.spec, scratch_subfolder("coverage")  # A container need not see the reports.
    for number, part in enumerate(parts):
        shutil.copyfile(part, copies / str(number))
    return run_command(
        [*spec.python_command(), "-m", _COMBINE, demand, copies],
        timeout=_COMBINE_SECONDS,
        cwd=spec.cwd,
        env={**os.environ, **({} if spec.prefix else spec.all_variables())},
    )
