"""The tox plugin, through tox."""

import pytest

pytest.importorskip("tox")

MATRIX = """
[matrix]
toolchains = ["rocm6.5"]
archs = ["gfx90a", "gfx942"]
dtypes = ["fp16", "fp32"]
[run]
without_gpu = "emulate"
workers = 1
[suites.unit]
pytest = ["tests"]
[tiers.quick]
cells = ["*-fp32"]
"""


@pytest.fixture
def tox(project):
    project.write("test_matrix.toml", MATRIX)
    project.write("tests/test_a.py", "def test_good(): ...\ndef test_bad(): assert False")
    project.write("tox.ini", "[tox]\nenv_list = lint\n[testenv]\ncommands = false")
    return lambda *arguments: project.finish(project.start(*arguments, module="tox"))


def test_list_has_cells_groups_and_tiers_beside_the_projects_own(tox):
    cells = {f"rocm65-{arch}{dtype}" for arch in ("", "gfx90a-", "gfx942-") for dtype in ("fp16", "fp32")}
    assert set(tox("list", "--no-desc").output.split()) == {"lint", "matrix", "tier-quick", *cells}


def test_a_group_runs_its_cells_with_pytests_arguments(tox):
    run = tox("-e", "rocm65-fp16", "--", "-k", "good")
    assert (run.code, run.cells()) == (0, ["rocm65-gfx90a-fp16", "rocm65-gfx942-fp16"]), run.output
    assert run.outcomes("rocm65-gfx942-fp16") == {"test_good": "passed"}
    assert "PYTHONHASHSEED" not in run.result("rocm65-gfx942-fp16")["provenance"]["variables"]


def test_a_failed_test_fails_tox(tox):
    run = tox("-e", "rocm65-gfx942-fp32")
    assert (run.code, run.outcomes()["test_bad"]) == (1, "failed")


def test_a_name_made_of_the_matrixs_words_does_not_pass_with_nothing_run(tox):
    run = tox("-e", "rocm65-gfx942")
    assert run.code and "has no session 'rocm65-gfx942'. Did you mean" in run.output


def test_a_bad_matrix_is_one_message_and_no_matrix_is_no_error(project, tox):
    matrix = project.write("test_matrix.toml", MATRIX.replace("dtypes", "dtype"))
    run = tox("list")
    assert run.code and "Did you mean 'dtypes'?" in run.output
    matrix.unlink()
    assert tox("list", "--no-desc").output.split() == ["lint"]
