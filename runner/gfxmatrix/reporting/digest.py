"""What the reports keep of each result, so that a million tests need never be in memory together."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Category, Outcome, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.reporting.findings import Spreads
from gfxmatrix.reporting.text import first_line
from gfxmatrix.results.completeness import Shortfall
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import function_of, split_cell
from gfxmatrix.results.novelty import Novelties, Novelty
from gfxmatrix.results.pseudo_tests import pseudo_test_for
from gfxmatrix.results.verdict import Verdict, verdict_of

_DTYPE_NAMES = "|".join({name for each in DTYPES.values() for name in (each.name, each.long_name)})
_VARYING = re.compile(
    rf"\[.*\]|/tmp/\S+|\b(?:{_DTYPE_NAMES}|gfx\w+|0x[0-9a-f]+)\b|[-+]?(?:\d[\d.,]*(?:e[-+]?\d+)?|\b(?:nan|inf)\b)"
)
_MAX_MESSAGES_PER_FUNCTION = 5


@dataclass(frozen=True)
class CellRow:
    result: CellResult
    """Without its tests."""
    folder: Path
    counts: Counter[Outcome]
    failures: int
    verdict: Verdict
    on_cpu: int
    """Tests that fell back to the CPU in a cell that ran elsewhere."""
    shortfalls: Sequence[Shortfall] = ()
    """Why its cell is not whole in a merge."""


class SymptomKey(NamedTuple):
    category: Category
    label: str
    """An outcome, a problem's kind, or `unstable`."""
    suite: str
    subject: str
    """A test function, or a problem's place."""
    signature: str


@dataclass
class Symptom:
    """One test function failing in one way, or one problem, in any number of cells."""

    example: TestResult | Problem
    example_cell: int
    cells: int = 0
    count: int = 0
    ids: dict[str, int] = field(default_factory=dict)
    places: set[Place] = field(default_factory=set)
    novelties: Counter[Novelty] = field(default_factory=Counter)

    def note_novelty(self, result: CellResult, test: TestResult | None, novelties: Novelties | None) -> None:
        if test and novelties and (novelty := novelties.get((result.cell, test.suite, test.id))):
            self.novelties[novelty] += 1


class Digest:
    """Sets of cells are ints, with the bit of each cell's place in `rows`."""

    def __init__(self) -> None:
        self.rows: list[CellRow] = []
        self.symptoms: dict[SymptomKey, Symptom] = {}
        self.findings = Spreads()
        self.passed: dict[tuple[str, Place], dict[str, int]] = defaultdict(dict)
        self.failed: dict[str, dict[str, int]] = defaultdict(dict)
        self.ended: dict[tuple[str, Outcome], dict[str, int]] = defaultdict(dict)
        """Only as `xfailed` or `not_run`."""
        self.skips: Counter[tuple[Outcome, str]] = Counter()
        self._messages: Counter[str] = Counter()

    def add(self, result: CellResult, folder: Path, novelties: Novelties | None = None) -> None:
        bit = 1 << len(self.rows)
        on_cpu = failures = 0
        for test in result.tests:
            for finding in test.findings:
                self.findings.add(finding, test, result, len(self.rows), novelties or {})
            if test.outcome is Outcome.NOT_RUN or (test.outcome is Outcome.XFAILED and test.was_tried):
                ended = self.ended[test.suite, test.outcome]
                ended[test.id] = ended.get(test.id, 0) | bit
            if test.outcome == Outcome.SKIPPED or test.outcome == Outcome.XFAILED:
                self.skips[test.outcome, first_line(test.message)] += 1
                continue
            on_cpu += test.ran_on == Place.CPU and result.ran_on != Place.CPU
            if test.is_failure or test.outcome == Outcome.FLAKY:
                failures += test.fails_run
                failed = self.failed[test.suite]
                failed[test.id] = failed.get(test.id, 0) | bit
                if not (test.fails_by_finding and test.outcome is Outcome.FAILED):
                    self._add_failure(test, bit).note_novelty(result, test, novelties)
            else:
                passed = self.passed[test.suite, test.ran_on]
                passed[test.id] = passed.get(test.id, 0) | bit
        for problem in result.problems:
            if problem.finding:
                self.findings.add(problem.finding, problem, result, len(self.rows), novelties or {})
                continue
            subject = "" if problem.key or problem.where == result.cell else problem.where
            words = first_line(problem.message).replace(result.cell, "")
            signature = problem.key or (words if _is_exact(problem) else _signature(words))
            symptom = self._count(
                SymptomKey(problem.kind.category, problem.kind, problem.suite, subject, signature),
                problem,
                bit,
            )
            symptom.note_novelty(result, pseudo_test_for(result, problem), novelties)
        builds = tuple(replace(build, kernels=()) for build in result.builds)
        # Only a result's name is sure to tell its arch and dtype.
        name = split_cell(result.cell, has_dtype=not result.arch)
        arch, dtype = result.arch or name.arch, result.dtype or name.dtype
        heading = replace(result, tests=[], builds=builds, arch=arch, dtype=dtype)
        self.rows.append(CellRow(heading, folder, result.counts, failures, verdict_of(result), on_cpu))

    def _add_failure(self, test: TestResult, bit: int) -> Symptom:
        label: str = test.outcome
        category = test.outcome.category or Category.FAILURE  # a strict xpass
        if test.unstable and test.is_failure:
            category, label = Category.WARNING, "unstable"
        message = (
            test.attempts[0].message if test.outcome == Outcome.FLAKY and test.attempts else test.message
        )
        kernel = test.evidence.last_kernel.partition(" ")[0].partition("<")[0] if test.evidence else ""
        key = SymptomKey(category, label, test.suite, function_of(test.id), _signature(message) + kernel)
        if key not in self.symptoms:
            self._messages[key.subject] += 1
            if self._messages[key.subject] > _MAX_MESSAGES_PER_FUNCTION:
                key = key._replace(signature="")
        symptom = self._count(key, test, bit)
        symptom.ids[test.id] = symptom.ids.get(test.id, 0) | bit
        symptom.places.add(test.ran_on)
        return symptom

    def _count(self, key: SymptomKey, example: TestResult | Problem, bit: int) -> Symptom:
        if key not in self.symptoms:
            self.symptoms[key] = Symptom(example, len(self.rows))
        symptom = self.symptoms[key]
        symptom.cells |= bit
        symptom.count += 1
        return symptom


def _signature(message: str) -> str:
    """The message without what varies from case to case."""
    return _VARYING.sub("#", first_line(message)[:200])


def _is_exact(problem: Problem) -> bool:
    """Here a number is the cause: "ROCm 6.4 is not installed" must not stand for 7.0 too."""
    return problem.kind in (ProblemKind.UNAVAILABLE, ProblemKind.UNCOVERED)
