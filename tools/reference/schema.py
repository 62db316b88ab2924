"""The settings' types as a JSON Schema. msgspec's own has null, which TOML lacks, and allows unknown keys."""

from typing import Any

import msgspec
from msgspec import inspect

from gfxmatrix.matrix.ci_settings import SlurmSettings
from gfxmatrix.matrix.conditions import BUILT_IN_KEYS
from gfxmatrix.matrix.settings import FileSettings
from gfxmatrix.matrix.tables import fixed_words
from tools.reference.descriptions import description

Schema = dict[str, Any]

_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_SCALARS: dict[type, Schema] = {
    inspect.StrType: {"type": "string"},
    inspect.BoolType: {"type": "boolean"},
    inspect.IntType: {"type": "integer"},
    inspect.FloatType: {"type": "number"},
    inspect.DateType: {"type": "string", "format": "date"},
}


def matrix_schema() -> Schema:
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A gfxmatrix matrix file"}
    return heading | _schema(inspect.type_info(FileSettings))


def _schema(expected: inspect.Type) -> Schema:
    match expected:
        case inspect.UnionType():
            options = [_schema(each) for each in expected.types if not isinstance(each, inspect.NoneType)]
            return {"anyOf": options} if len(options) > 1 else options[0]
        case inspect.StructType():
            return _table(expected)
        case inspect.DictType(value_type=inspect.AnyType()):
            # A condition. Its keys are offered, and others allowed: they may be the matrix's own axes.
            return {"type": "object", "properties": {key: {} for key in BUILT_IN_KEYS}}
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(expected.value_type)}
        case inspect.VarTupleType():
            return {"type": "array", "items": _schema(expected.item_type)}
    if words := fixed_words(expected):
        return {"enum": list(words)}
    bounds = {keyword: getattr(expected, name, None) for name, keyword in _BOUNDS.items()}
    return _SCALARS[type(expected)] | {keyword: at for keyword, at in bounds.items() if at is not None}


def _table(table: inspect.StructType) -> Schema:
    keys = {}
    for field in table.fields:
        keys[field.name] = {"description": description(table.cls, field.name)} | _schema(field.type)
        if field.default not in (msgspec.NODEFAULT, None, (), "") and "properties" not in keys[field.name]:
            keys[field.name]["default"] = msgspec.to_builtins(field.default)
    if table.cls is SlurmSettings:
        del keys["match"]  # Inherited from a queue, and refused here.
    required = [field.name for field in table.fields if field.required]
    closed = {"type": "object", "properties": keys, "additionalProperties": False}
    return closed | ({"required": required} if required else {})
