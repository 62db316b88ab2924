"""What a cell's own toolchain builds: [build] sources with clang or nvcc, and the project's commands."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from gfxmatrix.build import placeholders, support
from gfxmatrix.build.library import LibraryRecipe, object_file, project_flags, project_sources
from gfxmatrix.build.steps import Steps
from gfxmatrix.build.targets import SHAPES_OUTPUT, BuildTarget, TargetKind, target_name
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.host_libraries import HostLibraries, host_libraries
from gfxmatrix.toolchains.probe import behind

_RUNS_COMPILER = re.compile(r"PATH|LD_LIBRARY_PATH|ROCM_PATH|CCACHE_\w+|TMPDIR")
_KNOWN_LATER = ("build_dir", "jobs")
# They lead from an instruction to its source line, by a path relative to the project.
LINE_TABLES = ("-gline-tables-only", "-fdebug-compilation-dir=.")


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
    values = placeholders.cell_values(matrix, cell, installed)
    templates = {"commands": [*chain(*settings.commands)], "install": [settings.install or ""]}
    for key, words in templates.items():
        placeholders.check_names(words, [*values, *_KNOWN_LATER], matrix, f"build.{key}")
    names = placeholders.names_in([*chain(*templates.values())]).difference(_KNOWN_LATER)
    used = {name: values[name]() for name in sorted(names)}
    variant = [used[name] for name in ("dtype", *dict(cell.axes)) if name in used]
    variables = _variables(matrix, cell, env, per_dtype="dtype" in used)
    return BuildTarget(
        name=target_name([toolchain.slug, cell.arch.slug, *variant], variables),
        kind=kind,
        title=f"{toolchain.title} for {', '.join([cell.arch.name, *variant])}",
        compiler_title=installed.compiler_title,
        identity=installed.identity,
        compiler_stamp=installed.stamp,
        arch=cell.arch.name,
        recipe=recipe,
        commands=settings.commands,
        install=settings.install,
        values=tuple(used.items()),
        launcher=behind(matrix.toolchain_settings(toolchain).launcher, variables),
        env=tuple(sorted({**installed.env, **variables}.items())),
        bundler=installed.compiler.resolve().with_name("clang-offload-bundler"),
        request=(cell.name,),
    )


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
    dialect = ("-x", "cu", arch, "-Xcompiler=-fPIC", f"-I{support.CUDA_INCLUDE}")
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
    return ("-std=c++17", "-O3", f"-DGFXMATRIX_WAVEFRONT={cell.arch.wavefront}", *project_flags(matrix))


def _variables(matrix: Matrix, cell: Cell, env: Mapping[str, str], *, per_dtype: bool) -> dict[str, str]:
    """Those of the cell's variables that its build gets: not one that is only for a dtype's tests."""
    shared = set(matrix.toolchain_settings(cell.toolchain).env)
    if matrix.build.commands:  # These may read anything.
        dtypes = [cell.dtype] if per_dtype else map(parse_dtype, matrix.settings.matrix.dtypes)
        siblings = [matrix.variables(replace(cell, dtype=dtype)) for dtype in dtypes]
        shared |= {name for name in env if all(each.get(name) == env[name] for each in siblings)}
    return {
        name: value
        for name, value in env.items()
        if name in shared or SHAPES_OUTPUT.fullmatch(name) or _RUNS_COMPILER.fullmatch(name)
    }
