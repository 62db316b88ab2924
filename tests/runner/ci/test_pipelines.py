"""The generated pipelines, run job by job in separate clones."""

import json

import pytest

from ci.services import GitHub, GitLab, Jenkins
from fake_gpus import fake_amd_gpus, fake_runtimes, fake_toolchains
from gfxmatrix.simulator.runtime import runtime_for
from projects import Project
from real_toolchains import hip, needs
from repositories import commit, git

MATRIX = """
[matrix]
toolchains = ["rocm6.4", "host"]
archs = ["gfx942", "cpu"]
dtypes = ["fp16", "fp32"]

[run]
workers = 1

[build]
commands = [["sh", "build.sh", "{build_dir}", "{arch}"]]

[suites.unit]
pytest = ["tests"]

[[rules]]
match = { toolchain = "host", dtype = "fp16" }
action = "skip"
reason = "no fp16 on the host"

[ci]
labels = ["plain"]

[[ci.runners]]
match = { toolchain = "rocm*" }
labels = ["amd", "{arch}"]
build_labels = ["builder"]

[[ci.runners]]
match = { arch = "gfx942", dtype = "fp32" }
shards = 2
"""
TESTS = """
import os, pathlib, pytest

def test_built_for_this_arch(cell):
    assert (cell.build_dir / "built").read_text().split()[0] == cell.arch

def test_fails_in_fp16(cell):
    assert cell.dtype.name != "fp16", "100% wrong"

@pytest.mark.skip(reason="not today")
def test_skipped(): ...

@pytest.mark.parametrize("n", range(3))
def test_plain(n): ...
"""
SIMULATED = """
[matrix]
toolchains = ["rocm5.7", "cuda13.0"]
archs = ["gfx90a", "sm_90"]
dtypes = ["fp32"]
[run]
workers = 1
[build]
sources = ["pick.hip"]
[suites.unit]
pytest = ["tests"]
[regressions]
max_lost_tests = 0
max_scratch_growth = 64
[ci]
labels = ["our-own"]
[[ci.runners]]
labels = ["gpu"]
image = "rocm:{version}"
"""
KERNEL = """
#include <hip/hip_runtime.h>
__global__ void pick(float* x, long at) {
    float row[SIZE];
    for (int i = 0; i < SIZE; ++i) row[i] = x[i % 2] + 1;
    x[0] = row[at % SIZE];
}
extern "C" int run_pick(float* x, long at) { pick<<<1, 1>>>(x, at); return 0; }
"""
PICKS = """
import numpy as np
def test_pick(kernels, assert_close):
    x = kernels.to_device(np.ones(2, np.float32))
    kernels.call("run_pick", x, 0)
    assert_close(x, np.array([2.0, 1.0]))
"""
AWKWARD_BRANCH = "release/1.x-$(false)'"
SERVICES = [GitHub, GitLab, pytest.param(Jenkins, marks=needs("groovy"))]
FAILING, SHARD = "rocm64-gfx942-fp16", "rocm64-gfx942-fp32.shard-{}-of-2"


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    rocm = fake_toolchains(folder)
    return {
        "plain": {"PYTHONPATH": rocm["PYTHONPATH"]},
        "builder": rocm | {"MACHINE": "builder"},
        "amd": fake_runtimes(tmp_path_factory) | rocm,
        "gfx942": fake_amd_gpus(folder, ["gfx942"]),
    }


def library(project, build='echo "$2" "$MACHINE" > "$1/built"'):
    project.write("test_matrix.toml", MATRIX)
    project.write("build.sh", build)
    project.write("tests/test_library.py", TESTS)
    commit(project)
    return project


def run_pipeline(service, *options):
    written = service.project.gfxmatrix("ci", service.command, *options, "-o", "pipeline")
    assert written.code == 0, written.output
    return service.run((service.project.root / "pipeline").read_text())


def outcomes(folder):
    results = (json.loads(file.read_bytes()) for file in folder.rglob("result.json"))
    return sorted(
        (result["cell"], test["id"], test["outcome"], result["ran_on"])
        for result in results
        for test in result["tests"]
    )


