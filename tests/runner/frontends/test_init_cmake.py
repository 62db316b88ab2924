"""`init`, then `run` with no edit, on CMake projects of the usual styles."""

import pytest

from fake_gpus import fake_amd_gpus, fake_nvidia_gpus
from gfxmatrix.frontends.starter import cmake_matrix
from gfxmatrix.frontends.starter.cmake_project import find_cmake_project
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.toolchains.store import lacks_hipcc
from real_toolchains import any_hip, name_of, needs, write_files

HEAD = "cmake_minimum_required(VERSION 3.21)\n"
KERNEL = """#include <hip/hip_runtime.h>
__global__ void store(int* out) { *out = warpSize; }
int lanes() {
    int *out, found = 0;
    (void)hipMalloc(&out, sizeof found);
    store<<<1, 1>>>(out);
    (void)hipMemcpy(&found, out, sizeof found, hipMemcpyDeviceToHost);
    return found;
}
"""
MAIN = "int lanes();\nint main() { return lanes() != 64; }\n"
HIP_LANGUAGE = {
    "CMakeLists.txt": f"""{HEAD}project(lanes LANGUAGES CXX HIP)
add_library(lanes SHARED lanes.hip)
include(CTest)
add_executable(check check.cpp)
target_link_libraries(check lanes)
add_test(NAME check COMMAND check)
""",
    "lanes.hip": KERNEL,
    "check.cpp": MAIN,
}
HIPCC = {
    "CMakeLists.txt": f"""{HEAD}project(lanes CXX)
if(NOT CMAKE_CXX_COMPILER MATCHES ".*hipcc$")
  message(FATAL_ERROR "use hipcc")
endif()
find_package(hip REQUIRED)
execute_process(COMMAND hipconfig --version COMMAND_ERROR_IS_FATAL ANY)
add_library(lanes STATIC lanes.cpp)
add_executable(check check.cpp)
target_link_libraries(check lanes)
enable_testing()
add_test(check check)
""",
    "lanes.cpp": KERNEL,
    "check.cpp": MAIN,
}
LIBRARY = {
    "CMakeLists.txt": f"""{HEAD}project(rocLanes LANGUAGES CXX)
set(ROCM_ROOT /opt/rocm CACHE PATH "")
set(LANES_ARCHS "gfx90a:xnack-;gfx1030" CACHE STRING "") # not gfx906
set(GPU_TARGETS ${{LANES_ARCHS}} CACHE STRING "" FORCE)
option(BUILD_CLIENTS_TESTS "Build (and install) the tests" OFF)
find_package(hip REQUIRED CONFIG PATHS ${{ROCM_ROOT}})
add_subdirectory(library)
if(BUILD_CLIENTS_TESTS)
  add_subdirectory(clients)
endif()
""",
    "library/CMakeLists.txt": "add_library(lanes SHARED lanes.cpp)\n"
    "target_link_libraries(lanes PRIVATE hip::device)",
    "library/lanes.cpp": KERNEL,
    "clients/CMakeLists.txt": "enable_testing()\nadd_executable(check check.cpp)\n"
    "target_link_libraries(check lanes)\nadd_test(NAME check COMMAND check)",
    "clients/check.cpp": MAIN,
}


@pytest.fixture(autouse=True)
def no_gpus(project, tmp_path):
    project.env |= fake_amd_gpus(tmp_path, []) | fake_nvidia_gpus(tmp_path, [])


@needs("cmake")
@pytest.mark.parametrize("files", [HIP_LANGUAGE, HIPCC, LIBRARY], ids=["hip-language", "hipcc", "library"])
def test_a_hip_project_passes_on_the_simulator(project, files):
    oldest = any_hip()
    assert not lacks_hipcc(oldest.root), f"run: gfxmatrix toolchain install {name_of(oldest)}"
    write_files(project.root, files | {"CHANGELOG.md": f"## lanes for ROCm {oldest.version}"})
    assert "Next: gfxmatrix run" in project.gfxmatrix("init").output
    wave64, wave32 = load_matrix(project.root / "test_matrix.toml").cells
    assert (wave64.toolchain.name, wave32.arch.wavefront) == (name_of(oldest), 32)
    run = project.run(wave64.name)
    assert (run.code, run.outcomes(), run.result()["ran_on"]) == (0, {"check": "passed"}, "simulator"), (
        run.output
    )


