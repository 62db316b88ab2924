import shutil

import pytest

from gfxmatrix.errors import UsageError
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.sources import find_sources, read_results
from made_results import case, cell, store

SPEC = "rocm6.4 gfx90a fp16"
A, B = "a" * 40, "b" * 40


def merged(folder, *results):
    runs = [store(folder / str(number), each) for number, each in enumerate(results)]
    return [result for result, _ in Merge(find_sources(runs))]


def outcomes(result):
    return {test.id.partition("::")[2]: test.outcome for test in result.tests}


def test_a_rerun_of_the_same_code_cannot_hide_a_failure(tmp_path):
    first = cell(SPEC, [case("a", "failed"), case("b", "failed"), case("c")], A, started=1)
    (result,) = merged(tmp_path, cell(SPEC, [case("a")], A, started=2), first)
    assert (outcomes(result), result.status) == ({"a": "flaky", "b": "failed", "c": "passed"}, "failed")


def test_a_pass_on_other_code_clears_nothing(tmp_path):
    first = cell(SPEC, [case("a", "failed"), case("b")], A, started=1)
    results = merged(tmp_path, first, cell(SPEC, [case("a")], B, started=2))
    assert list(map(outcomes, results)) == [{"a": "failed", "b": "passed"}, {"a": "passed"}]


def test_a_run_named_twice_counts_once(tmp_path):
    result = cell(SPEC, [case("a", "failed")], A, started=1)
    assert list(map(outcomes, merged(tmp_path, result, result))) == [{"a": "failed"}]


def test_an_emulated_pass_never_replaces_a_failure_on_a_device(tmp_path):
    device = cell(SPEC, [case("a", "failed")], A, ran_on="device", started=1)
    results = merged(tmp_path, device, cell(SPEC, [case("a")], A, started=2))
    assert [(each.ran_on, each.status) for each in results] == [("device", "failed"), ("emulator", "passed")]


def test_a_host_that_skipped_a_cell_gives_way_to_the_one_that_ran_it(tmp_path):
    skipped = cell(SPEC, status="skipped", ran_on="none", started=2)
    assert [each.status for each in merged(tmp_path, cell(SPEC, [case("a")], started=1), skipped)] == [
        "passed"
    ]


def test_results_are_found_in_files_folders_and_zips(tmp_path):
    run = store(tmp_path / "reports/1", cell(SPEC), cell("host cpu fp32"))
    (tmp_path / "reports/latest").symlink_to(run)
    shutil.make_archive(tmp_path / "downloads/job", "zip", run)
    places = {"reports": 2, "reports/latest": 2, "downloads": 2, "downloads/job.zip": 2}
    places |= {"reports/1/host-cpu-fp32": 1, "reports/1/host-cpu-fp32/result.json": 1}
    assert {place: len(list(read_results([tmp_path / place]))) for place in places} == places


def test_the_zipped_journal_of_a_killed_job_is_a_result(tmp_path):
    (tmp_path / "run/cell").mkdir(parents=True)
    journal = Journal(cell(SPEC), tmp_path / "run/cell/journal.jsonl")
    journal.expect("unit", [case("a").id, case("b").id])
    journal.add_test(case("a"))
    journal.flush()
    shutil.make_archive(tmp_path / "job", "zip", tmp_path / "run")
    (result,) = read_results([tmp_path / "job.zip"])
    assert (result.status, outcomes(result)) == ("interrupted", {"a": "passed", "b": "not_run"})


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("absent", None, "does not exist"),
        ("job.zip", b"PK\x03\x04 cut off", "not a whole zip"),
        ("result.json", b'{"format": 1, "cell": "x', "not a gfxmatrix result"),
        (".", None, "holds no result.json"),
    ],
)
def test_bad_input_is_named(tmp_path, name, content, complaint):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=complaint):
        list(read_results([tmp_path / name]))
