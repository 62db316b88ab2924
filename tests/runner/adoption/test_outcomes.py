"""A suite that was written for plain pytest. The `lowest_pytest` session runs this under its versions too."""

import re

AS_IT_ALWAYS_WAS = """
    import os, random, sys, unittest
    import numpy, torch

    numpy.random.seed(42)
    random.seed(1)

    class TestPipeline:
        state = []
        def test_1_build(self): self.state.append("built")
        def test_2_use(self): assert self.state == ["built"]

    def test_own_seeds(): assert (numpy.random.randint(1000), random.randrange(1000)) == (102, 137)
    def test_set_up_before_the_import(): assert torch.JIT == "0"
    def test_one_process(): assert "PYTEST_XDIST_WORKER" not in os.environ

    def test_properties(record_property):
        for name, value in [("tflops", 12.5), ("<a>", 2**70), ("<a>", float("nan")), ("ok", True)]:
            record_property(name, value)

    def helper():
        raise RuntimeError("boom")
    def test_deep():
        helper()

    class TestShapes(unittest.TestCase):
        def check(self, wrong):
            for n in range(4):
                with self.subTest(n=n):
                    self.assertNotIn(n, wrong)
        def test_known(self): self.check([1])
        def test_mended(self): self.check([])
        def test_unknown(self): self.check([1, 3])
"""
KNOWN = """
[[rules]]
match = { test = ["test_known", "test_mended"] }
action = "xfail"
reason = "n=1 fails"
"""


def test_no_default_changes_an_outcome_and_nothing_recorded_is_lost(project):
    project.write("tests/test_a.py", AS_IT_ALWAYS_WAS)
    project.write("tests/conftest.py", "import env_setup")
    project.write("tests/env_setup.py", "import os\nos.environ['PYTORCH_JIT'] = '0'")
    project.write("torch/__init__.py", "import os\nJIT = os.environ.get('PYTORCH_JIT')")
    project.write("torch/version.py", "__version__ = '2.9.0'")
    project.write("pytest.ini", "[pytest]\naddopts = --tb=native")
    project.matrix(rest=KNOWN)
    project.load_plugins("subtests")

    run = project.run("--jobs=4")

    tests = run.tests()
    assert {name: outcome for name, outcome in run.outcomes().items() if outcome != "passed"} == {
        "test_deep": "failed",
        "test_known": "xfailed",
        "test_mended": "xpassed",
        "test_unknown": "failed",
    }
    assert (len(tests), run.problems()) == (10, [])
    line = AS_IT_ALWAYS_WAS.splitlines().index('        raise RuntimeError("boom")') + 1
    assert (tests["test_deep"]["file"], tests["test_deep"]["line"]) == ("tests/test_a.py", line)
    assert re.fullmatch(
        r"subtest \(n=1\): AssertionError: 1 unexp.*\nsubtests that failed too: \(n=3\)",
        tests["test_unknown"]["message"],
    )
    recorded = [["tflops", 12.5], ["<a>", str(2**70)], ["<a>", "nan"], ["ok", True]]
    assert tests["test_properties"]["properties"] == recorded
    in_junit = run.junit().iterfind(".//testcase[@name='test_properties']/properties/property")
    assert [[each.get("name"), each.get("value")] for each in in_junit] == [[n, str(v)] for n, v in recorded]


def test_a_hang_shows_where_each_rank_is(project):
    project.matrix("timeout = 2")
    project.write(
        "tests/test_a.py",
        """
        import multiprocessing, time
        def in_collective(): time.sleep(600)
        def elsewhere(): time.sleep(600)
        def test_ranks():
            fork = multiprocessing.get_context("fork")
            ranks = [fork.Process(target=each) for each in (in_collective, elsewhere, in_collective)]
            for rank in ranks: rank.start()
            for rank in ranks: rank.join()
        """,
    )
    run = project.run()

    _, *children = run.tests()["test_ranks"]["evidence"]["stacks"].split("Child process ")
    assert sorted(re.findall("in_collective|elsewhere", each) for each in children) == [
        ["elsewhere"],
        ["in_collective"],
        ["in_collective"],
    ]
    assert re.search(r"child process \d+: .*elsewhere.*\n.*child processes .*in_collective", run.output)
    assert project.survivors() == []
