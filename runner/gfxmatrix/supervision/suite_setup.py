"""What a cell's processes are given for one suite: pytest's arguments, and what selects the tests."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from gfxmatrix.build.placeholders import suite_words
from gfxmatrix.contract.description import CellDescription, Description, Selection, SuiteDescription
from gfxmatrix.contract.variables import PLUGIN
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.builds import BuiltCell
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.preload import torch_can_come_first
from gfxmatrix.planning.pytest_arguments import PytestArguments

_FOREIGN_ARGUMENTS = ("--noconftest", "-o", "addopts=", "-o", "testpaths=")


@dataclass(frozen=True)
class SuiteSetup:
    name: str | None
    """None stands for `gfxmatrix shell`, in which any suite may run."""
    matrix: Matrix
    built: BuiltCell
    options: RunOptions
    arguments: PytestArguments

    def pytest_command(self) -> list[str]:
        assert self.name
        settings, tier = self.matrix.suites[self.name], self.matrix.tier(self.options.tier)
        markers = tier and tier.settings.markers
        own = (
            _FOREIGN_ARGUMENTS
            if settings.pytest is None
            else self._fill("pytest", *settings.pytest, *settings.args)
        )
        by_tier = ["-m", markers] if markers and settings.pytest is not None else []
        rootdir = f"--rootdir={self.matrix.root}"
        return ["-m", "pytest", "-p", PLUGIN, rootdir, *own, *by_tier, *self.arguments.options]

    def preload(self) -> tuple[str, ...]:
        matrix = self.matrix
        arguments = matrix.suites[self.name].pytest if self.name else None
        if arguments is None:
            return ()
        if matrix.run.preload is not None:
            return matrix.run.preload
        paths = tuple(_paths(arguments, matrix.root))
        has_torch = "torch" in self.built.plan.facts
        return ("torch",) if has_torch and torch_can_come_first(matrix.root, paths) else ()

    def description(self, cell: CellDescription) -> Description:
        return Description(cell=cell, selection=self._selection(cell), foreign=self._foreign())

    def _selection(self, described: CellDescription) -> Selection:
        matrix, cell, tier = self.matrix, self.built.plan.cell, self.matrix.tier(self.options.tier)
        split = self.name and matrix.suites[self.name].split_by_dtype
        same_arch = (each for each in matrix.cells if replace(each, dtype=cell.dtype) == cell)
        return Selection(
            rules=[
                each.to_json() for each in matrix.rules if each.may_apply(described.facts, ("test", "suite"))
            ],
            choices={key: list(values) for key, values in matrix.choices.items()},
            tiers=sorted(tier.covers) if tier else None,
            tier_tests=tier.settings.tests if tier else (),
            paths=self.arguments.paths,
            split_dtypes=matrix.sibling_dtypes(cell, self.name, tier) if self.name and split else None,
            matrix_dtypes=list({each.dtype.name for each in matrix.cells}),
            arch_dtypes=[each.dtype.name for each in same_arch] if split else (),
            ignore_rules=self.options.ignore_rules,
            suite_paths={
                name: _paths(each.pytest, matrix.root) for name, each in matrix.suites.items() if each.pytest
            },
        )

    def _foreign(self) -> SuiteDescription | None:
        if not self.name:
            return None
        settings = self.matrix.suites[self.name]
        targets = {
            "gtest": settings.gtest,
            "ctest": settings.ctest and [settings.ctest],
            "command": settings.command,
        }
        for kind, target in targets.items():
            if target:
                return SuiteDescription(
                    kind=kind, target=self._fill(kind, *target), args=self._fill("args", *settings.args)
                )
        return None

    def _fill(self, key: str, *words: str) -> list[str]:
        plan = self.built.plan
        return suite_words(
            self.matrix, plan.cell, plan.installed, self.built.build_dir, words, f"suites.{self.name}.{key}"
        )


def _paths(arguments: tuple[str, ...], root: Path) -> list[str]:
    files = (argument.partition("::")[0] for argument in arguments if not argument.startswith("-"))
    return [file for file in files if os.path.exists(root / file)]  # noqa: PTH110
