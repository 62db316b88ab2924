"""From findings to causes: what failed, in which cells, and what those cells have in common."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gfxmatrix.contract.outcomes import Category, Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.reporting.collisions import collision, met_a_taken_port
from gfxmatrix.reporting.digest import CellRow, Digest, Finding, FindingKey
from gfxmatrix.reporting.repro_command import repro_command
from gfxmatrix.reporting.scope import Axes, Scope, members, union
from gfxmatrix.results.model import Problem, TestResult
from gfxmatrix.results.names import function_of, in_other_dtypes, short_name
from gfxmatrix.results.novelty import NOVELTY_WORDS, Novelty
from gfxmatrix.wording import listed, plural

# Two tests that fail with like messages may be chance. More are taken to share a cause.
_FUNCTIONS_TO_MERGE = 3


@dataclass(frozen=True, kw_only=True)
class Cause:
    kind: Category
    label: str
    subjects: Sequence[str]
    """Test functions (the whole id where there is one case), or the place of a problem."""
    tests: Sequence[tuple[str, str]]
    """Each test's suite and id."""
    rows: Sequence[int]
    cells: Sequence[str]
    count: int
    scope: Scope
    remarks: Sequence[str]
    """What limits the claim: where it ran, and what else would explain it."""
    novelties: Counter[Novelty]
    example: TestResult | Problem
    example_row: int
    command: str

    @property
    def fails_run(self) -> bool:
        return self.kind.fails_run

    @property
    def badge(self) -> str:
        phase = self.example.phase if isinstance(self.example, TestResult) else None
        return self.label.replace("_", " ").upper() + (
            f" in {phase}" if phase not in (None, Phase.CALL) else ""
        )

    @property
    def example_id(self) -> str:
        """The test whose message is shown, where the title does not name it."""
        return (
            self.example.id if isinstance(self.example, TestResult) and self.example.id != self.title else ""
        )

    @property
    def title(self) -> str:
        if isinstance(self.example, Problem) or len(self.subjects) == 1:
            return listed(self.subjects)
        return listed([short_name(subject) for subject in self.subjects], 8)

    @property
    def message(self) -> str:
        if (
            isinstance(self.example, TestResult)
            and self.example.outcome == Outcome.FLAKY
            and self.example.attempts
        ):
            return self.example.attempts[0].message
        return self.example.message

    @property
    def history(self) -> str:
        if len(self.novelties) == 1 and self.novelties.total() == self.count:
            return NOVELTY_WORDS[next(iter(self.novelties))]
        return ", ".join(f"{count} {NOVELTY_WORDS[novelty]}" for novelty, count in self.novelties.items())

    @property
    def extent(self) -> str:
        is_many = isinstance(self.example, TestResult) and self.count > len(self.cells)
        cells = listed(self.cells, 3)
        parts = (plural(self.count, "test") if is_many else "", "" if cells in self.scope.text else cells)
        return "; ".join(filter(None, (" in ".join(filter(None, parts)), *self.remarks)))


def diagnose(digest: Digest) -> list[Cause]:
    """The causes, by kind; within a kind, the new ones and then the widest come first."""
    evidence = _Evidence(digest)
    alike: dict[object, list[FindingKey]] = defaultdict(list)
    scopes = {}
    for key, finding in digest.findings.items():
        scopes[key] = evidence.scope(key, finding)
        alike[key.label, key.signature, finding.cells, scopes[key]].append(key)
    causes = [
        _cause(digest, group, scopes[group[0]], evidence)
        for keys in alike.values()
        for group in _sharing_a_cause(digest, keys)
    ]
    order = list(Category)
    return sorted(
        causes, key=lambda each: (order.index(each.kind), not each.novelties["new"], -len(each.rows))
    )


def _sharing_a_cause(digest: Digest, keys: list[FindingKey]) -> Iterator[list[FindingKey]]:
    first = keys[0]
    is_distinctive = first.category is Category.FAILURE and not first.signature.startswith("assert ")
    if first.label == Outcome.NOT_RUN or (
        is_distinctive and first.signature and len(keys) >= _FUNCTIONS_TO_MERGE
    ):
        yield keys
        return
    by_line: dict[object, list[FindingKey]] = defaultdict(list)
    for key in keys:
        example = digest.findings[key].example
        if isinstance(example, TestResult) and example.line and key.category is Category.FAILURE:
            by_line[example.file, example.line].append(key)
        else:
            by_line[key].append(key)
    yield from by_line.values()


