"""Times the expansion of every test_*.yaml in a folder, such as rocSPARSE's clients/tests.

Run `python -m benchmarks.case_expansion FOLDER`.
"""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

from gfxmatrix.cases.expand import CaseFile
from gfxmatrix.errors import UsageError

# rocSPARSE's 318,312 cases in 20 s.
TARGET_CASES_PER_SECOND = 318_312 / 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--include", "-I", type=Path, action="append", default=[], help="a folder of included files"
    )
    parser.add_argument("--expect", type=Path, help="JSON of {file name: {category: count}} to check against")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("test_*.yaml"))
    if not files:
        sys.exit(f"{arguments.folder} has no test_*.yaml")

    started = time.process_time()
    try:
        counts = {
            file.name: Counter(case.category for case in CaseFile(file, include_path=arguments.include))
            for file in files
        }
    except UsageError as error:
        sys.exit(str(error))
    seconds = time.process_time() - started

    total = sum(counted.total() for counted in counts.values())
    print(f"{len(files)} files, {total:,} cases, {seconds:.1f} s of CPU")
    print(f"{total / seconds:,.0f} cases a second (target {TARGET_CASES_PER_SECOND:,.0f})")
    if arguments.expect:
        expected = json.loads(arguments.expect.read_bytes())
        if wrong := [name for name in expected if counts.get(name) != expected[name]]:
            sys.exit(f"the counts differ for {', '.join(wrong)}")
        print(f"the counts of all {len(expected)} files in {arguments.expect.name} agree")


if __name__ == "__main__":
    main()
