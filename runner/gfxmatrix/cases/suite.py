"""Turns a case file into pytest tests, for drivers that a test module registers.

cases = CaseSuite(HERE / "spmv.yaml", matrices=HERE / "matrices")

@cases.driver("spmv_csr")
def check_spmv(case, kernels, assert_close): ...

test_case = cases.tests()
"""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

import pytest

from gfxmatrix.cases.expand import Case, CaseFile
from gfxmatrix.cases.matrices import SHAPES_FILE, MatrixFile, MatrixFolder, StandIn
from gfxmatrix.cases.needs import declared_memory, hardware_objection, input_dtype
from gfxmatrix.errors import UsageError
from gfxmatrix.plugin.cell import current_cell

TIERS = ("quick", "pre_checkin", "nightly", "stress")

MemoryEstimate = Callable[[Case], tuple[int, int]]
_Function = TypeVar("_Function", bound=Callable[..., object])


class CaseWarning(UserWarning):
    """Something in a case file has no effect, and probably should."""


@dataclass(frozen=True)
class _Driver:
    run: Callable[..., object]
    fixtures: tuple[str, ...]
    memory: MemoryEstimate | None


class CaseSuite:
    """GFXMATRIX_MATRICES, GFXMATRIX_STAND_INS=1 and GFXMATRIX_ANY_HARDWARE=1 override the arguments."""

    def __init__(
        self,
        path: Path | str,
        *,
        matrices: Path | str | None = None,
        include_path: Sequence[Path | str] = (),
        stand_ins: bool = False,
        any_hardware: bool = False,
    ) -> None:
        self._path = Path(path)
        self._include_path = [Path(folder) for folder in include_path]
        folder = os.environ.get("GFXMATRIX_MATRICES") or matrices or self._path.parent
        self._folder = MatrixFolder(Path(folder).absolute())
        self._stand_ins = stand_ins or os.environ.get("GFXMATRIX_STAND_INS") == "1"
        self._any_hardware = any_hardware or os.environ.get("GFXMATRIX_ANY_HARDWARE") == "1"
        self._drivers: dict[str, _Driver] = {}

    def driver(
        self, *functions: str, memory: MemoryEstimate | None = None
    ) -> Callable[[_Function], _Function]:
        """Registers what runs the cases of these `function` values. It takes `case` and any fixtures.

        `memory` estimates a case's bytes on the device and on the host, for files that declare too few.
        """

        def register(run: _Function) -> _Function:
            for function in functions:
                if function in self._drivers:
                    raise UsageError(f"{self._path}: the function {function!r} already has a driver")
                self._drivers[function] = _Driver(run, tuple(inspect.signature(run).parameters), memory)
            return run

        return register

    def matrix(self, case: Case) -> MatrixFile | StandIn | None:
        """The matrix that the case names, if any. A driver never gets a case that lacks its matrix."""
        name = _matrix_name(case)
        if name is None:
            return None
        return self._folder.find(name) or (self._folder.stand_in(name) if self._stand_ins else None)

    def tests(self) -> Callable[..., None]:
        """One test function for all of the file's cases. Assign it to a name that pytest collects."""

        def test(**fixtures: Any) -> None:
            __tracebackhide__ = True
            case = fixtures["case"]
            driver = self._drivers[case["function"]]
            print(f"{case.place}: {case!r}")  # pytest shows it when the case fails
            driver.run(**{name: fixtures[name] for name in driver.fixtures})

        names = dict.fromkeys(["case", *(name for each in self._drivers.values() for name in each.fixtures)])
        parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        test.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        try:
            pytest.mark.parametrize("case", list(self._parameters()))(test)
        except UsageError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        return test

    def _parameters(self) -> Iterator[Any]:
        cases = CaseFile(self._path, include_path=self._include_path, matrices=self._folder.path)
        for warning in cases.warnings:
            warnings.warn(warning, CaseWarning, stacklevel=3)
        cell = current_cell()
        for case in cases:
            marks = [pytest.mark.gfx_tier(case.category)] if case.category in TIERS else []
            if dtype := input_dtype(case):
                marks.append(pytest.mark.gfx_dtypes(dtype))
            if reason := self._objection(case, cell.arch if cell else None):
                marks.append(pytest.mark.skip(reason=reason))
            elif needs := self._memory(case):
                marks.append(pytest.mark.gfx_resources(**needs))
            yield pytest.param(case, marks=marks, id=self._id(case))

    def _objection(self, case: Case, arch: str | None) -> str | None:
        if case.category not in TIERS:
            return f"the case's category is {case.category}"
        if case.get("function") not in self._drivers:
            return f"no driver is registered for the function {case.get('function')}"
        if not self._any_hardware and (objection := hardware_objection(case, arch)):
            return f"{objection} (GFXMATRIX_ANY_HARDWARE=1 runs it anyway)"
        if (name := _matrix_name(case)) and not self.matrix(case):
            remedy = (
                f"{SHAPES_FILE} there does not list it"
                if self._stand_ins
                else "GFXMATRIX_STAND_INS=1 generates a stand-in"
            )
            return f"the matrix {name}.mtx is not in {self._folder.path} ({remedy})"
        return None

    def _memory(self, case: Case) -> dict[str, str]:
        estimate = self._drivers[case["function"]].memory
        sizes = map(max, declared_memory(case), estimate(case) if estimate else (0, 0))
        return {
            name: f"{-(-size // 2**20)}MiB"
            for name, size in zip(("device_memory", "host_memory"), sizes, strict=True)
            if size > 0
        }

    def _id(self, case: Case) -> str:
        """The digest covers what the entry sets, so an id outlives edits to other entries."""
        changed = case.changed_fields()
        words = [case.category, str(case.get("function"))]
        if name := _matrix_name(case):
            words.append(f"synthetic_{name}" if isinstance(self.matrix(case), StandIn) else name)
        words += [f"{size}{changed[size]}" for size in ("N" if name else "MNK") if size in changed]
        return "-".join([*words, blake2b(repr(case).encode(), digest_size=4).hexdigest()])


def _matrix_name(case: Case) -> str | None:
    """An entry may list files, and also kinds of matrix that read none."""
    name = str(case.get("filename", "*"))
    return name if name != "*" and "file" in str(case.get("matrix", "file")) else None
