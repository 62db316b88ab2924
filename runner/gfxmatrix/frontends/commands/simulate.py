"""`gfxmatrix simulate`: run one HIP program on the simulator."""

import math
import os
import shutil
import tempfile
from pathlib import Path

import click

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Finding
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import ExitCode, UnavailableError, UsageError
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.matrix.toolchains import Toolchain, parse_toolchain
from gfxmatrix.processes.child import start_child
from gfxmatrix.simulator.reports import findings_in, long_kernels_in, problems_in
from gfxmatrix.simulator.runtime import GPUS_VARIABLE, MOST_GPUS, limits_of, runtime_for
from gfxmatrix.wording import plural

_TIMED_OUT = 124  # As timeout(1) exits.


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--toolchain", "toolchain_name", required=True, metavar="NAME", help="The ROCm that built it.")
@click.option("--arch", "arch_name", required=True, metavar="NAME", help="The GPU to simulate.")
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 2), default=0, metavar="N", help="Orders waves and streams."
)
@click.option(
    "--threads", type=click.IntRange(1, 1024), default=1, metavar="N", help="How many CPU threads run waves."
)
@click.option("--gpus", type=click.IntRange(1, MOST_GPUS), default=1, metavar="N", help="How many devices.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Then exit 124, and show where the waves are.",
)
@click.option(
    "--sanitize", is_flag=True, help="Report races, uninitialised values, missing waits and leaks, and fail."
)
@click.argument("argv", nargs=-1, required=True, metavar="-- PROGRAM...")
def command(
    toolchain_name: str,
    arch_name: str,
    seed: int,
    threads: int,
    gpus: int,
    timeout: float | None,
    sanitize: bool,
    argv: tuple[str, ...],
) -> int:
    """Run a HIP program's machine code on the CPU. The output and the exit code are the program's."""
    toolchain, arch = _parsed(toolchain_name, arch_name)
    program = _find_program(argv[0])
    runtime = runtime_for(toolchain, lambda step: click.echo(step, err=True))
    with tempfile.TemporaryDirectory(prefix="gfxmatrix-") as folder:
        reports = Path(folder)
        variables = runtime.variables(arch, reports=reports, seed=seed, threads=threads, sanitize=sanitize)
        env = {**os.environ, **variables, GPUS_VARIABLE: str(gpus)}
        words = [*runtime.prefix(Path(program)), program, *argv[1:]]
        child = start_child(words, cwd=Path.cwd(), env=env, files=[0, 1, 2], foreground=True, only_child=True)
        try:
            timed_out = child.wait(timeout or math.inf) is None
        finally:
            returncode = child.kill()
        has_findings = sanitize and _show_findings(reports)
        # Also when a script has hidden the exit code of the process that met it.
        if lacking := next((each for each in problems_in(reports) if each.is_infrastructure), None):
            if returncode == ExitCode.UNAVAILABLE:
                return returncode
            raise UnavailableError(f"this run shows nothing: {lacking.message.splitlines()[0]}")
        if timed_out:
            kernels = [each.describe() for each in long_kernels_in(reports)] or [
                "No kernel had run for long."
            ]
            click.echo("\n".join([f"{argv[0]} timed out after {timeout:g} s.", *kernels]), err=True)
            return _TIMED_OUT
    if returncode == 0 and has_findings:
        return ExitCode.FAILED
    return returncode if returncode >= 0 else 128 - returncode


def _show_findings(reports: Path) -> bool:
    """Each once, however many launches met it."""
    findings: dict[str, Finding] = {}
    for finding in findings_in(reports):
        findings.setdefault(finding.identity, finding)
    for finding in findings.values():
        click.echo(f"gfxmatrix sanitizer: {describe(finding)}", err=True)
    click.echo(f"gfxmatrix sanitizer: {plural(len(findings), 'finding')}", err=True)
    return bool(findings)


def _parsed(toolchain_name: str, arch_name: str) -> tuple[Toolchain, Arch]:
    try:
        toolchain, arch = parse_toolchain(toolchain_name), parse_arch(arch_name)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if toolchain.kind != Vendor.ROCM:
        raise UsageError(
            f"The simulator runs what ROCm built. Name a toolchain such as rocm6.4, not {toolchain.name}."
        )
    limits_of(arch)
    return toolchain, arch


def _find_program(name: str) -> str:
    if found := shutil.which(name):
        return found
    if not Path(name).is_file():
        raise UsageError(f"There is no program called {name}.")
    advice = (
        f"For the one in this folder, write ./{name}" if os.access(name, os.X_OK) else "It is not executable"
    )
    raise UsageError(f"{name} cannot be run. {advice}.")
