"""Make a cached toolchain build a library that the host's Python can load.

Left to itself, it builds against its own C and C++ libraries, which are newer than the host's.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gfxmatrix.processes.commands import run_command
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.relocation import own_loader

_ROCM_HEADERS = re.compile(r"hip|roc|hsa|amd|thrust")


@dataclass(frozen=True)
class HostLibraries:
    flags: tuple[str, ...]
    """To compile and to link."""
    hip_library: Path
    """In full, since a search of its folder would find the newer libraries too."""
    headers: Path

    def link_rocm_headers(self, folder: Path) -> None:
        """Searched first, `folder` keeps those of a ROCm in the host's /usr from standing in."""
        folder.mkdir(exist_ok=True)
        for entry in self.headers.iterdir():
            if _ROCM_HEADERS.match(entry.name):
                (folder / entry.name).unlink(missing_ok=True)
                (folder / entry.name).symlink_to(entry)


def host_libraries(installed: Installed) -> HostLibraries | None:
    """None for a toolchain that uses the host's anyway, and on a host that has no C++ headers."""
    if not (loader := own_loader(installed.root)) or not (gcc := _gcc_folder()):
        return None
    flags = ("--sysroot=/", f"--gcc-install-dir={gcc}")
    return HostLibraries(flags, loader.with_name("libamdhip64.so"), installed.root / "include")


@cache
def _gcc_folder() -> Path | None:
    found = run_command(["g++", "-print-file-name=crtbegin.o"], timeout=60)
    return Path(found.output.strip()).parent if found.ok else None
