import json
import shutil

import pytest

from fake_gpus import fake_amd_gpus, printing_tool, write_properties
from gfxmatrix.devices import amd
from gfxmatrix.devices.amd_sources import read_kfd
from gfxmatrix.devices.discovery import find_gpus, gpu_state, hide_gpus
from gfxmatrix.devices.masks import CUDA, HIP, ROCR
from gfxmatrix.matrix.archs import parse_arch

pytestmark = pytest.mark.usefixtures("bare_host")

ROCMINFO = """\
Agent 1
  Name:                    Some CPU
  Device Type:             CPU
Agent 2
  Name:                    gfx1100
  Uuid:                    GPU-XX
  Marketing Name:          Radeon RX 7900 XTX
  Device Type:             GPU
      Segment:                 GLOBAL; FLAGS: COARSE GRAINED
      Size:                    25149440(0x17fc000) KB
      Name:                    amdgcn-amd-amdhsa--gfx1100
      Name:                    amdgcn-amd-amdhsa--gfx11-generic
Agent 3
  Name:                    gfx90a
  Uuid:                    GPU-00000000000000b7
  Marketing Name:
  Device Type:             GPU
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
"""


def processors():
    return [gpu.arch.processor for gpu in find_gpus("rocm").gpus]


def test_a_host_without_gpus_has_nothing_to_report():
    for kind in ("rocm", "cuda", "host"):
        inventory = find_gpus(kind)
        assert (inventory.gpus, inventory.notes) == ((), ())


def test_recorded_mi210_topology(recorded, setenv):
    setenv({"GFXMATRIX_KFD_TOPOLOGY": str(recorded / "kfd-mi210-x8")})
    gpus = find_gpus("rocm").gpus
    assert [gpu.arch.name for gpu in gpus] == ["gfx90a:sramecc+:xnack-"] * 8
    assert [gpu.render_minor for gpu in gpus] == list(range(128, 136))
    assert gpus[0].id == "GPU-00000000000003ea"
    assert len({gpu.id for gpu in gpus}) == 8


def test_recorded_rocminfo(recorded, setenv, tmp_path):
    setenv(printing_tool(tmp_path, "rocminfo", (recorded / "rocminfo-mi300x-x4.txt").read_text()))
    found = [(gpu.name, gpu.arch.name, gpu.memory) for gpu in find_gpus("rocm").gpus]
    assert found == [("AMD Instinct MI300X", "gfx942:sramecc+:xnack-", 201310208 * 1024)] * 4


def test_recorded_amd_smi(recorded, setenv, tmp_path):
    setenv(printing_tool(tmp_path, "amd-smi", (recorded / "amd-smi-static-asic-mi308x.txt").read_text()))
    assert [(gpu.name, gpu.arch.name) for gpu in find_gpus("rocm").gpus] == [("MI308X", "gfx942")]


def test_recorded_old_kernel_names_no_target(recorded, setenv):
    setenv({"GFXMATRIX_KFD_TOPOLOGY": str(recorded / "kfd-old-kernel")})
    inventory = find_gpus("rocm")
    assert inventory.gpus == ()
    assert ["install rocminfo" in note for note in inventory.notes] == [True, True]


def test_topology_gives_target_memory_and_order(setenv, tmp_path):
    many = ["gfx90a", "gfx1100", *["gfx942"] * 8, "gfx90c", "gfx1201"]  # node 10 comes after node 9
    setenv(fake_amd_gpus(tmp_path, many, memory=16 << 30))
    assert processors() == many
    first, second, *_ = find_gpus("rocm").gpus
    assert (first.arch.name, first.arch.wavefront, first.memory) == ("gfx90a:sramecc+:xnack-", 64, 16 << 30)
    assert (second.arch.name, second.arch.wavefront) == ("gfx1100", 32)


def test_an_old_kernel_names_no_target(setenv, tmp_path):
    write_properties(tmp_path / "kfd/nodes/1", simd_count=256, drm_render_minor=128)
    setenv({"GFXMATRIX_KFD_TOPOLOGY": str(tmp_path / "kfd")})
    inventory = find_gpus("rocm")
    assert (inventory.gpus, ["install rocminfo" in note for note in inventory.notes]) == ((), [True])


def test_an_old_kernel_leaves_it_to_rocminfo(setenv, tmp_path):
    write_properties(tmp_path / "kfd/nodes/1", simd_count=256, drm_render_minor=128)
    setenv({"GFXMATRIX_KFD_TOPOLOGY": str(tmp_path / "kfd"), **printing_tool(tmp_path, "rocminfo", ROCMINFO)})
    assert [(gpu.id, gpu.name, gpu.arch.name, gpu.memory) for gpu in find_gpus("rocm").gpus] == [
        ("amd-0", "Radeon RX 7900 XTX", "gfx1100", 25149440 * 1024),
        ("GPU-00000000000000b7", "AMD gfx90a", "gfx90a:sramecc+:xnack-", None),
    ]


def test_a_mask_is_not_applied_twice_to_rocminfo(setenv, tmp_path):
    setenv(printing_tool(tmp_path, "rocminfo", ROCMINFO, first=f'[ -z "${ROCR}" ] || exit 1') | {ROCR: "1"})
    assert processors() == ["gfx90a"]


@pytest.mark.parametrize("wrapped", [False, True])
def test_amd_smi_json_among_warnings(setenv, tmp_path, wrapped):
    gpus = [
        {"gpu": n, "asic": {"market_name": "MI355X", "target_graphics_version": "gfx950"}} for n in (0, 1)
    ]
    document = json.dumps({"gpu_data": gpus} if wrapped else gpus, indent=2)
    setenv(printing_tool(tmp_path, "amd-smi", f"[WARNING] not in the video group\n{document}\nbye\n"))
    assert processors() == ["gfx950", "gfx950"]


