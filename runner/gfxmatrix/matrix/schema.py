"""The matrix file's JSON Schema, for editors. `nox -s reference` writes it from the settings' types."""

from importlib.resources import files

SCHEMA_FILE = "test_matrix.schema.json"


def schema_text() -> str:
    return (files(__package__) / SCHEMA_FILE).read_text(encoding="utf-8")