@pytest.fixture(scope="module")
def local_outcomes(tmp_path_factory, machines):
    project = library(Project(tmp_path_factory.mktemp("local")))
    run = project.run(env=machines["amd"] | machines["gfx942"])
    assert run.code == 1
    assert (FAILING, "tests/test_library.py::test_fails_in_fp16", "failed", "device") in outcomes(run.reports)
    return outcomes(run.reports)


@pytest.mark.parametrize("kind", SERVICES)
def test_jobs_in_separate_clones_merge_to_the_outcomes_of_one_local_run(
    project, machines, local_outcomes, kind
):
    service = run_pipeline(kind(library(project), machines))
    jobs, merge = service.jobs, service.jobs["merge"]

    assert {name for name, code in service.codes.items() if code} == {FAILING, "merge"}, service.logs
    assert outcomes(merge.root / "gfxmatrix-results") == local_outcomes
    assert "No result for" not in merge.log
    assert "test_fails_in_fp16" in (merge.root / "gfxmatrix-report/summary.md").read_text()
    assert (merge.root / "gfxmatrix-report/index.html").exists()

    assert jobs["build-rocm64-gfx942"].labels == ["builder"]
    for name in (FAILING, SHARD.format(1), SHARD.format(2)):
        assert jobs[name].labels == ["amd", "gfx942"]
        assert [file.read_text() for file in jobs[name].root.rglob("built")] == ["gfx942 builder\n"]
    assert "host-cpu-fp16" not in jobs

    if kind is GitHub:
        log = jobs[FAILING].log
        assert "::error file=tests/test_library.py,line=8,title=" in log
        assert "100%25 wrong" in log
        assert f"gh run download 77 -R owner/library -n results-{FAILING} " in log
        for job in (jobs[FAILING], merge):
            assert "test_fails_in_fp16" in (job.root / ".git/summary").read_text()


@pytest.mark.parametrize("kind", SERVICES)
def test_a_missing_job_fails_the_merge_and_a_pull_request_is_held_against_the_rest(project, machines, kind):
    project.matrix(rest='[ci]\nlabels = ["plain"]', dtypes=["fp16", "fp32"])
    project.write("tests/test_a.py", "def test_a(): ...")
    base = commit(project)
    git(project, "branch", "--move", AWKWARD_BRANCH)
    service = run_pipeline(kind(project, machines, lost=["host-cpu-fp16"]))
    assert (service.codes["host-cpu-fp32"], service.codes["merge"]) == (0, 1), service.logs
    assert "No result for 1 of the expected cells: host-cpu-fp16." in service.jobs["merge"].log
    assert "No base to compare with" in service.jobs["merge"].log
    if kind is GitHub:  # The next test has its pull request.
        return

    git(project, "checkout", "-b", "feature")
    project.write("tests/test_a.py", "def test_a(): assert False")
    commit(project)
    pull = service.pull_request(AWKWARD_BRANCH)
    pull.lost = ["host-cpu-fp16"]
    merge = pull.run((project.root / "pipeline").read_text()).jobs["merge"]
    assert f"Compared with the base, {base[:12]}\n  1 new failure (in 1 cell)." in merge.log, pull.logs


def test_without_a_gpu_a_pull_request_that_spills_and_drops_a_test_fails(project):
    runtime_for(hip("rocm5.7"))  # A job would build it with an empty ccache.
    project.write("test_matrix.toml", SIMULATED)
    project.write("pick.hip", KERNEL.replace("SIZE", "1"))
    project.write("tests/test_pick.py", f"{PICKS}\ndef test_other(): ...")
    base = commit(project)
    push = run_pipeline(GitHub(project, {"ubuntu-latest": {}}), "--no-gpu")
    assert push.codes == {"plan": 0, "rocm57-gfx90a-fp32": 0, "merge": 0}, push.logs
    assert {place for *_, place in outcomes(push.jobs["merge"].root / "gfxmatrix-results")} == {"simulator"}
    assert push.saved == [
        "~/.cache/gfxmatrix/toolchains",
        "~/.cache/gfxmatrix/simulator/hip*",
        ".gfxmatrix/ccache",
        "gfxmatrix-base",
    ]

    git(project, "checkout", "-b", "feature")
    project.write("pick.hip", KERNEL.replace("SIZE", "1024"))
    project.write("tests/test_pick.py", PICKS)
    commit(project)
    pull = push.pull_request("main").run((project.root / "pipeline").read_text())

    assert pull.codes == {"plan": 0, "rocm57-gfx90a-fp32": 0, "merge": 1}, pull.logs
    assert set(pull.restored) == set(push.saved)
    assert not {"~/.cache/gfxmatrix/toolchains", "gfxmatrix-base"} & set(pull.saved)
    merge = pull.jobs["merge"]
    assert (
        "REGRESSED: 1 passed; 1 cell (1 simulated); past max_lost_tests = 0, max_scratch_growth = 64"
        in merge.log
    )
    for file in (".git/summary", "gfxmatrix-report/index.html"):
        text = (merge.root / file).read_text()
        assert f"Compared with the base, {base[:12]}" in text
        assert "1 test lost, 1 kernel that began to use scratch" in text
        assert "pick went from 0 to 4,112 in " in text


