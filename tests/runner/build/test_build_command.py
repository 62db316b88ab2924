import pytest

from gfxmatrix.errors import ConfigError, UnavailableError, UsageError
from real_toolchains import any_hip, name_of, write_matrix

SOURCE = {"k.hip": "#include <hip/hip_runtime.h>\n__global__ void fill(int* p) { *p = 1; }\n"}
PLAIN = {"k.hip": "int plain;\n"}
BUILD = '[build]\nsources = ["*.hip"]\n'
WITH_MISSING = {"toolchains": ["host", "rocm96.5"], "archs": ["cpu", "gfx90a"], "files": PLAIN}


def test_dtypes_share_a_build_and_the_second_time_nothing_is_done(tmp_path, build_command):
    write_matrix(tmp_path, BUILD, dtypes=["fp16", "fp32"], files=PLAIN)
    (first,), (second,) = (build_command().stdout.splitlines() for _ in range(2))
    assert first.startswith("the emulator at wave32 (")
    assert " built in " in first
    assert second.endswith("  up to date")


def test_resources(tmp_path, build_command):
    write_matrix(tmp_path, BUILD, toolchains=[name_of(any_hip())], archs=["gfx1030"], files=SOURCE)
    _, head, row = build_command("--resources").stdout.splitlines()
    assert head.split() == ["VGPRs", "SGPRs", "LDS", "scratch", "kernel"]
    assert row.split()[2:] == ["0", "0", "fill"]


def test_a_missing_toolchain_is_named_and_fails_unless_the_matrix_has_a_fallback(tmp_path, build_command):
    write_matrix(tmp_path, BUILD + '[run]\nwithout_gpu = "emulate"', **WITH_MISSING)
    done = build_command()
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "not built: ROCm 96.5 is not installed")
    for words in (["--require", "toolchain"], ["rocm965-*"]):
        with pytest.raises(UnavailableError):
            build_command(*words)
    write_matrix(tmp_path, BUILD, **WITH_MISSING)
    with pytest.raises(UnavailableError):
        build_command()


def test_an_error_at_one_wavefront_hits_only_its_cells(tmp_path, build_command):
    files = {"k.hip": 'static_assert(GFXMATRIX_WAVEFRONT == 32, "assumes 32 lanes");'}
    axes = {"toolchains": ["rocm6.4", "rocm7.0"], "archs": ["gfx90a", "gfx942", "gfx1100"]}
    write_matrix(tmp_path, BUILD, dtypes=["fp16", "bf16", "fp32"], files=files, **axes)
    done = build_command("--emulator")
    assert (done.exit_code, done.stdout.count("error: ")) == (1, 1)
    hit = "rocm64-gfx90a-*, rocm64-gfx942-*, rocm70-gfx90a-*, rocm70-gfx942-* (12 cells)"
    assert done.stdout.splitlines()[-1] == f"  cells: {hit}"


def test_nothing_to_build(tmp_path, build_command):
    write_matrix(tmp_path)
    with pytest.raises(UsageError, match="has nothing to build"):
        build_command()
    write_matrix(tmp_path, BUILD)
    with pytest.raises(ConfigError, match=r"build\.sources: '\*\.hip' matches no file"):
        build_command()
