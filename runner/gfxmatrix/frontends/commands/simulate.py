"""`gfxmatrix simulate`: run one HIP program on the simulator."""

import os
import shutil
import tempfile
from pathlib import Path

import click

from gfxmatrix.errors import UnavailableError, UsageError
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.processes.child import start_child
from gfxmatrix.simulator.reports import long_kernels_in, problems_in
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains.discovery import find_without_matrix


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--toolchain", "toolchain_name", required=True, metavar="NAME", help="The ROCm that built it.")
@click.option("--arch", "arch_name", required=True, metavar="NAME", help="The GPU to simulate.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 2), default=0, metavar="N", help="Orders the waves.")
@click.option("--threads", type=click.IntRange(1, 1024), default=1, metavar="N", help="CPU threads to use.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Then end it.")
@click.argument("argv", nargs=-1, required=True, metavar="-- PROGRAM...")
def command(
    toolchain_name: str, arch_name: str, seed: int, threads: int, timeout: float | None, argv: tuple[str, ...]
) -> int:
    """Run a HIP program's machine code on the CPU. The output and the exit code are the program's."""
    try:
        toolchain, arch = parse_toolchain(toolchain_name), parse_arch(arch_name)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if not (program := shutil.which(argv[0])):
        raise UsageError(f"{argv[0]} is not a program.")
    if not (installed := find_without_matrix(toolchain)):
        raise UnavailableError(
            f"{toolchain.title} is not installed. Run: gfxmatrix toolchain install {toolchain.name}"
        )
    runtime = runtime_for(installed, lambda step: click.echo(step, err=True))
    with tempfile.TemporaryDirectory(prefix="gfxmatrix-") as folder:
        reports = Path(folder)
        env = {**os.environ, **runtime.variables(arch, reports=reports, seed=seed, threads=threads)}
        words = [*runtime.prefix(Path(program)), program, *argv[1:]]
        child = start_child(words, cwd=Path.cwd(), env=env, files=[0, 1, 2], foreground=True)
        try:
            timed_out = child.wait(timeout or float("inf")) is None
        finally:
            returncode = child.kill()
        if timed_out:
            click.echo(
                "\n".join(["timed out", *(each.describe() for each in long_kernels_in(reports))]), err=True
            )
            return 124
        if any(problem.is_infrastructure for problem in problems_in(reports)):
            return 3
    return returncode if returncode >= 0 else 128 - returncode
