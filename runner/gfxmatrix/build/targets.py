"""What a cell needs built. Cells with equal targets share one build."""

import glob
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from gfxmatrix.build import placeholders, support
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.emulator import commands as emulation
from gfxmatrix.errors import ConfigError, UnavailableError
from gfxmatrix.matrix.dtypes import parse_dtype
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.toolchains.discovery import Installed, find_toolchain
from gfxmatrix.toolchains.probe import behind

# Variables that change what a compiler or a build tool makes, whoever sets them.
_SHAPES_OUTPUT = re.compile(
    r"CPATH|C(PLUS)?_INCLUDE_PATH|LIBRARY_PATH|CC|CXX|(C|CXX|CPP|LD|HIP|CUDA)FLAGS|CMAKE_(PREFIX_PATH|BUILD_TYPE)"
    r"|HIPCC_\w+|HIP_(PATH|CLANG_PATH|DEVICE_LIB_PATH)|NVCC_\w+|CCC_OVERRIDE_OPTIONS"
)
_RUNS_COMPILER = re.compile(r"PATH|LD_LIBRARY_PATH|ROCM_PATH|CCACHE_\w+|TMPDIR")
_KNOWN_LATER = ("build_dir", "jobs")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    back_end: str  # hip, nvcc or emulator
    compiler: str
    wavefront: int
    sources: tuple[str, ...]
    include: tuple[str, ...]
    flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BuildTarget:
    name: str  # The same on every machine.
    kind: str  # rocm, cuda, host or emulator
    title: str
    compiler_title: str
    identity: str
    compiler_stamp: str
    arch: str
    recipe: Recipe | None = None
    commands: tuple[tuple[str, ...], ...] = ()
    install: str | None = None
    values: tuple[tuple[str, str], ...] = ()  # Of the placeholders in those two, but for those known later.
    launcher: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    cell: str = field(compare=False)  # Any one of those that need it.

    @property
    def description(self) -> str:
        return f"{self.title} ({self.compiler_title})"

    @property
    def flags(self) -> tuple[str, ...]:
        return self.recipe.flags if self.recipe else ()

    @property
    def folder_name(self) -> str:
        """What ninja or CMake would not notice a change of gets a new folder."""
        inherited = sorted(pair for pair in os.environ.items() if _SHAPES_OUTPUT.fullmatch(pair[0]))
        toolchain = (self.identity, self.compiler_stamp, self.launcher)
        return f"{self.name}-{digest(toolchain, self.commands, self.values, inherited)[:8]}"


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def work_folder(matrix: Matrix, name: str) -> Path:
    folder = matrix.root / ".gfxmatrix" / name
    folder.mkdir(parents=True, exist_ok=True)
    if not (ignore := folder.parent / ".gitignore").exists():
        ignore.write_text("*\n")
    return folder


def native_target(
    matrix: Matrix, cell: Cell, installed: Installed, env: Mapping[str, str]
) -> BuildTarget | None:
    """A host cell has no compiler for HIP source: only the project's commands apply to it."""
    settings, toolchain = matrix.build, cell.toolchain
    recipe = (
        _native_recipe(matrix, cell, installed)
        if settings.sources and toolchain.kind != Vendor.HOST
        else None
    )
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
        name=_name([toolchain.slug, cell.arch.slug, *variant], variables),
        kind=toolchain.kind,
        title=f"{toolchain.title} for {', '.join([cell.arch.name, *variant])}",
        compiler_title=f"{installed.vendor} {installed.compiler.name} {installed.compiler_version}",
        identity=installed.identity,
        compiler_stamp=installed.stamp,
        arch=cell.arch.name,
        recipe=recipe,
        commands=settings.commands,
        install=settings.install,
        values=tuple(used.items()),
        launcher=behind(matrix.toolchain_settings(toolchain).launcher, variables),
        env=tuple(sorted({**installed.env, **variables}.items())),
        cell=cell.name,
    )


