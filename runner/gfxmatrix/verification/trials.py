"""Run some of `on_gpu`'s tests as the cells of a matrix made for them."""

import glob
import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.devices.health import UNCHECKED_GPUS
from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.matrix import settings
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.load import build_matrix
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.scheduling.engine import run_matrix
from gfxmatrix.supervision.control import Observer
from gfxmatrix.verification.observations import FOLDER_VARIABLE
from gfxmatrix.verification.subjects import Target

_SOURCE = Path(__file__).with_name("checks.hip")
_AXIS = "trial"
_TIMEOUT = 60.0
# A project's options and plugins could reorder the tests, repeat them, or stop at the fault.
_PLAIN_PYTEST = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_INI = "[pytest]\nmarkers = timeout\naddopts = --noconftest -p no:cacheprovider\n"


class Order(NamedTuple):
    target: Target
    gpu: Gpu | None
    """None for the simulator or, failing that, the emulator."""


@dataclass
class Trial:
    result: CellResult
    observations: Path
    lease_held: bool | None = None
    """Whether another run would have had to wait for its GPU."""
    unchecked: str = ""
    """Why the check of its GPU's health could not be made."""

    def test(self, name: str) -> TestResult | None:
        return next((each for each in self.result.tests if each.id.endswith(f"::test_{name}")), None)


@dataclass
class Bench:
    """Where trials are made. They share a project's root, so that its paths keep their meaning."""

    file: Path
    project: Matrix | None
    folder: Path
    say: Callable[[str], None]
    interrupted: bool = field(default=False, init=False)

    def run(self, name: str, classes: str, orders: Sequence[Order]) -> list[Trial]:
        if not orders:
            return []
        (folder := self.folder / name).mkdir()
        (folder / "pytest.ini").write_text(_INI)
        (folder / "test_it.py").write_text(f"from gfxmatrix.verification.on_gpu import {classes}\n")
        matrix = build_matrix(self.file, self._settings(folder, orders))
        names = {(cell.toolchain, cell.arch, cell.facts[_AXIS]): cell.name for cell in matrix.cells}
        cells = {
            names[each.target.toolchain, each.target.arch, f"t{n}"]: each for n, each in enumerate(orders)
        }
        options = RunOptions(
            names=list(cells),
            reports=folder,
            jobs=max(len(os.sched_getaffinity(0)), 2),  # With one, the GPUs would take turns.
            env={**_PLAIN_PYTEST, FOLDER_VARIABLE: str(folder)},
            gpus={cell: [each.gpu.id] if each.gpu else [] for cell, each in cells.items()},
        )
        watcher = _Watcher({cell: each.gpu for cell, each in cells.items() if each.gpu}, self.say)
        UNCHECKED_GPUS.addFilter(watcher.note_unchecked)
        try:
            results = {each.cell: each for each in run_matrix(matrix, options, watcher).results}
        finally:
            UNCHECKED_GPUS.removeFilter(watcher.note_unchecked)
        self.interrupted |= any(each.status is Status.INTERRUPTED for each in results.values())
        return [
            Trial(
                results[cell],
                folder,
                watcher.leases.get(cell),
                watcher.unchecked.get(gpu.id if gpu else "", ""),
            )
            for cell, (_, gpu) in cells.items()
        ]

    def _settings(self, folder: Path, orders: Sequence[Order]) -> settings.FileSettings:
        targets = [each.target for each in orders]
        own = self.project.run if self.project else settings.RunSettings()
        toolchains = list(dict.fromkeys(each.toolchain for each in targets))
        within = folder.relative_to(self.file.parent)
        arguments = (f"{within}/test_it.py", "-c", f"{within}/pytest.ini")
        return settings.FileSettings(
            matrix=settings.AxesSettings(
                toolchains=tuple(each.name for each in toolchains),
                archs=tuple(dict.fromkeys(each.arch.name for each in targets)),
                dtypes=("fp32",),
                axes={_AXIS: tuple(f"t{number}" for number in range(len(orders)))},
            ),
            run=settings.RunSettings(
                timeout=_TIMEOUT,
                workers=1,
                preload=(),
                without_gpu=Fallback.FAIL if orders[0].gpu else (Fallback.SIMULATE, Fallback.EMULATE),
                requirements=own.requirements,
                device_check=own.device_check,
            ),
            build=settings.BuildSettings(sources=(glob.escape(str(_SOURCE)),)),
            toolchains={
                each.name: self.project.toolchain_settings(each) for each in toolchains if self.project
            },
            suites={"verify": msgspec.convert({"pytest": arguments}, settings.SuiteSettings)},
            rules=tuple(
                settings.RuleSettings(
                    match={_AXIS: f"t{number}"}, reason="as its cells", env=dict(each.variables)
                )
                for number, each in enumerate(targets)
                if each.variables
            ),
        )


class _Watcher(Observer):
    def __init__(self, gpus: dict[str, Gpu], say: Callable[[str], None]) -> None:
        self.leases: dict[str, bool] = {}
        self.unchecked: dict[str, str] = {}
        self._gpus = gpus
        self._say = say

    def notice(self, cell: str, text: str) -> None:
        if "test_hang" not in text:
            self._say(f"  {text}")

    def test_finished(self, cell: str, test: TestResult) -> None:
        """Ask for the GPU as another run would."""
        if gpu := self._gpus.get(cell):
            rival, refused = DevicePool([gpu]), threading.Event()
            rival.release(rival.acquire(gpu.arch, 1, cancel=refused, on_wait=refused.set))
            self.leases[cell] = self.leases.get(cell, True) and refused.is_set()

    def note_unchecked(self, record: logging.LogRecord) -> bool:
        assert isinstance(record.args, tuple)
        gpu, reason = map(str, record.args)
        self.unchecked[gpu] = reason
        return False