def _cause(digest: Digest, keys: list[FindingKey], scope: Scope, evidence: "_Evidence") -> Cause:
    findings = [digest.findings[key] for key in keys]
    first, rows = findings[0], list(members(findings[0].cells))
    row = digest.rows[first.example_cell]
    kind = keys[0].category
    test = first.example.id if isinstance(first.example, TestResult) else None
    return Cause(
        kind=kind,
        label=keys[0].label,
        subjects=[_subject(key, finding) for key, finding in zip(keys, findings, strict=True)],
        tests=[(key.suite, test) for key in keys for test in digest.findings[key].ids],
        rows=rows,
        cells=list(dict.fromkeys(digest.rows[index].result.cell for index in rows)),
        count=sum(finding.count for finding in findings),
        scope=scope,
        remarks=list(evidence.remarks(keys[0], first, scope)),
        novelties=sum((finding.novelties for finding in findings), Counter()),
        example=first.example,
        example_row=first.example_cell,
        command=""
        if kind in (Category.NOTICE, Category.INFRASTRUCTURE)
        else repro_command(row.result, row.folder, test),
    )


def _subject(key: FindingKey, finding: Finding) -> str:
    if isinstance(finding.example, Problem):
        return finding.example.where
    return finding.example.id if len(finding.ids) == 1 else key.subject


class _Evidence:
    """Finds the cells that speak against a finding: those where the same thing was tried, and went well."""

    def __init__(self, digest: Digest) -> None:
        self._digest = digest
        self._axes = Axes([row.result for row in digest.rows])
        self._describe = cache(self._axes.describe)
        self._by_function = cache(self._functions_passed)

    def scope(self, key: FindingKey, finding: Finding) -> Scope:
        if len(self._digest.rows) == 1 or key.category in (
            Category.NOTICE,
            Category.NOT_RUN,
            Category.INFRASTRUCTURE,
        ):
            return Scope("")
        if met_a_taken_port(finding.example):
            return Scope("a port was in use")
        if isinstance(finding.example, Problem):
            rows = self._digest.rows
            tried = (1 << index for index, row in enumerate(rows) if self._was_spared(row, finding))
            return self._describe(finding.cells, union(tried))
        passed = union(self._passing(key, finding, place) for place in finding.places)
        # Where it passes, a test of the kernels' host code may launch nothing.
        alike = union(self._axes.having("ran_on", place) for place in finding.places if place.stands_in)
        passed |= self._passing(key, finding, Place.CPU) & alike
        if passed:
            return self._describe(finding.cells, passed)
        # Some cases exist only in some cells, such as a 64-lane shuffle.
        siblings = union(self._by_function(key.suite, place).get(key.subject, 0) for place in finding.places)
        scope = self._describe(finding.cells, siblings & ~self._failing(key, finding))
        if not scope.axes:
            return self._describe(finding.cells, 0)
        return replace(scope, text=f"{scope.text} (other cells run only its other cases)")

    def remarks(self, key: FindingKey, finding: Finding, scope: Scope) -> Iterator[str]:
        tried = [place for place in Place if place is not Place.NONE]
        if manners := [place.manner for place in tried if place in finding.places]:
            yield " and ".join(manners)
        for place in tried:
            if place not in finding.places and (cells := self._passing(key, finding, place)):
                yield f"passes {place.manner} in {plural(cells.bit_count(), 'cell')}"
        if met_a_taken_port(finding.example):
            results = [row.result for row in self._digest.rows]
            yield from filter(None, [collision(finding.example, results[finding.example_cell], results)])
        if scope.alternatives:
            yield f"these cells fit {' or '.join(scope.alternatives)} as well"

    def _passing(self, key: FindingKey, finding: Finding, place: Place) -> int:
        passed = self._digest.passed.get((key.suite, place))
        return self._same_cases(finding, passed) & ~self._failing(key, finding) if passed else 0

    def _failing(self, key: FindingKey, finding: Finding) -> int:
        return self._same_cases(finding, self._digest.failed[key.suite])

    def _same_cases(self, finding: Finding, cells_by_id: dict[str, int]) -> int:
        found = 0
        for test_id, cells in finding.ids.items():
            found |= cells_by_id.get(test_id, 0)
            own = self._digest.rows[next(members(cells))].result.dtype
            for dtype, twin in in_other_dtypes(test_id, own):
                found |= cells_by_id.get(twin, 0) & self._axes.having("dtype", dtype)
        return found

    def _functions_passed(self, suite: str, place: Place) -> dict[str, int]:
        functions: dict[str, int] = defaultdict(int)
        for test_id, cells in self._digest.passed.get((suite, place), {}).items():
            functions[function_of(test_id)] |= cells
        return functions

    def _was_spared(self, row: CellRow, finding: Finding) -> bool:
        result, problem = row.result, finding.example
        assert isinstance(problem, Problem)
        if any(each.kind == problem.kind for each in result.problems):
            return False
        if problem.kind != ProblemKind.BUILD:
            return row.counts[Outcome.PASSED] > 0 and bool(
                finding.cells & self._axes.having("ran_on", result.ran_on)
            )
        # A cell without its compiler built for the emulator only, which says nothing of that compiler.
        needs_compiler = all(
            self._digest.rows[each].result.toolchain.found for each in members(finding.cells)
        )
        return bool(result.builds) and (result.toolchain.found is not None or not needs_compiler)
