"""Random state that depends on the run's seed and the test's id alone, whatever the worker or order."""

import random
import sys
import zlib


def seed_for(run_seed: int, test_id: str) -> int:
    return zlib.crc32(f"{run_seed} {test_id}".encode(errors="backslashreplace"))


def seed_everything(seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if torch := sys.modules.get("torch"):
        # torch.manual_seed queues a stack trace for each GPU back end, which costs more than a small test.
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)
