import json
from collections import Counter
from pathlib import Path

import pytest

from gfxmatrix.cases.expand import CaseFile
from gfxmatrix.errors import UsageError

UPSTREAM = Path(__file__).parents[4] / "shared" / "data" / "rocsparse"
needs_upstream = pytest.mark.skipif(not UPSTREAM.is_dir(), reason="needs rocSPARSE's files in ../shared/data")


def values(path, fields, **options):
    rows = [tuple(case[field] for field in fields.split()) for case in CaseFile(path, **options)]
    return [row[0] if len(row) == 1 else row for row in rows]


@pytest.mark.parametrize(
    ("entry", "fields", "expected"),
    [
        ("M: [1, 2], N: [3, 4]", "M N", [(1, 3), (1, 4), (2, 3), (2, 4)]),
        ("M: [1, [2, 4..8..2]]", "M", [1, 2, 4, 6, 8]),
        ("M: 3..1..-1", "M", [3]),
        ("M: -1..1", "M", [-1, 0, 1]),
        ("M: []", "M", []),
        ("M: [2, 2, 4294967298]", "M", [2]),
        ("M: 9, M_N: [{M: 2, N: [3, 4]}, {N: 5}]", "M N", [(2, 3), (2, 4), (9, 5)]),
        ("M_N: {M: 2, N: 3}", "M N", [(2, 3)]),
        ("M: [], M_N: {M: 2}", "M", [2]),
        ("precision: {M_N: [{M: 2}, {M: 3}]}", "M", [2, 3]),
        ("function: {b: {a_type: i8_r}, a: {}}", "function a_type", [("a", "f32_r"), ("b", "i8_r")]),
        ("function: [c, {b: {a_type: i8_r}}]", "function a_type", [("c", "f32_r"), ("b", "i8_r")]),
        ("rocsparse_function: [other]", "function", ["other"]),
        ("alg: [merge, nnz_split, 5]", "alg", ["merge"]),
        ("alpha: [2, 2.0, 1e-3]", "alpha", [2.0, 0.001]),
        ("alpha: [0.0, -0.0]", "alpha", [0.0, -0.0]),
        (
            "alphai: [1, 2], a_type: [f32_r, f32_c]",
            "a_type alphai",
            [("f32_r", 0), ("f32_c", 1), ("f32_c", 2)],
        ),
        ("alphai: 1, a_type: single complex", "a_type alphai", [("f32_c", 0)]),
        ("M: 2, M: 3", "M", [3]),
        ("lda: [1, 2]", "M", [1]),
    ],
)
def test_expansion(case_file, entry, fields, expected):
    assert values(case_file(f"Tests: [{{{entry}}}]"), fields) == expected


def test_duplicates_are_dropped_across_entries_and_documents(case_file):
    path = case_file("""
        Tests: [{M: 2}, {M: [2, 3]}, {M: 2, category: stress}]
        ---
        Note: a document without tests
        ---
        include: common.yaml
        Tests: [{M: [3, 4]}]
    """)
    assert values(path, "M category") == [(2, "quick"), (3, "quick"), (2, "stress"), (4, "quick")]


def test_functions_are_merged_over_the_entry(case_file):
    path = case_file("""
        Functions: {cspmm: {function: spmm, a_type: f32_c, N: [2, 3]}}
        Tests: [{rocsparse_function: cspmm, a_type: i8_r}]
    """)
    assert values(path, "function a_type N") == [("spmm", "f32_c", 2), ("spmm", "f32_c", 3)]


def test_known_bugs(case_file):
    path = case_file("""
        Known bugs: [{function: "sp?m*", alg: nnz_split, M: 2}, {M: [1, 2]}]
        Tests:
          - {function: [spmm_csr, spmv], alg: merge, M: [1, 2]}
          - {function: spmm, alg: merge, M: 2, category: disabled}
    """)
    changed = [row for row in values(path, "function M category") if row[2] != "quick"]
    assert changed == [("spmm_csr", 2, "known_bug"), ("spmm", 2, "disabled")]


def test_an_array_is_one_value(case_file):
    path = case_file("""
        Arguments: [sizes: count*3]
        Lists to not expand: [sizes]
        Tests: [{sizes: [4, 5]}]
    """)
    assert values(path, "sizes") == [(4, 5, 0)]


