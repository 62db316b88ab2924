"""Compile [build] sources into one shared library, through ninja."""

import glob
import hashlib
import os
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.build import support
from gfxmatrix.build.freshness import Snapshot, keep_recent
from gfxmatrix.build.lookup import Lookup
from gfxmatrix.build.steps import StepFailed, Steps
from gfxmatrix.build.targets import digest
from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.processes.commands import run_command

SNAPSHOT = "inputs.json"
_RULES = """\
rule compile
  command = $run
  description = compile $in
  depfile = $depfile_path
  deps = gcc
rule link
  command = $run
  description = link
"""


@dataclass(frozen=True, kw_only=True)
class LibraryRecipe(ABC):
    compiler: str
    sources: tuple[str, ...]
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]

    def make(self, steps: Steps) -> Path:
        return _build_library(self, steps)

    @abstractmethod
    def compile_commands(self, steps: Steps, source: str, output: str) -> Iterator[str]:
        """Lines for a shell, which leave the object at `output` and its depfile at `output`.d."""

    def compile_command(self, steps: Steps, source: str, output: str) -> list[str]:
        compiler = [*steps.target.launcher, self.compiler, *self.flags]
        return [*compiler, "-MD", "-MF", f"{output}.d", "-c", source, "-o", output]

    def link_command(self, steps: Steps, objects: Sequence[str], library: str) -> list[str]:
        return [*steps.target.launcher, self.compiler, *objects, "-o", library]

    def resource_files(self, directory: Path, library: Path) -> tuple[Path, ...]:
        return ()


def project_flags(matrix: Matrix) -> tuple[str, ...]:
    return (*(f"-I{folder}" for folder in matrix.build.include), *matrix.build.flags)


def project_sources(matrix: Matrix) -> tuple[str, ...]:
    found: set[str] = set()
    for pattern in matrix.build.sources:
        # Unlike Path.glob, this skips hidden folders and takes absolute patterns.
        matches = glob.glob(pattern, root_dir=matrix.root, recursive=True)  # noqa: PTH207
        if not (files := {os.path.normpath(name) for name in matches if (matrix.root / name).is_file()}):
            raise ConfigError("build.sources", f"{pattern!r} matches no file", str(matrix.path))
        found |= files
    return (*sorted(found), *map(str, support.SUPPORT_SOURCES))


def _build_library(recipe: LibraryRecipe, steps: Steps) -> Path:
    directory = steps.directory
    plan = _plan(recipe, steps)
    before = Snapshot.load(directory / SNAPSHOT)
    stale = before.stale_objects(steps.root)
    if not stale and before.plan == digest(plan) and (directory / before.library).is_file():
        (directory / before.library).touch()
        return directory / before.library

    for output in stale:
        (steps.root / output).unlink(missing_ok=True)
    (plan_file := directory / "build.ninja").write_text(plan)
    ninja = [shutil.which("ninja", path=steps.env["PATH"]) or "ninja", "-f", str(plan_file)]
    try:
        steps.run([*ninja, f"-j{steps.jobs}"])
    except StepFailed:
        _snapshot(ninja, recipe, steps).save(directory / SNAPSHOT)
        raise
    after = _snapshot(ninja, recipe, steps)
    library = _publish(directory / "objects/kernels.so")
    after.plan, after.library = digest(plan), str(library.relative_to(directory))
    after.save(directory / SNAPSHOT)
    return library


def object_file(directory: Path, source: str) -> Path:
    return (
        directory
        / "objects"
        / f"{Path(source).stem}-{digest(Path(source).parent)[:6]}{Path(source).suffix}.o"
    )


def _plan(recipe: LibraryRecipe, steps: Steps) -> str:
    """Paths are relative to the project, for short messages and for ccache hits from another checkout."""
    directory = steps.directory.relative_to(steps.root)
    objects = {source: str(object_file(directory, source)) for source in recipe.sources}
    library = str(directory / "objects/kernels.so")
    lines = [f"builddir = {_path(str(directory))}", _RULES]
    for source, output in objects.items():
        lines += [
            f"build {_path(output)}: compile {_path(source)}",
            f"  run = {_value(' && '.join(recipe.compile_commands(steps, source, output)))}",
            f"  depfile_path = {_value(output)}.d",
        ]
    link = [*recipe.link_command(steps, list(objects.values()), library), *recipe.link_flags]
    lines += [f"build {_path(library)}: link {' '.join(map(_path, objects.values()))}"]
    return "\n".join([*lines, f"  run = {_value(shlex.join(link))}", ""])


def _value(text: str) -> str:
    return text.replace("$", "$$")


def _path(text: str) -> str:
    return _value(text).replace(" ", "$ ").replace(":", "$:")


def _snapshot(ninja: list[str], recipe: LibraryRecipe, steps: Steps) -> Snapshot:
    inputs: dict[str, list[str]] = {}
    paths: list[str] = []
    for line in run_command([*ninja, "-t", "deps"], timeout=60, cwd=steps.root).output.splitlines():
        if line.startswith("    "):
            paths.append(line.removeprefix("    "))
        elif ": #deps" in line:
            paths = inputs[line.rpartition(": #deps")[0]] = []
    started = (steps.directory / "build.ninja").stat().st_ctime_ns
    return Snapshot.take(steps.root, inputs, Lookup.of(steps.root, inputs, recipe.flags, steps.env), started)


def _publish(linked: Path) -> Path:
    """Under a name of its contents, so that a library which a run has loaded never changes."""
    folder = linked.parents[1] / "lib"
    folder.mkdir(exist_ok=True)
    library = folder / f"libkernels-{hashlib.sha256(linked.read_bytes()).hexdigest()[:12]}.so"
    if not library.exists():
        Path(shutil.copy(linked, folder / "incoming")).rename(library)
    keep_recent(library)
    return library
