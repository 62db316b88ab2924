"""A page's test data, as compressed blocks that its script unpacks when they are first needed.

`tests-N` holds the Nth result's tests in columns, `more-N` its long texts, and `names` the ids of all tests.
"""

import base64
import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.excerpt import where_it_stopped
from gfxmatrix.reporting.page.catalog import Catalog
from gfxmatrix.reporting.page.facts import facts_of
from gfxmatrix.reporting.page.links import Variants, key_of, link
from gfxmatrix.reporting.repro_command import repro_command
from gfxmatrix.reporting.scope import members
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
    test: str
    link: str
    earlier: float | None


class Packer:
    def __init__(self, blocks: IO[bytes], results: int, judge: Judge | None) -> None:
        self._blocks = blocks
        self._share = MAX_TEXT // max(results, 1)
        self._judge = judge
        self._rows = 0
        self._catalog = Catalog()
        self.variants = Variants()
        self._margins: dict[tuple[str, str], Margin] = {}

    @property
    def closest_margins(self) -> list[Margin]:
        """The passing tests that came closest to their tolerance, one for each function and dtype."""
        return heapq.nlargest(_MARGINS, self._margins.values(), key=lambda each: each.margin)

    def add(self, result: CellResult, folder: Path, novelties: Novelties) -> None:
        tests, names = result.tests, self._catalog.add(result)
        self.variants.add(result)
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
            "message": [test.message and listed_message(test.message) for test in tests],
            "kernel": {
                at: listed_message(t.evidence.last_kernel) for at, t in enumerate(tests) if t.evidence
            },
            "device": [test.device for test in tests] if result.holds else [],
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
        tests = {key_of(cause): self._by_rows(cause.tests) for cause in causes}
        self._write("names", self._catalog.columns() | {"causes": tests})

    def past(self, result: CellResult, test: TestResult) -> list[Past]:
        """The test's outcomes before this result, oldest first."""
        runs = self._judge.past(result, test) if self._judge else []
        return [each for each in runs if each.started < result.started][-_PAST_RUNS:]

    def _by_rows(self, tests: Mapping[tuple[str, str], int]) -> list[tuple[list[int], list[int]]]:
        """Pairs of some rows and the numbers of the tests in just those."""
        numbers = defaultdict(list)
        for key, rows in tests.items():
            numbers[rows].append(self._catalog.numbers[key])
        return [(list(members(rows)), each) for rows, each in numbers.items()]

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
                address = link(test=test.id, suite=test.suite, of=result.cell, on=self.variants.names[-1])
                self._margins[key] = Margin(margin, result.cell, test.id, address, earlier)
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
                "stopped": "\n".join(where_it_stopped(test)),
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


def listed_message(message: str) -> str:
    """As much of it as the list shows and searches."""
    return inert(first_line(message)[:_MESSAGE])


def _says_more(test: TestResult) -> bool:
    return bool(test.details or test.findings) or len(test.message) > _MESSAGE or "\n" in test.message


def _problem(problem: Problem) -> dict[str, object]:
    return {
        "kind": problem.kind.replace("_", " "),
        "fails": problem.fails_run,
        "where": problem.where,
        "message": problem.message,
        "stopped": "\n".join(where_it_stopped(problem)),
        "evidence": evidence_text(problem.evidence),
        "output": problem.output,
    }


def _inert_throughout(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _inert_throughout(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_inert_throughout, data))
    return inert(data) if isinstance(data, str) else data
