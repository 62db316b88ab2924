"""The files that one suite's processes write in one cell, kept apart from those of other cells."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gfxmatrix.contract.events import CoverageWanted, JunitWanted
from gfxmatrix.supervision.launchers import LaunchSpec, scratch_path


def scratch_subfolder(kind: str) -> Path:
    (folder := scratch_path(kind)).mkdir()
    return folder


@dataclass
class SuiteOutputs:
    suite: str
    spec: LaunchSpec
    folder: Path = field(default_factory=lambda: scratch_subfolder("outputs"))
    junit: JunitWanted | None = None
    coverage: CoverageWanted | None = None


@contextmanager
def own_temporary_folder(
    spec: LaunchSpec, *, is_needed: bool, is_lent: Callable[[], bool]
) -> Iterator[dict[str, str]]:
    """The variables that name it. A TMPDIR of the matrix's stands.

    `is_lent`: whether a process that knows the folder serves other cells. Then it stays until the run ends.
    """
    configured = dict(spec.variables)
    if not is_needed or "TMPDIR" in configured:
        yield {}
        return
    folder = scratch_subfolder("t")  # short, for the sake of the sockets that tests make there
    # `tmp_path` is apart already, and stays where it outlives the run.
    root = "PYTEST_DEBUG_TEMPROOT"
    try:
        yield {
            "TMPDIR": str(folder),
            root: configured.get(root) or os.environ.get(root) or tempfile.gettempdir(),
        }
    finally:
        if not is_lent():
            shutil.rmtree(folder, ignore_errors=True)
