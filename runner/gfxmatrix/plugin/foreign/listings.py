"""Lists of a binary's cases, kept so that a binary that is slow to start need not start just to give one.

No key can cover all that a binary reads. So a list that a cell did not make itself is only borrowed, until
running the binary confirms it. At the suite's end the supervisor has the unconfirmed ones made afresh.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gfxmatrix.contract.description import CellDescription
from gfxmatrix.contract.variables import CELL_VARIABLE
from gfxmatrix.plugin.foreign.invocation import Invocation

_KEPT_SECONDS = 14 * 24 * 3600
_BORROWED, _CONFIRMED, _REFUTED, _AFRESH = ".borrowed", ".confirmed", ".refuted", "afresh"
# They differ between the workers, cells or runs that could share a list.
_VOLATILE = ("GFXMATRIX_", "PYTEST_", "OMP_NUM_THREADS", "TMPDIR", "PYTHONHASHSEED", "SHLVL", "OLDPWD", "_")


class Listing:
    def __init__(self, invocation: Invocation, cell: CellDescription) -> None:
        key = _key(invocation, cell)
        self._own = _suite_folder(os.environ) / key
        self._kept = cell.root / ".gfxmatrix/listings" / key
        self._borrowed = self._own.with_suffix(_BORROWED)

    def read(self, make: Callable[[], str], *, may_borrow: bool) -> str:
        """All the processes of one cell's suite get the same text."""
        self._own.parent.mkdir(exist_ok=True)
        with _locked(self._own):
            if not self._own.exists():
                may_borrow &= not self._own.with_name(_AFRESH).exists()
                _write(self._own, self._borrow_or(make) if may_borrow else self._keep(make()))
        return self._own.read_text()

    @property
    def is_borrowed(self) -> bool:
        return self._borrowed.exists()

    @property
    def is_unconfirmed(self) -> bool:
        return _is_unconfirmed(self._own)

    def confirm(self) -> None:
        """The binary has no case that the list lacks."""
        self._own.with_suffix(_CONFIRMED).touch()

    def refute(self) -> None:
        """It lacks a listed one. Another worker's confirmation does not undo that."""
        self._own.with_suffix(_REFUTED).touch()

    def _borrow_or(self, make: Callable[[], str]) -> str:
        with _locked(self._kept):  # Cells that start together wait for one list.
            with suppress(OSError):
                text = self._kept.read_text()
                self._borrowed.touch()
                return text
            return self._keep(make())

    def _keep(self, text: str) -> str:
        with suppress(OSError):  # The project's folder may be read-only.
            self._kept.parent.mkdir(parents=True, exist_ok=True)
            for old in self._kept.parent.iterdir():
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink()
            self._kept.with_name(".gitignore").write_text("*\n")
            _write(self._kept, text)
        return text


def drop_unconfirmed(variables: Mapping[str, str]) -> bool:
    """For the supervisor, between rounds. If there was any, the suite must be collected again."""
    folder = _suite_folder(variables)
    marks = list(filter(_is_unconfirmed, folder.glob(f"*{_BORROWED}")))
    for mark in marks:
        (folder / _AFRESH).touch()
        mark.with_suffix("").unlink(missing_ok=True)
        mark.unlink()
    return bool(marks)


def _is_unconfirmed(listing: Path) -> bool:
    borrowed, confirmed, refuted = (
        listing.with_suffix(mark).exists() for mark in (_BORROWED, _CONFIRMED, _REFUTED)
    )
    return borrowed and (refuted or not confirmed)


def _suite_folder(variables: Mapping[str, str]) -> Path:
    return Path(f"{variables[CELL_VARIABLE]}.listings")


def _key(invocation: Invocation, cell: CellDescription) -> str:
    variables = [
        (name, value)
        for name, value in sorted(invocation.variables().items())
        if not name.startswith(_VOLATILE) and not name.endswith("_VISIBLE_DEVICES")
    ]
    files = [_stamp(invocation.cwd / word.rpartition("=")[2]) for word in invocation.argv]
    facts = (invocation.argv, invocation.cwd, files, variables, cell.toolchain, cell.arch, cell.ran_on)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_ctime_ns) if os.path.isfile(path) else None  # noqa: PTH113


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(text)
    draft.replace(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Where no lock can be had, the work is merely done twice."""
    lock = None
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_suffix(".lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if lock:
            lock.close()
