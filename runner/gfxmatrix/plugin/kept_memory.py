"""GPU memory that tests leave allocated, and that the next test would lack.

It does not count if a cache gives it back, or while a fixture that outlives a test holds it.
"""

import gc
import sys
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.contract.events import MemoryKept
from gfxmatrix.contract.places import Place
from gfxmatrix.plugin.cell import RunningCell
from gfxmatrix.plugin.gpu_runtimes import Memory, Runtime, started_runtime, started_simulator
from gfxmatrix.plugin.link import Link

_CONTEXT_AND_LIBRARIES = 2 << 30
_POOL_OWNERS = ("jaxlib", "tensorflow")
"""They take most of the GPU when first used, and every later test draws on that."""


@dataclass
class _Account:
    """Of one device, in bytes."""

    granted: int
    """To other processes, to imports and to fixtures."""
    last_used: int
    most_by_a_test: int = 0
    that_test: str = ""


class KeptMemory:
    def __init__(self, runtime: Callable[[], Runtime | None], link: Link, share: float) -> None:
        """Tests may keep `share` of the memory that is not granted."""
        self._runtime = runtime
        self._link = link
        self._accounts: list[_Account] = []
        self._share = share
        self._in_fixture = False

    def pytest_collection_finish(self) -> None:
        """A process that was forked during collection has had new orders since."""
        self._accounts = [_Account(used, used) for used in self._link.orders.others_memory]
        for device, memory in self._read().items():
            self._accounts[device] = _Account(memory.used, memory.used)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[object]", request: Any
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function" or self._in_fixture:
            return (yield)
        before, self._in_fixture = self._without_caches(), True
        try:
            value = yield
        finally:
            self._in_fixture = False
        taken = {
            device: max(memory.used - before.get(device, self._accounts[device].last_used), 0)
            for device, memory in self._read().items()
        }
        self._grant(taken, 1)
        if fixturedef.scope != "session":
            request.addfinalizer(lambda: self._grant(taken, -1))
        return value

    def after(self, test_id: str, next_needs: int) -> MemoryKept | None:
        """`next_needs` is the device memory that the next test has declared."""
        found = self._read()
        for give_back in (_empty_caches, _collect_garbage):
            if any(self._is_notable(self._accounts[at], memory, next_needs) for at, memory in found.items()):
                give_back()
                found = self._read()
        kept = None
        for device, memory in found.items():
            account = self._accounts[device]
            if (growth := memory.used - account.last_used) > account.most_by_a_test:
                account.most_by_a_test, account.that_test = growth, test_id
            account.last_used, account.granted = memory.used, min(account.granted, memory.used)
            if (in_all := memory.used - account.granted) > self._limit(account, memory, next_needs):
                by_test = min(account.most_by_a_test or in_all, in_all)
                kept = MemoryKept(account.that_test or test_id, device, by_test, in_all, *memory)
            elif in_all < account.most_by_a_test / 2:  # That has been freed since.
                account.most_by_a_test, account.that_test = 0, ""
        return kept

    def _limit(self, account: _Account, memory: Memory, next_needs: int) -> float:
        room = memory.total - account.granted
        limit = max(room * self._share, min(_CONTEXT_AND_LIBRARIES, room * 0.9))
        return min(limit, max(room - next_needs, _CONTEXT_AND_LIBRARIES)) if next_needs <= room else limit

    def _is_notable(self, account: _Account, memory: Memory, next_needs: int) -> bool:
        """A large step counts too: if it is only cached, it must not be taken for the cause later."""
        limit = self._limit(account, memory, next_needs)
        return memory.used - account.granted > limit or memory.used - account.last_used > limit / 4

    def _without_caches(self) -> dict[int, int]:
        """A fixture that is served from a cache would seem to take nothing."""
        found = self._read()
        if any(each.used - self._accounts[at].granted > _CONTEXT_AND_LIBRARIES for at, each in found.items()):
            _empty_caches()
            found = self._read()
        return {device: memory.used for device, memory in found.items()}

    def _grant(self, taken: dict[int, int], sign: int) -> None:
        for device, size in taken.items():
            account = self._accounts[device]
            account.granted = max(account.granted + sign * size, 0)
            account.last_used = max(account.last_used + sign * size, 0)

    def _read(self) -> dict[int, Memory]:
        if any(name in sys.modules for name in _POOL_OWNERS):
            return {}
        if not (runtime := self._runtime()):
            return {}
        devices = runtime.each_device(len(self._accounts))
        return {device: memory for device in devices if (memory := runtime.memory())}


def watch_memory(cell: RunningCell, suite: SuiteDescription | None, link: Link) -> KeptMemory | None:
    if not suite or suite.kind.is_foreign or suite.kept_gpu_memory == 1:
        return None
    runtimes = {
        Place.DEVICE: partial(started_runtime, cell.vendor),
        Place.SIMULATOR: partial(started_simulator),
    }
    runtime = runtimes.get(cell.ran_on)
    return KeptMemory(runtime, link, suite.kept_gpu_memory) if runtime else None


def share_in_use(cell: RunningCell, gpus: int) -> float:
    """Of the fullest of its GPUs, once this process has freed what it can. 0 if it has started no runtime."""
    if not (runtime := cell.ran_on is Place.DEVICE and started_runtime(cell.vendor)):
        return 0
    _empty_caches()
    found = [runtime.memory() for _ in runtime.each_device(gpus)]
    return max((each.used / each.total for each in found if each), default=0)


def _empty_caches() -> None:
    if (torch_cuda := sys.modules.get("torch.cuda")) and torch_cuda.is_initialized():
        torch_cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


def _collect_garbage() -> None:
    # pytest keeps the last failure for a debugger, and with it the variables of all its frames.
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    gc.collect()
    _empty_caches()
