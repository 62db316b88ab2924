"""Tests that a cell collects but does not run or skip. They have no result, so an audit is told of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gfxmatrix.contract.decisions import Action
from gfxmatrix.matrix.conditions import Facts
from gfxmatrix.matrix.rules import Rule


class LeftOut(NamedTuple):
    suite: str
    id: str
    action: Action
    reason: str
    rule: str

    @property
    def for_its_dtype(self) -> bool:
        return self.rule in ("gfx_dtypes", "split_by_dtype")


def why_left_out(tests: Iterable[LeftOut]) -> dict[tuple[str, str], set[str]]:
    """Most cells leave a test out for its dtype, so that is the reason only where no cell has another."""
    by_dtype: dict[tuple[str, str], set[str]] = {}
    others: dict[tuple[str, str], set[str]] = defaultdict(set)
    for test in tests:
        if test.action is Action.UNCOVERED:
            by_dtype[test.suite, test.id] = {f"no cell has the dtype {test.reason}"}
        elif test.for_its_dtype:
            by_dtype.setdefault((test.suite, test.id), {"none of these cells has its dtype"})
        else:
            others[test.suite, test.id].add(test.reason)
    return by_dtype | others


def actions_on_matches(rule: Rule, facts: Facts, tests: Iterable[LeftOut]) -> set[Action]:
    """What became of those of a cell's left-out tests that the rule matches."""
    return {
        test.action
        for test in tests
        if not test.for_its_dtype
        and rule.may_apply({**facts, "suite": test.suite, "test": test.id}, ("torch_device",))
    }
