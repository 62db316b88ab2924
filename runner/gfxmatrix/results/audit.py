"""Judge the rules by a run that ignored them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gfxmatrix.contract.finding_text import headline
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.variables import LIFTED_SKIP
from gfxmatrix.matrix.acceptances import Acceptance
from gfxmatrix.matrix.conditions import MACHINE_KEYS, Facts, ran_on_fact
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.rules import Rule
from gfxmatrix.results.audit_acceptances import occurrences
from gfxmatrix.results.left_out import LeftOut, actions_on_matches, why_left_out
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.results.names import function_of, short_name
from gfxmatrix.wording import listed, plural

Standing = Literal["unneeded", "expired", "unmatched", "unconfirmed", "too_wide", "needed", "unchecked"]
_STALE: tuple[Standing, ...] = ("unneeded", "expired", "unmatched")
# A rule with one of these keys is about the substitute itself, so a pass there does speak against it.
_SUBSTITUTE_KEYS = {"ran_on", "torch_device"}
_OPEN_BEFORE_A_RUN = ("suite", "test", "tier", *MACHINE_KEYS)
_HARMLESS_PROBLEMS = (
    ProblemKind.LEAK,
    ProblemKind.EXIT_HANG,
    ProblemKind.EXIT_CRASH,
    ProblemKind.UNCOVERED,
    ProblemKind.SETTING,
    ProblemKind.UNMATCHED,
    ProblemKind.FINDING,
    ProblemKind.ACCEPTED,
)
_CUT_OFF = {Outcome.TIMEOUT, Outcome.CRASHED}
_MOST_ENTRIES_NAMED = 20


class Judgement(Struct, frozen=True):
    standing: Standing
    rule: str
    reason: str
    evidence: str
    is_own_skip: bool = False
    """It is about a skip in a test's own code, which may have reasons that no pass refutes."""


@dataclass(frozen=True)
class Audit:
    judgements: list[Judgement]
    never_run: dict[str, list[str]]
    """By reason, the tests that a plain run would skip in each audited cell."""
    cells: list[str]
    gaps: dict[str, list[str]]
    """By reason, the cells that could not give evidence."""

    @property
    def stale(self) -> set[str]:
        return {each.rule for each in self.judgements if each.standing in _STALE and not each.is_own_skip}

    @property
    def stale_skips(self) -> int:
        return sum(each.is_own_skip and each.standing in _STALE for each in self.judgements)


@dataclass
class _Trial:
    """What became of the tests that one rule or marker governs."""

    matched: int = 0
    left_out: set[str] = field(default_factory=set)
    """The actions by which tests that it matches have no result."""
    passed: list[tuple[str, str]] = field(default_factory=list)
    failed: list[tuple[str, str]] = field(default_factory=list)
    unmatched: list[str] | None = None
    """The entries that have named no test so far."""
    substitutes: set[Place] = field(default_factory=set)
    """Where some passed in place of their GPU."""

    def meet(self, rule: Rule, ids: Collection[str]) -> None:
        if self.unmatched != []:
            here = dict.fromkeys(rule.unmatched_entries(ids))
            self.unmatched = [each for each in self.unmatched or here if each in here]

    def add(self, result: CellResult, test: TestResult) -> None:
        self.matched += 1
        if test.outcome in (Outcome.PASSED, Outcome.XPASSED):
            self.passed.append((result.cell, test.id))
            if test.ran_on is not Place.DEVICE and result.arch != "cpu":
                self.substitutes.add(test.ran_on)
        elif test.outcome.ran:
            self.failed.append((result.cell, test.id))


