"""What a front end can ask of a run."""

import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.owed import Requirement

TestKey = tuple[str, str]
"""A suite's name and a test's id."""
Chooser = Callable[[str, str, Sequence[str]], Sequence[str]]
"""Given a cell's name, a suite's name and its collected ids: the ids to run, in the order to run them."""


@dataclass(frozen=True, kw_only=True)
class Sequel:
    """What `resume` or `last_failed` has found in an earlier run."""

    folder: Path
    is_resumed: bool
    earlier: Mapping[str, CellResult]
    """By cell, the result whose work this run takes over."""
    others: Sequence[CellResult]
    """A resumed run's finished cells, or the failed ones that a rerun leaves alone."""
    run_ids: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    names: Sequence[str] = ()
    tier: str | None = None
    reports: Path | None = None
    pytest_args: Sequence[str] = ()
    require: frozenset[Requirement] = frozenset()
    workers: int | None = None
    jobs: int | None = None
    """How many processes may be busy at once; by default, one per CPU."""
    retries: int | None = None
    repeat: int = 1
    max_failures: int | None = None
    strict: bool = False
    sanitize: bool | None = None
    """None leaves it to the tier and the matrix."""
    seed: int | None = None
    drawn_seed: int | None = None
    """Stands in where no seed is given; see `CellResult.drawn_seed`."""
    resume: bool = False
    last_failed: bool = False
    sequel: Sequel | None = None
    run_id: str = ""
    """By default, a new one."""
    build_only: bool = False
    prebuilt: Path | None = None
    """A folder from `gfxmatrix build --export`, used instead of compiling."""
    shard: tuple[int, int] | None = None
    """Names the report folder, and lets an empty share pass; `choose` picks its tests."""
    split: str = ""
    """A digest of the durations that the shard is balanced by."""
    choose: Chooser | None = None
    durations: Mapping[str, float] = field(default_factory=dict)
    """Recorded seconds per cell, so that the longest start first."""
    ignore_rules: bool = False
    """Run what rules and markers would skip or expect to fail; each such result still names its rule."""
    try_own_skips: str | None = None
    """Run what the suite's own marks and decorators would skip, with a reason that has this text."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables for the tests, over the matrix's own."""

    def seeded(self, configured: int | None) -> "RunOptions":
        """With either `seed` or `drawn_seed`. `configured` is the matrix's seed."""
        if self.seed is not None or self.drawn_seed is not None:
            return self
        if configured is None:
            return replace(self, drawn_seed=secrets.randbits(32))
        return replace(self, seed=configured)

    gpus: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By cell, the ids of the only GPUs that it may use."""


@dataclass(frozen=True, kw_only=True)
class FinishedRun:
    reports: Path
    results: Sequence[CellResult]
    exit_code: int
    refusal: UsageError | None = None
    """Why some cells were left out, to be said after the others' summary."""
    warning: str = ""
