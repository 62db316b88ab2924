"""The events that a binary sends for --gtest_stream_result_to. No listener of the binary's can mute them."""

import socket
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

_CASE_ENDS = b"event=TestEnd&"
_CHUNK = 1 << 16
_MOST_AT_ONCE = 1 << 20


class Stream:
    def __init__(self) -> None:
        """OSError where the machine has no loopback interface."""
        self._server = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self._server.setblocking(False)
        self.port: int = self._server.getsockname()[1]
        self.ends_ahead = 0
        """How many cases have ended in the lines that are still to be taken."""
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._first: socket.socket | None = None
        # Later ones are a death test's child or another MPI rank. Refused, those would abort.
        self._connections: list[socket.socket] = []

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def files(self) -> list[int]:
        return [each.fileno() for each in (self._server, *self._connections)]

    def take(self) -> str:
        line = self._lines.popleft()
        self.ends_ahead -= line.startswith(_CASE_ENDS)
        return line.decode(errors="replace")

    def ahead(self) -> Iterator[bytes]:
        return iter(self._lines)

    def put_back(self, line: str) -> None:
        self._lines.appendleft(line.encode())

    def receive(self) -> None:
        """Whatever has come, without waiting."""
        with suppress(BlockingIOError):
            while True:
                self._connections.append(self._server.accept()[0])
                self._first = self._first or self._connections[0]
        for connection in list(self._connections):
            data = self._drain(connection)
            if connection is self._first:
                *whole, self._partial = (self._partial + data).split(b"\n")
                self._lines.extend(whole)
                self.ends_ahead += sum(line.startswith(_CASE_ENDS) for line in whole)

    def close(self) -> None:
        for each in (self._server, *self._connections):
            each.close()

    def _drain(self, connection: socket.socket) -> bytes:
        data = b""
        with suppress(BlockingIOError):
            while len(data) < _MOST_AT_ONCE:
                if not (chunk := connection.recv(_CHUNK, socket.MSG_DONTWAIT)):
                    self._connections.remove(connection)
                    connection.close()
                    break
                data += chunk
        return data
