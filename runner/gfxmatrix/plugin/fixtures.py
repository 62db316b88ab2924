"""The fixtures. A suite's own fixture or parameter of the same name wins over them."""

import math
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import pytest

from gfxmatrix.contract.decisions import RUN
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.dtypes import DType, Tolerance
from gfxmatrix.plugin import device_errors
from gfxmatrix.plugin.accuracy import compare, dtype_of_values, tolerance_for
from gfxmatrix.plugin.cell import RunningCell, current_cell
from gfxmatrix.plugin.dtype_split import dtypes_of
from gfxmatrix.plugin.hip_runtime import load_torchs_runtime
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.plugin.seeds import seed_for
from gfxmatrix.plugin.selection import DECISION

MARGIN = pytest.StashKey[float]()


# The gfx_* fixtures show that a test uses ours, and not a namesake.
@pytest.fixture(scope="session")
def gfx_cell() -> RunningCell:
    if not (running := current_cell()):
        pytest.fail("this test needs a cell: use `gfxmatrix run`, or `gfxmatrix shell CELL`", pytrace=False)
    return running


@pytest.fixture(scope="session")
def gfx_dtype(gfx_cell: RunningCell) -> DType:
    if not gfx_cell.dtype_name:
        pytest.fail("this test needs a dtype, but the matrix has no [matrix] dtypes", pytrace=False)
    return gfx_cell.dtype


@pytest.fixture(scope="session")
def gfx_device(gfx_cell: RunningCell) -> str:
    if gfx_cell.facts.get("torch_device") != "gpu":
        return "cpu"
    torch = import_module("torch")
    torch.cuda.init()
    torch.cuda.manual_seed_all(torch.initial_seed())
    return "cuda"


@pytest.fixture(scope="session")
def cell(gfx_cell: RunningCell) -> RunningCell:
    """The running cell: name, toolchain, arch, dtype, wavefront, ran_on, tier, seed, axes, build_dir."""
    return gfx_cell


@pytest.fixture(scope="session")
def dtype(gfx_dtype: DType) -> DType:
    """The cell's dtype, with `.name`, `.numpy` and `.torch`."""
    return gfx_dtype


@pytest.fixture(scope="session")
def device(gfx_device: str) -> str:
    """torch's device: "cuda" (on ROCm too), or "cpu" where torch cannot use the cell's GPU."""
    return gfx_device


@pytest.fixture(scope="session")
def tolerance(gfx_cell: RunningCell) -> Tolerance:
    """`rtol` and `atol` for the cell's dtype."""
    if gfx_cell.dtype.is_mixed:
        pytest.fail(f"{gfx_cell.name} mixes dtypes: use gfxmatrix.testing.tolerance_for", pytrace=False)
    return gfx_cell.dtype.tolerance


@pytest.fixture(scope="session")
def kernel_library(gfx_cell: RunningCell) -> Iterator[KernelLibrary]:
    """The cell's built kernels, for fixtures of a wider scope than `kernels`."""
    if not gfx_cell.library:
        pytest.fail("this test needs kernels, but the matrix has no [build] sources", pytrace=False)
    if gfx_cell.ran_on is Place.DEVICE and gfx_cell.vendor is Vendor.ROCM:
        load_torchs_runtime()
    library = KernelLibrary(gfx_cell.library)
    device_errors.watch(library)
    yield library
    library.release()  # or a sanitizer would take the wider fixtures' arrays for leaks


@pytest.fixture
def kernels(kernel_library: KernelLibrary) -> Iterator[KernelLibrary]:
    """The cell's built kernels. The test's device arrays are freed after it."""
    earlier = kernel_library.array_count
    yield kernel_library
    kernel_library.release(keep=earlier)


@pytest.fixture
def rng(gfx_cell: RunningCell, request: pytest.FixtureRequest) -> Any:
    """A numpy Generator, seeded by the run's seed and the test's id."""
    return import_module("numpy.random").default_rng(seed_for(gfx_cell.seed, request.node.nodeid))


@pytest.fixture
def assert_close(gfx_cell: RunningCell, request: pytest.FixtureRequest) -> Callable[..., None]:
    """`assert_close(actual, expected, rtol=, atol=)`, which also records the test's margin."""
    stash = request.node.stash

    def check(actual: Any, expected: Any, *, rtol: float | None = None, atol: Any = None) -> None:
        __tracebackhide__ = True
        default = _default_tolerance(gfx_cell, request.node, actual)
        margin, complaint = compare(
            actual, expected, default.rtol if rtol is None else rtol, default.atol if atol is None else atol
        )
        if math.isfinite(margin):
            stash[MARGIN] = max(margin, stash.get(MARGIN, 0.0))
        if complaint:
            raise AssertionError(complaint)

    return check


def _default_tolerance(cell: RunningCell, test: pytest.Item, actual: Any) -> Tolerance:
    """The cell's dtype decides, or where that is not the test's, the test's own or the result's."""
    if not (cell.dtype.is_mixed or test.stash.get(DECISION, RUN).guest_dtype):
        return cell.dtype.tolerance
    return tolerance_for(next(iter(dtypes_of(test)), None) or dtype_of_values(actual) or "fp64")
