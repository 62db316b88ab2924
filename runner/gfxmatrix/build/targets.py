"""What a cell needs built. Cells with equal targets share one build."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from gfxmatrix.matrix.model import Matrix

if TYPE_CHECKING:
    from gfxmatrix.build.steps import Steps

SHAPES_OUTPUT = re.compile(
    r"CPATH|C(PLUS)?_INCLUDE_PATH|LIBRARY_PATH|CC|CXX|(C|CXX|CPP|LD|HIP|CUDA)FLAGS|CMAKE_(PREFIX_PATH|BUILD_TYPE)"
    r"|HIPCC_\w+|HIP_(PATH|CLANG_PATH|DEVICE_LIB_PATH)|NVCC_\w+|CCC_OVERRIDE_OPTIONS"
)
"""Variables that change what a compiler or a build tool makes, whoever sets them."""


_WORK = ".gfxmatrix"
INSTALLED = "installed"
"""A dependency's {install_dir}, inside its build's folder."""


class TargetKind(Enum):
    ROCM = auto()
    CUDA = auto()
    HOST = auto()
    SUBSTITUTE = auto()
    """What a back end builds in a GPU's place, always on the machine that tests."""


class Recipe(Protocol):
    """How gfxmatrix itself makes a target's shared library."""

    @property
    def sources(self) -> tuple[str, ...]: ...

    @property
    def flags(self) -> tuple[str, ...]: ...

    def make(self, steps: "Steps") -> Path: ...

    def resource_files(self, directory: Path, library: Path) -> tuple[Path, ...]:
        """Where the kernels' registers and memory can be read."""


@dataclass(frozen=True, kw_only=True)
class BuildTarget:
    name: str  # The same on every machine.
    kind: TargetKind
    title: str  # Two targets may share one.
    compiler_title: str
    identity: str
    compiler_stamp: str
    arch: str
    recipe: Recipe | None = None
    commands: tuple[tuple[str, ...], ...] = ()
    install: str | None = None
    values: tuple[tuple[str, str], ...] = ()  # Of the placeholders in those two, but for those known later.
    dependencies: tuple["Dependency", ...] = ()
    launcher: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    bundler: Path | None = None  # The toolchain's clang-offload-bundler.
    remedy: str = ""  # For a failure that may be the toolchain's.
    request: tuple[str, ...] = field(compare=False)  # Arguments with which `gfxmatrix build` makes it.

    @property
    def description(self) -> str:
        return f"{self.title} ({self.compiler_title})"

    @property
    def flags(self) -> tuple[str, ...]:
        return self.recipe.flags if self.recipe else ()

    @property
    def folder_name(self) -> str:
        """What ninja or CMake would not notice a change of gets a new folder."""
        inherited = sorted(pair for pair in os.environ.items() if SHAPES_OUTPUT.fullmatch(pair[0]))
        toolchain = (self.identity, self.compiler_stamp, self.launcher)
        return f"{self.name}-{digest(toolchain, self.commands, self.values, inherited)[:8]}"


@dataclass(frozen=True, kw_only=True)
class Dependency:
    name: str
    source: str
    folder: Path
    target: BuildTarget


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def target_name(parts: list[str], variables: Mapping[str, str]) -> str:
    return "-".join([*parts, digest(sorted(variables.items()))[:6]] if variables else parts)


def build_folder(matrix: Matrix, target: BuildTarget) -> Path:
    return matrix.root / _WORK / "build" / target.folder_name


def work_folder(matrix: Matrix, name: str) -> Path:
    folder = matrix.root / _WORK / name
    folder.mkdir(parents=True, exist_ok=True)
    if not (ignore := folder.parent / ".gitignore").exists():
        ignore.write_text("*\n")
    return folder
