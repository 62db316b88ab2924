"""What a later try clears, and what it does not."""

import pytest
from msgspec.structs import replace

from gfxmatrix.contract.places import Place
from gfxmatrix.results.completeness import Completeness
from gfxmatrix.results.model import BuildRecord, FoundToolchain, Problem
from gfxmatrix.results.owed import Collected, Owed
from gfxmatrix.results.tries import standing
from gfxmatrix.results.verdict import judge, overall, verdict_of
from made_results import case, cell


def tried(*tests, problem=None, place=Place.DEVICE, code="one", owes=(), **fields):
    suites = {"unit": Collected.of(["a", "b"])} if tests else None
    owed = Owed(**{"code": code, "place": place, "suites": suites} | dict(owes))
    problems = [Problem(kind=problem[0], where=problem[1], message="m", suite="unit")] if problem else []
    where = place if tests else Place.NONE
    return judge(
        cell("rocm6.4 gfx90a fp16", tests, "a" * 40, ran_on=where, owed=owed, problems=problems, **fields)
    )


def exit_code(*tries):
    completeness = Completeness()
    results = standing([replace(each, started=n, run_id=f"run{n}") for n, each in enumerate(tries)])
    for result in results:
        completeness.add(result)
    return overall(map(verdict_of, results), has_gaps=bool(completeness.gaps())).exit_code


A, B = case("a"), case("b")
GOOD, BAD = (BuildRecord(title="hipcc", ok=ok, duration=1) for ok in (True, False))
TROUBLES = {
    "a failure": tried(A, case("b", "failed")),
    "a hang": tried(A, case("b", "timeout")),
    "a strict xpass": tried(A, case("b", "xpassed", strict=True)),
    "a crash at exit": tried(A, B, problem=("exit_crash", "unit")),
    "a plugin's verdict": tried(A, B, problem=("pytest", "unit")),
    "a leak under --strict": tried(A, B, problem=("leak", B.id), owes={"strict": True}),
    "repeats not made": tried(A, case("b", repeats_left=1), owes={"repeat": 2}),
}
HALF_MEASURES = {
    "other tests": tried(A, pytest_args=("-k", "a")),
    "a skip": tried(A, case("b", "skipped")),
    "an excuse": tried(A, case("b", "xfailed")),
    "another place": tried(A, B, place=Place.SIMULATOR),
    "another seed": tried(A, B, seed=9),
    "another compiler": tried(A, B, found=FoundToolchain(vendor="AMD", rocm="6.4.1")),
    "other code": tried(A, B, code="two"),
    "unknown code": tried(A, B, code=""),
    "a build": tried(status="built", owes={"build_only": True}, builds=(GOOD,)),
    "a skipped cell": tried(status="skipped"),
}


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("measure", HALF_MEASURES)
def test_trouble_outlasts_all_but_the_same_thing_passing(trouble, measure):
    assert exit_code(TROUBLES[trouble], HALF_MEASURES[measure]) == 1
    assert exit_code(HALF_MEASURES[measure], TROUBLES[trouble]) == 1


@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_same_thing_passing_clears_it(trouble):
    assert exit_code(TROUBLES[trouble], tried(A, B)) == 0


def test_a_test_that_fell_back_to_the_cpu_does_not_clear_its_failure_on_the_device():
    assert exit_code(TROUBLES["a failure"], tried(A, case("b", ran_on="cpu"))) == 1


def test_a_failed_build_goes_only_when_that_build_works_and_its_tests_run():
    failed = tried(problem=("build", "k.hip"), builds=(BAD,))
    assert exit_code(failed, tried(A, B, place=Place.EMULATOR)) == 1
    assert exit_code(failed, HALF_MEASURES["a build"]) == 1
    assert exit_code(failed, tried(A, B, builds=(GOOD,))) == 0


def test_a_missing_device_is_not_made_up_for_by_a_substitute():
    missing = tried(problem=("unavailable", "rocm6.4"), owes={"require": frozenset({"device"})})
    assert [exit_code(missing, tried(A, B, place=each)) for each in (Place.EMULATOR, Place.DEVICE)] == [3, 0]


def test_shards_must_be_of_one_place_and_one_number_of_repeats():
    halves = [tried(A, shard=(1, 2)), tried(B, shard=(2, 2))]
    assert exit_code(*halves) == 0
    assert exit_code(halves[0], tried(B, shard=(2, 2), owes={"repeat": 2})) == 1
    assert exit_code(halves[0], tried(B, shard=(2, 2), place=Place.EMULATOR)) == 1


def test_a_suite_that_collects_nothing_fails_beside_one_that_passes():
    suites = {"unit": Collected.of(["a"]), "gpu": Collected.of([], is_empty=True)}
    result = tried(A, owes={"suites": suites})
    assert (result.status, [(each.kind, each.where) for each in result.problems]) == (
        "failed",
        [("no_tests", "gpu")],
    )


def test_a_cell_claims_no_substitute_that_none_of_its_tests_used():
    result = tried(case("a", ran_on="cpu"), place=Place.EMULATOR, note="emulated, wave64; no GPU")
    assert (result.ran_on, result.note) == ("cpu", "on the CPU, as no test used the emulator; no GPU")


@pytest.mark.parametrize("fields", [{"outcome": "timed_out"}, {"ran_on": "gpu"}])
def test_an_unknown_word_is_an_error(fields):
    with pytest.raises(ValueError, match="is not a valid"):
        case("a", **fields)
