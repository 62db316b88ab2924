from gfxmatrix.frontends.ci.plan import Request, plan_jobs
from gfxmatrix.frontends.slurm.queues import group_by_queue
from gfxmatrix.matrix.load import load_matrix

MATRIX = """
[matrix]
toolchains = ["rocm6.4"]
archs = ["gfx90a", "gfx942"]
[suites.unit]
pytest = ["."]
[suites.collectives]
pytest = ["."]
gpus = 4
[tiers.quick]
suites = ["unit"]
[[rules]]
match = { suite = "collectives", arch = "gfx90a" }
action = "skip"
reason = "those hosts have one GPU"
"""


def test_slurm_and_ci_ask_for_as_many_gpus_as_the_suites_that_run(project):
    matrix = load_matrix(project.write("test_matrix.toml", MATRIX))

    def options(tier):
        return [each.options for each in group_by_queue(matrix, matrix.cells, needs_gpu=None, tier=tier)]

    assert options(None) == [("--gres=gpu:1",), ("--gres=gpu:4",)]
    assert options("quick") == [("--gres=gpu:1",)]
    jobs = plan_jobs(matrix, Request(), own=("self-hosted",)).include
    assert [tuple(job.labels) for job in jobs] == [
        ("self-hosted", "gfx90a"),
        ("self-hosted", "4-gpus", "gfx942"),
    ]
