"""Build the runtime with the host's compiler, once for a user.

A finished runtime lies in a folder named after all that went into it, and never changes. The work is done
in another folder, one for each copy of the sources, where ninja keeps it for the next toolchain or edit.
"""

import hashlib
import os
import platform
import re
import shlex
import shutil
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UnavailableError
from gfxmatrix.processes.commands import run_command
from gfxmatrix.processes.locks import lock_beside
from gfxmatrix.simulator.generated import generated_sources
from gfxmatrix.simulator.layout import Layout
from gfxmatrix.toolchains import store

FLAGS_VARIABLE = "GFXMATRIX_SIMULATOR_FLAGS"
ALIAS = "libgfxsim.so"  # A name for the runtime that no toolchain has.
_UNVERSIONED = "libamdhip64.so"
_PACKAGE = Path(__file__).parent
_DEADLINE = 3600
_CANCELLED = "The simulator's build was cancelled."
_COMMON = "-std=c++20 -fPIC -pthread -fno-semantic-interposition -Inative"
_ENGINE = (
    "-O2 -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fvisibility=hidden "
    "-fno-stack-protector"
)
_ENGINE_WITH_GCC = (
    "-fno-thread-jumps",  # It would turn selects into branches, which do not vectorise.
    "-fpeel-loops",  # Rows stay in vector registers.
    "-fno-tree-loop-distribute-patterns",  # Its copies are narrower than the loads that follow, which wait.
    "-fno-peephole2",  # g++ 12.2 crashes in it.
)
_ENGINE_UNITS = ("engine", "engine/memory", "sanitizer")
_THIS_CPU = {
    "x86_64": "-march=native -mprefer-vector-width=512 -mno-vzeroupper -fcf-protection=none",
    "aarch64": "-mcpu=native",
}
_TOOLS = {"gfxsim-decoder": "decoder.o", "gfxsim-targets": "targets.o loading.o"}


@dataclass(frozen=True)
class _Host:
    compiler: Path
    extra_flags: str

    @property
    def identity(self) -> tuple[object, ...]:
        with Path("/proc/cpuinfo").open() as lines:
            features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
        status = self.compiler.stat()
        return self.compiler, status.st_size, status.st_mtime_ns, self.extra_flags, features


def built_folder(
    layout: Layout, progress: Callable[[str], None], jobs: int | None, cancel: threading.Event | None
) -> Path:
    """The folder that holds the runtime and its tools, which is made now if it does not exist."""
    host = _Host(_host_compiler(), os.environ.get(FLAGS_VARIABLE, ""))
    sources = _sources()
    recipe = [(_PACKAGE / name).read_bytes() for name in ("building.py", "generated.py")]
    toolchain = _digest(layout, layout.hip_library.stat().st_mtime_ns)
    cache = store.cache_folder("simulator")
    inputs = _digest(host.identity, toolchain, *recipe, list(sources), *sources.values())
    folder = cache / f"hip{layout.hip_major}-{inputs}"
    if folder.is_dir():
        return folder
    work = cache / f"work-{_digest(host.identity, _PACKAGE)}"
    progress("building the simulator, which is done once and takes a few minutes")
    with _locked(work, cancel):
        if not folder.is_dir():
            _prepare(work, toolchain, sources, layout, host)
            _run_ninja(work, jobs or len(os.sched_getaffinity(0)), cancel)
            _publish(work, [f"{toolchain}/{layout.soname}", *_TOOLS], folder)
    return folder


def sanitizer_library() -> str | None:
    """A runtime that g++ built with the address sanitizer needs this loaded before all else."""
    if not re.search(r"-fsanitize=\S*address", os.environ.get(FLAGS_VARIABLE, "")):
        return None
    return run_command([_host_compiler(), "-print-file-name=libasan.so"], timeout=60).output.strip()


def _locked(work: Path, cancel: threading.Event | None) -> AbstractContextManager[object]:
    try:
        return lock_beside(work, cancel)
    except InterruptedError:
        raise UnavailableError(_CANCELLED) from None


def _host_compiler() -> Path:
    for name in filter(None, (os.environ.get("GFXMATRIX_SIMULATOR_CXX"), "g++", "clang++")):
        if found := shutil.which(name):
            return Path(found)
    raise UnavailableError(
        "The simulator is built with g++ or clang++, and neither is on the PATH. Install one."
    )


def _sources() -> dict[str, bytes]:
    found = {}
    for folder, _, names in os.walk(_PACKAGE / "native"):
        within = os.path.relpath(folder, _PACKAGE)
        for name in names:
            if name.endswith((".cpp", ".h", ".inc")):
                found[f"{within}/{name}"] = Path(folder, name).read_bytes()
    return dict(sorted(found.items()))


