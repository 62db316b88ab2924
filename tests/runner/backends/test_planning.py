"""Which back end serves a cell on a machine with no GPU."""

import pytest

from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import Planner
from real_toolchains import any_hip, name_of, outcomes, run_cells, write_matrix

SOURCES = '[build]\nsources = ["k.hip"]'
COMMANDS = '[build]\ncommands = [["true"]]'
ABSENT = "rocm99.1"


def planned(folder, without_gpu, build, toolchain, arch="gfx90a", **options):
    settings = f"[run]\nwithout_gpu = {without_gpu!r}\n{build}"
    matrix = write_matrix(folder, settings, toolchains=[toolchain], archs=[arch], files={"k.hip": ""})
    (plan,) = Planner(matrix, RunOptions(**options), environments=False).plan_cells(matrix.cells)
    return plan


@pytest.mark.parametrize(
    ("without_gpu", "build", "action", "ran_on", "said"),
    [
        ("emulate", SOURCES, "test", "emulator", "emulated, wave64; ROCm 99.1 not installed"),
        ("emulate", "", "test", "cpu", "no [build] sources to emulate"),
        ("emulate", COMMANDS, "unavailable", "none", "cannot stand in for it in [build] commands"),
        (["emulate", "skip"], COMMANDS, "skip", "none", "cannot stand in for it in [build] commands"),
        ("build", SOURCES, "unavailable", "none", "it takes the toolchain to build"),
        (["build", "emulate"], SOURCES, "test", "emulator", "emulated"),
        (["build", "fail"], SOURCES, "unavailable", "none", "no gfx90a GPU"),
    ],
)
def test_without_the_toolchain(tmp_path, without_gpu, build, action, ran_on, said):
    plan = planned(tmp_path, without_gpu, build, ABSENT)
    assert (plan.action, plan.ran_on) == (action, ran_on)
    assert said in plan.note


@pytest.mark.parametrize(
    ("without_gpu", "build", "action", "ran_on", "builds"),
    [
        ("emulate", SOURCES, "test", "emulator", 2),
        ("emulate", COMMANDS, "test", "cpu", 1),
        (["build", "emulate"], SOURCES, "build", "none", 1),
        (["build", "emulate"], "", "test", "cpu", 0),
        ("build", "", "unavailable", "none", 0),
    ],
)
def test_with_the_toolchain(tmp_path, without_gpu, build, action, ran_on, builds):
    plan = planned(tmp_path, without_gpu, build, name_of(any_hip()))
    assert (plan.action, plan.ran_on, len(plan.targets)) == (action, ran_on, builds)


def test_a_demand_for_a_device_allows_no_fallback(tmp_path):
    plan = planned(tmp_path, ["emulate", "skip"], SOURCES, ABSENT, require=frozenset(["device"]))
    assert plan.action == "unavailable"


def test_a_cell_with_nothing_to_emulate_is_on_the_cpu_and_under_the_emulators_rules(tmp_path):
    rule = '[[rules]]\nmatch = {{ ran_on = "{0}", test = "*_{0}" }}\naction = "skip"\nreason = "-"\n'
    places = ("emulator", "cpu", "device")
    settings = '[run]\nwithout_gpu = "emulate"\n' + "".join(map(rule.format, places))
    files = {"test_a.py": "".join(f"def test_{place}(): pass\n" for place in places)}
    write_matrix(tmp_path, settings, toolchains=[ABSENT, "host"], archs=["gfx90a", "cpu"], files=files)
    _, results = run_cells(tmp_path)
    assert {name: (each["ran_on"], *outcomes(each).values()) for name, each in results.items()} == {
        "host-cpu-fp32": ("cpu", "passed", "skipped", "passed"),
        "rocm991-gfx90a-fp32": ("cpu", "skipped", "skipped", "passed"),
    }
