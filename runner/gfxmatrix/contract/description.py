"""The file that tells a pytest process which cell it runs in, and which tests belong there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gfxmatrix.contract.places import Place
from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.contract.vendors import Vendor


@dataclass(frozen=True, kw_only=True)
class CellDescription:
    name: str
    toolchain: str
    vendor: Vendor
    arch: str
    dtype_name: str
    """Empty in a matrix without that axis."""
    own_dtypes: Mapping[str, Mapping[str, Any]]
    """The matrix file's [dtypes.NAME] tables."""
    wavefront: int
    ran_on: Place
    tier: str | None
    seed: int
    drawn_seed: int | None = None
    """Set where no seed was given: a number for this run alone."""
    axes: Mapping[str, str]
    root: Path
    build_dir: Path | None
    toolchain_root: Path | None
    """None also where the toolchain is the system's own, in /usr."""
    library: Path | None
    exit_timeout: float
    facts: Mapping[str, str]
    """Everything that a rule can match, but for `test`."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What decides which of a suite's tests belong to the cell."""

    rules: Sequence[Mapping[str, Any]]
    """As the matrix file has them; `Rule.from_json` checks and reads one."""
    choices: Mapping[str, Sequence[str]]
    tiers: Sequence[str] | None
    """The tiers whose marked tests run; None when no tier is chosen, and all do."""
    tier_tests: Sequence[str]
    split_dtypes: Sequence[str] | None
    """With split_by_dtype: the dtypes that share the suite. The first also takes tests with no dtype."""
    arch_dtypes: Sequence[str]
    """With split_by_dtype: those that have a cell on this toolchain and arch."""
    matrix_dtypes: Sequence[str]
    ignore_rules: bool
    try_own_skips: str | None = None
    """Run what the suite itself would skip, with a reason that has this text."""
    suite_paths: Mapping[str, Sequence[str]]
    """In `gfxmatrix shell`, a test's file tells its suite."""


@dataclass(frozen=True, kw_only=True)
class SuiteDescription:
    kind: SuiteKind
    target: Sequence[str]
    args: Sequence[str]
    kept_gpu_memory: float = 1
    """The share that its tests may leave allocated."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What narrows the suite in this run."""

    options: Sequence[str]
    """The user's, with which pytest's command line ends."""
    paths: Sequence[str]
    folder: Path
    """Where the user typed them."""
    tier_markers: str


@dataclass(frozen=True, kw_only=True)
class Description:
    cell: CellDescription
    selection: Selection
    request: Request
    suite: SuiteDescription | None
    """None in `gfxmatrix shell` where any suite may run."""