def _digest(*parts: object) -> str:
    """Every run of a program waits for this, and the repr of a megabyte of sources would be slow."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _prepare(work: Path, toolchain: str, sources: dict[str, bytes], layout: Layout, host: _Host) -> None:
    # Each of these folders is compiled as one file: their time would otherwise go into standard headers.
    units = {
        f"{Path(part).name}.cpp": "".join(f'#include "{name}"\n' for name in _compiled(sources, part))
        for part in ("loading", "device", "hip", "engine/host_code", *_ENGINE_UNITS)
    }
    made = {f"{toolchain}/{name}": text for name, text in generated_sources(layout).items()}
    made |= units | {"build.ninja": "\n".join(_plan(toolchain, sources, layout, host)) + "\n"}
    # ninja reads copies, whose times change exactly when their contents do.
    for name, content in (sources | {name: text.encode() for name, text in made.items()}).items():
        if not (path := work / name).exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    # Only this folder, because a cached toolchain's headers include another C library's.
    if not (link := work / toolchain / "include/hip").is_symlink():
        link.parent.mkdir()
        link.symlink_to(layout.headers / "hip")


def _run_ninja(work: Path, jobs: int, cancel: threading.Event | None) -> None:
    ninja = shutil.which("ninja", path=sysconfig.get_path("scripts")) or "ninja"
    # Whoever asks may be running on the simulator already.
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    finished = run_command(
        [ninja, "--quiet", f"-j{jobs}"], timeout=_DEADLINE, cwd=work, env=env, cancel=cancel
    )
    if finished.cancelled:
        raise UnavailableError(_CANCELLED)
    if not finished.ok:
        said = re.sub(r"^FAILED: .*\n.*\n", "", finished.output, flags=re.MULTILINE)
        (log := work / "build.log").write_text(finished.output)
        cause = "it ran out of time" if finished.timed_out else "\n".join(said.splitlines()[:40])
        raise UnavailableError(f"The simulator could not be built (see {log}):\n{cause}")


def _compiled(sources: dict[str, bytes], part: str) -> list[str]:
    return [name for name in sources if Path(name).parent == Path("native", part) and name.endswith(".cpp")]


def _plan(toolchain: str, sources: dict[str, bytes], layout: Layout, host: _Host) -> Iterator[str]:
    compiler = shlex.quote(str(host.compiler)).replace("$", "$$")
    extra = host.extra_flags.replace("$", "$$")
    ccache = "ccache " if shutil.which("ccache") else ""
    yield "rule compile"
    yield f"  command = {ccache}{compiler} {_COMMON} $flags {extra} -MD -MF $out.d -c $in -o $out"
    yield "  depfile = $out.d\n  deps = gcc"
    yield f"rule link\n  command = {compiler} -pthread $flags {extra} $in -ldl -o $out"
    engine = f"{_ENGINE} {_THIS_CPU.get(platform.machine(), '')}"
    if "clang" not in run_command([host.compiler, "--version"], timeout=60).output:
        engine = " ".join((engine, *_ENGINE_WITH_GCC))
    hip = (
        f"-O1 -D__HIP_PLATFORM_AMD__ -Wno-deprecated-declarations -isystem {toolchain}/include -I{toolchain}"
    )
    library = {
        **{f"{Path(part).name}.o": (f"{Path(part).name}.cpp", engine) for part in _ENGINE_UNITS},
        **{f"{name}.o": (name, engine) for name in _compiled(sources, "engine/arithmetic")},
        "host_code.o": ("host_code.cpp", f"{engine} -O1"),
        "loading.o": ("loading.cpp", "-O1"),
        "device.o": ("device.cpp", "-O1"),
        f"{toolchain}/hip.o": ("hip.cpp", hip),
        f"{toolchain}/toolchain.o": (f"{toolchain}/toolchain.cpp", "-O0"),
    }
    tools = {f"{Path(name).stem}.o": (name, "-O1") for name in _compiled(sources, "tools")}
    for output, (source, flags) in (library | tools).items():
        yield f"build {output}: compile {source}\n  flags = {flags}"
    for name, objects in _TOOLS.items():
        yield f"build {name}: link {objects}"
    # hipRTC and ctypes ask for HIP by this name. A runtime that needs it, and finds itself, answers to it.
    yield f"build {_UNVERSIONED}: link\n  flags = -shared -Wl,-soname,{_UNVERSIONED} -x c++ /dev/null -x none"
    objects = " ".join((*library, _UNVERSIONED))
    yield f"build {toolchain}/{layout.soname}: link {objects} | {toolchain}/exports.map"
    options = f"-soname,{layout.soname},--version-script={toolchain}/exports.map,-Bsymbolic,-z,nodelete"
    options += ",--no-as-needed,--disable-new-dtags,-rpath,'$$ORIGIN'"
    options += ",--wrap=__cxa_atexit"  # See device/device.cpp.
    yield f"  flags = -shared -Wl,{options}"


def _publish(work: Path, products: list[str], folder: Path) -> None:
    staged = work / "staged"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    for name in products:
        shutil.copy(work / name, staged)
    for name in (ALIAS, _UNVERSIONED):
        (staged / name).symlink_to(Path(products[0]).name)
    try:
        staged.rename(folder)
    except OSError:
        if not folder.is_dir():  # Else an equal copy of the sources was built at the same time.
            raise
