"""Each mistake is answered with the file, the key and what to do."""

import json
import random
import re

import pytest

from gfxmatrix.errors import ConfigError, UsageError
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.matrix.toolchains import parse_toolchain


def rule(match, rest='action = "skip"\nreason = "why"'):
    return f"[[rules]]\nmatch = {{ {match} }}\n{rest}\n"


def refusal(path):
    with pytest.raises(ConfigError) as caught:
        load_matrix(path)
    assert caught.value.exit_code == 2
    assert str(caught.value).startswith(f"{path}: {caught.value.key}")
    return caught.value


@pytest.mark.parametrize(
    ("axis", "value", "key", "advice"),
    [
        ("dtypes", '["fp16", "bflaot16"]', "dtypes[1]", "Did you mean 'bfloat16'?"),
        ("dtypes", '["flaot32"]', "dtypes[0]", "Did you mean 'float32'?"),
        ("dtypes", '["fp16", "half"]', "dtypes[1]", "one name"),
        ("dtypes", '"fp16, bf16"', "dtypes", 'Write ["fp16", "bf16"].'),
        ("dtypes", "[]", "dtypes", "is empty"),
        ("archs", None, "archs", "is required"),
        ("dtypes", '[["fp16"]]', "dtypes[0]", "expected text in quotes, not a list"),
        ("dtype", '["fp16"]', "dtype", "Did you mean 'dtypes'?"),
        ("os", '["rhel9"]', "os", "[matrix.axes]"),
        ("timeout", "5", "timeout", "It belongs in [run]"),
        ("toolchains", "[6.10]", "toolchains[0]", '6.10 needs quotes. Write "6.10".'),
        ("toolchains", '["6.10"]', "toolchains[0]", "Did you mean 'rocm6.10'?"),
        ("toolchains", '["rcom6.4"]', "toolchains[0]", "Did you mean 'rocm6.4'?"),
        ("toolchains", '["rocm64"]', "toolchains[0]", "Did you mean 'rocm6.4'?"),
        ("toolchains", '["rocm710"]', "toolchains[0]", "Did you mean 'rocm7.10'?"),
        ("toolchains", '["cuda13"]', "toolchains[0]", "Did you mean 'cuda13.0'?"),
        ("toolchains", '["7.10.0a20251124"]', "toolchains[0]", "Did you mean 'rocm7.10'?"),
        ("toolchains", '["rocm6.10", "rocm6.1.0"]', "toolchains", "both give the cell name rocm610-gfx90a"),
        ("dtypes", '["fp8"]', "dtypes[0]", "Name the format: gfx942 has float8_e4m3fnuz"),
        ("dtypes", '["posit"]', "dtypes[0]", "Choose from: fp16, bf16, fp32, fp64, tf32, complex64"),
        ("dtypes", '["int"]', "dtypes[0]", "Did you mean 'int32'?"),
        ("archs", '["gfx90a;gfx94"]', "archs[0]", "Did you mean 'gfx942'?"),
        ("archs", '"gfx90a;gfx942"', "archs", 'Write ["gfx90a;gfx942"].'),
        ("archs", '["80;90a-real"]', "archs[0]", 'Write ["sm_80", "sm_90a"].'),
        ("archs", '["8.0 9.0+PTX"]', "archs[0]", 'Write ["sm_80", "sm_90"].'),
        ("archs", '["gfx130X-all"]', "archs[0]", "Name each, such as 'gfx1300'."),
        ("archs", '["native"]', "archs[0]", "name each arch"),
        ("archs", '["gfx94"]', "archs[0]", "Did you mean 'gfx942'?"),
        ("archs", '["MI300X"]', "archs[0]", "Did you mean 'gfx942'?"),
        ("archs", '["gfx90a:xnack"]', "archs[0]", "Did you mean 'xnack"),
        ("archs", '["gfx90a:xnack+:xnack-"]', "archs[0]", "twice"),
        ("archs", '["gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"]', "archs[1]", "one name"),
    ],
)
def test_a_bad_axis(write, axis, value, key, advice):
    error = refusal(write(**{axis: value}))
    assert (error.key, advice in error.problem) == (f"matrix.{key}", True), error


