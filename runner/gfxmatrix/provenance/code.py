"""Identify the code under test, so that one run's results are never credited to other sources."""

import hashlib
import os
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath

from gfxmatrix.provenance.checkout import SOURCE_SUFFIXES, git, untracked_sources

_MOST_FILES = 50_000
_LARGEST_FILE_READ = 8 << 20
# Each marks a folder that a tool fills.
_GENERATED = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG")
_BUILD_FILES = ("CMakeLists.txt", "Makefile")


class UnidentifiedCode(Exception):
    """Says why, and what to do."""


def identify_code(root: Path, secret_files: Collection[str] = ()) -> str:
    """The commit, with a digest of what differs from it. Outside git, a digest of the source files.

    `secret_files` count by size and time: a digest of their text would let a short password be guessed.
    """
    if top := git(root, "rev-parse", "--show-toplevel"):
        has_commit = git(root, "rev-parse", "--verify", "HEAD") is not None
        if has_commit and git(root, "check-ignore", ".") is None:
            return _of_checkout(Path(top.removesuffix("\n")), secret_files)
    elif owner := next((each for each in (root, *root.parents) if (each / ".git").exists()), None):
        raise _unreadable(owner)
    return _digest([(str(file.relative_to(root)), _stamp(file)) for file in _source_files(root)])


def _of_checkout(top: Path, secret_files: Collection[str]) -> str:
    commit = git(top, "rev-parse", "HEAD")
    changed = git(top, "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=none", "HEAD", "--")
    untracked = untracked_sources(top)
    if commit is None or changed is None or untracked is None:
        raise _unreadable(top)
    differences = []
    for name in changed.split("\0")[:-1]:
        if not (top / name / ".git").exists():
            differences.append((name, _stamp(top / name, is_secret=name in secret_files)))
        elif (inner := _of_checkout(top / name, ())) != (git(top, "rev-parse", f"HEAD:{name}") or "").strip():
            differences.append((name, inner))
    generated = {
        folder
        for folder in {folder for name in untracked for folder in PurePath(name).parents[:-1]}
        if _is_generated(top / folder)
    }
    differences += (
        (name, _stamp(top / name)) for name in untracked if generated.isdisjoint(PurePath(name).parents)
    )
    return commit.strip() + (f"+{_digest(differences)}" if differences else "")


def _source_files(root: Path) -> Iterator[Path]:
    seen = 0
    for name, subfolders, files in os.walk(root):
        folder = Path(name)
        subfolders[:] = (each for each in subfolders if each[0] != "." and not _is_generated(folder / each))
        if (seen := seen + len(files)) > _MOST_FILES:
            raise UnidentifiedCode(f"{root} has over {_MOST_FILES:,} files. Make it a git checkout.")
        for file in files:
            if file.rpartition(".")[2] in SOURCE_SUFFIXES or file in _BUILD_FILES:
                yield folder / file


def _is_generated(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _GENERATED)  # noqa: PTH110 (never raises)


def _stamp(file: Path, *, is_secret: bool = False) -> str:
    try:
        status = file.stat()
        if is_secret or not file.is_file() or status.st_size > _LARGEST_FILE_READ:
            return f"{status.st_size} {status.st_mtime_ns}"
        return f"{status.st_mode & 0o100} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    except OSError as error:
        return str(error.strerror)


def _digest(files: list[tuple[str, str]]) -> str:
    return hashlib.sha256(ascii(sorted(files)).encode()).hexdigest()[:12]


def _unreadable(top: Path) -> UnidentifiedCode:
    return UnidentifiedCode(
        f"git cannot read the checkout {top}. If git is installed and another user owns the folder, run: "
        f"git config --global --add safe.directory {shlex.quote(str(top))}"
    )
