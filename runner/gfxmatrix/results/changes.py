"""One difference between two runs: of a test's outcome, or of a figure."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from gfxmatrix.contract.places import Place

Measure = Literal["duration", "margin", "vgprs", "sgprs", "lds", "scratch"]
KERNEL_MEASURES: tuple[Measure, ...] = ("scratch", "vgprs", "sgprs", "lds")


class Changed(Struct, frozen=True, gc=False):
    cell: str
    platform: str
    ran_on: Place
    suite: str
    test: str
    why: str
    """The failure's message, or the reason for which it is or was skipped."""
    is_problem: bool = False
    """`test` is then no test, but such as a build error."""


class Shift(Struct, frozen=True):
    measure: Measure
    where: str
    """A cell, or for a kernel its build."""
    name: str
    before: float
    after: float


def distinct_tests(found: Iterable[Changed]) -> int:
    return len({(each.suite, each.test) for each in found})