def emulator_target(matrix: Matrix, cell: Cell, env: Mapping[str, str]) -> BuildTarget | None:
    if not matrix.build.sources:
        return None
    host = find_toolchain(matrix, parse_toolchain("host"))
    if not host:
        raise UnavailableError(
            "The emulator needs a C++ compiler. Install g++ or clang++, or name one in CXX."
        )
    wavefront = cell.arch.wavefront
    # A toolchain's own variables are meant for its compiler, not for the host's.
    own = matrix.toolchain_settings(cell.toolchain).env if cell.toolchain.kind != Vendor.HOST else {}
    variables = {
        name: value for name, value in env.items() if _SHAPES_OUTPUT.fullmatch(name) and name not in own
    }
    return BuildTarget(
        name=_name(["emulator", f"wave{wavefront}"], variables),
        kind="emulator",
        title=f"the emulator at wave{wavefront}",
        compiler_title=f"{host.vendor} {host.compiler.name} {host.compiler_version}",
        identity=host.identity,
        compiler_stamp=host.stamp,
        arch=f"wave{wavefront}",
        recipe=Recipe(
            back_end="emulator",
            compiler=str(host.compiler),
            wavefront=wavefront,
            sources=(*_sources(matrix), *map(str, emulation.RUNTIME_SOURCES)),
            include=tuple(matrix.build.include),
            flags=(*_project_flags(matrix), *matrix.build.emulator_flags),
            link_flags=(*matrix.build.flags, *matrix.build.emulator_flags),
        ),
        env=tuple(sorted(variables.items())),
        cell=cell.name,
    )


def _name(parts: list[str], variables: Mapping[str, str]) -> str:
    return "-".join([*parts, digest(sorted(variables.items()))[:6]] if variables else parts)


def _native_recipe(matrix: Matrix, cell: Cell, installed: Installed) -> Recipe:
    arch, root = cell.arch, installed.root
    common = ("-std=c++17", "-O3", f"-DGFXMATRIX_WAVEFRONT={arch.wavefront}", *_project_flags(matrix))
    flags: tuple[str, ...]
    link: tuple[str, ...]
    if installed.kind == Vendor.CUDA:
        own = matrix.build.cuda_flags
        flags = ("-x", "cu", f"-arch={arch.name}", "-Xcompiler=-fPIC", f"-I{support.CUDA_INCLUDE}", *common)
        link = (
            f"-arch={arch.name}",
            f"-L{root / 'lib'}",
            "-Xlinker=--no-undefined",
            *support.CUDA_LINK_FLAGS,
        )
    else:
        own = matrix.build.hip_flags
        # The cache's clang knows its root, and a distribution's looks in /usr.
        apart = installed.runs_on_device and root != Path("/usr")
        place = (f"--rocm-path={root}",) if apart else ()
        flags = ("-x", "hip", f"--offload-arch={arch.name}", "-fPIC", *place, *common)
        runtime = (f"-L{root / 'lib'}", f"-Wl,-rpath,{root / 'lib'}") if apart else ()
        link = (
            f"--offload-arch={arch.name}",
            *runtime,
            "-lamdhip64",
            "-Wl,--no-undefined",
            *support.HIP_LINK_FLAGS,
        )
    given = (*matrix.build.flags, *own)
    return Recipe(
        back_end="nvcc" if installed.kind == Vendor.CUDA else "hip",
        compiler=str(installed.compiler),
        wavefront=arch.wavefront,
        sources=_sources(matrix),
        include=tuple(matrix.build.include),
        flags=(*flags, *own),
        link_flags=("-shared", *link, *given),
    )


def _project_flags(matrix: Matrix) -> tuple[str, ...]:
    return (*(f"-I{folder}" for folder in matrix.build.include), *matrix.build.flags)


def _sources(matrix: Matrix) -> tuple[str, ...]:
    found: set[str] = set()
    for pattern in matrix.build.sources:
        # Unlike Path.glob, this skips hidden folders and takes absolute patterns.
        matches = glob.glob(pattern, root_dir=matrix.root, recursive=True)  # noqa: PTH207
        if not (files := {os.path.normpath(name) for name in matches if (matrix.root / name).is_file()}):
            raise ConfigError("build.sources", f"{pattern!r} matches no file", str(matrix.path))
        found |= files
    return (*sorted(found), *map(str, support.SUPPORT_SOURCES))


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
        if name in shared or _SHAPES_OUTPUT.fullmatch(name) or _RUNS_COMPILER.fullmatch(name)
    }
