"""Find the first real error in the output of compilers, linkers and the build tools around them."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile

from gfxmatrix.build.log_lines import plain_lines

_BEFORE, _AFTER = 40, 80  # How many lines around an error may belong to it.
_LONGEST_TEMPLATE = 160
_FILE = r"(?P<file>[^\s:|][^:|]*?)"
_PLACE = _FILE + r":(?P<line>\d+)(?::\d+)?"
_LINKER = r"(?:\S*/)?(?:[\w-]+-)?(?:ld(?:\.\w+)?|lld|mold)(?:-\d+)?"


def _patterns(*texts: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(text) for text in texts)


_CAUSES = _patterns(
    _PLACE + r": (?:(?:fatal |internal compiler )?error|Error): (?P<message>.+)",  # clang, gcc, as
    _FILE + r"\((?P<line>\d+)\): (?:catastrophic )?error(?: #\S+)?: (?P<message>.+)",  # nvcc
    r"(?P<message>ptxas)(?: .+, line \d+;)? (?:error|fatal) +: (?P<detail>.+)",
    r"(?:nvcc|nvlink) (?:error|fatal) +: (?P<message>.+)",
    rf"(?:{_LINKER}: )?{_FILE}:(?:(?P<line>\d+)|\(\S+\))(?::\(\S+\))?: "
    r"(?P<message>(?:undefined reference to|multiple definition of) [^;]+)",
    _LINKER + r": (?:error: |(?=cannot find))(?P<message>.+)",
    r"CMake Error(?: at " + _PLACE + r" \(\w+\)| in .+)?:\s*(?P<message>.*)",
    _PLACE + r": \*\*\* (?P<message>.+)",  # make's own syntax errors
    r"(?!collect2|ninja)\S+: (?:fatal )?error: (?!.*command failed)(?P<message>.+)",  # compiler drivers
    r"error: (?P<message>(?:<unknown>|<inline asm>|unknown target|invalid |unable to |cannot compile).+)",
)
# These mostly follow from another error, so they count only when there is none.
_CONSEQUENCES = _patterns(
    r"ninja: (?:error|fatal): (?P<message>.+)",
    r"g?make(?:\[\d+\])?: \*\*\* (?!\[)(?P<message>.+)",
    r"(?P<message>\S+: .*(?:not found|No such file or directory))$",
    r"(?P<message>\S+: (?:error while loading shared libraries|\S+: version \S+ not found)\b.*)",
    r"(?:\S+: )?(?:error|ERROR): (?P<message>.+)",
    r"(?P<message>\w+(?:Error|Exception): .+)",
)
_WORTH_A_LOOK = re.compile(r"rror|ERROR|Exception|fatal|\*\*\*|undefined|multiple|not f[io]|No such")
_INCLUDED = re.compile(r"(?:In file included )?from " + _PLACE + "[:,]$")
_REQUIRED = re.compile(_PLACE + r": +required from here")
_ARGUMENTS = re.compile(r".*?(?:In instantiation of|required from) \W(?:struct |class )?(?P<template>.+)\W$")
_MAKES_OWN = re.compile(r"g?make(?:\[\d+\])?:|ninja: build stopped|FAILED: ")
_INSTANTIATED = "instantiated at"
_STEPS_AFTER = (
    ("macro {name} at", re.compile(_PLACE + r": note: expanded from macro '(?P<name>\w+)'")),
    ("macro {name} used at", re.compile(_PLACE + r": note: in expansion of macro .(?P<name>\w+)")),
    (_INSTANTIATED, re.compile(_PLACE + r": note: in instantiation of [^']*'(?P<template>.*)' re\w+ here")),
    (
        _INSTANTIATED,
        re.compile(
            r'.*instantiation of [^"]*"(?P<template>.*?)".* at line (?P<line>\d+)(?: of (?P<file>.+))?$'
        ),
    ),
    ("referenced by", re.compile(r">>> referenced by " + _FILE + r"(?::(?P<line>\d+))?(?: \(.*\))?$")),
)
_NEXT_DIAGNOSTIC = re.compile(r".*\b(?:error|warning)(?: #\S+)?: |\[\d+/\d+\] |FAILED: |\d+ errors? ")
_COMPILING = re.compile(r"\[\d+/\d+\] compile (.+)")  # As library.py describes a step.
_CRASHED_IN = re.compile(r"\d+\.\s+Running pass (?P<name>.+) on function .@?(?P<function>\w+).")
_CALL_STACK = "Call Stack (most recent call first):"
_CALLED = re.compile(_PLACE + r" \(\w+\)$")
_GUTTER = re.compile(r"\d+ \|(.*)")


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    message: str
    file: str = ""
    line: str = ""
    source: str = ""  # The offending line, instruction or function.
    chain: tuple[str, ...] = ()  # From the error outwards.

    @property
    def where(self) -> str:
        return ":".join(filter(None, (self.file, self.line)))


def first_error(output: Iterable[str]) -> Diagnostic | None:
    """Reads no further than the error, and keeps only a few lines in memory."""
    lines = plain_lines(output)
    before: deque[str] = deque(maxlen=_BEFORE)
    fallback = None
    for line in lines:
        if found := _match(_CAUSES, line):
            return _describe(found, list(before), list(islice(lines, _AFTER)))
        if found := _CRASHED_IN.match(line):
            crash = f"the compiler crashed in its pass {found['name']}"
            return Diagnostic(message=crash, file=_file_of_step(before), source=found["function"])
        if not fallback and (found := _match(_CONSEQUENCES, line)):
            fallback = Diagnostic(message=found["message"])
        before.append(line)
    return fallback


def last_words(output: Iterable[str]) -> str:
    """For a failure in which no error is known: the last line that is not the build tool's own."""
    last = own = ""
    for line in filter(None, plain_lines(output)):
        last, own = (last, line) if _MAKES_OWN.match(line) else (line, own)
    return last or own


