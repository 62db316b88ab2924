"""The cell that this pytest process runs in, as the runner describes it."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import starmap
from pathlib import Path

from gfxmatrix.contract import wire
from gfxmatrix.contract.description import CellDescription, Description
from gfxmatrix.contract.variables import CELL_VARIABLE
from gfxmatrix.matrix.dtypes import DTYPES, NO_DTYPE, DType, parse_dtype
from gfxmatrix.matrix.own_dtypes import own_dtype

on_asked: list[Callable[[], None]] = []
"""Each is called whenever someone asks for the cell."""


class RunningCell(CellDescription):
    @property
    def dtype(self) -> DType:
        return parse_dtype(self.dtype_name, own_dtypes()) if self.dtype_name else NO_DTYPE


@cache
def description() -> Description | None:
    """None in a pytest run that neither `gfxmatrix run` nor `gfxmatrix shell` started."""
    path = os.environ.get(CELL_VARIABLE)
    return wire.read(Description, json.loads(Path(path).read_bytes())) if path else None


def current_cell() -> RunningCell | None:
    for listener in on_asked:
        listener()
    return _running_cell()


def forget() -> None:
    """For a process that has been given to another cell of the same matrix."""
    description.cache_clear()
    _running_cell.cache_clear()
    description()  # now, before a test can clear the variables


@cache
def _running_cell() -> RunningCell | None:
    return RunningCell(**vars(described.cell)) if (described := description()) else None


@cache
def own_dtypes() -> tuple[DType, ...]:
    """Those that the matrix file defines or changes."""
    described = description()
    return tuple(starmap(own_dtype, described.cell.own_dtypes.items())) if described else ()


@cache
def known_dtypes() -> Mapping[str, DType]:
    """By name, the project's own first."""
    own = {dtype.name: dtype for dtype in own_dtypes()}
    return own | {name: dtype for name, dtype in DTYPES.items() if name not in own}


def spelt_dtypes(words: Iterable[str]) -> tuple[str, ...]:
    """The names of the dtypes among them."""
    names = _names_by_spelling()
    return tuple(dict.fromkeys(names[word] for word in words if word in names))


@cache
def _names_by_spelling() -> Mapping[str, str]:
    return {each: dtype.name for dtype in (*DTYPES.values(), *own_dtypes()) for each in dtype.spellings}
