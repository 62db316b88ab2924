"""Hold the results of runs against the marks in the source: `python score.py REPORTS...`.

It prints a Markdown table with a row for each bug, and a column for each cell of each run. It fails if the
simulator missed a bug, or if a kernel that is right has a finding or a wrong result.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cases import CASES, Case

Json = dict[str, Any]
FOUND, MISSED, NO_BUG = "found", "missed", "no bug"


def verdict(case: Case, result: Json) -> str:
    """Any word in capitals is a fault of the sanitizer's, or of the corpus."""
    tests = {test["id"].rpartition("::")[2]: test for test in result["tests"]}
    if not (buggy := tests.get(f"test_buggy[{case.name}]")):
        return "-"
    is_a_bug = case.is_a_bug_on(result["arch"])
    right = [tests[f"test_fixed[{case.name}]"], *([] if is_a_bug else [buggy])]
    if any(test["outcome"] != "passed" for test in right):
        return "FALSE ALARM"
    if not is_a_bug:
        return NO_BUG
    if not result["sanitized"]:
        return "passes" if buggy["outcome"] == "passed" else "fails"
    # compute-sanitizer cannot tell which test made an allocation that it finds at the exit.
    strays = [each["finding"] for each in result["problems"] if "finding" in each]
    own = [each for each in strays if f"_{case.name}" in json.dumps(each)]
    findings = [each for each in (*buggy.get("findings", ()), *own) if each["kind"] == case.kind]
    if not findings:
        return MISSED if result["ran_on"] == "device" else MISSED.upper()
    if case.places <= set(_places(findings)):
        return FOUND
    if "the compiler kept none" in json.dumps(findings) and case.places & set(_places(findings)):
        return "found, near its line"
    return "found, at another line" if result["ran_on"] == "device" else "WRONG LINE"


def _places(findings: list[Json]) -> Iterator[str]:
    for site in (site for finding in findings for site in finding["sites"]):
        yield from (f"{Path(frame['file']).name}:{frame['line']}" for frame in site["frames"])


def main(folders: list[str]) -> int:
    files = (file for folder in folders for file in sorted(Path(folder).glob("*/result.json")))
    results = [result for result in (json.loads(file.read_bytes()) for file in files) if result["tests"]]
    table = [[case.name, case.kind, *(verdict(case, result) for result in results)] for case in CASES]
    heading = ["Bug", "Kind", *(each["cell"] + ("" if each["sanitized"] else ", plain") for each in results)]
    for row in (heading, ["---"] * len(heading), *table):
        print(f"| {' | '.join(row)} |")
    return int(not results or any(word.isupper() for row in table for word in row))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
