"""What becomes of a collected test in a cell."""

from typing import NamedTuple

from gfxmatrix.contract.words import Word


class Action(Word):
    RUN = "run", True
    XFAIL = "xfail", True
    UNSTABLE = "unstable", True
    SKIP = "skip", True
    ERROR = "error", True
    EXCLUDE = "exclude", False
    DESELECT = "deselect", False
    UNCOVERED = "uncovered", False

    def __init__(self, spelling: str, has_result: bool) -> None:
        self.has_result = has_result
        """Whether the test belongs to the cell, which then owes an outcome for it."""


class Needs(NamedTuple):
    """The room that a test waits for. Memory is in bytes."""

    device_memory: int = 0
    host_memory: int = 0
    alone: bool = False
    gpus: int = 0
    """0 is as many as its suite has."""


NO_NEEDS = Needs()


class Decision(NamedTuple):
    action: Action
    reason: str = ""
    rule: str = ""
    needs: Needs = NO_NEEDS
    guest_dtype: str = ""
    """The test's own, where the cell of another dtype takes it because no cell has that one."""


RUN = Decision(Action.RUN)
