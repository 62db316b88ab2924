"""What a cell's processes are given: their interpreter, variables, arguments and description."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gfxmatrix.build.placeholders import suite_words
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.variables import CELL_VARIABLE, PLUGIN
from gfxmatrix.devices.discovery import hide_gpus
from gfxmatrix.matrix.model import Matrix, Tier
from gfxmatrix.matrix.settings import DEFAULT_TIMEOUT
from gfxmatrix.planning.builds import BuiltCell
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.preload import torch_can_come_first
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.supervision.launchers import LaunchSpec, scratch_path

_FOREIGN_ARGUMENTS = ("--noconftest", "-o", "addopts=", "-o", "testpaths=")


@dataclass(frozen=True, kw_only=True)
class CellSetup:
    """Where a method takes a suite, None stands for `gfxmatrix shell`, in which any suite may run."""

    matrix: Matrix
    built: BuiltCell
    options: RunOptions
    arguments: PytestArguments
    threads: int | None = None
    """How many CPUs one process may use."""

    @property
    def tier(self) -> Tier | None:
        return self.matrix.tier(self.options.tier)

    @property
    def seed(self) -> int:
        return self.matrix.run.seed if self.options.seed is None else self.options.seed

    @property
    def timeout(self) -> float | None:
        return self.matrix.timeout_in(self.tier)

    @property
    def exit_timeout(self) -> float:
        return self.matrix.run.exit_timeout or min(max(self.timeout or DEFAULT_TIMEOUT, 5), 120)

    def facts(self, suite: str | None) -> dict[str, str]:
        return {**self.built.plan.facts, **({"suite": suite} if suite else {})}

    def launch_spec(self, suite: str | None) -> LaunchSpec:
        plan, native = self.built.plan, self.built.native
        assert plan.interpreter
        defaults = {"PYTHONHASHSEED": str(self.seed % 2**32)}
        if self.threads:
            defaults["OMP_NUM_THREADS"] = str(self.threads)
        variables = {
            **{name: value for name, value in defaults.items() if name not in os.environ},
            **(plan.installed.env if plan.installed and plan.ran_on == Place.DEVICE else {}),
            **self.matrix.variables(plan.cell, self.facts(suite)),
            **self.options.env,
        }
        if native and native.python_path:
            paths = (str(native.python_path), variables.get("PYTHONPATH", os.environ.get("PYTHONPATH")))
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return LaunchSpec(
            python=plan.interpreter.executable,
            prefix=plan.interpreter.launcher,
            preload=self._preload(suite),
            cwd=self.matrix.root,
            variables=tuple(sorted(variables.items())),
        )

    @contextmanager
    def process_variables(self, suite: str | None) -> Iterator[dict[str, str]]:
        """Set after `preload` is imported, so that cells can share a parent."""
        cell, build_dir = self.built.plan.cell, self.built.build_dir
        description = scratch_path("cell")
        description.write_text(json.dumps(self._description(suite), default=os.fspath))
        try:
            yield {
                **({} if self.built.plan.ran_on == Place.DEVICE else hide_gpus()),
                CELL_VARIABLE: str(description),
                "GFXMATRIX_CELL": cell.name,
                "GFXMATRIX_TOOLCHAIN": cell.toolchain.name,
                "GFXMATRIX_ARCH": cell.arch.name,
                "GFXMATRIX_DTYPE": cell.dtype.name,
                "GFXMATRIX_BUILD_DIR": str(build_dir or ""),
            }
        finally:
            description.unlink(missing_ok=True)

    def pytest_command(self, suite: str) -> list[str]:
        settings, markers = self.matrix.suites[suite], self.tier and self.tier.settings.markers
        own = (
            _FOREIGN_ARGUMENTS
            if settings.pytest is None
            else self._fill(suite, "pytest", *settings.pytest, *settings.args)
        )
        by_tier = ["-m", markers] if markers and settings.pytest is not None else []
        return [
            "-m",
            "pytest",
            "-p",
            PLUGIN,
            f"--rootdir={self.matrix.root}",
            *own,
            *by_tier,
            *self.arguments.options,
        ]

    def _preload(self, suite: str | None) -> tuple[str, ...]:
        matrix = self.matrix
        arguments = matrix.suites[suite].pytest if suite else None
        if arguments is None:
            return ()
        if matrix.run.preload is not None:
            return matrix.run.preload
        paths = tuple(_paths(arguments, matrix.root))
        return (
            ("torch",)
            if "torch" in self.built.plan.facts and torch_can_come_first(matrix.root, paths)
            else ()
        )

    def _fill(self, suite: str, key: str, *words: str) -> list[str]:
        plan = self.built.plan
        return suite_words(
            self.matrix, plan.cell, plan.installed, self.built.build_dir, words, f"suites.{suite}.{key}"
        )

    def _description(self, suite: str | None) -> dict[str, Any]:
        """`plugin.cell` reads this."""
        matrix, plan, tier = self.matrix, self.built.plan, self.tier
        cell, facts = plan.cell, self.facts(suite)
        split = suite and matrix.suites[suite].split_by_dtype
        return {
            "cell": {
                "name": cell.name,
                "toolchain": cell.toolchain.name,
                "arch": cell.arch.name,
                "dtype": cell.dtype.name,
                "wavefront": cell.arch.wavefront,
                "ran_on": plan.ran_on,
                "tier": tier and tier.name,
                "seed": self.seed,
                "axes": dict(cell.axes),
                "root": matrix.root,
                "build_dir": self.built.build_dir,
                "library": self.built.library,
                "exit_timeout": self.exit_timeout,
                "facts": facts,
            },
            "selection": {
                "rules": [
                    rule.to_json() for rule in matrix.rules if rule.may_apply(facts, ("test", "suite"))
                ],
                "choices": dict(matrix.choices),
                "tiers": tier and sorted(tier.covers),
                "tier_tests": tier.settings.tests if tier else (),
                "paths": self.arguments.paths,
                "split_dtypes": matrix.sibling_dtypes(cell, suite, tier) if suite and split else None,
                "matrix_dtypes": list({each.dtype.name for each in matrix.cells}),
                "arch_dtypes": [
                    each.dtype.name for each in matrix.cells if replace(each, dtype=cell.dtype) == cell
                ]
                if split
                else (),
                "ignore_rules": self.options.ignore_rules,
            },
            "foreign": self._foreign(suite) if suite else None,
            "suite_paths": {
                name: _paths(each.pytest, matrix.root) for name, each in matrix.suites.items() if each.pytest
            },
        }

    def _foreign(self, suite: str) -> dict[str, Any] | None:
        settings = self.matrix.suites[suite]
        targets = {
            "gtest": settings.gtest,
            "ctest": settings.ctest and [settings.ctest],
            "command": settings.command,
        }
        for kind, target in targets.items():
            if target:
                return {
                    "kind": kind,
                    "target": self._fill(suite, kind, *target),
                    "args": self._fill(suite, "args", *settings.args),
                }
        return None


def _paths(arguments: tuple[str, ...], root: Path) -> list[str]:
    files = (argument.partition("::")[0] for argument in arguments if not argument.startswith("-"))
    return [file for file in files if os.path.exists(root / file)]  # noqa: PTH110
