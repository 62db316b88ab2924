"""Addresses within a page. They hold names, never positions, so they outlive the report's next version."""

import hashlib
from collections import Counter
from urllib.parse import urlencode

from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.text import inert
from gfxmatrix.results.likeness import owed_by
from gfxmatrix.results.model import CellResult


def link(**view: str) -> str:
    return "#" + urlencode({key: inert(value) for key, value in view.items()})


def key_of(cause: Cause) -> str:
    return hashlib.sha256(inert(cause.identity).encode()).hexdigest()[:10]


class Variants:
    """Names that tell a cell's results apart. Shards share theirs, since a test may move between them."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._seen = Counter[tuple[object, ...]]()

    def add(self, result: CellResult) -> None:
        words = [
            owed_by(result).place,
            "sanitized" if result.was_to_sanitize else "",
            f"seed-{result.given_seed}" if result.given_seed else "",
            f"in-{result.shard[1]}-shards" if result.shard else "",
        ]
        key = result.folder_name, *words
        self._seen[key] += 1
        words.append(f"run-{self._seen[key]}" if self._seen[key] > 1 else "")
        self.names.append("-".join(filter(None, words)))
