"""TOML values to typed tables. msgspec's errors neither name a table's key nor suggest one, so ours do."""

import datetime
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from gfxmatrix.errors import ConfigError, suggest

_T = TypeVar("_T")
_KINDS: dict[type, str] = {
    inspect.StructType: "a table",
    inspect.DictType: "a table",
    inspect.VarTupleType: "a list",
    inspect.StrType: "text in quotes",
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.DateType: "a date such as 2027-01-31",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def convert_tables(document: dict[str, Any], model: type[_T]) -> _T:
    """`document` holds fractions as Decimals, so that a message can quote 6.10 as it was typed."""
    root = inspect.type_info(model)
    return msgspec.convert(_Checker(root).checked(document, root, ""), model)


def join_key(parent: str, key: str) -> str:
    shown = key if re.fullmatch(r"[\w-]+", key) else _as_typed(key)
    return f"{parent}.{shown}" if parent else shown


class _Checker:
    def __init__(self, root: inspect.Type) -> None:
        self._root = root

    def checked(self, value: object, expected: inspect.Type, path: str) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ConfigError(path, "holds a NUL character. Remove it.")
        options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
        options = tuple(each for each in options if not isinstance(each, inspect.NoneType))
        for option in options:
            if (accepted := self._accepted(value, option, path)) is not None:
                return accepted
        raise ConfigError(path, _mismatch(value, options, path))

    def _accepted(self, value: object, expected: inspect.Type, path: str) -> object:
        """The value in its plain form, or None if it is not of this type."""
        if isinstance(value, dict) and isinstance(expected, inspect.StructType):
            return self._table(value, expected, path)
        if isinstance(value, dict) and isinstance(expected, inspect.DictType):
            return {
                k: self.checked(each, expected.value_type, join_key(path, k)) for k, each in value.items()
            }
        if isinstance(value, list) and isinstance(expected, inspect.VarTupleType):
            return [self.checked(each, expected.item_type, f"{path}[{i}]") for i, each in enumerate(value)]
        return _scalar(value, expected)

    def _table(self, table: dict[str, object], expected: inspect.StructType, path: str) -> dict[str, object]:
        fields = {field.name: field for field in expected.fields}
        for key in table:
            if key not in fields:
                raise ConfigError(
                    join_key(path, key), f"unknown key. {self._advice(key, list(fields), path)}"
                )
        for key, field in fields.items():
            if field.required and key not in table:
                raise ConfigError(join_key(path, key), "is required, but missing. Add it.")
        return {key: self.checked(each, fields[key].type, join_key(path, key)) for key, each in table.items()}

    def _advice(self, key: str, known: list[str], path: str) -> str:
        nearest = suggest(key, known)
        if "match" in known and key in ("toolchain", "arch", "dtype", "rocm", "cuda", "suite", "test"):
            return f"If it is a condition, write match = {{ {key} = ... }}."
        if homes := " or ".join(_homes(key, self._root, "")):
            return f"It belongs in {homes}. {nearest}" if nearest.endswith("?") else f"It belongs in {homes}."
        return f"{nearest} An axis of your own belongs in [matrix.axes]." if path == "matrix" else nearest


def fixed_words(expected: inspect.Type) -> tuple[object, ...]:
    """Those of a fixed set."""
    if isinstance(expected, inspect.EnumType):
        return tuple(member.value for member in expected.cls)
    return expected.values if isinstance(expected, inspect.LiteralType) else ()


def _scalar(value: object, expected: inspect.Type) -> object:
    if words := fixed_words(expected):
        word = str(value).strip().lower()
        return word if word in words else None
    if isinstance(expected, inspect.DateType):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(value, datetime.date)
    if isinstance(expected, inspect.IntType | inspect.FloatType):
        is_whole = isinstance(expected, inspect.IntType)
        number = float(value) if isinstance(value, Decimal) and not is_whole else value
        bounds = msgspec.Meta(**{name: getattr(expected, name) for name in _BOUNDS})
        with suppress(msgspec.ValidationError):
            return msgspec.convert(number, Annotated[int if is_whole else float, bounds], strict=False)
    plain = {inspect.StrType: str, inspect.BoolType: bool, inspect.AnyType: object}.get(type(expected), ())
    return value if isinstance(value, plain) else None


def _homes(key: str, expected: inspect.Type, path: str) -> Iterator[str]:
    """The headers of the tables that have this key."""
    if isinstance(expected, inspect.DictType):
        yield from _homes(key, expected.value_type, f"{path}.NAME")
    elif isinstance(expected, inspect.VarTupleType):
        yield from _homes(key, expected.item_type, f"[{path}]")
    elif isinstance(expected, inspect.StructType):
        for field in expected.fields:
            if field.name == key:
                yield f"[{path}]" if path else f"a table of its own, [{key}]"
            yield from _homes(key, field.type, f"{path}.{field.name}".lstrip("."))


def _mismatch(value: object, options: Sequence[inspect.Type], path: str) -> str:
    typed, first = _as_typed(value), options[0]
    if (words := fixed_words(first)) and not any(isinstance(each, inspect.IntType) for each in options):
        if (
            len(options) > 1
            and isinstance(value, str)
            and len(several := re.split(r" *[,|] *| +", str(value).strip())) > 1
        ):
            return f"{typed} is several values. Write {json.dumps(several, ensure_ascii=False)}."
        return f"unknown value {typed}. {suggest(str(value), map(str, words))}"
    if isinstance(first, inspect.StrType) and isinstance(value, int | Decimal | datetime.date):
        return f'{typed} needs quotes. Write "{typed}".'
    problem = f"expected {' or '.join(map(_described, options))}, not {typed}."
    if isinstance(first, inspect.VarTupleType):
        if isinstance(first.item_type, inspect.StructType):
            return f"{problem} Start each entry with [[{path}]], in double brackets."
        if isinstance(value, str | int | Decimal):
            return f"{problem} Write {json.dumps(re.split(r',? +', str(value)), ensure_ascii=False)}."
    if isinstance(first, inspect.BoolType) and str(value).lower() in ("true", "false"):
        return f"{problem} Write {str(value).lower()}, without quotes."
    if isinstance(first, inspect.DictType) and isinstance(first.value_type, inspect.StructType):
        return f"{problem} Start each with a header such as [{path}.NAME]."
    if isinstance(first, inspect.DictType):
        return f'{problem} Write {{ key = "value" }}.'
    if isinstance(first, inspect.StructType) and path.count(".") == 1 and "[" not in path:
        return f"{problem} Its keys belong under a header such as [{path.partition('.')[0]}.NAME]."
    return problem


def _described(expected: inspect.Type) -> str:
    if isinstance(expected, inspect.LiteralType):
        return " or ".join(map(_as_typed, expected.values))
    bounds = {words: getattr(expected, name, None) for name, words in _BOUNDS.items()}
    limits = " and ".join(f"{words} {bound:,.0f}" for words, bound in bounds.items() if bound is not None)
    return f"{_KINDS[type(expected)]} ({limits})" if limits else _KINDS[type(expected)]


def _as_typed(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
