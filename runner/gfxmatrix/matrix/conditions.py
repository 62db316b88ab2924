"""What a rule, a tier or a marker matches. Standard library only, since the pytest plugin uses it too."""

import json
import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Self

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.globs import glob_matches, id_matches, is_glob
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.matrix.versions import Version, VersionRange

Facts = Mapping[str, str]
"""What is known of a cell or a test, by match key. An absent fact matches nothing."""
_Check = Callable[[str], bool]

VERSION_KEYS = ("rocm", "cuda", "torch")
CELL_KEYS = ("toolchain", "arch", "dtype", "wavefront", "rocm", "cuda")
MACHINE_KEYS = ("ran_on", "torch", "torch_device")
BUILT_IN_KEYS = (*CELL_KEYS, *MACHINE_KEYS, "tier", "suite", "test")
_FIXED_CHOICES = {
    "wavefront": ("32", "64"),
    "ran_on": ("device", "emulator", "cpu"),
    "torch_device": ("cpu", "gpu"),
}


@dataclass(frozen=True)
class Condition:
    """All keys must hold; a list means any of its values."""

    source: Mapping[str, object]
    checks: Mapping[str, _Check] = field(compare=False, repr=False)

    @classmethod
    def parse(cls, table: Mapping[str, object], choices: Mapping[str, Collection[str]], where: str) -> Self:
        """`choices` holds the matrix's own names: its extra axes, suites and tiers."""
        checks = {}
        for key, value in table.items():
            if key not in BUILT_IN_KEYS and key not in choices:
                raise ConfigError(
                    f"{where}.{key}", f"unknown key. {suggest(key, [*BUILT_IN_KEYS, *choices])}"
                )
            values = value if isinstance(value, list | tuple) else [value]
            if not values:
                raise ConfigError(f"{where}.{key}", "an empty list matches nothing. Name a value.")
            try:
                checks[key] = _any_of([_check(key, _text(key, each), choices) for each in values])
            except ValueError as error:
                raise ConfigError(f"{where}.{key}", str(error)) from None
        return cls(table, checks)

    def holds(self, facts: Facts) -> bool:
        return self.may_hold(facts, unknown=())

    def may_hold(self, facts: Facts, unknown: Collection[str]) -> bool:
        """Whether it holds if the `unknown` keys turn out right."""
        for key, check in self.checks.items():
            if key not in unknown and not (key in facts and check(facts[key])):
                return False
        return True

    def __str__(self) -> str:
        return ", ".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.source.items()
        )


def _any_of(checks: list[_Check]) -> _Check:
    # A large matrix asks about the same few values many thousands of times.
    return lru_cache(maxsize=256)(lambda found: any(check(found) for check in checks))


def _text(key: str, value: object) -> str:
    if key == "wavefront" and isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        return value.strip()
    if key in VERSION_KEYS and isinstance(value, numbers.Number):
        raise ValueError(f'the version {value} needs quotes, since 6.10 would read as 6.1. Write "{value}".')
    raise ValueError(f"expected text in quotes or a list of such, not {value}.")


def _check(key: str, wanted: str, choices: Mapping[str, Collection[str]]) -> _Check:
    if key in VERSION_KEYS:
        versions = VersionRange.parse(wanted)
        return lambda found: Version.parse(found) in versions
    if key == "test":
        return partial(id_matches, wanted)
    known = _FIXED_CHOICES.get(key, choices.get(key))
    if known is not None and not any(glob_matches(wanted.lower(), each.lower()) for each in known):
        # The nearest spelling to ran_on = "gpu" is "cpu".
        advice = f"Choose from: {', '.join(known)}." if key in _FIXED_CHOICES else suggest(wanted, known)
        raise ValueError(f"unknown {key} {wanted!r}. {advice}")
    if key == "toolchain" and wanted.lower() in ("rocm", "cuda"):
        wanted += "*"
    if is_glob(wanted):
        return lambda found: glob_matches(wanted.lower(), found.lower())
    if key == "arch":
        # gfx90a also matches gfx90a:xnack-, but not the other way round.
        parts = set(parse_arch(wanted).name.split(":"))
        return lambda found: parts <= set(found.split(":"))
    if key == "toolchain":
        return parse_toolchain(wanted).name.__eq__
    if key == "dtype":
        return parse_dtype(wanted).name.__eq__
    return lambda found: found.lower() == wanted.lower()
