"""One case in a process of its own, judged by GoogleTest's XML report."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.plugin.foreign.googletest.filters import naming
from gfxmatrix.plugin.foreign.googletest.flags import ALSO_DISABLED, Flags
from gfxmatrix.plugin.foreign.googletest.parts import Part, as_reason
from gfxmatrix.plugin.foreign.program import Excerpt, Program
from gfxmatrix.plugin.foreign.verdict import Verdict


def run_alone(flags: Flags, case: str) -> Verdict:
    with tempfile.TemporaryDirectory(prefix="gfxmatrix-gtest-") as folder:
        report, said = Path(folder, "report.xml"), Excerpt()
        arguments = (f"--gtest_output=xml:{report}", ALSO_DISABLED)
        with Program(flags.start(Path(folder), naming([case]), *arguments)) as program:
            for line in program.echoed_lines():
                said.add(line)
        whole = _read(report)
    named = (each for each in whole.iter("testcase") if f"{each.get('classname')}.{each.get('name')}" == case)
    element = next(named, None)
    trouble = f"{Path(flags.invocation.argv[0]).name} {program.ending} with {case}\n{said}"
    if element is None or program.process.returncode < 0:
        return Verdict(Outcome.CRASHED, trouble)
    if failures := whole.findall(".//failure"):  # A set-up's too.
        return Verdict(Outcome.FAILED, "\n".join(each.text or "" for each in failures))
    if program.process.returncode:
        return Verdict(Outcome.FAILED, trouble)
    never_began = element.get("timestamp", "").startswith(("1969", "1970"))
    if never_began or element.get("result") == "skipped":
        texts = ((each.text or "").partition("\n") for each in element.findall("skipped"))
        return Verdict(
            Outcome.SKIPPED, as_reason([Part(place, text) for place, _, text in texts]) or str(said)
        )
    return Verdict(Outcome.PASSED)


def _read(report: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(report).getroot()
    except (OSError, ElementTree.ParseError):
        return ElementTree.Element("testsuites")
