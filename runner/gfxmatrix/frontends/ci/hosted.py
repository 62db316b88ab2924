"""`--no-gpu`: which cells a service's own runners can take, and what they keep between runs."""

import dataclasses
import hashlib
from collections.abc import Sequence
from importlib import metadata

from msgspec.structs import replace

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.ci_settings import RunnerSettings
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.simulator.runtime import is_simulated
from gfxmatrix.toolchains import debian
from gfxmatrix.toolchains.install import install_command

# Hosted runners are Ubuntu, whose apt names no Debian mirror, and whose copy of Debian's keys is too old.
IMAGE = "python:3.12-bookworm"
NEEDS = (
    f"A cell needs a simulated arch and ROCm {', '.join(debian.SUITES)} with no `root`, "
    'or "emulate" or "build" in [run] without_gpu.'
)
TOOLCHAINS = "~/.cache/gfxmatrix/toolchains"
SIMULATORS = "~/.cache/gfxmatrix/simulator/hip*"
IDENTIFY_MACHINE = """\
machine="$(grep -m 1 -E '^(flags|Features)' /proc/cpuinfo; g++ --version || true)"
echo "key=$(echo "$machine" | sha256sum | cut -c 1-16)" >> "$GITHUB_OUTPUT\""""
NOTE_INSTALLED = 'echo installed=true >> "$GITHUB_OUTPUT"'
NAME_SIMULATORS = f"""\
# Each folder is named after all that went into it.
if built="$(ls -d {SIMULATORS} 2> /dev/null)"; then
  echo "key=$PREFIX$(echo "$built" | sha256sum | cut -c 1-16)" >> "$GITHUB_OUTPUT"
fi"""


def without_gpus(matrix: Matrix) -> Matrix:
    """As the jobs see it, which name none of the project's machines and pass `--simulate`."""
    ci = replace(matrix.settings.ci, labels=(), image=matrix.settings.ci.image or IMAGE)
    return dataclasses.replace(matrix, settings=replace(matrix.settings, ci=ci)).preferring(Fallback.SIMULATE)


def substitute(matrix: Matrix, cell: Cell, tier: str | None) -> RunnerSettings | None:
    """None for a cell that would be tested in no way."""
    if cell.arch.kind is Vendor.HOST:
        return RunnerSettings()
    can_install = install_command(cell.toolchain) and not matrix.toolchain_settings(cell.toolchain).root
    if can_install and is_simulated(cell.arch):
        return RunnerSettings(simulate=True)
    for fallback in () if matrix.sanitizes(tier) else matrix.fallbacks:
        if fallback is Fallback.EMULATE:
            return RunnerSettings(emulate=True)
        if fallback is Fallback.BUILD and can_install and (matrix.build.sources or matrix.build.commands):
            return RunnerSettings(build=True)
    return None


def toolchains_key(matrix: Matrix, names: Sequence[str]) -> str:
    """Names the cache of a job that installs these."""
    commands = sorted(install_command(parse_toolchain(name), matrix) for name in names)
    digest = hashlib.sha256(repr((commands, metadata.version("gfxmatrix"))).encode()).hexdigest()[:12]
    return "-".join((*sorted(names), digest)) if names else ""
