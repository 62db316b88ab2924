"""From symptoms to causes: what failed, in which cells, and what those cells have in common."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gfxmatrix.contract.finding_text import describe, headline
from gfxmatrix.contract.findings import Finding
from gfxmatrix.contract.outcomes import Category, Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.reporting.collisions import collision, met_a_taken_port
from gfxmatrix.reporting.digest import CellRow, Digest, Symptom, SymptomKey
from gfxmatrix.reporting.findings import Spread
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
    identity: str
    """The same in any report that has this cause."""
    kind: Category
    label: str
    subjects: Sequence[str]
    """Test functions (the whole id where there is one case), or the place of a problem."""
    tests: Mapping[tuple[str, str], int]
    """By each test's suite and id, the set of rows in which it has this cause."""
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
    finding: Finding | None = None

    @property
    def fails_run(self) -> bool:
        return self.kind.fails_run

    @property
    def badge(self) -> str:
        if self.finding:
            return self.label.upper()
        phase = self.example.phase if isinstance(self.example, TestResult) else None
        return self.label.replace("_", " ").upper() + (
            f" in {phase}" if phase not in (None, Phase.CALL) else ""
        )

    @property
    def example_id(self) -> str:
        """The test whose message is shown, where the title does not name it."""
        if self.finding and len(self.tests) == 1:
            return ""
        return (
            self.example.id if isinstance(self.example, TestResult) and self.example.id != self.title else ""
        )

    @property
    def title(self) -> str:
        if self.finding:
            return f"{headline(self.finding)}, in {listed(self.subjects, 2)}"
        if isinstance(self.example, Problem) or len(self.subjects) == 1:
            return listed(self.subjects)
        return listed([short_name(subject) for subject in self.subjects], 8)

    @property
    def message(self) -> str:
        if self.finding:  # Less the headline, which is the title.
            return textwrap.dedent(describe(self.finding).partition("\n")[2])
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
    alike: dict[object, list[SymptomKey]] = defaultdict(list)
    scopes = {}
    for key, symptom in digest.symptoms.items():
        scopes[key] = evidence.scope(key, symptom)
        alike[key.label, key.signature, symptom.cells, scopes[key]].append(key)
    causes = [
        _cause(digest, group, scopes[group[0]], evidence)
        for keys in alike.values()
        for group in _sharing_a_cause(digest, keys)
    ]
    causes += (_finding_cause(digest, spread, evidence) for spread in digest.findings.all)
    order = list(Category)
    return sorted(
        causes,
        key=lambda each: (
            order.index(each.kind),
            _is_only_emulated(digest, each),
            not each.novelties["new"],
            -len(each.rows),
        ),
    )


def _is_only_emulated(digest: Digest, cause: Cause) -> bool:
    """Whether it is a build error that no real compiler gave. A cell stores its real build first."""
    if not (isinstance(cause.example, Problem) and cause.example.kind == ProblemKind.BUILD):
        return False
    for result in (digest.rows[row].result for row in cause.rows):
        first = next(each for each in result.problems if each.kind == ProblemKind.BUILD)
        if (
            result.toolchain.found
            and first.key == cause.example.key
            and not any(each.ok for each in result.builds[:1])
        ):
            return False
    return True


def _sharing_a_cause(digest: Digest, keys: list[SymptomKey]) -> Iterator[list[SymptomKey]]:
    first = keys[0]
    is_distinctive = first.category is Category.FAILURE and not first.signature.startswith("assert ")
    if first.label == Outcome.NOT_RUN or (
        is_distinctive and first.signature and len(keys) >= _FUNCTIONS_TO_MERGE
    ):
        yield keys
        return
    by_line: dict[object, list[SymptomKey]] = defaultdict(list)
    for key in keys:
        example = digest.symptoms[key].example
        if isinstance(example, TestResult) and example.line and key.category is Category.FAILURE:
            by_line[example.file, example.line].append(key)
        else:
            by_line[key].append(key)
    yield from by_line.values()


