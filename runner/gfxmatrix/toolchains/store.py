"""The toolchains in the user's cache. A folder counts only once its receipt, written last, is there."""

import shutil
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from gfxmatrix.errors import UsageError
from gfxmatrix.processes.locks import lock_beside

_RECEIPT = "gfxmatrix-receipt.json"


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    suites: tuple[str, ...]
    packages: tuple[str, ...]
    has_hipcc: bool = False
    """Release 0.1.0 left hipcc as Debian packs it, in which form it cannot start here."""

    @property
    def package_names(self) -> set[str]:
        return {each.partition("_")[0] for each in self.packages}

    @property
    def origin(self) -> str:
        return f"cache (Debian {' + '.join(self.suites)})"


def cache_folder(name: str) -> Path:
    return user_cache_path("gfxmatrix") / name


def receipt_of(root: Path) -> Receipt | None:
    try:
        return msgspec.json.decode((root / _RECEIPT).read_bytes(), type=Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def lacks_hipcc(root: Path) -> bool:
    """Whether it is a cached toolchain that `toolchain install` would bring up to date."""
    receipt = receipt_of(root)
    return bool(receipt and not receipt.has_hipcc)


def commit(root: Path, receipt: Receipt) -> None:
    (draft := root / f"{_RECEIPT}.new").write_bytes(msgspec.json.format(msgspec.json.encode(receipt)))
    draft.replace(root / _RECEIPT)


def release_file(root: Path) -> Path:
    """Where AMD's own installations state their ROCm release too."""
    return root / ".info/version"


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
    with lock_beside(root):
        (root / _RECEIPT).unlink(missing_ok=True)
        shutil.rmtree(root, ignore_errors=True)
    return root
