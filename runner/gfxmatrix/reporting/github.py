"""In GitHub Actions: the step's summary, and an annotation at the file and line of each cause."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.excerpt import excerpt
from gfxmatrix.reporting.markdown import markdown
from gfxmatrix.reporting.summary import Summary, summarize
from gfxmatrix.reporting.text import inert, one_line
from gfxmatrix.results.model import CellResult, TestResult

_SHOWN_PER_LEVEL = 10  # GitHub drops a step's further annotations.
_SUMMARY_BYTES = 2**20  # GitHub drops the whole summary of a step that writes more.
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def publish(results: Sequence[CellResult], reports: Path, root: Path) -> None:
    """`root` is the folder of the matrix file, to which the results' paths are relative."""
    summary = summarize(results, reports)
    for line in annotations(summary, root, Path(os.environ.get("GITHUB_WORKSPACE", root))):
        print(line, flush=True)
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        text = f"{markdown(summary)}\n".encode()
        with Path(file).open("ab") as stream:
            # The sessions of one nox command all add to one step's summary.
            if stream.tell() + len(text) <= _SUMMARY_BYTES:
                stream.write(text)


def annotations(summary: Summary, root: Path, workspace: Path) -> Iterator[str]:
    """One for each cause, not for each test, so that one broken kernel does not use them all up."""
    errors = [cause for cause in summary.causes if cause.fails_run]
    warnings = [cause for cause in summary.causes if cause.kind == "warning"]
    for level, causes in (("error", errors), ("warning", warnings)):
        for cause in causes[:_SHOWN_PER_LEVEL]:
            title = one_line(f"{cause.label.replace('_', ' ')}: {cause.title}", 250)
            properties = {**_place(cause, root, workspace), "title": title}
            head = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
            lines = [one_line(line) for line in (*excerpt(cause), f"in {cause.extent}")]
            message = "\n".join([*lines, inert(cause.command)]).rstrip()
            yield f"::{level} {head}::{message.translate(_IN_MESSAGE)}"


def _place(cause: Cause, root: Path, workspace: Path) -> dict[str, str]:
    """The first of the places to blame that is a file of the repository."""
    example = cause.example
    if cause.finding:
        places = [(frame.file, str(frame.line)) for site in cause.finding.sites for frame in site.own_frames]
    elif isinstance(example, TestResult):
        places = [(example.file, str(example.line or "")), (example.id.partition("::")[0], "")]
    else:
        name, _, rest = example.where.partition(":")
        places = [(name, rest.partition(":")[0])]
    for name, line in places:
        file = Path(os.path.normpath(root / name))
        if file.is_relative_to(workspace.resolve()) and os.path.isfile(file):  # noqa: PTH113 (never raises)
            place = {"file": inert(str(file.relative_to(workspace.resolve())))}
            return place | {"line": line} if line.isdecimal() else place
    return {}
