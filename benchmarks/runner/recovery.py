"""What a crash or a hang costs."""

import statistics
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from benchmarks.runner import workloads
from benchmarks.runner.checks import printed, stored
from benchmarks.runner.measuring import Contender, compare, measure
from benchmarks.runner.workloads import write_project

_TESTS_OF_THE_FIXTURE = 8


def replacement(scratch: Path, rounds: int) -> None:
    files = {"tests/test_dying.py": workloads.dying_tests("import torch", crashes=5)}
    folder = write_project(scratch, files | {"test_matrix.toml": workloads.matrix(1)})
    print_gaps("`import torch`", [peer_replacing(folder, crashes=5), ours_replacing(folder, crashes=5)])


def peer_replacing(folder: Path, crashes: int) -> Contender:
    all_ran = printed(f"{crashes} failed, {crashes + 1} passed")
    return Contender("`pytest -n 1`", folder, ["pytest", "-n", "1", "--max-worker-restart=99"], all_ran)


def ours_replacing(folder: Path, crashes: int) -> Contender:
    return Contender("`gfxmatrix run`", folder, ["gfxmatrix", "run"], stored(folder, crashes, "crashed"))


def print_gaps(suite: str, contenders: Sequence[Contender]) -> None:
    print(f"\n| From a crash to the next test: {suite} | Median s | Longest s |\n|---|--:|--:|")
    for contender in contenders:
        times = contender.folder / "times"
        times.write_text("")
        measure(contender)
        steps = [tuple(map(float, line.split())) for line in times.read_text().splitlines()]
        gaps = [start - death for (number, _, death), (_, start, _) in pairwise(steps) if number % 2]
        print(f"| {contender.name} | {statistics.median(gaps):.2f} | {max(gaps):.2f} |", flush=True)


def fixture(scratch: Path, rounds: int) -> None:
    count = _TESTS_OF_THE_FIXTURE
    files = {"tests/test_stuck.py": workloads.STUCK_FIXTURE.format(count=count)}
    folder = write_project(scratch, files | {"test_matrix.toml": workloads.matrix(1, run="timeout = 2")})
    # Only this method ends a call that is stuck outside Python, as one into a driver is.
    peer = ["pytest", "-n", "1", "--timeout=2", "--timeout-method=thread", "--max-worker-restart=99"]
    contenders = [
        Contender("pytest-timeout with `-n 1`", folder, peer, printed(f"{count} failed")),
        Contender("`gfxmatrix run`", folder, ["gfxmatrix", "run"], stored(folder, 2, "timeout")),
    ]
    compare(f"A session fixture of {count} tests hangs; the limit is 2 s", contenders, rounds=1)
