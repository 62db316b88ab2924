"""See a spare through its import. If anything goes wrong there, the spare is just not used."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from gfxmatrix.contract import events, wire
from gfxmatrix.processes.channel import Channel, Message
from gfxmatrix.processes.child import wait_readable
from gfxmatrix.supervision.standby.process import Standby

_TICK = 0.05
_read_event = wire.unpacker(events.Event)


def bring_up(spare: Standby, listener: socket.socket, orders: events.Orders) -> None:
    """In the background, until `spare.is_ready`. Its `imported` is still that of the running worker."""
    threading.Thread(target=_serve, args=(spare, listener, orders), daemon=True).start()


def _serve(spare: Standby, listener: socket.socket, orders: events.Orders) -> None:
    give_up = time.monotonic() + 3 * spare.imported.seconds + 30
    listener.setblocking(False)
    link = None
    try:
        while not link and _has_time(spare, listener, give_up):
            with suppress(BlockingIOError):
                link = Channel(listener.accept()[0])
        if link:
            _await_collection(spare, link, orders, give_up)
    finally:
        listener.close()
        if not spare.link:
            spare.child.kill()
            if link:
                link.close()
        spare.is_ready.set()


def _await_collection(spare: Standby, link: Channel, orders: events.Orders, give_up: float) -> None:
    messages = _messages(spare, link, give_up)
    next(messages, None)  # its greeting
    link.close_files()
    link.send(wire.packed(orders))
    for event in map(_read_event, messages):
        if not isinstance(event, events.Imported):
            continue
        if event.tests is None:
            link.send(wire.packed(events.Stay(stays=False)))
            continue
        # With fewer tests, its import has failed for being the second on the GPU.
        if event.tests == spare.imported.tests and not event.ties.no_twin:
            spare.arrive(link, event._replace(seconds=spare.imported.seconds))
        return


def _messages(spare: Standby, link: Channel, give_up: float) -> Iterator[Message]:
    while not link.closed and _has_time(spare, link.connection, give_up):
        yield from link.drain()


def _has_time(spare: Standby, connection: socket.socket, give_up: float) -> bool:
    wait_readable([connection], _TICK)
    return spare.is_wanted and time.monotonic() < give_up and spare.child.poll() is None
