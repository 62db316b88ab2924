"""From the matrix to CI jobs: which cells each runs, on what machine, and with whose build."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.containers import GPU_ACCESS
from gfxmatrix.errors import ConfigError, UsageError
from gfxmatrix.frontends.ci import hosted
from gfxmatrix.matrix.ci_settings import RunnerSettings, runner_placements
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.gpu_needs import gpus_needed
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.sharding import balance, estimates, read_durations
from gfxmatrix.simulator.runtime import is_simulated
from gfxmatrix.toolchains.install import install_command

GITHUB_MAX_JOBS = 256


@dataclass(frozen=True, kw_only=True)
class Request:
    names: Sequence[str] = ()
    tier: str | None = None
    per_runner: bool = False
    max_jobs: int | None = None
    shards: int | None = None
    no_gpu: bool = False


class Job(Struct, frozen=True, kw_only=True):
    name: str
    cells: list[str]
    labels: tuple[str, ...]
    image: str = ""
    container_options: str = ""
    require: str = ""
    install: tuple[str, ...] = ()
    """The toolchains that it installs, for the simulator."""
    shard: str = ""
    durations: str = ""
    builds: tuple[str, ...] = ()
    """The build jobs whose output it tests."""

    @property
    def variables(self) -> dict[str, str]:
        """What the jobs' shared script reads."""
        return {
            "JOB_CELLS": " ".join(self.cells),
            "JOB_REQUIRE": self.require,
            "JOB_INSTALL": " ".join(self.install),
            "JOB_SHARD": self.shard,
            "JOB_DURATIONS": self.durations,
            "JOB_BUILDS": " ".join(self.builds),
            "GFXMATRIX_IMAGE": self.image,
        }


class Plan(Struct, frozen=True, kw_only=True):
    builds: list[Job]
    include: list[Job]


class _Machine(NamedTuple):
    labels: tuple[str, ...]
    image: str = ""
    container_options: str = ""
    require: str = ""


class _Share(NamedTuple):
    """Cells with equal shares can be one `gfxmatrix run`."""

    machine: _Machine
    prebuilt: bool
    number: int
    shards: int


_Key = TypeVar("_Key")


def plan_jobs(
    matrix: Matrix, request: Request, *, plain: tuple[str, ...] = (), own: tuple[str, ...] = ()
) -> Plan:
    """`plain` are the service's labels for a machine with no GPU, and `own` those it gives to yours."""
    matrix = hosted.without_gpus(matrix) if request.no_gpu else matrix
    ci = matrix.settings.ci
    plain = ci.labels or plain
    placements = runner_placements(ci, matrix.cell_choices)
    shares: dict[_Share, list[str]] = defaultdict(list)
    builders: dict[str, tuple[Cell, _Machine]] = {}
    to_install: dict[str, str] = {}
    for cell in select_cells(matrix, request.names, request.tier):
        if matrix.skip_reason(cell, matrix.tier(request.tier)):
            continue
        settings = placements.settings(RunnerSettings(), cell.facts)
        if request.no_gpu:
            if not (substitute := hosted.substitute(matrix, cell, request.tier)):
                continue
            settings = replace(substitute, shards=settings.shards)
        if is_sanitized := cell.arch.kind is Vendor.ROCM and matrix.sanitizes(request.tier):
            settings = _for_the_sanitizer(matrix, cell, settings)
        elif settings.build is None and _compiles_by_default(matrix, settings):
            settings = replace(settings, build=True)
        gpus = gpus_needed(matrix, cell, matrix.tier(request.tier))
        machine = _machine(
            matrix, cell, settings, plain, (*own, *[f"{gpus}-gpus"] * (gpus > 1)), is_sanitized
        )
        if _is_built_elsewhere(matrix, settings, machine):
            builders[cell.name] = (cell, _Machine(settings.build_labels or plain, machine.image))
        if machine.require == "toolchain" and _is_installed_by_job(matrix, cell, settings):
            to_install[cell.name] = cell.toolchain.name
        count = 1 if _only_compiles(cell, settings) else request.shards or settings.shards or 1
        for number in range(1, count + 1):
            shares[_Share(machine, cell.name in builders, number, count)].append(cell.name)

    builds = _build_jobs(builders)
    built_by = {name: job.name for job in builds for name in job.cells}
    seconds = read_durations(matrix.root / ci.durations).cells if ci.durations else {}
    limit = min(len(shares), request.max_jobs or len(shares)) if request.per_runner else request.max_jobs
    jobs = []
    for share, names in _pack(shares, seconds, limit):
        sharded = share.shards > 1
        job = Job(
            name=_name(names) + (f".shard-{share.number}-of-{share.shards}" if sharded else ""),
            cells=names,
            install=tuple(dict.fromkeys(to_install[name] for name in names if name in to_install)),
            shard=f"{share.number}/{share.shards}" if sharded else "",
            durations=ci.durations if sharded else "",
            builds=tuple(dict.fromkeys(built_by[name] for name in names if share.prebuilt)),
            **share.machine._asdict(),
        )
        jobs.append(job)
    return Plan(builds=builds, include=jobs)


