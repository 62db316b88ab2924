"""Captured output, cut to its head and tail."""

import ctypes
import os
from contextlib import suppress

KEPT_AT_EACH_END = 8 * 1024
_LARGEST_ON_DISK = 64 << 20
_PUNCH_HOLE_KEEP_SIZE = 3


def safe_text(text: str) -> str:
    """Capped, and free of the lone surrogates that no encoder takes."""
    if len(text) > 3 * KEPT_AT_EACH_END:
        text = text[:KEPT_AT_EACH_END] + _gap(len(text) - 2 * KEPT_AT_EACH_END) + text[-KEPT_AT_EACH_END:]
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def head_and_tail(file: int, each_end: int = KEPT_AT_EACH_END) -> bytes:
    size = os.fstat(file).st_size
    if size <= 2 * each_end:
        return os.pread(file, size, 0)
    gap = _gap(size - 2 * each_end).encode()
    return os.pread(file, each_end, 0) + gap + os.pread(file, each_end, size - each_end)


def read_text(file: int, each_end: int = KEPT_AT_EACH_END) -> str:
    with suppress(OSError):
        return head_and_tail(file, each_end).decode(errors="backslashreplace")
    return ""


def drop_middle(file: int) -> None:
    """Give back the disk space of a file that its writer is flooding."""
    status = os.fstat(file)
    if status.st_blocks * 512 > _LARGEST_ON_DISK:
        margin = 1 << 20
        span = ctypes.c_int64(margin), ctypes.c_int64(status.st_size - 2 * margin)
        ctypes.CDLL(None).fallocate(file, _PUNCH_HOLE_KEEP_SIZE, *span)


def _gap(size: int) -> str:
    return f"\n[... {size:,} bytes left out ...]\n"
