"""`gfxmatrix toolchain`: list, install and remove compilers."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.options import config_option, config_path, given_config
from gfxmatrix.matrix.load import DEFAULT_FILE, load_matrix
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain, parse_toolchain
from gfxmatrix.toolchains import debian, store
from gfxmatrix.toolchains.discovery import Installed, find_toolchain, installed_toolchains
from gfxmatrix.toolchains.install import folder_name, install_command, install_toolchain


@click.group()
def command() -> None:
    """List, install and remove compilers."""


@command.command("list")
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def list_(config: Path | None, as_json: bool) -> None:
    """Show the compilers on this machine, and where each came from."""
    path = config_path(config)
    matrix = load_matrix(path) if path.exists() or path != Path(DEFAULT_FILE) else None
    found = installed_toolchains(matrix)
    if as_json:
        click.echo(json.dumps([asdict(each) for each in found], indent=2, default=str))
        return
    rows = [("toolchain", "HIP", "compiler", "use", "found through", "root"), *map(_row, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if matrix:
        wanted = dict.fromkeys(cell.toolchain for cell in matrix.cells)
        if missing := [each.name for each in wanted if not find_toolchain(matrix, each)]:
            click.echo(f"\nIn {matrix.path.name}, but not installed: {', '.join(missing)}")


@command.command()
@click.argument("names", nargs=-1, metavar="[TOOLCHAIN]...")
@config_option
@click.option(
    "--suite", "suites", multiple=True, help="Take it from this Debian suite; the last one given leads."
)
@click.option(
    "--mirror",
    envvar="GFXMATRIX_DEBIAN_MIRROR",
    metavar="URI",
    help="Debian's mirror; Ubuntu needs it.  [default: apt's own]",
)
@click.option(
    "--keyring",
    type=click.Path(path_type=Path),
    default=debian.KEYRING,
    help="The mirror's keys.  [default: debian-archive-keyring]",
)
@click.option(
    "--with", "packages", multiple=True, metavar="PACKAGE", help="Add this Debian package and what it needs."
)
def install(
    names: tuple[str, ...],
    config: Path | None,
    packages: tuple[str, ...],
    suites: tuple[str, ...],
    mirror: str | None,
    keyring: Path,
) -> None:
    """Put Debian's build of HIP in the user's cache, to compile and simulate. Needs apt, but not root.

    With no name, every ROCm toolchain of the matrix that Debian carries. Then, and with --config, each also
    gets the packages that the matrix names for it.
    """
    matrix = load_matrix(config_path(config)) if given_config(config) or not names else None
    for toolchain in _carried(matrix) if matrix and not names else _parsed(names):
        named = matrix.toolchain_settings(toolchain).packages if matrix else ()
        installed = install_toolchain(
            toolchain,
            mirror=mirror,
            suites=suites,
            keyring=keyring,
            packages=(*named, *packages),
            progress=lambda step: click.echo(f"  {step}", err=True),
        )
        click.echo(
            f"{toolchain.name}: {installed.title} (HIP {installed.hip_version}) is in {installed.root}"
        )


@command.command()
@click.argument("names", nargs=-1, required=True, metavar="TOOLCHAIN...")
def remove(names: tuple[str, ...]) -> None:
    """Delete what `install` put in the cache."""
    for toolchain in _parsed(names):
        click.echo(f"{toolchain.name}: removed {store.remove(folder_name(toolchain))}")


def _carried(matrix: Matrix) -> list[Toolchain]:
    wanted = dict.fromkeys(cell.toolchain for cell in matrix.cells if cell.toolchain.kind is Vendor.ROCM)
    if not (carried := [each for each in wanted if install_command(each)]):
        raise UsageError(f"{matrix.path.name} has no toolchain that Debian is known to carry. Name one.")
    if others := [each.name for each in wanted if each not in carried]:
        click.echo(f"Left out, since no Debian suite is known to carry them: {', '.join(others)}", err=True)
    return carried


def _parsed(names: tuple[str, ...]) -> list[Toolchain]:
    try:
        return [parse_toolchain(name) for name in names]
    except ValueError as error:
        raise UsageError(str(error)) from None


def _row(installed: Installed) -> tuple[str, ...]:
    use = (
        "host, emulator"
        if installed.kind == Vendor.HOST
        else "GPU"
        if installed.runs_on_device
        else "simulator"
    )
    compiler = f"{installed.compiler.name} {installed.compiler_version}"
    return installed.title, installed.hip_version or "-", compiler, use, installed.origin, str(installed.root)
