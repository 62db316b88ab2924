"""Watch a suite for whatever could tell it that its process began in another cell, or is a copy."""

import fcntl
import mmap
import os
import pkgutil
import random
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial, update_wrapper
from types import FrameType
from typing import Any

from gfxmatrix.contract.sharing import Ties
from gfxmatrix.contract.variables import CELL_VARIABLE, GPUS_VARIABLE, KERNEL_VARIABLE
from gfxmatrix.plugin import cell
from gfxmatrix.plugin.sharing.callers import (
    caller_of,
    is_installed,
    is_own,
    is_within,
    module_of,
    place_of,
    shown,
)
from gfxmatrix.processes import forking

_OURS = "GFXMATRIX_"
# They copy all variables, to put them back or to start a tool, and have no use for ours.
_COPY_BLINDLY = ("torch", "numpy", "scipy", "triton", "unittest.mock")
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/opt/rocm", f"{sys.base_prefix}/lib/")
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn")
_CHANGES_A_PATH = ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree")
_MAKES_A_NAME = ("tempfile.mkdtemp", "tempfile.mkstemp")
_AUDITED = frozenset(("import", "open", "socket.bind", *_MAKES_A_NAME, *_STARTS_A_PROGRAM, *_CHANGES_A_PATH))
# Python audits none of these, whose answers differ from one process to the next.
_PRIVATE_ANSWERS = (
    (os, "getpid", "asked for its process id"),
    (os, "urandom", "drew a unique name or number"),
    (random, "_urandom", "drew a unique name or number"),
    (tempfile, "gettempdir", "used the temporary folder"),
)
_REFERENCES_OF_OUR_OWN = 2  # the dictionary's, and the argument
_IMPORT = compile("__import__(name)", "", "eval")


class _Watched(partial[Any]):
    """In the place of a function. A module that imports that by name keeps this, and may pickle it."""

    def __reduce__(self) -> tuple[Any, ...]:
        function = self.args[0]
        return pkgutil.resolve_name, (f"{function.__module__}:{function.__name__}",)


