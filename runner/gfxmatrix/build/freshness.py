"""Remember the files that a build read, to know at once that nothing changed and to see what ninja cannot.

ninja asks only whether an input is newer than its output. That misses a file restored with an older
date (tar, rsync, cp -p), and a new header that hides another or that `__has_include` finds.
"""

import os
import shutil
import time
from pathlib import Path

import msgspec

from gfxmatrix.build.lookup import Lookup

_KEEP_SECONDS = 7 * 24 * 3600
_ABSENT = "absent"
_UNSURE = "changed during the build"


class Snapshot(msgspec.Struct, kw_only=True):
    inputs: dict[str, list[str]] = {}  # By object file.
    stamps: dict[str, str] = {}  # By input.
    lookup: Lookup | None = None
    findable: list[str] = []
    plan: str = ""  # With `library`, set only after a build that succeeded.
    library: str = ""

    @classmethod
    def load(cls, file: Path) -> "Snapshot":
        try:
            return msgspec.json.decode(file.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()

    @classmethod
    def take(cls, root: Path, inputs: dict[str, list[str]], lookup: Lookup, started: int) -> "Snapshot":
        """`started` is when the build began, by the disk's clock."""
        paths = {path for each in inputs.values() for path in each}
        stamps = {path: _stamp(root, path, started) for path in paths}
        findable = lookup.findable(root)
        # One that appeared during the build may have come too late for it.
        settled = [path for path in findable if _stamp(root, path, started) != _UNSURE]
        return cls(inputs=inputs, stamps=stamps, lookup=lookup, findable=settled)

    def save(self, file: Path) -> None:
        file.write_bytes(msgspec.json.encode(self))

    def stale_objects(self, root: Path) -> list[str]:
        if not self.lookup or self.lookup.findable(root) != self.findable:
            return list(self.inputs)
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


def _stamp(root: Path, path: str, started: int | None = None) -> str:
    try:
        status = os.stat(os.path.join(root, path))  # noqa: PTH116, PTH118 - pathlib would triple a null build
    except OSError:
        return _ABSENT
    if started is not None and status.st_ctime_ns > started:
        return _UNSURE
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
