"""What a program or a shared library holds, and what it asks of the dynamic loader."""

import os
import struct
from pathlib import Path

_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_FILE_HEADER = struct.Struct(
    "<40xQ12xHH"
)  # where the sections' headers lie, their count, that of their names
_SECTION_HEADER = struct.Struct("<I20xQQ24x")  # name, offset, size
_DT_NEEDED, _DT_RPATH, _DT_RUNPATH = 1, 15, 29


class Binary:
    def __init__(self, path: Path) -> None:
        """A file that is not 64-bit ELF, or is cut short, is a ValueError."""
        self.path = path
        head = self._read(0, _FILE_HEADER.size)
        if not head.startswith(_ELF64_LITTLE_ENDIAN):
            raise ValueError(f"{path} is no program or library")
        try:
            start, count, names_index = _FILE_HEADER.unpack(head)
            headers = list(_SECTION_HEADER.iter_unpack(self._read(start, count * _SECTION_HEADER.size)))
            names = self._read(*headers[names_index][1:])
        except (struct.error, IndexError) as error:
            raise ValueError(f"{path} has no table of sections") from error
        self._sections = {_text_at(names, name): (offset, size) for name, offset, size in headers}

    @property
    def loader(self) -> Path | None:
        """Only a program has one."""
        return Path(_text_at(name, 0)) if (name := self.section(".interp")) else None

    @property
    def needed(self) -> list[str]:
        return self._dynamic(_DT_NEEDED)

    @property
    def search_path(self) -> list[str]:
        return [
            folder for each in self._dynamic(_DT_RPATH, _DT_RUNPATH) for folder in each.split(":") if folder
        ]

    def section(self, name: str, most: int | None = None) -> bytes:
        offset, size = self._sections.get(name, (0, 0))
        return self._read(offset, min(size, most or size))

    def _dynamic(self, *tags: int) -> list[str]:
        entries, texts = struct.iter_unpack("<qQ", self.section(".dynamic")), self.section(".dynstr")
        return [_text_at(texts, value) for tag, value in entries if tag in tags]

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)


def as_program(path: Path) -> Binary | None:
    """None for a script, a library and a static program."""
    try:
        binary = Binary(path)
        return binary if binary.loader else None
    except (ValueError, OSError):
        return None


def _text_at(table: bytes, offset: int) -> str:
    return os.fsdecode(table[offset : table.find(b"\0", offset)])
