"""Where a ROCm toolchain keeps what the simulator uses."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains import store
from gfxmatrix.toolchains.relocation import own_loader

if TYPE_CHECKING:
    from gfxmatrix.toolchains.discovery import Installed


@dataclass(frozen=True, kw_only=True)
class Layout:
    hip_major: int
    headers: Path
    hip_library: Path
    hiprtc_library: Path
    disassembler: Path
    symbolizer: Path | None
    loader: Path | None  # Set where the toolchain's programs need another C library than the host's.

    @property
    def soname(self) -> str:
        return f"libamdhip64.so.{self.hip_major}"

    @property
    def loader_command(self) -> list[str]:
        return [str(self.loader), "--library-path", str(self.loader.parent)] if self.loader else []


def find_layout(toolchain: Toolchain) -> Layout:
    """A toolchain in the cache is taken without a search, which would take longer than a small program."""
    for root in store.stored_roots():
        release = Version.parse(store.release_file(root).read_text().strip())
        if toolchain.kind == Vendor.ROCM and toolchain.version and toolchain.version.provided_by(release):
            return _layout(root, root / "llvm")
    from gfxmatrix.toolchains.discovery import find_without_matrix
    from gfxmatrix.toolchains.install import install_command

    if installed := find_without_matrix(toolchain):
        return layout_of(installed)
    advice = f"Run: {command}" if (command := install_command(toolchain)) else "See: gfxmatrix toolchain list"
    raise UnavailableError(f"{toolchain.title} is not installed. {advice}")


def layout_of(installed: "Installed") -> Layout:
    if installed.kind != Vendor.ROCM:
        raise UnavailableError(f"The simulator runs what ROCm built, and {installed.title} is not ROCm.")
    return _layout(installed.root, installed.compiler.resolve().parents[1])


def _layout(root: Path, llvm: Path) -> Layout:
    root, llvm = root.resolve(), llvm.resolve()
    header = (root / "include/hip/hip_version.h").read_text()
    major, minor = map(int, re.findall(r"#define HIP_VERSION_M(?:AJ|IN)OR\s+(\d+)", header))
    if not (5, 7) <= (major, minor) < (8, 0):
        raise UnavailableError(f"The simulator supports HIP 5.7 to 7, and not HIP {major}.{minor}.")
    libraries = (root / "lib", *root.glob("lib/*-linux-gnu"), root / "lib64")

    def first(*candidates: tuple[Path, str]) -> Path:
        for folder, pattern in candidates:
            if found := sorted(path for path in folder.glob(pattern) if path.exists()):
                return found[0]
        raise UnavailableError(f"The simulator needs {candidates[-1][1]}, which {root} lacks.")

    clang_major = max((each.name.split(".")[0] for each in llvm.glob("lib/clang/*")), default="none")
    symbolizer = llvm / "bin/llvm-symbolizer"
    hip = [(folder, f"libamdhip64.so.{major}") for folder in libraries]
    return Layout(
        hip_major=major,
        headers=root / "include",
        hip_library=first(*hip),
        hiprtc_library=first(*((folder, f"libhiprtc.so.{major}") for folder in libraries), *hip),
        # LLVM comes first because it can be told the wave size, and comgr cannot.
        disassembler=first(
            *((folder, f"libLLVM*[-.]{clang_major}*") for folder in (llvm / "lib", *libraries)),
            *((folder, "libamd_comgr.so*") for folder in libraries),
        ).resolve(),
        symbolizer=symbolizer if symbolizer.exists() else None,
        loader=own_loader(root),
    )
