"""JSON messages, one a line, over a Unix socket that can also carry open files."""

import json
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from gfxmatrix.contract.wire import to_json

Message = dict[str, Any]


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.files: list[int] = []
        """Descriptors that came with messages. Whoever takes one closes it."""
        self.closed = False
        self._partial: list[bytes] = []
        self._unread: list[Message] = []

    @classmethod
    def connect(cls, path: str) -> "Channel":
        connection = socket.socket(socket.AF_UNIX)
        with _short_path(path) as address:
            connection.connect(address)
        return cls(connection)

    def fileno(self) -> int:
        return self.connection.fileno()

    def send(self, message: Message, files: Sequence[int] = ()) -> None:
        """A peer that is gone is noticed when reading, so sending to it is no error."""
        line = f"{to_json(message)}\n".encode()
        with suppress(BrokenPipeError, ConnectionResetError):
            if files:
                line = line[socket.send_fds(self.connection, [line], files) :]
            self.connection.sendall(line)

    def receive(self) -> Message | None:
        """Wait for the next message; None once the peer is gone."""
        while not self._unread and not self.closed:
            self._read(0)
        return self._unread.pop(0) if self._unread else None

    def drain(self) -> list[Message]:
        """Every message that has arrived, without waiting."""
        with suppress(BlockingIOError):
            while not self.closed:
                self._read(socket.MSG_DONTWAIT)
        messages, self._unread = self._unread, []
        return messages

    def take_files(self) -> list[int]:
        files, self.files = self.files, []
        return files

    def close(self) -> None:
        self.closed = True
        self.connection.close()
        self.close_files()

    def close_files(self) -> None:
        for file in self.take_files():
            os.close(file)

    def _read(self, flags: int) -> None:
        try:
            data, ancillary, _, _ = self.connection.recvmsg(
                1 << 16, socket.CMSG_SPACE(64), flags | socket.MSG_CMSG_CLOEXEC
            )
        except ConnectionResetError:
            data, ancillary = b"", []
        for _, _, packed in ancillary:
            self.files.extend(memoryview(packed).cast("i"))
        self.closed = not data
        self._partial.append(data)
        if b"\n" in data:
            *lines, rest = b"".join(self._partial).split(b"\n")
            self._partial = [rest]
            self._unread.extend(json.loads(b"[" + b",".join(lines) + b"]"))


def listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with _short_path(path) as address:
        listener.bind(address)
    listener.listen(256)
    return listener


@contextmanager
def _short_path(path: str) -> Iterator[str]:
    """A socket's address holds 107 bytes, which a CI job's TMPDIR can exceed."""
    folder, name = os.path.split(path)
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)
