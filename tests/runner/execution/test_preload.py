import json
import subprocess

import pytest

HEAVY = """
import os
LEVEL = os.environ.get("LEVEL")
with open("imports", "a") as log:
    log.write("x")
"""
USES_HEAVY = """
import os, heavy
def test_level(): assert heavy.LEVEL == os.environ.get("LEVEL")
def test_crashes(): os.abort()
def test_after(): pass
"""
OUTCOMES = {"test_level": "passed", "test_crashes": "crashed", "test_after": "passed"}


def imports(project):
    return len((project.root / "imports").read_text())


def test_one_import_serves_every_cell_worker_and_replacement(project):
    project.matrix('preload = ["heavy"]', dtypes=("fp16", "fp32"))
    project.write("heavy.py", HEAVY)
    project.write("tests/test_a.py", USES_HEAVY)
    run = project.run("--workers=2")

    assert [run.outcomes(cell) for cell in run.cells()] == [OUTCOMES] * 2
    assert (imports(project), project.survivors()) == (1, [])


def test_an_empty_preload_gives_fresh_interpreters(project):
    project.matrix("preload = []", 'share = "nothing"')
    project.write("heavy.py", HEAVY)
    project.write("tests/test_a.py", USES_HEAVY)
    assert (project.run().outcomes(), imports(project)) == (OUTCOMES, 2)


def test_a_variable_read_at_import_keeps_its_effect_in_each_cell(project):
    rest = '[dtypes.fp16]\nenv = { LEVEL = "low" }'
    project.matrix('preload = ["heavy"]', rest, dtypes=("fp16", "fp32", "fp64"))
    project.write("heavy.py", HEAVY)
    project.write("tests/test_a.py", USES_HEAVY)
    run = project.run("--", "-k", "level")

    assert (run.code, len(run.cells()), imports(project)) == (0, 3, 2)


def test_a_module_that_starts_a_thread_is_not_forked(project):
    project.matrix('preload = ["pool"]')
    project.write(
        "pool.py",
        """
        import threading
        worker = threading.Thread(target=threading.Event().wait, daemon=True)
        worker.start()
        """,
    )
    project.write("tests/test_a.py", "import pool\ndef test_pool(): assert pool.worker.is_alive()")
    run = project.run()

    assert run.outcomes() == {"test_pool": "passed"}
    assert "started threads, so forking is unsafe" in run.output


def test_a_module_that_is_missing_is_named(project):
    project.matrix('preload = ["troch"]')
    project.write("tests/test_a.py", "def test_a(): pass")
    run = project.run()

    assert run.code == 1
    assert "([run] preload) failed: ModuleNotFoundError: No module named 'troch'" in run.output


def test_below_a_preloaded_torch_random_state_belongs_to_the_test(project):
    project.matrix('preload = ["torch"]')
    project.write("tests/conftest.py", "import sys\nassert 'torch' in sys.modules")
    project.write(
        "tests/test_a.py",
        """
        import json, random, numpy, pytest
        import torch
        @pytest.mark.parametrize("name", "abcd")
        def test_draws(name, rng):
            torch.ones(300, 300) @ torch.ones(300, 300)  # would hang below a parent with a thread pool
            drawn = [random.random(), numpy.random.rand(), torch.rand(1).item(), rng.random()]
            with open(f"{name}.json", "w") as file:
                json.dump(drawn, file)
        """,
    )

    def draws(*arguments):
        run = project.run(*arguments)
        assert run.code == 0, run.output
        return [json.loads((project.root / f"{name}.json").read_text()) for name in "abcd"]

    first = draws("--workers=2")
    assert all(len(set(source)) == 4 for source in zip(*first, strict=True))
    assert draws("--", "tests/test_a.py::test_draws[d]") == first
    assert not set(draws("--seed=1")[0]) & set(first[0])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_fork_frees_its_own_modules_and_not_its_parents(project, workers):
    source = """
        class Witness:
            def __del__(self, open=open, name=f"freed-{__name__}"): open(name, "w").close()
        witness = Witness()
        """
    project.write("heavy.py", source)
    project.write("tests/test_a.py", source + "def test_a(): import termios")
    project.matrix('preload = ["heavy"]')
    run = project.run(f"--workers={workers}", "--", "-W", "error")
    assert (run.code, run.problems()) == (0, [])
    assert [file.name for file in project.root.glob("freed-*")] == ["freed-test_a"]


def test_a_fork_loses_nothing_at_exit(project):
    source = project.write(
        "last.cpp",
        """
        #include <cstdio>
        __attribute__((destructor)) static void last() { std::fclose(std::fopen("destructor", "w")); }
        """,
    )
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", project.root / "last.so"], check=True)
    project.matrix('preload = ["json"]')
    project.write(
        "tests/test_a.py",
        """
        import atexit, ctypes
        unclosed = open("python", "w")
        def test_buffers():
            unclosed.write("kept")
            atexit.register(open, "atexit", "w")
            libc = ctypes.CDLL(None)
            libc.fopen.restype = ctypes.c_void_p
            libc.fputs(b"kept", ctypes.c_void_p(libc.fopen(b"c", b"w")))
        def test_library(): ctypes.CDLL("./last.so")
        """,
    )
    assert project.run("--", "-k", "buffers").code == 0
    assert [(project.root / name).read_text() for name in ("python", "c", "atexit")] == ["kept", "kept", ""]
    assert project.run("--", "-k", "library").code == 0
    assert (project.root / "destructor").exists()
