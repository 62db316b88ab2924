"""Splits one entry of Tests into grids: entries in which only independent lists are left to multiply.

The format's rules take one list at a time and start over. Most lists affect nothing but their own field,
so they stay in the grid for itertools.product; only lists that steer another rule are branched here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

from gfxmatrix.cases.fields import CaseError, as_mapping, section_list
from gfxmatrix.cases.matrices import matching_names

MAX_CASES = 1_000_000
MAX_GRIDS = 100_000

Entry = dict[Any, Any]

_RANGE = re.compile(r"\s*(-?\d+)\s*\.\.\s*(-?\d+)\s*(?:\.\.\s*(-?\d+)\s*)?")


def too_many(limit: int, what: str) -> CaseError:
    return CaseError(
        f"the expansion is past the limit of {limit:,} {what}. Shorten the lists or split the file."
    )


class Brancher:
    def __init__(self, sections: Mapping[Any, Any], steering: Sequence[str], matrices: Path | None) -> None:
        self.dictionary_lists = section_list(sections, "Dictionary lists to expand")
        if any(isinstance(name, list) for name in self.dictionary_lists):
            raise CaseError("'Dictionary lists to expand' must hold names, or pairs of names")
        self.kept_lists = section_list(sections, "Lists to not expand")
        self.functions = as_mapping(sections.get("Functions") or {}, "Functions")
        self.steering = sorted({*steering, "function", "rocsparse_function"})
        self.matrices = matrices
        # Keyed by identity, since lists are unhashable. Holding the value keeps its id from being reused.
        self._options: dict[tuple[object, int], tuple[object, Sequence[Any]]] = {}

    def options(self, key: object, value: object) -> Sequence[Any]:
        """The values that a field takes: its lists and ranges, flattened."""
        if (known := self._options.get((key, id(value)))) is None:
            known = self._options[key, id(value)] = value, self._flatten(key, value)
        return known[1]

    def size(self, grid: Entry) -> int:
        return prod(len(self.options(key, value)) for key, value in grid.items() if _may_branch(value))

    def grids(self, entry: Entry, breadth: int = 1) -> Iterator[Entry]:
        """`breadth` multiplies the branchings so far, so that an explosion shows on the first descent."""
        branches = self._branches(entry)
        if branches is None:
            yield entry
            return
        if not branches:
            # Kept as a grid of size 0, so that the expander can say that the entry gave nothing.
            yield entry | {None: []}
        if breadth * len(branches) > MAX_GRIDS:
            raise too_many(MAX_GRIDS, "combinations of dictionary lists")
        for branch in branches:
            yield from self.grids(branch, breadth * len(branches))

    def _branches(self, entry: Entry) -> list[Entry] | None:
        for name in self.dictionary_lists:
            if isinstance(name, dict):
                for key, paired in name.items():
                    if isinstance(pairs := entry.get(key), dict):
                        return [entry | {key: each, paired: pairs[each]} for each in sorted(pairs, key=str)]
            elif isinstance(items := entry.get(name), list | dict):
                rest = _without(entry, name)
                items = items if isinstance(items, list) else [items]
                return [rest | as_mapping(item, f"each item of {name}") for item in items]
        for key in self.steering:
            value = entry.get(key)
            if _may_branch(value) and (options := self.options(key, value)) != [value]:
                if len(options) > MAX_GRIDS:
                    raise too_many(MAX_GRIDS, f"values of {key}")
                return [entry | {key: option} for option in options]
        if "rocsparse_function" in entry and self.size(entry):
            name = str(entry["rocsparse_function"])
            settings = as_mapping(self.functions.get(name, {"function": name}), f"Functions: {name}")
            return [_without(entry, "rocsparse_function") | settings]
        return None

    def _flatten(self, key: object, value: object) -> Sequence[Any]:
        if isinstance(value, str) and (bounds := _RANGE.fullmatch(value)):
            first, last, step = int(bounds[1]), int(bounds[2]), int(bounds[3] or 1)
            if step == 0:
                raise CaseError(f"{key}: the range {value!r} has a step of 0")
            if (last - first) // step >= MAX_CASES:
                raise too_many(MAX_CASES, "cases")
            return range(first, last + 1, step)
        if not isinstance(value, list) or key in self.kept_lists:
            return [value]
        options: list[Any] = []
        for item in value:
            if key == "filename" and isinstance(item, str) and self.matrices:
                options += matching_names(self.matrices, item) or [item]
            else:
                options += self._flatten(key, item)
            if len(options) > MAX_CASES:
                raise too_many(MAX_CASES, "cases")
        return options


def _may_branch(value: object) -> bool:
    return type(value) is list or (type(value) is str and ".." in value)


def _without(entry: Entry, key: object) -> Entry:
    rest = entry.copy()
    del rest[key]
    return rest
