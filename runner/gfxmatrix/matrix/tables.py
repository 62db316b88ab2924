"""TOML values to typed tables, with errors that carry the key's path and a suggestion."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from gfxmatrix.errors import ConfigError, suggest

_T = TypeVar("_T")
_TOML_WORDS = {"`object`": "a table", "`array`": "a list", "`str`": "text", " | null": ""}


def convert_tables(document: dict[str, Any], model: type[_T]) -> _T:
    _check(document, inspect.type_info(model), "")
    return msgspec.convert(document, model)


def join_key(parent: str, key: str) -> str:
    shown = key if re.fullmatch(r"[\w-]+", key) else f'"{key}"'
    return f"{parent}.{shown}" if parent else shown


def _check(value: object, expected: inspect.Type, path: str) -> None:
    """msgspec's own errors neither name a table's key nor suggest one, so the tables are walked here."""
    if not isinstance(expected, inspect.StructType):
        for inner in _inner_values(value, expected, path):
            _check(*inner)
        return
    if not isinstance(value, dict):
        raise ConfigError(path, f"expected a table, not {value!r}.")
    fields = {field.name: field for field in msgspec.structs.fields(expected.cls)}
    for key in value:
        if key not in fields:
            raise ConfigError(join_key(path, key), f"unknown key. {suggest(key, fields)}")
    for field, described in zip(fields.values(), expected.fields, strict=True):
        key = join_key(path, field.name)
        if field.name in value:
            _check(value[field.name], described.type, key)
            _check_value(value[field.name], field.type, described.type, key)
        elif field.required:
            raise ConfigError(key, "is required, but missing. Add it.")


def _inner_values(
    value: object, expected: inspect.Type, path: str
) -> Iterator[tuple[object, inspect.Type, str]]:
    if isinstance(expected, inspect.DictType) and isinstance(value, dict):
        yield from ((each, expected.value_type, join_key(path, key)) for key, each in value.items())
    elif isinstance(expected, inspect.VarTupleType) and isinstance(value, list):
        yield from ((each, expected.item_type, f"{path}[{index}]") for index, each in enumerate(value))
    elif isinstance(expected, inspect.StrType) and isinstance(value, int | float):
        raise ConfigError(
            path, f"{value} needs quotes: as a number, 6.10 would read as 6.1. Write it as text."
        )
    elif isinstance(value, str) and "\0" in value:
        raise ConfigError(path, "holds a NUL character. Remove it.")


def _check_value(value: object, annotation: Any, described: inspect.Type, path: str) -> None:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if isinstance(described, inspect.LiteralType):
            advice = suggest(str(value), map(str, described.values))
            raise ConfigError(path, f"unknown value {value!r}. {advice}") from None
        problem = str(error).partition(" - at `")[0]
        for python_word, toml_word in _TOML_WORDS.items():
            problem = problem.replace(python_word, toml_word)
        if isinstance(value, str) and "`array" in str(error):
            raise ConfigError(path, f'expected a list. Write ["{value}"].') from None
        raise ConfigError(path, f"{value!r} is not valid. {problem}.") from None
