"""The cell that this pytest process runs in, as the runner describes it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from gfxmatrix.contract.variables import CELL_VARIABLE
from gfxmatrix.matrix.dtypes import DTYPES, DType
from gfxmatrix.matrix.rules import Rule


@dataclass(frozen=True, kw_only=True)
class RunningCell:
    name: str
    toolchain: str
    arch: str
    dtype: DType
    wavefront: int
    ran_on: str
    tier: str | None
    seed: int
    axes: Mapping[str, str]
    root: Path
    build_dir: Path | None
    library: Path | None
    exit_timeout: float
    facts: Mapping[str, str]
    """Everything that a rule can match, but for `test`."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What decides which of a suite's tests belong to the cell."""

    rules: Sequence[Rule]
    choices: Mapping[str, Sequence[str]]
    tiers: Sequence[str] | None
    """The tiers whose marked tests run; None when no tier is chosen, and all do."""
    tier_tests: Sequence[str]
    paths: Sequence[str]
    split_dtypes: Sequence[str] | None
    """With split_by_dtype: the dtypes that share the suite. The first also takes tests with no dtype."""
    arch_dtypes: Sequence[str]
    """With split_by_dtype: those that have a cell on this toolchain and arch."""
    matrix_dtypes: Sequence[str]
    ignore_rules: bool


@cache
def description() -> Mapping[str, Any]:
    path = os.environ.get(CELL_VARIABLE)
    return json.loads(Path(path).read_bytes()) if path else {}


@cache
def current_cell() -> RunningCell | None:
    """None in a pytest run that neither `gfxmatrix run` nor `gfxmatrix shell` started."""
    if not (values := description().get("cell")):
        return None
    paths = {key: values[key] and Path(values[key]) for key in ("root", "build_dir", "library")}
    return RunningCell(**values | paths | {"dtype": DTYPES[values["dtype"]]})


def current_selection() -> Selection:
    values = description()["selection"]
    return Selection(
        **values | {"rules": [Rule.from_json(rule, values["choices"]) for rule in values["rules"]]}
    )
