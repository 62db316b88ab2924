"""A page's test data, as compressed blocks that its script unpacks when they are first needed.

`tests-N` holds the Nth result's tests in columns, `more-N` its long texts, and `names` the ids of all tests.
"""

import base64
import heapq
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.page.facts import facts_of
from gfxmatrix.reporting.repro_command import repro_command
from gfxmatrix.reporting.text import evidence_text, findings_text, first_line, inert
from gfxmatrix.results.history_judge import Judge, Past
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import function_of
from gfxmatrix.results.novelty import Novelties

MAX_TEXT = 100_000_000
"""Characters of tracebacks and output in a page. Each result gets an equal share."""
_COST_OF_A_TEST = 500
_MESSAGE = 300
_PAST_RUNS = 30
_MARGINS = 10


class Margin(NamedTuple):
    margin: float
    cell: str
    row: int
    position: int
    test: str
    earlier: float | None


class Packer:
    def __init__(self, blocks: IO[bytes], results: int, judge: Judge | None) -> None:
        self._blocks = blocks
        self._share = MAX_TEXT // max(results, 1)
        self._judge = judge
        self._rows = 0
        self._names: dict[tuple[str, str], int] = {}
        self._margins: dict[tuple[str, str], Margin] = {}

    @property
    def closest_margins(self) -> list[Margin]:
        """The passing tests that came closest to their tolerance, one for each function and dtype."""
        return heapq.nlargest(_MARGINS, self._margins.values(), key=lambda each: each.margin)

    def add(self, result: CellResult, folder: Path, novelties: Novelties) -> None:
        tests, known = result.tests, self._names
        names = [known.setdefault((test.suite, test.id), len(known)) for test in tests]
        columns = {
            # Differences, since a run of ones compresses to nothing.
            "name": [after - before for before, after in pairwise([0, *names])],
            "outcome": [test.outcome for test in tests],
            "fails": [test.fails_run for test in tests],
            "ranOn": [test.ran_on for test in tests],
            "duration": [round(test.duration, 3) for test in tests],
            "started": [test.started and round(test.started, 3) for test in tests],
            "worker": [test.worker for test in tests],
            "margin": [test.margin and float(f"{test.margin:.3g}") for test in tests],
            "message": [test.message and inert(first_line(test.message)[:_MESSAGE]) for test in tests],
            "novelty": [novelties.get((result.cell, test.suite, test.id)) for test in tests],
        }
        closest = self._note_margins(result)
        more = {
            "facts": facts_of(result),
            "command": repro_command(result, folder),
            "problems": list(map(_problem, result.problems)),
            "builds": result.builds,
            "tests": dict(self._details(result, folder, closest)),
        }
        self._write(f"tests-{self._rows}", columns)
        self._write(f"more-{self._rows}", _inert_throughout(msgspec.to_builtins(more)))
        self._rows += 1

    def finish(self, causes: Sequence[Cause]) -> None:
        names = {
            "suite": [inert(suite) for suite, _ in self._names],
            "id": [inert(test) for _, test in self._names],
            "causes": [[self._names[key] for key in cause.tests] for cause in causes],
        }
        self._write("names", names)

    def past(self, result: CellResult, test: TestResult) -> list[Past]:
        """The test's outcomes before this result, oldest first."""
        runs = self._judge.past(result, test) if self._judge else []
        return [each for each in runs if each.started < result.started][-_PAST_RUNS:]

    def _note_margins(self, result: CellResult) -> set[int]:
        best: dict[str, tuple[float, int]] = {}
        for position, test in enumerate(result.tests):
            if test.margin and test.outcome == Outcome.PASSED:
                function = function_of(test.id)
                best[function] = max(best.get(function, (0, 0)), (test.margin, position))
        closest = heapq.nlargest(_MARGINS, best.values())
        for margin, position in closest:
            test = result.tests[position]
            key = function_of(test.id), result.dtype
            if key not in self._margins or margin > self._margins[key].margin:
                earlier = next((each.margin for each in self.past(result, test)[-1:]), None)
                self._margins[key] = Margin(margin, result.cell, self._rows, position, test.id, earlier)
        return {position for _, position in closest}

    def _details(self, result: CellResult, folder: Path, closest: set[int]) -> Iterator[tuple[int, object]]:
        """As many as the result's share allows, hangs and crashes first. One that is left out is null."""
        notable = [
            (position, test)
            for position, test in enumerate(result.tests)
            if test.is_failure or test.attempts or test.output or _says_more(test) or position in closest
        ]
        room = self._share
        for position, test in sorted(
            notable, key=lambda each: (not each[1].evidence, not each[1].is_failure)
        ):
            if room <= 0:
                yield position, None
                continue
            texts = {
                "message": test.message,
                "details": test.details,
                "evidence": evidence_text(test.evidence),
                "findings": findings_text(test),
                "output": test.output,
            }
            room -= _COST_OF_A_TEST + sum(map(len, texts.values()))
            facts = {
                "phase": test.phase,
                "place": f"{test.file}:{test.line}" if test.line else test.file,
                "rule": test.rule,
                "unstable": test.unstable,
                "device": test.device,
                "attempts": test.attempts,
                "command": repro_command(result, folder, test.id),
                "past": [each._asdict() for each in self.past(result, test)],
            }
            yield position, texts | facts

    def _write(self, name: str, data: object) -> None:
        packed = base64.b64encode(zlib.compress(msgspec.json.encode(data), 4))
        self._blocks.write(b'<script type="text/plain" id="%s">%s</script>\n' % (name.encode(), packed))


def _says_more(test: TestResult) -> bool:
    return bool(test.details or test.findings) or len(test.message) > _MESSAGE or "\n" in test.message


def _problem(problem: Problem) -> dict[str, object]:
    return {
        "kind": problem.kind.replace("_", " "),
        "fails": problem.fails_run,
        "where": problem.where,
        "message": problem.message,
        "evidence": evidence_text(problem.evidence),
        "output": problem.output,
    }


def _inert_throughout(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _inert_throughout(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_inert_throughout, data))
    return inert(data) if isinstance(data, str) else data
