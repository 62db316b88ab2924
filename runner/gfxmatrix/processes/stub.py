"""What xdist starts in place of a worker: it gives the supervisor its pipes, and ends with the worker."""

import os
import sys

from gfxmatrix.contract.greetings import WorkerWanted
from gfxmatrix.contract.wire import packed
from gfxmatrix.processes.channel import Channel


def main() -> None:
    channel = Channel.connect(sys.argv[2])
    channel.send(packed(WorkerWanted(sys.argv[3:], os.getcwd(), dict(os.environ))), [0, 1])
    os.close(0)
    os.close(1)
    channel.receive()
    os._exit(0)
