"""junit.xml, in the dialect that Jenkins' schema and GitLab both accept.

It is written as strings: a tree of 200,000 elements costs several times the time and memory.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timezone
from html import escape
from typing import NamedTuple

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.outcomes import Outcome, Status
from gfxmatrix.reporting.text import evidence_text, findings_text, first_line, inert, one_line
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.verdict import Breach

HEAD = b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="gfxmatrix">\n'
TAIL = b"</testsuites>\n"
_OWN_SUITE = "gfxmatrix"


class _Case(NamedTuple):
    verdict: str
    """The child element that decides it: failure, error, skipped, or none for a pass."""
    duration: float
    xml: str


def junit_xml(result: CellResult) -> bytes:
    return HEAD + suites_xml(result) + TAIL


def suites_xml(result: CellResult) -> bytes:
    """Any number of these make one document, between HEAD and TAIL."""
    started = datetime.fromtimestamp(result.started, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")
    properties = [
        ("cell", result.cell),
        ("ran_on", result.ran_on),
        ("note", result.note),
        ("toolchain", result.toolchain.requested),
        ("seed", str(result.seed)),
        *([("sanitized", " ".join(result.sanitized))] if result.sanitized else []),
        *((each.kind, f"{each.where}: {each.message}") for each in result.problems if not each.fails_run),
    ]
    return b"".join(
        _suite(f"{result.folder_name}{_place(result)}.{name}", cases, properties, f' timestamp="{started}"')
        for name, cases in _suites(result).items()
    )


def gaps_xml(gaps: Sequence[str]) -> bytes:
    """A merge that is not whole must not look green to a CI server that reads only this file."""
    return _errors("merge", "incomplete", gaps)


def breaches_xml(breaches: Sequence[Breach]) -> bytes:
    return _errors("regressions", "regressed", [f"{each.limit}: {each.what}" for each in breaches])


def _errors(name: str, verdict: str, reasons: Sequence[str]) -> bytes:
    suite = f"{_OWN_SUITE}.{name}"
    cases = [_case(suite, one_line(why), 0, "error", _element("error", verdict, why, why)) for why in reasons]
    return _suite(suite, cases, [("verdict", verdict)]) if cases else b""


def _place(result: CellResult) -> str:
    """CI servers show names and hide properties, and they follow a test's history by its name."""
    place = f".{result.ran_on.manner}" if result.ran_on.is_substitute else ""
    return f"{place}.sanitized" if result.sanitized else place


def _suites(result: CellResult) -> dict[str, list[_Case]]:
    suites: dict[str, list[_Case]] = defaultdict(list)
    for test in result.tests:
        suites[test.suite].append(_test_case(result, test))
    for problem in result.problems:
        if problem.fails_run:
            suites[problem.suite or _OWN_SUITE].append(_problem_case(result, problem))
    shows_red = any(case.verdict in ("failure", "error") for cases in suites.values() for case in cases)
    if (
        not suites
        or result.status == Status.INTERRUPTED
        or (result.status == Status.FAILED and not shows_red)
    ):
        suites[_OWN_SUITE].append(_cell_case(result))
    return suites


def _suite(name: str, cases: list[_Case], properties: list[tuple[str, str]], timestamp: str = "") -> bytes:
    verdicts = Counter(case.verdict for case in cases)
    lines = [
        f'<testsuite name="{_attribute(name)}" tests="{len(cases)}"'
        f' failures="{verdicts["failure"]}" errors="{verdicts["error"]}" skipped="{verdicts["skipped"]}"'
        f' time="{sum(case.duration for case in cases):.3f}"{timestamp}>',
        _properties(properties),
        *(case.xml for case in cases),
        "</testsuite>\n",
    ]
    return "\n".join(lines).encode()


def _test_case(result: CellResult, test: TestResult) -> _Case:
    file, _, name = test.id.partition("::")
    # GitLab keeps one case per class and name in a job, so the class must hold the cell and the suite.
    classname = f"{result.cell}{_place(result)}.{test.suite}.{file.removesuffix('.py').replace('/', '.')}"
    verdict, message = _verdict(test)
    body = ""
    if verdict:
        text = "\n\n".join(
            filter(None, (message, findings_text(test), test.details, evidence_text(test.evidence)))
        )
        body = _element(
            verdict, test.outcome, message, "" if text == message and not test.fails_run else text
        )
    elif test.outcome == Outcome.FLAKY:
        body = "".join(_element("flakyFailure", each.outcome, each.message, "") for each in test.attempts)
    accepted = [("accepted", describe(each)) for each in test.findings if each.accepted_by]
    body = _properties([*test.properties, *accepted]) + body + _output(test.output)
    return _case(classname, name or file, test.duration, verdict, body)


def _verdict(test: TestResult) -> tuple[str, str]:
    if test.fails_run:
        return "failure" if test.outcome in (
            Outcome.FAILED,
            Outcome.XPASSED,
        ) else "error", test.message or test.outcome
    if test.is_failure:
        return "skipped", f"unstable, {test.outcome}: {test.message}"
    return "skipped" if test.outcome in (Outcome.SKIPPED, Outcome.XFAILED) else "", test.message


def _problem_case(result: CellResult, problem: Problem) -> _Case:
    text = "\n\n".join(filter(None, (problem.message, evidence_text(problem.evidence))))
    body = _element("error", problem.kind, problem.message, text) + _output(problem.output)
    return _case(f"{result.cell}.{_OWN_SUITE}", f"{problem.kind}: {problem.where}", 0, "error", body)


def _cell_case(result: CellResult) -> _Case:
    """The cell as a whole, where no test or problem tells its status."""
    verdict = "error" if result.status.is_red else "skipped"
    causes = (f"{each.kind} in {each.where}: {each.message}" for each in result.problems)
    text = "\n".join((f"the cell is {result.status}; {result.note}".removesuffix("; "), *causes))
    return _case(
        f"{result.cell}.{_OWN_SUITE}", "cell", 0, verdict, _element(verdict, result.status, text, text)
    )


def _case(classname: str, name: str, duration: float, verdict: str, body: str) -> _Case:
    start = f'<testcase classname="{_attribute(classname)}" name="{_attribute(name)}" time="{duration:.3f}"'
    return _Case(verdict, duration, f"{start}>{body}</testcase>" if body else f"{start}/>")


def _element(tag: str, kind: str, message: str, text: str) -> str:
    return f'<{tag} type="{kind}" message="{_attribute(first_line(message)[:1000])}">{_text(text)}</{tag}>'


def _properties(properties: Sequence[tuple[str, object]]) -> str:
    each = (
        f'<property name="{_attribute(name)}" value="{_attribute(str(value))}"/>'
        for name, value in properties
    )
    return "\n".join(("<properties>", *each, "</properties>")) if properties else ""


def _output(output: str) -> str:
    return f"<system-out>{_text(output)}</system-out>" if output else ""


def _text(text: str) -> str:
    return escape(inert(text), quote=False)


def _attribute(text: str) -> str:
    return escape(inert(text)).replace("\n", "&#10;").replace("\t", "&#9;")
