import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from gfxmatrix.build.support import SUPPORT_SOURCES
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.emulator.commands import RUNTIME_SOURCES, compile_command, link_command
from gfxmatrix.emulator.dialect import Dialect
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.processes.commands import run_command

FIXTURES = Path(__file__).parent / "fixtures"


def must_run(command):
    finished = run_command(command, timeout=300)
    assert finished.ok, finished.output
    return finished.output


@pytest.fixture(scope="session")
def emulator_build(tmp_path_factory, worker_id):
    """Builds all the fixtures into one library, once per wavefront size for all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "emulator builds"
    folder.mkdir(exist_ok=True)

    def build(wavefront):
        library = folder / f"wave{wavefront}.so"
        with FileLock(library.with_suffix(".lock")):
            if not library.exists():
                sources = [*sorted(FIXTURES.glob("*.hip")), *RUNTIME_SOURCES, *SUPPORT_SOURCES]
                objects = [folder / f"{source.stem}{wavefront}.o" for source in sources]
                dialect = Dialect(Vendor.HOST, (7, 2), wavefront)
                for source, obj in zip(sources, objects, strict=True):
                    command = compile_command("g++", dialect, ["-Wall"], source, obj, obj.with_suffix(".d"))
                    assert must_run(command) == "", "the emulator must add no warnings"
                must_run(link_command("g++", objects, library))
        return library

    return build


@pytest.fixture
def load(emulator_build, tmp_path):
    """Loads a copy of the library: it has a device of its own, so a sticky error ends with the test."""
    return lambda wavefront: KernelLibrary(shutil.copy(emulator_build(wavefront), tmp_path))


@pytest.fixture(params=[32, 64], ids=["wave32", "wave64"])
def each_wave(request, load):
    library = load(request.param)
    yield library
    library.release()


@pytest.fixture
def wave64(load):
    library = load(64)
    yield library
    library.release()
