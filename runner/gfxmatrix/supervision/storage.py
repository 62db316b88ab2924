"""A full temporary folder breaks pytest's capture of output, and so fails tests that are not at fault."""

import errno
import os
from pathlib import Path

_SAYS_FULL = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT)))
_FULL = 64 << 10
_NEARLY_FULL = 64 << 20
"""pytest empties its capture files after each phase, so the write that failed may have left this much."""


def blames_storage(text: str) -> bool:
    return any(words in text for words in _SAYS_FULL)


def is_full(folder: Path, *, write_failed: bool) -> bool:
    try:
        status = os.statvfs(folder)
    except OSError:
        return False
    # Some file systems count neither blocks nor files.
    no_room = status.f_blocks and status.f_bavail * status.f_frsize < (
        _NEARLY_FULL if write_failed else _FULL
    )
    return bool(no_room or (status.f_files and not status.f_favail))
