"""`gfxmatrix init`"""

import os
import shlex
import textwrap
from pathlib import Path

import click

from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.options import config_path
from gfxmatrix.frontends.starter.existing_tests import existing_tests
from gfxmatrix.frontends.starter.files import adoption_files, example_files, optional_files
from gfxmatrix.matrix.load import DEFAULT_FILE


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--adopt",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Adopt the pytest tests at this path, instead of looking for them. Can be repeated.",
)
@click.option("--example", is_flag=True, help="Write the example kernel and test even beside existing tests.")
def command(folder: Path, adopt: tuple[Path, ...], example: bool) -> None:
    """Start a project in FOLDER, or adopt its pytest suite. No file is overwritten."""
    if config_path(None) != Path(DEFAULT_FILE):
        raise UsageError(
            f"init always writes {DEFAULT_FILE}. Name its folder instead: gfxmatrix init FOLDER."
        )
    if adopt and example:
        raise UsageError("--adopt and --example exclude each other. Choose one.")
    suite = None if example else [os.path.relpath(path, folder) for path in adopt] or existing_tests(folder)
    needed = example_files() if suite is None else adoption_files(suite)
    paths = [folder / name for name in needed]
    in_the_way = [path.parent for path in paths if not path.parent.is_dir()]
    if taken := [path for path in (*paths, *in_the_way) if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists, so nothing was written. Move it away to start afresh.")

    if suite is not None:
        click.echo(f"Adopting {', '.join(suite) or 'the tests that your pytest configuration chooses'}.")
    for name, text in (needed | optional_files()).items():
        _write_new(folder / name, text)
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    click.echo(f"\nNext: {enter}gfxmatrix run")


def _write_new(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        lines = textwrap.indent(text.replace("\n\n", "\n").rstrip(), "    ")
        click.echo(f"kept  {path}; add these lines if it lacks them:\n{lines}")
    else:
        click.echo(f"wrote {path}")
