"""A document's Datatypes and Arguments: which fields a case has, and what a value becomes in each."""

import ctypes
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gfxmatrix.errors import suggest

Value = bool | int | float | str | tuple["Value", ...]

_TYPE = re.compile(r"\s*(?P<name>[^*]+?)\s*(\*\s*(?P<length>\d+)\s*)?")
_C_TYPES: dict[str, Any] = {
    name: getattr(ctypes, name)
    for name in dir(ctypes)
    if re.fullmatch(r"c_(bool|char|float|double|s?size_t|u?(byte|short|int\d*|long|longlong))", name)
}


class CaseError(Exception):
    """A fault in a case file. The expander adds the file and line."""


@dataclass(frozen=True)
class Enum:
    name: str
    own_members: Mapping[str, int]
    # Members of every enum, and their aliases: the format has one namespace.
    all_members: Mapping[str, int]

    def convert(self, raw: object) -> Value:
        """The enum's first member with that number, so that two spellings of one value compare equal."""
        if isinstance(raw, str) and raw in self.all_members:
            raw = self.all_members[raw]
        if not isinstance(raw, int):
            raise CaseError(f"{raw!r} is not a member of {self.name}. {suggest(str(raw), self.own_members)}")
        return next((member for member, number in self.own_members.items() if number == raw), int(raw))


@dataclass(frozen=True)
class Number:
    c_type: Any

    def convert(self, raw: object) -> Value:
        is_real = self.c_type in (ctypes.c_float, ctypes.c_double)
        try:
            # YAML 1.1 reads 1e-3 as text.
            number = float(raw) if is_real and isinstance(raw, str) else raw
            if isinstance(number, int | float):
                value: Value = self.c_type(number).value
                return value
        except (TypeError, ValueError, OverflowError):
            pass
        raise CaseError(f"{raw!r} is not a {self.c_type.__name__}")


@dataclass(frozen=True)
class Text:
    length: int

    def convert(self, raw: object) -> Value:
        if not isinstance(raw, str):
            raise CaseError(f"{raw!r} is not text. Put it in quotes.")
        if len(raw.encode()) > self.length:
            raise CaseError(f"{raw!r} is longer than the field's {self.length} bytes")
        return raw


@dataclass(frozen=True)
class Array:
    element: "FieldType"
    length: int

    def convert(self, raw: object) -> Value:
        if not isinstance(raw, list) or len(raw) > self.length:
            raise CaseError(
                f"needs a list of at most {self.length} values, and a place in 'Lists to not expand'"
            )
        return tuple(map(self.element.convert, raw + [0] * (self.length - len(raw))))


FieldType = Enum | Number | Text | Array
MAX_ARRAY_LENGTH = 4096


def section_list(sections: Mapping[Any, Any], name: str) -> list[Any]:
    items = sections.get(name) or []
    if not isinstance(items, list):
        raise CaseError(f"{name} must be a list")
    return items


def as_mapping(value: object, what: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise CaseError(f"{what} must be a mapping, not {value!r}")
    return value


def read_fields(sections: Mapping[Any, Any]) -> dict[str, FieldType]:
    types: dict[str, FieldType] = {name: Number(c_type) for name, c_type in _C_TYPES.items()}
    members: dict[str, int] = {}
    for name, declaration in _declarations(sections, "Datatypes"):
        if isinstance(declaration, dict):
            own = as_mapping(declaration.get("attr", {}), f"Datatypes: {name}: attr")
            if not all(isinstance(key, str) and isinstance(number, int) for key, number in own.items()):
                raise CaseError(f"Datatypes: {name}: attr must map names to integers")
            members.update(own)
            types[name] = Enum(name, own, members)
        elif isinstance(declaration, str) and declaration in members:
            members[name] = members[declaration]
        else:
            types[name] = _resolve(declaration, types, f"Datatypes: {name}")
    fields = {
        name: _resolve(declaration, types, f"Arguments: {name}")
        for name, declaration in _declarations(sections, "Arguments")
    }
    if not fields:
        raise CaseError("the document has Tests but no Arguments. Include the file that declares them.")
    return fields


def _declarations(sections: Mapping[Any, Any], section: str) -> Iterator[tuple[str, object]]:
    for item in section_list(sections, section):
        for name, declaration in as_mapping(item, f"each item of {section}").items():
            yield str(name), declaration


def _resolve(declaration: object, types: Mapping[str, FieldType], what: str) -> FieldType:
    parsed = _TYPE.fullmatch(str(declaration))
    if parsed is None or parsed["name"] not in types:
        raise CaseError(f"{what}: unknown type {declaration!r}. {suggest(str(declaration), types)}")
    element, length = types[parsed["name"]], int(parsed["length"] or 1)
    if length > MAX_ARRAY_LENGTH:
        raise CaseError(f"{what}: an array is past the limit of {MAX_ARRAY_LENGTH} values")
    if element == Number(ctypes.c_char):
        return Text(length)
    return Array(element, length) if parsed["length"] else element
