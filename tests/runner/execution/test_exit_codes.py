"""What a cell's status and the exit code are when little or nothing runs."""

import pytest

PASSES = "def test_a(): pass\ndef test_b(): pass"
# No machine has this release or this arch.
ABSENT = """
[matrix]
toolchains = ["rocm99.1"]
archs = ["gfx990"]
dtypes = ["fp16"]
[run]
{run}
[suites.unit]
pytest = ["tests"]
"""


def rule(match, action):
    return f'[[rules]]\nmatch = {{ {match} }}\naction = "{action}"\nreason = "because"\n'


@pytest.mark.parametrize(
    ("run", "arguments", "code", "status", "ran_on", "said"),
    [
        ("", [], 3, "failed", "none", "no gfx990 GPU"),
        ('without_gpu = "skip"', [], 0, "skipped", "none", "no gfx990 GPU"),
        ('without_gpu = "emulate"', [], 0, "passed", "cpu", "to emulate; ROCm 99.1 not installed"),
        ('without_gpu = "emulate"', ["--require=device"], 3, "failed", "none", "--require device"),
        ('without_gpu = "skip"', ["--require=toolchain"], 3, "failed", "none", "--require toolchain"),
    ],
)
def test_without_a_gpu(project, run, arguments, code, status, ran_on, said):
    project.write("test_matrix.toml", ABSENT.format(run=run))
    project.write("tests/test_a.py", PASSES)
    ended = project.run(*arguments)
    result = ended.result()

    assert (ended.code, result["status"], result["ran_on"]) == (code, status, ran_on)
    assert result["toolchain"] == {"requested": "rocm99.1", "found": None}
    assert said in ended.output
    assert {test["ran_on"] for test in result["tests"]} <= {"cpu"}


def test_a_failure_outranks_a_missing_device(project):
    matrix = (
        ABSENT.format(run="")
        .replace('"rocm99.1"', '"rocm99.1", "host"')
        .replace('"gfx990"', '"gfx990", "cpu"')
    )
    project.write("test_matrix.toml", matrix)
    project.write("tests/test_a.py", "def test_a(): assert False")
    assert project.run().code == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no test was collected"),
        ("import pytest\ndef test_a(): pytest.skip('no')", "all its 1 tests skipped themselves"),
    ],
)
def test_a_cell_in_which_nothing_ran_is_not_green(project, source, message):
    project.matrix()
    project.write("tests/test_a.py", source)
    run = project.run()
    assert (run.code, [each["message"] for each in run.result()["problems"]]) == (1, [message])


def test_a_cell_whose_tests_the_rules_skip_is_skipped(project):
    project.matrix(rest=rule('test = "*test_?"', "skip"))
    project.write("tests/test_a.py", PASSES)
    run = project.run()
    assert (run.code, run.result()["status"], run.result()["note"]) == (0, "skipped", "because")


def test_rules_decide_each_cell_and_an_unexpected_pass_fails(project):
    rules = (
        rule('dtype = "fp16", test = "*test_a"', "xfail")
        + rule('dtype = "fp32", test = "*test_a"', "xfail")
        + rule('dtype = "fp32", test = "*test_a"', "skip")
        + rule('test = "*test_bad"', "xfail")
        + rule('dtype = "fp16", test = "*test_b"', "exclude")
    )
    project.matrix(rest=rules, dtypes=("fp16", "fp32"))
    project.write("tests/test_a.py", f"{PASSES}\ndef test_bad(): assert False")
    run = project.run()

    assert run.outcomes("host-cpu-fp16") == {"test_a": "xpassed", "test_bad": "xfailed"}
    assert run.outcomes("host-cpu-fp32") == {"test_a": "skipped", "test_b": "passed", "test_bad": "xfailed"}
    assert (run.code, [run.result(cell)["status"] for cell in run.cells()]) == (1, ["failed", "passed"])


def test_a_file_that_the_rules_skip_need_not_import(project):
    project.matrix(rest=rule('test = "tests/test_gpu.py*"', "skip"))
    project.write("tests/test_a.py", PASSES)
    project.write("tests/test_gpu.py", "import a_gpu_library")
    run = project.run()
    assert (run.code, run.outcomes()["tests/test_gpu.py"]) == (0, "skipped")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["host-cpu-fp33"], "host-cpu-fp32"),
        (["--tier=nightly"], "nightly"),
        (["--", "--no-such-option"], "unrecognized arguments: --no-such-option"),
        (["--", "-n", "many"], "--numprocesses: invalid"),
        (["--", "-k", "and and"], "-k"),
        (["--resume", "--last-failed"], "Use one of them"),
    ],
)
def test_bad_usage(project, arguments, said):
    project.matrix()
    project.write("tests/test_a.py", PASSES)
    run = project.run(*arguments)
    assert (run.code, said in run.output) == (2, True), run.output


def test_paths_narrow_the_suites_and_add_nothing(project):
    project.matrix(rest='[suites.other]\npytest = ["other"]')
    project.write("tests/test_a.py", PASSES)
    project.write("tests/test_unwanted.py", "raise SystemError")
    project.write("other/test_c.py", "def test_c(): pass")
    run = project.run("--", "tests/test_a.py::test_b")
    assert (run.code, run.outcomes()) == (0, {"test_b": "passed"})
