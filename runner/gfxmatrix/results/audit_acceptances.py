"""Whether a rule that accepts a finding still has one to accept."""

from collections.abc import Iterator, Mapping, Sequence

from gfxmatrix.contract.findings import Finding
from gfxmatrix.matrix.acceptances import Acceptance
from gfxmatrix.matrix.conditions import Facts
from gfxmatrix.results.model import CellResult


def occurrences(
    acceptance: Acceptance, results: Sequence[CellResult], facts: Mapping[str, Facts]
) -> Iterator[tuple[str, Finding]]:
    """Each with its cell, by which `facts` are. A finding names only the first rule that covers it."""
    for result in results:
        found = [
            (finding, {"suite": test.suite, "test": test.id})
            for test in result.tests
            for finding in test.findings
        ]
        found += [(each.finding, {"suite": each.suite}) for each in result.problems if each.finding]
        for finding, own in found:
            if finding.accepted_by == acceptance.rule.name or acceptance.covers(
                finding, {**facts[result.cell], **own}
            ):
                yield result.cell, finding
