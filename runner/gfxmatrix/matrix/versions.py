"""Versions compared by their release numbers alone, and ranges of them."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import total_ordering

_VERSION = re.compile(r"v?(\d{1,9}(?:\.\d{1,9})*)(?:[-+_~.a-z][-+_~.a-z0-9]*)?", re.IGNORECASE)
_CLAUSE = re.compile(
    r"(<=|>=|==|!=|<|>|=)?\s*v?(\d{1,9}(?:\.\d{1,9})*)(?:\.[*x]|[-+.]?[a-z]{1,4}\d+|-\d{2,})?"
)
_COMPARISONS: dict[str, Callable[[tuple[float, ...], tuple[float, ...]], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}


@total_ordering
@dataclass(frozen=True)
class Version:
    release: tuple[int, ...]
    text: str = field(default="", compare=False)

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Read `6.4`, `6.4.0-47`, `7.10.0a20251124` and the like; the suffix is only kept for show."""
        text = text.strip()
        if not (found := _VERSION.fullmatch(text)):
            raise ValueError(f"{text!r} is not a version. Write one such as 6.4 or 6.4.3.")
        return cls(tuple(map(int, found[1].split("."))), text)

    def provided_by(self, found: "Version") -> bool:
        """Whether `found` lies in this series: 6.4.3 provides 6.4, but not 6.4.1."""
        return _padded(found.release, len(self.release), 0) == self.release

    def __lt__(self, other: "Version") -> bool:
        return self.release < other.release

    def __str__(self) -> str:
        return self.text or ".".join(map(str, self.release))


@dataclass(frozen=True)
class VersionRange:
    """Comma-separated comparisons, such as `>=6.4.1,<7`. A bound names a series: `<=6.4` admits 6.4.3."""

    clauses: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def parse(cls, text: str) -> "VersionRange":
        clauses = []
        for clause in re.split(r",|(?<=[0-9*x]) +(?=[<>=!])", text):
            if not (found := _CLAUSE.fullmatch(clause.strip())):
                raise ValueError(f'{text!r} is not a version range. Write one such as "<7.0" or ">=6.4,<7".')
            clauses.append((found[1] or "==", tuple(map(int, found[2].split(".")))))
        versions = cls(tuple(clauses))
        # The least version of a range is 0, one of its bounds, or the series after a bound.
        starts = [(0,), *(start for _, bound in clauses for start in (bound, (*bound[:-1], bound[-1] + 1)))]
        length = max(map(len, starts))
        if not any(Version(start + (0,) * length) in versions for start in starts):
            raise ValueError(f'no version is {text!r}: a comma means "and". For "or", write a list.')
        return versions

    def __contains__(self, version: Version) -> bool:
        # A series counts as its latest patch, so rocm6.4 satisfies >=6.4.1.
        return all(
            _COMPARISONS[comparison](_padded(version.release, len(bound), float("inf")), bound)
            for comparison, bound in self.clauses
        )


def _padded(release: tuple[int, ...], length: int, filler: float) -> tuple[float, ...]:
    return (*release, *[filler] * length)[:length]
