"""Random runs, shards, interruptions, edits, resumptions, reruns and merges, against a simple model.

The model reads no result. It knows what each command asked for, and what the tests themselves logged.
GFXMATRIX_SEQUENCES=N tries N seeds.
"""

import os
import random
from dataclasses import dataclass, field

import pytest

from repositories import commit
from world import TESTS

FOLDERS = ("r0", "r1", "r2")
SELECTIONS = {(): set(TESTS), ("tests/test_a.py",): {"a1", "a2"}, ("-k", "b2"): {"b2"}}
STEPS = 18


@dataclass
class Run:
    version: int
    asked: set
    shard: int | None = None
    repeat: int = 1
    is_rerun: bool = False
    was_cut_short: bool = False
    order: int = 0
    events: list = field(default_factory=list)


def standing_failures(runs):
    failed = set()
    for run in runs:
        now = {(run.version, name) for name, what in run.events if what == "failed"}
        failed -= {(run.version, name) for name, what in run.events if what == "passed"}
        failed |= now
    return failed


def why_red(runs, *, is_whole):
    """`is_whole`: a shard owes the other shards' tests too."""
    if len({run.version for run in runs}) > 1:
        return "several states of the code"
    if failed := standing_failures(runs):
        return f"{failed} failed, and never passed"
    events = [event for run in runs for event in run.events]
    for run in runs:
        for name in run.asked if is_whole or not run.shard else ():
            if events.count((name, "passed")) < run.repeat and (name, "skipped") not in events:
                return f"{name} did not pass {run.repeat} times"
            if run.is_rerun and (name, "passed") not in events:
                return f"{name} was to run again"
    if (is_whole or not runs[0].shard) and not any((name, "passed") in events for name in TESTS):
        return "nothing ran"
    return None


class Model:
    def __init__(self, world, draw):
        self.world, self.draw = world, draw
        self.folders = {name: [] for name in FOLDERS}
        self.story = []
        self.greens = 0

    def step(self):
        used = [name for name, runs in self.folders.items() if runs]
        choices = [self.run] * 3 + [self.shard, self.edit]
        choices += [self.resume, self.rerun, self.merge] * 2 if used else []
        self.draw.choice(choices)(used)

    def edit(self, used):
        broken = self.draw.sample(list(TESTS), self.draw.choice((0, 0, 1)))
        self.story.append(f"edit, breaking {broken}")
        self.world.edit(*broken)
        if (self.world.project.root / ".git").exists() and self.draw.random() < 0.5:
            commit(self.world.project)

    def run(self, used, shard=None, folder=None):
        folder = folder or self.draw.choice(FOLDERS)
        selection = () if shard else self.draw.choice([(), *SELECTIONS])
        run = Run(self.world.version, SELECTIONS[selection], shard, self.draw.choice((1, 1, 1, 2)))
        flags = [f"--repeat={run.repeat}", *([f"--shard={shard}/2"] if shard else [])]
        code = self.start(run, folder, *flags, "--", *selection)
        self.check(code, why_red([run], is_whole=False))
        if not run.was_cut_short:
            # A whole run of new code takes the place of the old code's in its folder.
            self.folders[folder] = [
                each
                for each in self.folders[folder]
                if each.version == run.version or each.shard != shard or not each.asked <= run.asked
            ]
        self.folders[folder].append(run)

    def shard(self, used):
        folder = self.draw.choice(FOLDERS)
        for number in self.draw.choice(((1, 2), (2, 1), (1,))):
            self.run(used, number, folder)

    def resume(self, used):
        folder = self.draw.choice(used)
        last = self.folders[folder][-1]
        run = Run(self.world.version, set(), last.shard)
        code = self.start(run, folder, "--resume", *([f"--shard={last.shard}/2"] if last.shard else []))
        if run.version != last.version:
            return self.check(code, "the code has changed")
        last.events += run.events
        last.order = run.order if run.events else last.order
        if code == 0 and any(what == "failed" for name, what in last.events if name in TESTS):
            return self.check(code, "a resumed run keeps its failures")
        return self.check(code, why_red([last], is_whole=False))

    def rerun(self, used):
        folder = self.draw.choice(used)
        earlier = [each for each in self.folders[folder] if not each.shard]
        failed = {name for _, name in standing_failures(earlier[-1:]) if name in TESTS}
        run = Run(self.world.version, failed, is_rerun=True)
        code = self.start(run, folder, "--last-failed", "--", *self.draw.choice([(), *SELECTIONS]))
        unproven = {name for name in failed if (name, "passed") not in run.events}
        self.check(code, (unproven and f"{unproven} did not pass") or standing_failures([run]))
        if run.events:
            self.folders[folder].append(run)

    def merge(self, used):
        folders = self.draw.sample(used, self.draw.randint(1, len(used)))
        self.story.append(f"report {folders}")
        runs = sorted((run for name in folders for run in self.folders[name]), key=lambda run: run.order)
        self.check(self.world.report(*folders), why_red(runs, is_whole=True))

    def start(self, run, folder, *arguments):
        moods = self.draw.choice(
            [{}] * 5
            + [
                {self.draw.choice(list(TESTS)): mood}
                for mood in ("fail", "fail", "skip", "interrupt", "interrupt")
            ]
            + [{"b": self.draw.choice(("error", "crash"))}, dict.fromkeys(TESTS, "skip")]
        )
        code = self.world.run(f"--reports={folder}", *arguments, **moods)
        self.story.append(f"run --reports={folder} {' '.join(arguments)} with {moods}: exit {code}")
        run.events, run.was_cut_short, run.order = self.world.truth, code == 130, len(self.story)
        return code

    def check(self, code, reason):
        self.greens += code == 0
        assert not (code == 0 and reason), "\n".join(
            [f"green, though {reason}", *self.story, self.world.output]
        )


@pytest.mark.parametrize("seed", range(int(os.environ.get("GFXMATRIX_SEQUENCES", 2))))
def test_nothing_is_green_that_the_model_calls_red(world, seed):
    if seed % 2:
        commit(world.project)
        world.project.write(".git/info/exclude", "r?/\n*.json\n*.log\n")
    model = Model(world, random.Random(seed))
    for _ in range(STEPS):
        model.step()

    # A runner that is always red would pass the above.
    world.edit()
    assert (world.run("--reports=last"), world.report("last")) == (0, 0)
    assert model.greens
