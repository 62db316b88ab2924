"""`gfxmatrix shell`"""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.frontends.options import (
    ignore_rules_option,
    pass_matrix,
    sanitize_option,
    seed_option,
    tier_option,
)
from gfxmatrix.frontends.progress import Progress
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.reporting.text import inert
from gfxmatrix.reproduction.sanitized_shell import ShellWatch
from gfxmatrix.reproduction.shell import CellEnvironment, cell_environment
from gfxmatrix.wording import listed


@click.command("shell")
@click.argument("cell")
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@tier_option
@click.option("--suite", metavar="NAME", help="Also apply this suite's variables and split_by_dtype.")
@click.option(
    "--gpus", type=click.IntRange(1, 1024), metavar="N", help="How many GPUs it sees.  [default: the suite's]"
)
@seed_option
@ignore_rules_option
@sanitize_option
@pass_matrix
def command(
    matrix: Matrix,
    cell: str,
    program: tuple[str, ...],
    tier: str | None,
    suite: str | None,
    gpus: int | None,
    seed: int | None,
    ignore_rules: bool,
    sanitize: bool | None,
) -> int:
    """Build CELL and open a shell in its environment, where plain `pytest` and a debugger work.

    With a COMMAND, run that instead, and exit as it does.
    """
    chosen, *others = cells = select_cells(matrix, [cell], tier)
    if others:
        raise UsageError(
            f"{cell} is {len(cells)} cells. Name one: {listed([each.name for each in cells], 8)}."
        )
    if suite and suite not in matrix.suites:
        raise UsageError(f"{matrix.path.name} has no suite {suite!r}. {suggest(suite, matrix.suites)}")
    only, *more = matrix.suites
    if not more and not matrix.suites[only].kind.is_foreign:
        suite = only
    options = RunOptions(tier=tier, seed=seed, ignore_rules=ignore_rules, sanitize=sanitize)
    with cell_environment(matrix, chosen, options, Progress(animate=False), suite, gpus) as environment:
        if not program:
            click.echo(f"{chosen.name}: {environment.plan.note}. Leave with `exit`.", err=True)
        if not environment.plan.sanitizers:
            return _status(_start(*_invocation(environment, program)).wait())
        return _run_sanitized(matrix, environment, program, suite)


def _run_sanitized(
    matrix: Matrix, environment: CellEnvironment, program: Sequence[str], suite: str | None
) -> int:
    """A command runs once for each tool. An interactive shell has only the first."""
    tools, code = environment.plan.sanitizers, 0
    for tool in tools if program else tools[:1]:
        if len(tools) > 1:
            click.echo(f"{environment.plan.cell.name}: under {tool}", err=True)
        with ShellWatch(matrix, environment, tool, suite) as watch:
            process = _start(*_invocation(watch.environment, program))
            for text in watch.reports_while(process):
                click.echo(inert(text), err=True)
        code = code or _status(process.returncode) or watch.exit_code
    return code


def _invocation(environment: CellEnvironment, program: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    changes = environment.variables
    kept = {name: value for name, value in changes.items() if value is not None}
    if not environment.launcher:
        inherited = {name: value for name, value in os.environ.items() if name not in changes}
        return [*environment.watcher, *(program or [os.environ.get("SHELL") or "sh"])], inherited | kept
    # A container inherits no variables, and need not have the user's shell.
    unset = [f"--unset={name}" for name in changes if name not in kept]
    assignments = [f"{name}={value}" for name, value in kept.items()]
    assert environment.plan.interpreter
    python = environment.plan.interpreter.executable
    on_path = ["sh", "-c", 'PATH="$0:$PATH" exec "$@"', str(python.parent)] if python.parent != Path() else []
    inside = [*on_path, *environment.watcher, *(program or ["bash"])]
    return [*environment.launcher, "env", *unset, *assignments, *inside], dict(os.environ)


def _start(argv: Sequence[str], env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    # The terminal sends Ctrl-C to the program too, and a debugger wants to outlive it.
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)
    try:
        process = subprocess.Popen(argv, env=env)
    except OSError as error:
        raise UsageError(f"cannot run {argv[0]}: {error.strerror}.") from None
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: process.send_signal(received))
    return process


def _status(code: int) -> int:
    return code if code >= 0 else 128 - code
