"""The first message of a connection to the supervisor, which says who is calling."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Hello(NamedTuple):
    """From the plugin, with its files for the phase and for stacks, and pytest's capture files.

    `events.Orders` is the answer.
    """

    process: int


class WorkerWanted(NamedTuple):
    """From the stub that xdist takes for a worker, with its two pipes."""

    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]


Greeting = Hello | WorkerWanted
