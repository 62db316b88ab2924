"""A script that talks to a GPU runtime, in a process of its own. Standard library only, for any Python 3.

`cuda` and `rocm` make device 0 write a pattern, and read it back. `cuda-uuids` lists the visible devices.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

LOST, CANNOT_CHECK = 3, 77
_PATTERN = 0x600DF00D
_WORDS = 32
_OUT_OF_MEMORY = 2
# The toolkit's stub library, and a driver that cannot compile PTX, say nothing about the GPU.
_CUDA_INCONCLUSIVE = (_OUT_OF_MEMORY, 34, 221, 222, 223)
_PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry fill(.param .u64 words, .param .u32 pattern) {
    .reg .u32 %lane, %value;
    .reg .u64 %address;
    ld.param.u64 %address, [words];
    ld.param.u32 %value, [pattern];
    mov.u32 %lane, %tid.x;
    cvta.to.global.u64 %address, %address;
    mad.wide.u32 %address, %lane, 4, %address;
    st.global.u32 [%address], %value;
    ret;
}
"""


class Runtime:
    def __init__(self, candidates: list[str], inconclusive: tuple[int, ...]) -> None:
        self.inconclusive = inconclusive
        for candidate in candidates:
            try:
                self.library = ctypes.CDLL(candidate)
            except OSError:
                continue
            return
        print(f"{candidates[-1]} cannot be loaded")
        sys.exit(CANNOT_CHECK)

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            print(f"{function} returned error {status}")
            sys.exit(CANNOT_CHECK if status in self.inconclusive else LOST)


def _cuda() -> Runtime:
    cuda = Runtime(["libcuda.so.1"], _CUDA_INCONCLUSIVE)
    cuda.call("cuInit", 0)
    return cuda


def fill_with_cuda(words: ctypes.Array[c_uint32]) -> None:
    cuda, size = _cuda(), c_size_t(ctypes.sizeof(words))
    device, context, module, kernel = c_int(), c_void_p(), c_void_p(), c_void_p()
    memory, pattern = c_uint64(), c_uint32(_PATTERN)
    cuda.call("cuDeviceGet", byref(device), 0)
    cuda.call("cuDevicePrimaryCtxRetain", byref(context), device)
    cuda.call("cuCtxSetCurrent", context)
    cuda.call("cuModuleLoadData", byref(module), _PTX)
    cuda.call("cuModuleGetFunction", byref(kernel), module, b"fill")
    cuda.call("cuMemAlloc_v2", byref(memory), size)
    parameters = (c_void_p * 2)(ctypes.addressof(memory), ctypes.addressof(pattern))
    cuda.call("cuLaunchKernel", kernel, 1, 1, 1, _WORDS, 1, 1, 0, None, parameters, None)
    cuda.call("cuMemcpyDtoH_v2", words, memory, size)


def fill_with_hip(words: ctypes.Array[c_uint32]) -> None:
    """HIP has no portable kernel format, but its memset is a kernel that the runtime brings along."""
    root = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
    # Without the development package, only the versioned names exist.
    names = [*(f"libamdhip64.so.{major}" for major in range(12, 4, -1)), "libamdhip64.so"]
    hip = Runtime([*(str(root / "lib" / name) for name in names), *names], (_OUT_OF_MEMORY,))
    memory, size, device_to_host = c_void_p(), c_size_t(ctypes.sizeof(words)), 2
    hip.call("hipMalloc", byref(memory), size)
    hip.call("hipMemsetD32", memory, _PATTERN, c_size_t(_WORDS))
    hip.call("hipMemcpy", words, memory, size, device_to_host)


def print_cuda_uuids() -> None:
    cuda, count, uuid = _cuda(), c_int(), ctypes.create_string_buffer(16)
    cuda.call("cuDeviceGetCount", byref(count))
    for device in range(count.value):
        cuda.call("cuDeviceGetUuid_v2", uuid, device)
        print(uuid.raw.hex())


def main(job: str) -> None:
    if job == "cuda-uuids":
        print_cuda_uuids()
        return
    words = (c_uint32 * _WORDS)()
    (fill_with_cuda if job == "cuda" else fill_with_hip)(words)
    if list(words) != [_PATTERN] * _WORDS:
        print("the GPU wrote wrong values")
        sys.exit(LOST)


if __name__ == "__main__":
    main(sys.argv[1])
