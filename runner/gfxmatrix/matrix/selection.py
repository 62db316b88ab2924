"""From the names on a command line to cells."""

from collections.abc import Sequence

from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.globs import is_glob
from gfxmatrix.matrix.model import Cell, Matrix, by_name
from gfxmatrix.matrix.names import matching_names, respelled, suggest_name


def select_cells(matrix: Matrix, names: Sequence[str] = (), tier: str | None = None) -> list[Cell]:
    """The cells with these names, groups or globs, in the matrix's order.

    A tier that is asked for narrows globs and groups; what is named outside it still runs, with its tests.
    The default tier only chooses cells when no name does.
    """
    chosen_tier = matrix.tier(tier) if tier or not names else None
    wanted: set[str] = set()
    for name in names or ["*"]:
        cells = _matching(matrix, name)
        narrowed = [cell for cell in cells if not chosen_tier or chosen_tier.has_cell(cell)]
        wanted.update(cell.name for cell in (narrowed if narrowed or is_glob(name) else cells))
    selected = [cell for cell in matrix.cells if cell.name in wanted]
    if not selected:
        raise UsageError(
            f"the tier {tier} has no cell among {', '.join(names)}. See `gfxmatrix list --tier {tier}`."
        )
    return selected


def canonical_name(matrix: Matrix, typed: str) -> str:
    """The matrix's own spelling of a cell's or a group's name."""
    name = typed.strip().lower()
    return name if name in matrix.named else respelled(name)


def _matching(matrix: Matrix, typed: str) -> list[Cell]:
    if names := matching_names(typed, matrix.named):
        return [cell for name in names for cell in matrix.named[name]]
    excluded = by_name(matrix.excluded)
    for name in matching_names(typed, excluded):
        rule = matrix.excluded[excluded[name][0]]
        raise UsageError(f"{matrix.path.name}: {rule.name} excludes {name}: {rule.explanation}")
    advice = (
        f"For the tier, use --tier {typed}." if typed in matrix.tiers else suggest_name(typed, matrix.named)
    )
    raise UsageError(f"{matrix.path.name}: {typed!r} matches no cell. {advice}")
