"""The start of a run, here or on a cluster: its cells, its folder, and the record of what each cell owes."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gfxmatrix.contract.outcomes import ProblemKind, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import FinishedRun, RunOptions
from gfxmatrix.planning.sequels import last_failed, owed_again, resumed
from gfxmatrix.processes.output import safe_text
from gfxmatrix.provenance.code import UnidentifiedCode
from gfxmatrix.provenance.collection import code_of
from gfxmatrix.provenance.secrets import recordable
from gfxmatrix.results.likeness import never_started, owed_by, was_asked_for_all_of
from gfxmatrix.results.model import CellResult, Problem, ToolchainRecord
from gfxmatrix.results.owed import Owed
from gfxmatrix.results.run_folder import latest_folder, make_folder, new_run_id, note_begun_cells
from gfxmatrix.results.store import aside_folder, write_result
from gfxmatrix.results.verdict import overall, verdict_of
from gfxmatrix.scheduling.cell_folder import CellFolder


@dataclass(frozen=True, kw_only=True)
class Opening:
    matrix: Matrix
    options: RunOptions
    """With the demands of the run that this one follows, if any."""
    cells: list[Cell]
    code: str
    warning: str = ""

    @classmethod
    def of(cls, matrix: Matrix, options: RunOptions) -> "Opening":
        code, warning = "", ""
        try:
            code = code_of(matrix)
        except UnidentifiedCode as error:
            warning = f"the code is not identified, so this run cannot be combined with others: {error}"
        if options.resume or options.last_failed:
            options, cells = (resumed if options.resume else last_failed)(matrix, options, code)
        else:
            cells = select_cells(matrix, options.names, None if options.sequel else options.tier)
        if (sequel := options.sequel) and sequel.is_resumed and not (sequel.earlier or sequel.others):
            warning = warning or "the earlier run does not identify its code, so everything ran again"
        options = replace(options.seeded(matrix.run.seed), run_id=options.run_id or new_run_id())
        return cls(matrix=matrix, options=options, cells=cells, code=code, warning=warning)

    @property
    def finished(self) -> dict[str, CellResult]:
        """The cells that a resumed run need not run."""
        sequel = self.options.sequel
        return {each.cell: each for each in sequel.others} if sequel and sequel.is_resumed else {}

    @property
    def to_run(self) -> list[Cell]:
        finished = self.finished
        return [cell for cell in self.cells if cell.name not in finished]

    def earlier(self, cell: Cell) -> CellResult | None:
        return self.options.sequel.earlier.get(cell.name) if self.options.sequel else None

    def demanded_place(self, cell: Cell) -> Place | None:
        """What one place began or failed in, no other can finish or clear."""
        earlier = self.earlier(cell)
        if not earlier or (never_started(earlier) and not owed_by(earlier).again):
            return None
        return place if (place := owed_by(earlier).place) is not Place.NONE else None

    def make_reports_folder(self) -> Path:
        options, sequel = self.options, self.options.sequel
        reports = make_folder(self.matrix.root, options.reports, options.run_id)
        note_begun_cells(reports, (cell.name for cell in self.cells))
        if sequel and sequel.folder != reports.resolve():
            for result in sequel.others:  # or the next --last-failed would not know of them
                write_result(aside_folder(reports / result.folder_name, result), result)
        return reports

    def open_folder(self, reports: Path, cell: Cell) -> CellFolder:
        header, earlier, sequel = self.header(cell), self.earlier(cell), self.options.sequel
        if not (sequel and earlier):
            return CellFolder(reports, header)
        folder = CellFolder(reports, header, earlier if sequel.folder == reports.resolve() else None)
        beyond_tests = earlier.is_cut_short or any(problem.fails_run for problem in earlier.problems)
        has_broken_file = any(test.fails_run and "::" not in test.id for test in earlier.tests)
        is_narrower = not was_asked_for_all_of(header, earlier) or header.seed != earlier.seed
        is_whole_owed = never_started(earlier) if sequel.is_resumed else beyond_tests or has_broken_file
        if (is_narrower and is_whole_owed) or header.seed != earlier.seed:
            message = "the earlier failure is not cleared: this run has other arguments, tier or seed"
            folder.journal.add_problem(Problem(kind=ProblemKind.UNMET, where=cell.name, message=message))
        return folder

    def header(self, cell: Cell) -> CellResult:
        options, tier = self.options, self.matrix.tier(self.options.tier)
        return CellResult(
            cell=cell.name,
            status=Status.INTERRUPTED,
            ran_on=Place.NONE,
            toolchain=ToolchainRecord(requested=cell.toolchain.name),
            arch=cell.arch.name,
            dtype=cell.dtype.name,
            wavefront=cell.arch.wavefront,
            axes=dict(cell.axes),
            tier=tier.name if tier else None,
            shard=options.shard,
            split=options.split,
            seed=options.seed or 0,
            drawn_seed=options.drawn_seed,
            pytest_args=tuple(map(safe_text, options.pytest_args)),
            run_id=earlier.run_id if (earlier := self._resumed(cell)) else options.run_id,
            started=time.time(),
            owed=self._owed(cell),
        )

    def close(
        self,
        reports: Path | None,
        results: Mapping[str, CellResult],
        *,
        cancelled: bool = False,
        refusal: UsageError | None = None,
    ) -> FinishedRun:
        known = {**self.finished, **results}
        ordered = [known[cell.name] for cell in self.cells if cell.name in known]
        verdict = overall(
            map(verdict_of, ordered), has_gaps=len(ordered) < len(self.cells), cancelled=cancelled
        )
        sequel = self.options.sequel
        return FinishedRun(
            reports=reports or (sequel.folder if sequel else latest_folder(self.matrix.root)),
            results=ordered,
            exit_code=refusal.exit_code if refusal and not cancelled else verdict.exit_code,
            refusal=refusal,
            warning=self.warning,
        )

    def _resumed(self, cell: Cell) -> CellResult | None:
        return self.earlier(cell) if self.options.sequel and self.options.sequel.is_resumed else None

    def _owed(self, cell: Cell) -> Owed:
        options, sequel, earlier = self.options, self.options.sequel, self.earlier(cell)
        owed = Owed(
            code=self.code,
            place=self.demanded_place(cell) or Place.NONE,
            repeat=options.repeat,
            retries=options.retries,
            strict=options.strict,
            require=options.require,
            build_only=options.build_only,
            sanitize=not options.build_only and self.matrix.sanitizes(options.tier, options.sanitize),
            ignores_rules=options.ignore_rules,
            addopts=recordable(os.environ).get(
                "PYTEST_ADDOPTS", "(withheld)" * ("PYTEST_ADDOPTS" in os.environ)
            ),
            chosen=bool(options.choose and not (options.shard or sequel)),
        )
        if not (sequel and earlier):
            return owed
        before = owed_by(earlier)
        if sequel.is_resumed:
            is_part = before.chosen or not never_started(earlier)
            return msgspec.structs.replace(owed, chosen=is_part, follows=before.follows, again=before.again)
        follows = tuple(dict.fromkeys((*before.follows, *sequel.run_ids)))
        return msgspec.structs.replace(owed, chosen=True, follows=follows, again=owed_again(earlier))
