"""Wording that all reports share, and the one place where users' text is made inert."""

import re
from datetime import datetime, timezone

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.results.model import Evidence, TestResult

_BARE_EXCEPTION = re.compile(r"[\w.]+: ?")
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
# Controls, what XML forbids, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """Drop colours, and spell out every other control character except tab and newline."""
    if not _UNSAFE.search(text):
        return text
    plain = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], plain)


def one_line(text: str, limit: int = 300) -> str:
    line = inert(text).replace("\n", r"\n")
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def first_line(text: str) -> str:
    """With the next one where it holds only an exception's name, as in numpy's assertions."""
    line, _, rest = text.lstrip().partition("\n")
    if rest and _BARE_EXCEPTION.fullmatch(line):
        return " ".join((line.rstrip(), rest.lstrip().partition("\n")[0]))
    return line


def seconds(duration: float) -> str:
    if duration < 100:
        return f"{duration:.1f} s"
    return f"{duration / 60:.0f} min" if duration < 6000 else f"{duration / 3600:.1f} h"


def moment(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%d %H:%M UTC")


def findings_text(test: TestResult) -> str:
    """Those that its message does not tell."""
    return "\n\n".join(text for text in map(describe, test.findings) if text != test.message)


def evidence_text(evidence: Evidence | None) -> str:
    if evidence is None:
        return ""
    parts = (
        evidence.last_kernel and f"last kernel: {evidence.last_kernel.strip()}",
        evidence.waves and f"waves of {evidence.waves}",
        evidence.gpu and f"GPU: {evidence.gpu.strip()}",
        evidence.stacks,
    )
    return "\n".join(filter(None, parts))
