"""Random state. A suite's own tests keep theirs, unless the run was given a seed."""

import os
import random
import sys
import zlib
from argparse import Namespace

import pytest

from gfxmatrix.contract.description import CellDescription


def seed_for(run_seed: int, test_id: str) -> int:
    return zlib.crc32(f"{run_seed} {test_id}".encode(errors="backslashreplace"))


def seed_process(cell: CellDescription) -> None:
    """So that the process that replaces a dead one collects the same tests, even if their ids are drawn."""
    if cell.drawn_seed is None:
        _seed_everything(cell.seed % 2**32)
    else:
        seed_apart(cell)


def seed_apart(cell: CellDescription) -> None:
    """Neighbours must not draw the same ports and file names."""
    random.seed(seed_for(cell.drawn_seed or 0, f"{cell.name} {os.environ.get('PYTEST_XDIST_WORKER')}"))


def seed_test(cell: CellDescription, item: pytest.Item) -> None:
    """From the run's seed and the test's id alone, whatever the worker or order."""
    if cell.drawn_seed is None or "gfx_cell" in getattr(item, "fixturenames", ()):
        _seed_everything(seed_for(cell.seed, item.nodeid))


def seed_pytest_randomly(cell: CellDescription, option: Namespace) -> None:
    """Or each process would draw a seed of its own, which no result records."""
    if getattr(option, "randomly_seed", None) == "default":
        option.randomly_seed = cell.seed % 2**32 if cell.drawn_seed is None else cell.drawn_seed


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if torch := sys.modules.get("torch"):
        # torch.manual_seed queues a stack trace for each GPU back end, which costs more than a small test.
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)
