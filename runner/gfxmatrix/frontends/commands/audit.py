"""`gfxmatrix audit`"""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from datetime import date
from pathlib import Path

import click

from gfxmatrix.contract.decisions import Decision
from gfxmatrix.errors import ExitCode, UsageError
from gfxmatrix.frontends.options import pass_matrix, sanitize_option, tier_option
from gfxmatrix.frontends.outline_format import format_options, print_as
from gfxmatrix.frontends.progress import Progress
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.reporting.audit import audit_outline
from gfxmatrix.results.audit import audit
from gfxmatrix.results.left_out import LeftOut
from gfxmatrix.results.run_folder import new_run_id
from gfxmatrix.scheduling.engine import run_matrix

# Away from reports/, so that nobody imports or merges its failures by accident.
_FOLDER = ".gfxmatrix/audits"


class _NotingLeftOut(Progress):
    def __init__(self) -> None:
        super().__init__(animate=True)
        self.left_out: dict[str, list[LeftOut]] = {}

    def tests_decided(self, cell: str, suite: str, decisions: Mapping[str, Decision]) -> None:
        for test, (action, reason, rule, *_) in decisions.items():
            if not action.has_result:
                self.left_out.setdefault(cell, []).append(LeftOut(suite, test, action, reason, rule))


@click.command("audit")
@click.argument("names", nargs=-1)
@tier_option
@click.option(
    "--reports",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"Write the run's results here.  [default: a new folder in {_FOLDER}]",
)
@click.option("--strict", is_flag=True, help="Fail if a rule is unneeded, expired or matches nothing.")
@click.option(
    "--skips",
    default="",
    metavar="TEXT",
    help="Of the tests' own skips, try those with this in their reason.",
)
@click.option("--rules-only", is_flag=True, help="Leave the tests' own skips in force.")
@sanitize_option
@format_options
@pass_matrix
def command(
    matrix: Matrix,
    names: tuple[str, ...],
    tier: str | None,
    reports: Path | None,
    strict: bool,
    skips: str,
    rules_only: bool,
    sanitize: bool | None,
    form: str | None,
) -> ExitCode:
    """Find rules and skips that are no longer needed, and tests that never run.

    It runs the cells that match NAMES, with the tests that rules and gfx markers skip or expect to fail,
    and those that a mark or a decorator of their own skips.
    """
    if skips and rules_only:
        raise UsageError("--skips and --rules-only exclude each other. Choose one.")
    reports = reports or matrix.root / _FOLDER / new_run_id()
    options = RunOptions(
        names=names,
        tier=tier,
        reports=reports,
        ignore_rules=True,
        sanitize=sanitize,
        try_own_skips=None if rules_only else skips,
    )
    with redirect_stdout(sys.stderr), _NotingLeftOut() as progress:
        run = run_matrix(matrix, options, progress)
    click.echo(f"Reports: {run.reports}\n", err=True)
    if run.exit_code == ExitCode.INTERRUPTED:
        return ExitCode.INTERRUPTED
    found = audit(matrix, run.results, date.today(), progress.left_out)
    print_as(form, audit_outline(found), found)
    if not found.cells:
        return ExitCode(run.exit_code) or ExitCode.FAILED
    return ExitCode.FAILED if strict and found.stale else ExitCode.OK
