"""`gfxmatrix report --base-results`: what a pull request changed, and no more than both runs prove."""

import json
from itertools import count

import pytest

from gfxmatrix.frontends.cli import run_command_line
from gfxmatrix.results.model import BuildRecord, KernelUsage, Problem
from made_results import HOSTILE, case, cell, store

BASE, HEAD, OTHER = "a" * 40, "b" * 40, "c" * 40
CELL, SECOND = "rocm6.4 gfx942 fp16", "rocm6.4 gfx942 fp32"
MATRIX = """
[matrix]
toolchains = ["rocm6.4"]
archs = ["gfx942"]
dtypes = ["fp16", "fp32"]
[suites.unit]
pytest = []
[tiers.quick]
[regressions]
"""
BEFORE = [case("breaks"), case("bad", "failed"), case("off", "skipped"), case("muted"), case("gone")]
BEFORE += [case("mended", "failed"), case("shaky", "flaky")]
AFTER = [case("breaks", "failed"), case("bad", "failed"), case("off"), case("muted", "skipped")]
AFTER += [case("mended"), case("shaky", "failed"), case("fresh", "failed")]


def old(tests=(), spec=CELL, **fields):
    return cell(spec, tests, **{"commit": BASE} | fields)


def new(tests=(), spec=CELL, **fields):
    return cell(spec, tests, **{"commit": HEAD, "parent": BASE} | fields)


def built(title="gfx942 (clang 17)", name="scan", **figures):
    kernel = KernelUsage(name=name, **{"vgprs": 40, "sgprs": 20, "lds": 0, "scratch": 0} | figures)
    return {"builds": (BuildRecord(title=title, ok=True, duration=1, kernels=(kernel,)),)}


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """The exit code, the terminal's text, and the tests of each topic."""
    monkeypatch.chdir(tmp_path)
    numbers = count()

    def run(olds, news, limits="", *options):
        (tmp_path / "test_matrix.toml").write_text(MATRIX + limits)
        base, head = (store(tmp_path / f"run{next(numbers)}", *each) for each in (olds, news))
        code = run_command_line(["report", str(head), f"--base-results={base}", "--json=r.json", *options])
        printed = capsys.readouterr()
        topics = json.loads((tmp_path / "r.json").read_text())["base"].get("changes", {}) if code != 2 else {}
        names = {
            topic: [each["test"].rpartition("::")[2] for each in found] for topic, found in topics.items()
        }
        return code, printed.out + printed.err, names

    return run


def test_every_report_leads_with_what_changed(report, tmp_path):
    files = ["--markdown=r.md", "--html=r.html", "--junit=r.xml"]
    code, text, topics = report(
        [old(BEFORE, **built(name=HOSTILE))],
        [new(AFTER, **built(name=HOSTILE, vgprs=41, scratch=16))],
        "max_lost_tests = 1",
        *files,
    )
    assert code == 1
    assert topics == {
        "new": ["breaks", "fresh"],
        "known": ["bad"],
        "flaky": ["shaky"],
        "enabled": ["off"],
        "lost": ["muted", "gone"],
        "fixed": ["mended"],
        "added": ["fresh"],
    }
    counts = "2 new failures, 1 failure that the base has too, 1 failure flaky on the base, 2 tests lost, "
    counts += "1 test enabled, 1 kernel that began to use scratch, 1 kernel with more VGPRs"
    markdown, page = ((tmp_path / name).read_text() for name in ("r.md", "r.html"))
    for each in (text, markdown, page):
        assert each.index(counts) < each.index("3 of 64 elements") < each.index("already failing on the base")
    assert "<img src=x" not in page
    assert "\x1b[2J" not in text + markdown
    assert "max_lost_tests = 1: 2 tests lost" in (tmp_path / "r.xml").read_text()


def test_a_failure_that_the_base_has_too_still_fails(report):
    failing = [case("bad", "failed")]
    code, _, topics = report([old(failing)], [new(failing)])
    assert (code, topics) == (1, {"known": ["bad"]})


