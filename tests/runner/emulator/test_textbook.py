"""Kernels written with no thought for the emulator."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special

from gfxmatrix.plugin.kernels import DeviceError
from gfxmatrix.toolchains.discovery import installed_toolchains
from real_toolchains import any_hip, gfxmatrix, name_of, needs, write_matrix

SOURCE = Path(__file__).parent / "fixtures" / "textbook.hip"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_tiled_matrix_product(each_wave, rng):
    a, b = rng.integers(-9, 9, (2, 37, 37)).astype(np.float32)
    c = each_wave.empty(a.shape, np.float32)
    each_wave.call("matmul", each_wave.to_device(a), each_wave.to_device(b), c, 37)
    np.testing.assert_array_equal(c.numpy(), a @ b)


def unrolled_sums(library, values, lanes):
    sums = library.empty(len(values), np.int32)
    library.call("unrolled_sum", library.to_device(values), sums, *values.shape, lanes)
    return sums.numpy().tolist()


@pytest.mark.parametrize(
    ("wavefront", "lanes", "right"), [(32, 32, True), (64, 32, True), (64, 64, True), (32, 64, False)]
)
def test_only_one_waves_lanes_are_in_step(load, rng, wavefront, lanes, right):
    values = rng.integers(1, 99, (4, 256), np.int32)
    assert (unrolled_sums(load(wavefront), values, lanes) == values.sum(1).tolist()) == right


def test_all_lanes_read_volatile_memory_before_any_writes(each_wave, rng):
    values = rng.integers(1, 99, each_wave.wavefront, np.int32)
    scanned = each_wave.to_device(values)
    each_wave.call("reversed_scan", scanned, values.size)
    np.testing.assert_array_equal(scanned.numpy(), values.cumsum()[::-1])


def test_a_block_past_the_launch_bounds_is_refused(wave64):
    with pytest.raises(DeviceError, match="hipErrorLaunchFailure"):
        unrolled_sums(wave64, np.ones((1, 512), np.int32), 32)


def test_softmax_in_half_pairs(each_wave, rng):
    values = rng.uniform(-2, 2, (3, 202)).astype(np.float16)
    rows = each_wave.to_device(values)
    each_wave.call("softmax", rows, *values.shape)
    np.testing.assert_allclose(rows.numpy(), special.softmax(values.astype(float), axis=1), rtol=2e-3)


def test_cooperative_groups(each_wave, rng):
    values = rng.integers(1, 99, (24, 16), np.int32)
    sums = each_wave.empty(24, np.int32)
    each_wave.call("tile_sums", each_wave.to_device(values), sums, 3)
    np.testing.assert_array_equal(sums.numpy(), values.sum(1))


def test_histogram_of_a_pitched_image(wave64, rng):
    pixels = rng.integers(0, 256, (41, 300), np.uint8)
    bins = wave64.empty(256, np.uint32)
    wave64.call("histogram", wave64.to_device(pixels), 300, 41, bins)
    np.testing.assert_array_equal(bins.numpy(), np.bincount(pixels.ravel(), minlength=256))


def test_functions_that_the_c_library_lacks(wave64):
    x = np.arange(-16, 17) / 16
    out = wave64.empty((x.size, 8), np.float32)
    wave64.call("special_functions", wave64.to_device(x.astype(np.float32)), out, x.size)
    functions = [
        special.erfinv(x),
        special.ndtr(x),
        np.sin(np.pi * x),
        np.cos(np.pi * x),
        special.ndtri(abs(x)),
    ]
    conversions = [np.floor(10 * x), np.maximum(np.rint(10 * x), 0), np.trunc(10 * x)]
    np.testing.assert_allclose(out.numpy().T, functions + conversions, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("arch", ["gfx90a", pytest.param("sm_90", marks=needs("nvcc"))])
def test_real_compilers_take_the_same_source(tmp_path, arch):
    installed = (
        any_hip() if arch == "gfx90a" else next(t for t in installed_toolchains(None) if t.kind == "cuda")
    )
    write_matrix(tmp_path, f'[build]\nsources = ["{SOURCE}"]', toolchains=[name_of(installed)], archs=[arch])
    built = gfxmatrix(tmp_path, "build", "--require", "toolchain")
    assert built.returncode == 0, built.stdout
