"""`--ignore-rules`, and the audit of the skips in a suite's own code."""

import json
import sys

from gfxmatrix.results.history import commits
from gfxmatrix.results.history_file import connect, history_path

GATED = """
[[rules]]
match = { dtype = "fp16" }
action = "skip"
reason = "gated"
"""
OWN_SKIPS = """
    import functools, os, unittest, pytest
    from unittest import mock

    def skip_if_rocm(fn):
        @functools.wraps(fn)
        def wrapper(self, *args, **kwargs):
            reason = "wrong on ROCm"
            if self is not None:
                raise unittest.SkipTest(reason)
            return fn(self, *args, **kwargs)
        return wrapper

    def instantiated(fn):
        @functools.wraps(fn)
        def with_device(self):
            return fn(self, device="cuda")
        return with_device

    def in_fast_mode_on_rocm(fn):
        @functools.wraps(fn)
        def wrapper(self):
            if "FAST" not in os.environ:
                raise unittest.SkipTest("no fast mode on ROCm")
            with mock.patch.dict(os.environ, MODE="fast"):
                return fn(self)
        return wrapper

    class TestOps(unittest.TestCase):
        @unittest.skipIf(True, "wrong on ROCm")
        def test_stale(self): pass
        @unittest.skip("wrong on ROCm")
        def test_needed(self): self.fail()
        @instantiated
        @skip_if_rocm
        @skip_if_rocm
        def test_stale_within(self, device): assert device == "cuda"
        @in_fast_mode_on_rocm
        def test_behind_more_than_a_gate(self): pass
        @skip_if_rocm
        def test_skips_again(self): self.skipTest("ROCm lacks it")
        @unittest.skip("takes a day")
        def test_other_reason(self): pass

    class TestAsync(unittest.IsolatedAsyncioTestCase):
        @unittest.skip("wrong on ROCm")
        async def test_never_awaited(self): self.fail()

    @unittest.skip("no class on ROCm")
    class TestWhole(unittest.TestCase):
        @classmethod
        def setUpClass(cls): cls.ready = True
        def test_stale_class(self): assert self.ready

    @pytest.mark.skipif("sys.platform == 'linux'", reason="ROCm hangs")
    class TestMarked:
        def test_stale_mark(self): pass
        @pytest.mark.skip(reason="takes a day")
        def test_two_marks(self): pass

    @pytest.mark.skipif(False, reason="wrong on ROCm")
    def test_never_skipped(): pass
"""


def test_an_audit_tells_the_stale_skips_from_the_needed_and_passes_only_pure_gates(project):
    project.matrix()
    project.write("tests/test_a.py", OWN_SKIPS)

    run = project.gfxmatrix("audit", "--strict", "--json", "--skips=rocm")

    audit = json.loads(run.output[run.output.index("\n{") :])
    assert {each["rule"].rpartition("::")[2]: each["standing"] for each in audit["judgements"]} == {
        "test_stale": "unneeded",
        "test_stale_within": "unneeded",
        "test_stale_class": "unneeded",
        "test_stale_mark": "unneeded",
        "test_needed": "needed",
        "test_skips_again": "unchecked",
        "test_two_marks": "unchecked",
    }
    assert (run.code, sum(map(len, audit["never_run"].values()))) == (0, 10)


def test_a_run_without_the_rules_never_passes_for_one_under_them(project):
    project.matrix(rest=GATED, dtypes=["fp16"])
    project.write("tests/test_a.py", "import os\ndef test_a(): assert os.path.exists('mended.flag')")
    assert project.run("--reports=out").code == 0
    refused = project.run("--reports=out", "--resume", "--ignore-rules")
    assert (refused.code, "was run without --ignore-rules" in refused.output) == (2, True)

    lifted = project.run("--ignore-rules")
    assert (lifted.code, lifted.outcomes()) == (1, {"test_a": "failed"})
    assert "rules were ignored" in lifted.output
    project.write("mended.flag", "")
    again = project.run("--last-failed")
    assert (again.outcomes(), again.result()["owed"]["ignores_rules"]) == ({"test_a": "passed"}, True)

    merged = project.gfxmatrix("report", "out", again.reports)
    assert (merged.code, "cannot replace a normal run" in merged.output) == (1, True)
    with connect(history_path(project.root), wait=1) as history:
        assert list(commits(history)) == []


def test_a_shell_enters_a_skipped_cell_when_asked(project):
    project.matrix(rest=GATED, dtypes=["fp16"])
    project.write("tests/test_a.py", "def test_a(): pass")
    assert "add --ignore-rules" in project.gfxmatrix("shell", "host-fp16", "--", "true").output
    entered = project.gfxmatrix("shell", "--ignore-rules", "host-fp16", "--", sys.executable, "-m", "pytest")
    assert (entered.code, "1 passed" in entered.output) == (0, True)
