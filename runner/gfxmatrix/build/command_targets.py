"""The targets that run commands: the project's own, and those of its dependencies."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from gfxmatrix.build import placeholders
from gfxmatrix.build.targets import (
    INSTALLED,
    SHAPES_OUTPUT,
    BuildTarget,
    Dependency,
    build_folder,
    target_name,
)
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.settings import DependencySettings
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.probe import behind
from gfxmatrix.toolchains.relocation import TOOLS

_RUNS_COMPILER = re.compile(r"PATH|LD_LIBRARY_PATH|ROCM_PATH|CCACHE_\w+|TMPDIR")
_KNOWN_LATER = ("build_dir", "jobs")


@dataclass
class CommandTargets:
    """Each may use the dependencies that were added before it."""

    matrix: Matrix
    cell: Cell
    installed: Installed
    env: Mapping[str, str]
    shared: BuildTarget
    values: placeholders.Values
    dependencies: list[Dependency] = field(default_factory=list)
    varies_by: set[str] = field(default_factory=set)
    """The placeholders used so far. What a dependency varies by, so does all that follows it."""

    def add_dependency(self, name: str, table: DependencySettings) -> None:
        folder = table.folder(self.matrix.root)
        commands = table.commands or _cmake_commands(self.cell.toolchain.kind, table.options)
        own = {"source_dir": partial(str, folder)}
        target = self._target(f"build.dependencies.{name}", commands, None, own, is_project=False)
        target = replace(target, name=f"{name}-{target.name}", title=f"the dependency {name}, {target.title}")
        self.dependencies.append(Dependency(name=name, source=table.source, folder=folder, target=target))

    def project(self) -> BuildTarget:
        settings = self.matrix.build
        target = self._target("build", settings.commands, settings.install, {}, is_project=True)
        used = dict(target.values)
        for each in self.dependencies:
            if not used.keys() & {"prefix_path", f"{each.name}_dir"}:
                problem = (
                    f"no command uses it. Pass {{prefix_path}} or {{{each.name}_dir}} in build.commands."
                )
                raise ConfigError(f"build.dependencies.{each.name}", problem, str(self.matrix.path))
        return replace(target, dependencies=tuple(self.dependencies))

    def _target(
        self,
        table: str,
        commands: tuple[tuple[str, ...], ...],
        install: str | None,
        own: placeholders.Values,
        *,
        is_project: bool,
    ) -> BuildTarget:
        matrix, cell = self.matrix, self.cell
        values = {**self._prefixes(), **self.values, **own}
        later = _KNOWN_LATER if is_project else (*_KNOWN_LATER, "install_dir")
        templates = {"commands": [*chain(*commands)], "install": [install or ""]}
        for key, words in templates.items():
            placeholders.check_names(words, [*values, *later], matrix, f"{table}.{key}")
        names = placeholders.names_in([*chain(*templates.values())]).difference(later)
        self.varies_by |= names
        variant = [values[name]() for name in ("dtype", *dict(cell.axes)) if name in self.varies_by]
        variables = _variables(matrix, cell, self.env, per_dtype="dtype" in self.varies_by)
        archs = [cell.arch] if is_project or self.varies_by & {"arch", "wavefront", "capability"} else []
        launcher = behind(matrix.toolchain_settings(cell.toolchain).launcher, variables)
        env = {**self.installed.env, **variables}
        if commands and not launcher:
            env = _with_hipcc(self.installed, env)
        parts = [*(arch.name for arch in archs), *variant]
        return replace(
            self.shared,
            name=target_name([cell.toolchain.slug, *(arch.slug for arch in archs), *variant], variables),
            title=" for ".join(filter(None, (cell.toolchain.title, ", ".join(parts)))),
            commands=commands,
            install=install,
            values=tuple((name, values[name]()) for name in sorted(names)),
            launcher=launcher,
            env=tuple(sorted(env.items())),
        )

    def _prefixes(self) -> placeholders.Values:
        folders = {
            f"{each.name}_dir": str(build_folder(self.matrix, each.target) / INSTALLED)
            for each in self.dependencies
        }
        folders["prefix_path"] = ";".join([*folders.values(), str(self.installed.root)])
        return {name: partial(str, folder) for name, folder in folders.items()}


def _cmake_commands(kind: Vendor, options: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    folders = ("-S", "{source_dir}", "-B", "{build_dir}", "-G", "Ninja", "--no-warn-unused-cli")
    definitions = (
        f"-DCMAKE_{'CUDA' if kind is Vendor.CUDA else 'CXX'}_COMPILER={{compiler}}",
        *(["-DCMAKE_HIP_COMPILER={compiler}"] if kind is Vendor.ROCM else []),
        "-DCMAKE_PREFIX_PATH={prefix_path}",
        "-DCMAKE_INSTALL_PREFIX={install_dir}",
    )
    return ("cmake", *folders, *definitions, *options), (
        "cmake",
        "--build",
        "{build_dir}",
        "--target",
        "install",
    )


def _with_hipcc(installed: Installed, env: dict[str, str]) -> dict[str, str]:
    """A project that calls `hipcc` or reads $ROCM_PATH gets the cell's."""
    if installed.kind is not Vendor.ROCM or installed.root == Path("/usr"):
        return env
    tools = installed.root / ("bin" if installed.runs_on_device else TOOLS)
    path = os.pathsep.join([str(tools), env.get("PATH") or os.environ.get("PATH", os.defpath)])
    return {"ROCM_PATH": str(installed.root), **env, "PATH": path}


def _variables(matrix: Matrix, cell: Cell, env: Mapping[str, str], *, per_dtype: bool) -> dict[str, str]:
    """Those of the cell's variables that its build gets: not one that is only for a dtype's tests."""
    shared = set(matrix.toolchain_settings(cell.toolchain).env)
    if matrix.build.commands:  # These may read anything.
        dtypes = [cell.dtype] if per_dtype else matrix.dtypes
        siblings = [matrix.variables(replace(cell, dtype=dtype)) for dtype in dtypes]
        shared |= {name for name in env if all(each.get(name) == env[name] for each in siblings)}
    return {
        name: value
        for name, value in env.items()
        if name in shared or SHAPES_OUTPUT.fullmatch(name) or _RUNS_COMPILER.fullmatch(name)
    }