@pytest.mark.parametrize(
    ("text", "key", "advice"),
    [
        ('[matrix.axes]\nos = ["a/b"]', "matrix.axes.os[0]", "letters, digits"),
        ('[matrix.axes]\nos = ["rhel9", "RHEL9"]', "matrix.axes", "both give the cell name"),
        ('[matrix.axes]\na = ["x-y", "x"]\nb = ["z", "y-z"]', "matrix.axes", "both give the cell name"),
        ("[matrix.axes]\npython = [3.10]", "matrix.axes.python[0]", 'Write "3.10"'),
        ('[matrix.axes]\narch = ["x"]', "matrix.axes.arch", "built-in"),
        ("[matrix.axes]\n" + "".join(f'{a} = ["{a * 64}"]\n' for a in "abc"), "matrix.axes", "longer than"),
        ("[runs]", "runs", "Did you mean 'run'?"),
        ("[run]\ntimout = 5", "run.timout", "Did you mean 'timeout'?"),
        ('[run]\nwithout-gpu = "skip"', "run.without-gpu", "Did you mean 'without_gpu'?"),
        ('[run]\nwithout_gpu = ["simulator"]', "run.without_gpu[0]", "Did you mean 'simulate'?"),
        ('[run]\nwithout_gpu = "simulate, skip"', "run.without_gpu", 'Write ["simulate", "skip"]'),
        ("[run]\nwithout_gpu = []", "run.without_gpu", "is an empty list"),
        ('[run]\nwithout_gpu = ["skip", "build"]', "run.without_gpu[1]", "is never reached"),
        ('[run]\nwithout_gpu = ["build", "build"]', "run.without_gpu[1]", "listed twice"),
        ('[run]\nwithout_gpu = "emulator"', "run.without_gpu", "Did you mean 'emulate'?"),
        ('[run]\ntimeout = "15m"', "run.timeout", "expected a number (above 0"),
        ("[run]\ntimeout = -1", "run.timeout", "not -1"),
        ("[run]\ntimeout = nan", "run.timeout", "expected a number"),
        ("[run]\ntimeout = true", "run.timeout", "not true"),
        ("[run]\nworkers = 1.5", "run.workers", 'a whole number (at least 1 and at most 1,024) or "auto"'),
        ('[run]\ntier = "nightly"', "run.tier", "unknown tier"),
        ('[run]\nenv = { "A B" = "1" }', "run.env", "not a variable's name"),
        ("[run]\nenv = { A = 10.30 }", "run.env.A", 'Write "10.30"'),
        ('[run]\nenv = { A = "\\u0000" }', "run.env.A", "NUL"),
        ("[run]\nenv = ['A=1']", "run.env", 'Write { key = "value" }.'),
        ("[run]\nenv = { HIP_VISIBLE_DEVICES = 1 }", "run.env.HIP_VISIBLE_DEVICES", "in your shell"),
        ("[run]\npreload = ['scikit-learn']", "run.preload[0]", "as in an import"),
        ("[build]\ncommands = [[]]", "build.commands[0]", "names no program"),
        ("[run]\nrequirements = ['-r a.txt', 'torch=2.11']", "run.requirements[1]", '"torch==2.11"'),
        (
            "[toolchains.'rocm6.4']\npackages = ['--purge']",
            'toolchains."rocm6.4".packages[0]',
            "Debian package",
        ),
        ("[[tiers]]", "tiers", "[tiers.NAME]"),
        ("[suites.x]\npytest = []\nsplit_by_dtype = 'True'", "suites.x.split_by_dtype", "true, without"),
        ("[suites.x]\npytest = ['pytest', 'tests']", "suites.x.pytest", "only pytest's arguments"),
        ("[suites.x]\npytest = ['~/tests']", "suites.x.pytest", "No shell expands it"),
        ('[suite.x]\npytest = ["tests"]', "suite", "Did you mean 'suites'?"),
        ('[suites]\npytest = ["tests"]', "suites.pytest", "[suites.NAME]"),
        ("[suites.x]", "suites.x", "exactly one of"),
        ('[suites."a b"]\npytest = []', 'suites."a b"', "not a usable name"),
        ('[suites.x]\npytest = ["tests/sprase"]', "suites.x.pytest", "Did you mean 'tests/sparse'?"),
        ('[suites.x]\npytest = ["test/sparse", "-x"]', "suites.x.pytest", "Did you mean 'tests/sparse'?"),
        ("[suites.x]\npytest = ['tests\\sparse']", "suites.x.pytest", "Did you mean 'tests/sparse'?"),
        ('[suites.x]\npytest = ["tests -x"]', "suites.x.pytest", '["tests", "-x"]'),
        ('[suites.x]\npytest = ["tests/*.py"]', "suites.x.pytest", "name the folder"),
        (f'[suites.x]\npytest = ["{"x" * 5000}"]', "suites.x.pytest", "does not exist"),
        ('[suites.x]\npytest = "tests -x"', "suites.x.pytest", 'Write ["tests", "-x"].'),
        ('[toolchains."rocm6.3"]', 'toolchains."rocm6.3"', "is not in matrix.toolchains"),
        ('[toolchains."rocm6.4"]\n[toolchains.rocm6.4]', 'toolchains."rocm6.4"', "Merge"),
        ("[dtypes.fp16]\nlike = 'fp32'", "dtypes.fp16", "is built in"),
        ("[dtypes.mx-4]\nlike = 'fp32'", "dtypes.mx-4", "cannot name a dtype"),
        ("[dtypes.mx4]\nlike = 'flaot32'", "dtypes.mx4", "Did you mean 'float32'?"),
        ("[dtypes.fp16]\nrtol = -1", "dtypes.fp16.rtol", "0"),
        ("[build.dependencies.a]\nsource = '.'", "build.dependencies.a", "there are none"),
        ("[build.dependencies.build]\nsource = '.'", "build.dependencies.build", "{build_dir}"),
        ("[dtypes.half]\n[dtypes.fp16]", "dtypes.fp16", "Merge"),
        ("[tiers.t]\ncells = ['rocm64-gfx90a-fp61']", "tiers.t.cells", "'rocm64-gfx90a-fp16'"),
        ("[tiers.t]\nincludes = ['u']", "tiers.t.includes", "unknown tier"),
        ("[tiers.t]\nsuites = ['spars']", "tiers.t.suites", "Did you mean 'sparse'?"),
        ("[tiers.t]\nmatch = { rocm = '>9' }", "tiers.t", "chooses no cell"),
        ("[tiers.rocm64-fp16]", "tiers.rocm64-fp16", "a cell's"),
        ("[[ci.runners]]\nmatch = { ach = 'gfx90a' }", "ci.runners[0].match.ach", "Did you mean 'arch'?"),
        ("[rules]\nmatch = {}", "rules", "[[rules]]"),
        (rule("rocm = 6.10"), "rules[0].match.rocm", 'Write "6.10"'),
        (rule("rocm = ['6.4', 7]"), "rules[0].match.rocm", 'Write "7"'),
        (rule("rocm = '=>6.4'"), "rules[0].match.rocm", "not a version range"),
        (rule("rocm = '6.4-7.0'"), "rules[0].match.rocm", "not a version range"),
        (rule("rocm = '<6.4,>=7'"), "rules[0].match.rocm", 'For "or", write a list.'),
        (rule("dtype = 'posit*'"), "rules[0].match.dtype", "matches none of the dtypes: fp16"),
        (rule("dtype = '!fp16'"), "rules[0].match.dtype", "`unless`"),
        (rule("dtype = 'fp16|bf16'"), "rules[0].match.dtype", 'Write ["fp16", "bf16"].'),
        (rule("test = ''"), "rules[0].match.test", "matches nothing"),
        (rule("rocm = '<7',\n dtype = 'fp16'"), "", "must end on its line"),
        (rule("dtype: 'fp16'"), "", "key = value"),
        ("[suites.x]\nsplit_by_dtype = True", "", "lower case"),
        (rule("dtypes = 'fp16'"), "rules[0].match.dtypes", "Did you mean 'dtype'?"),
        (rule("dtype = 'fp61'"), "rules[0].match.dtype", "Did you mean"),
        (rule("dtype = []"), "rules[0].match.dtype", "empty list"),
        (rule("suite = 'sprase'"), "rules[0].match.suite", "Did you mean 'sparse'?"),
        (rule("suite = 'sprase*'"), "rules[0].match.suite", "Did you mean 'sparse'?"),
        (rule("ran_on = 'gpu'"), "rules[0].match.ran_on", "device, simulator, emulator, cpu"),
        (rule("wavefront = 16"), "rules[0].match.wavefront", "unknown wavefront"),
        (rule("", 'action = "skip"'), "rules[0].reason", "is required"),
        (rule("", 'action = "skip"\nreason = " "'), "rules[0].reason", "is empty"),
        (rule("", 'reason = "why"'), "rules[0].action", "is required"),
        (rule("", 'action = "skipp"\nreason = "why"'), "rules[0].action", "Did you mean 'skip'?"),
        (rule("") + 'dtype = "fp16"', "rules[0].dtype", "match = { dtype = ... }"),
        (rule("") + 'expires = "1/2/2027"', "rules[0].expires", "a date such as 2027-01-31"),
        (rule("") + "unless = {}", "rules[0].unless", "never apply"),
        (rule("test = 'x'") + "env = { A = 1 }", "rules[0].env", "cannot depend on `test`"),
        (rule("ran_on = 'cpu'", 'action = "exclude"\nreason = "why"'), "rules[0].action", 'Use "skip"'),
        (rule("", 'action = "exclude"\nreason = "why"'), "rules", "every cell is excluded"),
        ("os = [rhel9]", "", "needs straight quotes"),
        ("[run]\ntier = \u201cquick\u201d", "", "tier = \u201cquick\u201d"),
        ("[run]\n[run]", "", "Keep one"),
        ('[build]\ninclude = ["C:\\hip"]', "", "backslash"),
        ("a = " + "[" * 5000, "", "not valid TOML"),
        ("a = " + "9" * 5000, "", "not valid TOML"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_table(write, text, key, advice):
    error = refusal(write(text))
    assert (error.key, advice in error.problem) == (key, True), error


@pytest.mark.parametrize(
    ("parse", "typed", "meant"),
    [
        (parse_toolchain, "cu128", "cuda12.8"),
        (parse_toolchain, "hip6.4", "rocm6.4"),
        (parse_toolchain, "rocm6_4", "rocm6.4"),
        (parse_toolchain, "rocm6.x", "rocm6.0"),
        (parse_toolchain, "/opt/rocm-6.4.1", "rocm6.4.1"),
        (parse_toolchain, "cpu", "host"),
        (parse_toolchain, "2.10.0+rocm7.13.0a20260101", "rocm7.13"),
        (parse_arch, "90a-real", "sm_90a"),
        (parse_arch, "120", "sm_120"),
        (parse_arch, "host", "cpu"),
        (parse_arch, "8.6+PTX", "sm_86"),
        (parse_arch, "compute_120", "sm_120"),
        (parse_arch, "gfx90a-xnack-", "gfx90a:xnack-"),
        (parse_arch, "amdgcn-amd-amdhsa--gfx1151", "gfx1151"),
    ],
)
def test_another_tools_spelling_leads_to_one_that_is_accepted(parse, typed, meant):
    with pytest.raises(ValueError, match=re.escape(f"Did you mean {meant!r}?")):
        parse(typed)
    assert parse(meant).name == meant


def test_a_toolchain_with_no_arch_of_its_kind(write):
    assert refusal(write(toolchains='["cuda13.0"]', archs='["gfx90a"]')).key == "matrix.archs"


def test_files_that_cannot_be_read(write, tmp_path, monkeypatch):
    path = write()
    assert "gfxmatrix init" in refusal(tmp_path / "absent.toml").problem
    assert "is a folder" in refusal(tmp_path).problem
    monkeypatch.chdir(tmp_path / "tests")
    assert "Did you mean --config ../test_matrix.toml?" in refusal("test_matrix.toml").problem
    path.write_text(path.read_text(), encoding="utf-16")
    assert "Save it as UTF-8" in refusal(path).problem
    path.write_text("")
    assert refusal(path).key == "matrix"


def test_a_matrix_past_the_limit_is_counted_not_expanded(write):
    axes = "".join(f"axis{n} = {json.dumps(list('0123456789'))}\n" for n in range(12))
    assert "24,000,000,000,000 cells is past the limit" in refusal(write(f"[matrix.axes]\n{axes}")).problem


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("rocm64-gfx90a-fp61", "Did you mean 'rocm64-gfx90a-fp16'?"),
        ("rocm65-fp61", "Did you mean 'rocm65-fp16'?"),
        ("rocm6.5", "Did you mean 'rocm65-*'?"),
        ("gfx90a", "Did you mean '*-gfx90a-*'?"),
        ("half", "Did you mean '*-fp16'?"),
        ("rocm9*", "matches no cell"),
        ("", "matches no cell"),
        ("nightly", "use --tier nightly"),
        ("rocm64-gfx1100-fp16", "rules[0] excludes rocm64-gfx1100-fp16: too old"),
    ],
)
def test_a_bad_cell_name(load, name, advice):
    matrix = load(
        "[tiers.nightly]\n" + rule("rocm = '6.4', wavefront = 32", "action = 'exclude'\nreason = 'too old'")
    )
    with pytest.raises(UsageError, match=re.escape(advice)):
        select_cells(matrix, ["host-fp16", name])


def test_no_value_in_any_place_gives_a_traceback(write):
    path = write(
        "[matrix.axes]\nos = ['a']\n[run]\ntimeout = 1\nenv = { A = 'b' }\n[toolchains.host]\nroot = 'x'\n"
        "[tiers.t]\ncells = ['*']\nmatch = { os = 'a' }\n[[ci.runners]]\nmatch = { arch = 'cpu' }\n"
        + rule("rocm = '<7', test = 'x', wavefront = 64")
        + "unless = { dtype = 'fp16' }\nexpires = 2030-01-01"
    )
    text, chance = path.read_text(), random.Random(0)
    places = [
        found.span() for found in re.finditer(r"""'[^']*'|"[^"]*"|\{.*\}|(?<== )(\[.*\]|[\d-]+)""", text)
    ]
    values = [
        "''",
        "'*'",
        "'..'",
        "' '",
        "'\u00e9'",
        "[]",
        "[[]]",
        "{}",
        "{ a = 1 }",
        "1e999",
        "0",
        "true",
        "10:00:00",
    ]
    refused = 0
    for start, end in places:
        for value in chance.sample(values, 5):
            path.write_text(text[:start] + value + text[end:])
            try:
                json.dumps([each.to_json() for each in load_matrix(path).rules])
            except ConfigError:
                refused += 1
    assert refused > len(places)
