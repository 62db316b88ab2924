import pytest

MATRIX = """
[matrix]
toolchains = ["rocm99.1"]
archs = ["gfx90a", "gfx1100"]
dtypes = ["fp16", "fp32"]
[run]
without_gpu = "emulate"
seed = 7
[suites.unit]
pytest = ["tests"]
"""


def test_fixtures_describe_the_cell_and_record_the_margin(project):
    project.write("test_matrix.toml", MATRIX)
    project.write(
        "tests/test_a.py",
        """
        import os, pytest
        def test_cell(cell, dtype, device, tolerance):
            assert (cell.name, cell.wavefront, cell.seed) == (os.environ["GFXMATRIX_CELL"], 32, 7)
            assert dtype.numpy == "float16"
            assert (device, tolerance.rtol) == ("cpu", 1e-3)
        def test_close(assert_close):
            assert_close([1.25], [1.0], rtol=0, atol=1)
            assert_close([1.125], [1.0], rtol=0, atol=1)
        def test_far(assert_close):
            assert_close([3.0], [1.0], rtol=0, atol=1)
        @pytest.mark.parametrize("dtype", ["its own"])
        def test_namesake(dtype): assert dtype == "its own"
        def test_no_kernels(kernels): pass
        """,
    )
    tests = project.run("rocm991-gfx1100-fp16").tests()

    assert {name: (test["outcome"], test.get("margin")) for name, test in tests.items()} == {
        "test_cell": ("passed", None),
        "test_close": ("passed", 0.25),
        "test_far": ("failed", 2),
        "test_namesake[its own]": ("passed", None),
        "test_no_kernels": ("error", None),
    }
    assert (tests["test_far"]["file"], tests["test_far"]["line"]) == ("tests/test_a.py", 11)
    assert "has no [build] sources" in tests["test_no_kernels"]["message"]


def test_markers_say_what_rules_can(project):
    project.write("test_matrix.toml", MATRIX)
    project.write(
        "tests/test_a.py",
        """
        from pytest import mark
        @mark.gfx_dtypes("half")
        def test_half(): pass
        @mark.gfx_needs(wavefront=64, reason="needs 64 lanes")
        def test_wide(): pass
        @mark.gfx_skip(rocm=">=99", unless={"dtype": "fp16"}, reason="dropped")
        def test_old(): pass
        @mark.gfx_xfail(arch="gfx11*", reason="known")
        def test_known(cell): assert cell.arch == "gfx90a"
        @mark.gfx_resources(host_memory="900 TiB")
        def test_huge(): pass
        """,
    )
    run = project.run("rocm991-gfx90a-fp16", "rocm991-gfx1100-fp32")

    assert run.code == 0
    assert list(run.outcomes("rocm991-gfx90a-fp16").values()) == ["passed"] * 4 + ["skipped"]
    narrow = run.tests("rocm991-gfx1100-fp32")
    assert "needs 921,600.0 GiB of host memory" in narrow.pop("test_huge")["message"]
    assert {name: (test["outcome"], test["message"]) for name, test in narrow.items()} == {
        "test_wide": ("skipped", "needs 64 lanes"),
        "test_old": ("skipped", "dropped"),
        "test_known": ("xfailed", "known"),
    }


def test_a_bad_marker_fails_its_own_test_with_the_cause(project):
    marks = {
        'gfx_needs(rocm=">=6.5")': "needs a reason",
        'gfx_needs(rocm=6.10, reason="r")': "quote",
        'gfx_skip(dtyp="fp16", reason="r")': "dtype",
        'gfx_dtypes("fp17")': "fp16",
        'gfx_resources(device_memory="a lot")': "is not a size",
        'gfx_resources(memory="1GiB")': "unknown key",
        'gfx_tier("nigthly")': "nightly",
        'gfx_need(rocm=">=6.5", reason="r")': "gfx_needs",
    }
    project.matrix(rest="[tiers.nightly]")
    tests = "".join(f"@mark.{mark}\ndef test_{number}(): pass\n" for number, mark in enumerate(marks))
    project.write("tests/test_a.py", f"from pytest import mark\n{tests}def test_fine(): pass")
    found = project.run("--tier=nightly").tests()

    assert found.pop("test_fine")["outcome"] == "passed"
    for test, said in zip(found.values(), marks.values(), strict=True):
        assert (test["outcome"], said in test["message"].lower()) == ("error", True), test


@pytest.mark.parametrize("arguments", [[], ["-p", "gfxmatrix.plugin.entry"]])
def test_plain_pytest_is_left_alone(project, arguments):
    project.matrix(rest='[[rules]]\nmatch = { test = "*" }\naction = "skip"\nreason = "r"')
    project.write("tests/test_a.py", "def test_plain(): pass\ndef test_asks(cell): pass")
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"], project.env["PYTEST_ADDOPTS"]
    run = project.finish(project.start(*arguments, module="pytest"))

    assert "1 passed, 1 error" in run.output
    assert ("this test needs a cell" if arguments else "fixture 'cell' not found") in run.output
    assert not (project.root / "reports").exists()
