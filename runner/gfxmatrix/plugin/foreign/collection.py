"""From a suite's `gtest`, `ctest` or `command` to pytest's nodes. Ids hold no build folder, so they
are the same in every cell."""

import glob
import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NoReturn

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin.foreign.command import CommandItem
from gfxmatrix.plugin.foreign.ctest import CTestFolder
from gfxmatrix.plugin.foreign.googletest import GoogleTestBinary
from gfxmatrix.plugin.foreign.items import cell_of_suite
from gfxmatrix.plugin.foreign.program import Invocation
from gfxmatrix.plugin.foreign.scheduling import scheduler


class ForeignSuite:
    """GoogleTest binaries, a CTest folder or a command, in place of Python files."""

    def __init__(self, suite: SuiteDescription) -> None:
        self._suite = suite

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        session.collect = lambda: iter(collectors(session, **vars(self._suite)))  # type: ignore[method-assign]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        return scheduler(config, log)


def collectors(
    session: pytest.Session, kind: str, target: Sequence[str], args: Sequence[str]
) -> list[pytest.Collector | pytest.Item]:
    root = cell_of_suite().root
    if kind == "command":
        invocation = Invocation((*target, *args), root)
        return [CommandItem.from_parent(session, name="command", nodeid="command", invocation=invocation)]
    if kind == "ctest":
        folder = root / target[0]
        return [CTestFolder.from_parent(session, name="ctest", nodeid="ctest", folder=folder, arguments=args)]

    nodes: dict[str, pytest.Collector | pytest.Item] = {}
    for pattern in target:
        programs = _programs(root, pattern)
        if not programs:
            nodes[pattern] = _NoMatch.from_parent(session, name=pattern, nodeid=_label(root, root / pattern))
        for program in programs:
            label = _label(root, program)
            invocation = Invocation((str(program), *args), root)
            nodes[label] = GoogleTestBinary.from_parent(
                session, name=label, nodeid=label, invocation=invocation
            )
    return list(nodes.values())


def _programs(root: Path, pattern: str) -> list[Path]:
    """Only `*` and `?` are special, as in the rest of the matrix file."""
    matches = glob.glob(pattern.replace("[", "[[]"), root_dir=root, recursive=True)  # noqa: PTH207
    paths = (root / name for name in sorted(matches))
    return [
        path for path in paths if path.is_file() and os.access(path, os.X_OK) and ".so" not in path.suffixes
    ]


def _label(root: Path, program: Path) -> str:
    for base in (cell_of_suite().build_dir, root):
        if base and program.is_relative_to(base):
            return str(program.relative_to(base))
    return str(program)


class _NoMatch(pytest.Collector):
    def collect(self) -> NoReturn:
        raise self.CollectError(f"gtest: no executable file matches {self.name}")
