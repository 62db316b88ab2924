"""How one import of a suite serves several cells, and the processes that replace dead ones."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gfxmatrix.contract.words import Word


class Sharing(Word):
    """A suite's `share`."""

    NOTHING = "nothing"
    IMPORTS = "imports"
    PROCESS = "process"


class Terms(NamedTuple):
    """For a process that may be asked to stand by."""

    variables: Sequence[str]
    """Those that may have other values where it goes on."""
    log: str
    whole_process: bool
    """Whether it is to offer itself after its tests too."""


class Ties(NamedTuple):
    """What binds a process to where it is. Each text completes "not shared, because"."""

    read: Mapping[str, str]
    """By variable: it can serve only where that has the same value."""
    files: Sequence[str]
    """It can serve only while these stay as they are."""
    no_copy: str
    """Why a fork would not be like a new process."""
    no_twin: str
    """Why it may not wait while another process runs tests."""
    no_heir: str
    """Why it may not go on to another cell after its tests."""


class Assignment(NamedTuple):
    """To a process that stands by. It comes with the new log, and for a fork with a keeper's channel."""

    variables: Mapping[str, str | None]
    is_for_a_fork: bool
