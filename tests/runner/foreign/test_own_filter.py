from foreign.googletest_runs import FIXTURES, build_with_googletest, by_case, run


def test_a_binary_that_reads_only_its_command_line_runs_just_the_wanted_cases(samples, tmp_path):
    build_with_googletest(FIXTURES / "own_filter.cpp", samples, tmp_path / "cases")
    rule = '[[rules]]\nmatch = { test = "*xodd" }\naction = "skip"\nreason = "odd"'

    code, result = run(tmp_path / "cases", "*-*/39*", settings=rule)

    wanted = list(range(0, 390, 2))
    assert (code, result["problems"]) == (0, [])
    assert list(map(int, (tmp_path / "ran").read_text().split())) == wanted
    assert list(by_case(result).values()).count("passed") == len(wanted)
