"""The gfx_* markers, read into the same terms as the matrix's rules."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches

import pytest

from gfxmatrix.contract.decisions import Needs
from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.conditions import Condition
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.rules import Rule
from gfxmatrix.plugin.cell import own_dtypes

MARKERS = {
    "gfx_dtypes": "(*names): the test belongs only to the cells of these dtypes",
    "gfx_tier": "(*names): the test runs only in these tiers, and in those that include them",
    "gfx_needs": "(reason, **match): skip the test unless the cell matches",
    "gfx_skip": "(reason, unless=None, **match): skip the test where the cell matches",
    "gfx_xfail": "(reason, unless=None, **match): the test must fail where the cell matches",
    "gfx_resources": "(device_memory=None, host_memory=None, alone=False, gpus=1): wait for this much room",
}
RULE_MARKERS = ("gfx_needs", "gfx_skip", "gfx_xfail")

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def check_names(mark: pytest.Mark, choices: Mapping[str, Collection[str]]) -> None:
    """A misspelt marker would gate nothing, and a misspelt tier would drop its test from every run."""
    if mark.name not in MARKERS:
        raise ConfigError(mark.name, f"unknown marker. {suggest(mark.name, MARKERS)}")
    if mark.name == "gfx_tier":
        tiers = choices["tier"]
        for name in map(str, mark.args):
            # A shared suite may name a tier that this matrix lacks; only a near miss is a mistake.
            if name not in tiers and get_close_matches(name, tiers, cutoff=0.8):
                raise ConfigError(mark.name, f"unknown tier {name!r}. {suggest(name, tiers)}")


def marked_dtypes(mark: pytest.Mark) -> set[str]:
    try:
        return {parse_dtype(str(name), own_dtypes()).name for name in mark.args}
    except ValueError as error:
        raise ConfigError(mark.name, str(error)) from None


def marked_rule(mark: pytest.Mark, choices: Mapping[str, Collection[str]]) -> Rule:
    match = dict(mark.kwargs)
    reason, link, unless = (match.pop(key, None) for key in ("reason", "link", "unless"))
    if mark.args or not isinstance(reason, str) or not reason.strip():
        raise ConfigError(mark.name, 'takes keywords only, and needs a reason: rocm=">=6.5", reason="...".')
    if unless is not None and (mark.name == "gfx_needs" or not isinstance(unless, Mapping)):
        raise ConfigError(f"{mark.name}.unless", "must be a dict, and belongs to gfx_skip and gfx_xfail.")
    if mark.name == "gfx_needs":
        match, unless = {}, match
    return Rule(
        name=mark.name,
        match=Condition.parse(match, choices, mark.name),
        unless=None if unless is None else Condition.parse(unless, choices, mark.name),
        action="xfail" if mark.name == "gfx_xfail" else "skip",
        reason=reason,
        link=link,
    )


def marked_needs(mark: pytest.Mark, nearer: Needs) -> Needs:
    """What a marker `nearer` to the test has set stands."""
    if mark.args:
        raise ConfigError(mark.name, f"takes keywords only: {', '.join(Needs._fields)}.")
    for key in mark.kwargs:
        if key not in Needs._fields:
            raise ConfigError(f"{mark.name}.{key}", f"unknown key. {suggest(key, Needs._fields)}")
    device, host = (
        _bytes(mark.kwargs.get(key) or 0, f"{mark.name}.{key}") for key in ("device_memory", "host_memory")
    )
    alone = nearer.alone or bool(mark.kwargs.get("alone"))
    if type(gpus := mark.kwargs.get("gpus", 0)) is not int or ("gpus" in mark.kwargs and gpus < 1):
        raise ConfigError(f"{mark.name}.gpus", f"{gpus!r} is not a number of GPUs. Write 1 or more.")
    return Needs(nearer.device_memory or device, nearer.host_memory or host, alone, nearer.gpus or gpus)


def _bytes(size: object, key: str) -> int:
    if not (found := _SIZE.fullmatch(str(size).strip())):
        raise ConfigError(key, f'{size!r} is not a size. Write bytes, or text such as "40GiB".')
    number, prefix, binary = found.groups()
    power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)
