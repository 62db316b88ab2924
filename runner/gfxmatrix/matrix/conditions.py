"""What a rule, a tier or a marker matches. Standard library only, since the pytest plugin uses it too."""

import json
import numbers
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.archs import Arch, parse_archs
from gfxmatrix.matrix.dtypes import DTYPES, OTHER, parse_dtype
from gfxmatrix.matrix.entries import Entries
from gfxmatrix.matrix.globs import glob_matches, is_glob
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.matrix.versions import Version, VersionRange

Facts = Mapping[str, str]
"""What is known of a cell or a test, by match key. An absent fact matches nothing."""
Lists = Mapping[str, Sequence[str]]
"""The entries that each `@FILE` stands for."""
_Check = Callable[[str], bool]

VERSION_KEYS = ("rocm", "cuda", "torch")
CELL_KEYS = ("toolchain", "arch", "dtype", "wavefront", "rocm", "cuda")
MACHINE_KEYS = ("ran_on", "torch", "torch_device")
BUILT_IN_KEYS = (*CELL_KEYS, *MACHINE_KEYS, "tier", "suite", "test")
_FIXED_CHOICES = {
    "wavefront": ("32", "64"),
    "ran_on": tuple(place.value for place in Place if place is not Place.NONE),
    "torch_device": ("cpu", "gpu"),
}


@dataclass(frozen=True)
class Condition:
    """All keys must hold; a list means any of its values."""

    source: Mapping[str, object]
    checks: Mapping[str, _Check] = field(compare=False, repr=False)
    entries: Entries | None = field(default=None, compare=False, repr=False)
    """Of its `test` key."""

    @classmethod
    def parse(
        cls,
        table: Mapping[str, object],
        choices: Mapping[str, Collection[str]],
        where: str,
        lists: Lists | None = None,
    ) -> "Condition":
        """`choices` holds the matrix's own names: its extra axes, suites and tiers."""
        checks: dict[str, _Check] = {}
        entries = None
        for key, value in table.items():
            if key not in BUILT_IN_KEYS and key not in choices:
                raise ConfigError(
                    f"{where}.{key}", f"unknown key. {suggest(key, [*BUILT_IN_KEYS, *choices])}"
                )
            values = value if isinstance(value, list | tuple) else [value]
            if not values:
                raise ConfigError(f"{where}.{key}", "an empty list matches nothing. Name a value.")
            alternatives, tests = [], list[str]()
            for each in values:
                try:
                    text = _text(key, each)
                    if key == "test":
                        tests += (lists or {}).get(text, [text])
                    else:
                        alternatives.append(_check(key, text, choices))
                except ValueError as error:
                    takes_lists = key in VERSION_KEYS or (
                        key == "arch" and not re.search("[!|*?]", str(each))
                    )
                    problem = str(error) if takes_lists else explain_refusal(str(each), error)
                    raise ConfigError(f"{where}.{key}", problem) from None
            if key == "test":
                entries = Entries(tests)
                alternatives = [entries.match]
            checks[key] = _any_of(alternatives)
        return cls(table, checks, entries)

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


def ran_on_fact(place: Place, arch: Arch) -> str:
    """A GPU's cell that has nothing to emulate runs on the CPU, and is still under the emulator's rules."""
    return f"{place} {Place.EMULATOR}" if place is Place.CPU and arch.kind is not Vendor.HOST else place


def explain_refusal(text: str, error: ValueError) -> str:
    """Other tools take several values in one string, or a negation; the nearest spelling would mislead."""
    if len(values := [each for each in re.split(r"\s*[,;|]\s*", text.strip()) if each]) > 1:
        return f"{text!r} is several values. Write {json.dumps(values, ensure_ascii=False)}."
    if text.startswith(("!", "not ")):
        return f"{text!r} cannot be negated here. Name the value in a rule's `unless`."
    return str(error)


def _any_of(checks: list[_Check]) -> _Check:
    # A large matrix asks about the same few values many thousands of times.
    return lru_cache(maxsize=256)(lambda found: any(check(found) for check in checks))


def _text(key: str, value: object) -> str:
    if key == "wavefront" and isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        if not value.strip():
            raise ValueError("empty text matches nothing. Name a value, or remove the key.")
        return value.strip()
    if key in VERSION_KEYS and isinstance(value, numbers.Number):
        raise ValueError(f'the version {value} needs quotes, since 6.10 would read as 6.1. Write "{value}".')
    raise ValueError(f"expected text in quotes or a list of such, not {value}.")


def _check(key: str, wanted: str, choices: Mapping[str, Collection[str]]) -> _Check:
    if key in VERSION_KEYS:
        versions = VersionRange.parse(wanted)
        return lambda found: Version.parse(found) in versions
    if key == "dtype":
        names = _dtypes_matching(wanted.lower(), choices.get(key, ()))
        # A test outside its own dtype's cell is of that dtype and of `other`.
        return lambda found: not names.isdisjoint(found.split())
    known = _FIXED_CHOICES.get(key, choices.get(key))
    if known is not None and not any(glob_matches(wanted.lower(), each.lower()) for each in known):
        # The nearest spelling to ran_on = "gpu" is "cpu".
        advice = f"Choose from: {', '.join(known)}." if key in _FIXED_CHOICES else suggest(wanted, known)
        raise ValueError(f"unknown {key} {wanted!r}. {advice}")
    if key == "toolchain" and wanted.lower() in ("rocm", "cuda"):
        wanted += "*"
    if key == "ran_on":
        return lambda found: any(glob_matches(wanted.lower(), each) for each in found.split())
    if is_glob(wanted):
        return _glob_check(key, wanted.lower())
    if key == "arch":
        # gfx90a also matches gfx90a:xnack-, but not the other way round.
        archs = [set(arch.name.split(":")) for arch in parse_archs(wanted)]
        return lambda found: any(parts <= set(found.split(":")) for parts in archs)
    if key == "toolchain":
        return parse_toolchain(wanted).name.__eq__
    return lambda found: found.lower() == wanted.lower()


def _dtypes_matching(wanted: str, own: Collection[str]) -> set[str]:
    if not is_glob(wanted):
        return {wanted if wanted in own else parse_dtype(wanted).name}
    names = [*own, *DTYPES, OTHER.name]
    if found := {name for name in names if any(glob_matches(wanted, each) for each in _twins(name))}:
        return found
    raise ValueError(f"{wanted!r} matches none of the dtypes: {', '.join(names[:14])}, ...")


def _twins(dtype: str) -> set[str]:
    """`fp*` and `float*` are one family, whichever way its members are named."""
    return {re.sub(r"^(?:fp|float)(?=\d)", prefix, dtype) for prefix in ("fp", "float")}


def _glob_check(key: str, glob: str) -> _Check:
    # As in a cell's name, rocm6.4 is also rocm64, and sm_90 is sm90.
    dropped = {"toolchain": ".", "arch": "_"}.get(key, "")
    return lambda found: any(glob_matches(glob, each.lower()) for each in (found, found.replace(dropped, "")))
