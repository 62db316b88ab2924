"""What names say: a test's function and dtype, and a cell's place in the matrix."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gfxmatrix.matrix.dtypes import DTYPES


class CellName(NamedTuple):
    toolchain: str
    arch: str
    dtype: str
    extra: str


def split_cell(name: str, *, has_dtype: bool = True) -> CellName:
    toolchain, arch, rest = [*name.split("-", 2), "", ""][:3]
    dtype, _, extra = rest.partition("-") if has_dtype else ("", "", rest)
    return CellName(toolchain, arch, dtype, extra)


def dtype_order(dtype: str) -> tuple[int, str]:
    return list(DTYPES).index(dtype) if dtype in DTYPES else len(DTYPES), dtype


def function_of(test_id: str) -> str:
    """`tests/a.py::test_x` for `tests/a.py::test_x[3]`, and `bin::Sum.Large` for `bin::Sum/2.Large/0`."""
    file, separator, name = test_id.partition("::")
    if "[" in name:
        return f"{file}::{name.partition('[')[0]}"
    return f"{file}{separator}{re.sub(r'/[0-9]+(?=[.]|$)', '', name)}" if "/" in name else test_id


def file_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def short_name(test_id: str) -> str:
    return test_id.partition("::")[2] or test_id


def natural_order(name: str) -> str:
    """A key that puts rocm6.10 after rocm6.4, and gfx1100 after gfx90a."""
    return re.sub(r"(?<=gfx)[0-9a-f]+|[0-9]+", lambda number: number[0].zfill(9), name)


def in_other_dtypes(test_id: str, own: str) -> Iterator[tuple[str, str]]:
    """Each other dtype, and the id that the case has there: `test_x[fp16]` is `test_x[fp32]` in fp32."""
    if own not in DTYPES or not _spellings(own).search(test_id):
        return
    parts = _spellings(own).split(test_id)
    spellings = parts[1::2]
    for other in DTYPES.values():
        parts[1::2] = [other.name if spelling == own else other.long_name for spelling in spellings]
        yield other.name, "".join(parts)


@cache
def _spellings(dtype: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])({dtype}|{DTYPES[dtype].long_name})(?![A-Za-z0-9])")
