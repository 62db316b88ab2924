"""One import of a suite serves its dtype cells and its replacements, wherever nothing could tell."""

import json
import textwrap

import pytest

DTYPES = ("fp16", "fp32", "fp64")
CELLS = [f"host-cpu-{dtype}" for dtype in DTYPES]
COUNTED = """
import json, os, random, sys, tempfile, threading, time, pytest
with open("imports", "a") as log:
    log.write("x")
def note(**values):
    with open("notes", "a") as notes:
        notes.write(json.dumps(values) + "\\n")
"""
THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
ONE_PROCESS = 'share = "process"'


def write(project, source, suite="", dtypes=DTYPES, preload=True):
    project.matrix('preload = ["json"]' if preload else "", suite, dtypes=dtypes)
    project.write("tests/test_a.py", COUNTED + textwrap.dedent(source))


def imports(project):
    return len((project.root / "imports").read_text())


def notes(project):
    return [json.loads(line) for line in (project.root / "notes").read_text().splitlines()]


@pytest.mark.parametrize("jobs", [1, 3])
def test_cells_and_replacements_are_forks_of_one_import(project, jobs):
    rule = """
        [[rules]]
        match = { dtype = "fp64", test = "*test_broken.py*" }
        action = "skip"
        reason = "r"
        """
    source = """
        import pickle
        from os import getpid
        SEEN, ERRORS = [], sys.stderr
        def test_own(cell, request):
            SEEN.append(cell.name)
            assert SEEN == [os.environ["GFXMATRIX_CELL"]] and cell.dtype.name == os.environ["GFXMATRIX_DTYPE"]
            assert pickle.loads(pickle.dumps(getpid)) is os.getpid
            note(folder=tempfile.gettempdir())
        def test_crashes(cell):
            print("dying in", cell.name, file=ERRORS)
            os.abort()
        def test_after(): assert not SEEN
        """
    write(project, source, rule, preload=jobs == 1)
    project.write("tests/test_broken.py", "import no_such_module")
    run = project.run(f"--jobs={jobs}", "--", "--junitxml=all.xml")

    for cell, broken in zip(CELLS, ("error", "error", "skipped"), strict=True):
        tests = {"test_own": "passed", "test_crashes": "crashed", "test_after": "passed"}
        assert run.outcomes(cell) == {"tests/test_broken.py": broken, **tests}, run.output
        crashed = run.tests(cell)["test_crashes"]
        assert crashed["output"] == f"dying in {cell}\n"
        assert crashed["evidence"]["stacks"].count("in test_crashes") == 1
        assert "test session starts" in (run.reports / cell / "pytest.log").read_text()
        assert (run.problems(cell), len(list((run.reports / cell).glob("parts/*/*.xml")))) == ([], 1)
    assert len({each["folder"] for each in notes(project)}) == len(CELLS)
    assert (imports(project), project.survivors()) == (1, [])


COULD_TELL = [
    ('SEEN = os.environ["GFXMATRIX_DTYPE"]', 'SEEN == os.environ["GFXMATRIX_DTYPE"]'),
    ("SEEN = dict(os.environ)", 'SEEN["GFXMATRIX_CELL"] == cell.name'),
    ("from gfxmatrix.testing import current_cell; SEEN = current_cell()", "SEEN.name == cell.name"),
    ('SEEN = os.popen("echo $GFXMATRIX_CELL").read()', "SEEN.strip() == cell.name"),
    ("import library; SEEN = library.copy()", 'SEEN["GFXMATRIX_CELL"] == cell.name'),
    ("import library; SEEN = library.is_half()", 'SEEN == (cell.dtype.name == "fp16")'),
    ("SEEN = os.getpid()", "SEEN == os.getpid()"),
    ("SEEN = tempfile.mkdtemp()", 'not os.mkdir(SEEN + "/once")'),
    ("SEEN = random.random()", 'not os.mkdir(f"port{SEEN}")'),
    ("SEEN = open(__file__)", "SEEN.read()"),
    ("import mmap; SEEN = mmap.mmap(-1, 1)", 'SEEN[0] == 0 and SEEN.write(b"x")'),
    ('open("state", "w").close()', 'not os.remove("state")'),
    (THREAD, "threading.active_count() == 2"),
]


def test_an_import_that_could_tell_is_not_shared(project):
    suites = ""
    for number, (at_import, check) in enumerate(COULD_TELL):
        suites += f'[suites.s{number}]\npytest = ["s{number}"]\n'
        project.write(f"s{number}/test_a.py", f"{COUNTED}{at_import}\ndef test_a(cell): assert {check}")
    library = """
        import os
        def copy(): return dict(os.environ)
        def is_half(): return os.environ["GFXMATRIX_DTYPE"] == "fp16"
        """
    installed = project.write("site-packages/library.py", library).parent
    shared = """
        import library
        library.copy()
        def test_a(cell): globals().setdefault("unclosed", open(cell.name, "w")).write("kept")
        """
    write(project, shared, suites, dtypes=DTYPES[:2])
    project.write("pytest.ini", f"[pytest]\npythonpath = {installed}")
    run = project.run()
    assert [(project.root / cell).read_text() for cell in CELLS[:2]] == ["kept"] * 2
    assert (run.code, imports(project)) == (0, 1 + 2 * len(COULD_TELL)), run.output


