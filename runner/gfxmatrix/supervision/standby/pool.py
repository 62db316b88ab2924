"""The standbys of one run. Each lives while a cell may want it, and on a GPU only while that is leased."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable

from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.supervision.standby.process import Role, Standby, tie_to_cell

_MOST_IDLE_FAMILIES = 4
_SECONDS_BETWEEN_LEASES = 2.0
"""A cell takes the GPU from the one before it at once, unless another run comes between."""


class Standbys:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._standbys: list[Standby] = []
        self._families: dict[str, dict[str, Hashable]] = {}
        """By cell and suite, until the cell is over."""
        self._lines: dict[Hashable, set[str]] = {}
        self._begun: set[str] = set()
        self._leased: dict[str, Collection[Gpu]] = {}
        self._first_imports: dict[Hashable, threading.Event] = {}
        self._said: set[str] = set()

    def expect(self, matrix: Matrix, plans: Iterable[CellPlan]) -> None:
        for plan in plans:
            self._lines.setdefault(_line(plan), set()).add(plan.cell.name)
            self._families[plan.cell.name] = {
                suite: (
                    suite,
                    _line(plan),
                    *plan.targets,
                    frozenset(matrix.variables(plan.cell, {**plan.facts, "suite": suite}).items()),
                )
                for suite in matrix.suites
            }

    def family_of(self, cell: str, suite: str) -> Hashable | None:
        """None outside a run. From now on the cell counts as begun."""
        with self._lock:
            self._begun.add(cell)
            return self._families.get(cell, {}).get(suite)

    def relatives(self, cell: str, family: Hashable, *, waiting: bool = False) -> int:
        """The other cells of the family that are not over; with `waiting`, that have not begun."""
        with self._lock:
            others = self._families.keys() - {cell} - (self._begun if waiting else set())
            return sum(family in self._families[each].values() for each in others)

    def has_strangers(self, plan: CellPlan, family: Hashable) -> bool:
        """Whether a cell of the same toolchain and arch is of another family."""
        with self._lock:
            cells = self._lines[_line(plan)] & self._families.keys()
            return any(family not in self._families[each].values() for each in cells)

    def first_import(self, command: Hashable) -> tuple[threading.Event, bool]:
        """What is set when it is over, and whether it is the caller's to make."""
        with self._lock:
            is_first = command not in self._first_imports
            return self._first_imports.setdefault(command, threading.Event()), is_first

    def is_news(self, text: str) -> bool:
        with self._lock:
            is_new = text not in self._said
            self._said.add(text)
            return is_new

    def add(self, standby: Standby) -> None:
        with self._lock:
            self._standbys.append(standby)

    def of(self, command: Hashable) -> list[Standby]:
        with self._lock:
            return [each for each in self._standbys if each.command == command]

    def take(self, suits: Callable[[Standby], bool]) -> Standby | None:
        """The best, and of those the latest. A template stays, for others too."""
        with self._lock:
            found = min(
                filter(suits, reversed(self._standbys)), key=lambda each: each.role.value, default=None
            )
            if found and found.role is not Role.TEMPLATE:
                self._standbys.remove(found)
            return found

    def note_lease(self, cell: str, gpus: Collection[Gpu]) -> None:
        """`gpus` are all that the cell now holds."""
        with self._lock:
            self._leased[cell] = gpus
            own = self._families.get(cell, {}).values()
            is_occupied = any(each.gpus for each in self._standbys)
        self._close(lambda each: each.family not in own and not set(each.gpus).isdisjoint(gpus))
        if is_occupied and not gpus:
            timer = threading.Timer(_SECONDS_BETWEEN_LEASES, self._close, [self._is_unleased])
            timer.daemon = True
            timer.start()

    def leave(self, cell: str) -> None:
        with self._lock:
            self._families.pop(cell, None)
            running = {family for name in self._begun for family in self._families.get(name, {}).values()}
            waiting = {
                family
                for name in self._families.keys() - self._begun
                for family in self._families[name].values()
            }
            idle = list(
                dict.fromkeys(each.family for each in self._standbys if each.family in waiting - running)
            )
            waiting -= set(idle[:-_MOST_IDLE_FAMILIES])

            def is_unwanted(standby: Standby) -> bool:
                if standby.cell == cell and tie_to_cell(standby.imported.ties):
                    return True
                is_own_place = standby.cell == cell and standby.role is not Role.TEMPLATE
                return standby.family not in (waiting if is_own_place else running | waiting)

            unwanted = set(filter(is_unwanted, self._standbys))
        self._close(unwanted.__contains__)

    def close(self) -> None:
        self._close(lambda _: True)

    def _is_unleased(self, standby: Standby) -> bool:
        return not set(standby.gpus) <= {gpu for gpus in self._leased.values() for gpu in gpus}

    def _close(self, is_unwanted: Callable[[Standby], bool]) -> None:
        with self._lock:
            unwanted = list(filter(is_unwanted, self._standbys))
            self._standbys = [each for each in self._standbys if each not in unwanted]
        for standby in reversed(unwanted):  # A later one may be a fork of an earlier.
            standby.close()


def _line(plan: CellPlan) -> Hashable:
    return plan.cell.toolchain, plan.cell.arch, plan.ran_on