def _for_the_sanitizer(matrix: Matrix, cell: Cell, settings: RunnerSettings) -> RunnerSettings:
    """Only the simulator sanitizes ROCm's code, so the job takes no GPU's machine."""
    if not is_simulated(cell.arch):
        problem = f"{cell.arch.name} is not simulated. Leave the cell out"
    elif not (_has_own_toolchain(matrix, cell, settings) or install_command(cell.toolchain)):
        problem = f"a job cannot install {cell.toolchain.title}. Name an `image` with it"
    elif settings.simulate or settings.emulate or settings.build:
        return replace(settings, simulate=True)
    else:
        return replace(settings, simulate=True, labels=None, container_options=None)
    raise ConfigError("ci.runners", f"{cell.name} is to be sanitized, but {problem}.", matrix.path.name)


def _is_built_elsewhere(matrix: Matrix, settings: RunnerSettings, machine: _Machine) -> bool:
    """A build is accepted only from the very same toolchain, which an image or a named machine ensures."""
    if (
        settings.emulate
        or settings.simulate
        or settings.build
        or not (matrix.build.commands or (matrix.build.sources and machine.require))
    ):
        return False
    return settings.build_labels is not None or bool(machine.require and machine.image)


def _machine(
    matrix: Matrix,
    cell: Cell,
    settings: RunnerSettings,
    plain: tuple[str, ...],
    own: tuple[str, ...],
    is_sanitized: bool,
) -> _Machine:
    options = settings.container_options
    simulates = bool(settings.simulate) and is_simulated(cell.arch)
    if cell.arch.kind == Vendor.HOST or settings.emulate or settings.simulate or settings.build:
        if cell.arch.kind != Vendor.HOST and not is_sanitized:
            _check_substitute(matrix, cell, settings, simulates)
        require = "toolchain" if simulates or _only_compiles(cell, settings) else ""
        image = settings.image or matrix.settings.ci.image
        return _Machine(settings.labels or plain, image, options or "", require)
    options = GPU_ACCESS[cell.arch.kind] if options is None else options
    labels = settings.labels or (*own, cell.arch.processor)
    return _Machine(labels, settings.image or "", options if settings.image else "", "device")


