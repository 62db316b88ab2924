"""After a sticky error, a kill, or the loss of a GPU."""

import random
from collections import Counter

import pytest

from fake_gpus import nvidia_uuid
from foreign.conftest import samples  # noqa: F401 (a fixture)
from real_toolchains import write_matrix

# A GPU is dead once a file names it.
IS_ALIVE = "test ! -e dead-$CUDA_VISIBLE_DEVICES"
CHECK_FILES = f'device_check = ["sh", "-c", "echo check $CUDA_VISIBLE_DEVICES >> notes; {IS_ALIVE}"]'


def test_a_sticky_error_fails_only_the_test_that_caused_it(host, project):
    host.has("sm_90")
    host.matrix("sm_90")
    host.tests("""
        @pytest.mark.parametrize("number", range(8))
        def test_kernel(number):
            assert cuda().cuCtxSynchronize() == 0
            if number == 1:
                cuda().trap()
    """)

    run = project.run()

    culprit = run.tests()["test_kernel[1]"]
    assert run.outcomes() == {f"test_kernel[{n}]": "failed" if n == 1 else "passed" for n in range(8)}
    assert culprit["message"] == "left the device unusable: CUDA_ERROR_LAUNCH_FAILED"
    assert (run.code, run.problems(), culprit["ran_on"]) == (1, [], "device")
    assert "could not be checked" not in run.output


def test_a_hang_records_the_gpus_state_and_the_gpu_is_checked_before_the_next_test(host, project):
    host.has("sm_80", "sm_90", memory=80 << 30)
    host.matrix("sm_90", run=CHECK_FILES)
    host.tests("""
        @pytest.mark.timeout(0.5)
        def test_hangs(): time.sleep(100)
        def test_next(): note("next")
    """)

    run = project.run()

    assert (run.outcomes(), run.problems()) == ({"test_hangs": "timeout", "test_next": "passed"}, [])
    assert host.notes() == [["check", nvidia_uuid(1)], ["check", nvidia_uuid(1)], ["next"]]
    assert (
        run.tests()["test_hangs"]["evidence"]["gpu"] == "NVIDIA Fake sm_90: 1.5 of 80.0 GiB used, 100% busy"
    )


def test_with_the_only_gpu_lost_the_other_tests_and_cells_are_not_run(host, project):
    host.has("sm_90")
    host.matrix("sm_90", dtypes=["fp16", "fp32"], run=CHECK_FILES)
    host.tests("""
        def test_before(): pass
        def test_fatal():
            say(f"dead-{gpu()}")
            os._exit(1)
        def test_after(): pass
    """)

    run = project.run()

    first, second = run.cells()
    assert run.code == 1
    assert run.outcomes(first) == {"test_before": "passed", "test_fatal": "crashed", "test_after": "not_run"}
    assert run.problems(first) == [("device_lost", nvidia_uuid(0))]
    assert run.problems(second) == [("device_lost", "sm_90")]
    assert (run.result(second)["status"], run.result(second)["ran_on"]) == ("failed", "none")


def test_the_tests_of_a_lost_gpu_move_to_another(host, project):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", run=CHECK_FILES)
    host.tests("""
        def test_fatal():
            say(f"dead-{gpu()}")
            os._exit(1)
        @pytest.mark.parametrize("number", range(6))
        def test_other(number):
            assert not os.path.exists(f"dead-{gpu()}")
    """)

    run = project.run("--workers=1")

    assert run.outcomes() == {"test_fatal": "crashed"} | {f"test_other[{n}]": "passed" for n in range(6)}
    assert run.problems() == [("device_lost", run.tests()["test_fatal"]["device"])]


def test_a_neighbour_that_died_with_the_culprit_is_retried_alone(host, project):
    host.has("sm_90")
    host.matrix("sm_90", run="workers = 2")
    host.tests("""
        def test_culprit():
            meet("place", 2)
            time.sleep(0.5)
            say("hurt")
            os._exit(1)
        def test_neighbour():
            if not os.path.exists("hurt"):
                meet("place", 2)
                hear("hurt")
                os.abort()
    """)

    run = project.run()

    assert (run.outcomes(), run.problems()) == ({"test_culprit": "crashed", "test_neighbour": "passed"}, [])
    assert [attempt["outcome"] for attempt in run.tests()["test_neighbour"]["attempts"]] == ["crashed"]


@pytest.mark.parametrize(("gpus", "outcome"), [(1, "not_run"), (2, "passed")])
def test_what_fails_on_a_gpu_that_turns_out_lost_is_not_blamed(host, project, gpus, outcome):
    """The check takes its time, and meanwhile another worker goes on using the dead GPU."""
    host.has(*["sm_90"] * gpus)
    wait = "until test -e failed-twice; do sleep 0.05; done"
    slow_check = f"test -e place || exit 0; touch checking; {wait}; {IS_ALIVE}"
    host.matrix("sm_90", run=f'workers = {gpus + 1}\ndevice_check = ["sh", "-c", "{slow_check}"]')
    host.tests(f"""
        ran = []

        @pytest.mark.parametrize("number", range(48))
        def test_any(number):
            ran.append(number)
            meet("place", {gpus + 1})
            if os.environ.get("PYTEST_XDIST_WORKER") == "gw0" and not os.path.exists("checking"):
                say(f"dead-{{gpu()}}")
                os._exit(1)
            hear("checking")
            if os.path.exists(f"dead-{{gpu()}}"):
                if len(ran) == 3:
                    say("failed-twice")
                raise RuntimeError("no device")
    """)

    run = project.run()

    assert Counter(run.outcomes().values()) == {"crashed": 1, outcome: 47}
    assert run.problems() == [("device_lost", nvidia_uuid(0))]


