"""For `gfxmatrix audit`: run the tests that the suite's own marks and decorators would skip."""

import copy
import inspect
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks

from gfxmatrix.contract.skip_reasons import wish_in
from gfxmatrix.contract.variables import LIFTED_SKIP
from gfxmatrix.plugin.gates import is_ordinary, with_gates_opened

_SKIPPED, _WHY = "__unittest_skip__", "__unittest_skip_why__"
_CLASS_REASON = "_gfxmatrix_lifted_skip"
_NOTHING_TO_RUN = "got empty parameter set"


class OwnSkips:
    """Each test that runs in spite of a skip has that skip's reason as a property."""

    def __init__(self, part_of_reason: str) -> None:
        self._part_of_reason = part_of_reason.casefold()
        self._running: pytest.Item | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Module | pytest.Class, name: str, obj: Any) -> None:
        if (
            inspect.isfunction(obj)
            and isinstance(collector, pytest.Module)
            and collector.funcnamefilter(name)
        ):
            self._open(collector.obj, name)
        elif inspect.isclass(obj):
            # Before pytest sees the class, or it would leave out its setUpClass.
            if inspect.getattr_static(obj, _SKIPPED, False) and self._is_wanted(
                why := getattr(obj, _WHY, "")
            ):
                setattr(obj, _SKIPPED, False)
                setattr(obj, _CLASS_REASON, str(why))
            for method in dir(obj):
                if method.startswith("test") or collector.funcnamefilter(method):
                    self._open(obj, method)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: Sequence[pytest.Item]) -> None:
        for item in items:
            if (reason := getattr(getattr(item, "cls", None), _CLASS_REASON, None)) is not None:
                item.user_properties.append((LIFTED_SKIP, reason))
            self._lift_marks(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._running = item
        return (yield)

    def _is_wanted(self, reason: object) -> bool:
        """A test that lacks GPUs is given them instead. Without, it would show nothing of its skip."""
        return self._part_of_reason in str(reason).casefold() and not wish_in(str(reason), shown=1)

    def _open(self, owner: object, name: str) -> None:
        if not is_ordinary(test := inspect.getattr_static(owner, name, None)):
            return
        opened = with_gates_opened(test, self._lifts)
        is_flagged = getattr(opened, _SKIPPED, False) and hasattr(opened, "__wrapped__")
        if is_flagged and self._is_wanted(getattr(opened, _WHY, "")):
            setattr(opened, _SKIPPED, False)  # Its gate, where it stays shut, skips it as well.
        if opened is not test:
            setattr(owner, name, opened)

    def _lifts(self, reason: str) -> bool:
        if not (self._running and self._is_wanted(reason)):
            return False
        self._running.user_properties.append((LIFTED_SKIP, reason))
        return True

    def _lift_marks(self, item: pytest.Item) -> None:
        """They are hidden from this item alone, since a class's or a module's belong to others too."""
        lifted, all_marks = set(), item.iter_markers
        for mark in (*all_marks("skipif"), *all_marks("skip")):
            reason = _reason_of(mark, item)
            if reason is not None and self._is_wanted(reason) and not reason.startswith(_NOTHING_TO_RUN):
                lifted.add(id(mark))
                item.user_properties.append((LIFTED_SKIP, reason))

        def other_marks(name: str | None = None) -> Iterator[pytest.Mark]:
            return (mark for mark in all_marks(name) if id(mark) not in lifted)

        if lifted:
            item.iter_markers = other_marks  # type: ignore[method-assign]


def _reason_of(mark: pytest.Mark, item: pytest.Item) -> str | None:
    """None unless the mark skips the item. One that is malformed is left for pytest to report."""
    alone: Any = copy.copy(item)
    alone.iter_markers = lambda name: [mark] if name == mark.name else []
    try:
        skip = evaluate_skip_marks(alone)
    except (pytest.fail.Exception, TypeError):
        return None
    return str(skip.reason) if skip else None