def audit(
    matrix: Matrix, results: Iterable[CellResult], today: date, left_out: Mapping[str, Sequence[LeftOut]]
) -> Audit:
    """`left_out` is by cell."""
    cells = {cell.name: cell for cell in matrix.cells}
    trials: dict[str, _Trial] = defaultdict(_Trial)
    own_skips: dict[tuple[str, str], _Trial] = defaultdict(_Trial)
    reasons: dict[tuple[str, str], set[str]] = defaultdict(set)
    running: set[tuple[str, str]] = set()
    audited: dict[str, CellResult] = {}
    gaps = defaultdict(list)
    for result in results:
        for gap in _gaps(result, result.cell in left_out):
            gaps[gap].append(result.cell)
        if not result.tests and result.cell not in left_out:
            continue
        audited[result.cell] = result
        facts = _facts(cells[result.cell], result)
        near = [
            rule
            for rule in matrix.rules
            if rule.may_apply(facts, ("suite", "test", "torch_device", *_dtype_if_cell_less(matrix, rule)))
        ]
        for rule in near:
            trials[rule.name].left_out |= actions_on_matches(rule, facts, left_out.get(result.cell, ()))
            if "test" in rule.keys:
                trials[rule.name].meet(
                    rule, _ids_in_reach(rule, facts, result, left_out.get(result.cell, ()))
                )
        for test, rules in _governed(near, facts, result):
            marker = [] if not test.rule or test.rule.startswith("rules[") else [test.rule]
            for name in (*(rule.name for rule in rules), *(f"{m} on {function_of(test.id)}" for m in marker)):
                trials[name].add(result, test)
            skips = [rule.explanation for rule in rules if rule.action == "skip"]
            skips += [f"a {name} marker" for name in marker if "xfail" not in name]
            skips += _note_own_skips(own_skips, result, test)
            if test.outcome == Outcome.SKIPPED or skips:
                reasons[test.suite, test.id].add(skips[0] if skips else test.message)
            else:
                running.add((test.suite, test.id))

    some_cells = _coverage(len(audited), len(matrix.cells))
    judgements = [each for rule in matrix.rules for each in _judge(matrix, rule, trials, audited, today)]
    for acceptance in matrix.acceptances:
        judgements += _judge_acceptance(matrix, acceptance, audited, today)
    judgements += [
        _by_trial(name, "", trials[name], True, [some_cells])
        for name in trials
        if not name.startswith("rules[")
    ]
    judgements += (
        replace(_by_trial(f"the skip of {function}", reason, trial, True, [some_cells]), is_own_skip=True)
        for (function, reason), trial in own_skips.items()
    )
    never_run = defaultdict(list)
    for key, why in (why_left_out(chain(*left_out.values())) | reasons).items():
        if key not in running:
            never_run["; ".join(sorted(why))].append(key[1])
    return Audit(judgements, dict(never_run), list(audited), dict(gaps))


def _note_own_skips(trials: dict[tuple[str, str], _Trial], result: CellResult, test: TestResult) -> list[str]:
    """Returns the reasons of those in spite of which the test ran."""
    reasons = list(dict.fromkeys(str(value) for name, value in test.properties if name == LIFTED_SKIP))
    for reason in reasons:
        trials[function_of(test.id), reason].add(result, test)
    return reasons


def _ids_in_reach(rule: Rule, facts: Facts, result: CellResult, left_out: Sequence[LeftOut]) -> list[str]:
    tests = [(test.suite, test.id) for test in result.tests] + [(test.suite, test.id) for test in left_out]
    suites = {suite for suite, _ in tests}
    unknown = ("test", "torch_device", "dtype")
    reached = {each for each in suites if rule.may_apply({**facts, "suite": each}, unknown)}
    return [test_id for suite, test_id in tests if suite in reached]


def _gaps(result: CellResult, left_tests_out: bool) -> set[str]:
    found = {each.message for each in result.problems if each.kind not in _HARMLESS_PROBLEMS}
    found |= {f"{test.id} could not be collected" for test in result.tests if _is_unread(test)}
    return found if found or result.tests or left_tests_out else {result.note or "no test ran"}


def _is_unread(test: TestResult) -> bool:
    return test.phase == Phase.COLLECT and test.is_failure


def _facts(cell: Cell, result: CellResult) -> Facts:
    known = {"ran_on": ran_on_fact(result.ran_on, cell.arch), "torch": result.torch, "tier": result.tier}
    return {**cell.facts, **{key: value for key, value in known.items() if value}}


