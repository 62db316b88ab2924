"""`gfxmatrix run --slurm` against real slurmctld and slurmd."""

import json
import signal

from fake_gpus import fake_amd_gpus, fake_runtimes, fake_toolchains
from tests.slurm.cluster import ask, jobs_left

FAILS_IN_FP16 = """
def test_passes(): ...
def test_dtype(dtype): assert dtype.name != "fp16"
"""
WAITS = """
import os, pathlib, time

def test_first(cell):
    with open("firsts", "a") as file:
        print(cell.name, file=file)

def test_waits():
    pathlib.Path("job.part").write_text(os.environ["SLURM_JOB_ID"])
    os.rename("job.part", "job")
    give_up = time.monotonic() + 120
    while not os.path.exists("go on") and time.monotonic() < give_up:
        time.sleep(0.1)
"""
GPU_MATRIX = """
[matrix]
toolchains = ["rocm6.4", "host"]
archs = ["gfx942", "cpu"]
dtypes = ["fp32"]
[run]
without_gpu = "emulate"
[suites.unit]
pytest = ["tests"]
[slurm]
partition = "cpu"
minutes = 7
[[slurm.queues]]
match = { toolchain = "rocm*" }
partition = "gpu"
gres = "gpu:{arch}:1"
constraint = "mi300"
cpus = 2
memory = "300M"
options = ["--comment=ROCm {version}"]
"""


def job_of(project, result):
    return ask(project.env, "scontrol", "show", "job", result["provenance"]["job"]["run"])


def start_waiting(project, dtypes=("fp32",)):
    """Returns the command's process and the running job's id. One cell runs at a time."""
    project.matrix(rest="[slurm]\nmax_running = 1", dtypes=dtypes)
    project.write("tests/test_a.py", WAITS)
    process = project.start("run", "--slurm")
    project.wait_for("job")
    return process, (project.root / "job").read_text()


def test_cells_run_as_arrays_and_merge_to_the_outcomes_of_a_local_run(project):
    skip = '[[rules]]\nmatch = { dtype = "int8" }\naction = "skip"\nreason = "no int8"'
    project.matrix(rest=skip, dtypes=["fp16", "bf16", "fp32", "fp64", "int8", "int32"])
    project.write("tests/test_a.py", FAILS_IN_FP16)
    local = project.run()
    run = project.gfxmatrix("run", "--slurm", "--seed=7")

    assert (run.code, local.code) == (1, 1), run.output
    assert run.reports != local.reports
    assert run.cells() == local.cells()
    for cell in run.cells():
        assert run.outcomes(cell) == local.outcomes(cell)
        assert run.result(cell)["status"] == local.result(cell)["status"]
        assert run.result(cell)["seed"] == 7
    assert run.junit("host-cpu-fp16").find(".//failure") is not None
    assert len({run.result(cell)["run_id"] for cell in run.cells()}) == 1
    # This cluster's arrays hold four tasks, and the skipped cell needs none.
    assert "has 4 cells" in run.output and "has 1 cell" in run.output
    assert "ArrayTaskId=" in job_of(project, run.result("host-cpu-fp16"))
    assert "gfxmatrix repro" in run.output
    assert not [log for log in run.reports.glob("slurm/*/*.out") if "Warning" in log.read_text()]

    again = project.gfxmatrix("run", "--slurm", "--last-failed")
    assert again.outcomes() == {"test_dtype": "failed"}, again.output


def test_gpu_and_partition_come_from_the_matrix(project, tmp_path, tmp_path_factory):
    project.write("test_matrix.toml", GPU_MATRIX)
    project.write("tests/test_a.py", "def test_a(): ...")
    rocm = fake_runtimes(tmp_path_factory) | fake_toolchains(tmp_path)
    run = project.gfxmatrix("run", "--slurm", env=rocm | fake_amd_gpus(tmp_path, ["gfx942"]))

    assert run.code == 0, run.output
    assert run.result("rocm64-gfx942-fp32")["ran_on"] == "device"
    gpu, host = (job_of(project, run.result(cell)) for cell in ("rocm64-gfx942-fp32", "host-cpu-fp32"))
    for wanted in (
        "Partition=gpu",
        "gpu:gfx942:1",
        "Features=mi300",
        "NumCPUs=2",
        "=300M",
        "Comment=ROCm 6.4",
    ):
        assert wanted in gpu and wanted not in host
    assert "TimeLimit=00:07:00" in gpu and "TimeLimit=00:07:00" in host

    without_gpu = project.gfxmatrix("run", "--slurm", "rocm64-*", env=rocm)
    assert (without_gpu.code, without_gpu.problems()) == (3, [("unavailable", "rocm6.4")])


