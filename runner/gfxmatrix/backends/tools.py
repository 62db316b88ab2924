"""What this machine has of one toolchain."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.results.model import FoundToolchain
from gfxmatrix.toolchains.additions import lacking
from gfxmatrix.toolchains.discovery import Installed, find_toolchain
from gfxmatrix.toolchains.environments import Interpreter, interpreter_for, torch_mismatch


@dataclass(frozen=True)
class Tools:
    interpreter: Interpreter | None
    installed: Installed | None
    found: FoundToolchain | None
    obstacle: str | None
    """Why they cannot run tests on a GPU."""

    @property
    def other_runtime(self) -> str:
        """Which HIP runtime has a GPU's Python tests, if it is not the toolchain's own."""
        torch = self.interpreter and self.interpreter.torch
        if not (torch and torch.runtime and self.installed):
            return ""
        own = self.installed.hip_library
        with suppress(OSError):
            if own and own.samefile(torch.runtime):
                return ""
        return f"bundled with torch {torch.version}"

    def found_on(self, place: Place) -> FoundToolchain | None:
        return (
            replace(self.found, runtime=self.other_runtime)
            if self.found and place is Place.DEVICE
            else self.found
        )


def find_tools(matrix: Matrix, toolchain: Toolchain, *, with_interpreter: bool) -> Tools:
    settings = matrix.toolchain_settings(toolchain)
    builds = bool(matrix.build.sources or matrix.build.commands)
    # First, since the toolchain may be a wheel, which exists only once its environment does.
    interpreter = interpreter_for(matrix, toolchain) if with_interpreter else None
    installed = find_toolchain(matrix, toolchain) if builds or toolchain.kind != Vendor.HOST else None
    absent = f"{toolchain.title} not installed"
    if installed and (packages := lacking(installed.root, settings.packages)):
        installed, absent = None, f"{toolchain.title} lacks {', '.join(packages)}"
    found = _describe(installed) if installed else None
    if mismatch := interpreter and torch_mismatch(interpreter, toolchain):
        if settings.python or settings.requirements or settings.index_url:
            raise UnavailableError(mismatch)
        return Tools(interpreter, installed, found, mismatch if installed else absent)
    if installed and installed.runs_on_device:
        return Tools(interpreter, installed, found, None)
    if interpreter and (torch := interpreter.torch) and torch.kind == toolchain.kind and not builds:
        # A torch wheel carries its own runtime, which is enough where nothing is compiled.
        bundled = FoundToolchain(vendor="torch", origin=f"bundled with torch {torch.version}")
        setattr(bundled, torch.kind, torch.toolkit_version)
        return Tools(interpreter, None, bundled, None)
    obstacle = f"{installed.title} here can only compile" if installed else absent
    return Tools(interpreter, installed, found, obstacle)


def _describe(installed: Installed) -> FoundToolchain:
    return FoundToolchain(
        vendor=installed.vendor,
        rocm=installed.version if installed.kind == Vendor.ROCM else None,
        cuda=installed.version if installed.kind == Vendor.CUDA else None,
        hip=installed.hip_version,
        compiler=f"{installed.compiler.name} {installed.compiler_version}",
        origin=installed.origin,
    )