def _check_substitute(matrix: Matrix, cell: Cell, settings: RunnerSettings, simulates: bool) -> None:
    """A job with no GPU must run its cell where it says."""
    if _only_compiles(cell, settings):
        if Fallback.BUILD in matrix.fallbacks and (matrix.build.sources or matrix.build.commands):
            return
        problem = '`build = true`, which needs a [build] table, and "build" in [run] without_gpu.'
    elif simulates and matrix.fallbacks[0] is not Fallback.SIMULATE:
        problem = '`simulate = true`, which needs "simulate" first in [run] without_gpu. Set that too.'
    elif simulates and not (_has_own_toolchain(matrix, cell, settings) or install_command(cell.toolchain)):
        problem = (
            f"`simulate = true`, but a job cannot install {cell.toolchain.title}. Name an `image` with it."
        )
    elif not (simulates or settings.emulate):
        problem = f"`simulate = true`, but {cell.arch.name} is not simulated. Narrow the entry's `match`."
    elif not simulates and Fallback.EMULATE not in matrix.fallbacks:
        problem = '`emulate = true`, which needs [run] without_gpu = "emulate". Set that too.'
    else:
        return
    raise ConfigError("ci.runners", f"{cell.name} has {problem}", matrix.path.name)


def _compiles_by_default(matrix: Matrix, settings: RunnerSettings) -> bool:
    """Where no entry names a machine, none is known to have the GPU."""
    has_build = bool(matrix.build.sources or matrix.build.commands)
    return has_build and matrix.fallbacks[0] is Fallback.BUILD and not settings.labels


def _only_compiles(cell: Cell, settings: RunnerSettings) -> bool:
    has_substitute = settings.emulate or (settings.simulate and is_simulated(cell.arch))
    return bool(settings.build) and cell.arch.kind != Vendor.HOST and not has_substitute


def _is_installed_by_job(matrix: Matrix, cell: Cell, settings: RunnerSettings) -> bool:
    return bool(install_command(cell.toolchain)) and not _has_own_toolchain(matrix, cell, settings)


def _has_own_toolchain(matrix: Matrix, cell: Cell, settings: RunnerSettings) -> bool:
    return bool(settings.image or matrix.toolchain_settings(cell.toolchain).root)


def _build_jobs(builders: Mapping[str, tuple[Cell, _Machine]]) -> list[Job]:
    """One for each toolchain and arch on each kind of machine, unless those are too many."""
    units: dict[tuple[_Machine, str], list[Cell]] = defaultdict(list)
    for cell, machine in builders.values():
        units[machine, f"{cell.toolchain.slug}-{cell.arch.slug}"].append(cell)
    members: dict[str, list[str]] = {}
    groups: dict[_Machine, list[str]] = defaultdict(list)
    for (machine, name), cells in units.items():
        name = cells[0].name if name in members else name
        members[name] = [cell.name for cell in cells]
        groups[machine].append(name)
    return [
        Job(
            name=f"build-{_name(names)}",
            cells=[cell for name in names for cell in members[name]],
            labels=machine.labels,
            image=machine.image,
        )
        for machine, names in _pack(groups, {}, max(GITHUB_MAX_JOBS, len(groups)))
    ]


def _pack(
    groups: Mapping[_Key, list[str]], seconds: Mapping[str, float], limit: int | None
) -> list[tuple[_Key, list[str]]]:
    """At most `limit` parts, each within one group, the longest as short as may be."""
    if limit is None or sum(map(len, groups.values())) <= limit:
        return [(key, [name]) for key, names in groups.items() for name in names]
    if len(groups) > limit:
        raise UsageError(
            f"{limit} jobs are too few: these cells need {len(groups)}, one for each combination of runner "
            "labels, image and shard. Choose fewer cells or shards, or let [[ci.runners]] share labels."
        )
    weights = estimates((name for names in groups.values() for name in names), seconds)
    members = list(groups.values())
    totals = [sum(weights[name] for name in names) for names in members]
    counts = [1] * len(members)
    crowded = sorted((-total, index) for index, total in enumerate(totals) if len(members[index]) > 1)
    for _ in range(limit - len(members)):
        _, index = heapq.heappop(crowded)
        counts[index] += 1
        if counts[index] < len(members[index]):
            heapq.heappush(crowded, (-totals[index] / counts[index], index))
    return [
        (key, sorted(part))
        for (key, names), count in zip(groups.items(), counts, strict=True)
        for part in balance(names, weights, count)
    ]


def _name(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]}-and-{len(names) - 1}-more"
