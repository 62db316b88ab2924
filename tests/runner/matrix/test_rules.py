import itertools
import json

import pytest

from gfxmatrix.matrix.conditions import Condition
from gfxmatrix.matrix.globs import id_matches
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.matrix.selection import select_cells


def rule(action, match, more=""):
    return f'[[rules]]\nmatch = {{ {match} }}\naction = "{action}"\nreason = "{action} it"\n{more}\n'


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("rocm = '<7.0', arch = 'GFX90A'", ["rocm64-gfx90a", "rocm65-gfx90a"]),
        ("rocm = '!=6.5', wavefront = 32", ["rocm64-gfx1100", "rocm70-gfx1100"]),
        ("rocm = ['6.4', '>=7'], arch = 'gfx9*'", ["rocm64-gfx90a", "rocm70-gfx90a"]),
        ("cuda = '<99'", ["cuda130-sm90"]),
        ("toolchain = ['CUDA', 'host']", ["cuda130-sm90", "host-cpu"]),
        ("toolchain = 'rocm-6.5', wavefront = '64', dtype = 'half'", ["rocm65-gfx90a"]),
        ("toolchain = ['rocm64*', 'cuda*'], arch = ['gfx9*', 'sm9*']", ["rocm64-gfx90a", "cuda130-sm90"]),
        ("rocm = '>6.4 <7', wavefront = 64", ["rocm65-gfx90a"]),
        ("arch = 'gfx942'", []),
    ],
)
def test_which_cells_a_match_holds_for(load, match, expected):
    matrix = load(rule("exclude", match), dtypes='["fp16"]')
    assert [cell.name.removesuffix("-fp16") for cell in matrix.excluded] == expected
    assert len(matrix.cells) == 8 - len(expected)


def test_a_processor_matches_its_variants_but_not_the_reverse():
    def holds(wanted, found):
        return Condition.parse({"arch": wanted}, {}, "").holds({"arch": found})

    assert holds("gfx90a", "gfx90a:xnack-")
    assert holds("gfx90a:xnack-", "gfx90a:sramecc+:xnack-")
    assert not holds("gfx90a:xnack-", "gfx90a")


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("tests/sparse/test_spmm.py::TestCsr::test_x[fp16-a/b]", True),
        ("test_x", True),
        ("test_x[fp16-a/b]", True),
        ("test_x[fp16*", True),
        ("test_?", True),
        ("TestCsr", True),
        ("TestCsr::test_x", True),
        ("test_spmm.py", True),
        ("test_spmm.py::TestCsr", True),
        ("tests/sparse", True),
        ("tests/sparse/", True),
        ("*spmm*", True),
        ("test_[x]", False),
        ("test_x[fp16]", False),
        ("test_spmm*", False),
        ("sparse", False),
        ("tests/spa", False),
        ("test", False),
    ],
)
def test_ways_to_name_a_test(pattern, matches):
    assert id_matches(pattern, "tests/sparse/test_spmm.py::TestCsr::test_x[fp16-a/b]") is matches


def test_the_stronger_action_wins_in_any_order(load):
    strongest_first = ["exclude", "skip", "xfail", "unstable"]
    rules = load("".join(rule(action, "test = 'test_x'") for action in strongest_first)).rules
    for first in range(4):
        for order in itertools.permutations(rules[first:]):
            assert deciding_rule(order, {"test": "a.py::test_x"}).action == strongest_first[first]
    assert deciding_rule(rules, {"test": "a.py::test_y"}) is None


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        (rule("skip", "dtype = 'fp16'", "link = 'https://example.org/1'"), "skip it (https://example.org/1)"),
        (rule("skip", "suite = 'sparse'") + rule("exclude", "suite = 'dense'"), "skip it; exclude it"),
        (rule("skip", "suite = 'sparse'"), None),
        (rule("xfail", ""), None),
        (rule("skip", "", "unless = { test = '*empty*' }"), None),
        (rule("exclude", "", "unless = { test = '*empty*' }"), None),
        (rule("skip", "", "unless = { ran_on = 'device' }"), None),
        (rule("skip", "torch = '<99'"), None),
    ],
)
def test_a_cell_is_skipped_only_if_no_test_can_run_on_any_machine(load, rules, reason):
    matrix = load(rules)
    assert matrix.skip_reason(matrix.cells[0], None) == reason


def test_a_rule_survives_the_trip_to_a_worker(load):
    matrix = load(
        "[matrix.axes]\nos = ['RHEL9']\n" + rule("skip", "os = 'rhel9'", "unless = { rocm = '7.0' }")
    )
    arrived = Rule.from_json(json.loads(json.dumps(matrix.rules[0].to_json())), matrix.choices)
    spared = {cell.toolchain.name for cell in matrix.cells if not arrived.applies(cell.facts)}
    assert (arrived, spared) == (matrix.rules[0], {"rocm7.0"})


def test_variables_are_layered_from_the_general_to_the_particular(load):
    tables = ["run", "toolchains.rocm6.4", "archs.GFX90A", 'archs."gfx90a:xnack+"', "dtypes.half", "suites.x"]
    text = "".join(f"[{table}]\nenv = {{ L{n} = {n}, L{n + 1} = {n} }}\n" for n, table in enumerate(tables))
    text += "pytest = []\n[[rules]]\nmatch = { ran_on = 'device' }\nreason = 'why'\nenv = { L6 = 'rule' }"
    matrix = load(text, archs='["gfx90a:xnack+", "cpu"]')
    layered = matrix.variables(matrix.cells[0], {"suite": "x", "ran_on": "device"})
    assert layered == {f"L{n}": str(n) for n in range(6)} | {"L6": "rule"}
    assert matrix.variables(*select_cells(matrix, ["host-cpu-fp32"])) == {"L0": "0", "L1": "0"}


def test_a_split_suite_is_shared_among_the_dtypes_that_run_it(load):
    matrix = load(rule("skip", "suite = 'sparse', dtype = 'fp16'"))
    assert matrix.sibling_dtypes(matrix.cells[0], "sparse", None) == ["bf16", "fp32"]
    assert matrix.sibling_dtypes(matrix.cells[0], "dense", None) == ["fp16", "bf16", "fp32"]
