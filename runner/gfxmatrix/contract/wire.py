"""Typed values as JSON, and back. Whatever does not fit its declared type is refused.

A named tuple travels as a list and a dataclass as an object. The imports are few, since every stub pays them.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

_Value = TypeVar("_Value")
_Reader = Callable[[Any], Any]
_Converter = Callable[[Any, Any], Any]
"""From a parsed value and its type, for a side that has a library for that. It raises ValueError."""


class WireError(ValueError):
    """The other side sent what the contract does not have."""


def _plain(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else vars(value)


to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_plain).encode


def packed(message: tuple[object, ...]) -> dict[str, Any]:
    return {type(message).__name__: message}


def unpacker(kinds: Any, convert: _Converter | None = None) -> Callable[[Mapping[str, Any]], Any]:
    """Reverses `packed` for one named tuple, or for a union of them."""
    by_name = {kind.__name__: kind for kind in get_args(kinds) or [kinds]}

    def unpack(message: Mapping[str, Any]) -> Any:
        try:
            ((name, fields),) = message.items()
            kind = by_name[name]
        except (AttributeError, KeyError, ValueError):
            raise WireError(f"an unknown message: {message!r:.200}") from None
        return read(kind, fields, convert)

    return unpack


def read(kind: type[_Value], parsed: object, convert: _Converter | None = None) -> _Value:
    try:
        value: _Value = convert(parsed, kind) if convert else _reader(cast(Any, kind))(parsed)
    except (KeyError, TypeError, ValueError) as error:
        raise WireError(f"a bad {kind.__name__}: {error}") from None
    return value


@cache
def _reader(kind: Any) -> _Reader:
    if kind is Any:
        return lambda value: value
    if get_origin(kind):
        return _generic_reader(get_origin(kind), get_args(kind))
    if issubclass(kind, (Enum, os.PathLike)):
        return kind  # type: ignore[no-any-return]
    if kind in (str, int, bool, float):
        return _exactly(kind, int) if kind is float else _exactly(kind)
    fields = {name: _reader(hint) for name, hint in get_type_hints(kind).items()}
    if issubclass(kind, tuple):
        return _tuple_reader(kind, list(fields.values()))
    return lambda values: kind(**{name: fields[name](each) for name, each in _as_dict(values).items()})


def _generic_reader(origin: Any, arguments: tuple[Any, ...]) -> _Reader:
    parts = [_reader(each) for each in arguments if each is not NoneType]
    last = parts[-1]
    if origin is Sequence:
        return lambda values: list(map(last, _as_list(values)))
    if origin is Mapping:
        return lambda values: {key: last(each) for key, each in _as_dict(values).items()}
    if origin is tuple:
        return _tuple_reader(tuple, parts)
    (only,) = parts  # `X | None` is the one union that a field may have
    return lambda value: None if value is None else only(value)


def _tuple_reader(kind: type[tuple[Any, ...]], fields: list[_Reader]) -> _Reader:
    return lambda values: tuple.__new__(
        kind, [field(each) for field, each in zip(fields, _as_list(values), strict=True)]
    )


def _exactly(*kinds: type) -> _Reader:
    def check(value: Any) -> Any:
        if type(value) not in kinds:
            raise TypeError(f"{value!r:.200} is no {kinds[0].__name__}")
        return value

    return check


_as_list, _as_dict = _exactly(list), _exactly(dict)
