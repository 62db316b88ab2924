"""`gfxmatrix doctor --verify`, for a person: progress, the checks, and where the report is."""

import os
import shutil
import tempfile
import textwrap
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from gfxmatrix.build.targets import work_folder
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.errors import ExitCode, UnavailableError, UsageError
from gfxmatrix.matrix import DEFAULT_FILE
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.reporting.text import inert
from gfxmatrix.scheduling.signals import abort_on_signals
from gfxmatrix.toolchains import store
from gfxmatrix.toolchains.discovery import Installed, installed_toolchains
from gfxmatrix.verification.checks import NAMES
from gfxmatrix.verification.observations import COMPARED
from gfxmatrix.verification.report import WORDS, GpuChecks, Report
from gfxmatrix.verification.stages import Verification
from gfxmatrix.verification.subjects import Subject, planned_subjects, subjects_of
from gfxmatrix.verification.trials import Bench

_MOST_PRIVATE_LINES = 6


def verify_gpus(
    matrix: Matrix | None, cells: Sequence[Cell], report_file: Path, *, only_theirs: bool, as_json: bool
) -> int:
    """With `only_theirs`, a GPU that none of the cells would use is left out."""

    def say(text: str) -> None:
        click.echo(inert(text), err=as_json)

    if not os.access(report_file.parent, os.W_OK):
        raise UsageError(f"{report_file} cannot be written. Name another file with --report.")
    installed = installed_toolchains(matrix)
    subjects = _subjects(matrix, cells, installed, only_theirs)
    work = work_folder(matrix, "verify") if matrix else store.cache_folder("verification").resolve()
    work.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=work, prefix="run-"))
    bench = Bench(matrix.path if matrix else work / DEFAULT_FILE, matrix, folder, say)
    verification = Verification(bench, subjects)

    def publish(names: Collection[str]) -> Report:
        report = Report.of(verification.verified)
        say("\n".join(_shown(each, names) for each in verification.verified) + "\n")
        report_file.write_text(report.markdown())
        return report

    is_whole = False
    with suppress(KeyboardInterrupt), abort_on_signals():
        verification.try_gpus()
        publish([name for name in NAMES if name not in COMPARED.values()])
        verification.compare(installed)
        is_whole = not bench.interrupted
    report = publish(COMPARED.values())
    say(f"Checks: {report.tally}. {report_file} names no user, host, path or UUID, and is safe to share.")
    if report.exit_code is ExitCode.OK:
        shutil.rmtree(folder)
    else:
        say(f"The full results, which do name them, are in {folder}")
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(report)))
    return report.exit_code if is_whole else ExitCode.INTERRUPTED


def _subjects(
    matrix: Matrix | None, cells: Sequence[Cell], installed: Sequence[Installed], only_theirs: bool
) -> list[Subject]:
    inventories = [find_gpus(Vendor.ROCM), find_gpus(Vendor.CUDA)]
    planned = planned_subjects(matrix, cells) if matrix else {}
    gpus = {gpu.id: gpu for each in inventories for gpu in each.gpus}
    gpus |= {name: found[0].gpu for name, found in planned.items() if name not in gpus}
    subjects = subjects_of(list(gpus.values()), installed, planned)
    if chosen := [each for each in subjects if each.gpu.id in planned or not only_theirs]:
        return chosen
    problem = "none of this host's GPUs suits those cells" if gpus else "no GPU was found"
    notes = (note for each in inventories for note in each.notes)
    raise UnavailableError("; ".join((f"nothing was verified: {problem}", *notes)))


def _shown(verified: GpuChecks, names: Collection[str]) -> str:
    lines = [f"\n{verified.title}; {verified.tools}"]
    for name in names:
        check = verified.checks[name]
        lines.append(f"  {WORDS[check.outcome]:<7}  {name:<14}  {check.text}")
        lines += (
            textwrap.indent(line, "    | ") for line in check.private.splitlines()[:_MOST_PRIVATE_LINES]
        )
    return "\n".join(lines)
