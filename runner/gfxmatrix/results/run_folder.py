"""The folder of a run's reports."""

import fcntl
import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gfxmatrix.errors import UsageError

_BEGUN = ".cells"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def latest_folder(root: Path) -> Path:
    return root / "reports/latest"


def make_folder(root: Path, given: Path | None, run_id: str) -> Path:
    folder = given or root / "reports" / run_id
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"cannot keep reports in {folder}: {error.strerror}. Name another folder with --reports."
        ) from None
    if not given:
        link = folder.with_name(f".{run_id}.link")
        with suppress(OSError):  # some shared file systems have no links
            link.symlink_to(folder.name)
            link.replace(latest_folder(root))
        link.unlink(missing_ok=True)
    return folder


def note_begun_cells(folder: Path, names: Iterable[str]) -> None:
    """So that a cell whose result is lost, or was never written, is missed."""
    with (folder / _BEGUN).open("a") as file:
        file.write("".join(f"{name}\n" for name in names))


def begun_cells(paths: Iterable[Path]) -> list[str]:
    """Of all the runs in and below these folders."""
    lists = (file for path in paths if path.is_dir() for file in path.rglob(_BEGUN))
    return list(dict.fromkeys(name for file in lists for name in file.read_text().split()))


@contextmanager
def claim_cells(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Runs may share a folder, but not a cell in it. A cell is one locked byte of one file."""
    with (folder / ".lock").open("a") as file:
        for name in names:
            offset = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7], "big")
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
            except (BlockingIOError, PermissionError):
                raise UsageError(
                    f"another run is writing {folder / name}. Wait for it, or use other --reports."
                ) from None
        yield