def _match(patterns: tuple[re.Pattern[str], ...], line: str) -> re.Match[str] | None:
    if not _WORTH_A_LOOK.search(line):
        return None
    return next((found for pattern in patterns if (found := pattern.match(line))), None)


def _describe(found: re.Match[str], before: list[str], after: list[str]) -> Diagnostic:
    parts = {name: value for name, value in found.groupdict().items() if value}
    file, line = parts.get("file", ""), parts.get("line", "")
    if found.string.startswith("CMake Error"):
        if "It fails with the following output:" in after and (inner := first_error(after)):
            return inner  # A trial compilation's own error.
        called = (f"called from {step['file']}:{step['line']}" for step in _cmake_stack(after))
        return Diagnostic(
            message=parts.get("message") or _cmake_message(after), file=file, line=line, chain=(*called,)
        )
    end = next(
        (at for at, text in enumerate(after) if _NEXT_DIAGNOSTIC.match(text) and " | " not in text), None
    )
    after = after[:end]
    chain = [*_steps_after(after, file), *_steps_before(before)]
    if not file and chain and chain[0].startswith("referenced by "):
        file, _, line = chain.pop(0).removeprefix("referenced by ").partition(":")
    file = file or _file_of_step(before)
    return Diagnostic(
        message=": ".join(parts[name] for name in ("message", "detail") if name in parts),
        file=file and os.path.normpath(file),
        line=line,
        source=_source(after, nvcc=f"({line}): " in found.string),
        chain=tuple(dict.fromkeys(step.replace(" ./", " ") for step in chain)),
    )


def _file_of_step(before: Sequence[str]) -> str:
    step = next((text for text in reversed(before) if text.startswith("[")), "")
    return compiling[1] if (compiling := _COMPILING.match(step)) else ""


def _cmake_message(lines: list[str]) -> str:
    """It may have several paragraphs, and ends at its call stack or at two empty lines."""
    message = "\n".join(lines).partition("\n\n\n")[0].partition(_CALL_STACK)[0]
    return " ".join(message.partition("\n-- ")[0].split())


def _cmake_stack(lines: list[str]) -> Iterator[re.Match[str]]:
    own = takewhile(lambda text: not text.startswith(("CMake Error", "CMake Warning")), lines)
    stack = takewhile(bool, dropwhile(lambda text: not text.startswith(_CALL_STACK), own))
    return filter(None, map(_CALLED.match, stack))


def _source(after: list[str], *, nvcc: bool) -> str:
    assembly = next((at + 1 for at, text in enumerate(after) if text.startswith("<inline asm>:")), 0)
    text = after[assembly] if assembly < len(after) else ""
    if quoted := _GUTTER.match(text):
        return quoted[1].strip()
    return text if nvcc or assembly else ""


def _steps_after(lines: list[str], file: str) -> Iterator[str]:
    for text in lines:
        for label, pattern in _STEPS_AFTER:
            if found := pattern.match(text):
                parts = found.groupdict()
                place = ":".join(filter(None, (parts["file"] or file, parts["line"])))
                yield f"{label.format_map(parts)} {place}{_arguments(parts.get('template'))}"
                break


def _arguments(template: str | None) -> str:
    """The types are what tells one dtype's failure from another's. gcc and nvcc list them after `with`."""
    if not template:
        return ""
    text = template.partition(" [with ")[2].removesuffix("]") or template
    if len(text) > _LONGEST_TEMPLATE:
        text = re.sub(r"(?:\w+|\(anonymous namespace\))::", "", text)
    return f" ({text[:_LONGEST_TEMPLATE]}{'...' if len(text) > _LONGEST_TEMPLATE else ''})"


def _steps_before(lines: list[str]) -> Iterator[str]:
    """gcc lists includes from the inside out, and clang from the outside in."""
    required: list[str] = []
    templates: list[str] = []
    included: list[re.Match[str]] = []
    for text in reversed(lines):
        if found := _INCLUDED.match(text):
            included.append(found)
        elif included or _NEXT_DIAGNOSTIC.match(text) or ": note: " in text:
            break
        elif found := _REQUIRED.match(text):
            required.append(f"instantiated at {found['file']}:{found['line']}")
        elif found := _ARGUMENTS.match(text.removesuffix(":")):
            templates.append(found["template"])
    if included and included[0].string.startswith("from "):
        included.reverse()
    yield from (step + _arguments(templates[-1] if templates else None) for step in required)
    yield from (f"included from {found['file']}:{found['line']}" for found in included)
