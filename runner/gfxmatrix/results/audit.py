"""Judge the rules by a run that ignored them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from msgspec import Struct

from gfxmatrix.matrix.conditions import MACHINE_KEYS
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.rules import Rule
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.results.names import function_of

Standing = Literal["unneeded", "expired", "unmatched", "unconfirmed", "too_wide", "needed", "unchecked"]
_STALE: tuple[Standing, ...] = ("unneeded", "expired", "unmatched")
# A rule with one of these keys is about the stand-in itself, so a pass there does speak against it.
_ABOUT_THE_STAND_IN = {"ran_on", "torch_device"}
_OPEN_BEFORE_A_RUN = ("suite", "test", "tier", *MACHINE_KEYS)


class Judgement(Struct, frozen=True):
    standing: Standing
    rule: str
    reason: str
    evidence: str


@dataclass(frozen=True)
class Audit:
    judgements: list[Judgement]
    never_run: dict[str, list[str]]
    """By reason, the tests that a plain run would skip in each audited cell."""
    cells: list[str]
    gaps: list[str]
    """Cells that could not give evidence, and why."""

    @property
    def stale(self) -> set[str]:
        return {each.rule for each in self.judgements if each.standing in _STALE}


@dataclass
class _Trial:
    """What became of the tests that one rule or marker governs."""

    matched: int = 0
    passed: list[tuple[str, str]] = field(default_factory=list)
    failed: list[tuple[str, str]] = field(default_factory=list)
    stood_in: bool = False
    """Some passed on the emulator or the CPU in place of their GPU."""

    def add(self, result: CellResult, test: TestResult) -> None:
        self.matched += 1
        if test.outcome in ("passed", "xpassed"):
            self.passed.append((result.cell, test.id))
            self.stood_in |= test.ran_on != "device" and result.arch != "cpu"
        elif test.outcome not in ("skipped", "not_run"):
            self.failed.append((result.cell, test.id))


def audit(matrix: Matrix, results: Iterable[CellResult], today: date) -> Audit:
    cells = {cell.name: cell for cell in matrix.cells}
    trials: dict[str, _Trial] = defaultdict(_Trial)
    reasons: dict[tuple[str, str], set[str]] = defaultdict(set)
    running: set[tuple[str, str]] = set()
    audited: dict[str, CellResult] = {}
    gaps = []
    for result in results:
        gaps += [f"{result.cell}: {each.message}" for each in result.problems if _leaves_a_gap(each.kind)]
        if not result.tests:
            gaps += [] if result.problems else [f"{result.cell}: {result.note or 'no test ran'}"]
            continue
        audited[result.cell] = result
        for test, rules in _governed(matrix, cells[result.cell], result):
            marker = [] if not test.rule or test.rule.startswith("rules[") else [test.rule]
            for name in (*(rule.name for rule in rules), *(f"{m} on {function_of(test.id)}" for m in marker)):
                trials[name].add(result, test)
            skips = [rule.explanation for rule in rules if rule.action == "skip"]
            skips += [f"a {name} marker" for name in marker if "xfail" not in name]
            if test.outcome == "skipped" or skips:
                reasons[test.suite, test.id].add(skips[0] if skips else test.message)
            else:
                running.add((test.suite, test.id))

    some_cells = _coverage(len(audited), len(matrix.cells))
    judgements = [each for rule in matrix.rules for each in _judge(matrix, rule, trials, audited, today)]
    judgements += [
        _by_trial(name, "", trials[name], True, some_cells)
        for name in trials
        if not name.startswith("rules[")
    ]
    never_run = defaultdict(list)
    for key, why in reasons.items():
        if key not in running:
            never_run["; ".join(sorted(why))].append(key[1])
    return Audit(judgements, dict(never_run), list(audited), gaps)


def _leaves_a_gap(kind: str) -> bool:
    return kind not in ("leak", "exit_hang", "exit_crash")


def _governed(matrix: Matrix, cell: Cell, result: CellResult) -> Iterator[tuple[TestResult, list[Rule]]]:
    """A result names only the rule that decided, so the others are matched again."""
    known = {"ran_on": result.ran_on, "torch": result.torch, "tier": result.tier}
    facts = {**cell.facts, **{key: value for key, value in known.items() if value}}
    rules = [rule for rule in matrix.rules if rule.may_apply(facts, ("suite", "test", "torch_device"))]
    for test in result.tests:
        device = "gpu" if result.ran_on == "device" and test.ran_on != "cpu" else "cpu"
        own = {**facts, "suite": test.suite, "test": test.id, "torch_device": device}
        yield test, [rule for rule in rules if rule.name == test.rule or rule.applies(own)]


def _judge(
    matrix: Matrix, rule: Rule, trials: dict[str, _Trial], audited: dict[str, CellResult], today: date
) -> Iterator[Judgement]:
    def judged(standing: Standing, evidence: str) -> Judgement:
        return Judgement(standing, rule.name, rule.explanation, evidence)

    if rule.expires and date.fromisoformat(rule.expires) < today:
        yield judged("expired", f"it expired on {rule.expires}")
    candidates = (*matrix.cells, *(matrix.excluded if rule.action == "exclude" else ()))
    reach = [cell.name for cell in candidates if rule.may_apply(cell.facts, _OPEN_BEFORE_A_RUN)]
    seen = [name for name in reach if name in audited]
    coverage = _coverage(len(seen), len(reach))
    trial = trials.get(rule.name, _Trial())
    if not reach:
        yield judged("unmatched", f"no cell has {rule.match}")
    elif rule.action in ("exclude", "env"):
        return
    elif not trial.matched:
        yield judged(*_without_a_match(matrix, rule, [audited[name] for name in seen], coverage))
    elif rule.action == "unstable":
        yield judged("needed" if trial.failed else "unchecked", "one run cannot show that a test is stable")
    else:
        yield _by_trial(
            rule.name, rule.explanation, trial, rule.keys.isdisjoint(_ABOUT_THE_STAND_IN), coverage
        )


def _coverage(seen: int, reach: int) -> str:
    return "" if seen == reach else f"{seen} of its {reach} cells ran"


def _without_a_match(
    matrix: Matrix, rule: Rule, seen: list[CellResult], coverage: str
) -> tuple[Standing, str]:
    if not seen:
        return "unchecked", "none of its cells ran"
    if keys := sorted(rule.keys & {*MACHINE_KEYS, "tier"}):
        return "unchecked", f"it matched no test here, but it depends on {' and '.join(keys)}"
    if any(map(_missed_tests, seen)):
        return "unchecked", "it matched no test, but not all tests were collected"
    tier = matrix.tier(seen[0].tier)
    limits = [coverage, f"the tier was {tier.name}" if tier and len(tier.covers) < len(matrix.tiers) else ""]
    if any(limits):
        return "unconfirmed", f"it matches no test, but {' and '.join(filter(None, limits))}"
    return "unmatched", f"no test has {rule.match}"


def _missed_tests(result: CellResult) -> bool:
    unread = any(test.phase == "collect" for test in result.tests)
    return unread or any(problem.fails_run for problem in result.problems)


def _by_trial(name: str, reason: str, trial: _Trial, needs_gpu: bool, coverage: str) -> Judgement:
    passed, failed = len(trial.passed), len(trial.failed)
    if not passed and not failed:
        return Judgement("unchecked", name, reason, "its tests skip themselves as well")
    if not failed:
        doubts = [
            coverage,
            "not on their GPU" if trial.stood_in and needs_gpu else "",
        ]
        evidence = f"{passed:,} of {trial.matched:,} pass without it"
        if any(doubts):
            return Judgement(
                "unconfirmed", name, reason, f"{evidence}, but {'; '.join(filter(None, doubts))}"
            )
        return Judgement("unneeded", name, reason, evidence)
    evidence = (
        f"{failed:,} of {passed + failed:,} still fail, such as {trial.failed[0][1]} in {trial.failed[0][0]}"
    )
    spared = sorted({cell for cell, _ in trial.passed} - {cell for cell, _ in trial.failed})
    spared += sorted({test for _, test in trial.passed} - {test for _, test in trial.failed})
    if spared:
        more = f" and {len(spared) - 3:,} more" if len(spared) > 3 else ""
        return Judgement("too_wide", name, reason, f"{evidence}; no failure in {', '.join(spared[:3])}{more}")
    return Judgement("needed", name, reason, evidence)
