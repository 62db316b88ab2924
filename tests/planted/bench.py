"""Tries many mutants in one emulated cell, each as cheaply as can be.

pytest starts and collects once. For a mutant, one source is compiled again, in the cell's dtype only, and a
forked copy of that pytest runs the likeliest tests first, until one fails.
"""

import mmap
import multiprocessing
import os
import signal
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest

from gfxmatrix.emulator.commands import compile_command, link_command
from gfxmatrix.emulator.dialect import Dialect
from gfxmatrix.frontends.progress import Progress
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.model import Cell
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.reproduction.shell import cell_environment
from tests.planted.bugs import AREAS, Area
from tests.planted.mutants import DTYPE_LINE, KERNELS, Mutant
from tests.planted.trial import Copy

# With this as its only source, the cell's own build leaves the emulator's objects to link with.
_SMALLEST_SOURCE = "sparse/copy_lines.hip"
_PROGRESS = struct.Struct("i")


class Fate(Enum):
    REFUSED = "does not compile"
    CAUGHT = "caught"
    SAME_CODE = "same machine code"
    SURVIVED = "survived"


@dataclass(frozen=True)
class Result:
    fate: Fate
    test: str = ""


Observer = Callable[[Mutant, Result], None]


def try_mutants(
    cell: str,
    mutants: Sequence[Mutant],
    pytest_arguments: Sequence[str] = (),
    observer: Observer | None = None,
) -> dict[Mutant, Result]:
    # In a process of its own, as pytest and the plugin hold a cell for life.
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory(prefix="mutants-") as folder, process:
        return process.submit(_in_cell, Path(folder), cell, mutants, pytest_arguments, observer).result()


def _in_cell(
    folder: Path, name: str, mutants: Sequence[Mutant], arguments: Sequence[str], observer: Observer | None
) -> dict[Mutant, Result]:
    tests = tuple(test for area in AREAS for test in area.tests)
    Copy(folder, Area(_SMALLEST_SOURCE, tests))
    os.chdir(folder)
    matrix = load_matrix(folder / "test_matrix.toml")
    (cell,) = select_cells(matrix, [name], None)
    with cell_environment(
        matrix, cell, RunOptions(seed=0), Progress(animate=False), "kernels"
    ) as environment:
        os.environ.update({name: value for name, value in environment.variables.items() if value is not None})
        bench = _Bench(_Builder(cell, Path(os.environ["GFXMATRIX_BUILD_DIR"])), mutants, observer)
        options = ["-qq", "--capture=no", "--assert=plain", "--tb=no", "-p", "no:faulthandler", *arguments]
        if pytest.main([*options, *(f"tests/{test}" for test in tests)], plugins=[bench]):
            raise RuntimeError(f"pytest could not try the mutants in {name}")
    return bench.results


class _Builder:
    def __init__(self, cell: Cell, build: Path) -> None:
        self._dialect, self._dtype = Dialect.of(cell), cell.dtype.long_name
        self._others = [
            each for each in build.glob("objects/*.o") if each.name.startswith(("runtime", "support"))
        ]
        self._sound: dict[Path, Path] = {}
        for file in Path("kernels").rglob("*.h*"):
            self._write(file, file.read_text())

    def sources_with(self, mutant: Mutant) -> Iterator[tuple[Area, Path]]:
        file = Path("kernels", mutant.file)
        for area in AREAS:
            sources = sorted(Path("kernels").glob(area.source))
            yield from ((area, source) for source in sources if file in _included_by(source))

    def library(self, area: Area, changed: dict[Path, Path] | None = None) -> Path:
        objects = [
            (changed or {}).get(each) or self.sound(each) for each in Path("kernels").glob(area.source)
        ]
        subprocess.run(link_command("g++", [*objects, *self._others], "trial.so"), check=True)
        return Path("trial.so")

    def sound(self, source: Path) -> Path:
        if source not in self._sound:
            self._sound[source] = Path(f"{source.stem}.o")
            if not self._compile(source, self._sound[source]):
                raise RuntimeError(f"{source} does not compile")
        return self._sound[source]

    def mutated(self, source: Path, mutant: Mutant) -> Path | None:
        file, output = Path("kernels", mutant.file), Path("mutant.o")
        self._write(file, mutant.text)
        try:
            return output if self._compile(source, output) else None
        finally:
            self._write(file, (KERNELS / mutant.file).read_text())

    def _write(self, file: Path, text: str) -> None:
        file.write_text(DTYPE_LINE.sub(lambda line: line[0] if line[1] == self._dtype else "", text))

    def _compile(self, source: Path, output: Path) -> bool:
        command = compile_command(
            "g++", self._dialect, ["-Ikernels"], source, output, output.with_suffix(".d")
        )
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _included_by(file: Path) -> set[Path]:
    names = [line.split('"')[1] for line in file.read_text().splitlines() if line.startswith('#include "')]
    places = [
        Path(os.path.normpath(folder / name)) for name in names for folder in (file.parent, Path("kernels"))
    ]
    return {file}.union(*(_included_by(place) for place in places if place.is_file()))


