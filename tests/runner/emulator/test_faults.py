import ctypes
import platform
import signal
import sys

import numpy as np
import pytest

from gfxmatrix.plugin.kernels import DeviceError
from gfxmatrix.processes.commands import run_command

CULPRIT = r", in kernel touch<char>, block \(2, 0, 0\), thread \(37, 0, 0\)"


def access(library, buffer, index, write):
    library.call("access_bytes", buffer, index, write, library.empty(16, np.int8))


@pytest.mark.parametrize("write", [False, True], ids=["read", "write"])
@pytest.mark.parametrize("size", [16, 17, 1001, 4096, 2**33 + 3])
def test_the_last_byte_is_inside_and_the_next_is_not(wave64, size, write):
    buffer = wave64.empty(size, np.int8)
    access(wave64, buffer, size - 1, write)
    with pytest.raises(
        DeviceError, match=f"past the end of an allocation: offset {size} of {size} bytes{CULPRIT}"
    ):
        access(wave64, buffer, size, write)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs single-stepping")
def test_a_read_straight_after_the_last_item_is_reported(wave64):
    with pytest.raises(DeviceError, match="offset 40 of 40 bytes, in kernel serial_sum,"):
        wave64.call("off_by_one", wave64.zeros(10, np.float32), 10, wave64.zeros(1, np.float32))


def test_a_write_after_many_reads_of_the_last_item_is_reported(wave64):
    with pytest.raises(DeviceError, match=r"offset 20 of 20 bytes, .* thread \(200, 0, 0\)"):
        wave64.call("late_overrun", wave64.zeros(5, np.int32), 5)


def test_a_wrapped_32_bit_offset_is_reported(wave64):
    with pytest.raises(DeviceError, match=f"before the start of an allocation: offset {-(2**31)} of"):
        access(wave64, wave64.empty(2**32, np.int8), -(2**31), False)


def test_use_after_free_and_null_are_reported(load):
    library = load(64)
    buffer = library.empty(64, np.int8)
    stale = ctypes.c_void_p(buffer.pointer)
    buffer.free()
    with pytest.raises(DeviceError, match="access to a freed allocation"):
        access(library, stale, 0, False)
    with pytest.raises(DeviceError, match="which is in no allocation"):
        access(load(32), None, 0, False)


@pytest.mark.parametrize(
    ("how", "report"),
    [
        (1, r"not all threads reach the barrier at .*faults.hip:\d+: this one waits at .*faults.hip:\d+"),
        (2, "trap"),
        (3, r"trap: abort\(\) or a failed assertion"),
        pytest.param(
            4,
            "integer division by zero",
            marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="aarch64 gives 0"),
        ),
        (5, "stack overflow"),
    ],
    ids=["other barrier", "trap", "assert", "division", "recursion"],
)
def test_a_fault_names_its_thread_and_is_sticky(each_wave, how, report):
    out = each_wave.zeros(1, np.int32)
    assert each_wave.sticky_error() is None
    with pytest.raises(
        DeviceError, match=report + r", in kernel misbehave, block \(0, 0, 0\), thread \(70, 0, 0\)"
    ):
        each_wave.call("fault", how, out)
    assert "misbehave" in each_wave.sticky_error()
    with pytest.raises(DeviceError, match="misbehave"):
        out.numpy()


@pytest.mark.parametrize("how", [0, 8], ids=["a thread has returned", "waves at different barriers"])
def test_a_barrier_that_hardware_passes(each_wave, how):
    assert each_wave.call("fault", how, None) == 0


def test_a_write_past_dynamic_shared_memory_is_reported(wave64):
    with pytest.raises(DeviceError, match="past the end of dynamic shared memory: offset 16 of 16 bytes"):
        wave64.call("fault", 6, None)


@pytest.mark.parametrize("writer", [0, 100, 255])
def test_a_missing_barrier_reads_poison(each_wave, writer):
    out = each_wave.empty(512, np.int32)
    each_wave.call("broadcast", out, writer, True)
    assert set(out.numpy()) == {7}
    each_wave.call("broadcast", out, writer, False)
    assert set(out.numpy()) == {7, -1}


@pytest.mark.parametrize(
    ("configuration", "error"),
    [
        *((each, "Configuration") for each in [(0, 1, 0), (1, 0, 0), (1, 1025, 0), (2**31 - 1, 4, 0)]),
        ((1, 1, 65537), "Value"),
    ],
)
def test_an_impossible_launch_is_refused_and_not_sticky(wave64, configuration, error):
    with pytest.raises(DeviceError, match=f"hipErrorInvalid{error}"):
        wave64.call("launch", *configuration)
    assert wave64.call("launch", 1, 1024, 65536) == 0


def run_python(library, code):
    setup = f"from gfxmatrix.plugin.kernels import *\nkernels = KernelLibrary({str(library.path)!r})\n"
    return [sys.executable, "-c", setup + code]


def test_a_crash_in_host_code_is_still_a_crash(wave64):
    code = "kernels.call('launch', 1, 1, 0)\nctypes.string_at(8)"
    finished = run_command(run_python(wave64, code), timeout=60)
    assert finished.returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)


def test_a_spinning_kernel_has_left_its_name(wave64, tmp_path, monkeypatch):
    record = tmp_path / "last kernel"
    monkeypatch.setenv("GFXMATRIX_LAST_KERNEL", str(record))
    code = (
        "import signal; flag = ctypes.c_int(1)\n"
        "kernels.call('launch', 3, 1000, 0); signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)\n"
        "kernels.call('fault', 7, byref(flag))"
    )
    finished = run_command(run_python(wave64, code), timeout=60)
    assert finished.returncode in (-signal.SIGVTALRM, 128 + signal.SIGVTALRM)
    assert record.read_text().splitlines()[0] == "misbehave, grid (1, 1, 1), block (128, 1, 1)"
