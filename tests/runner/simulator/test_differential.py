"""A short run of tests/differential: each family that the oldest toolchain knows, each level, both waves."""

import pytest

from tests.differential import maths
from tests.differential.bench import Bench, Target
from tests.differential.comparison import Comparison
from tests.differential.programs import Program

TARGETS = [
    Target("gfx908", 64, "-O1"),
    Target("gfx90a", 64, "-O0"),
    Target("gfx942", 64, "-O3"),
    Target("gfx1030", 32, "-O2"),
    Target("gfx1100", 32, "-O3"),
    Target("gfx1100", 64, "-O1"),
]


@pytest.fixture(scope="module")
def comparison(simulator, tmp_path_factory):
    return Comparison(Bench(simulator.installed, tmp_path_factory.mktemp("differential")), Program(0, 8))


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_random_kernels_give_the_hosts_bits(comparison, target):
    assert comparison.differences(target) == []


def test_a_gpu_that_flushes_denormals_is_told_from_the_host(comparison):
    differences = comparison.differences(Target("gfx90a", 64, "-O1"), "-fgpu-flush-denormals-to-zero")
    assert differences
    assert "and on the host 0x" in differences[0]


def test_the_maths_library_keeps_within_its_limits(comparison):
    assert maths.differences(comparison.bench, Target("gfx90a", 64), seed=0) == []
