"""What a run owes for one cell. `results.verdict` compares it with what happened."""

import hashlib
from collections.abc import Collection, Iterable

from msgspec import Struct
from typing_extensions import Self

from gfxmatrix.contract.places import Place
from gfxmatrix.contract.words import Word


class Requirement(Word):
    """What `--require` can demand."""

    DEVICE = "device"
    TOOLCHAIN = "toolchain"


class Collected(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A suite's tests that belong to the cell, before a shard or a rerun chose among them."""

    count: int
    digest: str
    is_empty: bool = False
    """pytest found nothing, not even a test to deselect."""
    excluded: tuple[str, ...] = ()
    """The reasons of the rules that excluded others."""

    @classmethod
    def of(cls, ids: Collection[str], *, is_empty: bool = False, excluded: Iterable[str] = ()) -> Self:
        digest = hashlib.sha256("\n".join(sorted(ids)).encode()).hexdigest()[:12]
        return cls(count=len(ids), digest=digest, is_empty=is_empty, excluded=tuple(dict.fromkeys(excluded)))


class Owed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    code: str
    """Equal for two runs only if they had the same sources. Empty where that could not be told."""
    place: Place = Place.NONE
    """Where its kernels were to run."""
    suites: dict[str, Collected | None] | None = None
    """None for a suite that was not collected; None as a whole for a cell that was not to run tests."""
    repeat: int = 1
    retries: int | None = None
    strict: bool = False
    require: frozenset[Requirement] = frozenset()
    build_only: bool = False
    sanitize: bool = False
    ignores_rules: bool = False
    """Such a result speaks for no run under the rules, nor any of those for it."""
    addopts: str = ""
    """PYTEST_ADDOPTS, which can narrow a run as its arguments do."""
    chosen: bool = False
    """Only some tests were picked by their ids, as by `--last-failed` or `repro`."""
    follows: tuple[str, ...] = ()
    """The runs whose failures this one took over."""
    again: dict[str, tuple[str, ...]] = {}
    """By suite, the tests and files that failed there, and so must run."""
