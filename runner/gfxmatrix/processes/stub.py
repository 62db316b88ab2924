"""What xdist starts in place of a worker: it gives the supervisor its pipes, and ends with the worker."""

import os
import sys

from gfxmatrix.processes.channel import Channel


def main() -> None:
    channel = Channel.connect(sys.argv[2])
    channel.send(
        {"event": "spawn", "argv": sys.argv[3:], "cwd": os.getcwd(), "env": dict(os.environ)}, [0, 1]
    )
    os.close(0)
    os.close(1)
    channel.receive()
    os._exit(0)
