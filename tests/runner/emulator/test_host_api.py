import ctypes

import numpy as np
import psutil
import pytest

from gfxmatrix.plugin.kernels import DeviceError


@pytest.mark.parametrize("times", [0, 3])
def test_a_graph_runs_only_when_replayed(wave64, times):
    totals = wave64.zeros(2, np.int32)
    wave64.call("replay", totals, times)
    assert totals.numpy().tolist() == [11 * times] * 2


@pytest.mark.parametrize("how", [0, 1, 2], ids=["stream", "malloc", "device"])
def test_waiting_during_a_capture_invalidates_it(wave64, how):
    statuses = (ctypes.c_int * 2)()
    wave64.call("wait_during_capture", how, statuses)
    assert list(statuses) == [900, 901]


def test_managed_memory_events_and_properties(each_wave):
    assert each_wave.call("managed_memory_and_events", check=False) == 1000 + each_wave.wavefront


def test_a_copy_past_the_end_is_refused(wave64):
    buffer = wave64.empty(21, np.int8)
    assert wave64.call("copy_to", buffer, 21) == 0
    assert wave64.call("copy_to", buffer, 22, check=False) == 1
    with pytest.raises(DeviceError, match="copy_to: invalid argument"):
        wave64.call("copy_to", buffer, 22)


def test_fresh_memory_is_poison(wave64):
    assert np.isnan(wave64.empty((3, 5), np.float16).numpy()).all()


def test_a_huge_array_costs_only_what_is_touched(wave64):
    resident = psutil.Process().memory_info().rss
    huge = wave64.empty(2**33 + 1, np.int32)
    assert huge.read(2**32, 1).tolist() == [-1]
    huge.write([7], 2**31)
    huge.fill_bytes(1)
    huge.write([5, 6], 2**33 - 1)
    assert huge.read(2**31, 1).tolist() == [0x01010101]
    assert huge.read(2**33 - 2, 3).tolist() == [0x01010101, 5, 6]
    assert psutil.Process().memory_info().rss - resident < 100 << 20


def test_memory_is_counted_and_given_back(wave64):
    before, total = wave64.memory_info()
    wave64.empty(12345, np.int8)
    assert wave64.memory_info() == (before - 12345, total)
    kept = wave64.array_count
    wave64.empty(99, np.int8)
    wave64.release(keep=kept)
    assert wave64.memory_info() == (before - 12345, total)
    wave64.release()
    assert wave64.memory_info() == (before, total)


def test_running_out_of_memory_blames_only_that_call(wave64):
    with pytest.raises(DeviceError, match="out of memory"):
        wave64.empty(2**50, np.int8)
    assert wave64.call("launch", 1, 1, 0) == 0


@pytest.mark.parametrize("values", [np.arange(12).reshape(3, 4).T, np.zeros((0, 3)), np.float32(2)])
def test_arrays_keep_their_shape_and_values(wave64, values):
    np.testing.assert_array_equal(wave64.to_device(values).numpy(), values, strict=True)


def test_misuse_of_the_binding_is_explained(wave64):
    array = wave64.zeros(4, np.int32)
    with pytest.raises(IndexError, match="elements 3 to 5 are outside an array of 4"):
        array.write([1, 2], 3)
    with pytest.raises(TypeError, match="to_device"):
        wave64.call("copy_to", np.zeros(4), 4)
    with pytest.raises(AttributeError, match="no function 'absent'"):
        wave64.call("absent")
    array.free()
    with pytest.raises(ValueError, match="freed"):
        array.numpy()
