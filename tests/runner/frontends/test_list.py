import json

import pytest

MATRIX = """
[matrix]
toolchains = ["rocm-6.4", "cuda13.0"]
archs = ["gfx90a:xnack-", "sm_90"]
dtypes = ["half"]
[suites.unit]
pytest = []
[tiers.amd]
match = { toolchain = "rocm" }
[[rules]]
match = { cuda = ">=13" }
action = "skip"
reason = "not ported"
"""


def test_cells_as_text_and_as_json(project):
    project.write("test_matrix.toml", MATRIX)
    listed = project.gfxmatrix("list").output
    assert listed == "rocm64-gfx90a_xnack_off-fp16\ncuda130-sm90-fp16  (skipped: not ported)\n"
    assert json.loads(project.gfxmatrix("list", "--json", "--tier=amd").output) == [
        {
            "name": "rocm64-gfx90a_xnack_off-fp16",
            "toolchain": "rocm6.4",
            "arch": "gfx90a:xnack-",
            "dtype": "fp16",
            "axes": {},
            "group": "rocm64-fp16",
            "wavefront": 64,
            "tiers": ["amd"],
            "skipped": None,
        }
    ]


@pytest.mark.parametrize(
    "arguments",
    [("list", "--config", "a/b.toml"), ("-c", "a/b.toml", "doctor"), ("explain", "-c", "a/b.toml", "x")],
)
def test_a_bad_file_exits_2_with_one_line(project, arguments):
    project.write("a/b.toml", MATRIX.replace("half", "hlaf"))
    run = project.gfxmatrix(*arguments)
    assert (run.code, run.output) == (
        2,
        "error: a/b.toml: matrix.dtypes[0]: unknown dtype 'hlaf'. Did you mean 'half'?\n",
    )


def test_a_thousand_cells_are_listed_without_heavy_imports(project):
    axis = json.dumps([f"os{number}" for number in range(500)])
    project.write("test_matrix.toml", f"{MATRIX}[matrix.axes]\nos = {axis}")
    lines = project.gfxmatrix("list", env={"PYTHONPROFILEIMPORTTIME": "1"}).output.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}
    assert sum("-fp16-os" in line for line in lines) == 1000
    assert "msgspec" in imported
    assert not imported & {"torch", "numpy", "scipy", "pytest", "nox", "rich"}
