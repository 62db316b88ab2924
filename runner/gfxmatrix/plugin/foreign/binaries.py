"""The test programs that a suite names by path or glob, each as one collector."""

import glob
import mmap
import os
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.items import cell_of_suite


class BinaryCollector(pytest.Collector):
    def __init__(self, *, invocation: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.invocation = invocation

    def collect(self) -> Iterator[pytest.Item]:
        return self.cases()

    @abstractmethod
    def cases(self) -> Iterator[pytest.Item]: ...

    @classmethod
    def for_each_program(cls, session: pytest.Session, suite: SuiteDescription) -> list[pytest.Collector]:
        root = cell_of_suite().root
        nodes: dict[str, pytest.Collector] = {}
        for pattern in suite.target:
            programs = _programs(root, pattern)
            if not programs:
                complaint = f"{suite.kind}: no executable file matches {pattern}"
                nodes[pattern] = _NoMatch.from_parent(
                    session, name=pattern, nodeid=_label(root, root / pattern), complaint=complaint
                )
            for program in programs:
                label, invocation = _label(root, program), Invocation((str(program), *suite.args), root)
                nodes[label] = cls.from_parent(session, name=label, nodeid=label, invocation=invocation)
        return list(nodes.values())


def has_text(program: str, *texts: bytes) -> bool:
    """Whether it is a compiled program that holds one of them."""
    if not Path(program).is_file() or not Path(program).stat().st_size:
        return False
    with Path(program).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data[:4] == b"\x7fELF" and any(data.find(text) >= 0 for text in texts)


def _programs(root: Path, pattern: str) -> list[Path]:
    """Only `*` and `?` are special, as in the rest of the matrix file."""
    matches = glob.glob(pattern.replace("[", "[[]"), root_dir=root, recursive=True)  # noqa: PTH207
    paths = (root / name for name in sorted(matches))
    return [
        path for path in paths if path.is_file() and os.access(path, os.X_OK) and ".so" not in path.suffixes
    ]


def _label(root: Path, program: Path) -> str:
    for base in (cell_of_suite().build_dir, cell_of_suite().toolchain_root, root):
        if base and program.is_relative_to(base):
            return str(program.relative_to(base))
    return str(program)


class _NoMatch(pytest.Collector):
    def __init__(self, *, complaint: str, **node: Any) -> None:
        super().__init__(**node)
        self._complaint = complaint

    def collect(self) -> NoReturn:
        raise self.CollectError(self._complaint)
