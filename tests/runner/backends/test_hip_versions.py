"""One suite has the same outcomes whether HIP forgets errors and aborts at a fault, or does neither."""

import pytest

from real_toolchains import any_hip, hip, name_of, write_matrix

KERNELS = """
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

__global__ void store(int* to) { if (to) *to = 1; }

// The second launch and the wait both succeed, and so clear the error of the first before HIP 7.0.
extern "C" int refused(long extended) {
    int* nowhere = nullptr;
    if (extended) hipExtLaunchKernelGGL(store, 1, 4096, 0, nullptr, nullptr, nullptr, 0, nowhere);
    else store<<<1, 4096>>>(nowhere);
    store<<<1, 1>>>(nowhere);
    return hipDeviceSynchronize();
}
extern "C" int handled() {
    store<<<1, 4096>>>(nullptr);
    if (hipGetLastError() != hipSuccess) store<<<1, 64>>>(nullptr);
    return 0;
}
extern "C" int fault() {
    store<<<1, 1>>>(reinterpret_cast<int*>(4096));
    return 0;
}
"""
TESTS = """
def test_refused(kernels): kernels.call("refused", 0)
def test_refused_extended(kernels): kernels.call("refused", 1)
def test_handled(kernels): kernels.call("handled")
def test_expected_fault(kernels): kernels.call("fault")
"""
SETTINGS = """
[run]
without_gpu = "simulate"
[build]
sources = ["kernels.hip"]
flags = [{flags}]
[[rules]]
match = {{ test = "*expected*" }}
action = "xfail"
reason = "overruns"
"""


@pytest.mark.parametrize(
    ("toolchain", "flags"), [(None, ""), ("rocm6.4", '"-fgpu-default-stream=per-thread"'), ("rocm7.2", "")]
)
def test_a_refused_launch_fails_and_an_expected_fault_does_not(project, toolchain, flags):
    name, files = (
        name_of(hip(toolchain) if toolchain else any_hip()),
        {"kernels.hip": KERNELS, "test_it.py": TESTS},
    )
    write_matrix(project.root, SETTINGS.format(flags=flags), toolchains=[name], archs=["gfx90a"], files=files)
    run = project.run()
    assert list(run.outcomes().values()) == ["failed", "failed", "passed", "xfailed"], run.output
    for test in ("test_refused", "test_refused_extended"):
        assert "hipErrorInvalid" in run.tests()[test]["message"]
