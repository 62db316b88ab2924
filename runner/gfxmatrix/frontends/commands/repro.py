"""`gfxmatrix repro`"""

import os
from pathlib import Path

import click

from gfxmatrix.build.targets import work_folder
from gfxmatrix.errors import ExitCode, UsageError
from gfxmatrix.frontends.commands.run import _RunCommand as PassesOn
from gfxmatrix.frontends.options import pass_matrix, sanitize_option
from gfxmatrix.frontends.reproducing import Reproduction, Strategy
from gfxmatrix.matrix.load import DEFAULT_FILE
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.reproduction.failure import find_failure
from gfxmatrix.reproduction.rerun import Rerun
from gfxmatrix.results.run_folder import new_run_id
from gfxmatrix.wording import listed


@click.command("repro", cls=PassesOn)
@click.argument("result", type=click.Path(path_type=Path))
@click.argument("test", required=False)
@click.option("--cell", metavar="NAME", help="Take this cell's result.  [default: the first that failed]")
@click.option("--compare", is_flag=True, help="Only show how this machine differs.")
@click.option(
    "--repeat",
    type=click.IntRange(1, 10**6),
    default=1,
    metavar="N",
    help="Try until it fails, up to N times.",
)
@click.option(
    "--replay/--no-replay",
    default=None,
    help="First run the tests that its process had run.  [default: if it passes alone, and they are quick]",
)
@click.option("--narrow", is_flag=True, help="Find which of those tests break it.")
@click.option("--after", multiple=True, metavar="TEST", help="First run this test. May be repeated.")
@sanitize_option
@pass_matrix
def command(
    matrix: Matrix,
    result: Path,
    test: str | None,
    cell: str | None,
    compare: bool,
    repeat: int,
    replay: bool | None,
    narrow: bool,
    after: tuple[str, ...],
    sanitize: bool | None,
) -> ExitCode:
    """Run a recorded failure again, with its cell, seed and variables.

    RESULT is a result.json, a folder of results or a downloaded zip. TEST is an id, a name or a glob; by
    default, all that failed in the cell. Exits 1 if the failure comes back, and 0 if it does not.
    """
    if (after and (replay or narrow)) or (narrow and replay is False):
        raise UsageError("--after, --narrow and --no-replay each choose the earlier tests. Use one of them.")
    failure, other_cells = find_failure(result, test, cell)
    strategy = Strategy(repeat=repeat, replay=replay, narrow=narrow, after=failure.named(after))
    pytest_args = click.get_current_context().meta["pytest_args"]
    folder = Path(os.path.relpath(work_folder(matrix, "repro") / new_run_id()))
    config = os.path.relpath(matrix.path)
    again = [
        *("gfxmatrix", "repro"),
        *(["--config", config] if config != DEFAULT_FILE else []),
        *(["--cell", failure.result.cell] if cell or other_cells else []),
        *([] if sanitize is None else ["--sanitize" if sanitize else "--no-sanitize"]),
        str(result),
    ]
    reproduction = Reproduction(failure, Rerun(matrix, failure, pytest_args, folder, sanitize), again)
    if other_cells:
        reproduction.say(f"Also failed, to be chosen with --cell: {listed(other_cells, 8)}")
    reproduction.compare(pytest_args)
    if compare:
        return ExitCode.OK
    if not (failure.tests or failure.problems):
        reproduction.say(
            f"Nothing to reproduce: no test failed in this result. It is {failure.result.status}."
        )
        return ExitCode.OK
    return reproduction.reproduce(strategy)
