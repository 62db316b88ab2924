"""One process that stands by: where it can serve, and how a round gets its worker from it."""

import os
import socket
import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from gfxmatrix.contract import events, wire
from gfxmatrix.contract.sharing import Assignment, Ties
from gfxmatrix.contract.variables import CELL_VARIABLE, PROCESS_VARIABLE, SOCKET_VARIABLE
from gfxmatrix.processes.channel import Channel
from gfxmatrix.processes.child import Child
from gfxmatrix.supervision.launchers import SpawnOrder
from gfxmatrix.supervision.leases import Group

_OF_ONE_CELL = ("GFXMATRIX_DTYPE", CELL_VARIABLE, "GFXMATRIX_CELL", "TMPDIR")


class Role(Enum):
    """The better choice comes first."""

    USED = auto()
    """It has run one cell's tests, and will run another's."""
    SPARE = auto()
    """It imports while another process runs tests, and will take over from that one."""
    TEMPLATE = auto()
    """It runs no tests. Its forks do."""


def tie_to_cell(ties: Ties) -> str:
    """Why no other cell can be served."""
    return next((ties.read[name] for name in _OF_ONE_CELL if name in ties.read), "")


@dataclass(eq=False, kw_only=True)
class Standby:
    role: Role
    family: Hashable
    """Equal for the cells that could share it."""
    command: Hashable
    """All that its start depended on, but for `variables`."""
    cell: str
    """The one that it was last with."""
    child: Child
    link: Channel | None
    variables: Mapping[str, str | None]
    gpus: Group
    """Those that it may have open."""
    imported: events.Imported
    is_ready: threading.Event = field(default_factory=threading.Event)
    is_wanted: bool = True
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _stamps: dict[str, object] = field(default_factory=dict)

    def arrive(self, link: Channel, imported: events.Imported) -> None:
        link.send(wire.packed(events.Stay(stays=True)))
        self.link, self.imported = link, imported
        self._stamps = {path: _stamp(path) for path in imported.ties.files}

    def suits(self, cell: str, command: Hashable, variables: Mapping[str, str | None], gpus: Group) -> bool:
        return (
            command == self.command
            and (cell == self.cell or not tie_to_cell(self.imported.ties))
            and (self.role is Role.TEMPLATE or gpus == self.gpus)
            and all(variables.get(name) == self.variables.get(name) for name in self.imported.ties.read)
            and not self.changed_file()
        )

    def changed_file(self) -> str:
        """One that its import had read or written."""
        return next((path for path, stamp in self._stamps.items() if _stamp(path) != stamp), "")

    @property
    def is_alive(self) -> bool:
        with self._lock:
            return bool(self.link and not self.link.drain() and not self.link.closed)

    def start(self, order: SpawnOrder) -> Child:
        """It keeps its stdin, and whatever its suite has done to its folder and its other variables."""
        assert self.link
        changes = {
            name: order.env.get(name)
            for name in {*order.env, *self.variables}
            if order.env.get(name) != self.variables.get(name) or name in (SOCKET_VARIABLE, PROCESS_VARIABLE)
        }
        assignment, log = wire.packed(Assignment(changes, self.role is Role.TEMPLATE)), order.files[-1]
        if self.role is not Role.TEMPLATE:
            self.link.send(assignment, [log])
            self.link.close()
            return self.child
        ours, theirs = socket.socketpair()
        with theirs, self._lock:
            self.link.send(assignment, [log, theirs.fileno()])
        keeper = Channel(ours)
        keeper.send({"cwd": ".", "env": {}, "replace_env": False})
        return Child(keeper)

    def close(self) -> None:
        """A template's forks end with it."""
        self.is_wanted = False
        self.is_ready.wait()
        self.child.kill()
        if self.link:
            self.link.close()


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
