"""What history says of a failure."""

from collections.abc import Mapping
from typing import Literal

Novelty = Literal["new", "known", "flaky"]
Novelties = Mapping[tuple[str, str, str], Novelty]
"""By cell, suite and test id. A failure of which history knows nothing has no entry."""

NOVELTY_WORDS: dict[Novelty, str] = {"new": "new", "known": "already failing on the base", "flaky": "flaky"}
