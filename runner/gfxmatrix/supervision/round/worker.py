"""What is known of one pytest process: where it is, until when it may stay there, and its files."""

import math
import os
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from gfxmatrix.contract.events import (
    TEST_PHASES,
    BirthMark,
    Finished,
    Imported,
    LeftThread,
    MemoryKept,
    SharedFixtureBegan,
)
from gfxmatrix.contract.findings import Finding, Reported
from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.contract.places import Place
from gfxmatrix.devices.model import Gpu
from gfxmatrix.processes.channel import Channel
from gfxmatrix.processes.child import Child
from gfxmatrix.processes.output import drop_middle, read_text, safe_text
from gfxmatrix.results.model import Evidence, TestResult
from gfxmatrix.sanitizing.log import FindingLog
from gfxmatrix.supervision.launchers import SpawnOrder


class Stage(Enum):
    STARTING = auto()
    COLLECTING = auto()
    IDLE = auto()
    QUEUED = auto()
    TESTING = auto()
    EXITING = auto()


@dataclass(eq=False, kw_only=True, slots=True)
class Worker:
    child: Child
    order: SpawnOrder
    log: Path
    log_file: int
    kernel_file: Path
    substitute: Place | None
    """Where its kernels run, if that is in a GPU's place."""
    simulator_reports: Path | None
    finding_log: FindingLog | None
    gpus: tuple[Gpu, ...]
    stub: Channel | None
    """Set for an xdist worker; xdist takes the stub's end for the worker's."""
    oom_kills_at_start: int
    link: Channel | None = None
    phase_file: int | None = None
    stacks_file: int | None = None
    captures: list[int] = field(default_factory=list)
    shown: int = 0
    """How much of the log the user has seen."""
    imported: Imported | None = None
    earlier_cell: str = ""
    """The one whose tests its process has run."""
    is_passed_on: bool = False
    """Its process lives on, for another cell."""

    stage: Stage = Stage.STARTING
    subject: str = ""
    """The test or file that it is at."""
    phase: Phase | None = None
    since: float = field(default_factory=time.monotonic)
    limit: float = 0
    deadline: float = math.inf
    remind_at: float = math.inf
    ran_on: Place = Place.NONE
    number: int | None = None
    neighbours: set[str] = field(default_factory=set)
    files: dict[str, TestResult] = field(default_factory=dict)
    """Those that failed or skipped as a whole in its collection."""
    abandoned: str = ""
    finished: Finished | None = None
    fixtures: list[SharedFixtureBegan] = field(default_factory=list)
    """The shared ones that it is setting up, the innermost last."""

    findings: list[Finding] = field(default_factory=list)
    """The running test's."""
    sanitizer_failure: str = ""
    starts: list[tuple[float, str]] = field(default_factory=list)
    """When each test began, under a sanitizer."""

    births: list[tuple[BirthMark, str]] = field(default_factory=list)
    shared_births: list[tuple[BirthMark, BirthMark]] = field(default_factory=list)
    threads: Sequence[LeftThread] = ()
    threads_block_exit: bool = False
    kept_memory: MemoryKept | None = None

    doomed: bool = False
    """It is being ended, and nothing that it does from now on counts."""
    killed: bool = False
    blamed: str = ""
    evidence: Future[Evidence] | None = None
    last_output: str = ""

    @property
    def gpu(self) -> Gpu | None:
        """Its first. Workers that share that one share them all."""
        return self.gpus[0] if self.gpus else None

    def enter(self, stage: Stage, subject: str, at: float, limit: float) -> None:
        self.stage, self.subject, self.since, self.remind_at = stage, subject, at, math.inf
        self.set_limit(at, limit)

    def set_limit(self, at: float, limit: float) -> None:
        self.limit, self.deadline = limit, at + limit if limit else math.inf

    def read_phase(self) -> None:
        if self.stage is Stage.TESTING and self.phase_file is not None and not self.doomed:
            self.phase = TEST_PHASES[os.lseek(self.phase_file, 0, os.SEEK_CUR)]

    def take_link(self) -> Channel:
        """For a process that leaves the round. Whatever goes on in its place connects anew."""
        assert self.link
        link, self.link = self.link, None
        self._close_plugins_files()
        return link

    def note_found(self, reported: Reported) -> None:
        self.findings += reported.findings
        self.sanitizer_failure = self.sanitizer_failure or reported.failure

    def output(self) -> str:
        """What the running test has printed, or else the process."""
        captured = (
            "".join(map(read_text, self.captures)) if self.stage in (Stage.TESTING, Stage.COLLECTING) else ""
        )
        return safe_text(
            captured if self.captures and self.stage is Stage.TESTING else captured + read_text(self.log_file)
        )

    def dumped_stacks(self) -> str:
        return "" if self.stacks_file is None else read_text(self.stacks_file)

    def last_kernel(self) -> str:
        try:
            with self.kernel_file.open(errors="replace") as file:
                launched_ago = time.time() - os.fstat(file.fileno()).st_mtime
                kernel = file.readline().strip()
        except FileNotFoundError:
            return ""
        earlier = launched_ago > time.monotonic() - self.since + 0.02  # file times lag by a clock tick
        return f"{kernel} (launched before this test)" if earlier and self.stage is Stage.TESTING else kernel

    def spare_the_disk(self) -> None:
        for file in (self.log_file, *self.captures):
            drop_middle(file)

    def _close_plugins_files(self) -> None:
        for file in (self.phase_file, self.stacks_file, *self.captures):
            if file is not None:
                os.close(file)
        self.phase_file, self.stacks_file, self.captures = None, None, []

    def close(self) -> None:
        for channel in filter(None, (self.link, self.stub)):
            channel.close()
        os.close(self.log_file)
        self._close_plugins_files()
        self.log.unlink()
        self.kernel_file.unlink(missing_ok=True)
        if reports := self.simulator_reports or (self.finding_log and self.finding_log.path.parent):
            shutil.rmtree(reports, ignore_errors=True)