def test_a_mix_of_faults_on_shared_gpus_gives_each_test_its_own_outcome(host, project):
    outcomes = {"trap": "failed", "exit": "crashed", "hang": "timeout", "wrong": "failed"}
    kinds = [*outcomes, "trap", *["alone", "large"] * 4, *["plain"] * 60]
    random.Random(0).shuffle(kinds)
    host.has("sm_90", "sm_90", memory=64 << 30)
    host.matrix("sm_90", run="workers = 3")
    host.tests(f"""
        MARKS = dict(
            alone=pytest.mark.gfx_resources(alone=True),
            large=pytest.mark.gfx_resources(device_memory="40GiB"),
            hang=pytest.mark.timeout(0.5),
        )

        @pytest.mark.parametrize(
            "number, kind", [pytest.param(*each, marks=MARKS.get(each[1], ())) for each in enumerate({kinds})]
        )
        def test_it(number, kind):
            assert cuda().cuCtxSynchronize() == 0 and kind != "wrong"
            time.sleep(100 if kind == "hang" else 0.01)
            if kind == "trap":
                cuda().trap()
            if kind == "exit":
                os._exit(1)
    """)

    run = project.run()

    expected = {f"test_it[{n}-{kind}]": outcomes.get(kind, "passed") for n, kind in enumerate(kinds)}
    assert (run.outcomes(), run.problems()) == (expected, [])


def test_the_gpu_is_checked_after_a_file_crashed_on_import(host, project):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", run=CHECK_FILES)
    project.write("tests/test_fatal.py", "from helpers import *\nsay(f'dead-{gpu()}')\nos.abort()")
    host.tests("def test_other(): assert not os.path.exists(f'dead-{gpu()}')")

    run = project.run("--workers=1")

    assert run.outcomes() == {"test_other": "passed"}
    assert run.problems() == [("collection_crash", "tests/test_fatal.py"), ("device_lost", nvidia_uuid(0))]


def test_two_tests_that_crash_only_together_do_not_excuse_each_other(host, project):
    host.has("sm_90")
    host.matrix("sm_90", run="workers = 2")
    host.tests("""
        @pytest.mark.parametrize("number", range(2))
        def test_racy(number):
            if not os.path.exists(f"tried-{number}"):
                say(f"tried-{number}")
                meet("place", 2)
                time.sleep(0.5)
                os.abort()
    """)
    run = project.run()
    assert (run.code, set(run.outcomes().values())) == (1, {"crashed"})


def test_each_gpu_is_checked_once_before_its_first_test(host, project):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", dtypes=["fp16", "fp32"], run=CHECK_FILES)
    project.write(f"dead-{nvidia_uuid(0)}", "")
    host.tests("""
        @pytest.mark.skipif(os.path.exists(f"dead-{gpu()}"), reason="no GPU")
        def test_guarded(): pass
    """)

    run = project.run()

    assert [run.outcomes(cell) for cell in run.cells()] == [{"test_guarded": "passed"}] * 2
    assert [each for cell in run.cells() for each in run.problems(cell)] == [("device_lost", nvidia_uuid(0))]
    assert (run.code, sorted(host.notes())) == (1, [["check", nvidia_uuid(number)] for number in range(2)])


@pytest.mark.parametrize(("ending", "outcome"), [("os._exit(1)", "crashed"), ("assert False", "failed")])
def test_a_fatal_test_with_its_retries_and_repeats_costs_one_gpu(host, project, ending, outcome):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", run=CHECK_FILES)
    host.tests(f"""
        def test_other(): pass
        def test_fatal():
            say(f"dead-{{gpu()}}")
            {ending}
    """)
    run = project.run("--workers=1", "--retries=2", "--repeat=2")
    assert run.outcomes() == {"test_other": "passed", "test_fatal": outcome}
    assert run.problems() == [("device_lost", nvidia_uuid(0))]


def test_a_test_that_was_running_when_its_gpu_died_is_given_no_other(host, project):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", run=f"workers = 3\n{CHECK_FILES}")
    host.tests(f"""
        @pytest.mark.parametrize("number", range(6))
        def test_any(number):
            meet("place", 3)
            if gpu() == "{nvidia_uuid(0)}":
                if os.environ["PYTEST_XDIST_WORKER"] == "gw0":
                    hear(f"dead-{{gpu()}}")
                    time.sleep(0.3)
                    os._exit(1)
                say(f"dead-{{gpu()}}")
                time.sleep(100)
    """)
    assert Counter(project.run().outcomes().values()) == {"crashed": 1, "not_run": 1, "passed": 4}


def test_a_googletest_case_that_died_with_its_neighbour_is_retried_alone(host, project, samples):  # noqa: F811
    host.has("sm_90")
    suite = '[suites.unit]\ngtest = ["one", "other"]\nargs = ["--gtest_filter=Gpu.*"]\n[run]\nworkers = 2\n'
    for program, left_out in (("one", "Neighbour"), ("other", "Culprit")):
        (project.root / program).symlink_to(samples / "cases")
        suite += (
            f'[[rules]]\nmatch = {{ test = "{program}::Gpu.{left_out}" }}\naction = "exclude"\nreason = "-"\n'
        )
    write_matrix(project.root, suite, toolchains=["cuda13.0"], archs=["sm_90"])

    run = project.run()

    assert (run.outcomes(), run.problems()) == ({"Gpu.Culprit": "crashed", "Gpu.Neighbour": "passed"}, [])
    assert [attempt["outcome"] for attempt in run.tests()["Gpu.Neighbour"]["attempts"]] == ["crashed"]
