import json
import subprocess
from datetime import date

import pytest

from gfxmatrix.contract.decisions import Action
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.results.audit import audit
from gfxmatrix.results.left_out import LeftOut
from gfxmatrix.results.model import Problem
from made_results import case, cell
from projects import Project

SPEC = "rocm6.4 gfx90a bf16"
TESTS = """
    import unittest

    import pytest

    def test_fine(): pass
    def test_repaired(): pass
    def test_repaired_too(): pass
    def test_broken(): assert False
    def test_only_half_is_broken(gfx_dtype): assert gfx_dtype.name != "fp16"

    @pytest.mark.gfx_skip(dtype="fp16", reason="was slow")
    def test_marked(): pass

    @pytest.mark.gfx_needs(rocm=">=7.0", reason="needs hipSPARSE")
    def test_needs_rocm(): assert False

    @unittest.skip("not on ROCm")
    def test_decorated(): pass

    def test_skips_in_one_cell(gfx_dtype):
        if gfx_dtype.name == "fp16":
            pytest.skip("too coarse")

    def test_excluded(): pass

    @pytest.mark.gfx_dtypes("int8")
    def test_uncovered(): pass

    @pytest.mark.gfx_dtypes("fp32")
    def test_of_one_dtype(): pass
"""
RULES = [
    ('test = "test_repaired"', "skip", ""),
    ('test = "test_repaired_too"', "xfail", ""),
    ('test = "test_broken"', "skip", "expires = 2020-01-01"),
    ('test = "test_only_half*"', "skip", ""),
    ('test = "test_renamed"', "skip", ""),
    ('dtype = "bf16"', "skip", ""),
    ('ran_on = "device"', "skip", ""),
    ('test = "test_excluded"', "exclude", ""),
    ('test = "test_deleted"', "exclude", ""),
]


def rules_text(rules):
    return "".join(
        f'[[rules]]\nmatch = {{ {match} }}\naction = "{action}"\nreason = "reason {number}"\n{more}\n'
        for number, (match, action, more) in enumerate(rules)
    )


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("audit"))
    project.matrix("workers = 1", rules_text(RULES), dtypes=("fp16", "fp32"))
    project.write("tests/test_a.py", TESTS)
    run = project.finish(project.start("audit", "--json", "--strict", stderr=subprocess.DEVNULL))
    return project, run.code, json.loads(run.output)


def test_each_rule_and_marker_is_judged_by_a_real_run(audited):
    _, code, found = audited
    assert code == 1
    assert [(each["rule"], each["standing"]) for each in found["judgements"]] == [
        ("rules[0]", "unneeded"),
        ("rules[1]", "unneeded"),
        ("rules[2]", "expired"),
        ("rules[2]", "needed"),
        ("rules[3]", "too_wide"),
        ("rules[4]", "unmatched"),
        ("rules[5]", "unmatched"),
        ("rules[6]", "unchecked"),
        ("rules[8]", "unmatched"),
        ("gfx_skip on tests/test_a.py::test_marked", "unneeded"),
        ("gfx_needs on tests/test_a.py::test_needs_rocm", "needed"),
        ("the skip of tests/test_a.py::test_decorated", "unneeded"),
    ]


def test_tests_that_run_nowhere_are_grouped_by_reason(audited):
    never_run = {
        why: [test.split("::")[1] for test in tests] for why, tests in audited[2]["never_run"].items()
    }
    assert never_run == {
        "reason 0": ["test_repaired"],
        "reason 2": ["test_broken"],
        "reason 3": ["test_only_half_is_broken"],
        "a gfx_needs marker": ["test_needs_rocm"],
        "not on ROCm": ["test_decorated"],
        "reason 7": ["test_excluded"],
        "no cell has the dtype int8": ["test_uncovered"],
    }


def test_an_audit_stays_out_of_the_history_and_the_reports(audited):
    root = audited[0].root
    assert not (root / "reports").exists()
    assert not (root / ".gfxmatrix/history.sqlite").exists()


def test_one_cell_of_two_cannot_retire_a_rule(audited):
    run = audited[0].gfxmatrix("audit", "host-cpu-fp32")
    assert run.code == 0
    assert (
        "Perhaps no longer needed\n  rules[0]: 1 of 1 pass without it, but 1 of its 2 cells ran" in run.output
    )
    assert "No longer needed" not in run.output


@pytest.mark.parametrize(
    ("match", "outcome", "fields", "standing"),
    [
        ('rocm = "<7.0"', "passed", {"ran_on": "device"}, "unneeded"),
        ('rocm = "<7.0"', "passed", {}, "unconfirmed"),
        ('dtype = "bf16"', "passed", {}, "unconfirmed"),
        ('ran_on = "emulator"', "passed", {}, "unneeded"),
        ('rocm = "<7.0"', "timeout", {}, "needed"),
        ('rocm = "<7.0"', "skipped", {}, "unchecked"),
        (
            'test = "y"',
            "passed",
            {"problems": [Problem(kind="collection_hang", where="", message="")]},
            "unchecked",
        ),
        ('test = "y"', "error", {}, "unchecked"),
    ],
)
def test_a_rule_is_retired_only_on_evidence(project, match, outcome, fields, standing):
    test = case("x", outcome, phase="collect" if outcome == "error" else "call")
    assert judged(project, match, cell(SPEC, [test], **fields)).standing == standing


@pytest.mark.parametrize(
    ("others", "left_out", "tiers", "doubt"),
    [
        ([case("y", "not_run")], [], "", "did not run all"),
        ([], [LeftOut("unit", "tests/a.py::y", Action.DESELECT, "nightly", "gfx_tier")], "", "another tier"),
        ([], [], '[suites.slow]\npytest = ["."]\n[tiers.quick]\nsuites = ["unit"]\n', "another tier"),
    ],
)
def test_tests_that_did_not_run_keep_a_rule(project, others, left_out, tiers, doubt):
    result = cell(SPEC, [case("x"), *others], ran_on="device", tier="quick" if tiers else None)
    judgement = judged(project, 'dtype = "bf16"', result, left_out, tiers)
    assert (judgement.standing, doubt in judgement.evidence) == ("unconfirmed", True)


def judged(project, match, result, left_out=(), more=""):
    head = '[matrix]\ntoolchains = ["rocm6.4"]\narchs = ["gfx90a"]\ndtypes = ["bf16"]\n'
    text = f'{head}[suites.unit]\npytest = ["."]\n{more}{rules_text([(match, "skip", "")])}'
    matrix = load_matrix(project.write("test_matrix.toml", text))
    (judgement,) = audit(matrix, [result], date.today(), {result.cell: left_out}).judgements
    return judgement