class Watch:
    def __init__(
        self, variables: Collection[str], after_import: Callable[[Callable[[], object]], None]
    ) -> None:
        """`after_import` is given each import of a package by the project's own code, to carry out."""
        self._values = {name: os.environ.get(name) for name in variables}
        self._after_import = after_import
        self._read: dict[str, str] = {}
        self._read_by_libraries: dict[str, dict[str, object]] = {}
        self._files: set[str] = set()
        self._temporary: list[str] = []
        """The first copy to exit would remove them."""
        self._no_copy = self._no_twin = ""
        self._audited = _AUDITED
        self._is_paused = False
        self._importing: set[str] = set()
        self._inherited = set(forking.open_files())
        self._shared_memory, self._libraries = forking.mappings("rw-s"), forking.mappings("r-xp")
        self._originals = [(module, name, getattr(module, name)) for module, name, _ in _PRIVATE_ANSWERS]
        for module, name, deed in _PRIVATE_ANSWERS:
            function = getattr(module, name)
            setattr(module, name, update_wrapper(_Watched(self._answer_privately, function, deed), function))
        self._environs: tuple[Any, ...] = (os.environ, os.environb)
        self._watch_variables()
        cell.on_asked.append(self._note_cell)

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            __tracebackhide__ = True
            if event in self._audited and not self._is_paused:
                self._audit(event, arguments, sys._getframe().f_back)

        audit.__cantrace__ = True  # type: ignore[attr-defined]
        sys.addaudithook(audit)

    def end_of_imports(self) -> None:
        """What tests do with files and processes is their own affair."""
        self._audited = frozenset()
        for module, name, original in self._originals:
            if isinstance(getattr(module, name), _Watched):
                setattr(module, name, original)

    def stop(self) -> None:
        self.end_of_imports()
        for environ in self._environs:
            environ.__class__ = os._Environ
        cell.on_asked.remove(self._note_cell)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For this plugin's own work in the middle of the suite's."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def moved(self) -> None:
        self._values = {name: os.environ.get(name) for name in self._values}

    def tie_to_cell(self, reason: str) -> None:
        self._read.setdefault(CELL_VARIABLE, reason)

    def ties(self, own_files: Collection[forking.FileIdentity]) -> Ties:
        """`own_files` are those that a copy will replace."""
        for name, value in self._values.items():
            if os.environ.get(name) != value:
                self._read.setdefault(name, f"the suite sets {name}")
        self._judge_libraries()
        libraries = forking.mappings("r-xp")
        for path in filter(_names_our_variables, libraries - self._libraries):
            self.tie_to_cell(f"{shown(path)} may read the cell's variables")
        self._libraries = libraries
        child = "it left a process running" if forking.has_children() else ""
        held = self._held_files(own_files)
        hazard = forking.fork_hazard()
        shares_memory = forking.mappings("rw-s") - self._shared_memory
        no_copy = (
            f"its import {hazard}" if hazard else "",
            self._no_copy,
            child,
            *(f"it keeps {shown(path)} open" for path in held.values()),
            *(f"its import made {path}" for path in self._temporary if os.access(path, os.F_OK)),
            "its import shares memory" if shares_memory else "",
        )
        written = (f"it writes {shown(path)}" for file, path in held.items() if _is_rewritten(file, path))
        return Ties(
            read=dict(self._read),
            files=sorted(self._files),
            no_copy=next(filter(None, no_copy), ""),
            no_twin=self._no_twin or child or next(written, ""),
            no_heir=child,
        )

    def _held_files(self, own_files: Collection[forking.FileIdentity]) -> dict[int, str]:
        """Copies would share each one's offset, or its peer."""
        harmless = {*own_files, *map(forking.identity, (os.devnull, "/dev/urandom"))}
        return {
            descriptor: os.readlink(f"/proc/self/fd/{descriptor}")  # noqa: PTH115
            for descriptor, each in forking.open_files().items()
            if descriptor not in self._inherited and each not in harmless
        }

    def _watch_variables(self) -> None:
        watched = {spelling: name for name in self._values for spelling in (name, os.fsencode(name))}
        note = self._note_variable

        class _Environ(os._Environ):  # type: ignore[type-arg]
            def __getitem__(self, key: Any) -> Any:
                value = None
                try:
                    return (value := super().__getitem__(key))
                finally:
                    if key in watched:
                        note(watched[key], value, sys._getframe().f_back)

        for environ in self._environs:
            environ.__class__ = _Environ

    def _note_variable(self, name: str, value: object, frame: FrameType | None) -> None:
        if self._is_paused or not (caller := caller_of(frame)):
            return
        if is_own(caller):
            self._read.setdefault(name, f"{place_of(caller)} read {name}")
        elif not (name.startswith(_OURS) and is_within(module_of(caller), _COPY_BLINDLY)):
            self._read_by_libraries.setdefault(place_of(caller), {})[name] = value

    def _judge_libraries(self) -> None:
        """One that copies all variables, as for a program that it runs, counts only if it keeps the copy."""
        for place, values in self._read_by_libraries.items():
            is_a_copy = {CELL_VARIABLE, GPUS_VARIABLE} <= values.keys()
            if not is_a_copy or sys.getrefcount(values[CELL_VARIABLE]) > _REFERENCES_OF_OUR_OWN:
                # Its temporary files may as well lie in another cell's folder, which outlasts that cell.
                for name in values.keys() - {"TMPDIR"}:
                    self._read.setdefault(name, f"{place} read {name}")

    def _note_cell(self) -> None:
        if not self._is_paused and (caller := caller_of(sys._getframe())):
            self.tie_to_cell(f"{place_of(caller)} asked for the cell")

    def _answer_privately(self, function: Callable[..., Any], deed: str, *arguments: Any) -> Any:
        frame = sys._getframe().f_back
        is_bookkeeping = frame and is_within(module_of(frame), ("logging", "multiprocessing"))
        is_watched = self._audited and not (self._is_paused or is_bookkeeping)
        if is_watched and (caller := caller_of(frame)) and is_own(caller):
            self._no_copy = self._no_copy or f"{place_of(caller)} {deed}"
            if function.__name__ != "getpid":  # which stays true in a process that goes on itself
                self.tie_to_cell(f"{place_of(caller)} {deed}")
        return function(*arguments)

    def _audit(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if event == "import":
            if frame and (is_own(frame) or frame.f_code.co_name == "importorskip"):
                self._import(arguments[0].partition(".")[0], frame)
        elif event in _MAKES_A_NAME:
            self._temporary.append(os.fsdecode(arguments[0]))
        elif (caller := caller_of(frame)) and is_own(caller):
            self._note_deed(event, arguments, place_of(caller))

    def _import(self, name: str, importer: FrameType) -> None:
        """Python tells of an import only before it. Done here, it is over when Python comes to it."""
        __tracebackhide__ = True
        if name in sys.modules or name in sys.stdlib_module_names or name in self._importing:
            return
        # So that a warning about the import is still one about the importer.
        code = _IMPORT.replace(co_filename=importer.f_code.co_filename, co_firstlineno=importer.f_lineno or 1)
        self._importing.add(name)
        try:
            self._after_import(
                partial(eval, code, importer.f_globals, {"name": name, "__tracebackhide__": 1})
            )
        finally:
            self._importing.remove(name)

    def _note_deed(self, event: str, arguments: tuple[Any, ...], place: str) -> None:
        if event in _STARTS_A_PROGRAM:
            self._no_twin = self._no_twin or f"{place} ran a program"
            for name in self._values.keys() - {KERNEL_VARIABLE}:
                self._read.setdefault(name, f"{place} ran a program, which may read the cell's variables")
        elif event == "socket.bind":
            self._no_twin = self._no_twin or f"{place} took an address"
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            flags = arguments[2] if event == "open" else os.O_WRONLY
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            if not (flags & os.O_APPEND or path.startswith(_NOT_FILES)):
                self._files.add(path)
                if flags & os.O_ACCMODE != os.O_RDONLY:
                    self._no_twin = self._no_twin or f"{place} changed {shown(path)}"


def _is_rewritten(descriptor: int, path: str) -> bool:
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    is_named = path.startswith("/") and not path.startswith(_NOT_FILES) and os.fstat(descriptor).st_nlink > 0
    return is_named and flags & os.O_ACCMODE != os.O_RDONLY and not flags & os.O_APPEND


def _names_our_variables(library: str) -> bool:
    """Native code reads a variable unseen."""
    if library.startswith(_SYSTEM) or is_installed(library):
        return False
    with (
        suppress(OSError, ValueError),
        open(library, "rb") as file,  # noqa: PTH123
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(_OURS.encode()) >= 0
    return False
