"""`gfxmatrix build`: compile for each toolchain and arch, with no GPU."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from gfxmatrix.backends.protocol import Backend, Situation
from gfxmatrix.backends.table import BACKENDS, first_choice
from gfxmatrix.backends.tools import Tools, find_tools
from gfxmatrix.build.builder import BuildResult, build
from gfxmatrix.build.handover import export_build
from gfxmatrix.build.resources import KernelResources
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.build.toolchain_target import native_target
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import ExitCode, UnavailableError, UsageError
from gfxmatrix.frontends.options import pass_matrix, tier_option
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.toolchains.discovery import find_toolchain

_NAMED_CELLS = 8


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME or GLOB]...")
@tier_option
@click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Compilers at once.  [default: the cores]"
)
@click.option("--emulator", is_flag=True, help="Build for the emulator instead of the GPUs.")
@click.option("--simulator", is_flag=True, help="Build the simulator for these toolchains instead.")
@click.option("--require", type=click.Choice(["toolchain"]), help="Exit 3 if a toolchain is not installed.")
@click.option("--resources", is_flag=True, help="Show each kernel's VGPRs, SGPRs, LDS and scratch.")
@click.option(
    "--export",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Copy the builds to DIR, for a machine that only tests.",
)
@pass_matrix
def command(
    matrix: Matrix,
    names: tuple[str, ...],
    tier: str | None,
    jobs: int | None,
    emulator: bool,
    simulator: bool,
    require: str | None,
    resources: bool,
    export: Path | None,
) -> None:
    """Compile the cells' kernels without running them. Needs no GPU."""
    asked = _asked_for(matrix, emulator, simulator, export)
    cells = [
        cell for cell in select_cells(matrix, names, tier) if not matrix.skip_reason(cell, matrix.tier(tier))
    ]
    targets, missing = _targets(matrix, cells, asked)
    failures: dict[str, tuple[str, list[Cell]]] = {}
    width = max((len(target.description) for target in targets), default=0)
    for target, result in _build_all(matrix, list(targets), jobs or len(os.sched_getaffinity(0))):
        state = (
            "FAILED"
            if result.error
            else f"built in {result.duration:.1f} s"
            if result.changed
            else "up to date"
        )
        click.echo(f"{target.description:{width}}  {state}")
        if result.error:
            failures.setdefault(result.error.key, (result.error.text, []))[1].extend(targets[target])
            continue
        if resources:
            _show_resources(result.kernels)
        if export:
            export_build(matrix, target, result, export)
    for reason in missing:
        click.echo(f"not built: {reason}")
    for text, hit in failures.values():
        click.echo(f"\n{text}\n  cells: {_summary(hit, cells)}")
    if failures:
        raise click.exceptions.Exit(ExitCode.FAILED)
    if missing and (require or export or not targets or matrix.fallbacks[0] is Fallback.FAIL):
        raise UnavailableError(
            "A toolchain is missing. See `gfxmatrix toolchain list` and `toolchain install`."
        )
    if not targets:
        click.echo("The matrix skips these cells, so they need no build.")


def _asked_for(matrix: Matrix, emulator: bool, simulator: bool, export: Path | None) -> Backend | None:
    if simulator and (emulator or export):
        raise UsageError("--simulator goes with neither --emulator nor --export: it builds for this machine.")
    if simulator:
        return BACKENDS[Place.SIMULATOR]
    if emulator and not matrix.build.sources:
        raise UsageError(
            f"The emulator is built from [build] sources, which {matrix.path.name} does not set."
        )
    if not (matrix.build.sources or matrix.build.commands):
        raise UsageError(f"{matrix.path.name} has nothing to build: it sets no [build] sources or commands.")
    return BACKENDS[Place.EMULATOR] if emulator else None


def _targets(
    matrix: Matrix, cells: Sequence[Cell], asked: Backend | None
) -> tuple[dict[BuildTarget, list[Cell]], list[str]]:
    """With a back end that was `asked` for, only what that builds."""
    targets: dict[BuildTarget, list[Cell]] = {}
    missing: list[str] = []
    tools: dict[Toolchain, Tools] = {}
    for cell in cells:
        toolchain = cell.toolchain
        try:
            if toolchain not in tools:
                # Its wheels may bring the compiler.
                from_wheels = matrix.toolchain_settings(toolchain).requirements and not asked
                wanted = bool(from_wheels and not find_toolchain(matrix, toolchain))
                tools[toolchain] = find_tools(matrix, toolchain, with_interpreter=wanted)
            situation, variables = (
                Situation(matrix=matrix, cell=cell, tools=tools[toolchain]),
                matrix.variables(cell),
            )
            needed = [] if asked else [_native(situation, variables)]
            needed.append((asked or first_choice(matrix, cell)).substitute(situation, variables))
        except UnavailableError as error:
            missing.append(str(error))
            continue
        for target in filter(None, needed):
            targets.setdefault(target, []).append(cell)
    return targets, list(dict.fromkeys(missing))


def _native(situation: Situation, variables: Mapping[str, str]) -> BuildTarget | None:
    if not (installed := situation.tools.installed):
        toolchain = situation.cell.toolchain
        packages = ", ".join(situation.matrix.toolchain_settings(toolchain).packages)
        raise UnavailableError(f"{toolchain.title} is not installed{packages and f' with {packages}'}")
    return native_target(situation.matrix, situation.cell, installed, variables)


def _build_all(
    matrix: Matrix, targets: list[BuildTarget], jobs: int
) -> Iterator[tuple[BuildTarget, BuildResult]]:
    at_once = max(min(jobs, len(targets)), 1)
    cancel = threading.Event()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            results = pool.map(lambda each: build(matrix, each, jobs=jobs // at_once, cancel=cancel), targets)
            yield from zip(targets, results, strict=True)
        finally:
            cancel.set()


def _show_resources(kernels: Sequence[KernelResources]) -> None:
    # rocPRIM instantiates each kernel for every arch that it knows, and leaves all but one empty.
    working = [each for each in kernels if each.vgprs]
    if working:
        click.echo("  VGPRs  SGPRs     LDS  scratch  kernel")
    for each in working:
        sgprs = "-" if each.sgprs is None else each.sgprs
        click.echo(f"  {each.vgprs:5}  {sgprs:>5}  {each.lds:6}  {each.scratch:7}  {each.name}")
    if empty := len(kernels) - len(working):
        click.echo(f"  and {empty} with an empty body")


def _summary(hit: Sequence[Cell], selected: Sequence[Cell]) -> str:
    """Names, with a glob where every selected cell of a toolchain and arch is hit."""
    if len(hit) <= _NAMED_CELLS:
        return ", ".join(cell.name for cell in hit)
    spared = {(cell.toolchain, cell.arch) for cell in set(selected) - set(hit)}
    names = (
        cell.name
        if (cell.toolchain, cell.arch) in spared or not (cell.dtype.name or cell.axes)
        else f"{cell.toolchain.slug}-{cell.arch.slug}-*"
        for cell in hit
    )
    return f"{', '.join(dict.fromkeys(names))} ({len(hit)} cells)"
