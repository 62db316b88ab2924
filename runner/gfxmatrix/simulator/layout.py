"""Where a ROCm toolchain keeps what the simulator uses."""

from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UnavailableError
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.relocation import own_loader


@dataclass(frozen=True, kw_only=True)
class Layout:
    hip_major: int
    headers: Path
    hip_library: Path
    disassembler: Path
    symbolizer: Path | None
    loader: Path | None  # Set where the toolchain's programs need another C library than the host's.

    @property
    def soname(self) -> str:
        return f"libamdhip64.so.{self.hip_major}"

    @property
    def loader_command(self) -> list[str]:
        return [str(self.loader), "--library-path", str(self.loader.parent)] if self.loader else []


def layout_of(installed: Installed) -> Layout:
    if not installed.hip_version:
        raise UnavailableError(f"The simulator runs what ROCm built, and {installed.title} is not ROCm.")
    major, minor = map(int, installed.hip_version.split(".")[:2])
    if not (5, 7) <= (major, minor) < (8, 0):
        raise UnavailableError(f"The simulator stands in for HIP 5.7 to 7, and not for HIP {major}.{minor}.")
    root, llvm = installed.root, installed.compiler.resolve().parents[1]
    libraries = (root / "lib", *root.glob("lib/*-linux-gnu"), root / "lib64")

    def first(*candidates: tuple[Path, str]) -> Path:
        for folder, pattern in candidates:
            if found := sorted(path for path in folder.glob(pattern) if path.exists()):
                return found[0]
        raise UnavailableError(f"The simulator needs {candidates[-1][1]}, which {root} lacks.")

    clang_major = installed.compiler_version.split(".")[0]
    symbolizer = llvm / "bin/llvm-symbolizer"
    return Layout(
        hip_major=major,
        headers=root / "include",
        hip_library=first(*((folder, f"libamdhip64.so.{major}") for folder in libraries)),
        # LLVM comes first because it can be told the wave size, and comgr cannot.
        disassembler=first(
            *((folder, f"libLLVM*[-.]{clang_major}*") for folder in (llvm / "lib", *libraries)),
            *((folder, "libamd_comgr.so*") for folder in libraries),
        ).resolve(),
        symbolizer=symbolizer if symbolizer.exists() else None,
        loader=own_loader(root),
    )
