"""Rules, and which one decides. Standard library only, since the pytest plugin uses it too."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from gfxmatrix.matrix.conditions import Condition, Facts, Lists

Action = Literal["exclude", "skip", "xfail", "unstable", "accept", "env"]
_STRONGEST_FIRST: tuple[Action, ...] = ("exclude", "skip", "xfail", "unstable")


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    """Where it is written: `rules[3]`, or a marker's name."""
    match: Condition
    unless: Condition | None = None
    action: Action
    reason: str
    link: str | None = None
    expires: str | None = None
    """An ISO date. An expired rule still applies, so that the plan does not change overnight."""
    env: Mapping[str, str] = field(default_factory=dict)
    lists: Lists = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {*self.match.checks, *(self.unless.checks if self.unless else ())}

    @property
    def explanation(self) -> str:
        return f"{self.reason} ({self.link})" if self.link else self.reason

    def applies(self, facts: Facts, unknown: Collection[str] = ()) -> bool:
        """Whether it applies whatever the `unknown` keys turn out to be."""
        return self.match.holds(facts) and not (self.unless and self.unless.may_hold(facts, unknown))

    def may_apply(self, facts: Facts, unknown: Collection[str]) -> bool:
        return self.match.may_hold(facts, unknown) and not (self.unless and self.unless.holds(facts))

    def unmatched_entries(self, ids: Collection[str]) -> list[str]:
        """Those of its `test` keys that name none of these tests."""
        conditions = (each for each in (self.match, self.unless) if each)
        return [label for each in conditions if each.entries for label in each.entries.unmatched(ids)]

    def to_json(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"match": self.match.source, "unless": self.unless and self.unless.source}

    @classmethod
    def from_json(cls, values: Mapping[str, Any], choices: Mapping[str, Collection[str]]) -> "Rule":
        conditions = {
            key: Condition.parse(values[key], choices, f"{values['name']}.{key}", values.get("lists"))
            for key in ("match", "unless")
            if values.get(key) is not None
        }
        return cls(**{**values, **conditions})


def deciding_rule(rules: Iterable[Rule], facts: Facts, unknown: Collection[str] = ()) -> Rule | None:
    """The strongest rule that applies; among equals, the first."""
    applying = [rule for rule in rules if rule.action != "env" and rule.applies(facts, unknown)]
    return min(applying, key=lambda rule: _STRONGEST_FIRST.index(rule.action), default=None)
