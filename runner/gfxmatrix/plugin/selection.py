"""Decide what becomes of each collected test in this cell."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pytest

from gfxmatrix.contract.decisions import NO_NEEDS, RUN, Action, Decision
from gfxmatrix.contract.description import Selection
from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.conditions import Facts
from gfxmatrix.matrix.dtypes import OTHER
from gfxmatrix.matrix.entries import Entries
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.plugin.cell import RunningCell
from gfxmatrix.plugin.dtype_split import dtypes_of, home_of
from gfxmatrix.plugin.markers import RULE_MARKERS, check_names, marked_dtypes, marked_needs, marked_rule

DECISION = pytest.StashKey[Decision]()
NARROWED = pytest.StashKey[bool]()
"""On the session, if something other than the matrix file keeps tests from being collected."""


class _Asked(NamedTuple):
    argument: str
    path: Path
    exists: bool

    @classmethod
    def of(cls, argument: str, root: Path) -> "_Asked":
        path = root / argument.partition("::")[0]
        return cls(argument, path, os.access(path, os.F_OK))

    def holds(self, item: pytest.Item) -> bool:
        file, _, names = self.argument.partition("::")
        own_file, _, inside = item.nodeid.partition("::")
        named = not names or inside == names or inside.startswith((f"{names}[", f"{names}::"))
        return named and (own_file == file or item.path.is_relative_to(self.path))


class Selector:
    def __init__(self, cell: RunningCell, selection: Selection, paths: Sequence[str]) -> None:
        self.found = dict.fromkeys(paths, False)
        """For each path or id that the user named, whether it has been met."""
        self._cell = cell
        self._paths = [_Asked.of(each, cell.root) for each in self.found]
        self._selection = selection
        self._tier_tests = Entries(selection.tier_tests)
        self._has_unread = False
        self._rules = [Rule.from_json(rule, selection.choices) for rule in selection.rules]

    def decide(self, item: pytest.Item, suite: str | None = None) -> Decision:
        marks = [mark for mark in item.iter_markers() if mark.name.startswith("gfx_")]
        try:
            for mark in marks:
                check_names(mark, self._selection.choices)
            return self._placement(item, marks) or self._by_dtype(item, marks, suite)
        except ConfigError as error:
            return Decision(Action.ERROR, f"bad marker: {error}")

    def leaves_out(self, file: Path) -> bool:
        """Whether none of the paths given could name a test in it."""
        return bool(self._paths) and all(
            each.exists and not file.is_relative_to(each.path) for each in self._paths
        )

    def note_tests(self, items: Sequence[pytest.Item]) -> None:
        for each in self._paths:
            self.found[each.argument] |= any(map(each.holds, items))

    def unmatched_entries(self, items: Sequence[pytest.Item]) -> dict[str, list[str]]:
        """By rule. Empty unless these are all of the suite's tests."""
        rules = [
            rule
            for rule in self._rules
            if "test" in rule.keys and rule.may_apply(self._cell.facts, ("test",))
        ]
        if self._paths or self._has_unread or not rules:
            return {}
        ids = [item.nodeid for item in items]
        return {rule.name: rule.unmatched_entries(ids) for rule in rules}

    def note_unreadable(self, collector_id: str) -> None:
        """It may hold anything, and has a result of its own."""
        self._has_unread = True
        place = self._cell.root / collector_id.partition("::")[0]
        for each in self._paths:
            self.found[each.argument] |= place.is_relative_to(each.path) or each.path.is_relative_to(place)

    def decide_file(self, collector_id: str) -> Decision:
        """A file that the rules skip whole need not even import."""
        if self._selection.ignore_rules:
            return RUN
        facts = self._cell.facts
        rule = deciding_rule(self._rules, facts, ("test",)) or deciding_rule(
            [rule for rule in self._rules if not (rule.unless and "test" in rule.unless.checks)],
            {**facts, "test": collector_id},
        )
        return (
            Decision(Action.SKIP, rule.explanation, rule.name)
            if rule and rule.action in ("skip", "exclude")
            else RUN
        )

    def _placement(self, item: pytest.Item, marks: list[pytest.Mark]) -> Decision | None:
        """Why the test does not belong to this cell and tier at all."""
        selection, dtype = self._selection, self._cell.dtype.name
        if self._paths and not any(each.holds(item) for each in self._paths):
            return Decision(Action.DESELECT, "not among the paths given")
        if selection.tier_tests and not self._tier_tests.match(item.nodeid):
            return Decision(Action.DESELECT, f"not among the tests of the tier {self._cell.tier}")
        for mark in marks:
            if mark.name == "gfx_tier" and selection.tiers and not set(mark.args) & set(selection.tiers):
                return Decision(
                    Action.DESELECT, f"marked for the tier {', '.join(map(str, mark.args))}", mark.name
                )
            if mark.name == "gfx_dtypes" and dtype not in (marked := marked_dtypes(mark)) and dtype:
                if marked.isdisjoint(selection.matrix_dtypes):
                    return Decision(Action.UNCOVERED, " or ".join(sorted(marked)), mark.name)
                return Decision(Action.DESELECT, f"not marked for {dtype}", mark.name)
        if dtype == OTHER.name and _takes_dtype(item):
            return Decision(Action.DESELECT, "needs a dtype, and this cell has none", "gfx_dtypes")
        return None

    def _by_dtype(self, item: pytest.Item, marks: list[pytest.Mark], suite: str | None) -> Decision:
        selection, dtype = self._selection, self._cell.dtype.name
        facts = {**self._cell.facts, "test": item.nodeid, **({"suite": suite} if suite else {})}
        if selection.split_dtypes is None or _follows_cell(item, marks):
            return self._by_rules(facts, marks)
        named = dtypes_of(item)
        home = home_of(named, selection.matrix_dtypes) or next(iter(selection.split_dtypes), dtype)
        if dtype and home != dtype:
            where = "runs in the {} cell" if home in selection.arch_dtypes else "a rule excludes the {} cell"
            return Decision(Action.DESELECT, where.format(home), "split_by_dtype")
        if not named or named[0] == dtype:
            return self._by_rules(facts, marks)
        # The rules about the cell's dtype are not about this test's.
        decision = self._by_rules({**facts, "dtype": f"{named[0]} {OTHER.name}"}, marks)
        return decision if self._cell.dtype.is_mixed else decision._replace(guest_dtype=named[0])

    def _by_rules(self, facts: Facts, marks: list[pytest.Mark]) -> Decision:
        if not (marks or self._rules):
            return RUN
        needs = NO_NEEDS
        rules: list[Rule] = list(self._rules)
        for mark in marks:
            if mark.name in RULE_MARKERS:
                rules.append(marked_rule(mark, self._selection.choices))
            elif mark.name == "gfx_resources":
                needs = marked_needs(mark, needs)
        rule = deciding_rule(rules, facts)
        if rule is None:
            return Decision(Action.RUN, needs=needs)
        action = Action.parse(rule.action)
        ignored = self._selection.ignore_rules and action in (Action.SKIP, Action.XFAIL)
        return Decision(Action.RUN if ignored else action, rule.explanation, rule.name, needs)


def _follows_cell(item: pytest.Item, marks: list[pytest.Mark]) -> bool:
    """Such a test takes its dtype from the cell, so it belongs to every one."""
    return _takes_dtype(item) or any(mark.name == "gfx_dtypes" for mark in marks)


def _takes_dtype(item: pytest.Item) -> bool:
    return "gfx_dtype" in getattr(item, "fixturenames", ())