def test_a_fork_has_the_random_state_of_a_new_process(project):
    source = """
        import numpy
        def test_a(): note(python=random.random(), numpy=numpy.random.rand())
        """
    write(project, "import numpy.random\n" + textwrap.dedent(source), dtypes=DTYPES[:2])
    project.run()
    first, second = notes(project)
    assert (imports(project), set(first.values()) & set(second.values())) == (1, set())

    write(
        project,
        "import numpy\nrandom.seed(3), numpy.random.seed(3)\n" + textwrap.dedent(source),
        dtypes=DTYPES[:2],
    )
    project.run()
    assert imports(project) == 2
    assert notes(project)[2:] == [{"python": 0.23796462709189137, "numpy": 0.5507979025745755}] * 2


def test_a_slow_import_is_kept_though_the_next_line_cannot_be(project):
    project.write("slow.py", 'import time\nopen("slow", "a").write("x")\ntime.sleep(1)')
    source = f"""
        import slow
        {THREAD}
        DTYPE = os.environ["GFXMATRIX_DTYPE"]
        def test_crashes(): os.abort()
        def test_after(dtype): assert (DTYPE, threading.active_count()) == (dtype.name, 2)
        """
    write(project, source, dtypes=DTYPES[:2])
    run = project.run()

    assert [run.outcomes(cell) for cell in run.cells()] == [
        {"test_crashes": "crashed", "test_after": "passed"}
    ] * 2
    assert ((project.root / "slow").read_text(), imports(project), project.survivors()) == ("x", 1, [])


def test_share_nothing_gives_new_processes(project):
    write(project, "def test_a(): pass", 'share = "nothing"', dtypes=DTYPES[:2])
    assert (project.run().code, imports(project)) == (0, 2)


def test_a_spare_imports_while_tests_run_and_the_run_says_what_would_save_more(project):
    source = f"""
        {THREAD}
        time.sleep(1)
        note()
        def test_outlasts_the_spare_and_dies(cell):
            while cell.dtype.name == "fp16" and len(open("notes").readlines()) < 2:
                time.sleep(0.05)
            assert cell.dtype.name != "fp16" or os.abort()
        def test_after(cell): assert os.environ["GFXMATRIX_CELL"] == cell.name
        """
    write(project, source, dtypes=DTYPES[:1])
    run = project.run("--jobs=2")

    assert list(run.outcomes().values()) == ["crashed", "passed"], run.output
    assert (imports(project), run.problems(), project.survivors()) == (2, [], [])

    write(project, f"{THREAD}time.sleep(3)\ndef test_a(): pass", dtypes=DTYPES[:2])
    said = " ".join(project.run().output.split())
    assert 'because its import started threads. With share = "process" in [suites.unit]' in said


def test_one_process_serves_cell_after_cell_with_a_session_for_each(project):
    source = f"""
        {THREAD}
        ERRORS = sys.stderr
        @pytest.fixture(scope="session")
        def shared(dtype):
            yield dtype.name
            note(ended=dtype.name)
        def test_a(shared, cell, capfd):
            assert "LEFT" not in os.environ and shared == cell.dtype.name
            os.environ["LEFT"] = "1"
            print("still open", file=ERRORS)
        """
    write(project, source, ONE_PROCESS, preload=False)
    run = project.run()

    assert [run.outcomes(cell) for cell in CELLS] == [{"test_a": "passed"}] * 3, run.output
    assert ([each["ended"] for each in notes(project)], imports(project)) == (list(DTYPES), 1)
    assert ([run.problems(cell) for cell in CELLS], project.survivors()) == ([[]] * 3, [])


@pytest.mark.parametrize("failure", ["pytest.fail()", "os.abort()"])
def test_a_failure_after_another_cell_stands_only_if_a_new_process_has_it_too(project, failure):
    source = f"""
        {THREAD}
        SEEN = []
        def test_first(): SEEN.append(1)
        def test_builds_on_it(): SEEN == [1] or {failure}
        def test_wrong(dtype): assert dtype.name != "fp64"
        """
    write(project, source, ONE_PROCESS)
    run = project.run()

    outcomes = [list(run.outcomes(cell).values()) for cell in CELLS]
    assert outcomes == [["passed"] * 3, ["passed"] * 3, ["passed", "passed", "failed"]], run.output
    assert run.problems(CELLS[1]) == [("leak", "tests/test_a.py::test_builds_on_it")]
    assert project.survivors() == []


def test_a_process_whose_test_read_the_cell_is_not_passed_on(project):
    source = f"""
        {THREAD}
        CACHE = {{}}
        def test_a(): note(used=CACHE.setdefault("dtype", os.environ["GFXMATRIX_DTYPE"]))
        """
    write(project, source, ONE_PROCESS, dtypes=DTYPES[:2])
    assert project.run().code == 0
    assert [each["used"] for each in notes(project)] == ["fp16", "fp32"]
