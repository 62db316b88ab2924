"""For one suite in one cell: where each pytest comes from, and which processes are to stand by."""

import os
import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from pathlib import Path

from gfxmatrix.contract import events
from gfxmatrix.contract.decisions import NO_NEEDS
from gfxmatrix.contract.sharing import Sharing, Terms, Ties
from gfxmatrix.contract.variables import KERNEL_VARIABLE, PROCESS_VARIABLE, SOCKET_VARIABLE
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.processes.channel import listen
from gfxmatrix.processes.child import Child
from gfxmatrix.supervision.launchers import LaunchSpec, SpawnOrder, scratch_path
from gfxmatrix.supervision.leases import Group
from gfxmatrix.supervision.ledger import Ledger
from gfxmatrix.supervision.round.worker import Worker
from gfxmatrix.supervision.standby.pool import Standbys
from gfxmatrix.supervision.standby.process import Role, Standby, tie_to_cell
from gfxmatrix.supervision.standby.spare import bring_up

_WORTH_A_TEMPLATE = 0.5
_WORTH_A_SPARE = 1.0
_WORTH_A_WORD = 3.0
"""Each in seconds of importing."""
_TICK = 0.05


class SuiteImports:
    def __init__(
        self,
        *,
        pool: Standbys,
        family: Hashable,
        sharing: Sharing,
        plan: CellPlan,
        ledger: Ledger,
        spec: LaunchSpec,
        spawn: Callable[[SpawnOrder], Child],
        has_idle_cpu: bool,
        must_stop: Callable[[], bool],
        notice: Callable[[str], None],
    ) -> None:
        self.has_lent = False
        """Whether a process that began in this cell may serve another."""
        self._pool = pool
        self._family = family
        self._sharing = sharing
        self._plan = plan
        self._cell = plan.cell.name
        self._ledger = ledger
        self._spec = spec
        self._spawn = spawn
        self._has_idle_cpu = has_idle_cpu
        self._must_stop = must_stop
        self._notice = notice
        self._command: Hashable | None = None
        """None for a round that shares nothing."""
        self._is_first_round = True
        self._uses_xdist = False
        self._awaited: threading.Event | None = None

    def start(self, order: SpawnOrder, gpus: Group, workers: int) -> tuple[Child, Standby | None]:
        """A round's pytest, and the standby that it comes from."""
        ledger, is_first_round = self._ledger, self._is_first_round
        self._is_first_round = False
        # A retry or a repeat is to show what a new process does.
        if workers > 1 or self._uses_xdist or ledger.alone or ledger.passes_made:
            self._command = None
            return self._spawn(order), None
        left_out = frozenset(ledger.broken_files)
        self._command = self._family, self._spec, tuple(order.argv), left_out, ledger.gpus.now
        if is_first_round and not gpus:
            self._await_first_import()
        return self._take(order, gpus, tuple(Role) if is_first_round else (Role.SPARE, Role.TEMPLATE))

    def note_xdist(self) -> None:
        """The suite's own arguments ask for it. Its workers come from `preload` alone."""
        self._uses_xdist = True
        self.end_first_import()

    def end_first_import(self) -> None:
        if self._awaited:
            self._awaited.set()

    def terms(self, worker: Worker) -> Terms | None:
        if self._command is None or worker.stub:
            return None
        # On a GPU, a child that is given an old kernel file only loses the evidence of its last kernel.
        unwatched = {SOCKET_VARIABLE, PROCESS_VARIABLE, *([] if worker.substitute else [KERNEL_VARIABLE])}
        return Terms(
            sorted(worker.order.env.keys() - unwatched), str(worker.log), self._sharing is Sharing.PROCESS
        )

    def keep_template(self, worker: Worker, imported: events.Imported) -> Child | None:
        """If that is worth it, the worker's process stays as it is now. Returns its fork, which goes on."""
        ties, is_whole = imported.ties, imported.tests is not None
        is_wanted = bool(self._pool.relatives(self._cell, self._family)) and not tie_to_cell(ties)
        may_be_replaced = imported.seconds >= _WORTH_A_TEMPLATE and imported.tests not in (0, 1)
        fork = None
        if (is_wanted or may_be_replaced) and not (ties.no_copy or KERNEL_VARIABLE in ties.read):
            template = self._standby(Role.TEMPLATE, worker, imported)
            fork = template.start(worker.order)
            self._pool.add(template)
        if is_whole:
            worker.imported = imported
            self._explain(imported)
        if is_whole or ties.no_copy or tie_to_cell(ties):
            self.end_first_import()
        return fork

    def prepare_spare(self, worker: Worker, orders: events.Orders) -> None:
        """For a worker that has collected, if its successor would have to import again."""
        imported, ledger = worker.imported, self._ledger
        if not (imported and orders.sharing and imported.ties.no_copy and self._has_idle_cpu):
            return
        ties, order = imported.ties, worker.order
        has_successor = len(ledger.due) > 1 or (
            self._sharing is Sharing.IMPORTS and not tie_to_cell(ties) and self._is_awaited()
        )
        needs_room = any(each.needs != NO_NEEDS for each in ledger.decisions.values())
        is_worth_it = has_successor and imported.seconds >= _WORTH_A_SPARE
        if not is_worth_it or needs_room or ties.no_twin or KERNEL_VARIABLE in ties.read:
            return
        spares = (each for each in self._pool.of(self._command) if each.role is Role.SPARE)
        if any(self._suits(each, order, worker.gpus) for each in spares):
            return
        address, log = str(scratch_path("spare")), scratch_path("log")
        listener = listen(address)
        with Path(os.devnull).open("rb") as nothing, log.open("a+b") as output:
            files = [nothing.fileno(), output.fileno(), output.fileno()]
            order = replace(order, env={**order.env, SOCKET_VARIABLE: address}, files=files)
            child, _ = self._take(order, worker.gpus, roles=(Role.TEMPLATE,))
        spare = self._standby(Role.SPARE, worker, imported, child)
        bring_up(spare, listener, orders._replace(sharing=orders.sharing._replace(log=str(log))))
        self._pool.add(spare)

    def keep_used(self, worker: Worker, ties: Ties) -> bool:
        """Whether the worker, which has run its tests without a failure, stays for another cell."""
        imported = worker.imported
        if not (imported and imported.ties.no_copy and self._is_awaited()):
            return False  # A fork serves as well, and inherits nothing from tests.
        if obstacle := tie_to_cell(ties) or ties.no_heir:
            self._say(imported, obstacle)
            return False
        self._pool.add(self._standby(Role.USED, worker, imported._replace(ties=ties)))
        return True

    def _take(self, order: SpawnOrder, gpus: Group, roles: Collection[Role]) -> tuple[Child, Standby | None]:
        def suits(standby: Standby) -> bool:
            return standby.role in roles and self._suits(standby, order, gpus)

        while not self._must_stop() and (standby := self._pool.take(suits)):
            self._wait_for(standby.is_ready)
            if standby.is_ready.is_set() and suits(standby):
                return standby.start(order), standby
            if standby.role is not Role.TEMPLATE:
                standby.close()
        return self._spawn(order), None

    def _suits(self, standby: Standby, order: SpawnOrder, gpus: Group) -> bool:
        is_gone = standby.is_ready.is_set() and not standby.is_alive
        return standby.suits(self._cell, self._command, order.env, gpus) and not is_gone

    def _standby(
        self, role: Role, worker: Worker, imported: events.Imported, child: Child | None = None
    ) -> Standby:
        """The worker's own process, unless another is given."""
        self.has_lent |= not (worker.earlier_cell or tie_to_cell(imported.ties))
        standby = Standby(
            role=role,
            family=self._family,
            command=self._command,
            cell=self._cell,
            child=child or worker.child,
            link=None,
            variables=worker.order.env,
            gpus=() if role is Role.TEMPLATE else worker.gpus,
            imported=imported,
        )
        if not child:
            standby.arrive(worker.take_link(), imported)
            standby.is_ready.set()
        return standby

    def _await_first_import(self) -> None:
        """A cell that begins beside a relative would import no sooner than that one does."""
        over, is_ours = self._pool.first_import(self._command)
        if is_ours:
            self._awaited = over
        else:
            self._wait_for(over)

    def _wait_for(self, event: threading.Event) -> None:
        while not (event.wait(_TICK) or self._must_stop()):
            pass

    def _is_awaited(self) -> bool:
        return bool(self._pool.relatives(self._cell, self._family, waiting=True))

    def _explain(self, imported: events.Imported) -> None:
        ties = imported.ties
        if changed := next(filter(None, map(Standby.changed_file, self._pool.of(self._command))), ""):
            self._say(imported, f"{changed} has changed since it was imported")
        elif not self._pool.relatives(self._cell, self._family):
            if self._pool.has_strangers(self._plan, self._family):
                self._say(imported, "they differ in their variables or builds")
        elif reason := tie_to_cell(ties) or (ties.no_copy and ties.no_heir):
            self._say(imported, reason)
        elif ties.no_copy and self._sharing is Sharing.IMPORTS:
            advice = f'With share = "process" in [suites.{self._ledger.suite}], one process would serve them'
            self._say(imported, f"{ties.no_copy}. {advice}")

    def _say(self, imported: events.Imported, reason: str) -> None:
        suite = self._ledger.suite
        if imported.seconds >= _WORTH_A_WORD and self._pool.is_news(suite):
            cost = f"{imported.seconds:.0f} s of importing the suite {suite}"
            self._notice(f"the cells do not share {cost}, because {reason}")
