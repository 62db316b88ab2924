import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from foreign.conftest import GOOGLETEST, samples  # noqa: F401 (a fixture)


@pytest.fixture(scope="session")
def batch(samples):  # noqa: F811
    """fixtures/batch.cpp, built."""
    program = samples / "sanitized-batch"
    with FileLock(program.with_suffix(".lock")):
        if not program.exists():
            libraries = [next(samples.rglob(name)) for name in ("libgtest_main.a", "libgtest.a")]
            source = Path(__file__).parent / "fixtures/batch.cpp"
            argv = [
                "g++",
                f"-I{GOOGLETEST}/googletest/include",
                source,
                *libraries,
                "-pthread",
                "-o",
                program,
            ]
            subprocess.run(argv, check=True)
    return program
