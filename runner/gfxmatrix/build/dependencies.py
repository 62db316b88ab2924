"""Other projects that a build needs, each built and installed once for all the builds that can share it."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from gfxmatrix.build.diagnostics import Diagnostic
from gfxmatrix.build.steps import StepFailed
from gfxmatrix.build.targets import INSTALLED, Dependency, digest
from gfxmatrix.processes.commands import run_command
from gfxmatrix.toolchains.digests import file_digest

_STATE = "gfxmatrix-dependency.json"


class BuiltDependency(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    source: str
    """As the matrix file names it."""
    commit: str | None
    """None unless the folder is a checkout of its own."""
    digest: str
    """Of its files' names and contents."""


class _State(msgspec.Struct, frozen=True):
    stamp: str
    built: BuiltDependency


def kept(dependency: Dependency, directory: Path, earlier: list[BuiltDependency]) -> BuiltDependency | None:
    """What is installed, if neither its sources nor those of the `earlier` dependencies have changed."""
    try:
        state = msgspec.json.decode((directory / _STATE).read_bytes(), type=_State)
    except (OSError, msgspec.DecodeError):
        return None
    is_fresh = state.stamp == _stamp(dependency, earlier) and (directory / INSTALLED).is_dir()
    return state.built if is_fresh else None


class Rebuild:
    """Made before the commands run, so that a file which is edited meanwhile counts as changed."""

    def __init__(self, dependency: Dependency, directory: Path, earlier: list[BuiltDependency]) -> None:
        folder = dependency.folder
        if not folder.is_dir():
            raise StepFailed(Diagnostic(message=f"there is no folder {dependency.source}, its `source`"))
        (directory / _STATE).unlink(missing_ok=True)
        shutil.rmtree(directory / INSTALLED, ignore_errors=True)  # It may hold a header that is gone.
        stamp = _stamp(dependency, earlier)
        contents = [(str(file.relative_to(folder)), file_digest(file)) for file in _files(folder)]
        built = BuiltDependency(
            name=dependency.name,
            source=dependency.source,
            commit=_commit(folder),
            digest=digest(contents)[:12],
        )
        self._directory, self._state = directory, _State(stamp, built)

    def finish(self) -> BuiltDependency:
        if not (self._directory / INSTALLED).is_dir():
            raise StepFailed(Diagnostic(message="its commands installed nothing in {install_dir}"))
        (self._directory / _STATE).write_bytes(msgspec.json.encode(self._state))
        return self._state.built


def check_taken(dependency: Dependency, installed: Path, directory: Path) -> None:
    """CMake falls back on the toolchain's own copy in silence, as when the version asked for is another."""
    cache = directory / "CMakeCache.txt"
    entries = cache.read_text(errors="replace") if cache.is_file() else ""
    found = re.search(rf"^{dependency.name}_DIR:\w+=(.*)", entries, re.MULTILINE | re.IGNORECASE)
    if found and not Path(found[1]).is_relative_to(installed):
        place = "found no" if found[1].endswith("NOTFOUND") else f"took {found[1]} for"
        raise StepFailed(
            Diagnostic(
                message=f"CMake {place} {dependency.name}, and not the one built from {dependency.source}. "
                "See that its version is accepted, and pass -DCMAKE_PREFIX_PATH={prefix_path}."
            )
        )


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        is_source = (name for name in folders if not Path(parent, name, "CMakeCache.txt").exists())
        folders[:] = sorted(name for name in is_source if name[0] != "." and name != "__pycache__")
        yield from (
            file for name in sorted(names) if name != ".git" and (file := Path(parent, name)).is_file()
        )


def _stamp(dependency: Dependency, earlier: list[BuiltDependency]) -> str:
    statuses = ((str(file), file.stat()) for file in _files(dependency.folder))
    times = [(name, each.st_mtime_ns, each.st_ctime_ns, each.st_size) for name, each in statuses]
    return digest(times, _commit(dependency.folder), earlier)


def _commit(folder: Path) -> str | None:
    if not (folder / ".git").exists():
        return None
    finished = run_command(["git", "rev-parse", "HEAD"], timeout=60, cwd=folder)
    return finished.output.strip() if finished.ok else None
