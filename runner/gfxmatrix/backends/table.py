"""The back ends, and which of them a cell asks."""

from collections.abc import Mapping

from gfxmatrix.backends import device, emulator, host, simulator
from gfxmatrix.backends.protocol import Backend
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.simulator.runtime import is_simulated

BACKENDS: Mapping[Place, Backend] = {
    Place.DEVICE: device,
    Place.SIMULATOR: simulator,
    Place.EMULATOR: emulator,
    Place.CPU: host,
}


def first_choice(matrix: Matrix, cell: Cell) -> Backend:
    return _for_source(matrix) if cell.toolchain.kind is Vendor.HOST else device


def backend_of(fallback: Fallback, matrix: Matrix) -> Backend | None:
    """None for a fallback that runs no test."""
    return {Fallback.SIMULATE: BACKENDS[Place.SIMULATOR], Fallback.EMULATE: _for_source(matrix)}.get(fallback)


def runs_without_gpu(matrix: Matrix, cell: Cell) -> bool:
    """On some machine that has its toolchain."""
    simulates = Fallback.SIMULATE in matrix.fallbacks and is_simulated(cell.arch)
    return simulates or Fallback.EMULATE in matrix.fallbacks


def _for_source(matrix: Matrix) -> Backend:
    """Where there is no source, nothing is emulated."""
    return BACKENDS[Place.EMULATOR if matrix.build.sources else Place.CPU]
