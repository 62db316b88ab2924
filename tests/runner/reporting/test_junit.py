from xml.etree import ElementTree

import pytest

from gfxmatrix.reporting.junit import junit_xml
from gfxmatrix.results.model import Attempt, Evidence, Problem
from made_results import HOSTILE, case, cell


def parsed(*tests, **fields):
    return ElementTree.fromstring(junit_xml(cell("rocm6.5 gfx942 fp16", tests, **fields)))


@pytest.mark.parametrize(
    ("outcome", "fields", "children"),
    [
        ("passed", {}, []),
        ("failed", {}, ["failure"]),
        ("error", {}, ["error"]),
        ("timeout", {}, ["error"]),
        ("crashed", {}, ["error"]),
        ("not_run", {}, ["error"]),
        ("skipped", {}, ["skipped"]),
        ("xfailed", {}, ["skipped"]),
        ("xpassed", {}, []),
        ("xpassed", {"strict": True}, ["failure"]),
        ("failed", {"unstable": True}, ["skipped"]),
        ("flaky", {"attempts": (Attempt(outcome="timeout", duration=1, message="slow"),)}, ["flakyFailure"]),
    ],
)
def test_each_outcome_is_red_only_if_it_fails_the_run(outcome, fields, children):
    (suite,) = parsed(case("test_x", outcome, **fields))
    assert [child.tag for child in suite.find("testcase")] == children
    counted = {key: int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")}
    assert list(counted.values()) == [1, *(children.count(tag) for tag in ("failure", "error", "skipped"))]


@pytest.mark.parametrize(
    ("ran_on", "name"), [("device", "rocm65-gfx942-fp16"), ("emulator", "rocm65-gfx942-fp16.emulated")]
)
def test_the_cell_and_any_emulation_are_in_the_suite_and_class_names(ran_on, name):
    first, second = parsed(
        case("Sum::test_x[1.5]"), case("test_y", suite="other"), ran_on=ran_on, note="a note"
    )
    assert (first.get("name"), second.get("name")) == (f"{name}.unit", f"{name}.other")
    assert second.find("testcase").attrib == {
        "classname": f"{name}.other.tests.a",
        "name": "test_y",
        "time": "0.010",
    }
    assert first.find("properties/property[@name='note']").get("value") == "a note"


def test_any_text_is_kept_as_text():
    text = HOSTILE + "".join(map(chr, range(1, 160))) + "\ud800\uffff"
    test = case(f"test_x[{text}]", "timeout", text, output=text, evidence=Evidence(stacks=text))
    found = parsed(test, note=text).find("testsuite/testcase")
    for kept in (found.get("name"), found.find("error").text, found.find("system-out").text):
        assert "</script><img src=x onerror=alert(1)>" in kept
        assert r"]]> &amp; \x1b[2J\x00" in kept


@pytest.mark.parametrize(
    ("fields", "tag"),
    [
        ({"problems": [Problem(kind="build", where="k.hip:3", message="bad")]}, "error"),
        ({"status": "interrupted"}, "error"),
        ({"status": "failed"}, "error"),
        ({"status": "skipped"}, "skipped"),
        ({"status": "built"}, "skipped"),
    ],
)
def test_a_cell_without_tests_never_looks_passed(fields, tag):
    (only,) = parsed(**fields).iter("testcase")
    assert only[0].tag == tag


def test_a_leak_is_recorded_but_not_red():
    root = parsed(case("test_x"), problems=[Problem(kind="leak", where="test_x", message="left pid 7")])
    assert root.find(".//error") is None
    assert root.find(".//property[@name='leak']").get("value") == "test_x: left pid 7"
