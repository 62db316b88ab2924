"""Times the expansion of every test_*.yaml in a folder, beside rocSPARSE's own expander if it is given.

Run `python -m benchmarks.case_expansion FOLDER [--peer clients/common/rocsparse_gentest.py]`.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from gfxmatrix.cases.expand import CaseFile
from gfxmatrix.errors import UsageError

# rocSPARSE's 318,312 cases in 20 s.
TARGET_CASES_PER_SECOND = 318_312 / 20
# The peer's output is one sample record between these two marks, and then a record per case.
OPENING_MARK, CLOSING_MARK = b"rocSPARSE\0", b"ROCsparse\0"


def our_counts(files: list[Path]) -> tuple[list[int], float]:
    started = time.process_time()
    counts = [sum(1 for _ in CaseFile(file)) for file in files]
    return counts, time.process_time() - started


def peer_counts(script: Path, files: list[Path]) -> tuple[list[int], float]:
    """Runs rocSPARSE 5.7's script once per file. It drops a case unless ../matrices has its matrix."""
    with TemporaryDirectory() as folder:
        output, matrices = Path(folder, "tests", "cases.data"), Path(folder, "matrices")
        output.parent.mkdir()
        matrices.mkdir()
        for name in {Path(case["filename"]).name for file in files for case in CaseFile(file)}:
            (matrices / f"{name}.csr").touch()
        counts, before = [], os.times()
        for file in files:
            subprocess.run([sys.executable, script, file, "-o", output], check=True)
            header, _, records = output.read_bytes().partition(CLOSING_MARK)
            counts.append(len(records) // (len(header) - len(OPENING_MARK)))
        after = os.times()
    return counts, after.children_user + after.children_system - before.children_user - before.children_system


def print_row(expander: str, counts: list[int], seconds: float) -> None:
    print(f"| {expander} | {len(counts)} | {sum(counts):,} | {seconds:.1f} | {sum(counts) / seconds:,.0f} |")


def compare(files: list[Path], peer: Path | None) -> None:
    ours, seconds = our_counts(files)
    print("| Expander | Files | Cases | CPU s | Cases a second |\n|---|--:|--:|--:|--:|")
    print_row("gfxmatrix", ours, seconds)
    if peer:
        theirs, their_seconds = peer_counts(peer, files)
        print_row(peer.name, theirs, their_seconds)
        if wrong := [file.name for file, a, b in zip(files, ours, theirs, strict=True) if a != b]:
            sys.exit(f"the counts differ for {', '.join(wrong)}")
        print("\nEvery file's count agrees.")
    if sum(ours) / seconds < TARGET_CASES_PER_SECOND:
        sys.exit(f"the target of {TARGET_CASES_PER_SECOND:,.0f} cases a second was missed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", type=Path, help="rocsparse_gentest.py, to time and to check counts against")
    arguments = parser.parse_args()
    if not (files := sorted(arguments.folder.glob("test_*.yaml"))):
        sys.exit(f"{arguments.folder} has no test_*.yaml")
    try:
        compare(files, arguments.peer)
    except (UsageError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
