"""Expands a case file into its distinct cases. docs/reference/case-files.md states the rules."""

import marshal
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any

from gfxmatrix.cases.branching import MAX_CASES, MAX_GRIDS, Brancher, Entry, too_many
from gfxmatrix.cases.fields import CaseError, Enum, Value, as_mapping, read_fields, section_list
from gfxmatrix.cases.source import Document, read_documents
from gfxmatrix.errors import UsageError, suggest

CATEGORIES = ("quick", "pre_checkin", "nightly", "stress", "known_bug", "disabled")

_COMPLEX_TYPE = re.compile(r"f\d+_c")
_IMAGINARY_PARTS = {"alphai": 0.0, "betai": 0.0, "boostvali": 0.0}


class Case(Mapping[str, Any]):
    """One record of the file's Arguments, by field name. Enum values are member names."""

    __slots__ = ("_record", "_rules", "place")

    def __init__(self, rules: "_Rules", record: tuple[Value, ...], place: str) -> None:
        self._rules = rules
        self._record = record
        self.place = place

    def __getitem__(self, field: str) -> Any:
        return self._record[self._rules.positions[field]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rules.fields)

    def __len__(self) -> int:
        return len(self._record)

    def __repr__(self) -> str:
        fields = {"category": self.category} | self.changed_fields()
        return " ".join(f"{name}={value}" for name, value in fields.items())

    @property
    def category(self) -> str:
        return str(self.get("category", "nightly"))

    def changed_fields(self) -> dict[str, Any]:
        """The fields that differ from the file's Defaults."""
        defaults = self._rules.defaults
        return {
            name: value for name, value in zip(self, self._record, strict=True) if value != defaults.get(name)
        }


class CaseFile:
    """A file's cases. Making one reads, checks and sizes the whole file; iterating yields the cases."""

    def __init__(
        self, path: Path, *, include_path: Sequence[Path] = (), matrices: Path | None = None
    ) -> None:
        self._warnings: dict[str, None] = {}
        self._grids: list[tuple[_Rules, list[tuple[Value, ...]], str]] = []
        self._size = 0
        for document in read_documents(path, include_path):
            with _at(document.place):
                rules = _Rules(document, matrices)
            for entry, place in zip(document.sections["Tests"], document.test_places, strict=True):
                with _at(place):
                    self._add(rules, as_mapping(entry, "each item of Tests"), place)
        if not self._grids:
            self._warnings[f"{path}: the file has no cases"] = None

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def _add(self, rules: "_Rules", entry: Entry, place: str) -> None:
        for grid in rules.brancher.grids(rules.raw_defaults | entry):
            size = rules.brancher.size(grid)
            self._size += size
            if self._size > MAX_CASES:
                raise too_many(MAX_CASES, "cases")
            if len(self._grids) >= MAX_GRIDS:
                raise too_many(MAX_GRIDS, "combinations of dictionary lists")
            self._grids.append((rules, rules.columns(grid) if size else [()], place))
            for problem in rules.doubts(grid) if size else ["an empty list or range leaves out cases"]:
                self._warnings[f"{place}: {problem}"] = None

    def __iter__(self) -> Iterator[Case]:
        seen: set[bytes] = set()
        for rules, columns, place in self._grids:
            for record in product(*columns):
                # Bytes tell 0.0 from -0.0, as the format asks; version 2 writes equal values alike.
                digest = blake2b(marshal.dumps(record, 2), digest_size=16).digest()
                if digest not in seen:
                    seen.add(digest)
                    yield Case(rules, record, place)


class _Rules:
    """What one document declares."""

    def __init__(self, document: Document, matrices: Path | None) -> None:
        sections = document.sections
        self.fields = read_fields(sections)
        self.positions = {name: position for position, name in enumerate(self.fields)}
        self.raw_defaults = as_mapping(sections.get("Defaults") or {}, "Defaults")
        self.known_bugs = [as_mapping(bug, "each known bug") for bug in section_list(sections, "Known bugs")]
        enums = {name: kind for name, kind in self.fields.items() if isinstance(kind, Enum)}
        self.complex_capable = [
            name for name, kind in enums.items() if any(map(_COMPLEX_TYPE.fullmatch, kind.own_members))
        ]
        bug_keys = [str(key) for bug in self.known_bugs for key in bug]
        self.brancher = Brancher(sections, ["category", *self.complex_capable, *bug_keys], matrices)
        self._columns: dict[tuple[str, int], tuple[object, tuple[Value, ...]]] = {}
        self.defaults = {
            name: self._column(name, raw)[0]
            for name, raw in self.raw_defaults.items()
            if name in self.fields and len(self.brancher.options(name, raw)) == 1
        }

    def doubts(self, grid: Entry) -> Iterator[str]:
        for key, value in grid.items():
            # rocSPARSE's own Defaults hold keys that no field reads, so only what an entry sets is doubted.
            if key in self.fields or (key in self.raw_defaults and value == self.raw_defaults[key]):
                continue
            if key in self.brancher.dictionary_lists:
                yield f"{key}: {value} has no effect: it needs a mapping of fields, or a list of them"
            else:
                hint = suggest(str(key), [*self.fields, *map(str, self.brancher.dictionary_lists)])
                yield f"unknown key {key!r} has no effect." + (f" {hint}" if hint.endswith("?") else "")
        if (category := grid.get("category", "nightly")) not in CATEGORIES:
            yield f"unknown category {category!r} never runs. {suggest(str(category), CATEGORIES)}"

    def columns(self, grid: Entry) -> list[tuple[Value, ...]]:
        """For each field, the values that it takes in this grid."""
        if missing := [name for name in self.fields if name not in grid]:
            raise CaseError(f"no value for {', '.join(missing)}, here or in Defaults")
        if not any(_COMPLEX_TYPE.fullmatch(str(grid[name])) for name in self.complex_capable):
            grid = grid | _IMAGINARY_PARTS
        if grid.get("category") != "disabled" and any(self._has_bug(grid, bug) for bug in self.known_bugs):
            grid = grid | {"category": "known_bug"}
        return [self._column(name, grid[name]) for name in self.fields]

    def _column(self, name: str, raw: object) -> tuple[Value, ...]:
        if (known := self._columns.get((name, id(raw)))) is None:
            with _at(name, CaseError):
                values = tuple(map(self.fields[name].convert, self.brancher.options(name, raw)))
            known = self._columns[name, id(raw)] = raw, values
        return known[1]

    def _has_bug(self, grid: Entry, bug: Entry) -> bool:
        return all(key in grid and self._matches(key, grid[key], wanted) for key, wanted in bug.items())

    def _matches(self, key: str, value: object, wanted: object) -> bool:
        if key == "function":
            return fnmatchcase(str(value), str(wanted))
        if isinstance(kind := self.fields.get(key), Enum) and not isinstance(wanted, list):
            with _at(f"Known bugs: {key}", CaseError):
                wanted = kind.convert(wanted)
            return self._column(key, value) == (wanted,)
        return value == wanted


@contextmanager
def _at(place: str, error_type: type[Exception] = UsageError) -> Iterator[None]:
    try:
        yield
    except CaseError as error:
        raise error_type(f"{place}: {error}") from None
    except RecursionError:
        raise error_type(f"{place}: the entry expands into itself, or its lists nest too deeply") from None
