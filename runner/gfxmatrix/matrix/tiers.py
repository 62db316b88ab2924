"""Tiers: named choices of cells and tests."""

from collections.abc import Collection, Mapping, Sequence

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.cells import SAFE_NAME, SAFE_NAME_ADVICE
from gfxmatrix.matrix.conditions import CELL_KEYS, Condition
from gfxmatrix.matrix.model import Cell, Tier, by_name
from gfxmatrix.matrix.names import matching_names, suggest_name
from gfxmatrix.matrix.settings import FileSettings, TierSettings
from gfxmatrix.matrix.tables import join_key


def parse_tiers(
    settings: FileSettings, cells: Sequence[Cell], choices: Mapping[str, Collection[str]]
) -> dict[str, Tier]:
    _check_known("run.tier", "tier", [settings.run.tier] if settings.run.tier else [], settings.tiers)
    if not settings.tiers:
        return {}
    named = by_name(cells)
    for name, table in settings.tiers.items():
        key = join_key("tiers", name)
        if not SAFE_NAME.fullmatch(name) or name in named:
            raise ConfigError(key, f"is not a usable name, or is a cell's. {SAFE_NAME_ADVICE}")
        _check_known(f"{key}.includes", "tier", table.includes, settings.tiers)
        _check_known(f"{key}.suites", "suite", table.suites, settings.suites)
        _check_known(f"{key}.match", "key", table.match, [*CELL_KEYS, *settings.matrix.axes])

    tiers = {}
    for name, table in settings.tiers.items():
        key = join_key("tiers", name)
        match = Condition.parse(table.match, choices, f"{key}.match")
        listed = _listed(f"{key}.cells", table.cells, named) if table.cells else cells
        if not (chosen := frozenset(cell.name for cell in listed if match.holds(cell.facts))):
            raise ConfigError(key, "chooses no cell. Widen its `cells` or `match`.")
        tiers[name] = Tier(name, table, chosen, _covered(name, settings.tiers))
    return tiers


def _listed(key: str, patterns: Sequence[str], named: Mapping[str, list[Cell]]) -> list[Cell]:
    cells: list[Cell] = []
    for pattern in patterns:
        if not (names := matching_names(pattern, named)):
            raise ConfigError(key, f"{pattern!r} matches no cell. {suggest_name(pattern, named)}")
        cells += (cell for name in names for cell in named[name])
    return cells


def _check_known(key: str, what: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(key, f"unknown {what} {name!r}. {suggest(name, known)}")


def _covered(name: str, tables: Mapping[str, TierSettings]) -> frozenset[str]:
    covered = [name]
    for each in covered:
        covered.extend(other for other in tables[each].includes if other not in covered)
    return frozenset(covered)
