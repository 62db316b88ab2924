import random
from fnmatch import fnmatchcase

from foreign.googletest_runs import by_case, run, starts
from gfxmatrix.plugin.foreign.googletest import filters


def test_a_list_serves_other_cells_and_runs_but_never_hides_a_case(cases):
    def run_with(data, settings=""):
        cases.with_name("cases.data").write_text(data)
        code, result = run(
            cases, "quick/*", settings="split_by_dtype = true\n" + settings, dtypes=("fp32", "fp64")
        )
        assert result["problems"] == []
        return code, {name.rpartition("/")[2]: outcome for name, outcome in by_case(result).items()}

    both = {"f32_r_a": "passed", "f32_r_b": "passed"}
    assert run_with("f32_r_a f64_r_a f32_r_b") == (0, both)
    assert starts(cases) == ["list", "run", "run"]
    assert run_with("f32_r_a f64_r_a f32_r_b") == (0, both)
    assert starts(cases) == ["run", "run"]

    assert run_with("f32_r_a f64_r_a f32_r_b f32_r_last") == (0, both | {"f32_r_last": "passed"})
    assert run_with("f32_r_first f64_r_a f32_r_b") == (0, {"f32_r_first": "passed", "f32_r_b": "passed"})
    # No listed case runs, so no process of the binary could show the new one.
    rule = '[[rules]]\nmatch = { test = "*f32_r_?*", dtype = "fp32" }\nunless = { test = "*new" }\n'
    ends = run_with("f32_r_first f64_r_a f32_r_b f32_r_new", rule + 'action = "skip"\nreason = "slow"')
    assert ends == (0, {"f32_r_first": "skipped", "f32_r_b": "skipped", "f32_r_new": "passed"})


def test_a_short_filter_leaves_out_just_the_unwanted():
    chance = random.Random(1)
    names = {f"S.{kind}_{chance.randrange(900)}" for kind in ("f32", "f64", "f6") for _ in range(400)}
    wanted = {name for name in sorted(names) if "f32" in name and chance.random() < 0.95} | {"S.f6"}
    patterns = filters.covering(names - wanted, wanted)
    assert {
        name for name in names | wanted if not any(fnmatchcase(name, each) for each in patterns)
    } == wanted
    assert len(patterns) < 30