def _cause(digest: Digest, keys: list[SymptomKey], scope: Scope, evidence: "_Evidence") -> Cause:
    symptoms = [digest.symptoms[key] for key in keys]
    first, rows = symptoms[0], list(members(symptoms[0].cells))
    row = digest.rows[first.example_cell]
    kind = keys[0].category
    test = first.example.id if isinstance(first.example, TestResult) else None
    return Cause(
        identity=" ".join(min(keys)),
        kind=kind,
        label=keys[0].label,
        subjects=[_subject(key, symptom) for key, symptom in zip(keys, symptoms, strict=True)],
        tests={(key.suite, test): cells for key in keys for test, cells in digest.symptoms[key].ids.items()},
        rows=rows,
        cells=list(dict.fromkeys(digest.rows[index].result.cell for index in rows)),
        count=sum(symptom.count for symptom in symptoms),
        scope=scope,
        remarks=list(evidence.remarks(keys[0], first, scope)),
        novelties=sum((symptom.novelties for symptom in symptoms), Counter()),
        example=first.example,
        example_row=first.example_cell,
        command=""
        if kind in (Category.NOTICE, Category.INFRASTRUCTURE)
        else repro_command(row.result, row.folder, test),
    )


def _finding_cause(digest: Digest, spread: Spread, evidence: "_Evidence") -> Cause:
    rows, example, row = list(members(spread.cells)), spread.example, digest.rows[spread.example_row]
    ids = list(dict.fromkeys(test for _, test in spread.tests))
    names = dict.fromkeys(map(short_name, ids if len(ids) <= 2 else map(function_of, ids)))
    test = example.id if isinstance(example, TestResult) else None
    return Cause(
        identity=" ".join((spread.category, spread.finding.identity, spread.finding.accepted_by)),
        kind=spread.category,
        label=Category.ACCEPTED if spread.finding.accepted_by else Category.FINDING,
        subjects=list(names)
        if isinstance(example, TestResult)
        else [f"{example.where}, outside its tests", *names],
        tests=spread.tests,
        rows=rows,
        cells=list(dict.fromkeys(digest.rows[index].result.cell for index in rows)),
        count=spread.count,
        scope=evidence.finding_scope(spread),
        remarks=[" and ".join(place.manner for place in Place if place in spread.places)],
        novelties=spread.novelties,
        example=example,
        example_row=spread.example_row,
        command="" if spread.finding.accepted_by else repro_command(row.result, row.folder, test),
        finding=spread.finding,
    )


def _subject(key: SymptomKey, symptom: Symptom) -> str:
    if isinstance(symptom.example, Problem):
        return symptom.example.where
    return symptom.example.id if len(symptom.ids) == 1 else key.subject


