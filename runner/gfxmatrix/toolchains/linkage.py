"""What a program asks of the dynamic loader."""

import mmap
import struct
from dataclasses import dataclass
from itertools import count
from pathlib import Path

_LOAD, _DYNAMIC, _INTERPRETER = 1, 2, 3
_NEEDED, _STRINGS, _RPATH, _RUNPATH = 1, 5, 15, 29


@dataclass(frozen=True)
class Linkage:
    loader: Path | None = None
    needed: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # Where it looks for libraries first.


def linkage_of(program: Path) -> Linkage:
    """Empty for a script, a library, a static program, and a file that the system will refuse by itself."""
    try:
        with program.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return _read(data) if data[:5] == b"\x7fELF\x02" else Linkage()
    except (OSError, ValueError, KeyError, OverflowError, struct.error):
        return Linkage()


def _read(data: mmap.mmap) -> Linkage:
    def text(start: int) -> str:
        return data[start : data.find(b"\0", start)].decode(errors="surrogateescape")

    table, size, number = struct.unpack_from("<Q14xHH", data, 32)
    segments = [struct.unpack_from("<I4xQQ", data, table + index * size) for index in range(number)]
    offsets = {kind: offset for kind, offset, _ in segments}
    entries = []
    for position in count(offsets[_DYNAMIC], 16):
        if not (entry := struct.unpack_from("<QQ", data, position))[0]:
            break
        entries.append(entry)
    strings = dict(entries)[_STRINGS]
    start, offset = max(
        (start, offset) for kind, offset, start in segments if kind == _LOAD and start <= strings
    )

    def texts(*tags: int) -> tuple[str, ...]:
        return tuple(text(strings - start + offset + value) for tag, value in entries if tag in tags)

    folders = tuple(folder for each in texts(_RPATH, _RUNPATH) for folder in each.split(":") if folder)
    return Linkage(Path(text(offsets[_INTERPRETER])), texts(_NEEDED), folders)
