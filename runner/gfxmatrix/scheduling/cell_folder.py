"""A cell's folder in a run's reports, kept readable whatever happens to the run or the disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.reporting.junit import junit_xml
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.likeness import is_comparable, never_started
from gfxmatrix.results.model import CellResult, Problem
from gfxmatrix.results.store import (
    JOURNAL_FILE,
    JUNIT_FILE,
    RESULT_FILE,
    aside_folder,
    kept_aside,
    read_cell,
    write_result,
    write_whole,
)
from gfxmatrix.results.tries import continued, replaces
from gfxmatrix.results.verdict import judge
from gfxmatrix.supervision.outputs import SuiteOutputs

PARTS = "parts"
"""Holds a folder for each suite, with the coverage and the JUnit that each of its pytests wrote."""
_PYTEST_LOG, _BUILD_LOG, _RESERVE = "pytest.log", "build.log", ".reserve"
_RESERVED_BYTES = 1 << 20
_LARGEST_LOG = 8 << 20


class CellFolder:
    def __init__(self, reports: Path, header: CellResult, earlier: CellResult | None = None) -> None:
        """`earlier` is a result in this folder whose work this run takes over."""
        self.path = reports / header.folder_name
        self.path.mkdir(exist_ok=True)
        self.journal = Journal(header, self.path / JOURNAL_FILE)
        self._earlier = earlier
        self._logged = 0
        self._set_aside()
        if not (earlier and earlier.run_id == header.run_id):
            shutil.rmtree(self.path / PARTS, ignore_errors=True)
        self.journal.flush()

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

    def keep_parts(self, outputs: SuiteOutputs) -> None:
        if outputs.junit or outputs.coverage:
            shutil.copytree(outputs.folder, self.path / PARTS / outputs.suite, dirs_exist_ok=True)
        shutil.rmtree(outputs.folder)

    def store(self, result: CellResult) -> CellResult:
        """Judges it. Returns what was to be stored, with a problem added if it could not be."""
        earlier = self._earlier if self._earlier and _goes_on_from(self._earlier, result) else None
        result = continued(earlier, result) if earlier else judge(result)
        try:
            (self.path / _RESERVE).unlink(missing_ok=True)
            write_finished(self.path, result)
            self._discard_replaced(result, earlier)
        except OSError as error:
            problem = Problem(
                kind=ProblemKind.STORAGE, where=str(self.path), message=f"cannot write: {error.strerror}"
            )
            result = judge(replace(result, problems=[*result.problems, problem]))
            with suppress(OSError):
                (self.path / _PYTEST_LOG).unlink(missing_ok=True)
                brief = [replace(test, output="", details="") for test in result.tests]
                write_finished(self.path, replace(result, tests=brief))
        return result

    def _set_aside(self) -> None:
        """What an earlier run left here stays, with its logs, until this run is known to replace it."""
        if not any((self.path / name).exists() for name in (RESULT_FILE, JOURNAL_FILE)):
            return
        aside = aside_folder(self.path, earlier := read_cell(self.path))
        aside.mkdir(parents=True, exist_ok=True)
        if not (self.path / RESULT_FILE).exists():
            write_result(aside, earlier)
        for name in (RESULT_FILE, _PYTEST_LOG, _BUILD_LOG):
            with suppress(FileNotFoundError):
                (self.path / name).replace(aside / name)
        for name in (JOURNAL_FILE, JUNIT_FILE):
            (self.path / name).unlink(missing_ok=True)

    def _discard_replaced(self, result: CellResult, included: CellResult | None) -> None:
        for folder in kept_aside(self.path):
            kept = read_cell(folder)
            is_included = included and kept.run_id == included.run_id and kept.started <= included.started
            if is_included:
                self._take_log(folder / _PYTEST_LOG)
            is_placeholder = kept.run_id == result.run_id and never_started(kept)
            if is_included or is_placeholder or replaces(result, kept):
                shutil.rmtree(folder)
                with suppress(OSError):
                    folder.parent.rmdir()

    def _take_log(self, earlier: Path) -> None:
        own = self.path / _PYTEST_LOG
        if earlier.exists():
            write_whole(own, earlier.read_bytes() + (own.read_bytes() if own.exists() else b""))


def _goes_on_from(earlier: CellResult, result: CellResult) -> bool:
    return earlier.run_id == result.run_id or (is_comparable(earlier, result) and not never_started(result))


def write_finished(folder: Path, result: CellResult) -> None:
    write_result(folder, result)
    (folder / JOURNAL_FILE).unlink(missing_ok=True)
    write_whole(folder / JUNIT_FILE, junit_xml(result))
