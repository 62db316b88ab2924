"""One process of a GoogleTest binary that runs many cases, followed through the lines that it prints."""

import re
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.plugin.foreign.program import Excerpt, Invocation
from gfxmatrix.plugin.stand_ins import program_of_many_tests

# Inherited, these would hide cases, stop at one, or change their order.
_NEUTRAL = dict.fromkeys(
    f"GTEST_{name}" for name in ("BRIEF", "FAIL_FAST", "SHARD_INDEX", "TOTAL_SHARDS", "SHUFFLE", "REPEAT")
)
ALSO_DISABLED = "--gtest_also_run_disabled_tests"
_FIXED = ("--gtest_color=no", "--gtest_shuffle=0", "--gtest_repeat=1", ALSO_DISABLED)
_ENDS = {"       OK ": Outcome.PASSED, "  FAILED  ": Outcome.FAILED, "  SKIPPED ": Outcome.SKIPPED}
_END = re.compile(rf"\[({'|'.join(_ENDS)})\] (.+?)(?:, where .*| \(\d+ ms\))?\s*$")


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome  # NOT_RUN: the process ended before the case began.
    message: str = ""


def neutral(invocation: Invocation) -> Invocation:
    return replace(invocation, env={**invocation.env, **_NEUTRAL})


class Batch:
    def __init__(self, invocation: Invocation, cases: Sequence[str]) -> None:
        """`cases` are in the binary's own order."""
        self.waiting = deque(cases)
        self.finished: str | None = None  # The last case whose start and end lines were seen.
        self._failures = False
        self._folder = tempfile.TemporaryDirectory(prefix="gfxmatrix-gtest-")
        self._report = Path(self._folder.name, "report.xml")
        flags = Path(self._folder.name, "flags")  # One argument may hold only 128 KiB.
        # A filter cannot quote its separators, which a name generator may use.
        patterns = (re.sub("[-:]", "?", case) for case in cases)
        flags.write_text(f"--gtest_filter={':'.join(patterns)}\n")
        arguments = [f"--gtest_flagfile={flags}", f"--gtest_output=xml:{self._report}", *_FIXED]
        self.program = program_of_many_tests(neutral(invocation), arguments)

    def next_verdict(self) -> Verdict:
        case = self.waiting.popleft()
        started = False
        said = Excerpt()
        for line in self.program.echoed_lines():
            if not started and line.rstrip().endswith(f"[ RUN      ] {case}"):
                started, said = True, Excerpt()
            elif started and (found := _END.search(line)) and found[2] == case:
                said.add(line[: found.start()])
                self.finished = case
                self._failures |= _ENDS[found[1]] == Outcome.FAILED
                return Verdict(_ENDS[found[1]], str(said))
            else:
                said.add(line)
        self.waiting.clear()
        verdict = self._from_report(case, str(said))
        self._failures |= verdict is not None and verdict.outcome == Outcome.FAILED
        if verdict:
            return verdict
        when = "during" if started else "before"
        return Verdict(
            Outcome.CRASHED if started else Outcome.NOT_RUN, f"{self.program.ending} {when} {case}\n{said}"
        )

    def _from_report(self, case: str, said: str) -> Verdict | None:
        """For a binary that replaces GoogleTest's printer, or whose global set-up let no case run."""
        try:
            elements = ElementTree.parse(self._report).iter("testcase")
        except (OSError, ElementTree.ParseError):
            return None
        element = next(
            (each for each in elements if f"{each.get('classname')}.{each.get('name')}" == case), None
        )
        if element is None:
            return None
        if element.get("timestamp", "").startswith(("1969", "1970")):  # Listed, but never begun.
            return Verdict(Outcome.SKIPPED, said) if self.program.process.returncode == 0 else None
        if failures := element.findall("failure"):
            return Verdict(Outcome.FAILED, "\n".join(each.text or "" for each in failures))
        if element.get("result") == "skipped":
            return Verdict(Outcome.SKIPPED, "\n".join(each.text or "" for each in element.findall("skipped")))
        return Verdict(Outcome.PASSED)

    def await_exit(self, seconds: float) -> str | None:
        """What was wrong with the exit, which failed cases do not explain. TimeoutError if none comes."""
        deadline = time.monotonic() + seconds
        said = Excerpt()
        while (line := self.program.read_line(deadline)) is not None:
            said.add(line)
        code = self.program.process.returncode
        explained = code == 1 and self._failures and "SetUpTestSuite or TearDownTestSuite" not in str(said)
        return None if code == 0 or explained else f"{self.program.ending} after its last case\n{said}"

    def close(self) -> None:
        self.program.kill()
        self._folder.cleanup()
