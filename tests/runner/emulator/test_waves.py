import numpy as np
import pytest

from gfxmatrix.plugin.kernels import DeviceError


def per_thread(library, function, threads):
    out = library.empty(threads, np.uint64)
    library.call(function, out)
    return out.numpy().tolist()


@pytest.mark.parametrize(("operand", "divisor"), [(1, 1), (19, 1), (3, 4), (0, 2)])
def test_shuffles_stay_within_their_group(each_wave, operand, divisor):
    width = each_wave.wavefront // divisor
    out = each_wave.empty((4, 128), np.int32)
    each_wave.call("shuffles", out, operand, width)
    thread = np.arange(128)
    rank = thread % width
    expected = [
        thread - rank + operand,
        np.where(rank >= operand, thread - operand, thread),
        np.where(rank + operand < width, thread + operand, thread),
        thread ^ operand,
    ]
    np.testing.assert_array_equal(out.numpy(), expected)


def test_a_kernel_that_assumes_32_lanes_is_right_only_at_wave_32(load):
    assert per_thread(load(32), "assumes_32_lanes", 64) == [64] * 64
    assert per_thread(load(64), "assumes_32_lanes", 64) == [32] * 64


def test_votes_count_only_the_lanes_that_exist(each_wave):
    width = each_wave.wavefront
    full_waves = [35_000 + width + 200 * (thread >= width) for thread in range(64)]
    assert per_thread(each_wave, "votes", 70) == full_waves + [35_306] * 6


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("branch_then_all", lambda lane: 32 + (1200 if lane >= 20 else 0)),
        ("both_branches", lambda lane: 5 if lane < 5 else 7 if lane < 12 else 20),
        ("uneven_loop", lambda lane: 100 * (32 - lane) + 32),
        ("continue_in_loop", lambda lane: 9600 + (0 if lane % 4 else 24)),
        ("early_return", lambda lane: 32 + (0 if lane < 3 else 2900)),
        ("switch_cases", lambda lane: 2432 if lane % 4 else 832),
        ("masked", lambda lane: 7 if lane < 8 else 1 << 9),
        ("matching", lambda lane: sum(1 << other for other in range(lane % 4, lane, 4))),
        ("reducing", lambda lane: 28 if lane < 8 else 8),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lanes_diverge_and_rejoin_as_on_a_gpu(each_wave, function, expected):
    assert per_thread(each_wave, function, 32) == [expected(lane) for lane in range(32)]


def test_a_32_bit_full_mask_is_reported_at_wave_64(load):
    assert per_thread(load(32), "cuda_full_mask", 64) == [1] * 64
    with pytest.raises(DeviceError, match=r"mask 0xffffffff at .*waves.hip:\d+ leaves out lane 32 of 64"):
        per_thread(load(64), "cuda_full_mask", 64)
