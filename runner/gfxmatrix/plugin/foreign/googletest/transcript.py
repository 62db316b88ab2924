"""A batch's output, divided among its cases. The binary runs ahead of its reader."""

import re
from collections import deque
from collections.abc import Callable, Iterable

from gfxmatrix.plugin.foreign.program import Excerpt

_MARK = re.compile(r"\[(?:( RUN      )|       OK |  FAILED  |  SKIPPED )\] ([^\s,]+)")
_OUR_FILTER = "Note: Google Test filter = "


class Transcript:
    def __init__(self, read: Callable[[str], None]) -> None:
        """`read` is shown every line."""
        self.said = Excerpt()
        """Since the last point at which a case is known to have begun or ended."""
        self._read = read
        self._ahead: deque[str] = deque()
        self._is_shown = True
        self._is_announced = False

    def add(self, lines: Iterable[str]) -> None:
        self._ahead.extend(line for line in lines if not line.startswith(_OUR_FILTER))

    def take_all(self, case: str) -> list[str]:
        """For a case that has not ended, so that nothing can be a later one's."""
        self.show_unplaced()
        lines = list(self._ahead)
        while self._ahead:
            _show(self._until_mark(case, None)[0])
        return lines

    def take_rest(self, case: str, following: str | None) -> bool:
        """For a case that has ended. False if no mark showed where its output stops."""
        lines, is_marked = self._until_mark(case, following)
        if is_marked or self._is_announced:
            _show(lines)
        elif lines:
            self._is_shown = False
        return is_marked

    def show_unplaced(self) -> None:
        """Under a quiet listener, lines wait for a case that may need them: one that fails or still runs."""
        if not self._is_shown:
            _show([str(self.said)])
            self._is_shown = True

    def turn_page(self) -> None:
        self.said, self._is_shown = Excerpt(), True

    def _until_mark(self, case: str, following: str | None) -> tuple[list[str], bool]:
        lines: list[str] = []
        while self._ahead:
            mark = _MARK.search(self._ahead[0])
            if mark and mark[1] and mark[2] == following:
                return lines, True
            lines.append(self._ahead.popleft())
            self._read(lines[-1])
            if not mark:
                self.said.add(lines[-1])
            elif mark[2] == case and mark[1]:
                self.turn_page()
                self._is_announced = True
            elif mark[2] == case:
                return lines, True
        return lines, False


def _show(lines: list[str]) -> None:
    """In the test's own output, so that it is there if the case hangs."""
    if lines:
        print("\n".join(lines), flush=True)
