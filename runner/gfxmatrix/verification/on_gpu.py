"""The tests that run on the GPU, in the toolchain's own interpreter. They need only pytest."""

import ctypes
import hashlib
import os
import resource
from pathlib import Path

import pytest

from gfxmatrix.plugin.cell import RunningCell
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.verification import observations
from gfxmatrix.verification.observations import COMPARED, DEADLINE, SPIN_SECONDS, Computed, SeenDevice


def _results(kernels: KernelLibrary, kernel: str) -> list[int]:
    words = (ctypes.c_uint32 * kernels.symbol("result_words")())()
    kernels.call(f"run_{kernel}", words)
    return list(words)


def _run_a_kernel(kernels: KernelLibrary) -> None:
    wrong = sum(word != 3 * index + 1 for index, word in enumerate(_results(kernels, "multiply_add")))
    if wrong:
        pytest.fail(f"{wrong} of its results are wrong", pytrace=False)


def _save(cell: RunningCell, name: str, seen: SeenDevice | Computed) -> None:
    observations.save(Path(os.environ[observations.FOLDER_VARIABLE]), cell.name, name, seen)


class TestBasics:
    def test_kernel(self, kernels: KernelLibrary) -> None:
        _run_a_kernel(kernels)

    def test_device(self, kernels: KernelLibrary, gfx_cell: RunningCell) -> None:
        count, slot = ctypes.c_int(), ctypes.c_int()
        arch, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        kernels.call("describe_device", ctypes.byref(count), arch, uuid, ctypes.byref(slot))
        _save(gfx_cell, "device", SeenDevice(count.value, arch.value.decode(), uuid.raw.hex(), slot.value))


class TestCompared:
    @pytest.mark.parametrize("kernel", COMPARED)
    def test_computes(self, kernels: KernelLibrary, gfx_cell: RunningCell, kernel: str) -> None:
        library = hashlib.sha256(kernels.path.read_bytes()).hexdigest()
        _save(gfx_cell, kernel, Computed(library, _results(kernels, kernel)))


class TestTroubles:
    """The fault and the hang are meant to end their processes."""

    def test_fault(self, kernels: KernelLibrary) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold all of the GPU's memory.
        _run_a_kernel(kernels)
        kernels.call("fault")

    def test_after_fault(self, kernels: KernelLibrary) -> None:
        kernels.call("spin_for", 10)  # It does end by itself.
        _run_a_kernel(kernels)

    @pytest.mark.timeout(DEADLINE)
    def test_hang(self, kernels: KernelLibrary) -> None:
        kernels.call("spin_for", SPIN_SECONDS * 1000)

    def test_after_hang(self, kernels: KernelLibrary) -> None:
        _run_a_kernel(kernels)
