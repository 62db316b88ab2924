import random
import signal
import time
from collections import Counter

import pytest

SUITE = """
import ctypes, os, pathlib, signal, subprocess, time
import pytest

FAULTS = {faults!r}

def fail(): assert False
def skip(): pytest.skip("not today")
def hang(): time.sleep(100)
def deaf():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    time.sleep(100)
def segfault(): ctypes.string_at(0)
def vanish(): os._exit(0)
def quit(): pytest.exit("enough")
def leak(): subprocess.Popen(["sleep", "100"], start_new_session=True)

def marks(number): return [pytest.mark.timeout(0.3)] * (FAULTS.get(number) in ("hang", "deaf"))

@pytest.mark.parametrize("number", [pytest.param(n, marks=marks(n)) for n in range(2000)])
def test_soak(number):
    with open("ran", "a") as log:
        log.write(f"{{number}} {{os.getpid()}}\\n")
    if number in FAULTS:
        globals()[FAULTS[number]]()
"""
OUTCOMES = {
    "fail": "failed",
    "skip": "skipped",
    "hang": "timeout",
    "deaf": "timeout",
    "segfault": "crashed",
    "vanish": "crashed",
    "quit": "crashed",
    "leak": "passed",
}
KILLS = 12


@pytest.mark.parametrize("workers", [2])
def test_two_thousand_tests_with_faults_and_random_kills(project, workers):
    generator = random.Random(2026)
    weights = [30, 15, 8, 4, 12, 12, 4, 15]
    faults = {
        number: generator.choices(list(OUTCOMES), weights)[0] for number in generator.sample(range(2000), 100)
    }
    project.matrix('preload = ["json"]')
    project.write("tests/test_soak.py", SUITE.format(faults=faults))

    process = project.start("run", f"--workers={workers}", stdout=(project.root / "output").open("w"))
    project.wait_for("ran")
    killed = 0
    for progress in sorted(generator.sample(range(1900), KILLS)):
        while len(lines := (project.root / "ran").read_text().splitlines()) <= progress:
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(generator.uniform(0, 0.02))
        killed += project.kill_own(int(lines[-1].split()[1]), signal.SIGKILL)
    run = project.finish(process, timeout=600)

    tests = run.result()["tests"]
    assert [test["id"] for test in tests] == [f"tests/test_soak.py::test_soak[{n}]" for n in range(2000)]
    victims = [number for number, test in enumerate(tests) if "SIGKILL" in test["message"]]
    assert len(victims) <= killed > 0
    for number, test in enumerate(tests):
        assert test["outcome"] == (
            "crashed" if number in victims else OUTCOMES.get(faults.get(number), "passed")
        )
    runs = Counter(int(line.split()[0]) for line in (project.root / "ran").read_text().splitlines())
    assert set(runs) | set(victims) == set(range(2000))
    assert max(runs.values()) == 1
    leakers = {number for number, fault in faults.items() if fault == "leak" and number not in victims}
    assert sorted(run.problems()) == sorted(("leak", tests[number]["id"]) for number in leakers)
    assert (run.code, project.survivors()) == (1, [])
