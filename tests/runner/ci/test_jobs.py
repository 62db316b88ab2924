"""Which jobs a matrix becomes, and whether the services' own validators accept the files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from real_toolchains import needs

OWN_MATRIX = Path(__file__).parents[3] / "test_matrix.toml"
MATRIX = """
[matrix]
toolchains = ["rocm6.4", "rocm7.0", "cuda13.0", "host"]
archs = ["gfx90a:xnack-", "gfx942", "sm_90", "cpu"]
dtypes = ["fp16", "fp32"]
[build]
sources = ["*.hip"]
[suites.unit]
pytest = ["."]
[tiers.quick]
cells = ["rocm70-gfx942-*"]
"""
RUNNERS = """
[ci]
image = "python:3.12"
branches = ["main", "release/*"]
setup = ['pip install "./tools/x" # $HOME \\ `here`']
[[ci.runners]]
match = { arch = "gfx942" }
labels = ["mi300: 8 # GPUs", "{toolchain}"]
[[ci.runners]]
match = { toolchain = "rocm*" }
labels = ["amd", "{arch}"]
image = "rocm/dev-ubuntu-24.04:{version}"
"""


@pytest.fixture
def jobs(project, command):
    def of(*options, settings="", part="--matrix"):
        project.write("test_matrix.toml", MATRIX + settings)
        code, text = command("ci", "github", part, *options)
        assert code == 0, text
        return {job["name"]: job for job in json.loads(text)["include"]}

    return of


def cells_of(jobs):
    return sorted(cell for job in jobs for cell in job["cells"])


def test_each_cell_of_the_tier_is_a_job(jobs, command):
    everything = jobs()
    assert set(everything) == {cell["name"] for cell in json.loads(command("list", "--json")[1])}
    assert all(job["cells"] == [name] for name, job in everything.items())
    assert list(jobs("--tier=quick")) == ["rocm70-gfx942-fp16", "rocm70-gfx942-fp32"]


def test_labels_and_images_come_from_the_first_entry_that_sets_each(jobs):
    planned = jobs(settings=RUNNERS)
    assert {
        name: (job["labels"], job["image"], job["require"], job["builds"])
        for name, job in planned.items()
        if name.endswith("fp16") and not name.startswith("rocm70")
    } == {
        "rocm64-gfx90a_xnack_off-fp16": (
            ["amd", "gfx90a"],
            "rocm/dev-ubuntu-24.04:6.4",
            "device",
            ["build-rocm64-gfx90a_xnack_off"],
        ),
        "rocm64-gfx942-fp16": (
            ["mi300: 8 # GPUs", "rocm6.4"],
            "rocm/dev-ubuntu-24.04:6.4",
            "device",
            ["build-rocm64-gfx942"],
        ),
        "cuda130-sm90-fp16": (["self-hosted", "sm_90"], "", "device", []),
        "host-cpu-fp16": (["ubuntu-latest"], "python:3.12", "", []),
    }
    assert "--device /dev/kfd" in planned["rocm64-gfx942-fp16"]["container_options"]


def test_a_build_serves_every_dtype_and_asks_for_no_gpu(jobs):
    builds = jobs(settings=RUNNERS, part="--build-matrix")
    build = builds["build-rocm70-gfx942"]
    assert len(builds) == 4
    assert build["cells"] == ["rocm70-gfx942-fp16", "rocm70-gfx942-fp32"]
    assert (build["labels"], build["container_options"]) == (["ubuntu-latest"], "")
    assert build["image"] == "rocm/dev-ubuntu-24.04:7.0"


def test_an_emulated_job_needs_neither_a_gpu_nor_a_build(jobs):
    settings = '[run]\nwithout_gpu = "emulate"\n[[ci.runners]]\nemulate = true'
    for job in jobs(settings=settings).values():
        assert (job["labels"], job["require"], job["builds"]) == (["ubuntu-latest"], "", [])


def test_no_gpu_takes_none_of_the_projects_machines_and_names_what_it_leaves_out(project, jobs, command):
    def kinds(settings):
        planned = jobs("--no-gpu", "*-fp16", settings=settings).values()
        assert {(*job["labels"], job["image"], *job["builds"]) for job in planned} == {
            ("ubuntu-latest", image)
        }
        return [
            (job["name"].partition("-")[0], job["require"], bool(job["toolchains_key"])) for job in planned
        ]

    image, simulated, host = "python:3.12", [("rocm64", "toolchain", True)] * 2, ("host", "", False)
    assert kinds(RUNNERS) == [*simulated, host]
    code, said = command("ci", "github", "--no-gpu", "cuda*")
    assert (code, "--no-gpu leaves no cell of cuda130-sm90-fp16" in said) == (2, True)
    assert "leaves out 6 cells: rocm70-" in project.gfxmatrix("ci", "github", "--no-gpu").output
    image, emulated = "python:3.12-bookworm", [(name, "", False) for name in ("rocm70", "rocm70", "cuda130")]
    assert kinds('[run]\nwithout_gpu = "emulate"') == [*simulated, *emulated, host]


def test_per_runner_makes_one_job_of_each_kind_of_machine(jobs):
    packed = jobs("--per-runner").values()
    assert sorted(job["labels"][-1] for job in packed) == ["gfx90a", "gfx942", "sm_90", "ubuntu-latest"]
    assert cells_of(packed) == sorted(jobs())


@pytest.mark.parametrize("limit", [4, 5, 11, 12, 300])
def test_packing_keeps_each_cell_once_and_on_its_machine(jobs, limit):
    alone, packed = jobs(), jobs("--max-jobs", limit).values()
    assert len(packed) == min(limit, 12)
    assert cells_of(packed) == sorted(alone)
    assert all(alone[cell]["labels"] == job["labels"] for job in packed for cell in job["cells"])


def test_a_long_cell_keeps_a_job_to_itself(project, jobs):
    seconds = dict.fromkeys(jobs(), 10) | {"rocm70-gfx942-fp16": 600}
    project.write("durations.json", json.dumps({"cells": seconds}))
    assert "rocm70-gfx942-fp16" in jobs("--max-jobs=5", settings='[ci]\ndurations = "durations.json"')


def test_our_own_nightly_tier_is_packed_into_githubs_limit(command):
    nightly = ("--config", OWN_MATRIX, "--tier=nightly")
    packed = json.loads(command("ci", "github", "--matrix", *nightly)[1])["include"]
    unpacked = json.loads(command("ci", "plan", *nightly)[1])["include"]
    assert len({job["name"] for job in packed}) == len(packed) == 256 < len(unpacked)
    assert cells_of(packed) == cells_of(unpacked)


def test_a_packed_job_downloads_the_build_of_each_of_its_cells(jobs):
    settings = '[[ci.runners]]\nbuild_labels = ["builder"]'
    (job,) = jobs("rocm*-gfx942-*", "--per-runner", settings=settings).values()
    assert job["artifacts"] == "{build-rocm64-gfx942,build-rocm70-gfx942}"


@pytest.mark.parametrize(
    ("options", "settings", "said"),
    [
        (["--max-jobs=3"], "", "3 jobs are too few: these cells need 4"),
        (["--shards=100"], "", "256 jobs are too few"),
        (["rocm99-*"], "", "matches no cell"),
        ([], '[ci]\ndurations = "gone.json"', "gone.json does not exist"),
        ([], '[ci]\nlabels = ["${{ secrets.KEY }}"]', "ci.labels: '${{ secrets.KEY }}' is not a plain name"),
        ([], '[[ci.runners]]\nimage = "rocm:{verison}"', "Did you mean 'version'?"),
        ([], '[[ci.runners]]\nmatch = { test = "a" }', "ci.runners[0].match.test: is not a key of a cell"),
        ([], "[[ci.runners]]\nemulate = true", 'needs [run] without_gpu = "emulate"'),
        ([], '[slurm]\noptions = ["--array=1-2"]', "slurm.options: '--array=1-2' cannot be passed"),
        ([], '[slurm]\nmatch = { arch = "gfx942" }', "belongs in a [[slurm.queues]] entry"),
    ],
)
def test_a_fault_is_found_before_the_pipeline_is_written(project, command, options, settings, said):
    project.write("test_matrix.toml", MATRIX + settings)
    earlier = project.write("workflow.yml", "kept")
    code, text = command("ci", "github", "-o", earlier, *options)
    assert (code, earlier.read_text()) == (2, "kept")
    assert said in text


@pytest.fixture
def written(project, command):
    """A pipeline for the plainest matrix, and for one with awkward names."""

    def write(*service):
        project.write("test_matrix.toml", MATRIX)
        project.write("it's a $folder/matrix.toml", MATRIX + RUNNERS)
        awkward = ["-c", "it's a $folder/matrix.toml", "--tier=quick", "--shards=2", "rocm*"]
        awkward = [each for each in awkward if each != "--tier=quick" or "--no-gpu" not in service]
        files = [project.root / f"{'-'.join(service)}-{number}.yml" for number in range(2)]
        for file, options in zip(files, ([], awkward), strict=True):
            assert command("ci", *service, *options, "-o", file)[0] == 0
        return files

    return write


@needs("actionlint")
def test_actionlint_accepts_the_workflow(written):
    done = subprocess.run(
        ["actionlint", *written("github"), *written("github", "--no-gpu")], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")


def test_gitlabs_schema_accepts_both_pipelines(written):
    files = [*written("gitlab"), *written("gitlab", "--child")]
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.gitlab-ci", *files]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    job = yaml.safe_load(files[-1].read_text())["rocm70-gfx942-fp16.shard-1-of-2"]
    assert (job["tags"], job["image"]) == (["mi300: 8 # GPUs", "rocm7.0"], "rocm/dev-ubuntu-24.04:7.0")


def test_a_simulated_job_installs_its_toolchain_and_demands_it(project):
    head = '[matrix]\ntoolchains = ["rocm6.4", "rocm7.0"]\narchs = ["gfx90a"]\ndtypes = ["fp32"]\n'
    head += "[suites.s]\npytest = []\n"
    rest = '[run]\nwithout_gpu = ["simulate", "emulate"]\n[[ci.runners]]\nsimulate = true\n'
    project.write("test_matrix.toml", head + rest)
    refused = project.gfxmatrix("ci", "github", "--matrix")
    assert (refused.code, "cannot install ROCm 7.0" in refused.output) == (2, True)

    project.write(
        "test_matrix.toml", f'{head}{rest}[[ci.runners]]\nmatch = {{ rocm = "7.0" }}\nimage = "rocm:7.0"'
    )
    jobs = json.loads(project.gfxmatrix("ci", "github", "--matrix").output)["include"]
    assert [(job["labels"], job["require"], job["install"], job["builds"]) for job in jobs] == [
        (["ubuntu-latest"], "toolchain", ["rocm6.4"], []),
        (["ubuntu-latest"], "toolchain", [], []),
    ]


def test_a_job_installs_from_the_matrix_where_that_names_packages(project):
    matrix = '[matrix]\ntoolchains = ["rocm6.4"]\narchs = ["gfx90a"]\ndtypes = ["fp32"]\n'
    matrix += '[suites.s]\npytest = []\n[run]\nwithout_gpu = "simulate"\n[[ci.runners]]\nsimulate = true\n'
    project.write("test_matrix.toml", f'{matrix}[toolchains."rocm6.4"]\npackages = ["librocsparse-dev"]')
    pipeline = project.gfxmatrix("ci", "github").output
    assert "toolchain install $JOB_INSTALL --config test_matrix.toml" in pipeline


def test_compile_only_jobs_ask_for_the_toolchain_and_no_gpu(project):
    def jobs(without_gpu, runners=""):
        head = '[matrix]\ntoolchains = ["rocm6.4"]\narchs = ["gfx90a", "gfx1151"]\n[suites.s]\npytest = []\n'
        build = f'[build]\ncommands = [["make"]]\n[run]\nwithout_gpu = {without_gpu}\n'
        project.write("test_matrix.toml", f"{head}{build}[[ci.runners]]\nshards = 2\n{runners}")
        listed = project.gfxmatrix("ci", "github", "--matrix")
        if listed.code:
            return listed.output
        return [
            (job["labels"], job["require"], job["install"]) for job in json.loads(listed.output)["include"]
        ]

    no_gpu, gpu = (["ubuntu-latest"], "toolchain", ["rocm6.4"]), (["mi210"], "device", [])
    assert jobs('"build"') == [no_gpu] * 2
    assert jobs('"build"', 'match = { arch = "gfx90a" }\nlabels = ["mi210"]') == [gpu, gpu, no_gpu]
    assert jobs('["simulate", "build"]', "simulate = true\nbuild = true") == [no_gpu] * 3
    assert '"build" in [run] without_gpu' in jobs('"skip"', "build = true")


@pytest.mark.parametrize("service", [["github"], ["gitlab", "--child"]])
def test_a_container_gets_cmake_if_the_build_calls_it(project, service):
    project.matrix(rest='[build]\ncommands = [["cmake", "."]]\n[ci]\nimage = "python:3.12"')
    project.write("tests/test_a.py", "")
    assert "add cmake" in project.gfxmatrix("ci", *service).output
