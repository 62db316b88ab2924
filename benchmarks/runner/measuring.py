"""Time whole commands, with every process that they start."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.processes.tree import adopt_orphans


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float


@dataclass(frozen=True)
class Contender:
    name: str
    folder: Path
    arguments: Sequence[str]
    """What follows the program."""
    did_the_work: Callable[[str], bool]
    """Given the command's output."""
    program: Sequence[str] = (sys.executable, "-m")


def measure(contender: Contender) -> Cost:
    adopt_orphans()
    # Bytecode is cached, as it is for any user.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    cpu, started = _cpu_of_children(), time.monotonic()
    ended = subprocess.run(
        [*contender.program, *contender.arguments],
        cwd=contender.folder,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    wall = time.monotonic() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    if not contender.did_the_work(ended.stdout):
        sys.exit(f"{contender.name} did not do the work:\n{ended.stdout[-3000:]}")
    return Cost(_cpu_of_children() - cpu, wall)


def compare(title: str, contenders: Sequence[Contender], rounds: int) -> list[Cost]:
    """The first is the baseline. They take turns, so that a noisy moment does not fall on one alone."""
    samples = [[measure(each) for each in contenders] for _ in range(rounds)]
    costs = [
        Cost(statistics.median(each.cpu for each in own), statistics.median(each.wall for each in own))
        for own in zip(*samples, strict=True)
    ]
    print(f"\n| {title} | CPU s | Ratio | Wall s | Ratio |\n|---|--:|--:|--:|--:|")
    for contender, cost in zip(contenders, costs, strict=True):
        cpu, wall = cost.cpu / costs[0].cpu, cost.wall / costs[0].wall
        print(f"| {contender.name} | {cost.cpu:.2f} | {cpu:.2f} | {cost.wall:.2f} | {wall:.2f} |", flush=True)
    return costs


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
