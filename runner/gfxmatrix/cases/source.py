"""Reads a case file: splices its includes in, parses it, and remembers where each line came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gfxmatrix.errors import UsageError

MAX_LINES = 500_000
MAX_DEPTH = 64
MAX_VALUES = 5_000_000

_INCLUDE = re.compile(r"include\s*:\s*(?P<name>.+?)(\s+#.*)?\s*")


@dataclass(frozen=True)
class Document:
    """One YAML document that has tests. Places are "file:line"."""

    sections: dict[Any, Any]
    place: str
    test_places: list[str]


class _Splicer:
    def __init__(self, include_path: Sequence[Path]) -> None:
        self.include_path = include_path
        self.lines: list[str] = []
        self.origins: list[tuple[Path, int]] = []

    def splice(self, path: Path, parents: tuple[Path, ...] = ()) -> None:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise UsageError(f"{path}: cannot read the case file: {error.strerror}") from None
        chain = (*parents, path.resolve())
        for number, line in enumerate(text.splitlines(), start=1):
            include = _INCLUDE.fullmatch(line)
            self.lines.append("" if include else line)
            self.origins.append((path, number))
            if len(self.lines) > MAX_LINES:
                raise UsageError(
                    f"{chain[0]}: with its includes, it is past the limit of {MAX_LINES:,} lines"
                )
            if include:
                self.splice(self._find(include["name"].strip("'\""), path, number, chain), chain)

    def _find(self, name: str, path: Path, number: int, chain: tuple[Path, ...]) -> Path:
        folders = [path.parent, *self.include_path]
        found = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if found is None:
            searched = ", ".join(map(str, folders))
            raise UsageError(f"{path}:{number}: the included file {name!r} is not in {searched}")
        if found.resolve() in chain:
            cycle = " -> ".join(link.name for link in (*chain[chain.index(found.resolve()) :], found))
            raise UsageError(f"{path}:{number}: include cycle: {cycle}")
        if len(chain) >= MAX_DEPTH:
            raise UsageError(f"{path}:{number}: includes nest past the limit of {MAX_DEPTH} levels")
        return found

    def place(self, mark: Any) -> str:
        path, number = self.origins[min(mark.line, len(self.origins) - 1)]
        return f"{path}:{number}"


def read_documents(path: Path, include_path: Sequence[Path] = ()) -> list[Document]:
    source = _Splicer(include_path)
    source.splice(path)
    text = "\n".join(source.lines)
    try:
        _check_size(text, source)
        return list(_documents(text, source))
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise UsageError(f"{source.place(error.problem_mark)}: bad YAML: {problem}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # a value that defies its tag
        raise UsageError(f"{path}: bad YAML: {str(error).splitlines()[0]}") from None


def _check_size(text: str, source: _Splicer) -> None:
    """Refuses what would overflow libyaml's stack, and aliases that multiply or contain themselves."""
    values = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        problem = None
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            if len(unclosed) > MAX_DEPTH:
                problem = f"values nest past the limit of {MAX_DEPTH} levels"
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 0)
            if any(event.anchor == anchor for anchor, _ in unclosed):
                problem = f"*{event.anchor} contains itself"
            elif values > MAX_VALUES:
                problem = f"aliases expand past the limit of {MAX_VALUES:,} values"
        if problem:
            raise UsageError(f"{source.place(event.start_mark)}: {problem}")


def _documents(text: str, source: _Splicer) -> Iterator[Document]:
    # libyaml is required, not a speed-up: rocsparse_common.yaml holds a tab that PyYAML's own parser rejects.
    for node in yaml.compose_all(text, Loader=yaml.CSafeLoader):
        sections = yaml.constructor.SafeConstructor().construct_document(node)
        if not isinstance(sections, dict) or sections.get("Tests") is None:
            continue
        tests = [value for key, value in node.value if key.value == "Tests"][-1]
        place = source.place(tests.start_mark)
        if not isinstance(sections["Tests"], list):
            raise UsageError(f"{place}: Tests must be a list of mappings")
        yield Document(sections, place, [source.place(entry.start_mark) for entry in tests.value])
