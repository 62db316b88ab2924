"""The sanitizer's findings in a set of results: one for each bug, however many tests and cells met it."""

from collections import Counter
from dataclasses import dataclass, field

from gfxmatrix.contract.findings import Finding, Tool
from gfxmatrix.contract.outcomes import Category, Outcome
from gfxmatrix.contract.places import Place
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.novelty import Novelties, Novelty
from gfxmatrix.results.pseudo_tests import pseudo_test_for


@dataclass
class Spread:
    """Where one bug was met. Sets of cells are ints, as in the digest."""

    finding: Finding
    category: Category
    example: TestResult | Problem
    example_row: int
    cells: int = 0
    count: int = 0
    tests: dict[tuple[str, str], int] = field(default_factory=dict)
    """The cells of each, by its suite and id."""
    tools: set[Tool] = field(default_factory=set)
    places: set[Place] = field(default_factory=set)
    novelties: Counter[Novelty] = field(default_factory=Counter)


def _is_only_its_failure(met_in: TestResult | Problem) -> bool:
    """A better example than a test that hung or died as well, or than none."""
    return isinstance(met_in, TestResult) and met_in.outcome is Outcome.FAILED


class Spreads:
    def __init__(self) -> None:
        self._by_bug: dict[tuple[str, str, Category], Spread] = {}

    @property
    def all(self) -> list[Spread]:
        return list(self._by_bug.values())

    def add(
        self,
        finding: Finding,
        met_in: TestResult | Problem,
        result: CellResult,
        row: int,
        novelties: Novelties,
    ) -> None:
        category = Category.FINDING if met_in.fails_run else Category.WARNING  # An unstable test's.
        category = Category.ACCEPTED if finding.accepted_by else category
        key = finding.identity, finding.accepted_by, category
        spread = self._by_bug.setdefault(key, Spread(finding, category, met_in, row))
        if _is_only_its_failure(met_in) and not _is_only_its_failure(spread.example):
            spread.example, spread.example_row = met_in, row
        spread.cells |= 1 << row
        spread.count += 1
        spread.tools.add(finding.tool)
        spread.places.add(Place.SIMULATOR if finding.tool is Tool.SIMULATOR else Place.DEVICE)
        if isinstance(met_in, TestResult):
            test_key = met_in.suite, met_in.id
            spread.tests[test_key] = spread.tests.get(test_key, 0) | 1 << row
        test = met_in if isinstance(met_in, TestResult) else pseudo_test_for(result, met_in)
        if (
            test
            and not finding.accepted_by
            and (novelty := novelties.get((result.cell, test.suite, test.id)))
        ):
            spread.novelties[novelty] += 1
