import os
import sys
import threading

import pytest

from fake_gpus import fake_amd_gpus, fake_nvidia_gpus, fake_runtimes
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.devices.health import check_gpu


@pytest.fixture(params=["rocm", "cuda"])
def gpu(request, bare_host, setenv, tmp_path, tmp_path_factory):
    setenv(fake_amd_gpus(tmp_path, ["gfx90a"] * 2))
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"] * 2) | fake_runtimes(tmp_path_factory))
    return find_gpus(request.param).gpus[1]


def check(gpu, **options):
    return check_gpu(gpu, python=[sys.executable], env=os.environ, **options)


def test_a_working_gpu_passes(gpu, caplog):
    assert (check(gpu), caplog.text) == (None, "")


def test_a_gpu_that_returns_errors_is_lost(gpu, setenv):
    setenv({"FAKE_GPU_STATUS": "719"})
    first_call = "cuInit" if gpu.kind == "cuda" else "hipMalloc"
    assert check(gpu) == f"the device check exited with 3: {first_call} returned error 719"


def test_a_gpu_that_computes_nothing_is_lost(gpu, setenv):
    setenv({"FAKE_GPU_WRITES_NOTHING": "1"})
    assert check(gpu).endswith("the GPU wrote wrong values")


def test_a_full_gpu_is_not_called_lost(gpu, setenv, caplog):
    setenv({"FAKE_GPU_STATUS": "2"})
    assert check(gpu) is None
    assert f"{gpu.id} could not be checked" in caplog.text


def test_a_broken_interpreter_says_nothing_about_the_gpu(gpu, caplog):
    assert check_gpu(gpu, python=[sys.executable, "-c", "import no_ctypes"], env=os.environ) is None
    assert "No module named" in caplog.text


@pytest.mark.parametrize("gpu", ["rocm"], indirect=True)
class TestOwnCommand:
    def test_it_is_pinned_to_the_gpu(self, gpu):
        command = ["/bin/sh", "-c", "echo GPU $ROCR_VISIBLE_DEVICES is gone; exit 4"]
        assert check(gpu, command=command) == "the device check exited with 4: GPU 1 is gone"

    def test_a_hang_means_lost(self, gpu, setenv):
        setenv({"GFXMATRIX_PROBE_TIMEOUT": "0.2"})
        assert check(gpu, command=["/bin/sleep", "50"]) == "the device check gave no answer in 0.2 s"

    def test_a_missing_program_says_nothing_about_the_gpu(self, gpu, caplog):
        assert check(gpu, command=["no-such-check"]) is None
        assert "could not be checked" in caplog.text

    def test_a_cancelled_check_blames_nothing(self, gpu):
        cancel = threading.Event()
        cancel.set()
        assert check(gpu, command=["/bin/sleep", "50"], cancel=cancel) is None
