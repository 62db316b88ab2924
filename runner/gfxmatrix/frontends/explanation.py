"""The text of `gfxmatrix explain`: how a cell would run, and what decided each of its tests."""

import datetime
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from gfxmatrix.contract.decisions import Action, Decision, Needs
from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.frontends.preview import aligned, verdict
from gfxmatrix.matrix.conditions import MACHINE_KEYS
from gfxmatrix.matrix.entries import names_test
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.matrix.settings import DEFAULT_TIMEOUT
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan, PlanAction
from gfxmatrix.reporting.text import one_line
from gfxmatrix.reproduction.survey import survey_cell
from gfxmatrix.supervision.suite_setup import paths_of
from gfxmatrix.wording import plural

_Tests = Mapping[str, Decision]


def heading(cell: Cell) -> str:
    arch = cell.arch.name if cell.arch.kind == "host" else f"{cell.arch.name} (wave{cell.arch.wavefront})"
    axes = (f"{name} {value}" for name, value in cell.axes)
    return f"{cell.name}: {', '.join(filter(None, (cell.toolchain.title, arch, cell.dtype.name, *axes)))}"


def rule_text(rule: Rule) -> str:
    lines = [f"  {rule.name} {rule.action}: {rule.explanation}", f"      match  {{ {rule.match} }}"]
    if rule.unless:
        lines.append(f"      unless {{ {rule.unless} }}")
    if rule.expires:
        is_past = rule.expires < datetime.date.today().isoformat()
        lines.append(
            f"      expired on {rule.expires}, and still applies"
            if is_past
            else f"      expires on {rule.expires}"
        )
    return "\n".join(lines)


