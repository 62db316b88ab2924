import pytest

from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.selection import select_cells

TIERS = """
[run]
tier = "quick"
[tiers.quick]
cells = ["ROCm7.0-*-half", "host-fp32"]
suites = ["dense"]
includes = ["nightly"]
[tiers.nightly]
match = { wavefront = 64, dtype = "fp32" }
includes = ["quick"]
[tiers.stress]
includes = ["nightly"]
"""


def chosen(matrix, *names, tier=None):
    return [cell.name for cell in select_cells(matrix, names, tier)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["rocm65-fp16"], ["rocm65-gfx90a-fp16", "rocm65-gfx1100-fp16"]),
        (["ROCm-6.5-half"], ["rocm65-gfx90a-fp16", "rocm65-gfx1100-fp16"]),
        (["rocm6.?-gfx90a-bf16"], ["rocm64-gfx90a-bf16", "rocm65-gfx90a-bf16"]),
        (["*-sm_9*-float"], ["cuda130-sm90-fp32"]),
        (["host-fp32", "cuda130-fp16", "host-cpu-fp32"], ["cuda130-sm90-fp16", "host-cpu-fp32"]),
    ],
)
def test_names_groups_and_globs(load, names, expected):
    assert chosen(load(), *names) == expected


def test_an_extra_axis_extends_the_name_but_not_the_group(load):
    matrix = load("[matrix.axes]\nos = ['RHEL9', 'ubuntu-22.04']\nmode = ['double']")
    assert chosen(matrix, "host-fp16") == ["host-cpu-fp16-rhel9-double", "host-cpu-fp16-ubuntu-22.04-double"]
    assert chosen(matrix, "host-*-fp16-rhel9-double") == ["host-cpu-fp16-rhel9-double"]


def test_the_default_tier_chooses_only_when_no_name_does(load):
    matrix = load(TIERS)
    assert chosen(matrix) == ["rocm70-gfx90a-fp16", "rocm70-gfx1100-fp16", "host-cpu-fp32"]
    assert chosen(matrix, "cuda130-bf16") == ["cuda130-sm90-bf16"]
    assert chosen(matrix, "rocm6*", tier="nightly") == ["rocm64-gfx90a-fp32", "rocm65-gfx90a-fp32"]


def test_a_tier_that_is_asked_for_must_exist_and_hold_a_cell_of_a_glob(load):
    matrix = load(TIERS)
    with pytest.raises(UsageError, match="Did you mean 'nightly'"):
        chosen(matrix, tier="Nighly")
    with pytest.raises(UsageError, match="has no cell among cuda"):
        chosen(matrix, "cuda*", tier="nightly")


def test_a_tier_narrows_a_group_but_never_drops_a_name(load):
    named = chosen(load(TIERS), "rocm64-fp32", "cuda130-bf16", "host-cpu-fp16", tier="nightly")
    assert named == ["rocm64-gfx90a-fp32", "cuda130-sm90-bf16", "host-cpu-fp16"]


def test_tiers_choose_suites_and_include_each_other(load):
    matrix = load(TIERS)
    assert matrix.suites_of(matrix.tier(None)) == ["dense"]
    assert matrix.suites_of(matrix.tier("stress")) == ["sparse", "dense"]
    assert matrix.tiers["stress"].covers == {"stress", "nightly", "quick"}
    assert matrix.tiers["quick"].covers == {"nightly", "quick"}
