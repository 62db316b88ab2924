"""A built runtime, and what puts a process on it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.archs import LIMITS, Arch
from gfxmatrix.simulator.building import built_folder
from gfxmatrix.simulator.layout import Layout, layout_of
from gfxmatrix.simulator.linkage import linkage_of
from gfxmatrix.simulator.reports import REPORTS_VARIABLE
from gfxmatrix.toolchains.discovery import Installed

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
        inherited: Mapping[str, str] = os.environ,
    ) -> dict[str, str]:
        """With these, a process and all its descendants get the simulator where they ask for HIP."""
        return {
            # A library that is loaded already answers to its soname, before any RPATH is searched.
            "LD_PRELOAD": ":".join(filter(None, (inherited.get("LD_PRELOAD"), str(self.library)))),
            "GFXMATRIX_SIMULATED_DEVICE": _describe_device(arch, seed, threads),
            **({REPORTS_VARIABLE: str(reports)} if reports else {}),
        }

    def prefix(self, program: Path, inherited: Mapping[str, str] = os.environ) -> list[str]:
        """The words to put before a program. Only one that Debian built elsewhere for this suite needs any."""
        linkage, loader = linkage_of(program), self.layout.loader
        uses_hip = any(name.startswith(("libamdhip64.", "libhip", "libroc")) for name in linkage.needed)
        if not loader or not uses_hip or linkage.loader == loader:
            return []
        folders = filter(None, (inherited.get("LD_LIBRARY_PATH"), str(loader.parent)))
        return [str(loader), "--library-path", ":".join(folders)]


def is_simulated(arch: Arch) -> bool:
    return arch.limits is not None


def runtime_for(installed: Installed, progress: Callable[[str], None] = lambda step: None) -> Runtime:
    """Builds it if this user has not yet, and then tells `progress` first."""
    layout = layout_of(installed)
    return Runtime(built_folder(layout, progress), layout)


def _describe_device(arch: Arch, seed: int, threads: int) -> str:
    if not (limits := arch.limits):
        raise UnavailableError(f"{arch.name} is not simulated. These are: {', '.join(LIMITS)}.")
    features = {feature[:-1]: feature for feature in (*limits.default_features, *arch.features)}
    values = {
        "processor": arch.processor,
        "target_id": ":".join((arch.processor, *features.values())),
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
        "memory_bytes": limits.memory_gib << 30,
        "seed": seed,
        "host_threads": threads,
    }
    return " ".join(f"{name}={value}" for name, value in values.items())
