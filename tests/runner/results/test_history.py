import itertools
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest

from gfxmatrix.errors import UsageError
from gfxmatrix.reporting.summary import summarize
from gfxmatrix.results import history_file
from gfxmatrix.results.history import cell_durations, record_run
from gfxmatrix.results.history_file import DEFAULT_PATH, connect
from gfxmatrix.results.history_judge import Judge
from gfxmatrix.results.model import BuildRecord, Problem
from made_results import case, cell, gfxmatrix, store

A, B, C = "a" * 40, "b" * 40, "c" * 40
CLOCK = itertools.count(1_700_000_000)


@pytest.fixture(autouse=True)
def default_history(monkeypatch):
    monkeypatch.delenv("GFXMATRIX_HISTORY", raising=False)


def result(outcome, commit=None, parent=None, name="test_x", spec="rocm6.4 gfx90a fp16", **fields):
    return cell(spec, [case(name, outcome)], commit, parent, **{"started": next(CLOCK)} | fields)


def judged(root, *runs):
    """What is said of the last run's failure."""
    *_, novelties = [record_run(root, [each]) for each in runs]
    return next(iter(novelties.values()), None)


def edited(digest):
    return {"dirty": True, "changes": {"k.hip": digest}}


def stray(stamp):
    return {"untracked": ["new.py"], "untracked_stamp": stamp}


