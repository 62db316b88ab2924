"""What a test's id says: its function, and the dtype among its parameters."""

import re
from functools import cache

from gfxmatrix.matrix.dtypes import DTYPES


def function_of(test_id: str) -> str:
    """`tests/a.py::test_x` for `tests/a.py::test_x[3]`, and `bin::Sum.Large` for `bin::Sum/2.Large/0`."""
    file, separator, name = test_id.partition("::")
    if "[" in name:
        return f"{file}::{name.partition('[')[0]}"
    return f"{file}{separator}{re.sub(r'/[0-9]+(?=[.]|$)', '', name)}" if "/" in name else test_id


def short_name(test_id: str) -> str:
    return test_id.partition("::")[2] or test_id


def natural_order(name: str) -> str:
    """A key that puts rocm6.10 after rocm6.4, and gfx1100 after gfx90a."""
    return re.sub(r"(?<=gfx)[0-9a-f]+|[0-9]+", lambda number: number[0].zfill(9), name)


def for_dtype(test_id: str, own: str, other: str) -> str:
    """The id that the same case has in another dtype's cell: `test_x[fp16]` is `test_x[fp32]` there."""
    if own == other or own not in DTYPES or other not in DTYPES:
        return test_id
    names = {DTYPES[own].long_name: DTYPES[other].long_name, own: other}
    return _spellings(own).sub(lambda found: names[found[0]], test_id)


@cache
def _spellings(dtype: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{dtype}|{DTYPES[dtype].long_name})(?![A-Za-z0-9])")
