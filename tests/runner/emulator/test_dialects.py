"""Each cell gets its own toolchain's language and its own arch's limits. No real toolchain is needed."""

from real_toolchains import any_hip, message_of, name_of, outcomes, run_cells, write_matrix

EMULATE = '[run]\nwithout_gpu = "emulate"\n[build]\nemulator_flags = ["-O0"]\nsources = ["k.*"]\n'
CALLS = """
import pytest

@pytest.mark.parametrize("scene", {scenes})
def test(kernels, scene):
    kernels.call(scene)
"""

HIP = r"""
#include <hip/hip_runtime.h>
#include <hip/hip_fp8.h>

__global__ void tiled() { __shared__ char tile[60000]; tile[threadIdx.x] = 1; }
__global__ void masked() { if (threadIdx.x < 8) __shfl_sync(0xffffull, 1, 0); }
__global__ void ocp() { __hip_fp8_e4m3(1.0f); }
__global__ void dot() { assert(__builtin_amdgcn_sudot4(true, 0x0403fe01, true, 0x0403fe01, 0, false) == 30); }

extern "C" int shared() { tiled<<<1, 1, 10000, hipStreamDefault>>>(); return HIP_SUCCESS; }
extern "C" int mask() { masked<<<1, 64>>>(); return 0; }
extern "C" int fp8() { ocp<<<1, 1>>>(); return 0; }
extern "C" int builtin() { dot<<<1, 1>>>(); return 0; }
"""

CUDA = r"""
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__global__ void sum(int* total) {
    const float2 zero = {0};
    int value = __half2int_rn(2.75f) + __bfloat162int_rd(nv_bfloat16(-0.5f)) + (zero + zero).y;
    value += __shfl_sync(0xffffu << (threadIdx.x & 16), 0, 0, 16);  // the halves then meet again
    value += __fadd_rd(1, -1e-20f) == 1;
    for (int step = warpSize / 2; step; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    if (threadIdx.x == 0) atomicAdd_block(total, value);
}
__global__ void nothing() {}

extern "C" int reduce() {
    int* total;
    if (cudaMallocManaged(&total, sizeof *total) || cudaMemset(total, 0, sizeof *total)) return -1;
    sum<<<1, 32, 0, cudaStreamDefault>>>(total);
    return cudaDeviceSynchronize() || *total != 64;
}
extern "C" int unasked() { nothing<<<1, 1, 200000>>>(); return 0; }
extern "C" int asked() {
    cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
    return unasked();
}
"""


def run_scenes(folder, source, text, scenes, **axes):
    files = {source: text, "test_k.py": CALLS.format(scenes=scenes)}
    write_matrix(folder, EMULATE, files=files, **axes)
    _, results = run_cells(folder)
    passed = {
        name.split("-")[1]: [
            scene for scene in scenes if outcomes(result)[f"test_k.py::test[{scene}]"] == "passed"
        ]
        for name, result in results.items()
    }
    return passed, list(results.values())


def test_archs_that_share_a_build_keep_their_own_limits(tmp_path):
    scenes = ["shared", "mask", "fp8", "builtin"]
    passed, (gfx942, _) = run_scenes(
        tmp_path, "k.hip", HIP, scenes, toolchains=["rocm7.1"], archs=["gfx942", "gfx950"]
    )
    assert passed == {"gfx942": [], "gfx950": ["shared", "fp8"]}
    assert len(list(tmp_path.glob(".gfxmatrix/build/emulator-*/lib"))) == 1
    assert "k.hip:6 names lane 8, which does not make the call" in message_of(gfx942, "[mask]")
    assert "for gfx942:sramecc+:xnack- cannot use OCP fp8, in kernel ocp" in message_of(gfx942, "[fp8]")
    assert "dot8-insts" in message_of(gfx942, "[builtin]")


def test_cuda_source(tmp_path):
    scenes = ["reduce", "unasked", "asked"]
    passed, (sm80, _) = run_scenes(
        tmp_path, "k.cu", CUDA, scenes, toolchains=["cuda11.9"], archs=["sm_80", "sm_90"]
    )
    assert passed == {"sm80": ["reduce"], "sm90": ["reduce", "asked"]}
    assert "cudaErrorInvalidValue" in message_of(sm80, "[unasked]")


def test_the_real_compilers_error_comes_first(tmp_path):
    """Though the emulator's build fails sooner, and in a cell that comes first."""
    source = "#ifdef GFXMATRIX_EMULATOR\n#error from the emulator\n#else\n#error from the real one\n#endif\n"
    toolchains = ["rocm7.1", name_of(any_hip())]
    write_matrix(tmp_path, EMULATE, files={"k.hip": source}, toolchains=toolchains, archs=["gfx90a"])
    done, _ = run_cells(tmp_path)
    assert 0 < done.stdout.index("from the real one") < done.stdout.index("from the emulator"), done.stdout