def _dtype_if_cell_less(matrix: Matrix, rule: Rule) -> tuple[str, ...]:
    """A split suite's tests of a dtype that no cell has are in other cells, and under that dtype's rules."""
    check = rule.match.checks.get("dtype")
    is_split = any(suite.split_by_dtype for suite in matrix.suites.values())
    return ("dtype",) if check and is_split and not any(check(each.name) for each in matrix.dtypes) else ()


def _governed(rules: list[Rule], facts: Facts, result: CellResult) -> Iterator[tuple[TestResult, list[Rule]]]:
    """A result names only the rule that decided, so the others are matched again."""
    for test in result.tests:
        device = "gpu" if result.ran_on == Place.DEVICE and test.ran_on != Place.CPU else "cpu"
        own = {**facts, "suite": test.suite, "test": test.id, "torch_device": device}
        yield test, [rule for rule in rules if rule.name == test.rule or rule.applies(own)]


def _judge(
    matrix: Matrix, rule: Rule, trials: dict[str, _Trial], audited: dict[str, CellResult], today: date
) -> Iterator[Judgement]:
    def judged(standing: Standing, evidence: str) -> Judgement:
        return Judgement(standing, rule.name, rule.explanation, evidence)

    yield from _expiry(rule, today)
    candidates = (*matrix.cells, *(matrix.excluded if rule.action == "exclude" else ()))
    unknown = (*_OPEN_BEFORE_A_RUN, *_dtype_if_cell_less(matrix, rule))
    reach = [cell.name for cell in candidates if rule.may_apply(cell.facts, unknown)]
    seen = [audited[name] for name in reach if name in audited]
    coverage = _coverage(len(seen), len(reach))
    trial = trials.get(rule.name, _Trial())
    if trial.unmatched and (trial.matched or trial.left_out):
        names = listed(trial.unmatched, _MOST_ENTRIES_NAMED)
        standing, evidence = _without_a_match(matrix, rule, seen, coverage)
        yield judged(
            standing, f"no test matches {names}" if standing == "unmatched" else f"{names}: {evidence}"
        )
    if not reach:
        yield judged("unmatched", f"no cell has {rule.match}")
    elif rule.action == "env" or (
        rule.action == "exclude" and (trial.left_out or "test" not in rule.match.checks)
    ):
        return
    elif not trial.matched and trial.left_out:
        yield judged("unchecked", "its tests are excluded, or belong to another tier")
    elif not trial.matched:
        yield judged(*_without_a_match(matrix, rule, seen, coverage))
    elif rule.action == "unstable":
        yield judged("needed" if trial.failed else "unchecked", "one run cannot show that a test is stable")
    else:
        in_other_tiers = "deselect" in trial.left_out or _reaches_other_suites(matrix, rule, seen[0].tier)
        doubts = [
            coverage,
            "some of its tests belong to another tier" if in_other_tiers else "",
            "its cells did not run all their tests" if any(map(_missed_tests, seen)) else "",
        ]
        yield _by_trial(rule.name, rule.explanation, trial, rule.keys.isdisjoint(_SUBSTITUTE_KEYS), doubts)


def _expiry(rule: Rule, today: date) -> Iterator[Judgement]:
    if rule.expires and date.fromisoformat(rule.expires) < today:
        yield Judgement("expired", rule.name, rule.explanation, f"it expired on {rule.expires}")


def _judge_acceptance(
    matrix: Matrix, acceptance: Acceptance, audited: dict[str, CellResult], today: date
) -> Iterator[Judgement]:
    rule = acceptance.rule
    reach = [cell for cell in matrix.cells if rule.may_apply(cell.facts, _OPEN_BEFORE_A_RUN)]
    facts = {cell.name: _facts(cell, audited[cell.name]) for cell in reach if cell.name in audited}
    seen = [audited[name] for name in facts if audited[name].sanitized]
    standing: Standing
    if found := list(occurrences(acceptance, seen, facts)):
        cell, finding = found[0]
        standing, evidence = (
            "needed",
            f"it covers {plural(len(found), 'finding')}: {headline(finding)} in {cell}",
        )
    elif not reach:
        standing, evidence = "unmatched", f"no cell has {rule.match}"
    elif not seen:
        standing, evidence = "unchecked", "none of its cells was sanitized; add --sanitize"
    else:
        tier = matrix.tier(seen[0].tier)
        is_cut_off = any(_missed_tests(each) or each.counts.keys() & _CUT_OFF for each in seen)
        doubts = [
            _coverage(len(seen), len(reach)),
            f"the tier was {tier.name}" if tier and len(tier.covers) < len(matrix.tiers) else "",
            "its cells did not finish all their tests" if is_cut_off else "",
        ]
        standing = "unconfirmed" if any(doubts) else "unneeded"
        evidence = ", but ".join(filter(None, ("no finding matches it", "; ".join(filter(None, doubts)))))
    yield from _expiry(rule, today)
    yield Judgement(standing, rule.name, rule.explanation, evidence)


