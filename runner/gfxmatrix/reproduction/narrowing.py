"""Find which of the tests that ran earlier break a victim."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

_Test = TypeVar("_Test")


def narrow(earlier: Sequence[_Test], breaks: Callable[[Sequence[_Test]], bool]) -> list[_Test]:
    """The tests that are needed, in their order, given that all of `earlier` break it and none does not.

    The shortest prefix that breaks it ends in a culprit. With that one kept, the search goes on before it,
    so k culprits among n tests take about k log n tries.
    """
    attempt = cache(lambda places: breaks([earlier[place] for place in places]))
    needed: tuple[int, ...] = ()
    end = len(earlier)
    while end and not (needed and attempt(needed)):
        end = bisect_left(range(end - 1), True, key=lambda last: attempt((*range(last + 1), *needed)))
        needed = (end, *needed)
    return [earlier[place] for place in needed]
