"""`gfxmatrix report`"""

from contextlib import ExitStack
from pathlib import Path

import click

from gfxmatrix.errors import ExitCode
from gfxmatrix.frontends.history_option import existing, history_option
from gfxmatrix.frontends.options import config_option, config_path, given_config
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.reporting.merged import Outputs, write_reports
from gfxmatrix.reporting.terminal import show
from gfxmatrix.results.base import NoBase, find_base
from gfxmatrix.results.completeness import Completeness, expected_cells
from gfxmatrix.results.history_file import connect, history_path
from gfxmatrix.results.history_judge import Judge
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.review import review_of
from gfxmatrix.results.run_folder import begun_cells, latest_folder
from gfxmatrix.results.sources import find_sources

_OUTPUT = click.Path(dir_okay=False, allow_dash=True)


@click.command("report")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--html", type=_OUTPUT, help="Write a self-contained page.")
@click.option("--markdown", type=_OUTPUT, help="Write the summary for a pull request.")
@click.option("--junit", type=_OUTPUT, help="Write all cells as one JUnit file.")
@click.option("--json", type=_OUTPUT, help="Write the diagnosis as data.")
@click.option(
    "--expect",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Fail unless each cell of this `gfxmatrix ci plan` or `list --json` has run its tests.",
)
@history_option
@click.option("--base", metavar="REF", help="The commit or branch to compare with.")
@click.option(
    "--base-results",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The base's results: lead with what changed since, and apply [regressions].",
)
@config_option
def command(
    paths: tuple[Path, ...],
    expect: Path | None,
    history: Path | None,
    base: str | None,
    base_results: Path | None,
    config: Path | None,
    **files: str | None,
) -> ExitCode:
    """Merge runs into one report.

    PATHS are folders, result files or artifact zips; by default, the latest run. A FILE of - is the
    standard output.
    """
    root = config_path(config).parent
    outputs = Outputs(**files)
    places = paths or [latest_folder(root)]
    merge = Merge(find_sources(places, allow_empty=expect is not None))
    completeness = Completeness(expected_cells(expect) if expect else (), begun_cells(places))
    review = None
    if base_results:
        has_matrix = given_config(config) or config_path(config).exists()
        matrix = load_matrix(config_path(config)) if has_matrix else None
        review = review_of(find_base(base_results, merge, root, base), merge, matrix)
        base = None  # It has named the results' commit, which the history need not know.
    elif expect and not (history or base):
        review = review_of(NoBase("none was given, as a pull request's is with --base-results"), merge, None)
    with ExitStack() as stack:
        judge = None
        if history or base or history_path(root).is_file():
            judge = Judge(stack.enter_context(connect(existing(history or history_path(root)))), root, base)
        summary = write_reports(merge, outputs, completeness, judge, review)
    if "-" not in outputs.files:
        show(summary, *(f"Wrote {file}" for file in outputs.files))
    return summary.exit_code
