"""A suite under `--sanitize`: which tool watches each pass, and what becomes of its findings."""

from collections.abc import Iterable

from msgspec.structs import replace

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Finding, FindingKind, Reported, Tool
from gfxmatrix.contract.outcomes import Outcome, ProblemKind
from gfxmatrix.matrix.acceptances import with_acceptance
from gfxmatrix.results.findings import as_stored, with_findings
from gfxmatrix.results.model import TestResult
from gfxmatrix.supervision.cell_setup import CellSetup
from gfxmatrix.supervision.ledger import Ledger


class SuiteSanitizer:
    def __init__(self, setup: CellSetup, ledger: Ledger) -> None:
        self._plan = setup.built.plan
        self._matrix = setup.matrix
        self._facts = setup.facts(ledger.suite)
        self._ledger = ledger
        self._strays: set[tuple[str, str]] = set()

    @property
    def tool(self) -> Tool:
        """They take turns, one in each pass over the suite."""
        return self._plan.sanitizers[self._ledger.passes_made % len(self._plan.sanitizers)]

    def judged(self, result: TestResult, reported: Reported) -> TestResult:
        self.note_stray("", Reported(failure=reported.failure))
        findings = reported.findings
        if result.is_failure or result.outcome is Outcome.XFAILED:  # A program that gives up frees nothing.
            findings = [each for each in findings if each.kind is not FindingKind.LEAK]
        if findings:
            result = replace(result, ran_on=self._plan.ran_on)
        result = with_findings(result, self._ruled(findings, result.id))
        if result.fails_by_finding:
            return result
        if reported.failure:
            return replace(result, outcome=Outcome.NOT_RUN, message=reported.failure, strict=False)
        if result.is_failure and self.tool is not Tool.SIMULATOR:
            return replace(result, details=f"{result.details}\n\nIt ran under {self.tool}.".lstrip())
        return result

    def note_stray(self, where: str, reported: Reported) -> None:
        """For what shows outside a running test. `where` may name a test that has its result already."""
        ledger = self._ledger
        if reported.failure:
            ledger.problem(ProblemKind.UNSANITIZED, ledger.suite, reported.failure)
        if reported.findings and (result := ledger.journal.test(ledger.suite, where)):
            placed = replace(result, ran_on=self._plan.ran_on)
            ledger.amend(with_findings(placed, self._ruled(reported.findings, where)))
            return
        for finding in self._ruled(reported.findings, None):
            # Another process tells the same finding with another address or wave.
            if (finding.identity, finding.accepted_by) not in self._strays:
                self._strays.add((finding.identity, finding.accepted_by))
                kind = ProblemKind.ACCEPTED if finding.accepted_by else ProblemKind.FINDING
                ledger.problem(kind, where or ledger.suite, describe(finding), finding=finding)

    def _ruled(self, findings: Iterable[Finding], test_id: str | None) -> list[Finding]:
        facts = {**self._facts, **({"test": test_id} if test_id else {})}
        ruled = (with_acceptance(each, self._matrix.acceptances, facts) for each in findings)
        return [as_stored(each, self._matrix.root) for each in ruled]
