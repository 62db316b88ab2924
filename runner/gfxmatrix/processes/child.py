"""The owner's handle on a process that runs under a keeper."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gfxmatrix.processes.channel import Channel, Message
from gfxmatrix.processes.keeper import execute, keep

PACKAGE = Path(__file__).resolve().parent.parent
_START_KEEPER = (
    "import sys; sys.path.append(sys.argv[2]); from gfxmatrix.processes.keeper import main; main()"
)


class Leaked(NamedTuple):
    born: int
    pid: int
    command: str


class Child:
    def __init__(self, channel: Channel, reap_keeper: Callable[[], object] = lambda: None) -> None:
        self.channel = channel
        self.pid: int | None = None
        """None until it has started, and when it lives in another PID namespace (a container)."""
        self.returncode: int | None = None
        """Set only once all its descendants have ended too."""
        self.leaked: list[Leaked] = []
        self._reap_keeper = reap_keeper

    def poll(self) -> int | None:
        if self.returncode is None:
            for message in self.channel.drain():
                self._note(message)
            if self.returncode is None and self.channel.closed:
                self.returncode = -signal.SIGKILL  # a child dies with its keeper
            if self.returncode is not None:
                self.channel.close()
                self._reap_keeper()
        return self.returncode

    def wait(self, timeout: float) -> int | None:
        give_up = time.monotonic() + timeout
        while self.poll() is None and (left := give_up - time.monotonic()) > 0:
            wait_readable([self.channel.connection], left)
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            self.channel.send({"signal": int(number)})

    def kill(self) -> int:
        """End it with all its descendants. Bounded, whatever state they are in."""
        self.send_signal(signal.SIGKILL)
        if self.wait(15) is None:
            self.channel.close()
        self.returncode = -signal.SIGKILL if self.returncode is None else self.returncode
        return self.returncode

    def _note(self, message: Message) -> None:
        if "returncode" in message:
            self.returncode = message["returncode"]
            self.leaked = [Leaked(*each) for each in message["leaked"] if each[2]]
        elif message["namespace"] == os.readlink("/proc/self/ns/pid"):
            self.pid = message["pid"]


def wait_readable(connections: Sequence[socket.socket], timeout: float) -> None:
    """select() cannot take the high descriptors that a large host reaches."""
    poller = select.poll()
    for connection in connections:
        poller.register(connection, select.POLLIN)
    poller.poll(min(timeout, 3600) * 1000)


def start_child(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    files: Sequence[int],
    foreground: bool = False,
    only_child: bool = False,
) -> Child:
    """Start a program under a new keeper. `files` become its stdin, stdout and stderr.

    A caller with no other child and no thread may say `only_child`, which saves the start of an interpreter.
    """
    ours, theirs = socket.socketpair()
    with theirs:
        reap_keeper = _fork_keeper(ours, theirs) if only_child else _spawn_keeper(theirs, foreground)
    channel = Channel(ours)
    request = {
        "argv": list(argv),
        "cwd": str(cwd),
        "env": dict(env),
        "replace_env": True,
        "foreground": foreground,
    }
    channel.send(request, files)
    return Child(channel, reap_keeper)


def _spawn_keeper(connection: socket.socket, foreground: bool) -> Callable[[], object]:
    return subprocess.Popen(
        [sys.executable, "-IS", "-c", _START_KEEPER, str(connection.fileno()), str(PACKAGE.parent)],
        pass_fds=[connection.fileno()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=not foreground,
    ).wait


def _fork_keeper(ours: socket.socket, theirs: socket.socket) -> Callable[[], object]:
    if pid := os.fork():
        return lambda: os.waitpid(pid, 0)
    try:
        ours.close()
        execute(keep(Channel(theirs))["argv"])
    finally:
        os._exit(1)
