"""NVIDIA's compute-sanitizer: how it is started, and its log as findings.

It writes each report before the call that waits for the kernel returns, so the log needs no flush.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gfxmatrix.contract.findings import Finding, FindingKind, Frame, Site, Tool

PROGRAM = "compute-sanitizer"
_COMMON_OPTIONS = (
    "--target-processes=all",
    "--print-limit=0",  # Past a limit, later tests would look clean.
    "--launch-timeout=0",
    "--require-cuda-init=no",
    "--check-exit-code=no",
    "--max-connections=64",
    "--strip-paths=no",
)
_OPTIONS = {
    # With its context destroyed, a process could free nothing, and all that it had would seem leaked.
    Tool.MEMCHECK: ("--leak-check=full", "--report-api-errors=no", "--destroy-on-device-error=kernel"),
    Tool.RACECHECK: (),
    Tool.INITCHECK: (),
    Tool.SYNCCHECK: (),
}
TOOLS = tuple(_OPTIONS)

_WARP = 32
_PREFIX = "========= "
_CHATTER = re.compile(
    r"COMPUTE-SANITIZER|[A-Z]+ SUMMARY|Program hit |Target application returned an error"
    r"|(Error: )?(process didn't terminate successfully|Target application terminated before)"
)
_SOURCE = r"(?: in (?P<file>.+?):(?P<line>\d+))?"
_CODE = rf"(?P<function>.+?)\+0x[0-9a-f]+{_SOURCE}"
_DEVICE_FRAME = re.compile(rf"(?:at|Device Frame:) {_CODE}$")
_HOST_FRAME = re.compile(rf"Host Frame: (?P<function>.*?){_SOURCE}(?: \[0x[0-9a-f]+\] in (?P<library>.+))?$")
_RACING = re.compile(rf"(?P<verb>Read|Write) access at {_CODE}(?: \[[\d,]+ hazards?\])?$")
_THREAD = re.compile(r"by thread \((\d+),(\d+),(\d+)\) in block \((\d+),(\d+),(\d+)\)")
_ACCESS = re.compile(r"(?:Invalid|Uninitialized) __(\w+)__ (?:memory )?(\w+) of size (\d+) bytes")
_NVIDIAS_LIBRARY = re.compile(r"(.*/)?lib(cu|nv|nccl|sanitizer)[^/]*$")
_TORCH = re.compile(r"(.*/)?lib(c10|torch)[^/]*$")


def command(program: str, tool: Tool, log: Path) -> list[str]:
    """The words to put before a program."""
    file = str(log).replace("%", "%%")
    return [program, f"--tool={tool}", f"--log-file={file}", *_COMMON_OPTIONS, *_OPTIONS[tool]]


def read(text: str, tool: Tool) -> Iterator[Finding | str]:
    """Text stands for a report that is about no kernel: the tool itself is in trouble."""
    for title, *body in _reports(text):
        if "Race reported between" in title:
            yield from _races(title, body)
        elif title.startswith("Leaked "):
            yield from _leak(title, body)
        elif any(line.startswith("at ") for line in body):
            yield _in_a_kernel(title, body, tool)
        elif title.startswith("Host API uninitialized"):
            continue  # A copy uses nothing, and the padding of a struct would be enough for this report.
        elif frames := _host_frames(body):
            yield Finding(kind=FindingKind.OTHER, sites=[Site(action=title, frames=frames)], tool=tool)
        elif not _CHATTER.match(title):
            yield " ".join((title, *body))


def _reports(text: str) -> Iterator[list[str]]:
    report: list[str] = []
    for line in (each.removeprefix(_PREFIX) for each in text.split("\n") if each.startswith(_PREFIX)):
        if report and not line.startswith(" "):
            yield report
            report = []
        if report and line.lstrip().startswith("in "):  # A frame's library has a line of its own.
            report[-1] += f" {line.strip()}"
        elif line.strip():
            report.append(line.strip())
    if report:
        yield report


def _races(title: str, body: Sequence[str]) -> Iterator[Finding]:
    """One access, and all that it races with. racecheck names neither threads nor callers."""
    matches = filter(None, map(_RACING.search, (title, *body)))
    first, *others = (
        Site(action=f"{each['verb'].lower()}s shared memory", kernel=_name(each), frames=_frames([each]))
        for each in matches
    )
    advice = "The threads are of one warp, which needs __syncwarp()." if title.startswith("Warning") else ""
    for other in others or [first]:
        yield Finding(kind=FindingKind.LDS_RACE, sites=[first, other], advice=advice, tool=Tool.RACECHECK)


def _leak(title: str, body: Sequence[str]) -> Iterator[Finding]:
    """torch keeps its pools and its libraries' handles to the end, by design."""
    libraries = (found["library"] or "" for found in filter(None, map(_HOST_FRAME.match, body)))
    if not _TORCH.match(next((each for each in libraries if not _NVIDIAS_LIBRARY.match(each)), "")):
        action = f"allocates {title.split()[1]} bytes, which are never freed"
        site = Site(action=action, frames=_host_frames(body))
        yield Finding(kind=FindingKind.LEAK, sites=[site], tool=Tool.MEMCHECK)


def _in_a_kernel(title: str, body: Sequence[str], tool: Tool) -> Finding:
    code = list(filter(None, map(_DEVICE_FRAME.match, body)))
    remarks = " ".join(line for line in body if line.startswith(("Access to", "and is")))
    action = f"meets: {title}"
    if access := _ACCESS.match(title):
        action = f"{access[2]}s {access[3]} bytes of {access[1]} memory"
    workgroup = wave = lane = None
    if thread := next(filter(None, map(_THREAD.match, body)), None):
        x, y, z, *block = map(int, thread.groups())
        workgroup = (block[0], block[1], block[2])
        if y or z:  # Its warp depends on the block's shape, which is not told.
            action = f"(thread {x}, {y}, {z}) {action}"
        else:
            wave, lane = divmod(x, _WARP)
    kernel = _name(code[-1]) if code else ""
    site = Site(action=action, kernel=kernel, workgroup=workgroup, wave=wave, lane=lane, frames=_frames(code))
    return Finding(kind=_kind(title, remarks, tool), sites=[site], advice=remarks, tool=tool)


def _kind(title: str, remarks: str, tool: Tool) -> FindingKind:
    if title.startswith("Uninitialized"):
        return FindingKind.UNINITIALISED
    if "misaligned" in f"{title} {remarks}".lower():
        return FindingKind.MISALIGNED
    if _ACCESS.match(title):
        return FindingKind.OUT_OF_BOUNDS
    return FindingKind.BARRIER if tool is Tool.SYNCCHECK else FindingKind.OTHER


def _host_frames(body: Sequence[str]) -> list[Frame]:
    """The native ones. Python's follow them, and would make one bug as many as there are tests."""
    return _frames([each for each in map(_HOST_FRAME.match, body) if each and each["library"]])


def _frames(matches: Sequence[re.Match[str]]) -> list[Frame]:
    return [
        Frame(file=each["file"], line=int(each["line"]), function=_name(each))
        for each in matches
        if each["file"]
    ]


def _name(match: re.Match[str]) -> str:
    """`scale<float>`, from `void scale<float>(float *, int)`."""
    name = match["function"].removeprefix("void ").removesuffix(" const")
    depth = 0
    for index in reversed(range(len(name) if name.endswith(")") else 0)):
        depth += (name[index] == ")") - (name[index] == "(")
        if not depth:
            return name[:index]
    return name
