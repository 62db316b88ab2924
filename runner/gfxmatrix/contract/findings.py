"""What a sanitizer found in a kernel. The simulator and compute-sanitizer both report in this form."""

from collections.abc import Sequence
from dataclasses import dataclass

from gfxmatrix.contract.words import Word


class FindingKind(Word):
    LDS_RACE = "lds_race", "race in LDS"
    GLOBAL_RACE = "global_race", "race in global memory"
    UNINITIALISED = "uninitialised", "use of uninitialised memory"
    OUT_OF_BOUNDS = "out_of_bounds", "access out of bounds"
    MISSING_WAIT = "missing_wait", "register used before its load was waited for"
    LEAK = "leak", "leaked allocation"

    def __init__(self, spelling: str, heading: str) -> None:
        self.heading = heading


@dataclass(frozen=True, kw_only=True)
class Frame:
    file: str
    line: int
    function: str


@dataclass(frozen=True, kw_only=True)
class Site:
    """One of the accesses that make a finding. What the tool cannot tell is left empty."""

    action: str  # "writes 4 bytes at LDS offset 128"
    kernel: str = ""
    instruction: str = ""
    workgroup: tuple[int, int, int] | None = None
    wave: int | None = None
    lane: int | None = None
    frames: Sequence[Frame] = ()
    """The innermost first, then those that it is inlined into. Empty for code without line tables."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: FindingKind
    sites: Sequence[Site]
    """Where it showed; then the other access of a race, or the load that the value came from."""
    advice: str = ""
