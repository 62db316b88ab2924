import ml_dtypes
import numpy as np
import pytest

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.emulator.commands import compile_command
from gfxmatrix.emulator.dialect import Dialect
from gfxmatrix.processes.commands import run_command

narrow_floats = pytest.mark.parametrize(
    "narrow", [np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)], ids=str
)


def output_of(library, function, count, dtype=np.int32):
    out = library.empty(count, dtype)
    library.call(function, out)
    return out.numpy().tolist()


def test_every_form_of_launch(wave64):
    assert output_of(wave64, "launch_forms", 13) == [5, 6, 1, 2, 9, 12, 13, 14, 15, 11, 6, 22, 17]


def test_three_dimensional_grid_and_blocks(each_wave):
    expected = [block * 1000 + (thread ^ 1) for block in range(24) for thread in range(90)]
    assert output_of(each_wave, "grid_3d", 24 * 90) == expected


def test_every_form_of_shared_memory(each_wave):
    assert output_of(each_wave, "shared_memory", 64) == [4 * (63 - i) + 200 for i in range(64)]


def test_atomics_and_device_variables(wave64):
    ints, total = wave64.zeros(7, np.int32), wave64.zeros(1, np.float32)
    wave64.call("atomics", ints, total)
    assert ints.numpy().tolist() == [900, 299, -299, 255, 1, 1, 300 % 7]
    assert total.numpy()[0] == 150


def test_intrinsics(wave64):
    expected = [64, 31, 4, 2**31, 3, 0x00224466, 0.25, 1, 0.5, 3, 5, 25, 256, 10]
    assert output_of(wave64, "intrinsics", len(expected), np.float64) == expected


def assert_converts_as_numpy(library, function, values, target):
    out = library.empty(values.size, target)
    library.call(function, library.to_device(values), out, values.size)
    with np.errstate(all="ignore"):
        actual, expected = out.numpy().astype(np.float64), values.astype(target).astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


@narrow_floats
def test_every_16_bit_float_widens_exactly(wave64, narrow):
    every = np.arange(2**16).astype(np.uint16).view(narrow)
    assert_converts_as_numpy(wave64, f"widen_{narrow}", every, np.float32)


@narrow_floats
def test_floats_round_to_nearest_even(wave64, narrow):
    # Around every point where either format's rounding can change, for normal and subnormal results.
    bits = (np.arange(2**20, dtype=np.int64) << 12)[:, None] + [-1, 0, 1]
    assert_converts_as_numpy(
        wave64, f"narrow_{narrow}", bits.ravel().astype(np.uint32).view(np.float32), narrow
    )


def compile_text(folder, content):
    source = folder / "my kernel.hip"
    source.write_bytes(content)
    dialect = Dialect(Vendor.ROCM, (7, 2), 64)
    return run_command(
        compile_command("g++", dialect, [], source, folder / "k.o", folder / "k.d"), timeout=120
    )


def test_an_error_after_rewritten_code_keeps_its_file_and_line(tmp_path):
    finished = compile_text(
        tmp_path,
        b"#include <hip/hip_runtime.h>\n"
        b"__global__ void k(int) { __shared__ int a[2];\n"
        b"#pragma unroll\n"
        b"  for (int& x : a) x = __shfl(x, 0); }\n"
        b"void f() { k<<<1,\n 1>>>(\n0);\n"
        b"  misspelt(); }\n",
    )
    assert not finished.ok
    assert "my kernel.hip:8:3: error:" in finished.output


@pytest.mark.parametrize(
    "broken", [b"__global__ void k() { if (", b"void f() { k<<<1, 1>>(); }", b"__shared__"]
)
def test_broken_source_gets_the_compilers_error(tmp_path, broken):
    finished = compile_text(tmp_path, b"#include <hip/hip_runtime.h>\n" + broken + b"\n")
    assert not finished.ok
    assert "my kernel.hip:2:" in finished.output
    assert "Traceback" not in finished.output


def test_a_vector_type_that_gcc_would_ignore_is_refused(tmp_path):
    source = b"#include <hip/hip_runtime.h>\ntypedef float quad __attribute__((ext_vector_type(4)));\n"
    finished = compile_text(tmp_path, source)
    assert not finished.ok
    assert "set CXX=clang++" in finished.output


def test_bom_crlf_and_latin_1_compile(tmp_path):
    finished = compile_text(
        tmp_path,
        b'\xef\xbb\xbf#include <hip/hip_runtime.h>\r\n__global__ void k() { printf("\xe9"); }\r\n'
        b"void f() { k<<<1, 1>>>(); }\r\n",
    )
    assert finished.ok, finished.output
    assert all(name in (tmp_path / "k.d").read_text() for name in ("hip_runtime.h", "emulator/source.py"))
