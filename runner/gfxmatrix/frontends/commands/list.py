"""`gfxmatrix list`"""

import json
from collections.abc import Mapping

import click

from gfxmatrix.frontends.options import pass_matrix, tier_option
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.selection import select_cells


@click.command("list")
@click.argument("names", nargs=-1)
@tier_option
@click.option("--json", "as_json", is_flag=True, help="Print an array with one object per cell.")
@pass_matrix
def command(matrix: Matrix, names: tuple[str, ...], tier: str | None, as_json: bool) -> None:
    """List the cells, or those that match NAMES."""
    cells = select_cells(matrix, names or ["*"], tier)
    chosen_tier = matrix.tier(tier)
    rows = [
        {
            "name": cell.name,
            "toolchain": cell.toolchain.name,
            "arch": cell.arch.name,
            "dtype": cell.dtype.name or None,
            "axes": dict(cell.axes),
            "group": cell.group,
            "wavefront": cell.arch.wavefront,
            "tiers": [name for name, each in matrix.tiers.items() if each.has_cell(cell)],
            "skipped": matrix.skip_reason(cell, chosen_tier),
        }
        for cell in cells
    ]
    if as_json:
        click.echo("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
    else:
        click.echo("\n".join(map(_line, rows)))


def _line(row: Mapping[str, object]) -> str:
    return f"{row['name']}  (skipped: {row['skipped']})" if row["skipped"] else str(row["name"])
