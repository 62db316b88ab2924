"""A cell's folder in a run's reports, kept readable whatever happens to the run or the disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, ProblemKind, Status
from gfxmatrix.reporting.junit import junit_xml
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.model import CellResult, Problem
from gfxmatrix.results.store import JOURNAL_FILE, JUNIT_FILE, RESULT_FILE, write_result, write_whole

_PYTEST_LOG, _BUILD_LOG, _RESERVE = "pytest.log", "build.log", ".reserve"
_RESERVED_BYTES = 1 << 20
_LARGEST_LOG = 8 << 20
_SURVIVES_RESUME = ("leak", "exit_hang", "exit_crash")


class CellFolder:
    def __init__(self, reports: Path, header: CellResult, earlier: CellResult | None) -> None:
        """`earlier` is an unfinished result to go on from."""
        self.path = reports / header.folder_name
        self.path.mkdir(exist_ok=True)
        self.journal = Journal(header, self.path / JOURNAL_FILE)
        self._logged = 0
        if earlier:
            for test in earlier.tests:
                if test.outcome == Outcome.NOT_RUN:
                    self.journal.expect(test.suite, [test.id])
                else:
                    self.journal.add_test(test)
            for problem in earlier.problems:
                if problem.kind in _SURVIVES_RESUME:
                    self.journal.add_problem(problem)
        self.journal.flush()
        if (self.path / JOURNAL_FILE).exists() or not earlier:
            for name in (RESULT_FILE, JUNIT_FILE, _BUILD_LOG, *([] if earlier else [_PYTEST_LOG])):
                (self.path / name).unlink(missing_ok=True)

    def reserve_space(self) -> None:
        """Given back just before the result is written, so that a full disk still has room for it."""
        with suppress(OSError), (self.path / _RESERVE).open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, _RESERVED_BYTES)

    def keep_log(self, text: str) -> None:
        self._logged += len(text)
        if self._logged < _LARGEST_LOG:
            with suppress(OSError), (self.path / _PYTEST_LOG).open("a", encoding="utf-8") as file:
                file.write(text)

    def keep_build_log(self, log: Path) -> None:
        shutil.copyfile(log, self.path / _BUILD_LOG)

    def store(self, result: CellResult) -> CellResult:
        """Returns what was to be stored, with a problem added if it could not be."""
        try:
            (self.path / _RESERVE).unlink(missing_ok=True)
            write_finished(self.path, result)
        except OSError as error:
            problem = Problem(
                kind=ProblemKind.STORAGE, where=str(self.path), message=f"cannot write: {error.strerror}"
            )
            status = Status.INTERRUPTED if result.status == Status.INTERRUPTED else Status.FAILED
            result = replace(result, status=status, problems=[*result.problems, problem])
            with suppress(OSError):
                (self.path / _PYTEST_LOG).unlink(missing_ok=True)
                brief = [replace(test, output="", details="") for test in result.tests]
                write_finished(self.path, replace(result, tests=brief))
        return result


def write_finished(folder: Path, result: CellResult) -> None:
    write_result(folder, result)
    (folder / JOURNAL_FILE).unlink(missing_ok=True)
    write_whole(folder / JUNIT_FILE, junit_xml(result))
