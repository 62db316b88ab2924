"""The few lines that show a cause: its message, then the telling part of the traceback or the stacks."""

import re
from pathlib import Path

from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.text import first_line
from gfxmatrix.results.model import Problem, TestResult

_LINES = 8
# Frames that every test has, and that say nothing about this one.
_PLUMBING = re.compile(
    r"_pytest/|pluggy/|pytest/|xdist/|execnet/|runpy|pytest_timeout|gfxmatrix/(?:processes|plugin/(?!kernels))"
    r"|^\s*(?:_?Py|cfunction_|method_|pymain_|_start|__libc_start)"
)


def excerpt(cause: Cause) -> list[str]:
    example = cause.example
    message = cause.message.strip().splitlines()
    lines = message[:_LINES] + ([f"({len(message) - _LINES} more lines)"] if len(message) > _LINES else [])
    evidence = example.evidence
    if evidence and evidence.last_kernel:
        lines.append(f"last kernel: {first_line(evidence.last_kernel)}")
    if evidence and evidence.gpu:
        lines.append(f"GPU: {first_line(evidence.gpu)}")
    if evidence and evidence.stacks:
        frames = [
            line for line in evidence.stacks.splitlines() if line.strip() and not _PLUMBING.search(line)
        ]
        lines += _around_the_test(frames, example)
    elif isinstance(example, TestResult):
        lines += _failing_line(example)
    if cause.kind in ("hang", "crash", "build") and len(message) < 2:
        last_words = example.output.strip().splitlines()[-3:]
        lines += [f"output: {line}" for line in last_words if line not in message]
    return lines


def _around_the_test(frames: list[str], example: TestResult | Problem) -> list[str]:
    """The innermost frames, and the test's own even where native ones would crowd it out."""
    where = example.id if isinstance(example, TestResult) else example.where
    file = Path(where.partition("::")[0]).name
    own = next((index for index, frame in enumerate(frames) if file and file in frame), _LINES - 1)
    return frames[: own + 1] if own < _LINES else [*frames[: _LINES - 2], "    ...", frames[own]]


def _failing_line(test: TestResult) -> list[str]:
    marked = [line[1:].strip() for line in test.details.splitlines() if line.startswith("> ")]
    place = f"{test.file}:{test.line}" if test.file and test.line else test.file
    return [f"at {': '.join(filter(None, (place, *marked[:1])))}"] if place or marked else []
