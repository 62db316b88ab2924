"""One process of a GoogleTest binary that runs many cases, followed through its stream of events."""

import select
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.plugin.findings import Tracker
from gfxmatrix.plugin.foreign.googletest.cases import Case
from gfxmatrix.plugin.foreign.googletest.flags import ALSO_DISABLED, Flags
from gfxmatrix.plugin.foreign.googletest.parts import Meanings, Part
from gfxmatrix.plugin.foreign.googletest.stream import Stream
from gfxmatrix.plugin.foreign.googletest.transcript import Transcript
from gfxmatrix.plugin.foreign.program import POLL_SECONDS, Program
from gfxmatrix.plugin.substitutes import Follower

_GLOBAL_SET_UP = "the global set-up"
_MOST_PARTS = 50
_REST_SECONDS = 0.02  # Waking for each event would cost more than a small case does.
_Event = dict[str, str]


class Batch:
    def __init__(
        self,
        flags: Flags,
        cases: Sequence[Case],
        case_filter: str | None,
        meanings: Meanings,
        stream: Stream,
        tracker: Tracker | None,
    ) -> None:
        """`cases` are in the binary's own order."""
        self.waiting = deque(case.name for case in cases)
        self.parts: list[Part] = []
        """Of the current case."""
        self.outside: dict[str, list[Part]] = {}
        """Those of no case, by the set-up or tear-down that reported them."""
        self.finished: str | None = None
        """The last case that ended."""
        self.suite: str | None = None
        """The last test suite that began."""
        self.stranger: str | None = None
        """A case that began though it was not asked for."""
        self.is_overtaken = False
        """Another case began in place of the current one."""
        self.is_complete = False
        self.has_passed = False
        """As GoogleTest has it, whatever main() returns."""
        self.transcript = Transcript(meanings.read)
        self._asked = set(self.waiting)
        self._case = ""
        self._stage: str | None = _GLOBAL_SET_UP  # None within a case.
        self._phase = Phase.SETUP
        self._stream = stream
        self._folder = tempfile.TemporaryDirectory(prefix="gfxmatrix-gtest-")
        arguments = [f"--gtest_stream_result_to=127.0.0.1:{stream.port}"]
        arguments += [ALSO_DISABLED] if any(case.disabled for case in cases) else []
        invocation = flags.start(Path(self._folder.name), case_filter, *arguments)
        self.program = Program(invocation.extended(**Follower.variables(stream.port)))
        self.follower = Follower()
        self._tracker = tracker
        if tracker:
            tracker.follow()

    @property
    def set_up_parts(self) -> list[Part]:
        """What may have kept the current case from running."""
        stages = (_GLOBAL_SET_UP, _set_up_of(self._case.partition(".")[0]))
        return [part for stage in stages for part in self.outside.get(stage, ())]

    def has_passed_ahead(self, case: str) -> bool:
        """Whether it is next but not last, and has passed already with nothing reported on the way."""
        if len(self.waiting) < 2 or self.waiting[0] != case or self.outside:
            return False
        suite, started = self.suite, None
        for line in self._stream.ahead():
            event, _, fields = line.partition(b"&")
            name = fields.removeprefix(b"name=").decode(errors="replace")
            if event == b"event=TestCaseStart":
                suite = name
            elif event == b"event=TestStart":
                started = f"{suite}.{name}"
            elif event in (b"event=TestEnd", b"event=TestPartResult"):
                return started == case and fields.startswith(b"passed=1")
        return False

    def begin(self, *, patient: bool) -> bool:
        """Whether the next case began. Unless `patient`, the answer is no once another one does."""
        self._case, self.is_overtaken = self.waiting.popleft(), False
        while event := self._next_event():
            if event["event"] == "TestStart":
                name = f"{self.suite}.{event['name']}"
                if name == self._case:
                    self.parts = []
                    return True
                if not patient:
                    self.is_overtaken = True
                    if name in self._asked:
                        self._stream.put_back(f"event=TestStart&name={event['name']}")
                    return False
        return False

    def finish(self) -> bool | None:
        """Whether the case passed; None if its process ended first."""
        while (event := self._next_event()) and event["event"] != "TestEnd":
            pass
        self.follower.catch_up()
        if not event:
            return None
        self.finished, passed = self._case, event["passed"] == "1"
        following = self.waiting[0] if self.waiting else None
        is_placed = self.transcript.take_rest(self._case, following)
        if not is_placed:
            self.transcript.add(self.program.ready_lines())
            is_placed = self.transcript.take_rest(self._case, following)
        if not passed:
            self.transcript.show_unplaced()
        if is_placed or not self._stream:
            self.transcript.turn_page()
        return passed

    def await_exit(self, seconds: float, *, patient: bool) -> None:
        """TimeoutError if none comes. Unless `patient`, it returns as soon as a stranger begins."""
        deadline = time.monotonic() + seconds
        while self._next_event(deadline) and (patient or not self.stranger):
            pass

    def close(self) -> None:
        self.program.kill()
        self.follower.close()
        if self._tracker:
            self._tracker.leave(is_over=self.is_complete)
        self._stream.close()
        self._folder.cleanup()

    def _next_event(self, deadline: float | None = None) -> _Event | None:
        """None once the process has ended."""
        while self._stream or self._await_lines(deadline):
            line = self._stream.take()
            if not line.startswith("event="):
                self.follower.hear(line)
                if self._tracker:
                    self._tracker.hear(line, self._phase)
                continue
            event = {key: value for key, _, value in (field.partition("=") for field in line.split("&"))}
            self._note(event)
            return event
        return None

    def _await_lines(self, deadline: float | None) -> bool:
        self.follower.catch_up()
        while True:
            # In this order, the output is no newer than the events.
            has_ended = self.program.has_ended()
            lines = self.program.ready_lines()
            self._stream.receive()
            self.transcript.add(lines)
            is_about_to_begin = (
                self._stage and self._stream
            )  # Its output belongs to the call, not the set-up.
            if not (self._stream.ends_ahead or is_about_to_begin):
                for line in self.transcript.take_all(self._case):
                    self.follower.hear(line)
            if self._stream or has_ended:
                return bool(self._stream)
            if deadline and time.monotonic() > deadline:
                raise TimeoutError
            if not lines:
                time.sleep(_REST_SECONDS)
                files = [each.fileno() for each in self.program.pipes] + self._stream.files
                select.select(files, [], [], POLL_SECONDS)

    def _note(self, event: _Event) -> None:
        match event["event"]:
            case "TestPartResult" if not event["message"].startswith("Succeeded"):
                parts = self.outside.setdefault(self._stage, []) if self._stage else self.parts
                parts[_MOST_PARTS:] = [Part.from_event(event)]
            case "TestCaseStart":
                self.suite, self._stage = event["name"], _set_up_of(event["name"])
                self._phase = Phase.SETUP
            case "TestStart":
                self._stage, self._phase = None, Phase.CALL
                if (name := f"{self.suite}.{event['name']}") not in self._asked:
                    self.stranger = name
            case "TestEnd":
                self._stage, self._phase = f"the tear-down of {self.suite}", Phase.TEARDOWN
            case "TestCaseEnd":
                self._stage = "the global tear-down"
            case "TestProgramEnd":
                self.is_complete, self.has_passed = True, event["passed"] == "1"


def _set_up_of(suite: str) -> str:
    return f"the set-up of {suite}"
