"""The sparse matrices that cases name: Matrix Market files in a folder, or synthetic stand-ins for them."""

import codecs
import csv
import glob
import gzip
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gfxmatrix.errors import UsageError

SUFFIXES = (".mtx", ".mtx.gz")
SHAPES_FILE = "shapes.csv"
_SHAPE_COLUMNS = ("name", "rows", "cols", "nonzeros")
_LONGEST_HEADER = 2**20
_COMMENT = re.compile(rb"^[ \t]*%.*\n", re.MULTILINE)
_NUMBER = rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)"
_WHOLE = rb"[-+]?\d+"
_VALUES = {b"pattern": [], b"complex": [_NUMBER] * 2, b"integer": [_WHOLE + rb"(?:\.0*)?"]}


def matching_names(folder: Path, pattern: str) -> list[str]:
    """The matrices that a subfolder or a glob stands for, as paths relative to `folder` without a suffix."""
    if (folder / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/*"
    files = glob.glob(pattern, root_dir=folder)  # noqa: PTH207 (Path.glob refuses absolute patterns)
    return sorted(
        {file.removesuffix(suffix) for file in files for suffix in SUFFIXES if file.endswith(suffix)}
    )


@dataclass(frozen=True)
class MatrixFile:
    name: str
    path: Path

    def size(self) -> tuple[int, int, int]:
        """Rows, columns, and at least as many entries as the matrix has, from the header alone."""
        from scipy.io import mminfo

        rows, columns, entries, _, _, symmetry = self._read(mminfo, _LONGEST_HEADER)
        return rows, columns, entries if symmetry == "general" else 2 * entries

    def load(self) -> Any:
        """A scipy CSR array, with both triangles of a symmetric file."""
        from scipy.io import mmread
        from scipy.sparse import csr_array

        return csr_array(self._read(partial(mmread, spmatrix=False)))

    def _read(self, reader: Callable[[Any], Any], length: int = -1) -> Any:
        opener: Any = gzip.open if self.path.suffix == ".gz" else open
        try:
            with opener(self.path, "rb") as file:
                return reader(io.BytesIO(_standard_form(file.read(length), is_whole=length < 0)))
        except (OSError, ValueError, OverflowError, MemoryError, EOFError, zlib.error) as error:
            raise UsageError(f"{self.path}: not a Matrix Market file: {error}") from None


def _standard_form(saved: bytes, *, is_whole: bool) -> bytes:
    """scipy reads a number as far as it can and drops the rest of the line, so `0.15D+01` would be 0.15."""
    # scipy 1.17 crashes on a last line that ends in a space.
    banner, _, rest = (saved.removeprefix(codecs.BOM_UTF8).lstrip().lower() + b"\n").partition(b"\n")
    name, *kind = banner.split() or [b""]
    if name.lstrip(b"%") != b"matrixmarket" or len(kind) < 3:
        raise ValueError("its first line is not one such as '%%MatrixMarket matrix coordinate real general'")
    sizes, _, entries = _COMMENT.sub(b"", rest).lstrip().partition(b"\n")
    if is_whole:
        entries = entries.replace(b"d", b"e")  # Fortran's exponent
        fields = [_WHOLE] * (2 if kind[1] == b"coordinate" else 0) + _VALUES.get(kind[2], [_NUMBER])
        other_line = rb"^(?![ \t]*(?:%b)?[ \t\r]*$).*" % rb"[ \t]+".join(fields)
        if found := re.search(other_line, entries, re.MULTILINE):
            line, field = (each.decode(errors="replace") for each in (found[0].strip()[:80], kind[2]))
            raise ValueError(f"{line!r} is not an entry of this {field} matrix")
        entries = entries.replace(b"+", b"")
    return b"%%%%MatrixMarket %b\n%b\n%b" % (b" ".join(kind), sizes, entries)


@dataclass(frozen=True)
class StandIn:
    """Has the named matrix's shape and number of entries, and none of its structure."""

    name: str
    rows: int
    columns: int
    entries: int

    def size(self) -> tuple[int, int, int]:
        return self.rows, self.columns, self.entries

    def load(self) -> Any:
        """A scipy CSR array of ones at uniformly random places, the same on every call."""
        import numpy as np
        from scipy.sparse import csr_array

        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        places = np.sort(rng.choice(self.rows * self.columns, self.entries, replace=False, shuffle=False))
        offsets = np.searchsorted(places, np.arange(self.rows + 1) * self.columns)
        indices = places % max(self.columns, 1)
        return csr_array((np.ones(self.entries), indices, offsets), shape=(self.rows, self.columns))


@dataclass(frozen=True)
class MatrixFolder:
    path: Path

    def find(self, name: str) -> MatrixFile | None:
        files = (self.path / f"{name}{suffix}" for suffix in (*SUFFIXES, ""))
        return next((MatrixFile(name, file) for file in files if file.is_file()), None)

    def stand_in(self, name: str) -> StandIn | None:
        return self._stand_ins.get(name)

    @cached_property
    def _stand_ins(self) -> dict[str, StandIn]:
        table = self.path / SHAPES_FILE
        if not table.is_file():
            return {}
        lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        rows = [(number, [cell.strip() for cell in row]) for number, row in enumerate(csv.reader(lines), 1)]
        (_, header), *body = [(number, row) for number, row in rows if any(row)] or [(1, [])]
        header = [name.lower() for name in header]
        if missing := [name for name in _SHAPE_COLUMNS if name not in header]:
            raise UsageError(
                f"{table}: the first line lacks {', '.join(missing)}. Separate columns by commas."
            )
        shapes = (
            _stand_in(dict(zip(header, row, strict=False)), f"{table}:{number}") for number, row in body
        )
        return {shape.name: shape for shape in shapes}


def _stand_in(row: dict[str, str], place: str) -> StandIn:
    sizes = []
    for column in ("rows", "cols", "stored_entries" if row.get("stored_entries") else "nonzeros"):
        if not (text := row.get(column, "")).isdecimal():
            raise UsageError(f"{place}: {column} must be written in digits, not as {text!r}")
        sizes.append(int(text))
    rows, columns, entries = sizes
    if not entries <= rows * columns < 2**63:
        raise UsageError(f"{place}: cannot make a matrix of {rows:,} × {columns:,} with {entries:,} entries")
    return StandIn(row.get("name", ""), rows, columns, entries)
