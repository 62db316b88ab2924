"""Entries of rules that name no test. Only a run that has seen every test that a rule reaches can tell."""

import threading
from collections.abc import Iterator, Mapping, Sequence

from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.matrix.conditions import MACHINE_KEYS
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.results.model import Problem
from gfxmatrix.wording import listed

_MOST_NAMED = 20
_OPEN = ("test", "tier", *MACHINE_KEYS)


class UnmatchedEntries:
    def __init__(self) -> None:
        self._by_rule: dict[str, dict[tuple[str, str], Sequence[str]]] = {}
        self._lock = threading.Lock()

    def note(self, cell: str, suite: str, by_rule: Mapping[str, Sequence[str]]) -> None:
        with self._lock:
            for rule, entries in by_rule.items():
                self._by_rule.setdefault(rule, {})[cell, suite] = entries

    def settled(self, matrix: Matrix, cell: str) -> list[Problem]:
        """After that cell. Each is returned once."""
        with self._lock:
            return list(self._settled(matrix, cell))

    def _settled(self, matrix: Matrix, cell: str) -> Iterator[Problem]:
        for rule in matrix.rules:
            heard = self._by_rule.get(rule.name, {})
            if not any(name == cell for name, _ in heard):
                continue
            first, *others = heard.values()
            everywhere = set(first).intersection(*others)
            if everywhere and all(place in heard for place in _reach(matrix, rule)):
                del self._by_rule[rule.name]
                names = listed([entry for entry in first if entry in everywhere], _MOST_NAMED)
                yield Problem(kind=ProblemKind.UNMATCHED, where=rule.name, message=f"no test matches {names}")


def _reach(matrix: Matrix, rule: Rule) -> Iterator[tuple[str, str]]:
    """Each cell and suite in which it could decide anything."""
    for cell in matrix.cells:
        for suite in matrix.suites:
            facts = {**cell.facts, "suite": suite}
            if rule.may_apply(facts, _OPEN):
                whole = deciding_rule(matrix.rules, facts, _OPEN)
                if not (whole and whole.action in ("skip", "exclude")):
                    yield cell.name, suite
