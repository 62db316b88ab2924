"""The file that `--junitxml` asked for: pytest's own cases, from every pytest of a run.

A process that dies writes none. A case that is missing, or green though it failed, comes from the result.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.reporting.junit import HEAD, TAIL, suites_xml
from gfxmatrix.results.model import CellResult, Problem, TestResult

_Name = tuple[str, str]
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def joined_junit(
    results: Sequence[CellResult],
    suites: Sequence[str],
    prefix: str,
    parts: Callable[[CellResult, str], Sequence[Path]],
) -> bytes:
    """`parts` gives the files of a cell's suite, oldest first."""
    root = Element("testsuites", name="pytest tests")
    results = [result for result in results if result.tests or result.status.is_red]
    for result in results:
        for suite in suites:
            joined = _suite(result, suite, parts(result, suite), with_cells_problems=suite == suites[0])
            if len(results) > 1:  # A CI server keeps one case of each class and name.
                joined.set("name", result.folder_name)
            for case in joined.iter("testcase"):
                words = (prefix, result.cell if len(results) > 1 else "", case.get("classname"))
                case.set("classname", ".".join(filter(None, words)))
            root.append(joined)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _suite(result: CellResult, suite: str, parts: Sequence[Path], *, with_cells_problems: bool) -> Element:
    joined = Element("testsuite", name="pytest")
    properties: dict[str | None, Element] = {}
    cases: dict[_Name, list[Element]] = {}
    for part in _readable(parts):
        joined.attrib.update(part.attrib)
        properties |= {each.get("name"): each for each in part.iterfind("properties/property")}
        own: dict[_Name, list[Element]] = {}
        for case in part.iter("testcase"):
            own.setdefault((case.get("classname", ""), case.get("name", "")), []).append(case)
        cases |= own  # A retry replaces the first try.
    for test in (each for each in result.tests if each.suite == suite):
        name = _name_of(test)
        if name not in cases or (test.fails_run and not any(map(_is_red, cases[name]))):
            cases[name] = _own_cases(result, [test], [])
            cases[name][0].attrib.update(classname=name[0], name=name[1])
    owners = (suite, "") if with_cells_problems else (suite,)
    problems = [each for each in result.problems if each.fails_run and each.suite in owners]
    every = [case for group in cases.values() for case in group]
    every += _own_cases(result, [], problems) if problems else []
    if properties:
        SubElement(joined, "properties").extend(properties.values())
    joined.extend(every)
    counts = {key: sum(case.find(tag) is not None for case in every) for key, tag in _COUNTS.items()}
    joined.attrib.update({key: str(count) for key, count in counts.items()}, tests=str(len(every)))
    joined.set("time", f"{sum(float(case.get('time', 0)) for case in every):.3f}")
    return joined


def _readable(parts: Sequence[Path]) -> Iterator[Element]:
    for part in parts:
        try:
            yield from ElementTree.parse(part).iter("testsuite")
        except ElementTree.ParseError:  # Its process was ended while it wrote.
            continue


def _name_of(test: TestResult) -> _Name:
    """As pytest names the case."""
    address, bracket, parameters = test.id.partition("[")
    file, *names = address.split("::")
    *classes, name = file.removesuffix(".py").replace("/", "."), *names
    return ".".join(classes), name + bracket + parameters


def _own_cases(result: CellResult, tests: list[TestResult], problems: list[Problem]) -> list[Element]:
    part = replace(result, tests=tests, problems=problems, status=Status.PASSED)
    return list(ElementTree.fromstring(HEAD + suites_xml(part) + TAIL).iter("testcase"))


def _is_red(case: Element) -> bool:
    return any(each.tag in ("failure", "error") for each in case)
