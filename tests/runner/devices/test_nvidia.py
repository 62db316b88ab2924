import pytest

from fake_gpus import fake_nvidia_gpus, fake_runtimes, nvidia_uuid, printing_tool
from gfxmatrix.devices.discovery import find_gpus, gpu_state, hide_gpus
from gfxmatrix.devices.masks import CUDA
from gfxmatrix.matrix.archs import parse_arch

pytestmark = pytest.mark.usefixtures("bare_host")

MIG_LIST = """\
GPU 0: A100 (UUID: GPU-aaaa)
  MIG 3g.20gb     Device  0: (UUID: MIG-1111)
  MIG 1g.5gb      Device  1: (UUID: MIG-2222)
GPU 1: A100 (UUID: GPU-bbbb)
"""


def ids():
    return [gpu.id for gpu in find_gpus("cuda").gpus]


def test_gpus_are_pinned_by_uuid(setenv, tmp_path):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90", "sm_120"]))
    first, second = find_gpus("cuda").gpus
    assert (first.arch.name, first.memory, first.driver) == ("sm_90", 80 << 30, "580.1")
    assert (second.arch.name, second.mask[CUDA]) == ("sm_120", nvidia_uuid(1))
    assert gpu_state(second) == "NVIDIA Fake sm_120: 1.5 of 80.0 GiB used, 100% busy"


@pytest.mark.parametrize(("wanted", "suits"), [("sm_90", True), ("sm_90a", True), ("sm_80", False)])
def test_only_its_own_capability_suits_a_gpu(setenv, tmp_path, wanted, suits):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"]))
    assert find_gpus("cuda").gpus[0].suits(parse_arch(wanted)) is suits


@pytest.mark.parametrize(("mask", "indices"), [("2,0", [2, 0]), ("GPU-1a", [1]), ("", []), ("0,7,1", [0])])
def test_an_inherited_mask_is_kept(setenv, tmp_path, mask, indices):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"] * 3) | {CUDA: mask})
    inventory = find_gpus("cuda")
    assert [gpu.id for gpu in inventory.gpus] == list(map(nvidia_uuid, indices))
    assert inventory.notes == (f"{3 - len(indices)} of 3 GPUs hidden by {CUDA}={mask!r}",)


def test_hidden_gpus_stay_hidden_from_a_nested_run(setenv, tmp_path):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_90"]) | hide_gpus())
    assert ids() == []


def test_only_the_driver_knows_the_order_of_unlike_gpus(setenv, tmp_path, tmp_path_factory):
    setenv(fake_nvidia_gpus(tmp_path, ["sm_75", "sm_90"]) | fake_runtimes(tmp_path_factory) | {CUDA: "0"})
    assert ids() == [nvidia_uuid(1)]
    setenv({"FAKE_GPU_STATUS": "999"})
    assert ids() == []
    assert "CUDA_DEVICE_ORDER=PCI_BUS_ID" in find_gpus("cuda").notes[0]
    setenv({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
    assert ids() == [nvidia_uuid(0)]


def test_mig_instances_take_the_place_of_their_card(setenv, tmp_path):
    rows = "GPU-aaaa, 8.0, 40960, 570.1, Enabled, A100\nGPU-bbbb, 8.0, 40960, 570.1, Disabled, A100\n"
    listing = f"[ \"$1\" != -L ] || {{ echo '{MIG_LIST}'; exit; }}"
    setenv(printing_tool(tmp_path, "nvidia-smi", rows, first=listing))
    assert [(gpu.id, gpu.name, gpu.memory) for gpu in find_gpus("cuda").gpus] == [
        ("MIG-1111", "A100 MIG 3g.20gb", 20 * 10**9),
        ("MIG-2222", "A100 MIG 1g.5gb", 5 * 10**9),
        ("GPU-bbbb", "A100", 40 << 30),
    ]
    setenv({CUDA: "MIG-2222"})
    assert ids() == ["MIG-2222"]


def test_one_sick_card_does_not_hide_the_others(setenv, tmp_path):
    output = (
        "Unable to determine the device handle for GPU0\nGPU-bbbb, 12.1, [N/A], 580.1, [N/A], GB10, rev 2\n"
    )
    setenv(printing_tool(tmp_path, "nvidia-smi", output, status=15))
    inventory = find_gpus("cuda")
    assert [(gpu.name, gpu.arch.name, gpu.memory) for gpu in inventory.gpus] == [
        ("GB10, rev 2", "sm_121", None)
    ]
    assert inventory.notes[0].startswith("nvidia-smi exited with 15: Unable to determine")