def test_a_gpu_job_without_its_gpu_does_not_fall_back_on_the_emulator(project, machines):
    library(project).write("test_matrix.toml", MATRIX.replace("[run]", '[run]\nwithout_gpu = "emulate"'))
    commit(project)
    service = run_pipeline(GitHub(project, machines | {"gfx942": {}}), FAILING)
    assert service.codes == {"plan": 0, "build-rocm64-gfx942": 0, FAILING: 3, "merge": 3}, service.logs
    assert "--require device allows no fallback" in service.jobs["merge"].log


def test_a_failed_build_is_annotated_and_reaches_the_merge(project, machines):
    library(project, "echo 'build.sh:1:5: error: no such intrinsic'; exit 1")
    service = run_pipeline(GitHub(project, machines), FAILING)
    assert "::error file=build.sh,line=1," in service.jobs["build-rocm64-gfx942"].log
    assert service.codes["merge"] == 1
    assert "no such intrinsic" in service.jobs["merge"].log, service.logs


def test_a_failed_build_spares_the_other_cells_of_a_packed_job(project, machines, tmp_path_factory):
    machines = machines | {"gfx942": fake_amd_gpus(tmp_path_factory.mktemp("both"), ["gfx942", "gfx90a"])}
    library(project, '[ "$2" = gfx942 ] || { echo "build.sh:1:5: error: no such intrinsic"; exit 1; }')
    packed = MATRIX.replace('"cpu"]', '"gfx90a", "cpu"]').replace('"{arch}"]\nbuild', '"gfx942"]\nbuild')
    project.write("test_matrix.toml", packed)
    commit(project)
    service = run_pipeline(GitHub(project, machines), "rocm64-*-fp16", "--per-runner")
    job, merge = service.jobs["rocm64-gfx90a-fp16-and-1-more"], service.jobs["merge"]

    assert "holds no build for rocm64-gfx90a-fp16, which did not run" in job.log
    assert service.codes["rocm64-gfx90a-fp16-and-1-more"] == 2
    assert {cell for cell, *_ in outcomes(merge.root / "gfxmatrix-results")} == {FAILING}
    assert "no such intrinsic" in merge.log


def test_a_matrix_in_a_subfolder_changes_without_a_new_pipeline(project, machines):
    inner = Project(project.root / "python lib")
    tiers = '[tiers.quick]\ncells = ["*-fp32"]\n[ci]\nlabels = ["plain"]\ndurations = "durations.json"'
    inner.matrix(rest=tiers, dtypes=["fp16", "fp32"])
    inner.write("durations.json", '{"tests": {"tests/test_a.py::test_a": 2.5}}')
    inner.write("tests/test_a.py", "def test_a(): ...")
    commit(project)
    assert inner.gfxmatrix("ci", "github", "--tier=quick", "--shards=2", "-o", "../pipeline").code == 0
    inner.matrix(rest=tiers.replace("fp32", "bf16"), dtypes=["bf16", "fp32"])
    commit(project)

    service = GitHub(project, machines).run((project.root / "pipeline").read_text())

    shards = {f"host-cpu-bf16.shard-{number}-of-2": 0 for number in (1, 2)}
    assert service.codes == {"plan": 0, **shards, "merge": 0}, service.logs
    (only,) = outcomes(service.jobs["merge"].root / "gfxmatrix-results")
    assert only[:3] == ("host-cpu-bf16", "tests/test_a.py::test_a", "passed")