SITUATIONS = {
    "no history": (None, [result("failed", B, A)]),
    "passed on the parent": ("new", [result("passed", A), result("failed", B, A)]),
    "skipped on the parent": ("new", [result("skipped", A), result("failed", B, A)]),
    "absent from the parent": ("new", [result("passed", A, name="test_y"), result("failed", B, A)]),
    "deselected on the parent": (
        None,
        [result("passed", A, name="test_y", pytest_args=("-k", "y")), result("failed", B, A)],
    ),
    "in the parent's missing shard": (
        None,
        [result("passed", A, name="test_y", shard=(1, 2)), result("failed", B, A)],
    ),
    "hung on the parent": ("known", [result("timeout", A), result("failed", B, A)]),
    "failed twice on one commit": (
        "new",
        [result("passed", A), result("failed", B, A), result("failed", B, A)],
    ),
    "the parent ran another cell": (
        "known",
        [result("failed", A), result("passed", B, A, spec="rocm7.0 gfx90a fp16"), result("failed", C, B)],
    ),
    "both outcomes on one commit": ("flaky", [result("passed", B, A), result("failed", B, A)]),
    "flaky on the parent": ("flaky", [result("flaky", A), result("failed", B, A)]),
    "passed in another cell": (
        None,
        [result("passed", B, A, spec="rocm6.4 gfx90a bf16"), result("failed", B, A)],
    ),
    "passed emulated, same commit": (None, [result("passed", B, A), result("failed", B, A, ran_on="device")]),
    "failed emulated on the parent": (None, [result("failed", A), result("failed", B, A, ran_on="device")]),
    "broken by an edit": ("new", [result("passed", A), result("failed", A, provenance=edited("1"))]),
    "broken by a second edit": (
        None,
        [result("passed", A, provenance=edited("1")), result("failed", A, provenance=edited("2"))],
    ),
    "both outcomes on one edit": (
        "flaky",
        [result("passed", A, provenance=edited("1")), result("failed", A, provenance=edited("1"))],
    ),
    "an edit that was withheld": (
        None,
        [result("passed", A, provenance=edited("")), result("failed", A, provenance=edited(""))],
    ),
    "broken in an untracked file": (
        None,
        [result("passed", B, A, provenance=stray("1")), result("failed", B, A, provenance=stray("2"))],
    ),
    "a stray file on the parent": (
        "known",
        [result("failed", A, provenance=stray("1")), result("failed", B, A)],
    ),
    "outside git, passed before": ("new", [result("passed"), result("failed")]),
    "outside git, failed before": ("known", [result("failed"), result("failed")]),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_verdict(tmp_path, situation):
    expected, runs = SITUATIONS[situation]
    assert judged(tmp_path, *runs) == expected


def built(ok, commit, parent=None, title="ROCm 6.4 for gfx90a", **fields):
    error = Problem(kind="build", where=f"k.hip:{next(CLOCK)}", message="bad")
    fields = {"ran_on": "none", "problems": [] if ok else [error], "started": next(CLOCK)} | fields
    builds = (BuildRecord(title=title, ok=ok, duration=1),)
    return cell("rocm6.4 gfx90a fp16", [], commit, parent, builds=builds, **fields)


def troubled(kind, where, commit, parent=None):
    return result("passed", commit, parent, problems=[Problem(kind=kind, where=where, message="stuck")])


PROBLEMS = {
    "built and ran on the parent": ("new", [built(True, A, ran_on="device"), built(False, B, A)]),
    "only built on the parent": ("new", [built(True, A, status="built"), built(False, B, A)]),
    "did not build on the parent": ("already failing on the base", [built(False, A), built(False, B, A)]),
    "only the emulator was built": ("", [built(True, A, title="the emulator"), built(False, B, A)]),
    "the parent's build was interrupted": (
        "",
        [built(False, A, problems=[], status="interrupted"), built(False, B, A)],
    ),
    "built once on this commit": ("flaky", [built(True, B, A), built(False, B, A)]),
    "a new hang at exit": ("new", [result("passed", A), troubled("exit_hang", "a.py:3", B, A)]),
    "an old hang on another line": (
        "already failing on the base",
        [troubled("exit_hang", "a.py:1", A), troubled("exit_hang", "a.py:3", B, A)],
    ),
    "a hang in one of two runs": ("flaky", [result("passed", B, A), troubled("exit_hang", "a.py", B, A)]),
    "outside git, a hang is back": (
        "new",
        [troubled("exit_hang", "a.py", None), result("passed"), troubled("exit_hang", "a.py", None)],
    ),
    "a lost GPU is not the code's fault": ("", [result("passed", A), troubled("device_lost", "gpu0", B, A)]),
}


@pytest.mark.parametrize("situation", PROBLEMS)
def test_verdict_on_a_build_or_a_problem(tmp_path, situation):
    expected, runs = PROBLEMS[situation]
    *_, novelties = [record_run(tmp_path, [each]) for each in runs]
    (cause,) = summarize(runs[-1:], tmp_path, novelties).causes
    assert cause.history == expected


def test_a_branch_is_judged_against_where_it_left_main(tmp_path):
    def git(*words):
        argv = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.run(argv, cwd=tmp_path, check=True, capture_output=True, text=True).stdout.strip()

    def commit(message):
        git("commit", "--allow-empty", "-m", message)
        return git("rev-parse", "HEAD")

    git("init", "-b", "main")
    base = commit("base")
    git("switch", "-c", "work")
    first, second = commit("first"), commit("second")
    latest = result("failed", second, first)
    assert judged(tmp_path, result("passed", base), result("failed", first, base), latest) == "new"
    with connect(tmp_path / DEFAULT_PATH) as database:
        assert list(Judge(database, tmp_path, base="work~1").novelties(latest).values()) == ["known"]
        with pytest.raises(UsageError, match="nowhere"):
            Judge(database, tmp_path, base="nowhere")
    assert git("status", "--porcelain") == ""


def test_durations_come_from_the_latest_whole_run(tmp_path):
    assert cell_durations(tmp_path) == {}
    judged(tmp_path, result("passed", duration=9), result("passed", duration=4))
    judged(tmp_path, result("passed", duration=1, pytest_args=("-k", "x")))
    judged(tmp_path, result("passed", duration=1, status="interrupted"))
    assert cell_durations(tmp_path) == {"rocm64-gfx90a-fp16": 4}


def test_a_damaged_history_costs_a_run_only_a_warning(tmp_path, capsys):
    (tmp_path / DEFAULT_PATH).parent.mkdir()
    (tmp_path / DEFAULT_PATH).write_text("not a database" * 99)
    assert judged(tmp_path, result("failed")) is None
    assert cell_durations(tmp_path) == {}
    assert "not in the history" in capsys.readouterr().err
    assert (tmp_path / DEFAULT_PATH).read_text() == "not a database" * 99


@pytest.mark.parametrize(
    ("change", "complaint"),
    [("PRAGMA user_version = 99", "Upgrade gfxmatrix"), ("PRAGMA application_id = 7", "another program's")],
)
def test_a_newer_or_foreign_database_is_left_alone(tmp_path, change, complaint):
    file = tmp_path / "h.sqlite"
    with connect(file) as database:
        database.execute(change)
    before = file.read_bytes()
    with pytest.raises(UsageError, match=complaint), connect(file):
        pass
    assert file.read_bytes() == before


def test_an_older_file_is_upgraded_and_keeps_its_results(tmp_path, monkeypatch):
    record_run(tmp_path, [result("passed", A)])
    monkeypatch.setattr(history_file, "_STEPS", (*history_file._STEPS, ("CREATE TABLE later (x)",)))
    assert judged(tmp_path, result("failed", B, A)) == "new"
    with connect(tmp_path / DEFAULT_PATH) as database:
        assert database.execute("SELECT count(*) FROM later").fetchone() == (0,)


def test_importing_again_or_from_a_zip_changes_nothing(tmp_path):
    run = result("passed", A)
    record_run(tmp_path, [run])
    before = (tmp_path / DEFAULT_PATH).read_bytes()
    archive = shutil.make_archive(tmp_path / "artifact", "zip", store(tmp_path / "run", run))
    assert gfxmatrix("history", "import", "run", archive, cwd=tmp_path).stdout.startswith("Added 0 of 2")
    assert (tmp_path / DEFAULT_PATH).read_bytes() == before


def test_concurrent_writers_lose_and_double_nothing(tmp_path):
    tests = [case(f"test_{number}") for number in range(50)]
    for number in range(40):
        store(tmp_path / f"all/{number}", cell("rocm6.4 gfx90a fp16", tests, started=number))
    argv = [sys.executable, "-m", "gfxmatrix", "history", "import", "all"]
    writers = [subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert sum(int(each.communicate()[0].split()[1]) for each in writers) == 40
    database = sqlite3.connect(tmp_path / DEFAULT_PATH)
    assert database.execute("SELECT count(*), count(DISTINCT test) FROM outcomes").fetchone() == (2000, 50)
    database.close()


def test_reading_and_pruning(tmp_path):
    now = time.time()
    judged(tmp_path, result("passed", A, name="test_old", started=now - 40 * 86400))
    outcomes = [("passed", A), ("passed", B), ("timeout", B), ("timeout", C)]
    judged(tmp_path, *(result(*each, started=now - 9 + index) for index, each in enumerate(outcomes)))

    def history(*words):
        return gfxmatrix("history", *words, cwd=tmp_path)

    assert f"emulated  ..TT  timeout since {B[:12]}" in history("show", "test_x").stdout
    assert history("flaky").stdout == "tests/a.py::test_x  rocm64-gfx90a-fp16  emulated  on 1 commit\n"
    assert history("prune").returncode == 2
    assert history("prune", "--older-than", 30).stdout == "Dropped 1 result.\n"
    gone = history("show", "test_old")
    assert (gone.returncode, "has no test 'test_old'" in gone.stderr) == (2, True)
    assert history("prune", "--keep", 1).stdout == "Dropped 3 results.\n"
    assert [line.split()[0] for line in history("list").stdout.splitlines()] == [C[:12]]
