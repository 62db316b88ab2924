"""What findings make of a test's result, or of a cell's problems."""

import os
from collections.abc import Iterable
from dataclasses import replace as with_fields
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Finding, Frame, without_arguments
from gfxmatrix.contract.outcomes import Outcome, Phase
from gfxmatrix.results.model import TestResult

_MOST_PER_TEST = 25
_LONGEST_NAME = 200
_OWN_CAUSES = (Outcome.TIMEOUT, Outcome.CRASHED, Outcome.NOT_RUN)


def with_findings(result: TestResult, findings: Iterable[Finding]) -> TestResult:
    """One that no rule accepts fails the test, even if that skipped itself or was expected to fail."""
    by_bug: dict[tuple[str, str], Finding] = {}
    for finding in (*result.findings, *findings):
        by_bug.setdefault((finding.identity, finding.accepted_by), finding)
    kept = sorted(by_bug.values(), key=lambda each: bool(each.accepted_by))
    joined = replace(result, findings=tuple(kept[:_MOST_PER_TEST]))
    if result.fails_by_finding or not joined.fails_by_finding or result.outcome in _OWN_CAUSES:
        return joined
    first = kept[0]
    own = (frame for site in first.sites for frame in site.own_frames if not os.path.isabs(frame.file))  # noqa: PTH117
    place = next(own, Frame(file=result.file, line=result.line, function=""))
    itself = f"The test itself: {result.outcome}: {result.message}" if result.message else ""
    return replace(
        joined,
        outcome=Outcome.FAILED,
        phase=first.phase or Phase.TEARDOWN,
        strict=False,
        message=describe(first),
        details="\n\n".join(filter(None, (itself, result.details))),
        file=place.file,
        line=place.line,
    )


def as_stored(finding: Finding, root: Path) -> Finding:
    """With paths relative to the project, and without the kilobytes that a library's templates can take."""

    def frame(given: Frame) -> Frame:
        file = os.path.normpath(given.file).removeprefix(f"{root}/")
        return Frame(file=file, line=given.line, function=_bounded(given.function))

    sites = [
        with_fields(site, kernel=_bounded(site.kernel), frames=list(map(frame, site.frames)))
        for site in finding.sites
    ]
    return with_fields(finding, sites=sites, at=None)


def _bounded(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{without_arguments(name)[:_LONGEST_NAME]}<...>"