def test_amd_smi_is_not_trusted_to_order_unlike_gpus(setenv, tmp_path):
    gpus = [{"asic": {"target_graphics_version": target}} for target in ("gfx90a", "gfx942")]
    setenv(printing_tool(tmp_path, "amd-smi", json.dumps(gpus)))
    inventory = find_gpus("rocm")
    assert inventory.gpus == ()
    assert "install rocminfo" in inventory.notes[0]


@pytest.mark.parametrize("output", ["", "{}", "[1]", '{"gpu_data": null}', '[{"asic": "N/A"}]', "Agent 1\n"])
def test_a_tool_that_prints_nonsense_gives_no_gpu(setenv, tmp_path, output):
    setenv(printing_tool(tmp_path, "amd-smi", output) | printing_tool(tmp_path, "rocminfo", output))
    assert processors() == []


def test_the_pin_of_a_masked_gpu_names_that_gpu(setenv, tmp_path):
    setenv(fake_amd_gpus(tmp_path, ["gfx908", "gfx90a", "gfx942", "gfx950"]) | {ROCR: "3,1,2", HIP: "2,0"})
    inventory = find_gpus("rocm")
    assert [gpu.arch.processor for gpu in inventory.gpus] == ["gfx942", "gfx950"]
    assert inventory.notes == (f"2 of 4 GPUs hidden by {ROCR}='3,1,2' {HIP}='2,0'",)
    for gpu in inventory.gpus:
        setenv({name: value for name, value in gpu.mask.items() if value is not None})
        assert find_gpus("rocm").gpus == (gpu,)


def test_hidden_gpus_stay_hidden_from_a_nested_run(setenv, tmp_path):
    setenv(fake_amd_gpus(tmp_path, ["gfx90a"]) | hide_gpus())
    assert processors() == []
    assert set(hide_gpus()) == {ROCR, HIP, CUDA}


def test_partitions_that_share_a_uuid_are_told_apart(setenv, tmp_path):
    for node in (1, 2):
        properties = {"gfx_target_version": 90402, "unique_id": 7, "drm_render_minor": 127 + node}
        write_properties(tmp_path / f"kfd/nodes/{node}", simd_count=152, **properties)
    setenv({"GFXMATRIX_KFD_TOPOLOGY": str(tmp_path / "kfd")})
    assert [gpu.id for gpu in find_gpus("rocm").gpus] == ["amd-render128", "amd-render129"]


def test_a_gpu_that_cannot_be_opened_takes_no_index(tmp_path):
    fake_amd_gpus(tmp_path, ["gfx908", "gfx90a", "gfx942"])
    (tmp_path / "kfd/nodes/1/properties").unlink()  # what a device cgroup's denial looks like
    (tmp_path / "dev/dri").mkdir(parents=True)
    for name in ("kfd", "dri/renderD128", "dri/renderD130"):
        (tmp_path / "dev" / name).touch()
    notes = []
    assert [agent.render_minor for agent in read_kfd(tmp_path / "kfd", notes, tmp_path / "dev")] == [130]
    assert notes[0].startswith("2 AMD GPU node(s) cannot be opened")


@pytest.mark.parametrize(
    ("override", "processor", "note"),
    [("10.3.0", "gfx1030", "makes gfx1031 pass for gfx1030"), ("gfx1030", "gfx1031", "is ignored")],
)
def test_the_override_is_applied_and_disclosed(setenv, tmp_path, override, processor, note):
    setenv(fake_amd_gpus(tmp_path, ["gfx1031"]) | {"HSA_OVERRIDE_GFX_VERSION": override})
    assert processors() == [processor]
    assert note in find_gpus("rocm").notes[0]


@pytest.mark.parametrize(
    ("present", "xnack", "wanted", "suits"),
    [
        ("gfx90a", "0", "gfx90a", True),
        ("gfx90a", "0", "gfx90a:xnack-", True),
        ("gfx90a", "0", "gfx90a:xnack+", False),
        ("gfx90a", "1", "gfx90a:xnack+:sramecc+", True),
        ("gfx90a", "0", "gfx90a:sramecc-", False),
        ("gfx90a", "0", "gfx908", False),
        ("gfx90a", "0", "sm_90", False),
        ("gfx90a", "0", "gfx9-generic", False),
        ("gfx950", "0", "gfx9-4-generic", True),
        ("gfx1101", "0", "gfx11-generic", True),
        ("gfx1101", "0", "gfx1100", False),
    ],
)
def test_which_archs_a_gpu_suits(setenv, tmp_path, present, xnack, wanted, suits):
    setenv(fake_amd_gpus(tmp_path, [present]) | {"HSA_XNACK": xnack})
    assert find_gpus("rocm").gpus[0].suits(parse_arch(wanted)) is suits


def test_state_comes_from_the_drivers_files(monkeypatch, setenv, tmp_path):
    device = tmp_path / "drm/renderD128/device"
    device.mkdir(parents=True)
    files = {"product_name": "MI210", "mem_info_vram_used": 3 << 29, "mem_info_vram_total": 64 << 30}
    for name, value in (files | {"gpu_busy_percent": 97}).items():
        (device / name).write_text(f"{value}\n")
    monkeypatch.setattr(amd, "DRM", tmp_path / "drm")
    setenv(fake_amd_gpus(tmp_path, ["gfx90a"]))
    (gpu,) = find_gpus("rocm").gpus
    assert gpu_state(gpu) == "MI210: 1.5 of 64.0 GiB used, 97% busy"
    shutil.rmtree(device)
    assert gpu_state(gpu) == ""
