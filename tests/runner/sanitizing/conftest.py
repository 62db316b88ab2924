from pathlib import Path

import pytest
from filelock import FileLock

from foreign.conftest import samples  # noqa: F401 (a fixture)
from foreign.googletest_runs import build_with_googletest


@pytest.fixture(scope="session")
def batch(samples):  # noqa: F811
    """fixtures/batch.cpp, built."""
    program = samples / "sanitized-batch"
    with FileLock(program.with_suffix(".lock")):
        if not program.exists():
            build_with_googletest(Path(__file__).parent / "fixtures/batch.cpp", samples, program)
    return program
