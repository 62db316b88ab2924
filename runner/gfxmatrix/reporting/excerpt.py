"""The few lines that show a cause: its message, then the telling part of the traceback or the stacks."""

import re
from itertools import groupby, pairwise, takewhile
from pathlib import Path

from gfxmatrix.contract.outcomes import Category
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.text import first_line
from gfxmatrix.results.model import Problem, TestResult

_LINES = 8
_OWN_FRAMES = 3
# Frames that every test has, and that say nothing about this one.
_PLUMBING = re.compile(
    r"_pytest/|pluggy/|pytest/|xdist/|execnet/|runpy|pytest_timeout|gfxmatrix/(?:processes|plugin)/|libffi|_ctypes"
    r"|^\s*(?:_?Py|cfunction_|method_|pymain_|_start|__libc_start)"
    r"|^\s*(?:gfxemu|\(anonymous namespace\)::KernelLaunch)|gfxsim::|^\s*\? \(\?\)$"
)
_FOLDERS = re.compile(r'(?<=[("])/[^()"]*/')
_ADDRESS = re.compile(r"(?<=\s\s)0x[0-9a-f]+(?= \()")
_PLACE = re.compile(r"(?!E )(\S[^:]*:\d+):(?: |$)")


def excerpt(cause: Cause) -> list[str]:
    example = cause.example
    message = cause.message.strip().splitlines()
    lines = message[:_LINES] + ([f"({len(message) - _LINES} more lines)"] if len(message) > _LINES else [])
    evidence = example.evidence
    if evidence and evidence.waves:
        lines += map(_brief, f"waves of {evidence.waves}".splitlines()[: 2 * _LINES])
    elif evidence and evidence.last_kernel:
        lines.append(f"last kernel: {first_line(evidence.last_kernel)}")
    if evidence and evidence.gpu:
        lines.append(f"GPU: {first_line(evidence.gpu)}")
    if evidence and evidence.stacks:
        lines += _around_the_test(_frames(evidence.stacks), example)
    elif isinstance(example, TestResult):
        lines += _failing_lines(example)
    if cause.kind in (Category.HANG, Category.CRASH, Category.BUILD) and len(message) < 2:
        last_words = example.output.strip().splitlines()[-3:]
        lines += [f"output: {line}" for line in last_words if line not in message]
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
    where = example.id if isinstance(example, TestResult) else example.where
    file = Path(where.partition("::")[0]).name
    first = next((index for index, frame in enumerate(frames) if file and file in frame), None)
    if first is None:
        return frames[:_LINES]
    own = list(takewhile(lambda frame: file in frame, frames[first : first + _OWN_FRAMES]))
    room = _LINES - len(own)
    return [*frames[:first], *own] if first <= room else [*frames[: room - 1], "    ...", *own]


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
