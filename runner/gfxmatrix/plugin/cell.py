"""The cell that this pytest process runs in, as the runner describes it."""

import json
import os
from functools import cache
from pathlib import Path

from gfxmatrix.contract import wire
from gfxmatrix.contract.description import CellDescription, Description
from gfxmatrix.contract.variables import CELL_VARIABLE
from gfxmatrix.matrix.dtypes import CELL_DTYPES, DType


class RunningCell(CellDescription):
    @property
    def dtype(self) -> DType:
        return CELL_DTYPES[self.dtype_name]


@cache
def description() -> Description | None:
    """None in a pytest run that neither `gfxmatrix run` nor `gfxmatrix shell` started."""
    path = os.environ.get(CELL_VARIABLE)
    return wire.read(Description, json.loads(Path(path).read_bytes())) if path else None


@cache
def current_cell() -> RunningCell | None:
    return RunningCell(**vars(described.cell)) if (described := description()) else None
