"""Combine the coverage of a run's processes, and report on it as pytest-cov would on that of one.

`python -m gfxmatrix.plugin.combined_coverage WANTED FOLDER` runs in the Python that measured it.
It fails with the cause on its last line.
"""

import io
import json
import sys
from pathlib import Path

from coverage import Coverage, CoverageException
from coverage.results import should_fail_under

from gfxmatrix.contract import wire
from gfxmatrix.contract.events import CoverageWanted


def _report(coverage: Coverage, kind: str, value: str | None) -> None:
    if kind.startswith("term"):
        coverage.report(
            show_missing=kind == "term-missing" or None, skip_covered=value == "skip-covered" or None
        )
        return
    if kind.startswith("markdown"):
        with Path(value or "coverage.md").open("a" if kind.endswith("append") else "w") as file:
            coverage.report(file=file, output_format="markdown")
    elif kind == "annotate":
        coverage.annotate(directory=value)
    elif kind == "html":
        coverage.html_report(directory=value)
    else:
        getattr(coverage, f"{kind}_report")(outfile=value)
    print(f"Coverage written as {kind}" + (f" to {value}" if value else ""))


def _gather(wanted: CoverageWanted, parts: Path) -> str | None:
    coverage = Coverage(config_file=wanted.config)
    coverage.set_option("report:ignore_errors", True)
    if wanted.precision is not None:
        coverage.set_option("report:precision", wanted.precision)
    if wanted.append:
        coverage.load()
    else:
        coverage.erase()
    coverage.combine([str(part) for part in parts.iterdir()] or [str(parts)])
    coverage.save()
    least = coverage.config.fail_under if wanted.fail_under is None else wanted.fail_under
    if not (least or coverage.get_data().measured_files()):
        print("No coverage was measured. Check what --cov names.")
        return None
    for kind, value in wanted.reports.items():
        _report(coverage, kind, value)
    if not least:
        return None
    total = coverage.report(file=io.StringIO())
    if should_fail_under(total, least, coverage.config.precision):
        return f"the run's coverage is {total:.2f}%, and {least:g}% is required"
    print(f"Required coverage of {least:g}% reached. Total coverage: {total:.2f}%")
    return None


if __name__ == "__main__":
    try:
        failure = _gather(wire.read(CoverageWanted, json.loads(sys.argv[1])), Path(sys.argv[2]))
    except CoverageException as error:
        failure = f"the run's coverage cannot be computed: {error}"
    sys.stdout.flush()
    sys.exit(failure)
