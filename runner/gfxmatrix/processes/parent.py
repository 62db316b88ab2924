"""The parent of a toolchain's Python processes. It runs in that toolchain's interpreter and container.

It imports the `preload` modules once, then forks a keeper for each connection. The keeper's child goes
on as the interpreter that was asked for; with nothing preloaded, it becomes a fresh one.
"""

import gc
import os
import platform
import runpy
import select
import signal
import sys
from contextlib import suppress
from importlib import import_module

from gfxmatrix.processes.channel import Channel, Message, listen
from gfxmatrix.processes.forked_exit import ForkedExit
from gfxmatrix.processes.forking import fork_hazard
from gfxmatrix.processes.keeper import execute, keep
from gfxmatrix.processes.tree import reap_children

_ALWAYS_PRELOADED = ("pytest", "gfxmatrix.plugin.entry")
# What each pytest would import for itself.
_PRELOADED_IF_PRESENT = ("execnet", "getpass", "pdb", "readline", "xml.etree.ElementTree")
# Other plugins are left to pytest, which rewrites their asserts. These have none that a test could fail.
_OUR_PLUGINS = ("pytest_timeout", "xdist", "xdist.dsession", "xdist.looponfail", "xdist.newhooks")


def main() -> None:
    path, *modules = sys.argv[1:]
    sys.path[:] = [entry or os.getcwd() for entry in sys.path]
    forked_exit = ForkedExit()
    if modules:
        _preload(modules, forked_exit)
    hazard = fork_hazard() if modules else None
    request = _serve(path, hazard)
    if hazard or not modules:
        execute([sys.executable, *request["argv"]])
    try:
        _run_here(request["argv"])
    except SystemExit as leaving:
        forked_exit.status = leaving.code if isinstance(leaving.code, int) else None
        raise
    forked_exit.status = 0


def _preload(modules: list[str], forked_exit: ForkedExit) -> None:
    gc.disable()
    for module in (*modules, *_ALWAYS_PRELOADED):
        import_module(module)
    for module in getattr(import_module("_pytest.config"), "default_plugins", ()):
        import_module(f"_pytest.{module}")
    numpy = ["numpy.random"] if "numpy" in sys.modules else []
    for module in (*_PRELOADED_IF_PRESENT, *numpy, *_OUR_PLUGINS):
        with suppress(ImportError):
            import_module(module)
    _exempt_our_plugins_from_rewriting()
    platform.platform()  # each xdist worker asks, and the first answer starts a process
    forked_exit.note_inheritance()
    gc.freeze()  # or each child's first collection would copy every page
    gc.enable()


def _exempt_our_plugins_from_rewriting() -> None:
    """Or pytest warns that they were imported too early."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _OUR_PLUGINS:
            module.__doc__ = f"{module.__doc__ or ''} PYTEST_DONT_REWRITE"


def _serve(path: str, hazard: str | None) -> Message:
    listener = listen(path)
    # Ignoring the signal would reap them too, but would hide their CPU time from `time` and from Slurm.
    signal.signal(signal.SIGCHLD, lambda *_: reap_children({}))
    sys.stdout.flush()
    greeted = False
    # Standard input closes with the runner, even where a container client hides this process from its keeper.
    while 0 not in select.select([listener.fileno(), 0], [], [])[0]:
        channel = Channel(listener.accept()[0])
        if not greeted:
            channel.send({"hazard": hazard})
            greeted = True
        elif os.fork() == 0:
            listener.close()
            return keep(channel)
        channel.close()
    os._exit(0)


def _run_here(argv: list[str]) -> None:
    """Takes the two command lines that are ever asked for: `-m pytest ...` and execnet's `-u -c CODE`."""
    if argv[0] == "-m":
        sys.argv = argv[1:]
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = ["-c"]
        exec(argv[-1], {"__name__": "__main__"})
