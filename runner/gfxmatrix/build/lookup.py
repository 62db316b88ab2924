"""Which files `#include` and `__has_include` could find. A depfile names only those that were read."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

_HEADER_NAME = re.compile(r"""["<]([\w./+-]+\.\w+)[">]|__has_(?:include|embed)\w*\s*\(\s*["<]([^">\n]+)""")
_FOLDER_OPTION = re.compile(r"(?:-I|-isystem|-iquote|-idirafter|--include-directory)=?(.*)")
_FOLDER_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")


class Lookup(msgspec.Struct, frozen=True, kw_only=True):
    """It errs on the side of too many, which costs a needless build."""

    folders: list[str]
    """Where the compiler may look."""
    words: list[str]
    """The parts of the names that it may look for."""

    @classmethod
    def of(
        cls, root: Path, inputs: Mapping[str, list[str]], flags: Sequence[str], env: Mapping[str, str]
    ) -> "Lookup":
        read = {path for paths in inputs.values() for path in paths}
        texts = (shlex.join(flags), *(_text(root / path) for path in read))
        # A macro may hold the name, so whatever looks like one counts.
        names = {"".join(groups) for text in texts for groups in _HEADER_NAME.findall(text)}
        listed = (folder for name in _FOLDER_VARIABLES for folder in env.get(name, "").split(":") if folder)
        folders = {*_folders_in(flags), *listed, *(str(Path(path).parent) for path in read)}
        own = [folder for folder in folders if not folder.startswith("/")]
        folders |= {str(Path(folder, name).parent) for folder in own for name in names if name[0] in "./"}
        words = {word for name in (*read, *names) for word in name.split("/")}
        return cls(folders=sorted(set(map(os.path.normpath, folders))), words=sorted(words))

    def findable(self, root: Path) -> list[str]:
        words, seen, found = set(self.words), set(self.folders), []
        folders = list(self.folders)
        while folders:
            with suppress(OSError), os.scandir(root / (folder := folders.pop())) as entries:
                for entry in (each for each in entries if each.name in words):
                    path = os.path.normpath(f"{folder}/{entry.name}")
                    if not entry.is_dir():
                        found.append(path)
                    elif path not in seen:
                        seen.add(path)
                        folders.append(path)
        return sorted(found)


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("latin-1")
    return ""


def _folders_in(flags: Iterable[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        if option := _FOLDER_OPTION.fullmatch(word):
            yield option[1] or next(words, ".")