def _reaches_other_suites(matrix: Matrix, rule: Rule, tier: str | None) -> bool:
    others = set(matrix.suites).difference(matrix.suites_of(matrix.tier(tier)))
    return any(rule.may_apply({"suite": suite}, rule.keys - {"suite"}) for suite in others)


def _coverage(seen: int, reach: int) -> str:
    return "" if seen == reach else f"{seen} of its {reach} cells ran"


def _without_a_match(
    matrix: Matrix, rule: Rule, seen: list[CellResult], coverage: str
) -> tuple[Standing, str]:
    if not seen:
        return "unchecked", "none of its cells ran"
    if keys := sorted(rule.keys & {*MACHINE_KEYS, "tier"}):
        return "unchecked", f"it matched no test here, but it depends on {' and '.join(keys)}"
    if any(_missed_tests(each) or any(test.phase == Phase.COLLECT for test in each.tests) for each in seen):
        return "unchecked", "it matched no test, but not all tests were collected"
    tier = matrix.tier(seen[0].tier)
    limits = [coverage, f"the tier was {tier.name}" if tier and len(tier.covers) < len(matrix.tiers) else ""]
    if any(limits):
        return "unconfirmed", f"it matches no test, but {' and '.join(filter(None, limits))}"
    return "unmatched", f"no test has {rule.match}"


def _missed_tests(result: CellResult) -> bool:
    unreached = any(_is_unread(test) or test.outcome == Outcome.NOT_RUN for test in result.tests)
    return unreached or any(problem.kind not in _HARMLESS_PROBLEMS for problem in result.problems)


def _by_trial(name: str, reason: str, trial: _Trial, needs_gpu: bool, doubts: list[str]) -> Judgement:
    passed, failed = len(trial.passed), len(trial.failed)
    if not passed and not failed:
        return Judgement("unchecked", name, reason, "its tests skip themselves as well")
    if not failed:
        elsewhere = " and ".join(place.manner for place in Place if place in trial.substitutes)
        doubts = [*doubts, f"not on their GPU ({elsewhere})" if elsewhere and needs_gpu else ""]
        evidence = f"{passed:,} of {trial.matched:,} pass without it"
        if any(doubts):
            return Judgement(
                "unconfirmed", name, reason, f"{evidence}, but {'; '.join(filter(None, doubts))}"
            )
        return Judgement("unneeded", name, reason, evidence)
    cell, test = trial.failed[0]
    evidence = f"{failed:,} of {passed + failed:,} still fail, such as {short_name(test)} in {cell}"
    spared = sorted({cell for cell, _ in trial.passed} - {cell for cell, _ in trial.failed})
    spared += map(short_name, _spared_tests(trial))
    if spared:
        more = f" and {len(spared) - 3:,} more" if len(spared) > 3 else ""
        return Judgement("too_wide", name, reason, f"{evidence}; no failure in {', '.join(spared[:3])}{more}")
    return Judgement("needed", name, reason, evidence)


def _spared_tests(trial: _Trial) -> list[str]:
    """Those that failed in no cell. A function stands for its cases where none of them failed."""
    failed = {test for _, test in trial.failed}
    functions = set(map(function_of, failed))
    spared = {test for _, test in trial.passed} - failed
    return sorted({test if function_of(test) in functions else function_of(test) for test in spared})
