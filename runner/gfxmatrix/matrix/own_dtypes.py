"""The dtypes that a matrix file defines, and its changes to the built-in ones."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gfxmatrix.matrix.dtypes import (
    BY_SPELLING,
    EXACT,
    OTHER,
    DType,
    Kind,
    Tolerance,
    parse_dtype,
    plain_spelling,
)

_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")


def own_dtype(spelling: str, table: Mapping[str, Any]) -> DType:
    """From a [dtypes.NAME] table. Raises ValueError."""
    name, like = plain_spelling(spelling), table.get("like")
    if name in (*BY_SPELLING, OTHER.name):
        if like:
            raise ValueError(f"{spelling!r} is built in, so it takes no `like`. Give yours another name.")
        dtype = parse_dtype(name)
    elif not _NAME.fullmatch(name):
        raise ValueError(f"{spelling!r} cannot name a dtype. Use a letter, then letters, digits and '_'.")
    else:
        model = parse_dtype(like) if like else DType(name, name, (), Kind.FLOAT, EXACT, "")
        dtype = replace(model, name=name, aliases=(), cpp_names=re.escape(name), rocm_name="")
    rtol, atol = (table.get(key) for key in Tolerance._fields)
    names = tuple(each.strip().lower() for each in table.get("names", ()))
    if not all(names):
        raise ValueError("one of its `names` is empty. Remove it.")
    return replace(
        dtype,
        tolerance=Tolerance(
            dtype.tolerance.rtol if rtol is None else rtol, dtype.tolerance.atol if atol is None else atol
        ),
        aliases=(*dtype.aliases, *names),
        cpp_names="|".join((dtype.cpp_names, *map(re.escape, names))),
    )
