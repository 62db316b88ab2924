import pytest

MATRIX = """
[matrix]
toolchains = ["rocm6.5"]
archs = ["gfx90a", "gfx950"]
dtypes = ["bf16"]
[run]
without_gpu = "emulate"
tier = "quick"
[dtypes.bf16]
env = { MODE = "a b" }
[suites.sparse]
pytest = ["tests"]
[suites.tf32]
pytest = ["more"]
[tiers.quick]
timeout = 7
[tiers.nightly]
[[rules]]
match = { arch = "gfx950", rocm = "<7.0" }
action = "exclude"
reason = "gfx950 came with 7.0"
[[rules]]
match = { suite = "tf32" }
action = "exclude"
reason = "another dtype's"
[[rules]]
match = { test = "test_mm" }
action = "xfail"
reason = "the weaker rule"
[[rules]]
match = { test = "test_mm", rocm = "<7.0" }
unless = { test = "*empty*" }
action = "skip"
reason = "bf16 needs 7.0"
expires = 2020-01-01
"""
TESTS = """
import pathlib, pytest

@pytest.mark.parametrize("shape", ["empty", "wide", "tall"])
def test_mm(shape): pass

@pytest.mark.gfx_needs(wavefront=32, reason="32 lanes")
def test_lanes(): pass

@pytest.mark.gfx_tier("nightly")
def test_long(): pass

@pytest.mark.gfx_resources(device_memory="2GiB", alone=True)
def test_large(): pathlib.Path("ran").touch()
"""
CELL = "rocm65-gfx90a-bf16"


@pytest.fixture
def explain(project):
    project.write("test_matrix.toml", MATRIX)
    project.write("tests/test_ops.py", TESTS)
    project.write("more/test_tf32.py", "def test_on(): pass")

    def rows(*arguments, code=0):
        run = project.gfxmatrix("explain", *arguments)
        assert (run.code, (project.root / "ran").exists()) == (code, False), run.output
        return [" ".join(line.split()) for line in run.output.splitlines()]

    return rows


def test_a_group_with_its_excluded_cell(explain, project):
    project.write("tests/test_broken.py", "import no_such_module")
    assert set(explain("ROCm6.5-bfloat16")) >= {
        "rocm65-gfx950-bf16: ROCm 6.5, gfx950 (wave64), bf16",
        "rules[0] exclude: gfx950 came with 7.0",
        "here on the CPU, with no [build] sources to emulate; ROCm 6.5 not installed",
        "tier quick (the default)",
        "timeout 7 s per test",
        "Suite sparse: pytest tests",
        "with MODE='a b'",
        "1 run",
        "1 error ModuleNotFoundError: No module named 'no_such_module'",
        "2 skip rules[3]: bf16 needs 7.0",
        "1 xfail rules[2]: the weaker rule",
        "1 skip gfx_needs: 32 lanes",
        "1 deselect gfx_tier: marked for the tier nightly",
        "all exclude rules[1]: another dtype's",
        "expired on 2020-01-01, and still applies",
    }


def test_an_excluded_cell_is_an_answer_not_an_error(explain):
    assert explain("rocm65-gfx950-bf16")[1:3] == [
        "does not exist, by",
        "rules[0] exclude: gfx950 came with 7.0",
    ]


def test_one_test_shows_only_the_rule_that_decided(explain):
    rows = explain(CELL, "./tests/test_ops.py::test_mm[wide]")
    assert [row for row in rows if "rules[" in row] == [
        "skip tests/test_ops.py::test_mm[wide] rules[3]: bf16 needs 7.0",
        "rules[3] skip: bf16 needs 7.0",
    ]


def test_a_test_that_an_unless_spares_says_so(explain):
    rows = explain(CELL, "test_mm[empty]")
    assert [row for row in rows if "rules[3]" in row] == [
        "xfail tests/test_ops.py::test_mm[empty] rules[2]: the weaker rule; "
        "spared by the `unless` of rules[3]",
        "rules[3] skip: bf16 needs 7.0",
    ]


def test_part_of_a_name_in_another_tier(explain):
    assert [row for row in explain(CELL, "test_l", "--tier", "nightly") if "::" in row] == [
        "skip tests/test_ops.py::test_lanes gfx_needs: 32 lanes",
        "run tests/test_ops.py::test_long",
        "run tests/test_ops.py::test_large needs 2.0 GiB of device memory; runs alone on its GPU",
    ]


def test_a_test_of_a_suite_that_the_cell_leaves_out(explain):
    assert "exclude more/test_tf32.py::test_on rules[1]: another dtype's" in explain(
        CELL, "more/test_tf32.py::test_on"
    )


def test_mistyped_names(explain):
    assert explain(CELL, "test_lnaes", code=2)[-1].endswith("Did you mean 'test_lanes'?")
    assert explain("rocm65-gfx90a-bf61", code=2)[-1].endswith(f"Did you mean '{CELL}'?")


def test_a_cell_that_cannot_run_here_is_explained_by_the_rules_alone(explain, project):
    project.write("test_matrix.toml", MATRIX.replace("emulate", "fail"))
    rows = explain(CELL, "tests/test_ops.py::test_mm[tall]")
    assert rows[1].startswith("here cannot run: no gfx90a GPU")
    assert "skip tests/test_ops.py::test_mm[tall] rules[3]: bf16 needs 7.0" in rows
