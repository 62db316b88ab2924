"""Build a target: under its folder's lock and a deadline, with a failure cut down to a few lines."""

import glob
import os
import re
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from gfxmatrix.build.arch_check import check_arch
from gfxmatrix.build.dependencies import BuiltDependency, Rebuild, check_taken, kept
from gfxmatrix.build.diagnostics import Diagnostic
from gfxmatrix.build.placeholders import fill
from gfxmatrix.build.resources import KernelResources, read_resources
from gfxmatrix.build.steps import StepFailed, Steps
from gfxmatrix.build.targets import INSTALLED, BuildTarget, Dependency, TargetKind, build_folder, work_folder
from gfxmatrix.build.toolchain_target import native_target
from gfxmatrix.build.wheels import install_wheels
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.processes.locks import lock_beside

__all__ = ["BuildFailure", "BuildResult", "BuildTarget", "build", "native_target"]

_LONGEST_LINE = 800
_LONGEST_CHAIN = 4
# The folder of a file outside the project's sources.
_NOT_OWN = re.compile(r"(?<!\S)(?:\.gfxmatrix)?/(?:.*/)?")


@dataclass(frozen=True, kw_only=True)
class BuildFailure:
    where: str  # file:line, or else the log.
    text: str
    key: str  # Equal for one error, whatever the toolchain and arch.


@dataclass(frozen=True, kw_only=True)
class BuildResult:
    directory: Path
    flags: tuple[str, ...]
    log: Path
    duration: float
    library: Path | None = None
    python_path: Path | None = None
    error: BuildFailure | None = None
    changed: bool = True  # False when there was nothing to do.
    dependencies: tuple[BuiltDependency, ...] = ()
    resource_files: tuple[Path, ...] = ()

    @property
    def ok(self) -> bool:
        return self.error is None

    @cached_property
    def kernels(self) -> tuple[KernelResources, ...]:
        return read_resources(self.resource_files)


def build(
    matrix: Matrix, target: BuildTarget, *, jobs: int, cancel: threading.Event | None = None
) -> BuildResult:
    started = time.monotonic()
    library = python_path = error = None
    changed = True
    built: list[BuiltDependency] = []
    steps = _steps(matrix, target, jobs, cancel)
    directory, log = steps.directory, steps.log
    current = steps
    try:
        for dependency in target.dependencies:
            current = _steps(matrix, dependency.target, jobs, cancel)
            with _locked(current):
                built.append(_install(dependency, current, built))
        current = steps
        with _locked(steps):
            library, python_path = _run(steps)
        for dependency in target.dependencies:
            check_taken(dependency, build_folder(matrix, dependency.target) / INSTALLED, directory)
        changed = steps.began
    except StepFailed as failed:
        log = current.log
        error = _failure(failed.diagnostic, matrix, current.target, log)
    return BuildResult(
        directory=directory,
        flags=target.flags,
        log=log,
        duration=time.monotonic() - started,
        library=library,
        python_path=python_path,
        error=error,
        changed=changed,
        dependencies=tuple(built),
        resource_files=() if error else _resource_files(target, directory, library),
    )


def _steps(matrix: Matrix, target: BuildTarget, jobs: int, cancel: threading.Event | None) -> Steps:
    work_folder(matrix, "build")
    (directory := build_folder(matrix, target)).mkdir(exist_ok=True)
    return Steps(
        target=target,
        root=matrix.root,
        directory=directory,
        # The log and the lock lie beside the folder, which the project's commands are free to empty.
        log=directory.with_name(f"{directory.name}.log"),
        jobs=max(jobs, 1),
        timeout=matrix.run.build_timeout,
        cancel=cancel,
    )


def _install(dependency: Dependency, steps: Steps, earlier: list[BuiltDependency]) -> BuiltDependency:
    if built := kept(dependency, steps.directory, earlier):
        if steps.target.kind is TargetKind.ROCM:  # It may have been built for another cell.
            check_arch(steps)
        return built
    steps.note(f"# {dependency.name}, from {dependency.folder}")
    rebuild = Rebuild(dependency, steps.directory, earlier)
    _run(steps)
    return rebuild.finish()


def _resource_files(target: BuildTarget, directory: Path, library: Path | None) -> tuple[Path, ...]:
    own = target.recipe.resource_files(directory, library) if target.recipe and library else ()
    by_cmake = target.commands and target.kind is TargetKind.ROCM
    return (*own, *(sorted(directory.rglob("CMakeFiles/*.dir/**/*.o")) if by_cmake else ()))


@contextmanager
def _locked(steps: Steps) -> Iterator[None]:
    """The holder is under a deadline of its own, so the wait ends."""
    try:
        held = lock_beside(steps.directory, steps.cancel)
    except InterruptedError:
        raise StepFailed(Diagnostic(message="the build was cancelled")) from None
    with held:
        steps.started = time.monotonic()
        yield


def _run(steps: Steps) -> tuple[Path | None, Path | None]:
    target, directory = steps.target, steps.directory
    library = target.recipe.make(steps) if target.recipe else None
    values = {**dict(target.values), "build_dir": str(directory), "jobs": str(steps.jobs)}
    values["install_dir"] = str(directory / INSTALLED)
    for command in target.commands:
        steps.run([*target.launcher, *(fill(word, values) for word in command)])
    python_path = None
    if target.install:
        pattern = fill(target.install, {name: glob.escape(value) for name, value in values.items()})
        python_path = install_wheels(pattern, steps.root, directory)
    if target.commands and target.kind is TargetKind.ROCM:
        check_arch(steps)
    return library, python_path


def _failure(diagnostic: Diagnostic, matrix: Matrix, target: BuildTarget, log: Path) -> BuildFailure:
    def local(text: str) -> str:
        return text.replace(f"{matrix.root}{os.sep}", "")

    where, message = local(diagnostic.where), local(diagnostic.message)
    chain = list(map(local, diagnostic.chain))
    config = [] if matrix.path == Path.cwd() / "test_matrix.toml" else ["--config", str(matrix.path)]
    repeat = ["gfxmatrix", "build", *config, *target.request]
    found = [
        f"{where}: error: {message}" if where else f"error: {message}",
        diagnostic.source and f"  | {diagnostic.source}",
        chain and f"  {', '.join(_shortened(chain))}",
    ]
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in found if line]
    lines += [f"  with {target.description}; full log: {local(str(log))}", f"  repeat: {shlex.join(repeat)}"]
    lines += [f"  {target.remedy}"] if target.remedy and target.commands else []
    # Folders, the arch and the compiler's guess at what was meant differ from one target to the next.
    general = re.sub(r"\S*/|gfx[0-9a-f]+|sm_\d+\w?|[,;] did you mean.*", "", message)
    place = where
    if _NOT_OWN.match(where):  # A library's header has other line numbers in each release.
        own = (step.partition(" (")[0] for step in chain if not _NOT_OWN.search(step))
        place = next(own, Path(where).name)
    return BuildFailure(where=where or local(str(log)), text="\n".join(lines), key=f"{place}: {general}")


def _shortened(chain: list[str]) -> list[str]:
    """The steps in the project's own files matter most: that is where the error can be mended."""
    ranked = sorted(range(len(chain)), key=lambda at: at > 0 and bool(_NOT_OWN.search(chain[at])))
    kept = set(ranked[:_LONGEST_CHAIN])
    steps = (_NOT_OWN.sub("", step) if at in kept else "..." for at, step in enumerate(chain))
    return [step for step, _ in groupby(steps)]
