"""GPUs that exist only for discovery and health checks. Each function returns environment variables."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

_NVIDIA_SMI = """\
#!{python} -IS
import os, sys
options = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
for gpu in {gpus!r}:
    gpu["memory.used"] = str(1536 + 1024 * int(os.environ.get("FAKE_GPU_OTHERS_GIB", 0)))
    if options.get("--id", gpu["uuid"]) == gpu["uuid"]:
        print(", ".join(gpu[field] for field in options["--query-gpu"].split(",")))
"""
_RUNTIME = """
#include <stdlib.h>
#include <string.h>
static unsigned memory[32];
static int status(void) { return atoi(getenv("FAKE_GPU_STATUS") ?: "0"); }
static int fill(unsigned pattern) {
    for (int i = 0; i < 32 && !getenv("FAKE_GPU_WRITES_NOTHING"); ++i) memory[i] = pattern;
    return 0;
}
#define CALL(name) int name(void) { return status(); }
CALL(hipMalloc) CALL(cuInit) CALL(cuDeviceGet) CALL(cuDevicePrimaryCtxRetain) CALL(cuCtxSetCurrent)
CALL(cuModuleLoadData) CALL(cuModuleGetFunction) CALL(cuMemAlloc_v2)
int hipMemsetD32(void *target, int pattern) { return fill(pattern); }
int cuLaunchKernel(void *kernel, int gx, int gy, int gz, int bx, int by, int bz, int shared, void *stream,
                   unsigned **arguments) { return fill(*arguments[1]); }
int hipMemcpy(void *host, void *device, size_t size) { memcpy(host, memory, size); return 0; }
int cuMemcpyDtoH_v2(void *host, void *device, size_t size) { memcpy(host, memory, size); return 0; }
static int sticky;
void trap(void) { sticky = 719; }
int cuCtxSynchronize(void) { return sticky; }
int cuCtxGetCurrent(void **context) { *context = memory; return 0; }
static size_t own;
int cuMemGetInfo_v2(size_t *free, size_t *total) {
    *total = 80ul << 30;
    *free = *total - ((own + atoi(getenv("FAKE_GPU_OTHERS_GIB") ?: "0")) << 30);
    return 0;
}
int take(int gib) { return own + gib > 80 ? 2 : (own += gib, 0); }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { *active = 1; return 0; }
CALL(cuCtxPushCurrent_v2) CALL(cuCtxPopCurrent_v2) CALL(cuDevicePrimaryCtxRelease_v2)
int cuGetErrorName(int error, const char **name) { *name = "CUDA_ERROR_LAUNCH_FAILED"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetUuid_v2(char *uuid) { memcpy(uuid, "\\x1a\\xaa\\xaa\\xaa", 4); return 0; }
"""
_PARTS = ("MAJOR", "MINOR", "PATCH")
_PATH = os.environ["PATH"]


def fake_amd_gpus(folder, processors, *, memory=64 << 30):
    """A KFD topology of one CPU and these GPUs, such as ["gfx90a", "gfx942"]. GPU N is pinned by index N."""
    nodes = folder / "kfd" / "nodes"
    write_properties(nodes / "0", cpu_cores_count=8, simd_count=0, gfx_target_version=0)
    for number, processor in enumerate(processors, start=1):
        major, minor, step = int(processor[3:-2]), int(processor[-2], 16), int(processor[-1], 16)
        write_properties(
            nodes / str(number),
            simd_count=416,
            gfx_target_version=major * 10000 + minor * 100 + step,
            capability=1 << 26,
            drm_render_minor=127 + number,
            unique_id=0xA000 + number,
        )
        write_properties(nodes / str(number) / "mem_banks" / "0", heap_type=1, size_in_bytes=memory)
    return {"GFXMATRIX_KFD_TOPOLOGY": str(nodes.parent), "GFXMATRIX_LOCK_DIR": str(folder / "locks")}


def fake_nvidia_gpus(folder, archs, *, memory=80 << 30):
    """An nvidia-smi that knows these GPUs, such as ["sm_90", "sm_90"]. GPU N is pinned by nvidia_uuid(N)."""
    gpus = [
        {
            "uuid": nvidia_uuid(index),
            "name": f"NVIDIA Fake {arch}",
            "compute_cap": f"{arch[3:-1]}.{arch[-1]}",
            "driver_version": "580.1",
            "mig.mode.current": "[N/A]",
            "memory.total": str(memory >> 20),
            "utilization.gpu": "100",
        }
        for index, arch in enumerate(archs)
    ]
    tool = fake_tool(folder, "nvidia-smi", _NVIDIA_SMI.format(python=sys.executable, gpus=gpus))
    return tool | {"GFXMATRIX_LOCK_DIR": str(folder / "locks")}


def nvidia_uuid(index):
    return f"GPU-{index:x}{'a' * 7}-0000-0000-0000-000000000000"


def fake_runtimes(tmp_path_factory):
    """HIP's and CUDA's libraries, as far as the health check uses them. CUDA's one device is nvidia_uuid(1).

    Their calls return FAKE_GPU_STATUS, and with FAKE_GPU_WRITES_NOTHING their kernels do not run.
    `trap()` leaves the calling process with a sticky error. `take(gib)` allocates, or frees if negative.
    """
    root = tmp_path_factory.getbasetemp() / "fake-runtimes"
    if not root.exists():
        (root / "lib").mkdir(parents=True)
        compile_it = ["g++", "-xc", "-shared", "-fPIC", "-", "-o", root / "lib/libcuda.so.1"]
        subprocess.run(compile_it, input=_RUNTIME, text=True, env={"PATH": _PATH}, check=True)
        shutil.copy(root / "lib/libcuda.so.1", root / "lib/libamdhip64.so.7")
    return {"ROCM_PATH": str(root), "LD_LIBRARY_PATH": str(root / "lib")}


def fake_toolchains(folder, rocm="6.4.3"):
    """A ROCm and a CUDA 13.0 that state a version and compile nothing, and no torch to contradict them."""
    for name, text in {
        "rocm/.info/version": rocm,
        "rocm/include/hip/hip_version.h": "".join(
            f"#define HIP_VERSION_{part} {number}\n"
            for part, number in zip(_PARTS, rocm.split("."), strict=True)
        ),
        "python/torch/__init__.py": "raise ImportError('no torch here')",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    printing_tool(folder / "rocm", "hipcc", "AMD clang version 19.0.0\n")
    printing_tool(folder / "cuda", "nvcc", "Cuda compilation tools, release 13.0, V13.0.88\n")
    places = {"ROCM_PATH": "rocm", "CUDA_HOME": "cuda", "PYTHONPATH": "python", "XDG_CACHE_HOME": "cache"}
    return {variable: str(folder / name) for variable, name in places.items()}


def printing_tool(folder, name, output, *, status=0, first=""):
    """A tool that runs the shell line `first`, prints `output` and exits."""
    return fake_tool(folder, name, f"#!/bin/sh\n{first}\nprintf %s {shlex.quote(output)}\nexit {status}\n")


def fake_tool(folder, name, script):
    path = Path(folder, "bin", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(script)
    path.chmod(0o755)
    return {"PATH": f"{path.parent}{os.pathsep}{os.environ['PATH']}"}


def write_properties(folder, **properties):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "properties").write_text("".join(f"{key} {value}\n" for key, value in properties.items()))
