"""What history says of a failure."""

from collections.abc import Mapping
from typing import Literal

Verdict = Literal["new", "known", "flaky"]
Verdicts = Mapping[tuple[str, str, str], Verdict]
"""By cell, suite and test id. A failure of which history knows nothing has no entry."""

VERDICT_WORDS: dict[Verdict, str] = {"new": "new", "known": "already failing on the base", "flaky": "flaky"}
