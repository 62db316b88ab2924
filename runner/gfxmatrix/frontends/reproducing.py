"""`gfxmatrix repro` as a person follows it: the differences, each try, and the verdict."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.console import Console
from rich.text import Text

from gfxmatrix.contract.places import Place
from gfxmatrix.errors import ExitCode
from gfxmatrix.frontends.progress import Progress
from gfxmatrix.reporting.text import one_line, seconds
from gfxmatrix.reproduction.differences import Difference
from gfxmatrix.reproduction.failure import Failure
from gfxmatrix.reproduction.narrowing import narrow
from gfxmatrix.reproduction.rerun import Rerun, Try
from gfxmatrix.reproduction.sighting import Observation, Sight, observe, verdict_of
from gfxmatrix.results.model import TestResult
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.supervision.control import Observer
from gfxmatrix.wording import listed, plural

_REPLAYED_UNASKED_SECONDS = 60
_OBSERVATIONS_SHOWN = 20
_SEEN = (Sight.BACK, Sight.OTHERWISE)


@dataclass(frozen=True, kw_only=True)
class Strategy:
    repeat: int
    replay: bool | None
    """None: only if the failure does not come back alone, and the earlier tests are quick."""
    narrow: bool
    after: Sequence[TestResult]


class Reproduction:
    def __init__(self, failure: Failure, rerun: Rerun, command: Sequence[str]) -> None:
        """`command` names the same result again, for the commands that this suggests."""
        self._failure = failure
        self._rerun = rerun
        self._command = command
        self._console = Console(soft_wrap=True)
        self._differences = 0

    def compare(self, given_args: Sequence[str]) -> None:
        result, was = self._failure.result, provenance_of(self._failure.result)
        origin = f", recorded on {was.host}" if was.host else ""
        self.say(
            f"{result.folder_name}, seed {result.seed}{origin} {was.job.get('url', '')}".rstrip(), "bold"
        )
        if changes := self._rerun.adopt_variables():
            words = (
                f"{name} unset" if value is None else f"{name}={value}" for name, value in changes.items()
            )
            self.say(f"As recorded: {', '.join(words)}")
        differences = self._rerun.differences()
        if (withheld := self._rerun.withheld_args) and not set(withheld) <= set(given_args):
            advice = "not applied, since they could load code: read them, and give them after --"
            differences.append(Difference("pytest arguments", shlex.join(withheld), "-", advice=advice))
        self._differences = len(differences)
        self.say()
        self.say("How this machine differs" if differences else "No recorded fact differs here.", "bold")
        for each in differences:
            self.say(f"  {each.what}", "bold cyan")
            self.say(f"    recorded: {each.recorded}")
            self.say(f"    here:     {each.here}")
            if each.advice:
                self.say(f"    ({each.advice})", "dim")
            if each.command:
                self.say(f"    $ {each.command}", "green")
        self.say()

    def reproduce(self, strategy: Strategy) -> ExitCode:
        failure, repeat = self._failure, strategy.repeat
        victim = failure.tests[0] if failure.tests else None
        earlier = failure.earlier(victim) if victim and not strategy.after else []
        if strategy.after:
            label = f"After {listed([test.id for test in strategy.after])}"
            return self._close(*self._stage(label, failure, strategy.after, repeat))
        if (strategy.replay or strategy.narrow) and not earlier:
            self.say("No test ran before it in its process, so there is nothing to replay.")
        if not (strategy.replay and earlier) or strategy.narrow:
            label = "Alone" if len(failure.tests) < 2 else f"Only the {len(failure.tests):,} failed tests"
            seen, attempt = self._stage(label, failure, [], repeat)
            if verdict_of(seen) != Sight.GONE or not earlier:
                self._suggest_replay(seen)
                return self._close(seen, attempt)
            took = sum(test.duration for test in earlier)
            if not strategy.narrow and (strategy.replay is False or took > _REPLAYED_UNASKED_SECONDS):
                why = f"Its process had run {plural(len(earlier), 'test')} ({seconds(took)})."
                self._suggest(why, failure.tests[0], "--replay")
                return self._close(seen, attempt)
        return self._replay(replace(failure, tests=failure.tests[:1], problems=[]), earlier, strategy)

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(one_line(text, 20_000), style))

    def _replay(self, one: Failure, earlier: Sequence[TestResult], strategy: Strategy) -> ExitCode:
        (victim,) = one.tests
        label = f"After the {plural(len(earlier), 'test')} that its process had run"
        seen, attempt = self._stage(label, one, earlier, strategy.repeat)
        if verdict_of(seen) in _SEEN and strategy.narrow:
            culprits = narrow(earlier, lambda some: self._breaks(one, some, strategy.repeat))
            after = (word for test in culprits for word in ("--after", test.id))
            self._suggest(f"It is broken by {' with '.join(test.id for test in culprits)}.", victim, *after)
        elif verdict_of(seen) in _SEEN:
            self._suggest("To find the test that breaks it:", victim, "--narrow")
        if others := len(self._failure.tests) - 1:
            self.say(f"{plural(others, 'other failed test')} not replayed: name one to replay it.")
        return self._close(seen, attempt)

    def _breaks(self, one: Failure, some: Sequence[TestResult], repeat: int) -> bool:
        seen, attempt, _ = self._until_seen(one, some, repeat, Observer())
        self._rerun.discard(attempt)
        self.say(f"  after {plural(len(some), 'test')}: {verdict_of(seen).words}", "dim")
        return verdict_of(seen) in _SEEN

    def _stage(
        self, label: str, failure: Failure, before: Sequence[TestResult], repeat: int
    ) -> tuple[list[Observation], Try]:
        self.say(label + (f", up to {repeat:,} times" if repeat > 1 else ""), "bold")
        with Progress(animate=False) as progress:
            seen, attempt, tries = self._until_seen(failure, before, repeat, progress)
        for each in sorted(seen, key=lambda each: list(Sight).index(each.sight))[:_OBSERVATIONS_SHOWN]:
            detail = f": {one_line(each.detail, 600)}" if each.detail else ""
            self.say(f"  {each.subject} {each.sight.words}{detail}", _colour(each.sight))
        if len(seen) > _OBSERVATIONS_SHOWN:
            self.say(f"  and {len(seen) - _OBSERVATIONS_SHOWN:,} more")
        if repeat > 1:
            self.say(f"  {'in try' if verdict_of(seen) in _SEEN else 'tries:'} {tries:,} of {repeat:,}")
        self.say()
        return seen, attempt

    def _until_seen(
        self, failure: Failure, before: Sequence[TestResult], repeat: int, observer: Observer
    ) -> tuple[list[Observation], Try, int]:
        tries = 0
        while True:
            attempt = self._rerun.run([*before, *failure.alone()], Observer() if tries else observer)
            seen, tries = observe(failure, attempt), tries + 1
            if verdict_of(seen) != Sight.GONE or tries == repeat:
                return seen, attempt, tries
            self._rerun.discard(attempt)

    def _suggest_replay(self, seen: Sequence[Observation]) -> None:
        gone = (each.recorded for each in seen if each.sight == Sight.GONE)
        for test in gone:
            if isinstance(test, TestResult) and self._failure.earlier(test):
                self._suggest("To try one that did not come back after its earlier tests:", test, "--replay")
                return

    def _suggest(self, why: str, test: TestResult, *options: str) -> None:
        self.say(why, "bold")
        self.say(f"  $ {shlex.join([*self._command, test.id, *options])}", "green")
        self.say()

    def _close(self, seen: list[Observation], attempt: Try) -> ExitCode:
        sight, recorded, result = verdict_of(seen), self._failure.result, attempt.result
        count = sum(each.sight == sight for each in seen)
        subject = "The failure" if count == len(seen) else f"Of {len(seen):,} failures, {count:,}"
        line = f"{subject} {sight.words}" + (
            "" if result.ran_on is Place.NONE else f" on {result.ran_on.noun}"
        )
        if recorded.ran_on is not result.ran_on and Place.NONE not in (recorded.ran_on, result.ran_on):
            line += f"{', but' if sight == Sight.GONE else ';'} it was recorded on {recorded.ran_on.noun}"
        elif sight == Sight.GONE and self._differences:
            line += f", with {plural(self._differences, 'difference')} still open"
        self.say(f"{line}.", f"bold {_colour(sight)}")
        self.say(f"Reports: {attempt.folder}")
        return sight.exit_code


def _colour(sight: Sight) -> str:
    return "red" if sight in _SEEN else "green" if sight == Sight.GONE else "yellow"
