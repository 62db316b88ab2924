"""Cells' names as people type them."""

import heapq
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from gfxmatrix.errors import suggest
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.globs import glob_matches, is_glob
from gfxmatrix.matrix.toolchains import parse_toolchain

_SEPARATOR = re.compile(r"(?<!:xnack)(?<!:sramecc)-(?!(?:\d-)?generic)")
_SLUGS: tuple[Callable[[str], str], ...] = (
    lambda text: parse_dtype(text).name,
    lambda text: parse_arch(text).slug,
    lambda text: parse_toolchain(text).slug,
)
_CANDIDATES = 200


def matching_names(typed: str, known: Collection[str]) -> list[str]:
    """The names that `typed` stands for. It is first tried as it is, since an axis may hold `half`."""
    for name in (typed.strip().lower(), respelled(typed)):
        if name in known:
            return [name]
        if is_glob(name) and (found := [each for each in known if glob_matches(name, each)]):
            return found
    return []


def respelled(typed: str) -> str:
    """`ROCm6.5-GFX90A-half` is `rocm65-gfx90a-fp16`."""
    name = re.sub(r"\b(rocm|cuda|sm)[- ](?=\d)", r"\1", typed.strip().lower())
    return "-".join(map(_canonical_part, _SEPARATOR.split(name)))


def suggest_name(typed: str, known: Collection[str]) -> str:
    name = respelled(typed)
    parts = set(name.split("-"))
    if not is_glob(name):
        for glob in (f"{name}-*", f"*-{name}", f"*-{name}-*"):
            if any(glob_matches(glob, each) for each in known):
                return f"Did you mean {glob!r}?"
    # Comparing letter by letter with every name of a large matrix would take many seconds.
    return suggest(
        name, heapq.nsmallest(_CANDIDATES, known, key=lambda each: len(parts ^ set(each.split("-"))))
    )


def _canonical_part(part: str) -> str:
    for slug in _SLUGS:
        with suppress(ValueError):
            return slug(part)
    if is_glob(part) and part.startswith(("rocm", "cuda", "sm_")):
        return part.replace(".", "").replace("_", "")
    return part
