"""One run on the simulator, in which every kind of suite meets every kind of trouble."""

import re
import shutil
from pathlib import Path

import pytest

from foreign.conftest import samples  # noqa: F401 (a fixture)
from foreign.googletest_runs import build_with_googletest
from real_toolchains import any_hip, hip, name_of, write_matrix

FIXTURES = Path(__file__).parent / "fixtures/simulated"
SETTINGS = """
[run]
without_gpu = "simulate"
[build]
sources = ["acts.hip"]
commands = [
    ["cmake", "-B", "{build_dir}"],
    ["{compiler}", "-O1", "-gline-tables-only", "-DPROGRAM", "--offload-arch={arch}", "acts.hip",
     "-lamdhip64", "-o", "{build_dir}/app"],
]
[suites.python]
pytest = ["test_acts.py"]
[suites.googletest]
gtest = ["cases"]
[suites.ctest]
ctest = "{build_dir}"
[suites.command]
command = ["{build_dir}/app", "good"]
"""


def line_of(comment):
    lines = (FIXTURES / "acts.hip").read_text().splitlines()
    return f"acts.hip:{next(number for number, line in enumerate(lines, 1) if line.endswith(comment))}"


@pytest.mark.parametrize("toolchain", [None, "rocm7.2"], ids=["a fault aborts", "a fault is an error code"])
def test_every_kind_of_suite(project, samples, toolchain):  # noqa: F811
    installed = hip(toolchain) if toolchain else any_hip()
    shutil.copytree(FIXTURES, project.root, dirs_exist_ok=True)
    write_matrix(project.root, SETTINGS, toolchains=[name_of(installed)], archs=["gfx1030"])
    build_with_googletest(project.root / "cases.cpp", samples, project.root / "cases")

    run = project.run()
    tests, result = run.tests(), run.result()
    right = {
        "good": ("passed", "simulator"),
        "host": ("passed", "cpu"),
        "overrun": ("failed", "simulator"),
        "lacking": ("not_run", "simulator"),
        "spin": ("timeout", "simulator"),
    }
    spellings = ("test_fixture[{}]", "test_child[{}]", "Acts.{}", "{}")
    expected = {each.format(act): ending for each in spellings for act, ending in right.items()}
    del expected["Acts.spin"]
    expected |= {"Acts.first": right["host"], "Acts.last": right["good"], "command": right["good"]}
    expected |= {"test_expected": right["lacking"], "test_too_large": ("skipped", "none")}
    assert {name: (test["outcome"], test["ran_on"]) for name, test in tests.items()} == expected
    assert (run.code, result["ran_on"]) == (1, "simulator")

    assert run.problems() == [("unsimulated", suite) for suite in ("python", "googletest", "ctest")]
    assert "hipGraphicsMapResources" in run.output.partition("Infrastructure problems")[2]
    for name in (each.format("overrun") for each in spellings):
        for fact in ("store", "workgroup (0, 0, 0)", "lane 3", line_of("the overrun")):
            assert fact in tests[name]["message"], name
    looping = re.compile(r"1 wave looping.*\n.* at \S*acts.hip:\d+ in spin")
    for name in ("test_fixture[spin]", "test_child[spin]", "spin"):
        assert looping.search(tests[name]["evidence"]["waves"]), name
    assert looping.search(run.output.partition("Hangs")[2])
    assert sum(bool(looping.search(each.text or "")) for each in run.junit().iter()) == 3
