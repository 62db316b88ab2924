"""The toolchains in the user's cache. A folder counts only once its receipt, written last, is there."""

import shutil
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock
from platformdirs import user_cache_path

from gfxmatrix.errors import UsageError

_RECEIPT = "gfxmatrix-receipt.json"


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    suites: tuple[str, ...]
    packages: tuple[str, ...]

    @property
    def origin(self) -> str:
        return f"cache (Debian {' + '.join(self.suites)})"


def cache_folder(name: str) -> Path:
    return user_cache_path("gfxmatrix") / name


def lock_for(folder: Path) -> BaseFileLock:
    """The lock lies beside the folder, so that it outlives the folder's removal."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.with_name(f"{folder.name}.lock"))


def receipt_of(root: Path) -> Receipt | None:
    try:
        return msgspec.json.decode((root / _RECEIPT).read_bytes(), type=Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def commit(root: Path, receipt: Receipt) -> None:
    (root / _RECEIPT).write_bytes(msgspec.json.format(msgspec.json.encode(receipt)))


def stored_roots() -> dict[Path, Receipt]:
    folders = sorted(cache_folder("toolchains").glob("*/"), reverse=True)
    return {root: receipt for root in folders if (receipt := receipt_of(root))}


def remove(name: str) -> Path:
    root = cache_folder("toolchains") / name
    if not root.is_dir():
        held = ", ".join(each.name for each in stored_roots()) or "nothing"
        raise UsageError(
            f"{name} was not installed by gfxmatrix, so it is left alone. The cache holds {held}."
        )
    with lock_for(root):
        (root / _RECEIPT).unlink(missing_ok=True)
        shutil.rmtree(root, ignore_errors=True)
    return root
