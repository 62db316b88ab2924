"""Each test case of a Catch2 binary, version 2 or 3, is an item. As under CTest, each has its own process."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pytest

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.plugin.foreign.binaries import BinaryCollector
from gfxmatrix.plugin.foreign.dtypes import dtypes_in_template_case
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.listings import Listing
from gfxmatrix.plugin.foreign.program import Excerpt, Program, run_quietly
from gfxmatrix.plugin.foreign.verdict import Verdict

# Any other option takes the next word as its value.
_SWITCH = re.compile(
    r"-[sbeia#]|--(success|break|nothrow|invisibles|abort|filenames-as-tags|skip-benchmarks"
    r"|benchmark-no-analysis|allow-running-no-tests)"
)
_REPORTING = re.compile(r"(-r|--reporter|-o|--out|--use-colour|--colour-mode)([=:]|$)")
_CHOOSING = re.compile(r"(-f|--input-file|--shard-count|--shard-index)([=:]|$)")
_TOTALS = re.compile(r"All tests passed \(.* in (\d+) test cases?\)|test cases: +(\d+) \|.*")
_FINDING = re.compile(r".+:\d+: (FAILED|SKIPPED):$")
_SKIP_TEXT = re.compile(r"SKIPPED:\nexplicitly with messages?:\n((?:  .*\n?)*)")
_HIP_SKIP = "HIP_SKIP_THIS_TEST"  # What HIP's own tests print, since version 2 cannot skip.


class Case(NamedTuple):
    name: str
    tags: str = ""
    file: str | None = None
    line: int = 1


class Binary:
    def __init__(self, invocation: Invocation) -> None:
        program, *words = invocation.argv
        choosing, running = _divided(words)
        self._running = Invocation((program, *running), invocation.cwd, invocation.env)
        listing = self._running.extended(*choosing)
        listed = Listing(listing, cell_of_suite()).read(lambda: _list_cases(listing), may_borrow=False)
        self.cases = [Case(*fields) for fields in json.loads(listed)]

    def run(self, case: Case) -> Verdict:
        said, findings, totals = Excerpt(), Excerpt(), None
        is_found = skips_itself = False
        with Program(self._running.extended(self._spec(case.name), "--reporter", "console")) as program:
            for line in said.noting(program.echoed_lines()):
                totals = _TOTALS.match(line) or totals
                skips_itself |= _HIP_SKIP in line
                is_found = not line.startswith("=" * 20) and (is_found or bool(_FINDING.match(line)))
                if is_found:
                    findings.add(line)
        code, found = program.process.returncode, str(findings)
        if code < 0 or not totals:
            name = Path(self._running.argv[0]).name
            return Verdict(Outcome.CRASHED, f"{name} {program.ending} during {case.name}\n{found or said}")
        if totals[0].endswith("skipped") and not re.search("passed|failed", totals[0]):
            reason = _SKIP_TEXT.search(found)
            return Verdict(Outcome.SKIPPED, " ".join(reason[1].split()) if reason else "")
        if code:
            return Verdict(Outcome.FAILED, re.sub(r"FAILED:\n *", "", found) or f"{program.ending}\n{said}")
        if skips_itself:
            return Verdict(Outcome.SKIPPED, str(said).partition(_HIP_SKIP)[0].strip().rpartition("\n")[2])
        return Verdict(Outcome.PASSED)

    def _spec(self, name: str) -> str:
        """A star at either end is a wildcard even when escaped, so what else it matches is taken away."""
        wide = re.compile(re.sub(r"^\\\*|\\\*$", ".*", re.escape(name)), re.IGNORECASE)
        others = (each.name for each in self.cases if "*" in name and each.name.lower() != name.lower())
        return " ~".join(map(_quoted, [name, *filter(wide.fullmatch, others)]))


def _quoted(name: str) -> str:
    return '"' + re.sub(r'[\\",\[\]~]', r"\\\g<0>", name) + '"'


def _divided(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arguments that choose cases, and those that a case runs with."""
    choosing: list[str] = []
    running: list[str] = []
    left = list(words)
    while left:
        group = [word := left.pop(0)]
        is_option = word.startswith("-")
        takes_value = is_option and "=" not in word and not _SWITCH.fullmatch(word)
        if takes_value and left and not left[0].startswith(("-", "[", "~")):
            group.append(left.pop(0))
        if not _REPORTING.match(word):
            (running if is_option and not _CHOOSING.match(word) else choosing).extend(group)
    return choosing, running


def _list_cases(invocation: Invocation) -> str:
    listed = run_quietly(invocation.extended("--list-tests", "--reporter", "xml"))
    if found := re.search(r"<MatchingTests(/>|>.*</MatchingTests>)", listed.output, re.DOTALL):
        return json.dumps([_case_of(each) for each in ElementTree.fromstring(found[0])])
    if count := re.search(r"^(\d+) (?:matching )?test cases?$", listed.output, re.MULTILINE):
        # Version 2 wraps long names in that list. In this one they come after whatever main() prints first.
        lines = run_quietly(invocation.extended("--list-test-names-only")).output.splitlines()
        flat = "".join(listed.output.split())
        names = (re.sub(r'^"(#.*)"$', r"\1", line) for line in lines if line)
        known = [name for name in names if "".join(name.split())[:40] in flat]
        return json.dumps([Case(name) for name in known[len(known) - int(count[1]) :]])
    raise pytest.Collector.CollectError(
        f"{invocation.argv[0]} {listed.ending} and gave no list for --list-tests. "
        f"Is it a Catch2 binary?\n{listed.excerpt}"
    )


def _case_of(element: ElementTree.Element) -> Case:
    return Case(
        element.findtext("Name", ""),
        element.findtext("Tags", ""),
        element.findtext("SourceInfo/File"),
        int(element.findtext("SourceInfo/Line", "1")),
    )


class Catch2Item(ForeignItem):
    def __init__(self, *, binary: Binary, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.binary = binary
        self.case = case
        self.extra_keyword_matches.update(re.findall(r"\[(.+?)\]", case.tags))

    @cached_property
    def dtype_names(self) -> tuple[str, ...]:
        return dtypes_in_template_case(self.case.name)

    def runtest(self) -> None:
        self.binary.run(self.case).deliver()

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.case.file or self.path, self.case.line - 1, self.name


class Catch2Binary(BinaryCollector):
    def cases(self) -> Iterator[pytest.Item]:
        binary = Binary(self.invocation)
        for case in binary.cases:
            yield Catch2Item.from_parent(self, name=case.name, binary=binary, case=case)


collectors = Catch2Binary.for_each_program
