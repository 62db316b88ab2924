"""Runs the real command in a fork of a process that has imported it, which halves a small run's cost."""

import gc
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache

from gfxmatrix.processes.channel import Channel

_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG")


def can_serve(env):
    """A fork is too late for the variables that an interpreter reads as it starts."""

    def read_at_start(variables):
        return {name: value for name, value in variables.items() if name.startswith(_READ_AT_START)}

    has_means = sys.version_info >= (3, 11) and hasattr(os, "pidfd_open")  # conda's builds lack it
    return has_means and read_at_start(env) == read_at_start(_server()[1])


def run(arguments, cwd, env, timeout):
    """The exit code and the output."""
    ours, theirs = socket.socketpair()
    reader, writer = os.pipe()
    with theirs:
        _server()[0].send({}, [theirs.fileno()])
    channel = Channel(ours)
    channel.send({"arguments": arguments, "cwd": str(cwd), "env": env}, [writer])
    os.close(writer)
    give_up = time.monotonic() + timeout
    output = b""
    try:
        while select.select([reader], [], [], max(give_up - time.monotonic(), 0))[0]:
            if not (more := os.read(reader, 1 << 16)):
                return channel.receive()["returncode"], output.decode()
            output += more
        raise subprocess.TimeoutExpired(arguments, timeout, output)
    finally:
        os.close(reader)
        channel.close()


@cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs:
        # Pipes, since the interpreter remembers what kind of file its streams were.
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, **pipes)
    return Channel(ours), dict(os.environ), process


def _serve():
    """Returns only in a process that is to be the command, with its request's channel."""
    import gfxmatrix.frontends.cli
    import gfxmatrix.frontends.commands.run  # noqa: F401

    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = Channel(socket.socket(fileno=0))
    while requests.receive() is not None:
        channel = Channel(socket.socket(fileno=requests.files.pop(0)))
        if os.fork() == 0:
            requests.connection.detach()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return channel
        channel.close()
    os._exit(0)


def _watch(pid, channel):
    """A test that gives up closes the channel, which ends the command."""
    os.close(channel.files.pop())
    if channel in select.select([channel, os.pidfd_open(pid)], [], [])[0]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    channel.send({"returncode": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])})
    os._exit(0)


def _become_command(channel):
    request = channel.receive()
    if pid := os.fork():
        _watch(pid, channel)
    with open(os.devnull) as nothing:  # noqa: PTH123
        for target, file in enumerate((nothing.fileno(), *channel.files * 2)):
            os.dup2(file, target)
    channel.close()
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path.insert(0, request["cwd"])
    sys.argv[1:] = request["arguments"]
    runpy.run_module("gfxmatrix", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become_command(_serve())
