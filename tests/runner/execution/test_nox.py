import json

import pytest

MATRIX = """
[matrix]
toolchains = ["rocm99.1", "host"]
archs = ["gfx90a", "gfx1100", "cpu"]
dtypes = ["fp16", "fp32"]
[run]
without_gpu = "emulate"
[suites.unit]
pytest = ["tests"]
[tiers.nightly]
description = "the long tests"
cells = ["host-cpu-fp32"]
[tiers.quick]
cells = ["host-*"]
"""
TESTS = """
import pytest
def test_half(dtype): assert dtype.name == "fp16"
@pytest.mark.gfx_tier("nightly")
def test_long(): pass
"""


@pytest.fixture
def nox(project):
    project.write("test_matrix.toml", MATRIX)
    project.write("tests/test_a.py", TESTS)
    project.write("noxfile.py", "from gfxmatrix.frontends.nox import register_sessions\nregister_sessions()")
    return lambda *arguments, **env: project.finish(project.start(*arguments, module="nox", env=env))


def test_a_session_for_each_cell_group_and_tier(nox):
    sessions = {
        each["session"]: each for each in json.loads(nox("-l", "--json", "-k", "fp16 or tier").output)
    }

    assert set(sessions) == {
        *("rocm991-fp16", "rocm991-gfx90a-fp16", "rocm991-gfx1100-fp16", "host-fp16", "host-cpu-fp16"),
        *("tier-nightly", "tier-quick"),
    }
    assert sessions["rocm991-fp16"]["description"] == "ROCm 99.1, fp16, on gfx90a, gfx1100."
    assert set(sessions["rocm991-gfx90a-fp16"]["tags"]) == {"rocm991", "rocm", "gfx90a", "wave64", "fp16"}


def test_listing_imports_neither_the_engine_nor_torch(nox):
    imported = {
        line.rpartition("|")[2].strip() for line in nox("-l", PYTHONPROFILEIMPORTTIME="1").output.splitlines()
    }
    assert "gfxmatrix.matrix.load" in imported
    assert not imported & {"torch", "numpy", "pytest", "gfxmatrix.scheduling.engine"}


def test_sessions_share_a_report_and_pass_arguments_on(nox):
    run = nox("-s", "rocm991-fp16", "host-cpu-fp16", "--", "-k", "half")

    assert run.code == 0
    assert run.cells() == ["host-cpu-fp16", "rocm991-gfx1100-fp16", "rocm991-gfx90a-fp16"]
    assert run.outcomes("host-cpu-fp16") == {"test_half": "passed"}


def test_a_tiers_tag_chooses_its_tests_too_and_a_failure_fails_the_session(nox):
    quick = nox("-t", "quick")
    assert (quick.code, quick.outcomes("host-cpu-fp32")) == (1, {"test_half": "failed"})
    assert nox("-t", "nightly").outcomes() == {"test_half": "failed", "test_long": "passed"}


def test_a_bad_matrix_is_one_message(nox, project):
    project.write("test_matrix.toml", MATRIX.replace("fp32", "fp33", 1))
    run = nox("-l")
    assert (run.code, "fp33" in run.output) == (2, True)
