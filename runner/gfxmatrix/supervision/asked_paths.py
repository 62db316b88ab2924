"""The paths and ids that the user named. Only the whole run can tell that one of them names nothing."""

import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.matrix.settings import SuiteSettings
from gfxmatrix.results.model import Problem
from gfxmatrix.supervision.suite_setup import paths_of


class AskedPaths:
    def __init__(self) -> None:
        self._cells_left: set[str] = set()
        self._found: dict[str, bool] = {}
        self._has_a_test = False
        self._collected: set[str] = set()
        self._excluded: dict[str, SuiteSettings] = {}
        self._lock = threading.Lock()

    def expect(self, cells: Iterable[str]) -> None:
        """Those that are to run tests."""
        self._cells_left.update(cells)

    def note_collection(self, suite: str, found: Mapping[str, bool], *, has_a_test: bool) -> None:
        with self._lock:
            self._collected.add(suite)
            self._has_a_test |= has_a_test
            for path, is_found in found.items():
                self._found[path] = is_found or self._found.get(path, False)

    def unmet_after(self, cell: str, excluded: Mapping[str, SuiteSettings], root: Path) -> list[Problem]:
        """Empty for all cells but the last. `excluded`: the suites that rules keep from it."""
        with self._lock:
            self._excluded |= excluded
            is_last = self._cells_left == {cell}
            self._cells_left.discard(cell)
        if not (is_last and self._found):
            return []
        unseen = [suite for name, suite in self._excluded.items() if name not in self._collected]
        missing = [
            path
            for path, found in self._found.items()
            if not found and not any(_may_be_in(path, suite, root) for suite in unseen)
        ]
        if missing or self._has_a_test:
            return [
                _unmet(path, "it was asked for, but no suite of this run has such a test") for path in missing
            ]
        return [_unmet(cell, "none of the tests that were asked for is selected in any cell of this run")]


def _may_be_in(argument: str, suite: SuiteSettings, root: Path) -> bool:
    """For a suite that no cell has collected."""
    name = argument.partition("::")[0]
    file = root / name
    if suite.kind.is_foreign:
        return name == suite.kind or any(glob_matches(Path(each).name, file.name) for each in suite.target)
    places = [root / each for each in paths_of(suite) or ["."]]
    overlaps = any(file.is_relative_to(each) or each.is_relative_to(file) for each in places)
    return overlaps and os.access(file, os.F_OK)


def _unmet(where: str, message: str) -> Problem:
    return Problem(kind=ProblemKind.UNMET, where=where, message=message)
