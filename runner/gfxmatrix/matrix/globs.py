"""Globs in which only `*` and `?` are special, so that `test_x[fp16]` is literal."""

import fnmatch
import re
from functools import cache, lru_cache


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


def glob_matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).match(text) is not None


def id_matches(pattern: str, test_id: str) -> bool:
    """Match a test by its whole id, or by its folder, file, class or function."""
    # A bare `test_spmm*` means functions, and must not take in all of tests/test_spmm.py.
    names_a_file = ".py" in pattern or "/" in pattern
    return any(map(_compiled(pattern).match, names_of(test_id, with_path_parts=names_a_file)))


@lru_cache(maxsize=2)
def names_of(test_id: str, *, with_path_parts: bool) -> list[str]:
    """Each run of neighbouring parts: folders, file, classes, function, parameters."""
    stem = test_id.partition("[")[0]
    separators = list(re.finditer("::|/" if with_path_parts else "::", stem))
    starts = [0, *(each.end() for each in separators)]
    ends = [*(each.start() + (each[0] == "/") for each in separators), len(stem), len(test_id)]
    names = [test_id[start:end] for start in starts for end in ends if start < end]
    return names + [name[:-1] for name in names if name.endswith("/")]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
