"""Run one built cell's suites, on its GPUs if it has any."""

import itertools
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from gfxmatrix.backends.device import sanitizer_program
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.sharing import Sharing
from gfxmatrix.devices.health import check_gpu
from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.rules import deciding_rule
from gfxmatrix.processes.child import Child
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.model import GpuRecord, Problem
from gfxmatrix.results.owed import Requirement
from gfxmatrix.supervision.cell_setup import CellSetup
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.gpu_counts import GpuCounts
from gfxmatrix.supervision.launchers import LAUNCHERS, Launcher, LaunchSpec, SpawnOrder, StartFailed
from gfxmatrix.supervision.leases import Leases
from gfxmatrix.supervision.ledger import Ledger
from gfxmatrix.supervision.outputs import SuiteOutputs, own_temporary_folder
from gfxmatrix.supervision.round.admission import HostMemory
from gfxmatrix.supervision.round.context import Limits, SuiteContext
from gfxmatrix.supervision.round_loop import RoundLoop
from gfxmatrix.supervision.sanitizer import SuiteSanitizer
from gfxmatrix.supervision.standby.pool import Standbys
from gfxmatrix.supervision.standby.suite_imports import SuiteImports
from gfxmatrix.supervision.under_compute_sanitizer import UnderComputeSanitizer

_LEAST_TIME_TO_START = 60.0


@dataclass(frozen=True, kw_only=True)
class Shared:
    """What the cells of a run have in common."""

    control: RunControl
    observer: Observer
    pool: DevicePool
    host_memory: HostMemory
    has_company: bool = False
    """Whether more than one cell runs tests."""
    turns: dict[str, threading.Lock] = field(default_factory=dict)
    """For each suite that only one cell may run at a time."""
    standbys: Standbys = field(default_factory=Standbys)


