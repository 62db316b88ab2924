"""Tiers: named choices of cells and tests."""

from collections.abc import Collection, Mapping, Sequence

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.cells import SAFE_NAME, SAFE_NAME_ADVICE
from gfxmatrix.matrix.conditions import CELL_KEYS, Condition
from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.matrix.model import Cell, Tier
from gfxmatrix.matrix.settings import FileSettings, TierSettings
from gfxmatrix.matrix.tables import join_key


def parse_tiers(
    settings: FileSettings, cells: Sequence[Cell], choices: Mapping[str, Collection[str]]
) -> dict[str, Tier]:
    _check_known("run.tier", "tier", [settings.run.tier] if settings.run.tier else [], settings.tiers)
    if not settings.tiers:
        return {}
    names = list(dict.fromkeys(name for cell in cells for name in (cell.name, cell.group)))
    for name, table in settings.tiers.items():
        key = join_key("tiers", name)
        if not SAFE_NAME.fullmatch(name) or name in names:
            raise ConfigError(key, f"is not a usable name, or is a cell's. {SAFE_NAME_ADVICE}")
        _check_known(f"{key}.includes", "tier", table.includes, settings.tiers)
        _check_known(f"{key}.suites", "suite", table.suites, settings.suites)
        _check_known(f"{key}.match", "key", table.match, [*CELL_KEYS, *settings.matrix.axes])
        for pattern in table.cells:
            if not any(glob_matches(pattern, each) for each in names):
                raise ConfigError(f"{key}.cells", f"{pattern!r} matches no cell. {suggest(pattern, names)}")

    tiers = {}
    for name, table in settings.tiers.items():
        key = join_key("tiers", name)
        match = Condition.parse(table.match, choices, f"{key}.match")
        tiers[name] = Tier(name, table, match, _covered(name, settings.tiers))
        if not any(map(tiers[name].has_cell, cells)):
            raise ConfigError(key, "chooses no cell. Widen its `cells` or `match`.")
    return tiers


def _check_known(key: str, what: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(key, f"unknown {what} {name!r}. {suggest(name, known)}")


def _covered(name: str, tables: Mapping[str, TierSettings]) -> frozenset[str]:
    covered = [name]
    for each in covered:
        covered.extend(other for other in tables[each].includes if other not in covered)
    return frozenset(covered)