class _Bench:
    """A pytest plugin, which takes over the running of the tests."""

    def __init__(self, builder: _Builder, mutants: Sequence[Mutant], observer: Observer | None) -> None:
        self.results: dict[Mutant, Result] = {}
        self._builder, self._mutants, self._observer = builder, mutants, observer
        self._items: list[pytest.Item] = []
        self._seconds: dict[Area, float] = {}
        self._catches: Counter[tuple[str, str]] = Counter()
        self._library = Path()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = session.items
        for mutant in self._mutants:
            self.results[mutant] = self._try(mutant)
            if self._observer:
                self._observer(mutant, self.results[mutant])
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef) -> KernelLibrary | None:
        if fixturedef.argname == "kernel_library":
            fixturedef.cached_result = (KernelLibrary(self._library), None, None)
            return fixturedef.cached_result[0]
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(1)

    def _try(self, mutant: Mutant) -> Result:
        fate = Fate.SAME_CODE
        for area, source in self._builder.sources_with(mutant):
            if not (items := self._likeliest_first(area, mutant.file)):
                continue
            sound = self._builder.sound(source)
            if not (changed := self._builder.mutated(source, mutant)):
                return Result(Fate.REFUSED)
            if changed.read_bytes() == sound.read_bytes():
                continue
            limit = self._limit(area)
            self._library = self._builder.library(area, {source: changed})
            if failed := self._first_failure(items, limit):
                self._catches[mutant.file, failed] += 1
                return Result(Fate.CAUGHT, failed)
            fate = Fate.SURVIVED
        return Result(fate)

    def _limit(self, area: Area) -> float:
        """CPU seconds, after which a test has hung. This is also the run with no mutant, which must pass."""
        if area not in self._seconds:
            self._library, before = self._builder.library(area), os.times().children_user
            if failed := self._first_failure(self._likeliest_first(area, ""), 300):
                raise RuntimeError(f"{failed} fails with no mutant")
            self._seconds[area] = os.times().children_user - before
        return 1 + self._seconds[area]

    def _likeliest_first(self, area: Area, file: str) -> list[pytest.Item]:
        """Those that have caught most in this file, then one case of each function; slow ones last."""
        items = [item for item in self._items if item.nodeid.removeprefix("tests/").startswith(area.tests)]
        seen: Counter[str] = Counter()
        order = {}
        for item in items:
            function = item.nodeid.partition("[")[0]
            order[item] = (-self._catches[file, item.nodeid], "_large" in function, seen[function])
            seen[function] += 1
        return sorted(items, key=order.__getitem__)

    def _first_failure(self, items: Sequence[pytest.Item], limit: float) -> str | None:
        progress = mmap.mmap(-1, _PROGRESS.size)
        if not (child := os.fork()):
            try:
                silence = os.open(os.devnull, os.O_WRONLY)
                for stream in (1, 2):
                    os.dup2(silence, stream)
                for index, (item, following) in enumerate(zip(items, [*items[1:], None], strict=True)):
                    _PROGRESS.pack_into(progress, 0, index)
                    signal.setitimer(signal.ITIMER_PROF, limit)
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
                os._exit(0)
            finally:
                os._exit(1)
        _, status = os.waitpid(child, 0)
        return items[_PROGRESS.unpack_from(progress)[0]].nodeid if status else None
