import pytest

from projects import Project
from tests.slurm.cluster import cancel_jobs, running_cluster


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as variables:
        yield variables


@pytest.fixture
def project(tmp_path, cluster):
    # sbatch takes a % in a file's name for a pattern.
    made = Project(tmp_path / "50%j of a project")
    made.env |= cluster
    yield made
    made.close()
    cancel_jobs(made.env)
