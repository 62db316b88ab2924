"""Several simulated devices in a cell, and memory that a test keeps on one of them."""

from gfxmatrix.simulator.runtime import runtime_for
from real_toolchains import any_hip, name_of, write_matrix

TESTS = """
import ctypes, pytest
hip = ctypes.CDLL(None)

def count():
    found = ctypes.c_int()
    hip.hipGetDeviceCount(ctypes.byref(found))
    return found.value

def take(device, gib):
    assert hip.hipSetDevice(device) == 0
    assert hip.hipMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(gib << 30)) == 0
    hip.hipSetDevice(0)

def test_plain(): assert count() == 1
def test_unchanged():
    if count() < 2: pytest.skip("only one GPU detected")
@pytest.mark.gfx_resources(gpus=2)
def test_keeps(): take(1, 60)
@pytest.mark.gfx_resources(gpus=2)
def test_next(): take(1, 10)
@pytest.mark.gfx_resources(gpus=17)
def test_too_many(): pass
"""


def test_each_test_has_the_devices_and_the_room_that_it_needs(project):
    runtime_for(installed := any_hip())  # Its first build may take longer than a run is given.
    settings = '[run]\nwithout_gpu = "simulate"\n[suites.unit]\npytest = ["test_a.py"]'
    project.write("test_a.py", TESTS)
    write_matrix(project.root, settings, toolchains=[name_of(installed)], archs=["gfx90a"])

    run = project.run()

    assert {name: (test["outcome"], test.get("gpus", 1)) for name, test in run.tests().items()} == {
        "test_plain": ("passed", 1),
        "test_unchanged": ("passed", 2),
        "test_keeps": ("passed", 2),
        "test_next": ("passed", 2),
        "test_too_many": ("skipped", 1),
    }
    assert run.problems() == [("leak", "test_a.py::test_keeps"), ("too_few_gpus", "unit")]
    assert "left 60.0 GiB of GPU 1's 64.0 GiB allocated" in run.output
