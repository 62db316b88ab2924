"""What a round is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.archs import Arch
from gfxmatrix.processes.child import Child
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.launchers import SpawnOrder
from gfxmatrix.supervision.leases import Leases
from gfxmatrix.supervision.ledger import Ledger
from gfxmatrix.supervision.outputs import SuiteOutputs
from gfxmatrix.supervision.round.admission import HostMemory
from gfxmatrix.supervision.sanitizer import SuiteSanitizer
from gfxmatrix.supervision.standby.suite_imports import SuiteImports


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Seconds; 0 is no limit."""

    start: float
    collect: float
    exit: float
    test: float | None
    """As the matrix sets it. A test's own limit is worked out inside pytest."""
    cell: float
    cell_deadline: float
    debugging: bool


@dataclass(frozen=True, kw_only=True)
class SuiteContext:
    ledger: Ledger
    control: RunControl
    observer: Observer
    limits: Limits
    spawn: Callable[[SpawnOrder], Child]
    imports: SuiteImports | None
    """None where each pytest is a new one."""
    argv: Sequence[str]
    cwd: Path
    temporary_folder: Path
    env: Mapping[str, str]
    place: Place
    arch: Arch
    sanitizer: SuiteSanitizer | None
    leases: Leases | None
    """None where the cell uses no GPU."""
    masks: Callable[[int], Mapping[str, str]]
    """For a process that needs so many GPUs, where none is leased."""
    host_memory: HostMemory
    worker_numbers: Iterator[int]
    cell_started: float
    suite_chooses_workers: bool
    cpus: int
    has_company: bool
    outputs: SuiteOutputs
    show_output: bool
    keep_log: Callable[[str], None]

    @property
    def simulated(self) -> Arch | None:
        return self.arch if self.place is Place.SIMULATOR else None
