"""Remember the files that a build read, to know at once that nothing changed and to see what ninja cannot.

ninja asks only whether an input is newer than its output. That misses a file restored with an older
date (tar, rsync, cp -p), and a new header that hides another further along the include path.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

_KEEP_SECONDS = 7 * 24 * 3600
_ABSENT = "absent"
_UNSURE = "changed during the build"


class Snapshot(msgspec.Struct, kw_only=True):
    inputs: dict[str, list[str]] = {}  # By object file.
    stamps: dict[str, str] = {}  # By input.
    plan: str = ""  # With `library`, set only after a build that succeeded.
    library: str = ""

    @classmethod
    def load(cls, file: Path) -> "Snapshot":
        try:
            return msgspec.json.decode(file.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()

    @classmethod
    def take(
        cls, root: Path, inputs: Mapping[str, list[str]], searched: Iterable[str], started: int
    ) -> "Snapshot":
        """`searched` are the include folders, and `started` is when the build began, by the disk's clock."""
        folders = {os.path.normpath(folder) for folder in searched}
        watched = {output: [*paths, *_rivals(paths, folders)] for output, paths in inputs.items()}
        stamps = {path: _stamp(root, path, started) for paths in watched.values() for path in set(paths)}
        return cls(inputs=watched, stamps=stamps)

    def save(self, file: Path) -> None:
        file.write_bytes(msgspec.json.encode(self))

    def stale_objects(self, root: Path) -> list[str]:
        changed = {path for path, stamp in self.stamps.items() if _stamp(root, path) != stamp}
        return [output for output, paths in self.inputs.items() if not changed.isdisjoint(paths)]

    def project_files(self) -> list[str]:
        """The inputs inside the project, which alone have relative paths."""
        return sorted(
            path for path, stamp in self.stamps.items() if stamp != _ABSENT and not path.startswith("/")
        )


def keep_recent(current: Path) -> None:
    """Removes the siblings of `current` that no run can still be using."""
    os.utime(current)
    for older in current.parent.iterdir():
        if older.stat().st_mtime < time.time() - _KEEP_SECONDS:
            shutil.rmtree(older) if older.is_dir() else older.unlink()


def _rivals(paths: list[str], folders: set[str]) -> list[str]:
    """Where a file would have to appear to be found instead of one of `paths`."""
    own = [Path(path) for path in paths if not path.startswith("/")]
    folders = folders | {str(path.parent) for path in own}
    names = {path.relative_to(folder) for path in own for folder in folders if path.is_relative_to(folder)}
    return sorted({str(folder / name) for name in names for folder in folders} - set(paths))


def _stamp(root: Path, path: str, started: int | None = None) -> str:
    try:
        status = os.stat(os.path.join(root, path))  # noqa: PTH116, PTH118 - pathlib would triple a null build
    except OSError:
        return _ABSENT
    if started is not None and status.st_ctime_ns > started:
        return _UNSURE
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
