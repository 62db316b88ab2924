"""Whether a contender ran every test."""

import json
from collections.abc import Callable
from pathlib import Path


def stored(folder: Path, count: int, outcome: str = "passed") -> Callable[[str], bool]:
    def check(_: str) -> bool:
        results = [json.loads(path.read_bytes()) for path in folder.glob("reports/latest/*/result.json")]
        return sum(test["outcome"] == outcome for each in results for test in each["tests"]) == count

    return check


def printed(text: str, times: int = 1) -> Callable[[str], bool]:
    return lambda output: output.count(text) == times
