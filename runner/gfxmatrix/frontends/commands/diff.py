"""`gfxmatrix diff`"""

from pathlib import Path

import click

from gfxmatrix.errors import ExitCode
from gfxmatrix.frontends.outline_format import format_options, print_as
from gfxmatrix.reporting.diff import diff_outline
from gfxmatrix.results.comparison import compare
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.sources import find_sources


@click.command("diff")
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@format_options
def command(before: Path, after: Path, form: str | None) -> ExitCode:
    """Show what changed between two runs.

    Each is a folder, a result file or an artifact zip. The exit code is 1 if something broke.
    """
    first, second = (Merge(find_sources([path])) for path in (before, after))
    comparison = compare(first, second)
    print_as(form, diff_outline(comparison, second.headings), comparison)
    return ExitCode.FAILED if comparison.changes.get("broken") else ExitCode.OK
