"""`python -m tests.slurm [PYTEST_ARGUMENTS]`: test `run --slurm` on a Slurm of the tests' own."""

import sys
from pathlib import Path

import pytest

from tests.slurm.cluster import PROGRAMS, find_program

if missing := [name for name in PROGRAMS if not find_program(name)]:
    sys.exit(f"Not installed: {', '.join(missing)}. On Debian: apt-get install slurm-wlm munge")
sys.exit(pytest.main([str(Path(__file__).parent), *sys.argv[1:]]))
