"""`gfxmatrix doctor`"""

import json
import platform
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import click

from gfxmatrix.backends import simulator
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.devices.model import Gpu
from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.options import config_option, config_path, tier_option
from gfxmatrix.frontends.preview import aligned, preview_cells, verdict
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.load import DEFAULT_FILE, load_matrix
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.reporting.text import inert
from gfxmatrix.toolchains.discovery import Installed, installed_toolchains
from gfxmatrix.wording import plural

_REPORT = Path("gfxmatrix-verify.md")


@click.command()
@click.argument("names", nargs=-1)
@tier_option
@click.option("--json", "as_json", is_flag=True, help="Print one object: toolchains, gpus, notes and cells.")
@click.option("--verify", is_flag=True, help="Prove each GPU: run kernels, a fault and a short hang on it.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help=f"Where --verify writes a report that is safe to share.  [default: {_REPORT}]",
)
@config_option
def command(
    config: Path | None,
    names: tuple[str, ...],
    tier: str | None,
    as_json: bool,
    verify: bool,
    report: Path | None,
) -> None:
    """Show the toolchains and GPUs found, and what each cell would run on."""
    path = config_path(config)
    matrix = load_matrix(path) if names or tier or path.exists() or path != Path(DEFAULT_FILE) else None
    cells = select_cells(matrix, names or ["*"], tier) if matrix else []
    if verify:
        from gfxmatrix.frontends.verifying import verify_gpus

        code = verify_gpus(matrix, cells, report or _REPORT, only_theirs=bool(names or tier), as_json=as_json)
        click.get_current_context().exit(code)
    if report:
        raise UsageError("--report names the file that --verify writes. Add --verify.")
    plans = preview_cells(matrix, RunOptions(names=names, tier=tier), cells) if matrix else []
    toolchains = installed_toolchains(matrix)
    inventories = [find_gpus(Vendor.ROCM), find_gpus(Vendor.CUDA)]
    gpus = [gpu for inventory in inventories for gpu in inventory.gpus]
    notes = [note for inventory in inventories for note in inventory.notes]
    if matrix:
        used = {gpu.id for plan in plans for gpu in plan.gpus}  # A cell's variables may make one suit.
        notes += _mismatches(matrix, [gpu for gpu in gpus if gpu.id not in used])
    notes += (f"{each.title} in {each.root} {each.advice}" for each in toolchains if each.advice)
    remedies = Counter(plan.remedy for plan in plans if plan.remedy)
    notes += (f"for {plural(count, 'cell')}: {command}" for command, count in remedies.items())

    if as_json:
        document = {
            "toolchains": [asdict(each) for each in toolchains],
            "gpus": [_gpu_json(gpu) for gpu in gpus],
            "notes": notes,
            "cells": [_cell_json(plan) for plan in plans],
        }
        click.echo(json.dumps(document, indent=2, default=str))
        return
    sections = {
        "Toolchains": aligned([_toolchain_row(each) for each in toolchains]) or "  none found",
        "GPUs": aligned([_gpu_row(gpu) for gpu in gpus]) or "  none found",
        "Cells": aligned(_cell_rows(plans)) or f"  no {DEFAULT_FILE} here; `gfxmatrix init` starts one",
        "Notes": aligned([[note] for note in notes]),
    }
    click.echo(f"gfxmatrix {version('gfxmatrix')} on Python {platform.python_version()} ({sys.executable})")
    for title, text in sections.items():
        if text:
            click.echo(inert(f"\n{title}\n{text}"))


def _mismatches(matrix: Matrix, gpus: Sequence[Gpu]) -> Iterator[str]:
    """What is legal, but seldom meant."""
    toolchains = [parse_toolchain(each) for each in matrix.settings.matrix.toolchains]
    archs = [parse_arch(each) for each in matrix.settings.matrix.archs]
    for toolchain in toolchains:
        if all(arch.kind != toolchain.kind for arch in archs):
            yield f"{toolchain.name} has no cells: matrix.archs holds no arch of its kind"
    for arch in archs:
        if all(arch.kind != toolchain.kind for toolchain in toolchains):
            yield f"{arch.name} has no cells: matrix.toolchains holds no {arch.kind} toolchain"
    for processor in dict.fromkeys(gpu.arch.processor for gpu in gpus if not any(map(gpu.suits, archs))):
        yield f"no cell uses this host's {processor}: add it to matrix.archs"


def _toolchain_row(installed: Installed) -> list[str]:
    uses = {
        "the emulator": installed.kind is Vendor.HOST,
        "GPUs": installed.runs_on_device,
        "the simulator": not simulator.unusable(installed),
    }
    served = " and ".join(use for use, holds in uses.items() if holds)
    return [installed.title, f"builds for {served}" if served else "compiles only", str(installed.compiler)]


def _gpu_row(gpu: Gpu) -> list[str]:
    memory = f"{gpu.memory / 2**30:.0f} GiB" if gpu.memory else ""
    return [gpu.arch.name, gpu.name, memory, gpu.driver and f"driver {gpu.driver}", gpu.id]


def _cell_rows(plans: Sequence[CellPlan]) -> list[list[str]]:
    """The cells of one toolchain and arch share a row, if they share a fate."""
    by_target: dict[str, list[CellPlan]] = {}
    for plan in plans:
        by_target.setdefault(f"{plan.cell.toolchain.slug}-{plan.cell.arch.slug}-*", []).append(plan)
    rows = []
    for glob, alike in by_target.items():
        if len(alike) > 1 and len(set(map(verdict, alike))) == 1:
            rows.append([f"{glob} ({plural(len(alike), 'cell')})", verdict(alike[0])])
        else:
            rows += ([plan.cell.name, verdict(plan)] for plan in alike)
    return rows


def _gpu_json(gpu: Gpu) -> dict[str, object]:
    return {"id": gpu.id, "arch": gpu.arch.name, "name": gpu.name, "memory": gpu.memory, "driver": gpu.driver}


def _cell_json(plan: CellPlan) -> dict[str, object]:
    gpus = [gpu.id for gpu in plan.gpus]
    return {
        "name": plan.cell.name,
        "action": plan.action,
        "ran_on": plan.ran_on,
        "note": plan.note,
        "remedy": plan.remedy,
        "gpus": gpus,
    }
