"""The few lines that show a cause: its message, then the telling part of the traceback or the stacks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from pathlib import Path

from gfxmatrix.contract.outcomes import Category
from gfxmatrix.contract.variables import CHILD_HEADING
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.text import first_line
from gfxmatrix.results.model import Problem, TestResult
from gfxmatrix.wording import listed

_LINES = 8
_OWN_FRAMES = 3
# Frames that every test has, and that say nothing about this one.
_PLUMBING = re.compile(
    r"_pytest/|pluggy/|pytest/|xdist/|execnet/|runpy|pytest_timeout|gfxmatrix/(?:processes|plugin)/|libffi|_ctypes"
    r"|resource_tracker"
    r"|^\s*(?:_?Py|cfunction_|method_|pymain_|_start|__libc_start)"
    r"|^\s*(?:gfxemu|\(anonymous namespace\)::KernelLaunch)|gfxsim::|^\s*\? \(\?\)$"
)
_FOLDERS = re.compile(r'(?<=[("])/[^()"]*/')
_ADDRESS = re.compile(r"(?<=\s\s)0x[0-9a-f]+(?= \()")
_PYTHON_FRAME = re.compile(r'\.py(:\d|", line)')
_MAIN_THREAD = re.compile(r'^(?:Current thread|Thread .*"MainThread")', re.MULTILINE)
_PLACE = re.compile(r"(?!E )(\S[^:]*:\d+):(?: |$)")


def excerpt(cause: Cause) -> list[str]:
    example = cause.example
    message = cause.message.strip().splitlines()
    if cause.finding:
        return message
    lines = message[:_LINES] + ([f"({len(message) - _LINES} more lines)"] if len(message) > _LINES else [])
    lines += where_it_stopped(example)
    if isinstance(example, TestResult) and not (example.evidence and example.evidence.stacks):
        lines += _failing_lines(example)
    if cause.kind in (Category.HANG, Category.CRASH, Category.BUILD) and len(message) < 2:
        last_words = example.output.strip().splitlines()[-3:]
        lines += [f"output: {line}" for line in last_words if line not in message]
    return lines


def where_it_stopped(example: TestResult | Problem) -> list[str]:
    """The kernel and the user's own frames, of what hung or crashed."""
    lines: list[str] = []
    evidence = example.evidence
    if evidence and evidence.waves:
        lines += map(_brief, f"waves of {evidence.waves}".splitlines()[: 2 * _LINES])
    elif evidence and evidence.last_kernel:
        lines.append(f"last kernel: {first_line(evidence.last_kernel)}")
    if evidence and evidence.gpu:
        lines.append(f"GPU: {first_line(evidence.gpu)}")
    if evidence and evidence.stacks:
        own, *children = f"\n{evidence.stacks}".split(f"\n{CHILD_HEADING}")
        lines += _around_the_test(_frames(own), example)
        lines += _where_children_are(children, example)
    return lines


def _brief(line: str) -> str:
    """Without folders and template arguments, which would crowd out the line's number."""
    return re.sub(r"(?<=\w)<.*>", "<...>", re.sub(r"(?<=\s)\.?/.*/(?=[^/]+ in )", "", line))


def _frames(stacks: str) -> list[str]:
    """Without folders, and with one line for a run of nameless frames in one library."""
    telling = (line for line in stacks.splitlines() if line.strip() and not _PLUMBING.search(line))
    return [frame for frame, _ in groupby(_ADDRESS.sub("?", _FOLDERS.sub("", line)) for line in telling)]


def _around_the_test(frames: list[str], example: TestResult | Problem) -> list[str]:
    """The innermost frames, and the test's own even where native ones would crowd it out."""
    file = _file_name(example)
    first = next((index for index, frame in enumerate(frames) if file and file in frame), None)
    if first is None:
        return frames[:_LINES]
    own = list(takewhile(lambda frame: file in frame, frames[first : first + _OWN_FRAMES]))
    room = _LINES - len(own)
    return [*frames[:first], *own] if first <= room else [*frames[: room - 1], "    ...", *own]


def _where_children_are(children: list[str], example: TestResult | Problem) -> Iterator[str]:
    """Ranks mostly wait at one place. The one that is elsewhere is the one to look at."""
    by_place: dict[str, list[str]] = defaultdict(list)
    for child in children:
        heading, _, stacks = child.partition("\n")
        # A queue's feeder thread, which may come first, always waits.
        stacks = stacks[found.start() :] if (found := _MAIN_THREAD.search(stacks)) else stacks
        python = [frame.strip() for frame in _frames(stacks) if _PYTHON_FRAME.search(frame)]
        own = [frame for frame in python if _file_name(example) in frame]
        if python:
            by_place[", from ".join(dict.fromkeys((python[0], *own[:1])))].append(heading.partition(":")[0])
    for place, pids in sorted(by_place.items(), key=lambda each: len(each[1]))[:_OWN_FRAMES]:
        yield f"child process{'es' * (len(pids) > 1)} {listed(pids, 3)}: {place}"


def _file_name(example: TestResult | Problem) -> str:
    where = example.id if isinstance(example, TestResult) else example.where
    return Path(where.partition("::")[0]).name


def _failing_lines(test: TestResult) -> list[str]:
    """The line that failed and, where that is in a helper, the test's line that led there."""
    code = _code_by_place(test.details)
    place = f"{test.file}:{test.line}" if test.file and test.line else test.file
    file = test.id.partition("::")[0]
    own = next((each for each in code if each.rpartition(":")[0] == file), place)
    places = {"at": place, "from": "" if own == place else own}
    return [
        f"{word} {each}: {code.get(each, '')}".removesuffix(": ") for word, each in places.items() if each
    ]


def _code_by_place(traceback: str) -> dict[str, str]:
    """pytest's long frames mark their line and name its place below; short ones name the place above."""
    code, marked = {}, ""
    for line, following in pairwise([*traceback.splitlines(), ""]):
        if line.startswith("> "):
            marked = line[1:]
        elif place := _PLACE.match(line):
            code[place[1]], marked = (marked or following).strip(), ""
    return code
