"""A finding in words."""

import os
import re
from collections.abc import Iterator, Sequence

from gfxmatrix.contract.findings import Finding, Frame, Site, Tool, without_arguments
from gfxmatrix.contract.outcomes import Phase

_MOST_FRAMES = 4
_LONGEST_NAME = 60


def headline(finding: Finding) -> str:
    """As in "race in LDS at scan.h:12 and scan.h:14"."""
    places = dict.fromkeys(site.own_frames[0].place for site in finding.sites if site.frames)
    kernels = dict.fromkeys(without_arguments(site.kernel) for site in finding.sites if site.kernel)
    if places:
        return f"{finding.kind.heading} at {' and '.join(places)}"
    return f"{finding.kind.heading} in {' and '.join(kernels)}" if kernels else finding.kind.heading


def describe(finding: Finding) -> str:
    is_amd = finding.tool is Tool.SIMULATOR
    lines = [headline(finding)]
    if finding.accepted_by:
        lines.append(f"  Accepted by {finding.accepted_by}: {finding.reason}")
    for site in finding.sites:
        lines += [f"  {_access(site, 'wave' if is_amd else 'warp')}", *_source(site)]
    if finding.advice:
        lines.append(f"  {finding.advice}")
    if not all(site.frames for site in finding.sites):
        flags = "-gline-tables-only" if is_amd else "-lineinfo -Xcompiler=-g1"
        lines.append(f"  For source lines, compile with {flags}.")
    if finding.phase in (Phase.SETUP, Phase.TEARDOWN):
        lines.append(f"  Found in the test's {finding.phase}.")
    return "\n".join(lines)


def with_sanitizers(note: str, tools: Sequence[Tool]) -> str:
    """A cell's note on where it runs, and under what."""
    if not tools:
        return note
    return f"{note}; sanitized" if Tool.SIMULATOR in tools else f"{note}; sanitized by {', '.join(tools)}"


def _access(site: Site, wave: str) -> str:
    parts = (("lane", site.lane), (wave, site.wave), ("workgroup", site.workgroup))
    who = " of ".join(f"{noun} {value}" for noun, value in parts if value is not None)
    kernel = f"{_short(site.kernel)}:" if site.kernel else ""
    return " ".join(filter(None, (kernel, who, site.action, site.instruction and f"({site.instruction})")))


def _source(site: Site) -> Iterator[str]:
    """Of a deep stack, the innermost frames and the kernel's own."""
    frames = site.own_frames
    outer = "inlined from" if site.kernel else "called from"
    lines = [f"    {outer if index else 'at'} {_frame(frame)}" for index, frame in enumerate(frames)]
    if (hidden := len(lines) - _MOST_FRAMES) > 1:
        lines[_MOST_FRAMES - 1 : -1] = [f"    ({hidden} more frames)"]
    yield from lines


def _frame(frame: Frame) -> str:
    """A library's header goes by the name with which it is included."""
    file = os.path.normpath(frame.file)
    file = re.sub(r"^/.*/(include|headers)/", "", file)
    place = f"{file}:{frame.line}" if frame.line else file
    return f"{place} in {_short(frame.function)}" if frame.function else place


def _short(function: str) -> str:
    plain = without_arguments(function)
    return f"{plain}<...>" if len(function) > _LONGEST_NAME and plain != function else function
