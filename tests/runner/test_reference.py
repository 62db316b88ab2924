"""The generated reference and schema are those of the code, and the schema tells good matrices from bad."""

import json
from pathlib import Path

import pytest
import tomllib

from gfxmatrix.matrix.conditions import BUILT_IN_KEYS
from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.matrix.schema import SCHEMA_FILE
from schemas import schema_errors
from tools.reference.files import generated_files

ROOT = Path(__file__).parents[2]
AXES = '[matrix]\ntoolchains = ["host"]\narchs = ["cpu"]\n'


def test_no_generated_file_is_stale():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert stale == [], "run `nox -s reference`"


def test_the_manual_has_every_match_key_and_common_dtype():
    page = (ROOT / "docs/reference/matrix.md").read_text()
    assert [name for name in (*BUILT_IN_KEYS, *list(DTYPES)[:10]) if f"`{name}`" not in page] == []


def test_the_schema_takes_every_matrix_of_the_repository():
    files = [ROOT / "test_matrix.toml", *ROOT.glob("examples/*/*.toml")]
    assert len(files) > 10
    errors = {file: schema_errors(file.read_text()) for file in files}
    assert {file: each for file, each in errors.items() if each} == {}


@pytest.mark.parametrize(
    ("mistake", "place"),
    [
        ("[run]\ntimout = 5", "$.run"),
        ("[runs]", "$"),
        ("[run]\ntimeout = 0", "$.run.timeout"),
        ('[run]\nwithout_gpu = ["simulated"]', "$.run.without_gpu"),
        ('[suites.a]\npytest = "tests"', "$.suites.a.pytest"),
        ('[[rules]]\naction = "skip"', "$.rules[0]"),
        ('[[rules]]\nreason = "r"\nexpires = "soon"', "$.rules[0].expires"),
        ("[slurm]\nmatch = {}", "$.slurm"),
        ("[[ci.runners]]\nlabel = []", "$.ci.runners[0]"),
    ],
)
def test_the_schema_refuses_a_mistake(mistake, place):
    assert list(schema_errors(AXES + mistake)) == [place]


def test_init_points_to_the_schema_that_the_command_prints(project):
    project.gfxmatrix("init")
    matrix = (project.root / "test_matrix.toml").read_text()
    assert matrix.startswith(f"#:schema ./{SCHEMA_FILE}\n")
    written = json.loads((project.root / SCHEMA_FILE).read_text())
    assert written == json.loads(project.gfxmatrix("schema").output)
    assert written["properties"].keys() >= tomllib.loads(matrix).keys()
    assert schema_errors(matrix) == {}


def test_init_keeps_a_schema_that_is_there(project):
    kept = project.write(SCHEMA_FILE, "{}")
    assert project.gfxmatrix("init").code == 0
    assert kept.read_text() == "{}"
