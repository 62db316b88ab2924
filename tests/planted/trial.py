"""Runs the suites on a copy of the kernels, with or without a bug, and judges the report."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.planted.bugs import Area, Bug

ROOT = Path(__file__).parents[2]
ARCHS = ("gfx942", "gfx1100")
# Only where a hang is expected: on a busy machine, a sound test can take this long.
_SHORT_DEADLINE = ("--timeout=10",)

# ROCm 6.5 was never released, so these cells are emulated on every machine.
_MATRIX = """\
[matrix]
toolchains = ["rocm6.5"]
archs = {archs}
dtypes = ["fp16", "fp32", "complex64", "complex128", "int8", "float8_e4m3fnuz"]

[run]
timeout = 300
without_gpu = "emulate"
tier = "quick"
preload = ["scipy.sparse", "ml_dtypes"]

[build]
sources = ["kernels/{source}"]
include = ["kernels"]

[suites.kernels]
pytest = {tests}

[tiers.quick]
[tiers.pre_checkin]
[tiers.nightly]
"""


@dataclass(frozen=True)
class Report:
    exit_code: int
    output: str
    causes: Sequence[dict]
    """Those of `gfxmatrix report --json` that fail the run."""

    @property
    def failed_cells(self) -> list[str]:
        return sorted({cell for cause in self.causes for cell in cause["cells"]})


def cells_for(bug: Bug) -> list[str]:
    """One cell catches a bug that is everywhere. To find an axis, both must vary."""
    cells = [f"rocm65-{arch}-{dtype}" for arch in ARCHS for dtype in bug.dtypes]
    return cells if bug.only else cells[:1]


class Copy:
    """An area's project. Only the planted file changes between runs, so only its source is compiled again."""

    def __init__(self, folder: Path, area: Area) -> None:
        self._folder = folder
        for name in ("kernels", "tests/primitives", "tests/sparse"):
            shutil.copytree(ROOT / name, folder / name)
        (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\naddopts = --import-mode=importlib\n")
        tests = [f"tests/{name}" for name in area.tests]
        matrix = _MATRIX.format(archs=list(ARCHS), source=area.source, tests=tests)
        (folder / "test_matrix.toml").write_text(matrix)

    def run_with(self, bug: Bug) -> Report:
        file = self._folder / "kernels" / bug.file
        source = file.read_text()
        file.write_text(bug.plant(source))
        try:
            return self.run(cells_for(bug), bug.name, _SHORT_DEADLINE if bug.kind == "hang" else ())
        finally:
            file.write_text(source)

    def run(self, cells: Iterable[str], name: str, pytest_arguments: Sequence[str] = ()) -> Report:
        reports = f"reports/{name}"
        ran = self._gfxmatrix("run", *cells, "--reports", reports, "--", *pytest_arguments)
        causes = []
        if ran.returncode == 1:
            self._gfxmatrix("report", reports, "--json", f"{reports}.json")
            causes = json.loads((self._folder / f"{reports}.json").read_bytes())["causes"]
        return Report(ran.returncode, ran.stdout + ran.stderr, [each for each in causes if each["fails_run"]])

    def _gfxmatrix(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "gfxmatrix", *arguments]
        return subprocess.run(command, cwd=self._folder, capture_output=True, text=True, check=False)


def complaint(bug: Bug, report: Report) -> str | None:
    """Why the report does not show that the suites caught this bug, and where it lies."""
    kinds = {cause["kind"] for cause in report.causes}
    if bug.kind not in kinds:
        return f"not caught: expected a {bug.kind}, and found {', '.join(sorted(kinds)) or 'nothing'}"
    if not bug.only:
        return None
    expected = {axis: [value] for axis, value in bug.only.items()}
    blamed = [cause for cause in report.causes if cause["axes"]]
    if not blamed:
        return "the diagnosis names no axis"
    wrong = next((cause for cause in blamed if not expected.items() <= cause["axes"].items()), None)
    if wrong or blamed[0]["axes"] != expected:
        return f"the diagnosis blames {(wrong or blamed[0])['where']!r}"
    return None
