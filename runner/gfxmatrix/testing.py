"""What a project's tests and bindings may import. It needs only pytest, as the plugin does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.dtypes import DTYPES, DType, Tolerance
from gfxmatrix.plugin.accuracy import tolerance_for
from gfxmatrix.plugin.cell import RunningCell, current_cell
from gfxmatrix.plugin.kernels import DeviceArray, DeviceError, KernelLibrary

if TYPE_CHECKING:
    from gfxmatrix.cases.expand import Case
    from gfxmatrix.cases.suite import CaseSuite

__all__ = [
    "DTYPES",
    "Case",
    "CaseSuite",
    "DType",
    "DeviceArray",
    "DeviceError",
    "KernelLibrary",
    "Place",
    "RunningCell",
    "Tolerance",
    "current_cell",
    "tolerance_for",
]


def __getattr__(name: str) -> Any:
    """Case files need PyYAML, which a toolchain's interpreter may lack."""
    if name in __all__:
        return getattr(import_module("gfxmatrix.cases.suite"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