@needs("cmake")
def test_a_project_without_gpu_code_passes_on_the_host(project):
    files = {"cpp/CMakeLists.txt": HIP_LANGUAGE["CMakeLists.txt"].replace(" HIP", "").replace(".hip", ".cpp")}
    write_files(project.root, files | {"cpp/lanes.cpp": "int lanes() { return 64; }", "cpp/check.cpp": MAIN})
    assert "Adopting the CMake project lanes, with its ctest suite" in project.gfxmatrix("init").output
    run = project.run()
    assert (run.code, run.outcomes("host-cpu")) == (0, {"check": "passed"})


def test_a_python_package_stays_with_pytest_unless_asked(project):
    for folder, options, kind in (("a", [], "pytest"), ("b", ["--cmake"], "ctest")):
        write_files(project.root / folder, HIP_LANGUAGE | {"setup.py": "", "tests/test_a.py": ""})
        project.gfxmatrix("init", folder, *options)
        assert load_matrix(project.root / folder / "test_matrix.toml").suites["tests"].kind == kind


@pytest.fixture
def adopted(tmp_path, monkeypatch):
    monkeypatch.setattr(cmake_matrix, "this_machine", lambda: ([], []))
    monkeypatch.setattr(cmake_matrix, "installed_toolchains", lambda _: [])

    def adopt(lists, files=()):
        write_files(tmp_path, {"CMakeLists.txt": lists, **dict(files)})
        text = cmake_matrix.cmake_matrix(find_cmake_project(tmp_path), tmp_path)
        (tmp_path / "test_matrix.toml").write_text(text)
        return load_matrix(tmp_path / "test_matrix.toml")

    return adopt


@pytest.mark.parametrize(
    ("lists", "wanted", "unwanted"),
    [
        ("\ufeffPROJECT(a\r\n  LANGUAGES HIP)", "CMAKE_HIP_ARCHITECTURES={arch}", "GPU_TARGETS"),
        ("find_package(hip)\nif(AMDGPU_TARGETS)\nendif()", "AMDGPU_TARGETS={arch}", "CMAKE_HIP_"),
        ("find_package(hip)\nif(NOT DEFINED ARCH)\nset(ARCH gfx90a)\nendif()", "ARCH={arch}", "ROCM_PATH"),
        (
            'find_package(hip PATHS "${ROCM_PATH}") #[[ hipcc\nLANGUAGES HIP ]]',
            "ROCM_PATH={rocm_root}",
            "CMAKE_HIP_",
        ),
        ("project(a CXX CUDA)", "CMAKE_CUDA_ARCHITECTURES={capability}", "CMAKE_PREFIX_PATH"),
        (
            "option(A_BUILD_TESTS x)\noption(A_SLOW_TESTS x)\nif(A_BUILD_TESTS OR A_SLOW_TESTS)",
            "A_BUILD_TESTS=ON",
            "A_SLOW",
        ),
        (
            "option(CHECKS x)\noption(SKIP_TESTS x)\nif(SKIP_TESTS)\nif(CHECKS)\nenable_testing()",
            "CHECKS=ON",
            "SKIP",
        ),
    ],
)
def test_the_variables_that_a_project_takes(adopted, lists, wanted, unwanted):
    configure = adopted(lists).build.commands[0]
    assert f"-D{wanted}" in configure
    assert not [word for word in configure if word.startswith(f"-D{unwanted}")]


def test_typed_googletests_without_ctest_get_dtypes_and_packages(adopted):
    lists = """project(hipcub CXX)
find_package(hipcub REQUIRED)
find_package(rocblas QUIET)
find_package(GTest QUIET)
add_executable(scan_test test/scan.cpp)
target_link_libraries(scan_test PRIVATE GTest::gtest_main hip::device)"""
    types = "testing::Types<P<int, __half>, int, // double\n P<float, double>\n#if X\n, __bf16\n#endif\n>;"
    matrix = adopted(lists, {"test/scan.cpp": types, "CHANGELOG.md": "## hipCUB 3.4.0 for ROCm 6.4.0"})
    assert [cell.name for cell in matrix.cells][:4] == [
        *(f"rocm64-gfx942-{dtype}" for dtype in ("fp32", "fp16", "other")),
        "rocm64-gfx1100-fp32",
    ]
    suite = matrix.suites["tests"]
    assert (suite.gtest, suite.split_by_dtype) == (("{build_dir}/**/scan_test",), True)
    assert matrix.settings.toolchains["rocm6.4"].packages == ("libgtest-dev",)
