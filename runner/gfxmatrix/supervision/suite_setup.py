"""What a cell's processes are given for one suite: pytest's arguments, and what selects the tests."""

from dataclasses import dataclass, replace
from pathlib import Path

from gfxmatrix.build.placeholders import suite_words
from gfxmatrix.contract.description import CellDescription, Description, Request, Selection, SuiteDescription
from gfxmatrix.contract.variables import PLUGIN
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.settings import SuiteSettings
from gfxmatrix.planning.builds import BuiltCell
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.planning.pytest_grammar import read_command_line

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
        suite = self._suite()
        own = (*suite.target, *suite.args) if suite and not suite.kind.is_foreign else _FOREIGN_ARGUMENTS
        return ["-m", "pytest", "-p", PLUGIN, f"--rootdir={self.matrix.root}", *own, *self.arguments.options]

    def preload(self) -> tuple[str, ...]:
        return self.matrix.run.preload if self._pytest_settings else ()

    def description(self, cell: CellDescription) -> Description:
        tier = self.matrix.tier(self.options.tier)
        request = Request(
            options=self.arguments.options,
            paths=self.arguments.paths,
            folder=Path.cwd(),
            tier_markers=tier.settings.markers if tier and self._pytest_settings else "",
        )
        return Description(cell=cell, selection=self._selection(cell), request=request, suite=self._suite())

    @property
    def _pytest_settings(self) -> SuiteSettings | None:
        settings = self.matrix.suites[self.name] if self.name else None
        return settings if settings and not settings.kind.is_foreign else None

    def _selection(self, described: CellDescription) -> Selection:
        matrix, cell, tier = self.matrix, self.built.plan.cell, self.matrix.tier(self.options.tier)
        split = self.name and matrix.suites[self.name].split_by_dtype
        unknown = ("test", "suite", *(["dtype"] if split else []))  # A test may be of a dtype with no cell.
        same_arch = (each for each in matrix.cells if replace(each, dtype=cell.dtype) == cell)
        return Selection(
            rules=[each.to_json() for each in matrix.rules if each.may_apply(described.facts, unknown)],
            choices={key: list(values) for key, values in matrix.choices.items()},
            tiers=sorted(tier.covers) if tier else None,
            tier_tests=tier.settings.tests if tier else (),
            split_dtypes=matrix.sibling_dtypes(cell, self.name, tier) if self.name and split else None,
            matrix_dtypes=list({each.dtype.name for each in matrix.cells}),
            arch_dtypes=[each.dtype.name for each in same_arch] if split else (),
            ignore_rules=self.options.ignore_rules,
            try_own_skips=self.options.try_own_skips,
            suite_paths={} if self.name else {name: paths_of(each) for name, each in matrix.suites.items()},
        )

    def _suite(self) -> SuiteDescription | None:
        if not self.name:
            return None
        settings = self.matrix.suites[self.name]
        target, args = self._fill(settings.kind, *settings.target), self._fill("args", *settings.args)
        return SuiteDescription(
            kind=settings.kind, target=target, args=args, kept_gpu_memory=settings.kept_gpu_memory
        )

    def _fill(self, key: str, *words: str) -> list[str]:
        plan = self.built.plan
        return suite_words(
            self.matrix, plan.cell, plan.installed, self.built.build_dir, words, f"suites.{self.name}.{key}"
        )


def paths_of(suite: SuiteSettings) -> list[str]:
    """The files and folders that a pytest suite may name, as far as can be told without its conftests."""
    if suite.kind.is_foreign:
        return []
    line = read_command_line(suite.target)
    undecided = (word for each in line.options if each.settings is None for word in each.words[1:])
    return [word.partition("::")[0] for word in (*line.paths, *undecided)]
