"""The loaded matrix and its cells."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.matrix.acceptances import Acceptance
from gfxmatrix.matrix.archs import Arch
from gfxmatrix.matrix.conditions import MACHINE_KEYS, Facts
from gfxmatrix.matrix.dtypes import DType
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.matrix.settings import (
    ArchSettings,
    BuildSettings,
    DTypeSettings,
    FileSettings,
    RunSettings,
    SuiteSettings,
    TierSettings,
    ToolchainSettings,
)
from gfxmatrix.matrix.toolchains import Toolchain


@dataclass(frozen=True)
class Cell:
    toolchain: Toolchain
    arch: Arch
    dtype: DType
    axes: tuple[tuple[str, str], ...] = ()

    @cached_property
    def name(self) -> str:
        return "-".join(
            filter(None, (self.toolchain.slug, self.arch.slug, self.dtype.name, *self.axis_slugs))
        )

    @property
    def group(self) -> str:
        return "-".join(filter(None, (self.toolchain.slug, self.dtype.name)))

    @property
    def group_title(self) -> str:
        return ", ".join(filter(None, (self.toolchain.title, self.dtype.name)))

    @property
    def title(self) -> str:
        words = (self.toolchain.title, self.arch.name, self.dtype.name, *dict(self.axes).values())
        return ", ".join(filter(None, words))

    @property
    def axis_slugs(self) -> list[str]:
        return [value.lower() for _, value in self.axes]

    @cached_property
    def facts(self) -> Facts:
        facts = {
            "toolchain": self.toolchain.name,
            "arch": self.arch.name,
            **({"dtype": self.dtype.name} if self.dtype.name else {}),
            "wavefront": str(self.arch.wavefront),
            **dict(self.axes),
        }
        if self.toolchain.version:
            facts[self.toolchain.kind] = str(self.toolchain.version)
        return facts


def by_name(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    """The cells under their own names and under their groups'."""
    named: dict[str, list[Cell]] = {}
    for cell in cells:
        named.setdefault(cell.group, []).append(cell)
        named[cell.name] = [cell]
    return named


@dataclass(frozen=True)
class Tier:
    name: str
    settings: TierSettings
    cell_names: frozenset[str]
    covers: frozenset[str]
    """This tier and those whose marked tests it also runs."""

    def has_cell(self, cell: Cell) -> bool:
        return cell.name in self.cell_names


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix:
    path: Path
    settings: FileSettings
    """The file's tables; `toolchains`, `archs` and `dtypes` are keyed by canonical names."""
    choices: Mapping[str, tuple[str, ...]]
    """The names that conditions may use beside the built-in ones: extra axes, suites, tiers and dtypes."""
    rules: tuple[Rule, ...]
    acceptances: tuple[Acceptance, ...]
    """The rules that are about findings, and so are not among `rules`."""
    tiers: Mapping[str, Tier]
    cells: tuple[Cell, ...]
    excluded: Mapping[Cell, Rule]

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def run(self) -> RunSettings:
        return self.settings.run

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        """`without_gpu`, the most wanted first."""
        wanted = self.run.without_gpu
        return wanted if isinstance(wanted, tuple) else (wanted,)

    def preferring(self, fallback: Fallback) -> "Matrix":
        """The same, but that a cell without its GPU tries this first."""
        run = replace(self.run, without_gpu=tuple(dict.fromkeys((fallback, *self.fallbacks))))
        return dataclasses.replace(self, settings=replace(self.settings, run=run))

    @property
    def build(self) -> BuildSettings:
        return self.settings.build

    @property
    def suites(self) -> Mapping[str, SuiteSettings]:
        return self.settings.suites

    @cached_property
    def named(self) -> Mapping[str, list[Cell]]:
        return by_name(self.cells)

    @property
    def cell_choices(self) -> Mapping[str, tuple[str, ...]]:
        """Those of `choices` that are about a cell."""
        return {key: self.choices[key] for key in (*self.settings.matrix.axes, "dtype")}

    @cached_property
    def dtypes(self) -> list[DType]:
        return list(dict.fromkeys(cell.dtype for cell in (*self.cells, *self.excluded)))

    def toolchain_settings(self, toolchain: Toolchain) -> ToolchainSettings:
        return self.settings.toolchains.get(toolchain.name, ToolchainSettings())

    def timeout_in(self, tier: Tier | None) -> float | None:
        return (tier and tier.settings.timeout) or self.run.timeout

    def sanitizes(self, tier_name: str | None, asked: bool | None = None) -> bool:
        """What was `asked` on the command line goes over the tier, and that over [run]."""
        tier = self.tier(tier_name)
        wishes = (asked, tier.settings.sanitize if tier else None, self.run.sanitize)
        return next(each for each in wishes if each is not None)

    def tier(self, name: str | None) -> Tier | None:
        """The tier of that name; with no name, the default one, if the file sets any."""
        name = name or self.run.tier
        if name and name not in self.tiers:
            raise UsageError(f"{self.path.name} has no tier {name!r}. {suggest(name, self.tiers)}")
        return self.tiers[name] if name else None

    def suites_of(self, tier: Tier | None) -> list[str]:
        chosen = tier.settings.suites if tier else ()
        return [name for name in self.suites if not chosen or name in chosen]

    def skip_reason(self, cell: Cell, tier: Tier | None) -> str | None:
        """Why the matrix skips every test of this cell on any machine, if it does."""
        facts = {**cell.facts, **({"tier": tier.name} if tier else {})}
        reasons = []
        for suite in self.suites_of(tier):
            rule = deciding_rule(self.rules, {**facts, "suite": suite}, unknown=("test", *MACHINE_KEYS))
            if rule is None or rule.action not in ("skip", "exclude"):
                return None
            reasons.append(rule.explanation)
        return "; ".join(dict.fromkeys(reasons))

    def variables(self, cell: Cell, facts: Facts | None = None) -> dict[str, str]:
        """The environment variables that the file sets, given what else is known (suite, ran_on, tier)."""
        facts = {**cell.facts, **(facts or {})}
        layers = [
            self.run.env,
            self.toolchain_settings(cell.toolchain).env,
            self.settings.archs.get(cell.arch.processor, ArchSettings()).env,
            self.settings.archs.get(cell.arch.name, ArchSettings()).env,
            self.settings.dtypes.get(cell.dtype.name, DTypeSettings()).env,
            self.suites[facts["suite"]].env if "suite" in facts else {},
        ]
        variables = {name: str(value) for layer in layers for name, value in layer.items()}
        for rule in self.rules:
            if rule.env and rule.applies(facts):
                variables.update(rule.env)
        return variables

    def sibling_dtypes(self, cell: Cell, suite: str, tier: Tier | None) -> list[str]:
        """The dtypes in whose cells `suite` runs on this cell's toolchain and arch, in the file's order."""
        facts = {"suite": suite, **({"tier": tier.name} if tier else {})}
        siblings = self._siblings[cell.toolchain, cell.arch, cell.axes]
        if tier and tier.has_cell(cell):
            siblings = [each for each in siblings if tier.has_cell(each)]
        deciding = (deciding_rule(self.rules, {**each.facts, **facts}, MACHINE_KEYS) for each in siblings)
        return [
            each.dtype.name
            for each, rule in zip(siblings, deciding, strict=True)
            if rule is None or rule.action not in ("skip", "exclude")
        ]

    @cached_property
    def _siblings(self) -> dict[object, list[Cell]]:
        siblings: dict[object, list[Cell]] = {}
        for cell in self.cells:
            siblings.setdefault((cell.toolchain, cell.arch, cell.axes), []).append(cell)
        return siblings
