"""`gfxmatrix history`"""

import sqlite3
import time
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.frontends.history_option import existing, history_option
from gfxmatrix.frontends.options import config_option, config_path
from gfxmatrix.matrix.entries import names_test
from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.reporting.text import moment, one_line
from gfxmatrix.results import history as stored
from gfxmatrix.results.history_file import connect, history_path
from gfxmatrix.results.names import short_name
from gfxmatrix.results.sources import find_sources
from gfxmatrix.wording import plural

_LEGEND = (
    "Oldest first: . passed  F failed  E error  T timeout  C crashed  ~ flaky  s skipped  x xfail  X xpass"
)
_RUNS_SHOWN = 60
_SECONDS_A_DAY = 86400


def _pass_database(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def with_database(history: Path | None, config: Path | None, **options: Any) -> None:
        with connect(existing(history or history_path(config_path(config).parent))) as database:
            function(database, **options)

    return history_option(config_option(with_database))


@click.group("history")
def command() -> None:
    """Fill, read and prune the history of results."""


@command.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@history_option
@config_option
def import_results(paths: tuple[Path, ...], history: Path | None, config: Path | None) -> None:
    """Add the results in folders, result files or artifact zips. Known ones are left out."""
    sources = find_sources(paths)
    with connect(history or history_path(config_path(config).parent)) as database:
        added = sum(stored.add_results(database, [source.read()]) for source in sources)
    click.echo(f"Added {added:,} of {plural(len(sources), 'result')}; any others were known or skipped.")


@command.command("list")
@_pass_database
def list_commits(database: sqlite3.Connection) -> None:
    """List the commits that have results, newest first."""
    _print_table(
        [
            (
                (each.commit[:12] or "no commit") + ("+changes" if each.dirty else ""),
                moment(each.started),
                each.ran_on.manner,
                f"{plural(each.results, 'result')} of {plural(each.cells, 'cell')}",
                f"{each.failed} failed" if each.failed else "",
            )
            for each in stored.commits(database)
        ],
        "The history is empty.",
    )


@command.command("show")
@click.argument("test")
@click.option("--cell", default="*", metavar="GLOB", help="Show only these cells.")
@_pass_database
def show(database: sqlite3.Connection, test: str, cell: str) -> None:
    """Show the outcomes of TEST (an id, a function, a file or a glob) in each cell."""
    names = stored.test_names(database)
    if not (chosen := [(key, name) for key, name in names if names_test(test, name)]):
        raise UsageError(
            f"the history has no test {test!r}. {suggest(test, (short_name(n) for _, n in names))}"
        )
    table = []
    for key, name in chosen:
        entries = (each for each in stored.entries(database, key) if glob_matches(cell.lower(), each.cell))
        for (cell_name, place), group in groupby(entries, lambda each: (each.cell, each.ran_on)):
            runs = list(group)
            signs = "".join(each.outcome.sign for each in runs[-_RUNS_SHOWN:])
            table.append((name, cell_name, place.manner, signs, _latest(runs)))
    _print_table(table, f"{test} has no result in a cell like {cell}.")
    if table:
        click.echo(f"\n{_LEGEND}")


@command.command("flaky")
@_pass_database
def flaky(database: sqlite3.Connection) -> None:
    """List the tests that both passed and failed on one commit and cell."""
    found = stored.flaky_tests(database)
    table = [
        (test, cell, place.manner, f"on {plural(times, 'commit')}") for test, cell, place, times in found
    ]
    _print_table(table, "No test was flaky.")


@command.command("prune")
@click.option("--older-than", type=click.IntRange(0, 10**6), metavar="DAYS", help="Drop older results.")
@click.option("--keep", type=click.IntRange(0, 10**9), metavar="N", help="Keep each cell's newest N results.")
@_pass_database
def prune(database: sqlite3.Connection, older_than: int | None, keep: int | None) -> None:
    """Drop old results."""
    if older_than is None and keep is None:
        raise UsageError("say what to drop, with --older-than DAYS or --keep N.")
    before = None if older_than is None else time.time() - older_than * _SECONDS_A_DAY
    click.echo(f"Dropped {plural(stored.prune(database, before=before, keep=keep), 'result')}.")


def _latest(runs: Sequence[stored.Entry]) -> str:
    """The latest outcome, and the run with which it began."""
    outcome, streak = next(groupby(reversed(runs), lambda each: each.outcome))
    *_, first = streak
    return f"{outcome} since {first.commit[:12] or moment(first.started)}"


def _print_table(rows: Sequence[Sequence[str]], if_empty: str) -> None:
    table = [[one_line(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    click.echo("\n".join(lines) or one_line(if_empty))