def test_ctrl_c_cancels_our_jobs_alone_and_the_run_can_be_resumed(project):
    bystander = ask(project.env, "sbatch", "--parsable", "--partition=closed", "--wrap=true")
    process, _ = start_waiting(project, ["fp16", "fp32"])
    process.send_signal(signal.SIGINT)
    run = project.finish(process)

    assert run.code == 130, run.output
    assert jobs_left(project.env) == [bystander]
    assert not project.survivors(patience=10)
    assert [run.result(cell)["status"] for cell in run.cells()] == ["interrupted"] * 2
    assert run.outcomes("host-cpu-fp16") == {"test_first": "passed", "test_waits": "not_run"}

    project.write("go on", "")
    resumed = project.gfxmatrix("run", "--slurm", "--resume")
    assert resumed.code == 0, resumed.output
    assert (project.root / "firsts").read_text().split() == ["host-cpu-fp16", "host-cpu-fp32"]


def test_a_job_that_is_killed_under_us_fails_the_run_and_keeps_what_it_had(project):
    process, job = start_waiting(project)
    ask(project.env, "scancel", "--batch", "--signal=KILL", job)
    run = project.finish(process)
    assert run.code == 1, run.output
    assert run.outcomes()["test_waits"] == "not_run"
    assert "Slurm job" in run.result()["problems"][0]["message"]
    assert not project.survivors(patience=10)


def test_the_time_limit_is_named(project):
    process, job = start_waiting(project)
    ask(project.env, "scontrol", "update", f"JobId={job}", "EndTime=now+2")
    run = project.finish(process)
    assert (run.code, run.problems()[0]) == (1, ("cell_timeout", "host-cpu-fp32")), run.output
    assert "Raise `minutes` in [slurm]" in run.output


def test_a_wait_in_the_queue_says_why(project):
    project.matrix(rest='[slurm]\npartition = "closed"')
    project.write("tests/test_a.py", "")
    process = project.start("run", "--slurm")
    assert any("waiting: 1 for PartitionDown" in line for line in process.stdout)
    process.send_signal(signal.SIGTERM)
    assert project.finish(process).code == 130
    assert not jobs_left(project.env)


def test_a_refused_array_takes_back_those_before_it(project):
    queues = (
        '[slurm]\npartition = "closed"\n[[slurm.queues]]\nmatch = { dtype = "fp32" }\npartition = "nowhere"'
    )
    project.matrix(rest=queues, dtypes=["fp16", "fp32"])
    project.write("tests/test_a.py", "")
    run = project.gfxmatrix("run", "--slurm")
    assert run.code == 2
    assert "has 1 cell --partition=closed" in run.output
    assert "Slurm refused the job (--partition=nowhere)" in run.output
    assert not jobs_left(project.env)


def test_fail_fast_cancels_the_cells_that_wait(project):
    queues = '[[slurm.queues]]\nmatch = { dtype = "fp32" }\npartition = "closed"'
    project.matrix(rest=queues, dtypes=["fp16", "fp32"])
    project.write("tests/test_a.py", FAILS_IN_FP16)
    run = project.gfxmatrix("run", "--slurm", "-x")
    assert run.code == 1, run.output
    assert [run.result(cell)["status"] for cell in run.cells()] == ["failed", "interrupted"]
    assert not jobs_left(project.env)


def test_a_shard_and_pytest_arguments_reach_the_node(project):
    project.matrix()
    project.write("tests/test_a.py", "".join(f"def test_{name}(): ...\n" for name in "abcdx"))
    run = project.gfxmatrix("run", "--slurm", "--shard=1/2", "--reports=out", "--", "-k", "not test_x")
    result = json.loads((project.root / "out/host-cpu-fp32.shard-1-of-2/result.json").read_bytes())
    assert (run.code, len(result["tests"])) == (0, 2), run.output


def test_a_mistake_that_only_a_node_finds_is_a_usage_error(project):
    project.matrix()
    project.write("tests/test_a.py", "def test_a(): ...")
    run = project.gfxmatrix("run", "--slurm", "--", "--no-such-option")
    assert run.code == 2 and "--no-such-option" in run.output, run.output
