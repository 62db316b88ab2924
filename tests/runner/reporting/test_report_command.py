import json
from xml.etree import ElementTree

import pytest

from gfxmatrix.results.history import record_run
from gfxmatrix.results.model import Problem
from made_results import case, cell, gfxmatrix, store, sweep

SPEC = "rocm6.4 gfx90a fp16"
A, B = "a" * 40, "b" * 40
EVERY_FORMAT = (
    "--html",
    "out/r.html",
    "--markdown",
    "out/r.md",
    "--junit",
    "out/r.xml",
    "--json",
    "out/r.json",
)


def test_every_format_carries_the_same_diagnosis(tmp_path):
    record_run(tmp_path, sweep(lambda *_: False, commit=A))
    results = sweep(lambda t, a, d: a in ("gfx90a", "gfx942"), commit=B, parent=A)
    store(tmp_path / "one", *results[:20])
    store(tmp_path / "two", *results[20:])
    finished = gfxmatrix("report", "one", "two", *EVERY_FORMAT, cwd=tmp_path)
    assert finished.returncode == 1
    assert "every wave64 arch, any dtype  [new]" in finished.stdout
    for name in ("r.html", "r.md"):
        assert "every wave64 arch, any dtype" in (tmp_path / "out" / name).read_text()
    (cause,) = json.loads((tmp_path / "out/r.json").read_text())["causes"]
    assert (cause["axes"], cause["history"]) == ({"wavefront": ["wave64"]}, {"new": 24})
    xml = ElementTree.parse(tmp_path / "out/r.xml")
    assert (len(xml.findall("testsuite")), len(xml.findall(".//failure"))) == (48, 24)


def test_the_latest_run_is_the_default_and_a_dash_gets_only_the_file(tmp_path):
    store(tmp_path / "reports/latest", cell(SPEC, [case("x")]))
    finished = gfxmatrix("report", "--json", "-", cwd=tmp_path)
    assert (finished.returncode, json.loads(finished.stdout)["verdict"]) == (0, "passed")
    assert not (tmp_path / ".gfxmatrix").exists()


def test_a_result_with_only_the_documented_keys_is_enough(tmp_path):
    for dtype, outcome in (("fp16", "timeout"), ("fp32", "passed")):
        test = {"id": "a.py::x", "suite": "s", "ran_on": "emulator", "outcome": outcome}
        test |= {"phase": "call", "duration": 3.1, "message": ""}
        result = {"format": 1, "cell": f"rocm65-gfx942-{dtype}", "status": "failed", "ran_on": "emulator"}
        result |= {"toolchain": {"requested": "rocm6.5", "found": None}, "tests": [test], "problems": []}
        (tmp_path / f"{dtype}.json").write_text(json.dumps(result, indent=1), "utf-8-sig", newline="\r\n")
    finished = gfxmatrix("report", "fp16.json", "fp32.json", *EVERY_FORMAT, cwd=tmp_path)
    assert "TIMEOUT a.py::x: fp16 only" in finished.stdout


@pytest.mark.parametrize(
    ("results", "gap"),
    [
        ([], "No result for 1 of the expected cells"),
        ([cell(SPEC, [case("x")], shard=(1, 2))], "No result for shard 2/2"),
        ([cell(SPEC, [case("x")], shard=(number, 2)) for number in (1, 2)], "overlap"),
        ([cell(SPEC, [case("x")], A), cell("host cpu fp32", [case("x")], B)], "different commits"),
    ],
)
def test_an_incomplete_merge_fails_in_every_format(tmp_path, results, gap):
    (tmp_path / "run").mkdir()
    store(tmp_path / "run", *results)
    (tmp_path / "plan.json").write_text('["rocm64-gfx90a-fp16"]')
    finished = gfxmatrix("report", "run", "--expect", "plan.json", *EVERY_FORMAT, cwd=tmp_path)
    assert (finished.returncode, gap in finished.stdout) == (1, True)
    assert [gap in file.read_text() for file in (tmp_path / "out").iterdir()] == [True] * 4


def test_a_missing_device_alone_is_exit_3(tmp_path):
    store(
        tmp_path,
        cell(SPEC, ran_on="none", problems=[Problem(kind="unavailable", where="", message="no GPU")]),
    )
    assert gfxmatrix("report", ".", cwd=tmp_path).returncode == 3


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--json", "rocm64-gfx90a-fp16/result.json"], "must not replace"),
        (["--markdown", "old.html"], "two reports"),
        (["--history", "absent.sqlite"], "no history"),
        (["--junit", "old.html/below"], "cannot write"),
        (["old.html"], "not a gfxmatrix result"),
    ],
)
def test_bad_usage_loses_nothing(tmp_path, arguments, complaint):
    store(tmp_path, cell(SPEC, [case("x")]))
    (tmp_path / "old.html").write_text("an earlier report")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    finished = gfxmatrix("report", ".", "--html", "old.html", *arguments, cwd=tmp_path)
    assert (finished.returncode, complaint in finished.stderr) == (2, True)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_commands_name_the_run_and_not_the_link_that_moves_on(tmp_path):
    store(tmp_path / "reports/monday", cell(SPEC, [case("x", "failed")]))
    (tmp_path / "reports/latest").symlink_to("monday")
    assert "$ gfxmatrix repro reports/monday/rocm64" in gfxmatrix("report", cwd=tmp_path).stdout
