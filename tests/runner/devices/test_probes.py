import subprocess
import sys

import psutil
import pytest

from fake_gpus import fake_nvidia_gpus, fake_tool, printing_tool
from gfxmatrix.devices.discovery import find_gpus, gpu_state
from gfxmatrix.errors import UsageError

pytestmark = pytest.mark.usefixtures("bare_host")


def stuck_tool(folder, name):
    """It ignores SIGTERM, and leaves its process id in `folder`."""
    return fake_tool(folder, name, f"#!/bin/sh\ntrap '' TERM\necho $$ > '{folder}/pid'\nexec /bin/sleep 50\n")


@pytest.mark.parametrize(("kind", "tool"), [("cuda", "nvidia-smi"), ("rocm", "rocminfo")])
def test_a_probe_that_hangs_is_ended_and_reported(setenv, tmp_path, kind, tool):
    setenv(stuck_tool(tmp_path, tool) | {"GFXMATRIX_PROBE_TIMEOUT": "1.5"})
    inventory = find_gpus(kind)
    assert inventory.gpus == ()
    assert inventory.notes == (f"{tool} gave no answer in 1.5 s: the GPU driver may be stuck",)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_the_state_of_a_stuck_gpu_is_unknown(setenv, tmp_path):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"]))
    (gpu,) = find_gpus("cuda").gpus
    stuck_tool(tmp_path, "nvidia-smi")
    assert gpu_state(gpu) == ""


def test_a_tool_is_found_in_rocm_path_and_its_failure_quoted(setenv, tmp_path):
    printing_tool(tmp_path, "rocminfo", "ROCk module is NOT loaded\n", status=1)
    setenv({"ROCM_PATH": str(tmp_path)})
    assert find_gpus("rocm").notes == ("rocminfo exited with 1: ROCk module is NOT loaded",)


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan"])
def test_a_bad_probe_timeout_is_a_usage_error(setenv, tmp_path, text):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"]) | {"GFXMATRIX_PROBE_TIMEOUT": text})
    with pytest.raises(UsageError, match="GFXMATRIX_PROBE_TIMEOUT"):
        find_gpus("cuda")


def test_discovery_loads_no_runtime(setenv, tmp_path):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"]))
    script = (
        "from gfxmatrix.devices.discovery import find_gpus; import gfxmatrix.devices.health;"
        "print(len(find_gpus('cuda').gpus + find_gpus('rocm').gpus), open('/proc/self/maps').read())"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.startswith("1 ")
    assert not [name for name in ("libcuda", "libnvidia", "libamdhip", "libhsa", "torch") if name in output]
