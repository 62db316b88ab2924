"""Find stored results: files, cell and run folders, folders of downloaded artifacts, and zips."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.store import JOURNAL_FILE, RESULT_FILE, decode_result, kept_aside, read_cell

MAX_UNPACKED_BYTES = 2**30


@dataclass(frozen=True)
class Source:
    """One cell's result, which is read anew each time so that many need not be in memory at once."""

    folder: Path
    """The cell's folder, or the zip that holds it."""
    read: Callable[[], CellResult]


def read_results(paths: Iterable[Path]) -> Iterator[CellResult]:
    return (source.read() for source in find_sources(paths))


def find_sources(paths: Iterable[Path], *, allow_empty: bool = False) -> list[Source]:
    sources: list[Source] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist. Name a run's folder, a result.json or a zip of them.")
        found = list(_in_folder(path) if path.is_dir() else _in_file(path))
        if not found and not allow_empty:
            raise UsageError(f"{path} holds no {RESULT_FILE}. Name a folder that `gfxmatrix run` wrote.")
        sources += found
    return sources


def _in_folder(top: Path) -> Iterator[Source]:
    # reports/latest moves on, so commands must name its target. Below the top it would count a run twice.
    for name, subfolders, files in os.walk(top.resolve() if top.is_symlink() else top):
        folder = Path(name)
        subfolders.sort()
        if RESULT_FILE in files or JOURNAL_FILE in files:
            subfolders.clear()
            yield from (Source(each, partial(read_cell, each)) for each in (folder, *kept_aside(folder)))
        else:
            for archive in sorted(file for file in files if file.lower().endswith(".zip")):
                yield from _in_zip(folder / archive)


def _in_file(path: Path) -> Iterator[Source]:
    if path.suffix.lower() == ".zip":
        yield from _in_zip(path)
    elif path.name == JOURNAL_FILE:
        yield Source(path.parent, partial(read_cell, path.parent))
    else:
        yield Source(path.parent, lambda: decode_result(path.read_bytes(), str(path)))


def _in_zip(archive: Path) -> Iterator[Source]:
    try:
        with ZipFile(archive) as opened:
            members = opened.infolist()
    except BadZipFile as error:
        raise UsageError(f"{archive} is not a whole zip file ({error}). Download it again.") from None
    chosen = {
        PurePosixPath(member.filename).parent: member
        for name in (JOURNAL_FILE, RESULT_FILE)  # The later one wins.
        for member in members
        if PurePosixPath(member.filename).name == name
    }
    for _, member in sorted(chosen.items()):
        if member.file_size > MAX_UNPACKED_BYTES:
            raise UsageError(f"{archive}: {member.filename} unpacks to more than the limit of 1 GiB.")
        yield Source(archive, partial(_read_member, archive, member.filename))


def _read_member(archive: Path, name: str) -> CellResult:
    try:
        with ZipFile(archive) as opened:
            data = opened.read(name)
    except (BadZipFile, zlib.error, RuntimeError) as error:
        raise UsageError(f"{archive}: cannot unpack {name} ({error}). Download it again.") from None
    if name.endswith(RESULT_FILE):
        return decode_result(data, f"{archive}: {name}")
    with TemporaryDirectory() as scratch:
        Path(scratch, JOURNAL_FILE).write_bytes(data)
        return read_cell(Path(scratch))
