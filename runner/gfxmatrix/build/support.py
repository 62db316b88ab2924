"""What every kernel library gets besides its own sources, whichever back end builds it."""

from pathlib import Path

NATIVE = Path(__file__).parent / "native"

# HIP source: compile it exactly as the project's own.
SUPPORT_SOURCES = (NATIVE / "support" / "support.hip",)

# The <hip/...> headers for nvcc.
CUDA_INCLUDE = NATIVE / "cuda"

# native/support/launch_hooks.h defines the wrappers.
HIP_LINK_FLAGS = (
    "-Wl,--wrap=__hipRegisterFunction,--wrap=hipGetLastError",
    "-Wl,--wrap=hipLaunchKernel,--wrap=hipLaunchKernel_spt,--wrap=hipExtLaunchKernel",
)
CUDA_LINK_FLAGS = (
    "-Xlinker=--wrap=__cudaRegisterFunction,--wrap=cudaLaunchKernel",
    "-Xlinker=--wrap=__cudaGetKernel,--wrap=__cudaLaunchKernel",
)
