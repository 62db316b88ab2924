"""`python -m simulated_gpus ARGUMENTS`: gfxmatrix on a host whose AMD GPUs are the simulator.

The cached toolchain passes for one of AMD's. fixtures/simulated_gpu.c goes before the simulator, and makes it
the GPU that the mask names, with the defect that SIMULATED_GPU_DEFECTS gives that GPU.
"""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from fake_gpus import fake_amd_gpus
from gfxmatrix.backends import device
from gfxmatrix.frontends.cli import main
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains import discovery


def simulated_gpus(folder, installed, processor, defects):
    """The variables of a host with one GPU for each defect."""
    runtime, shim = runtime_for(installed), folder / "simulated_gpu.so"
    source = Path(__file__).with_name("fixtures") / "simulated_gpu.c"
    soname = f'-DRUNTIME="{runtime.layout.soname}"'
    subprocess.run(["gcc", "-shared", "-fPIC", "-Wall", "-Werror", soname, source, "-o", shim], check=True)
    simulated = runtime.variables(parse_arch(processor), inherited={"LD_PRELOAD": str(shim)})
    return fake_amd_gpus(folder, [processor] * len(defects)) | {
        "PYTHONPATH": str(Path(__file__).parent),
        "SIMULATED_GPU_DEFECTS": " ".join(defects),
        "SIMULATED_GPU_FOLDER": str(folder),
        "SIMULATED_ROCM": installed.identity,
        **{f"ON_GPU_{name}": value for name, value in simulated.items()},
    }


def _installed(kind, facts, real=discovery._installed):
    found = real(kind, facts)
    return replace(found, runs_on_device=True) if found.identity == os.environ["SIMULATED_ROCM"] else found


def _variables(start, real=device.variables):
    own = {name[7:]: value for name, value in os.environ.items() if name.startswith("ON_GPU_")}
    return {**real(start), **own}


if __name__ == "__main__":
    discovery._installed, device.variables = _installed, _variables
    main()
