"""`gfxmatrix init`"""

import os
import shlex
import shutil
import textwrap
from pathlib import Path

import click

from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.options import config_path
from gfxmatrix.frontends.starter.cmake_matrix import cmake_matrix
from gfxmatrix.frontends.starter.cmake_project import LISTS, CMakeProject, find_cmake_project
from gfxmatrix.frontends.starter.existing_tests import existing_tests
from gfxmatrix.frontends.starter.files import adoption_files, example_files, optional_files
from gfxmatrix.frontends.starter.interpreter import active_python
from gfxmatrix.matrix.load import DEFAULT_FILE, load_matrix
from gfxmatrix.matrix.schema import SCHEMA_FILE, schema_text
from gfxmatrix.toolchains.additions import lacking
from gfxmatrix.toolchains.discovery import find_toolchain
from gfxmatrix.toolchains.install import install_command
from gfxmatrix.toolchains.store import lacks_hipcc


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--adopt",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Adopt the pytest tests at this path, instead of looking for them. Can be repeated.",
)
@click.option("--example", is_flag=True, help="Write the example kernel and test even beside existing tests.")
@click.option("--cmake", is_flag=True, help="Adopt the CMake project even beside a Python package's tests.")
@click.option(
    "--python",
    metavar="PROGRAM",
    help="Run the adopted pytest suite in this Python.  [default: that of the active environment]",
)
def command(folder: Path, adopt: tuple[Path, ...], example: bool, cmake: bool, python: str | None) -> None:
    """Start a project in FOLDER, or adopt its pytest suite or CMake project. No file is overwritten."""
    if config_path(None) != Path(DEFAULT_FILE):
        raise UsageError(
            f"init always writes {DEFAULT_FILE}. Name its folder instead: gfxmatrix init FOLDER."
        )
    if bool(adopt) + example + cmake > 1:
        raise UsageError("--adopt, --cmake and --example exclude each other. Choose one.")
    suite = None if example else [os.path.relpath(path, folder) for path in adopt] or existing_tests(folder)
    project = (
        None if adopt or example else _cmake_project(folder, is_asked=cmake, has_pytest=suite is not None)
    )
    python = _python(python, folder, adopts_pytest=suite is not None and not project)
    if project:
        needed = {DEFAULT_FILE: cmake_matrix(project, folder)}
    else:
        needed = example_files() if suite is None else adoption_files(suite, python, folder)
    needed[DEFAULT_FILE] = f"#:schema ./{SCHEMA_FILE}\n{needed[DEFAULT_FILE]}"
    paths = [folder / name for name in needed]
    in_the_way = [path.parent for path in paths if not path.parent.is_dir()]
    if taken := [path for path in (*paths, *in_the_way) if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists, so nothing was written. Move it away to start afresh.")

    if project:
        click.echo(_adopting(project))
    elif suite is not None:
        tests = ", ".join(suite) or "the tests that your pytest configuration chooses"
        click.echo(
            f"Adopting {tests}" + (f", to run in {shutil.which(python) or python}." if python else ".")
        )
    if not os.path.lexists(folder / SCHEMA_FILE):
        needed[SCHEMA_FILE] = schema_text()
    for name, text in (needed | optional_files()).items():
        _write_new(folder / name, text)
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    install = "gfxmatrix toolchain install && " if project and _lacks_rocm(folder) else ""
    click.echo(f"\nNext: {enter}{install}gfxmatrix run")


def _python(named: str | None, folder: Path, *, adopts_pytest: bool) -> str | None:
    """As the matrix file is to name it."""
    if not named:
        return active_python()
    if not adopts_pytest:
        raise UsageError("--python is for a pytest suite, and none is being adopted. Name one with --adopt.")
    is_relative = "/" in named and not named.startswith(("/", "~"))
    return f"./{os.path.relpath(named, folder)}" if is_relative else named


def _cmake_project(folder: Path, *, is_asked: bool, has_pytest: bool) -> CMakeProject | None:
    """In a Python package, CMake builds an extension for pytest to test."""
    is_package = any((folder / name).exists() for name in ("setup.py", "pyproject.toml"))
    if has_pytest and is_package and not is_asked:
        return None
    project = find_cmake_project(folder)
    if is_asked and not project:
        raise UsageError(
            f"{folder.absolute()} has no {LISTS}. Name the project's folder: gfxmatrix init FOLDER."
        )
    return project if project and (is_asked or project.suite or not has_pytest) else None


def _adopting(project: CMakeProject) -> str:
    start = f"Adopting the CMake project {project.name or project.folder.absolute().name}"
    if project.suite:
        return f"{start}, with its {project.suite[0]} suite."
    return f"{start}. It seems to have no tests: name them in [suites.tests]."


def _lacks_rocm(folder: Path) -> bool:
    matrix = load_matrix(folder / DEFAULT_FILE)
    toolchain = matrix.cells[0].toolchain
    if not install_command(toolchain):
        return False
    installed = find_toolchain(matrix, toolchain)
    if not installed:
        return True
    return bool(lacking(installed.root, matrix.toolchain_settings(toolchain).packages)) or lacks_hipcc(
        installed.root
    )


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