def test_filenames_resolve_and_missing_ones_stay(case_file, tmp_path):
    for name in ("m/a1.mtx", "m/a2.mtx.gz", "m/a3.txt", "m/set/b.mtx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    path = case_file("Tests: [{filename: ['a*', set, absent]}]")
    assert values(path, "filename", matrices=tmp_path / "m") == ["a1", "a2", "set/b", "absent"]


def test_includes_search_the_include_path(case_file, tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far" / "sizes.yaml").write_text("Definitions: [&sizes [7, 8]]")
    path = case_file("include: sizes.yaml  # anchors cross files\nTests: [{M: *sizes}]")
    assert values(path, "M", include_path=[tmp_path / "far"]) == [7, 8]


def test_bom_crlf_and_tabs(case_file):
    path = case_file("Tests:\n  - M: [2,\n\t3]\n")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert values(path, "M") == [2, 3]


@pytest.mark.parametrize(
    ("entry", "warning"),
    [
        ("alpah: 2", "unknown key 'alpah' has no effect. Did you mean 'alpha'?"),
        ("M_N: [{K: 2}, {K: 3}]", "unknown key 'K' has no effect."),
        ("unread: 1", "unknown key 'unread' has no effect."),
        (
            "precision: f32_c",
            "precision: f32_c has no effect: it needs a mapping of fields, or a list of them",
        ),
        ("category: nigtly", "unknown category 'nigtly' never runs. Did you mean 'nightly'?"),
        ("M: 3..1", "an empty list or range leaves out cases"),
        ("M_N: []", "an empty list or range leaves out cases"),
    ],
)
def test_warnings(case_file, entry, warning):
    path = case_file(f"Tests:\n- {{M: 5}}\n- {{{entry}}}")
    assert CaseFile(path).warnings == [f"{path}:4: {warning}"]


TEN = list(range(10))
ALIAS_BOMB = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
NESTED_LISTS = "Dictionary lists to expand: [a, b, c, d, e, f]\nx: &x " + str([{"M": i} for i in TEN])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include: absent.yaml", r"cases.yaml:2: the included file 'absent.yaml' is not in"),
        ("include: my cases.yaml", r"cases.yaml:2: include cycle: my cases.yaml -> my cases.yaml"),
        ("Tests:\n- {M: 1\n- {M: 2}", r"cases.yaml:4: bad YAML"),
        ("Tests: [{M: *absent}]", r"cases.yaml:2: bad YAML: found undefined alias"),
        ("Tests: [{M: !!python/name:os.system x}]", r"cases.yaml:2: bad YAML"),
        ("Tests: [{M: !!bool x}]", r"bad YAML"),
        ("Tests: [{M: \0}]", r"bad YAML"),
        ("Tests: {M: 1}", r"Tests must be a list"),
        ("Tests: [7]", r"each item of Tests must be a mapping"),
        ("Tests: [{M_N: [7]}]", r"each item of M_N must be a mapping"),
        (
            "Tests: [{alg: merg}]",
            r"cases.yaml:2: alg: 'merg' is not a member of algorithm. Did you mean 'merge'\?",
        ),
        ("Tests: [{M: 1.5}]", r"M: 1.5 is not a c_int"),
        ("Tests: [{M: }]", r"M: None is not a c_int"),
        ("Tests: [{M: 1..5..0}]", r"step of 0"),
        ("Tests: [{function: seventeen_letters}]", r"longer than the field's 16 bytes"),
        ("Defaults: {M: 1}\nTests: [{}]", r"no value for N, alpha"),
        ("Arguments: [M: c_itn]\nTests: [{}]", r"unknown type 'c_itn'. Did you mean 'c_int'\?"),
        ("---\nTests: [{M: 1}]", r"has Tests but no Arguments"),
        ("Functions: {f: {rocsparse_function: f}}\nTests: [{rocsparse_function: f}]", r"expands into itself"),
        ("Tests: [{M: &m [*m]}]", r"\*m contains itself"),
        ("Tests: [{M: 1..999999999999999999999999}]", r"limit of 1,000,000 cases"),
        ("Tests: [{M: 1..2000, N: 1..2000}]", r"limit of 1,000,000 cases"),
        (NESTED_LISTS + "\nTests: [{a: *x, b: *x, c: *x, d: *x, e: *x, f: *x}]", r"limit of 100,000"),
        (ALIAS_BOMB, r"aliases expand past the limit"),
        ("Tests: " + "[" * 100, r"nest past the limit of 64"),
    ],
    ids=lambda text: text[:30],
)
def test_errors(case_file, text, message):
    with pytest.raises(UsageError, match=message):
        CaseFile(case_file(text))


def test_an_error_names_the_included_file(case_file, tmp_path):
    (tmp_path / "more.yaml").write_text("\n\n- {alg: none}\n")
    with pytest.raises(UsageError, match=r"more.yaml:3: alg"):
        CaseFile(case_file("Tests:\n- {M: 2}\ninclude: more.yaml"))


def test_includes_that_multiply_are_refused(case_file, tmp_path):
    (tmp_path / "0.yaml").write_text("\n" * 1000)
    for level in range(40):
        (tmp_path / f"{level + 1}.yaml").write_text(f"include: {level}.yaml\n" * 2)
    with pytest.raises(UsageError, match="limit of 500,000 lines"):
        CaseFile(case_file("include: 40.yaml"))


def counts(path):
    return Counter(case.category for case in CaseFile(path))


@needs_upstream
def test_counts_equal_those_of_rocsparses_expander():
    expected = json.loads((UPSTREAM / "case-counts.json").read_text())
    assert {name: counts(UPSTREAM / "upstream-2024" / name) for name in expected} == expected


@needs_upstream
def test_counts_of_batched_spmm():
    expected = {"quick": 76, "pre_checkin": 103, "nightly": 24, "stress": 4}
    assert counts(UPSTREAM / "spmm-batched-2026" / "test_spmm_batched_csr.yaml") == expected
