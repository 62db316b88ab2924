"""What a cell's own toolchain builds: [build] sources with clang or nvcc, and the project's commands."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gfxmatrix.build import placeholders, support
from gfxmatrix.build.command_targets import CommandTargets
from gfxmatrix.build.library import LibraryRecipe, object_file, project_flags, project_sources
from gfxmatrix.build.steps import Steps
from gfxmatrix.build.targets import BuildTarget, TargetKind
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.toolchains import store
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.host_libraries import HostLibraries, host_libraries

_HIPCC_REMEDY = "if it uses hipcc, first update the toolchain: gfxmatrix toolchain install {}"
# They lead from an instruction to its source line, by a path relative to the project.
LINE_TABLES = ("-gline-tables-only", "-fdebug-compilation-dir=.")
_NVCC_LINE_TABLES = ("-lineinfo", "-Xcompiler=-g1")


@dataclass(frozen=True, kw_only=True)
class _HipRecipe(LibraryRecipe):
    host: HostLibraries | None

    def make(self, steps: Steps) -> Path:
        if self.host:
            self.host.link_rocm_headers()
        return super().make(steps)

    def compile_commands(self, steps: Steps, source: str, output: str) -> Iterator[str]:
        script = steps.device_headers.relative_to(steps.root)
        command = [*filter(None, [steps.ccache]), *self.compile_command(steps, source, output)]
        # The line tables do not name the project's folder, so another checkout may share the object.
        yield f"CCACHE_NOHASHDIR=1 {shlex.join(['sh', str(script), *command])}"

    def resource_files(self, directory: Path, library: Path) -> tuple[Path, ...]:
        return (library,)


@dataclass(frozen=True, kw_only=True)
class _NvccRecipe(LibraryRecipe):
    def compile_commands(self, steps: Steps, source: str, output: str) -> Iterator[str]:
        # No ccache, which would hash only the device's side of the source.
        command = shlex.join([*self.compile_command(steps, source, output), "--resource-usage"])
        log = shlex.quote(f"{output}.log")
        yield f"{command} > {log} 2>&1 || {{ cat {log}; exit 1; }}"
        yield f"sed -e '/^ptxas info/d' -e '/bytes stack frame/d' {log}"

    def resource_files(self, directory: Path, library: Path) -> tuple[Path, ...]:
        return tuple(Path(f"{object_file(directory, source)}.log") for source in self.sources)


def native_target(
    matrix: Matrix, cell: Cell, installed: Installed, env: Mapping[str, str]
) -> BuildTarget | None:
    """A host cell has no compiler for HIP source: only the project's commands apply to it."""
    settings, toolchain = matrix.build, cell.toolchain
    kind, recipe_of = _KINDS[toolchain.kind]
    recipe = recipe_of(matrix, cell, installed) if settings.sources and recipe_of else None
    if not recipe and not settings.commands:
        return None
    shared = BuildTarget(
        name="",
        kind=kind,
        title=toolchain.title,
        compiler_title=installed.compiler_title,
        identity=installed.identity,
        compiler_stamp=installed.stamp,
        arch=cell.arch.name,
        bundler=installed.compiler.resolve().with_name("clang-offload-bundler"),
        remedy=_HIPCC_REMEDY.format(toolchain.name) if store.lacks_hipcc(installed.root) else "",
        request=(cell.name,),
    )
    maker = CommandTargets(
        matrix, cell, installed, env, shared, placeholders.cell_values(matrix, cell, installed)
    )
    for name, table in settings.dependencies.items():
        maker.add_dependency(name, table)
    return replace(maker.project(), recipe=recipe)


def _hip_recipe(matrix: Matrix, cell: Cell, installed: Installed) -> LibraryRecipe:
    root, own, arch = installed.root, matrix.build.hip_flags, f"--offload-arch={cell.arch.name}"
    # The cache's clang knows its root, and a distribution's looks in /usr.
    apart = installed.runs_on_device and root != Path("/usr")
    place: tuple[str, ...] = (f"--rocm-path={root}",) if apart else ()
    if installed.device_libraries:
        place += (f"--rocm-device-lib-path={installed.device_libraries}",)
    runtime: tuple[str, ...] = (f"-L{root / 'lib'}", f"-Wl,-rpath,{root / 'lib'}") if apart else ()
    host = None if matrix.toolchain_settings(cell.toolchain).launcher else host_libraries(installed)
    if host:
        place = host.flags
    hip_library = str(installed.hip_library or "-lamdhip64")
    runtime = (*host.flags, str(host.hip_library)) if host else (*runtime, hip_library)
    link = ("-shared", arch, *runtime, "-Wl,--no-undefined", *support.HIP_LINK_FLAGS)
    return _HipRecipe(
        host=host,
        compiler=str(installed.compiler),
        sources=project_sources(matrix),
        flags=("-x", "hip", arch, "-fPIC", *LINE_TABLES, *place, *_common_flags(matrix, cell), *own),
        link_flags=(*link, *matrix.build.flags, *own),
    )


def _nvcc_recipe(matrix: Matrix, cell: Cell, installed: Installed) -> LibraryRecipe:
    own, arch = matrix.build.cuda_flags, f"-arch={cell.arch.name}"
    link = (
        "-shared",
        arch,
        f"-L{installed.root / 'lib'}",
        "-Xlinker=--no-undefined",
        *support.CUDA_LINK_FLAGS,
    )
    dialect = ("-x", "cu", arch, "-Xcompiler=-fPIC", *_NVCC_LINE_TABLES, f"-I{support.CUDA_INCLUDE}")
    return _NvccRecipe(
        compiler=str(installed.compiler),
        sources=project_sources(matrix),
        flags=(*dialect, *_common_flags(matrix, cell), *own),
        link_flags=(*link, *matrix.build.flags, *own),
    )


_KINDS = {
    Vendor.ROCM: (TargetKind.ROCM, _hip_recipe),
    Vendor.CUDA: (TargetKind.CUDA, _nvcc_recipe),
    Vendor.HOST: (TargetKind.HOST, None),
}


def _common_flags(matrix: Matrix, cell: Cell) -> tuple[str, ...]:
    fp8 = [f"-D{cell.arch.fp8.macro}=1"] if cell.arch.fp8 else []
    return ("-std=c++17", "-O3", f"-DGFXMATRIX_WAVEFRONT={cell.arch.wavefront}", *fp8, *project_flags(matrix))
