"""Filters that make a binary run chosen cases. Before 1.12, GoogleTest tries each pattern on each case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from os.path import commonprefix

from gfxmatrix.plugin.foreign.binaries import has_text

_MOST_GLOBS = 256
_MOST_COMPARISONS = 3 * 10**8  # Some seconds.
_SINCE_1_12 = b"[ DISABLED ] "
_LONGEST_ARGUMENT = 120_000  # Linux takes 128 KiB.
_SETS_OWN_FILTER = b"automatically adding filter"


def fits_an_argument(case_filter: str) -> bool:
    return len(case_filter.encode()) <= _LONGEST_ARGUMENT


def can_be_given(program: str, case_filter: str | None) -> bool:
    """rocBLAS replaces any filter that does not stand on its command line."""
    return fits_an_argument(case_filter or "") or not has_text(program, _SETS_OWN_FILTER)


def most_in_an_argument(cases: Iterable[str]) -> int:
    lengths = accumulate(len(case.encode()) + 1 for case in cases)
    return sum(length <= _LONGEST_ARGUMENT for length in lengths)


def is_quick(program: str, *, names: int, cases: int) -> bool:
    return names * cases < _MOST_COMPARISONS or has_text(program, _SINCE_1_12)


def naming(cases: Iterable[str]) -> str:
    """A filter cannot quote its separators, which a name generator may use."""
    return ":".join(re.sub("[-:]", "?", case) for case in cases)


def without(own: str | None, patterns: Sequence[str]) -> str | None:
    """The suite's own filter, less these."""
    if not patterns:
        return own
    positive, _, negative = (own or "*").partition("-")
    return f"{positive}-{':'.join(filter(None, (negative, naming(patterns))))}"


def covering(unwanted: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Patterns for the unwanted names alone. Many with one beginning become one glob."""
    names = sorted([*((name, True) for name in unwanted), *((name, False) for name in wanted)])
    return list(_covering(names, max(len(names) // _MOST_GLOBS, 2)))


def _covering(names: Sequence[tuple[str, bool]], least_for_a_glob: int) -> Iterator[str]:
    prefix = commonprefix([names[0][0], names[-1][0]])  # noqa: RUF071 (these are no paths)
    unwanted = [name for name, is_unwanted in names if is_unwanted]
    if len(unwanted) < least_for_a_glob or prefix == names[-1][0]:
        yield from unwanted
    elif len(unwanted) == len(names):
        yield f"{prefix}*"
    else:
        for _, alike in groupby(names, lambda each: each[0][: len(prefix) + 1]):
            yield from _covering(list(alike), least_for_a_glob)
