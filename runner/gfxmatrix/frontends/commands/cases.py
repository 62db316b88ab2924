"""`gfxmatrix cases`: expand a file in rocSPARSE's test YAML format."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from gfxmatrix.cases.expand import CATEGORIES, Case, CaseFile

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--count", is_flag=True, help="Print the number of cases in each category.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every field of each case.")
@click.option("--include", "-I", multiple=True, type=_FOLDER, help="Also look here for included files.")
@click.option("--matrices", type=_FOLDER, help="Resolve globs and folders under `filename` here.")
def command(file: Path, count: bool, as_json: bool, include: tuple[Path, ...], matrices: Path | None) -> None:
    """Expand a file in rocSPARSE's test YAML format into its cases."""
    cases = CaseFile(file, include_path=include, matrices=matrices)
    for warning in cases.warnings:
        click.echo(f"warning: {warning}", err=True)
    if count:
        _print_counts(Counter(case.category for case in cases), as_json)
    elif as_json:
        _print_json(cases)
    else:
        for case in cases:
            click.echo(repr(case))


def _print_counts(counted: Counter[str], as_json: bool) -> None:
    counts = {category: counted[category] for category in (*CATEGORIES, *counted) if counted[category]}
    if as_json:
        click.echo(json.dumps(counts))
        return
    for category, number in (*counts.items(), ("total", counted.total())):
        click.echo(f"{category:<12}{number:>9,}")


def _print_json(cases: Iterable[Case]) -> None:
    """A case to a line, as it is made: a large file's cases would take gigabytes at once."""
    click.echo("[", nl=False)
    for index, case in enumerate(cases):
        click.echo(f"{',' if index else ''}\n{json.dumps(dict(case))}", nl=False)
    click.echo("\n]")