class SuiteSequence:
    def __init__(
        self,
        setup: CellSetup,
        journal: Journal,
        shared: Shared,
        *,
        workers: int | None,
        gpus: int,
        keep_log: Callable[[str], None],
    ) -> None:
        """With no number of `workers` there is one for each GPU, of which the cell takes up to `gpus`."""
        self.ledgers: list[Ledger] = []
        self.outputs: list[SuiteOutputs] = []
        self.ran_out_of_time = False
        self._setup = setup
        self._plan = setup.built.plan
        self._journal = journal
        self._shared = shared
        # compute-sanitizer has one log for all its processes, and a finding could be any worker's.
        self._workers = 1 if setup.uses_compute_sanitizer else workers
        self._gpus = 1 if setup.uses_compute_sanitizer else gpus
        self._keep_log = keep_log
        self._worker_numbers = itertools.count()
        self._leases = None
        if gpus:
            on_change = partial(shared.standbys.note_lease, self._plan.cell.name)
            self._leases = Leases(
                self._plan, shared.pool, self._check, shared.control, shared.observer, on_change
            )

    def suites(self) -> list[str]:
        """All of the tier's, but for those that a rule excludes from this cell."""
        matrix = self._setup.matrix
        rules = {
            name: deciding_rule(matrix.rules, self._setup.facts(name), ("test",))
            for name in matrix.suites_of(self._setup.tier)
        }
        return [name for name, rule in rules.items() if not rule or rule.action != "exclude"]

    def run(self, suites: list[str]) -> None:
        control = self._shared.control
        try:
            self._preload_before_leasing(suites)
            workers = self._worker_count(self._gpu_counts(suites[0]).usual if suites else 1)
            started = time.monotonic()
            self._journal.describe(
                started=time.time(), workers=min(workers, 1), sanitized=self._plan.sanitizers
            )
            limits = self._limits(started)
            for suite in suites:
                with self._turn_at(suite):
                    if not control.stop.is_set() and time.monotonic() < limits.cell_deadline:
                        self._run_suite(suite, limits, started)
            self.ran_out_of_time = time.monotonic() > limits.cell_deadline and (
                len(self.ledgers) < len(suites)
                or any(each.pending or each.collected is None for each in self.ledgers)
            )
            self._report_unmet_paths(suites)
            for problem in control.unmatched_entries.settled(self._setup.matrix, self._plan.cell.name):
                self._report(problem)
        finally:
            self._shared.standbys.leave(self._plan.cell.name)
            if self._leases:
                self._leases.release()
                self._journal.describe(
                    gpus=tuple(map(gpu_record, self._leases.used)), holds=tuple(self._leases.holds)
                )
                if not self._leases.used:
                    self._journal.describe(
                        ran_on=Place.NONE, note=f"it never had a {self._plan.cell.arch.name} GPU"
                    )

    def _preload_before_leasing(self, suites: list[str]) -> None:
        """That import needs no GPU. If it fails, its suite will say so."""
        is_forked = self._leases and not self._setup.uses_compute_sanitizer
        if is_forked and (spec := next((s for s in map(self._setup.launch_spec, suites) if s.preload), None)):
            with LAUNCHERS.lease(spec) as launcher, suppress(StartFailed):
                self._start_parent(launcher, self._limits(time.monotonic()))

    @contextmanager
    def _turn_at(self, suite: str) -> Iterator[None]:
        """Its holder heeds the order to stop, so the wait does too."""
        turn = threading.Lock()
        if self._setup.matrix.suites[suite].one_cell_at_a_time:
            turn = self._shared.turns.setdefault(suite, turn)
        if not turn.acquire(blocking=False):
            if self._leases:
                self._leases.give_back()  # Its holder may be waiting for them.
            turn.acquire()
        try:
            yield
        finally:
            turn.release()

    def _gpu_counts(self, suite: str) -> GpuCounts:
        matrix, options = self._setup.matrix, self._setup.options
        return GpuCounts(
            suite,
            matrix.suites[suite].gpus,
            self._plan.backend.gpu_supply(self._plan.gpus),
            is_required=Requirement.DEVICE in options.require or matrix.fallbacks == (Fallback.FAIL,),
        )

    def _report_unmet_paths(self, suites: list[str]) -> None:
        matrix, control = self._setup.matrix, self._shared.control
        if control.stop.is_set() or any(each.collected is None for each in self.ledgers):
            return  # what was not collected may hold them
        excluded = {
            name: matrix.suites[name] for name in matrix.suites_of(self._setup.tier) if name not in suites
        }
        for problem in control.asked_paths.unmet_after(self._plan.cell.name, excluded, matrix.root):
            self._report(problem)

    def _report(self, problem: Problem) -> None:
        self._journal.add_problem(problem)
        self._shared.observer.problem_found(self._plan.cell.name, problem)

    def _worker_count(self, gpus_each: int) -> int:
        if not self._leases:
            return self._workers or 1
        has_gpu = self._leases.acquire(self._gpus, gpus_each, self._report_dead)
        return (self._workers or len(self._leases.groups)) if has_gpu else 0

    def _report_dead(self, gpu: Gpu, reason: str) -> None:
        self._report(Problem(kind=ProblemKind.DEVICE_LOST, where=gpu.id, message=reason))

    def _limits(self, started: float) -> Limits:
        run = self._setup.matrix.run
        if self._setup.arguments.debugging:
            return Limits(
                start=0, collect=0, exit=0, test=None, cell=0, cell_deadline=math.inf, debugging=True
            )
        return Limits(
            start=max(run.collect_timeout, _LEAST_TIME_TO_START),
            collect=run.collect_timeout,
            exit=self._setup.exit_timeout,
            test=self._setup.timeout,
            cell=run.cell_timeout or 0,
            cell_deadline=started + (run.cell_timeout or math.inf),
            debugging=False,
        )

    def _run_suite(self, suite: str, limits: Limits, started: float) -> None:
        setup, shared, options = self._setup, self._shared, self._setup.options
        retries = setup.matrix.run.retries if options.retries is None else options.retries
        passes = options.repeat * max(len(self._plan.sanitizers), 1)
        ledger = Ledger(
            suite,
            self._journal,
            shared.control,
            shared.observer,
            gpus=self._gpu_counts(suite),
            choose=options.choose,
            retries=retries,
            repeat=passes,
        )
        self.ledgers.append(ledger)
        spec = setup.launch_spec(suite)
        self.outputs.append(SuiteOutputs(suite, spec))
        imports = None
        with (
            self._starting(spec, limits) as (prepare, spawn),
            setup.process_variables(suite) as variables,
            own_temporary_folder(
                spec, is_needed=shared.has_company, is_lent=lambda: bool(imports and imports.has_lent)
            ) as temporary,
        ):
            imports = self._imports(ledger, spec, spawn, limits)
            context = SuiteContext(
                ledger=ledger,
                control=shared.control,
                observer=shared.observer,
                limits=limits,
                spawn=spawn,
                imports=imports,
                argv=setup.suite(suite).pytest_command(),
                cwd=setup.matrix.root,
                temporary_folder=setup.matrix.root
                / (dict(spec.variables).get("TMPDIR") or tempfile.gettempdir()),
                env=variables | temporary,
                place=self._plan.ran_on,
                arch=self._plan.cell.arch,
                sanitizer=SuiteSanitizer(setup, ledger) if self._plan.sanitizers else None,
                leases=self._leases,
                masks=self._plan.backend.masks,
                host_memory=shared.host_memory,
                worker_numbers=self._worker_numbers,
                cell_started=started,
                suite_chooses_workers=setup.suite_chooses_workers,
                cpus=setup.threads or 1,
                has_company=shared.has_company,
                outputs=self.outputs[-1],
                show_output=setup.arguments.show_output,
                keep_log=self._keep_log,
            )
            try:
                RoundLoop(context, self._worker_count, prepare).run(passes)
            except StartFailed as failed:
                if not shared.control.stop.is_set():
                    ledger.problem(
                        ProblemKind.COLLECTION_HANG if failed.hung else ProblemKind.PYTEST,
                        suite,
                        str(failed),
                        failed.output,
                    )
                    ledger.give_up(str(failed))
        for where, shortfall in ledger.gpus.shortfalls():
            ledger.problem(ProblemKind.TOO_FEW_GPUS, where, shortfall)

    def _imports(
        self, ledger: Ledger, spec: LaunchSpec, spawn: Callable[[SpawnOrder], Child], limits: Limits
    ) -> SuiteImports | None:
        plan, shared, settings = self._plan, self._shared, self._setup.matrix.suites[ledger.suite]
        family = shared.standbys.family_of(plan.cell.name, ledger.suite)
        # The simulator and the sanitizers are told at a process's start where to report.
        is_watched = plan.ran_on is Place.SIMULATOR or plan.sanitizers
        is_unusual = limits.debugging or self._setup.options.try_own_skips is not None
        if (
            family is None
            or is_watched
            or is_unusual
            or settings.kind.is_foreign
            or settings.share is Sharing.NOTHING
        ):
            return None
        return SuiteImports(
            pool=shared.standbys,
            family=family,
            sharing=settings.share,
            plan=plan,
            ledger=ledger,
            spec=spec,
            spawn=spawn,
            has_idle_cpu=(self._setup.threads or 1) > 1,
            must_stop=lambda: shared.control.stop.is_set() or time.monotonic() > limits.cell_deadline,
            notice=partial(shared.observer.notice, plan.cell.name),
        )

    @contextmanager
    def _starting(
        self, spec: LaunchSpec, limits: Limits
    ) -> Iterator[tuple[Callable[[], None], Callable[[SpawnOrder], Child]]]:
        """What comes before each round, and what starts its processes."""
        if self._setup.uses_compute_sanitizer:
            program, stop = sanitizer_program(self._plan.installed), self._shared.control.stop
            with closing(UnderComputeSanitizer(program, spec, limits, stop)) as watched:
                yield watched.close, watched.spawn
            return
        with LAUNCHERS.lease(spec) as launcher:
            spawn = spec.spawn_in_terminal if limits.debugging else launcher.spawn
            yield partial(self._start_parent, launcher, limits), spawn

    def _start_parent(self, launcher: Launcher, limits: Limits) -> None:
        if limits.debugging:
            return
        launcher.ensure_started(limits.start, self._shared.control.stop)
        if launcher.hazard and not launcher.warned:
            launcher.warned = True
            warning = f"[run] preload {launcher.hazard}, so forking is unsafe; using fresh interpreters"
            self._shared.observer.notice(self._plan.cell.name, warning)

    def _check(self, gpu: Gpu) -> str | None:
        spec = self._setup.launch_spec(None)
        command = self._setup.matrix.run.device_check
        # A container inherits no variables, so under a prefix the mask travels as arguments.
        mask = [f"{name}={value}" for name, value in gpu.mask.items() if value is not None]
        python = spec.python_command()
        if spec.prefix:
            python[-1:-1] = mask
        return check_gpu(
            gpu,
            python=python,
            env={**os.environ, **dict(spec.variables)},
            command=[*python[:-1], *command] if command else (),
            cancel=self._shared.control.stop,
            cwd=spec.cwd,
        )


def gpu_record(gpu: Gpu) -> GpuRecord:
    return GpuRecord(id=gpu.id, arch=gpu.arch.name, name=gpu.name, memory=gpu.memory, driver=gpu.driver)
