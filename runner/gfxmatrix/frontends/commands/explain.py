"""`gfxmatrix explain`"""

import click

from gfxmatrix.frontends.explanation import Explanation, heading, rule_text
from gfxmatrix.frontends.options import pass_matrix, tier_option
from gfxmatrix.frontends.preview import preview_cells
from gfxmatrix.matrix.model import Matrix, by_name
from gfxmatrix.matrix.names import matching_names
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.reporting.text import inert


@click.command()
@click.argument("cell")
@click.argument("test", required=False)
@tier_option
@pass_matrix
def command(matrix: Matrix, cell: str, test: str | None, tier: str | None) -> None:
    """Say what CELL would run, how, and which rule or marker decided. No test runs.

    TEST is a test's id, function, class, file or folder, a glob, or any part of an id.
    """
    excluded = by_name(matrix.excluded)
    absent = dict.fromkeys(each for name in matching_names(cell, excluded) for each in excluded[name])
    cells = select_cells(matrix, [cell], tier) if matching_names(cell, matrix.named) or not absent else []
    options = RunOptions(names=[cell], tier=tier)
    gap = ""
    for each in absent:
        click.echo(inert(f"{gap}{heading(each)}\n  does not exist, by\n{rule_text(matrix.excluded[each])}"))
        gap = "\n"
    for plan in preview_cells(matrix, options, cells):
        for paragraph in Explanation(matrix, plan, options).paragraphs(test):
            click.echo(inert(gap + paragraph))
            gap = "\n"
