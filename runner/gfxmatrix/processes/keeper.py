"""The parent of every process that the runner starts.

A keeper forks one child and adopts all its orphans. It ends the whole tree when the child exits, when
its owner asks, or when its channel to the owner closes, which is how a SIGKILL of the runner reaches it.

Owner to keeper: a request (argv, cwd, env, with stdin, stdout and stderr as files), then any number of
`{"signal": N}`. Keeper to owner: `{"pid": ...}`, then `{"returncode": ..., "leaked": [...]}`.
"""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from gfxmatrix.processes import tree
from gfxmatrix.processes.channel import Channel, Message

_ORPHAN_GRACE = 0.4
"""Helpers such as multiprocessing's resource tracker leave by themselves just after their parent."""
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def keep(channel: Channel) -> Message:
    """Serve one request. Returns it in the child, which is set up to run it; the keeper never returns."""
    request = channel.receive()
    if request is None:
        os._exit(0)
    tree.adopt_orphans()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if (pid := os.fork()) == 0:
        _become_child(request, channel)
        return request
    for file in channel.take_files():
        os.close(file)
    try:
        _watch(pid, channel)
    finally:
        tree.kill_descendants({})
        os._exit(0)


def execute(argv: list[str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        _give_up(argv[0], error)


def _give_up(path: str, error: OSError) -> NoReturn:
    os.write(2, os.fsencode(f"{path}: {error.strerror}\n"))
    os._exit(127)


def _become_child(request: Message, channel: Channel) -> None:
    tree.die_with_parent()
    if not request.get("foreground"):
        os.setsid()
    for target, file in enumerate(channel.files):
        os.dup2(file, target)
    channel.close()
    if request["replace_env"]:
        os.environ.clear()
    for name, value in request["env"].items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    try:
        os.chdir(request["cwd"])
    except OSError as error:
        _give_up(request["cwd"], error)


def _watch(pid: int, channel: Channel) -> None:
    wakeup, waker = socket.socketpair()
    waker.setblocking(False)
    os.dup(wakeup.fileno())  # both ends stay open to the last, since a signal may come at any time
    signal.set_wakeup_fd(waker.detach(), warn_on_full_buffer=False)
    # A CI system signals every process of a cancelled job; the owner decides what then happens.
    for number in (signal.SIGCHLD, *STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    channel.send({"pid": pid, "namespace": os.readlink("/proc/self/ns/pid")})

    statuses: dict[int, int] = {}
    while tree.reap_children(statuses) and pid not in statuses:
        signals = [message["signal"] for message in channel.drain()]
        if channel.closed:
            return
        for number in signals:
            with suppress(ProcessLookupError):
                tree.send_signal(pid, number)
        if signal.SIGKILL in signals:
            _wait(lambda: pid in statuses, statuses, seconds=5)
            break
        if wakeup in select.select([channel.connection, wakeup], [], [])[0]:
            wakeup.recv(4096)

    leaked = []
    if not _wait(lambda: False, statuses, seconds=_ORPHAN_GRACE):
        orphans = [each for each in tree.descendants(os.getpid()) if each.parent == os.getpid()]
        leaked = [[each.born, each.pid, tree.command_line(each.pid)] for each in orphans if each.pid != pid]
    tree.kill_descendants(statuses)
    channel.send({"returncode": statuses.get(pid, -signal.SIGKILL), "leaked": leaked})


def _wait(done: Callable[[], bool], statuses: dict[int, int], seconds: float) -> bool:
    """Reap children until `done` or until none is left; False if time ran out first."""
    give_up = time.monotonic() + seconds
    while tree.reap_children(statuses) and not done():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.005)
    return True


def main() -> None:
    execute(keep(Channel(socket.socket(fileno=int(sys.argv[1]))))["argv"])
