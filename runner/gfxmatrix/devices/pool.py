"""Leases of GPUs, exclusive among this run's threads and among all runs on the host.

A lease is a `flock` on a file named after the GPU. The kernel drops it when its holder dies.
"""

import fcntl
import os
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.waiting import PlaceInLine
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.archs import Arch

# Not TMPDIR: every user and job of the host must agree on it.
DEFAULT_LOCK_FOLDER = "/tmp/gfxmatrix-locks"
_POLL_SECONDS = 0.1


class DevicePool:
    def __init__(self, gpus: Iterable[Gpu]) -> None:
        """One GPU may be given twice, as cells with other variables see it. Its id is what is leased."""
        self._healthy = list(gpus)
        self._unchecked = {gpu.id for gpu in self._healthy}
        self._locks: dict[str, int] = {}
        self._changed = threading.Condition()
        self._folder = Path(os.environ.get("GFXMATRIX_LOCK_DIR") or DEFAULT_LOCK_FOLDER)

    def count(self, arch: Arch, among: Collection[Gpu] | None = None) -> int:
        """How many GPUs suit `arch` and are not lost, leased or not."""
        with self._changed:
            return len({gpu.id for gpu in self._suitable(arch, among)})

    def acquire(
        self,
        arch: Arch,
        most: int,
        *,
        cancel: threading.Event,
        on_wait: Callable[[], None],
        among: Collection[Gpu] | None = None,
        together: int = 1,
    ) -> list[Gpu]:
        """Wait until `together` suitable GPUs are free, and lease as many such groups as fit in `most`.

        `on_wait` is called once, if there is a wait. Empty when cancelled, or when too few are left.
        """
        waiting, place = False, PlaceInLine(self._folder)
        try:
            while not cancel.is_set() and self.count(arch, among) >= together:
                with self._changed:
                    suitable, spoken_for = self._suitable(arch, among), place.wanted_by_earlier()
                    open_to_it = [gpu for gpu in suitable if _file_name(gpu) not in spoken_for]
                    if taken := self._take(open_to_it, max(most, together), together):
                        return taken
                    place.wait_for(map(_file_name, suitable))
                    if waiting:
                        self._changed.wait(_POLL_SECONDS)  # another run's release sends no signal
                if not waiting:
                    waiting = True
                    on_wait()
            return []
        finally:
            place.leave()

    def release(self, gpus: Iterable[Gpu]) -> None:
        with self._changed:
            for gpu in gpus:
                if gpu.id in self._locks:
                    os.close(self._locks.pop(gpu.id))
            self._changed.notify_all()

    def claim_first_check(self, gpu: Gpu) -> bool:
        """True once for each GPU. Only its holder may ask."""
        with self._changed:
            is_first = gpu.id in self._unchecked
            self._unchecked.discard(gpu.id)
            return is_first

    def mark_lost(self, gpu: Gpu) -> None:
        """Never lease it again in this run. Its holder still releases it."""
        with self._changed:
            self._healthy = [each for each in self._healthy if each.id != gpu.id]
            self._changed.notify_all()

    def _suitable(self, arch: Arch, among: Collection[Gpu] | None) -> list[Gpu]:
        return [gpu for gpu in self._healthy if gpu.suits(arch) and (among is None or gpu in among)]

    def _take(self, suitable: Iterable[Gpu], most: int, together: int) -> list[Gpu]:
        taken: list[Gpu] = []
        for gpu in suitable:
            if len(taken) < most and gpu.id not in self._locks and self._lock(gpu):
                taken.append(gpu)
        while len(taken) % together:
            os.close(self._locks.pop(taken.pop().id))
        return taken

    def _lock(self, gpu: Gpu) -> bool:
        try:
            descriptor = _open_shared(self._folder / f"{_file_name(gpu)}.lock")
        except OSError as error:
            raise UnavailableError(
                f"cannot lease a GPU through {self._folder}: {error.strerror}. "
                "Set GFXMATRIX_LOCK_DIR to a folder that all users of this host can write."
            ) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        self._locks[gpu.id] = descriptor
        return True


def _file_name(gpu: Gpu) -> str:
    return quote(gpu.id, safe="")


def _open_shared(path: Path) -> int:
    """Open a file that any user may have made. In a sticky folder, O_CREAT on another's file is refused."""
    with suppress(FileExistsError):
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o1777)
    if path.parent == Path(DEFAULT_LOCK_FOLDER):  # Docker makes the folder of a volume for root alone.
        with suppress(OSError):
            folder = os.open(path.parent, os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                os.fchmod(folder, 0o1777)
            finally:
                os.close(folder)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(descriptor, 0o444)
    return descriptor