class _Evidence:
    """Finds the cells that speak against a symptom: those where the same thing was tried, and went well."""

    def __init__(self, digest: Digest) -> None:
        self._digest = digest
        self._axes = Axes([row.result for row in digest.rows])
        self._describe = cache(self._axes.describe)
        self._by_function = cache(self._functions_passed)

    def scope(self, key: SymptomKey, symptom: Symptom) -> Scope:
        if len(self._digest.rows) == 1 or key.category in (
            Category.NOTICE,
            Category.NOT_RUN,
            Category.INFRASTRUCTURE,
        ):
            return Scope("")
        if met_a_taken_port(symptom.example):
            return Scope("a port was in use")
        if isinstance(symptom.example, Problem):
            kind = symptom.example.kind
            spared = self._rows(lambda row: self._was_spared(row, symptom))
            alike = self._rows(lambda row: any(each.kind == kind for each in row.result.problems))
            return self._describe(symptom.cells, spared, alike & ~symptom.cells)
        passed = union(self._passing(key, symptom, place) for place in symptom.places)
        # Where it passes, a test of the kernels' host code may launch nothing.
        alike = union(self._axes.having("ran_on", place) for place in symptom.places if place.is_substitute)
        passed |= self._passing(key, symptom, Place.CPU) & alike
        undecided = self._failing_otherwise(key, symptom) | self._ended(key, symptom, Outcome.XFAILED)
        if passed:
            return self._describe(symptom.cells, passed, undecided)
        # Some cases exist only in some cells, such as a 64-lane shuffle.
        siblings = union(self._by_function(key.suite, place).get(key.subject, 0) for place in symptom.places)
        scope = self._describe(symptom.cells, siblings & ~self._failing(key, symptom))
        elsewhere = union(self._passing(key, symptom, place) for place in Place)
        if undecided:
            return self._describe(symptom.cells, 0, undecided | elsewhere)
        if scope.axes:
            return replace(scope, text=f"{scope.text} (other cells run only its other cases)")
        places = " or ".join(place.noun for place in Place if place in symptom.places)
        return self._describe(symptom.cells, 0, how=f"on {places}" if elsewhere else "")

    def finding_scope(self, spread: Spread) -> Scope:
        """Only a cell that ran the same tests under the same tool speaks against a finding."""
        digest = self._digest
        if len(digest.rows) == 1:
            return Scope("")
        watched = self._rows(lambda row: bool(spread.tools & {*row.result.sanitized}))
        tried = union(
            ran.get(test, 0)
            for suite, test in spread.tests
            for ran in (digest.failed[suite], *(digest.passed.get((suite, place), {}) for place in Place))
        )
        passed = watched & (tried if spread.tests else watched)
        return self._describe(spread.cells, passed, how="under this sanitizer" if tried & ~watched else "")

    def remarks(self, key: SymptomKey, symptom: Symptom, scope: Scope) -> Iterator[str]:
        tried = [place for place in Place if place is not Place.NONE]
        if manners := [place.manner for place in tried if place in symptom.places]:
            yield " and ".join(manners)
        for place in tried:
            if place not in symptom.places and (cells := self._passing(key, symptom, place)):
                yield f"passes {place.manner} in {plural(cells.bit_count(), 'cell')}"
        if key.category is not Category.NOT_RUN and (cells := self._failing_otherwise(key, symptom)):
            yield f"fails in another way in {plural(len(self._axes.names(cells)), 'cell')}"
        if met_a_taken_port(symptom.example):
            results = [row.result for row in self._digest.rows]
            yield from filter(None, [collision(symptom.example, results[symptom.example_cell], results)])
        if scope.alternatives:
            yield f"the cause could also be {' or '.join(scope.alternatives)}"

    def _rows(self, holds: Callable[[CellRow], bool]) -> int:
        return union(1 << index for index, row in enumerate(self._digest.rows) if holds(row))

    def _failing_otherwise(self, key: SymptomKey, symptom: Symptom) -> int:
        return self._failing(key, symptom) & ~symptom.cells & ~self._ended(key, symptom, Outcome.NOT_RUN)

    def _ended(self, key: SymptomKey, symptom: Symptom, outcome: Outcome) -> int:
        ended = self._digest.ended.get((key.suite, outcome))
        return self._same_cases(symptom, ended) & ~symptom.cells if ended else 0

    def _passing(self, key: SymptomKey, symptom: Symptom, place: Place) -> int:
        passed = self._digest.passed.get((key.suite, place))
        return self._same_cases(symptom, passed) & ~self._failing(key, symptom) if passed else 0

    def _failing(self, key: SymptomKey, symptom: Symptom) -> int:
        return self._same_cases(symptom, self._digest.failed[key.suite])

    def _same_cases(self, symptom: Symptom, cells_by_id: dict[str, int]) -> int:
        found = 0
        for test_id, cells in symptom.ids.items():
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

    def _was_spared(self, row: CellRow, symptom: Symptom) -> bool:
        result, problem = row.result, symptom.example
        assert isinstance(problem, Problem)
        if any(each.kind == problem.kind for each in result.problems):
            return False
        if problem.kind != ProblemKind.BUILD:
            return row.counts[Outcome.PASSED] > 0 and bool(
                symptom.cells & self._axes.having("ran_on", result.ran_on)
            )
        # A cell without its compiler built for the emulator only, which says nothing of that compiler.
        needs_compiler = all(
            self._digest.rows[each].result.toolchain.found for each in members(symptom.cells)
        )
        return bool(result.builds) and (result.toolchain.found is not None or not needs_compiler)
