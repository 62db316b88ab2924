"""What a sanitizer found in a kernel. The simulator and compute-sanitizer both report in this form."""

import bisect
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple

from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.contract.words import Word

# The language's own headers. An atomic or a vector's operator lies there, and the bug in its caller.
_LANGUAGE_HEADER = re.compile(
    r"(^|/)(hip/(amd_|nvidia_|hcc_)detail|include/(c\+\+|crt|cuda/std)|lib/clang)/"
    r"|(^|/)(sm_\d+_\w+|device_(atomic_)?functions|cuda_[fb][pf]\d+|(hip|cuda)_runtime(_api)?)\.h(pp)?$"
)
_INTERPRETER = re.compile(r"/libffi[^/]*$|/libpython[^/]*$|/Objects/\w+\.c$")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<.*>")


class Tool(Word):
    """What checks kernels: the simulator, or one of compute-sanitizer's tools."""

    SIMULATOR = "simulator"
    MEMCHECK = "memcheck"
    RACECHECK = "racecheck"
    INITCHECK = "initcheck"
    SYNCCHECK = "synccheck"


class FindingKind(Word):
    LDS_RACE = "lds_race", "race in LDS"
    GLOBAL_RACE = "global_race", "race in global memory"
    UNINITIALISED = "uninitialised", "use of uninitialised memory"
    OUT_OF_BOUNDS = "out_of_bounds", "access out of bounds"
    MISSING_WAIT = "missing_wait", "register used before its load was waited for"
    LEAK = "leak", "leaked allocation"
    MISALIGNED = "misaligned", "misaligned access"
    BARRIER = "barrier", "misused barrier"
    OTHER = "other", "error in a kernel"

    def __init__(self, spelling: str, heading: str) -> None:
        self.heading = heading


@dataclass(frozen=True, kw_only=True)
class Frame:
    file: str
    line: int
    function: str

    @property
    def place(self) -> str:
        """Without folders, which differ from one build or toolchain to the next."""
        name = self.file.rpartition("/")[2]
        return f"{name}:{self.line}" if self.line else name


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

    @property
    def own_frames(self) -> Sequence[Frame]:
        """Neither the language's, nor the interpreter's through which a test called the host's code."""
        native = takewhile(lambda each: not _INTERPRETER.search(each.file), self.frames)
        return [each for each in native if not _LANGUAGE_HEADER.search(each.file)] or self.frames


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: FindingKind
    sites: Sequence[Site]
    """Where it showed; then the other access of a race, or the load that the value came from."""
    advice: str = ""
    tool: Tool = Tool.SIMULATOR
    phase: Phase | None = None
    """Of the test. None where it was found after the test had ended."""
    at: float | None = None
    """For a leak: when it was allocated, on the monotonic clock."""
    accepted_by: str = ""
    """The rule that accepts it. Then it fails nothing."""
    reason: str = ""
    """That rule's."""

    @property
    def occurrence(self) -> tuple[object, ...]:
        """Equal for two that no rule can tell apart."""
        return self.kind, frozenset((site.kernel, *site.frames) for site in self.sites)

    @property
    def identity(self) -> str:
        """Equal for one bug in any test, arch, template instantiation, and order of a race's accesses.

        Callers count only as far as they differ between the accesses: a bug that lies within a helper is
        one bug in all the kernels that use it, and two bugs that merely go through one helper are two.
        """
        paths = [[frame.place for frame in site.own_frames] for site in self.sites]
        while paths and all(len(path) > 1 and path[-1] == paths[0][-1] for path in paths):
            paths = [path[:-1] for path in paths]
        places = (
            " in ".join(path) or without_arguments(site.kernel)
            for path, site in zip(paths, self.sites, strict=True)
        )
        return f"{self.kind}: {', '.join(sorted(set(places) - {''}))}"


class Reported(NamedTuple):
    findings: Sequence[Finding] = ()
    failure: str = ""
    """Why the sanitizer itself could not do its work."""


def maker_of(finding: Finding, starts: Sequence[tuple[float, str]]) -> str:
    """Who allocated what has leaked. `starts` say, in order, from when on each one was running."""
    begun = bisect.bisect(starts, finding.at, key=itemgetter(0)) if finding.at else 0
    return starts[begun - 1][1] if begun else ""


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Less those that differ from an earlier one only by wave, lane or address."""
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault(finding.occurrence, finding)
    return list(first.values())


def without_arguments(function: str) -> str:
    """`scale`, for `scale<float, 4>`."""
    return _TEMPLATE_ARGUMENTS.sub("", function)
