"""Checks a matrix as an editor would."""

import json
from functools import cache

import tomllib
from jsonschema import Draft7Validator

from gfxmatrix.matrix.schema import schema_text


@cache
def _validator():
    schema = json.loads(schema_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema, format_checker=Draft7Validator.FORMAT_CHECKER)


def schema_errors(matrix):
    """Each message by its place. Editors take TOML's dates for text."""
    document = json.loads(json.dumps(tomllib.loads(matrix), default=str))
    return {error.json_path: error.message for error in _validator().iter_errors(document)}