class Explanation:
    def __init__(self, matrix: Matrix, plan: CellPlan, options: RunOptions) -> None:
        self._matrix = matrix
        self._plan = plan
        self._options = options
        self._tier = matrix.tier(options.tier)
        self._can_collect = plan.action is PlanAction.TEST and plan.interpreter is not None
        self._facts = {**plan.cell.facts, **({"tier": self._tier.name} if self._tier else {}), **plan.facts}
        self._unknown = () if self._can_collect else MACHINE_KEYS

    def paragraphs(self, test: str | None) -> Iterator[str]:
        yield f"{heading(self._plan.cell)}\n{aligned(list(self._how()))}"
        suites: Mapping[str, _Tests] = {}
        if self._can_collect:
            survey = survey_cell(self._matrix, self._plan, self._options)
            suites = survey.suites
            yield from (f"Problem in {each.where}: {each.message}" for each in survey.problems)
        else:
            yield "Its tests cannot be collected here, so markers are not shown."
        if test:
            suites = self._narrowed(suites, test)
        for name in suites if test else self._matrix.suites:
            yield self._suite_text(name, suites.get(name), each_test=bool(test))
        deciding = {decision.rule for tests in suites.values() for decision in tests.values()}
        deciding.update(
            rule.name
            for name, tests in suites.items()
            for each in tests
            for rule in self._sparing(name, each)
        )
        rules = [
            rule
            for rule in self._matrix.rules
            if rule.may_apply(self._facts, ("suite", "test", *self._unknown))
            and (not (test and self._can_collect) or rule.name in deciding)
        ]
        if self._plan.sanitizers:
            accepting = (each.rule for each in self._matrix.acceptances)
            rules += (
                rule for rule in accepting if rule.may_apply(self._facts, ("suite", "test", *self._unknown))
            )
        if rules:
            yield "\n".join(["Rules", *map(rule_text, rules)])

    def _how(self) -> Iterator[tuple[str, str]]:
        plan, run, tier = self._plan, self._matrix.run, self._tier
        yield "here", verdict(plan)
        if plan.gpus:
            yield "GPUs", ", ".join(gpu.id for gpu in plan.gpus)
        yield from (("builds", target.description) for target in plan.targets)
        if python := plan.interpreter:
            place = "GPU" if plan.facts["torch_device"] == "gpu" else "CPU"
            torch = f", with torch {python.torch.version} on the {place}" if python.torch else ""
            yield "Python", shlex.join([*python.launcher, str(python.executable)]) + torch
        if tier:
            yield "tier", tier.name if self._options.tier else f"{tier.name} (the default)"
        timeout = self._matrix.timeout_in(tier)
        yield (
            "timeout",
            f"{timeout:g} s per test" if timeout else f"pytest's own, or {DEFAULT_TIMEOUT:g} s per test",
        )
        yield (
            "workers",
            f"{run.workers or '1, or as the suite asks'}"
            + (f", retries {run.retries}" if run.retries else ""),
        )

    def _suite_text(self, name: str, tests: _Tests | None, each_test: bool) -> str:
        settings = self._matrix.suites[name]
        command = [settings.kind, *settings.target, *settings.args]
        if not settings.kind.is_foreign and self._tier and self._tier.settings.markers:
            command += ["-m", self._tier.settings.markers]
        variables = self._matrix.variables(self._plan.cell, {**self._facts, "suite": name})
        lines = [f"Suite {name}: {shlex.join(command)}"]
        lines += (f"  with {key}={shlex.quote(value)}" for key, value in variables.items())
        if tests is None:
            if whole := self._by_rules(name, None):
                lines.append(aligned([("all", whole.action, _why(whole))]))
        elif each_test:
            rows = [
                (each.action, test, _details(each, self._sparing(name, test))) for test, each in tests.items()
            ]
            lines.append(aligned(rows))
        else:
            counts = Counter((each.action, _why(each)) for each in tests.values())
            totals = [(f"{count:>5,}", *fate) for fate, count in counts.most_common()]
            lines.append(aligned(totals) or "  collects nothing")
        return "\n".join(lines)

    def _sparing(self, suite: str, test: str) -> list[Rule]:
        """The rules that would apply to the test, but for their `unless`."""
        facts = {**self._facts, "suite": suite, "test": test}
        return [
            rule
            for rule in self._matrix.rules
            if rule.unless and rule.action != "env" and rule.match.holds(facts) and rule.unless.holds(facts)
        ]

    def _narrowed(self, collected: Mapping[str, _Tests], test: str) -> dict[str, _Tests]:
        root, file = self._matrix.root, test.partition("::")[0]
        if os.access(file, os.F_OK) and Path(file).resolve().is_relative_to(root):
            test = str(Path(file).resolve().relative_to(root)) + test[len(file) :]
        found = _matching(collected, test)
        uncollected = [name for name in self._matrix.suites if name not in collected]
        owners = [name for name in uncollected if self._names_path(name, test)]
        for name in owners or (() if self._can_collect else uncollected):
            found[name] = {
                test: self._by_rules(name, test) or Decision(Action.RUN, "no rule is sure to apply")
            }
        if found:
            return found
        ids = [each for tests in collected.values() for each in tests]
        names = (each.partition("[")[0] for each in ids)
        known = names if ".py" in test else (name.rpartition("::")[2] for name in names)
        left_out = f" (the cell leaves out the suites: {', '.join(uncollected)})" if uncollected else ""
        raise UsageError(
            f"{test!r} is none of the {plural(len(ids), 'test')} of {self._plan.cell.name}{left_out}. "
            f"{suggest(test, known)}"
        )

    def _names_path(self, suite: str, test: str) -> bool:
        file = Path(test.partition("::")[0])
        return any(map(file.is_relative_to, paths_of(self._matrix.suites[suite])))

    def _by_rules(self, suite: str, test: str | None) -> Decision | None:
        """What the file alone decides, for one test or for all of a suite's."""
        if self._tier and suite not in self._matrix.suites_of(self._tier):
            return Decision(Action.DESELECT, f"not among the suites of the tier {self._tier.name}")
        facts = {**self._facts, "suite": suite, **({"test": test} if test else {})}
        rule = deciding_rule(self._matrix.rules, facts, (*self._unknown, *(() if test else ["test"])))
        return Decision(Action.parse(rule.action), rule.explanation, rule.name) if rule else None


def _matching(collected: Mapping[str, _Tests], test: str) -> dict[str, _Tests]:
    ids = {each for tests in collected.values() for each in tests}
    # A file that fails or skips as a whole is one entry, which stands for all its tests.
    named = {each for each in ids if names_test(test, each) or test.startswith(f"{each}::")}
    chosen = named or {each for each in ids if test in each}
    return {
        suite: {each: decision for each, decision in tests.items() if each in chosen}
        for suite, tests in collected.items()
        if not chosen.isdisjoint(tests)
    }


def _why(decision: Decision) -> str:
    reason = decision.reason.strip().rpartition("\n")[2]  # an import error ends with its cause
    if decision.action is Action.UNCOVERED:
        reason = f"no cell has its dtype, {reason}"
    return ": ".join(filter(None, (decision.rule, one_line(reason))))


def _details(decision: Decision, sparing: list[Rule]) -> str:
    needs = () if decision.action is Action.SKIP else _needs(decision.needs)
    spared = (f"spared by the `unless` of {rule.name}" for rule in sparing)
    return "; ".join(filter(None, (_why(decision), *spared, *needs)))


def _needs(needs: Needs) -> Iterator[str]:
    for size, memory in ((needs.device_memory, "device"), (needs.host_memory, "host")):
        if size:
            yield f"needs {_size(size)} of {memory} memory"
    if needs.gpus > 1:
        yield f"needs {needs.gpus} GPUs"
    if needs.alone:
        yield "runs alone on its GPU"


def _size(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
