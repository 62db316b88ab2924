import subprocess
from pathlib import Path

from foreign.conftest import GOOGLETEST
from foreign.googletest_runs import by_case, run


def test_a_binary_that_reads_only_its_command_line_runs_just_the_wanted_cases(samples, tmp_path):
    source, library = Path(__file__).parent / "fixtures/own_filter.cpp", next(samples.rglob("libgtest.a"))
    argv = ["g++", f"-I{GOOGLETEST}/googletest/include", source, library, "-pthread", "-o", "cases"]
    subprocess.run(argv, cwd=tmp_path, check=True)
    rule = '[[rules]]\nmatch = { test = "*xodd" }\naction = "skip"\nreason = "odd"'

    code, result = run(tmp_path / "cases", "*-*/39*", settings=rule)

    wanted = list(range(0, 390, 2))
    assert (code, result["problems"]) == (0, [])
    assert list(map(int, (tmp_path / "ran").read_text().split())) == wanted
    assert list(by_case(result).values()).count("passed") == len(wanted)