KNOWN = {"new": ["breaks"], "known": ["bad"], "flaky": ["shaky"], "unjudged": ["fresh"], "fixed": ["mended"]}
SKIPS = {"enabled": ["off"], "lost": ["muted", "gone"]}
SILENT = {"unjudged": ["breaks", "bad", "shaky", "fresh"]}
HANG = Problem(kind="collection_hang", where="tests/b.py", message="hung")
UNCOLLECTED = case("a::b", "error", phase="collect")
UNCOLLECTED.id = "tests/a.py"


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        pytest.param(old(BEFORE, tier="quick"), KNOWN, id="another tier"),
        pytest.param(old(BEFORE, pytest_args=("-k", "a")), KNOWN, id="chosen tests"),
        pytest.param(old(BEFORE, shard=(1, 2)), KNOWN | SKIPS, id="a missing shard"),
        pytest.param(old(BEFORE, status="interrupted"), KNOWN | SKIPS, id="interrupted"),
        pytest.param(old(BEFORE, problems=[HANG]), KNOWN | SKIPS, id="a hang in collection"),
        pytest.param(old(BEFORE, ran_on="device"), SILENT, id="another place"),
        pytest.param(old(BEFORE, SECOND), SILENT, id="another cell"),
        pytest.param(old(status="skipped", ran_on="none"), SILENT, id="a skipped cell"),
        pytest.param(old(status="built", ran_on="none"), SILENT, id="only built"),
        pytest.param(old([UNCOLLECTED]), SILENT, id="a broken file"),
        pytest.param(old([case(each.id, "not_run") for each in AFTER]), SILENT, id="not reached"),
    ],
)
def test_a_partial_base_proves_less(report, base, expected):
    assert report([base], [new(AFTER)])[2] == expected


@pytest.mark.parametrize(
    "head",
    [
        new([case("a")], shard=(1, 2)),
        new([case("a")], status="interrupted"),
        new([case("a"), case("b", "skipped")], tier="quick"),
        new([case("a")], ran_on="device"),
        new([case("a")], SECOND),
        new(status="skipped", ran_on="none"),
        new(status="built", ran_on="none"),
    ],
)
def test_a_test_that_this_run_did_not_reach_is_not_lost(report, head):
    _, text, topics = report([old([case("a"), case("b")])], [head], "max_lost_tests = 0")
    assert (topics, "Not compared in full" in text, "Past the limits" in text) == ({}, True, False)


def test_a_cell_that_the_matrix_now_skips_loses_its_tests(report):
    rule = '[[rules]]\nmatch = { dtype = "fp32" }\naction = "skip"\nreason = "slow"'
    olds = [old([case("a")]), old([case("b")], SECOND)]
    code, _, topics = report(olds, [new([case("a")])], f"max_lost_tests = 0\n{rule}")
    assert (code, topics) == (1, {"lost": ["b"]})


def test_another_commit_than_the_merge_base_proves_nothing(report):
    olds, news = (
        [old([case("a"), case("b")], commit=OTHER, **built())],
        [new([case("a")], **built(scratch=4))],
    )
    limits = "max_lost_tests = 0\nmax_scratch_growth = 0\n"
    code, text, topics = report(olds, news, limits)
    assert (code, topics, "lost" in text) == (0, {}, False)
    assert f"of {OTHER[:12]}, but the merge base is {BASE[:12]}" in text
    assert "The limits of [regressions] were not checked." in text
    assert report(olds, news, limits + "require_base = true")[0] == 1
    assert report(olds, news, limits, f"--base={OTHER}")[::2] == (1, {"lost": ["b"]})
    assert "the merge base is unknown" in report(olds, news, limits, "--base=origin/gone")[1]


def test_no_base_is_said_with_the_reason(report, tmp_path):
    code, text, _ = report([], [new([case("a")])])
    assert (code, "No base to compare with\n  The reason: no results of it were found" in text) == (0, True)
    assert report([], [new([case("a")])], "require_base = true")[0] == 1
    (tmp_path / "cut.zip").write_text("PK")
    code, text, _ = report([], [new([case("a")])], "", "--base-results=cut.zip")
    assert (code, "its results cannot be read" in text, "not a whole zip" in text) == (0, True, True)


@pytest.mark.parametrize(
    ("limit", "figures", "code"),
    [
        ("", {"scratch": 4112}, 0),
        ("max_scratch_growth = 0", {"scratch": 4112}, 1),
        ("max_scratch_growth = 4112", {"scratch": 4112}, 0),
        ('max_scratch_growth = "500%"', {"scratch": 4}, 1),
        ("max_scratch_growth = 0", {"scratch": 4112, "title": "gfx942 (clang 21)"}, 0),
        ("max_scratch_growth = 0", {"scratch": 4112, "name": "another"}, 0),
        ('max_vgpr_growth = "10%"', {"vgprs": 44, "sgprs": 99}, 0),
        ('max_vgpr_growth = "10 %"', {"vgprs": 45}, 1),
        ("max_sgpr_growth = 2", {"sgprs": 23}, 1),
        ("max_lds_growth = 0", {"lds": 1}, 1),
        ('max_lds_growth = "1 KB"', {}, 2),
        ("max_lds_growth = -1", {}, 2),
    ],
)
def test_growth_past_its_allowance_fails(report, limit, figures, code):
    found, text, _ = report([old([case("a")], **built())], [new([case("a")], **built(**figures))], limit)
    assert (found, "REGRESSED" in text) == (code, code == 1), text
