"""A cell's folder: result.json once the cell has ended, its journal until then, and earlier results."""

from contextlib import suppress
from pathlib import Path

import msgspec

from gfxmatrix.errors import UsageError
from gfxmatrix.results.journal import replay
from gfxmatrix.results.model import FORMAT, CellResult

RESULT_FILE = "result.json"
JUNIT_FILE = "junit.xml"
JOURNAL_FILE = "journal.jsonl"
_EARLIER = "earlier"


class _Versioned(msgspec.Struct):
    format: int


def read_cell(folder: Path) -> CellResult:
    result = folder / RESULT_FILE
    if not result.exists():
        with suppress(FileNotFoundError):  # the cell has just ended
            return replay(folder / JOURNAL_FILE)
    return decode_result(result.read_bytes(), str(result))


def decode_result(data: bytes, where: str) -> CellResult:
    try:
        text = data.decode("utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise UsageError(
                f"{where} has format {found}, and this release reads up to {FORMAT}. Upgrade gfxmatrix."
            )
        return msgspec.json.decode(text, type=CellResult)
    except ValueError as error:
        raise UsageError(f"{where} is not a gfxmatrix result: {error}") from None


def write_result(folder: Path, result: CellResult) -> None:
    write_whole(folder / RESULT_FILE, msgspec.json.encode(result) + b"\n")


def aside_folder(folder: Path, result: CellResult) -> Path:
    """Where an earlier result stays until a run replaces it."""
    return folder / _EARLIER / f"{result.started:.6f}"


def kept_aside(folder: Path) -> list[Path]:
    return sorted(file.parent for file in folder.glob(f"{_EARLIER}/*/{RESULT_FILE}"))


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    try:
        unfinished.write_bytes(data)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
