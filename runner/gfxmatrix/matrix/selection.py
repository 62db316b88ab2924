"""From the names on a command line to cells."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.globs import glob_matches, is_glob
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.toolchains import parse_toolchain

_SEPARATOR = re.compile(r"(?<!:xnack)(?<!:sramecc)-")
_SLUGS: tuple[Callable[[str], str], ...] = (
    lambda text: parse_dtype(text).name,
    lambda text: parse_arch(text).slug,
    lambda text: parse_toolchain(text).slug,
)


def select_cells(matrix: Matrix, names: Sequence[str] = (), tier: str | None = None) -> list[Cell]:
    """The cells with these names, groups or globs, in the matrix's order.

    A tier that is asked for narrows them. The default tier only chooses cells when no name does.
    """
    chosen_tier = matrix.tier(tier) if tier or not names else None
    cells = {cell for name in names for cell in _matching(matrix, name)} if names else set(matrix.cells)
    selected = [
        cell for cell in matrix.cells if cell in cells and (not chosen_tier or chosen_tier.has_cell(cell))
    ]
    if not selected:
        raise UsageError(
            f"the tier {tier} has no cell among {', '.join(names)}. See `gfxmatrix list --tier {tier}`."
        )
    return selected


def canonical_name(matrix: Matrix, typed: str) -> str:
    """`ROCm6.5-GFX90A-half` is `rocm65-gfx90a-fp16`."""
    name = typed.strip().lower()
    if any(name == cell.name for cell in matrix.cells):
        return name
    name = re.sub(r"^(rocm|cuda)-(?=\d)", r"\1", name)
    return "-".join(map(_canonical_part, _SEPARATOR.split(name)))


def _canonical_part(part: str) -> str:
    for slug in _SLUGS:
        with suppress(ValueError):
            return slug(part)
    return part


def _matching(matrix: Matrix, typed: str) -> list[Cell]:
    name = canonical_name(matrix, typed)
    if is_glob(name):
        cells = [
            cell for cell in matrix.cells if glob_matches(name, cell.name) or glob_matches(name, cell.group)
        ]
    else:
        cells = [cell for cell in matrix.cells if name in (cell.name, cell.group)]
    if cells:
        return cells
    for cell, rule in matrix.excluded.items():
        if name in (cell.name, cell.group):
            raise UsageError(f"{matrix.path.name}: {rule.name} excludes {name}: {rule.explanation}")
    known = [each for cell in matrix.cells for each in (cell.group, cell.name)]
    raise UsageError(f"{matrix.path.name}: {typed!r} matches no cell. {suggest(name, known)}")
