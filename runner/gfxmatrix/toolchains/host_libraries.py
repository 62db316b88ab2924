"""Make a cached toolchain build a library that the host's Python can load.

Left to itself, it builds against its own C and C++ libraries, which are newer than the host's.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gfxmatrix.processes.commands import run_command
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.relocation import own_loader

_ROCM_HEADERS = re.compile(r"hip|roc|hsa|amd|thrust")
_ROCM_HEADERS_ALONE = "headers"


@dataclass(frozen=True)
class HostLibraries:
    flags: tuple[str, ...]
    """To compile and to link."""
    hip_library: Path
    """In full, since a search of its folder would find the newer libraries too."""
    root: Path

    def link_rocm_headers(self) -> None:
        """The toolchain's own folder of headers is searched last, so a ROCm in the host's /usr would win."""
        (folder := self.root / _ROCM_HEADERS_ALONE).mkdir(exist_ok=True)
        for entry in (self.root / "include").iterdir():
            if _ROCM_HEADERS.match(entry.name):
                with suppress(FileExistsError):
                    (folder / entry.name).symlink_to(f"../include/{entry.name}")


def host_libraries(installed: Installed) -> HostLibraries | None:
    """None for a toolchain that uses the host's anyway, and on a host that has no C++ headers."""
    if not (loader := own_loader(installed.root)) or not (gcc := _gcc_folder()):
        return None
    flags = ("--sysroot=/", f"--gcc-install-dir={gcc}", f"-isystem{installed.root / _ROCM_HEADERS_ALONE}")
    return HostLibraries(flags, loader.with_name("libamdhip64.so"), installed.root)


@cache
def _gcc_folder() -> Path | None:
    found = run_command(["g++", "-print-file-name=crtbegin.o"], timeout=60)
    return Path(found.output.strip()).parent if found.ok else None
