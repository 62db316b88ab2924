"""Globs in which only `*` and `?` are special, so that `test_x[fp16]` is literal."""

import fnmatch
import re
from functools import cache


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


def glob_matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).match(text) is not None


def id_matches(pattern: str, test_id: str) -> bool:
    """Match a test by its whole id, or the way pytest's arguments name it: by file, class or function."""
    without_parameters = test_id.partition("[")[0]
    parts = without_parameters.split("::")
    names = [test_id, parts[-1] + test_id[len(without_parameters) :], parts[-1]]
    names += ("::".join(parts[:count]) for count in range(1, len(parts) + 1))
    return any(glob_matches(pattern, name) for name in names)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
