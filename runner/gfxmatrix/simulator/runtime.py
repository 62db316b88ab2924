"""A built runtime, and what puts a process on it."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gfxmatrix.errors import UnavailableError, UsageError
from gfxmatrix.matrix.archs import LIMITS, Arch, Limits
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.processes.commands import run_command
from gfxmatrix.simulator.building import ALIAS, built_folder, sanitizer_library
from gfxmatrix.simulator.layout import Layout, find_layout, layout_of
from gfxmatrix.simulator.reports import REPORTS_VARIABLE
from gfxmatrix.toolchains import store
from gfxmatrix.toolchains.elf import as_program

if TYPE_CHECKING:
    from gfxmatrix.toolchains.discovery import Installed

GPUS_VARIABLE = "GFXMATRIX_SIMULATOR_GPUS"
MOST_GPUS = 16
"""As in native/device/gpus.h."""
_MEMORY_VARIABLE = "GFXMATRIX_SIMULATOR_MEMORY"
_STACK_BYTES_PER_LANE = 16 << 10


@dataclass(frozen=True)
class Runtime:
    folder: Path
    layout: Layout

    @property
    def library(self) -> Path:
        return self.folder / self.layout.soname

    def variables(
        self,
        arch: Arch,
        *,
        reports: Path | None = None,
        seed: int = 0,
        threads: int = 1,
        sanitize: bool = False,
        inherited: Mapping[str, str] = os.environ,
    ) -> dict[str, str]:
        """With these, a process and all its descendants get the simulator where they ask for HIP."""
        device = _describe_device(arch, seed, threads, inherited)
        variables = {"GFXMATRIX_SIMULATED_DEVICE": f"{device} sanitize={sanitize:d}"}
        if reports:
            variables[REPORTS_VARIABLE] = str(reports)
        # A library that is loaded already answers to its soname, before any RPATH is searched.
        preloaded = [inherited.get("LD_PRELOAD"), str(self.library)]
        if " " in str(self.library):  # LD_PRELOAD would split it.
            preloaded[-1] = ALIAS
            variables["LD_LIBRARY_PATH"] = _path_list(str(self.folder), inherited.get("LD_LIBRARY_PATH"))
        if sanitizer := sanitizer_library():
            preloaded.insert(0, sanitizer)
            variables["ASAN_OPTIONS"] = _path_list("detect_leaks=0", inherited.get("ASAN_OPTIONS"))
        return variables | {"LD_PRELOAD": _path_list(*preloaded)}

    def prefix(self, program: Path, inherited: Mapping[str, str] = os.environ) -> list[str]:
        """The words to put before a program. Only one that Debian built for this suite needs any."""
        binary, loader = as_program(program), self.layout.loader
        if not (binary and binary.loader and loader):
            return []
        if any(map(store.receipt_of, binary.loader.parents)):  # It has a cached toolchain's loader already.
            return []
        if not any(name.startswith(("libamdhip64.", "libhip", "libroc")) for name in binary.needed):
            return []
        folders = _path_list(str(self.folder), inherited.get("LD_LIBRARY_PATH"), str(loader.parent))
        return [str(loader), "--library-path", folders]

    def targets_in(self, binary: Path) -> set[str]:
        """The target ids of the code in a program, a library, a bundle or a code object."""
        listed = run_command([self.folder / "gfxsim-targets", binary.absolute()], timeout=600)
        if not listed.ok:
            raise UsageError(f"The device code of {binary} cannot be read: {listed.output.strip()}.")
        return set(listed.output.split())


def runs_on(target: str, arch: Arch) -> bool:
    """Whether code for a target id, such as `gfx90a:xnack-` or `gfx11-generic`, runs on that arch."""
    processor, *features = target.split(":")
    limits = limits_of(arch)
    return processor in (arch.processor, limits.generic_target) and {*features} <= {*arch.all_features}


def is_simulated(arch: Arch) -> bool:
    return arch.limits is not None


def runtime_for(
    toolchain: "Installed | Toolchain",
    progress: Callable[[str], None] = lambda step: None,
    *,
    jobs: int | None = None,
    cancel: threading.Event | None = None,
) -> Runtime:
    """Builds it if this user has not yet, and then tells `progress` first."""
    layout = find_layout(toolchain) if isinstance(toolchain, Toolchain) else layout_of(toolchain)
    return Runtime(built_folder(layout, progress, jobs, cancel), layout)


def _path_list(*parts: str | None) -> str:
    return ":".join(filter(None, parts))


def limits_of(arch: Arch) -> Limits:
    if not arch.limits:
        raise UnavailableError(f"{arch.name} is not simulated. These are: {', '.join(LIMITS)}.")
    return arch.limits


def _describe_device(arch: Arch, seed: int, threads: int, inherited: Mapping[str, str]) -> str:
    limits = limits_of(arch)
    memory = inherited.get(_MEMORY_VARIABLE) or str(limits.memory_gib)
    if not re.fullmatch(r"[1-9][0-9]{0,3}", memory):
        raise UsageError(f"{_MEMORY_VARIABLE} is {memory!r}. Give a number of GiB from 1 to 9999.")
    values = {
        "processor": arch.processor,
        "target_id": ":".join((arch.processor, *arch.all_features)),
        "generic_target": limits.generic_target or "",
        "family": limits.family,
        "wave_size": arch.wavefront,
        "compute_units": limits.compute_units,
        "waves_per_compute_unit": limits.threads_per_compute_unit // arch.wavefront,
        "threads_per_workgroup": limits.threads_per_workgroup,
        "lds_bytes": limits.lds_bytes,
        "scratch_bytes_per_lane": limits.scratch_bytes_per_lane,
        "stack_bytes_per_lane": _STACK_BYTES_PER_LANE,
        "l2_bytes": limits.l2_mib << 20,
        "memory_bytes": int(memory) << 30,
        "seed": seed,
        "host_threads": threads,
    }
    return " ".join(f"{name}={value}" for name, value in values.items())
