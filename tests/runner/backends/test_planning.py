"""Which back end serves a cell on a machine with no GPU."""

import re

import pytest

from gfxmatrix.frontends.slurm.queues import group_by_queue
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
        ("emulate", COMMANDS, "unavailable", "none", "only [build] sources, not [build] commands"),
        (["emulate", "skip"], COMMANDS, "skip", "none", "only [build] sources, not [build] commands"),
        ("simulate", SOURCES, "unavailable", "none", "the simulator needs it"),
        (["simulate", "emulate"], SOURCES, "test", "emulator", "ROCm 99.1 not installed"),
        ("build", SOURCES, "unavailable", "none", "building needs the toolchain"),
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
        (["simulate", "emulate"], SOURCES, "test", "simulator", 2),
        (["emulate", "simulate"], SOURCES, "test", "emulator", 2),
        ("simulate", "", "test", "simulator", 1),
        ("emulate", COMMANDS, "test", "cpu", 1),
        (["build", "emulate"], SOURCES, "build", "none", 1),
        (["build", "emulate"], "", "test", "cpu", 0),
        ("build", "", "unavailable", "none", 0),
    ],
)
def test_with_the_toolchain(tmp_path, without_gpu, build, action, ran_on, builds):
    plan = planned(tmp_path, without_gpu, build, name_of(any_hip()))
    assert (plan.action, plan.ran_on, len(plan.targets)) == (action, ran_on, builds)


def test_what_the_simulator_cannot_serve_is_said(tmp_path):
    name, wishes = name_of(any_hip()), ["simulate", "emulate"]
    unknown = planned(tmp_path, wishes, SOURCES, name, arch="gfx906")
    assert (unknown.ran_on, unknown.note.rpartition("; ")[2]) == ("emulator", "gfx906 is not simulated")
    behind = planned(tmp_path, "simulate", f'[toolchains."{name}"]\nlauncher = ["env"]', name)
    assert (behind.action, "cannot follow a launcher" in behind.note) == ("unavailable", True)


def test_the_summary_gives_the_command_that_installs_a_toolchain(project, tmp_path):
    settings = '[run]\nwithout_gpu = ["simulate", "skip"]'
    write_matrix(project.root, settings, toolchains=["rocm5.7", "rocm6.5"], archs=["gfx90a", "gfx906"])
    run = project.run(env={"XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert re.findall(r"gfxmatrix toolchain install.*", run.output) == [
        "gfxmatrix toolchain install rocm5.7  # for 1 cell"
    ]


def test_slurm_is_asked_for_a_gpu_only_where_nothing_stands_in(tmp_path):
    axes = {"toolchains": ["rocm6.4", "cuda13.0"], "archs": ["gfx90a", "sm_90"]}
    matrix = write_matrix(tmp_path, '[run]\nwithout_gpu = "simulate"', **axes)
    queues = group_by_queue(matrix, matrix.cells, needs_gpu=None)
    assert {cell.arch.name: queue.has_gpu for queue, (cell,) in queues.items()} == {
        "gfx90a": False,
        "sm_90": True,
    }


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
