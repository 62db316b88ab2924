from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from gfxmatrix.plugin import dtype_split
from gfxmatrix.plugin.foreign import dtypes


def first(names):
    return names[0] if names else None


@pytest.mark.parametrize(
    ("type_param", "dtype"),
    [
        ("float", "fp32"),
        ("__half", "fp16"),
        ("_Float16", "fp16"),
        ("rocprim::bfloat16", "bf16"),
        ("hip_bfloat16", "bf16"),
        ("__nv_bfloat16", "bf16"),
        ("std::complex<double>", "complex128"),
        ("rocsparse_complex_num<float>", "complex64"),
        ("Params<int, __half, 256u>", "fp16"),
        ("std::tuple<long, double const>", "fp64"),
        ("Params<signed char, int>", "int8"),
        ("long long", "int64"),
        ("Params<__hip_fp8_e4m3_fnuz, float>", "float8_e4m3fnuz"),
        ("__hip_fp8_e4m3", "float8_e4m3fn"),
        ("__nv_fp8_e5m2", "float8_e5m2"),
        ("hipblaslt_bf8_fnuz", "float8_e5m2fnuz"),
        ("rocblas_f8", "float8_e4m3fnuz"),
        ("ck::bf8_ocp_t", "float8_e5m2"),
        ("c10::Float8_e4m3fn", "float8_e4m3fn"),
        ("ml_dtypes::float8_e4m3", "float8_e4m3"),
        ("cutlass::float_ue8m0_t", "float8_e8m0fnu"),
        ("__hip_fp6_e3m2", "float6_e3m2fn"),
        ("__nv_fp4x2_e2m1", "float4_e2m1fn_x2"),
        ("c10::complex<c10::Half>", "complex32"),
        ("hipblasLtHalf", "fp16"),
        ("rocblas_double_complex", "complex128"),
        ("unsigned __int128", "uint128"),
        ("Params<true, bool, short>", "int16"),
        ("unsigned int", "uint32"),
        ("unsigned long long", "uint64"),
        ("long double", "longdouble"),
        ("std::integral_constant<int, 64>", None),
        ("float_traits<OnTheFlyPrimeTable>", None),
        (None, None),
    ],
)
def test_googletests_type_parameter(type_param, dtype):
    assert first(dtypes.dtypes_in_type(type_param)) == dtype


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        ("quick/spmm_batched_csr.level3/i64_i32_f32_r_50_13_NT", "fp32"),
        ("quick/csrmm.level3/f64_c_275_2", "complex128"),
        ("_/gemm_ex.blas3/quick_gemm_ex_bf16_rbf16_rf32_r_NN", "bf16"),
        ("quick/spmv_csr.level2/i32_i32_i8_r_i8_r_i32_r", "int8"),
        ("_/matmul_test.matmul/quick_f8_fnuz_rbf8_fnuz_rf32_r", "float8_e4m3fnuz"),
        ("_/matmul_test.matmul/quick_bf8_rf8_rf16_r", "float8_e5m2"),
        ("All/Quantise.Works/fp8_e5m2_fnuz_128", "float8_e5m2fnuz"),
        ("Smoke/GPU_Conv_FP16.Test/3", "fp16"),
        ("All/Fill.Works/double", "fp64"),
        ("All/Conv.Works/c64_double_buffer_i32", None),
        ("Convert.fp16", None),
    ],
)
def test_googletests_value_parameter(case, dtype):
    assert first(dtypes.dtypes_in_name(case)) == dtype


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        ("fill - float", "fp32"),
        ("a - b - int8_t", "int8"),
        ("fill - unsigned", "uint32"),
        ("a - half way", None),
    ],
)
def test_catch2s_template_case(case, dtype):
    assert first(dtypes.dtypes_in_template_case(case)) == dtype


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("test_mm_cuda_float64", "fp64"),
        ("test_mm_cpu_bfloat16", "bf16"),
        ("test_mm_cpu_float16", "fp16"),
        ("test_csr_nnz_cpu", None),
        ("test_add_cpu_float64_int32", "fp64"),
        ("test_select_SparseBSC_int32_cpu_complex64", "complex64"),
        ("test_copy_cpu_float32_cuda", None),
        ("test_float16", None),
        ("test_cpu_fallback", None),
        ("test_mm_cuda_float8_e4m3fnuz", "float8_e4m3fnuz"),
        ("test_mm_cuda_float4_e2m1fn_x2", "float4_e2m1fn_x2"),
        ("test_any_cpu_bool", "bool"),
    ],
)
def test_pytorchs_name_suffix(name, dtype):
    assert first(dtype_split.dtypes_of(SimpleNamespace(name=name))) == dtype


@pytest.mark.parametrize(
    ("parameters", "dtype"),
    [
        ({"dtype": np.float16}, "fp16"),
        ({"dtype": np.dtype(">f4")}, "fp32"),
        ({"x": ml_dtypes.bfloat16}, "bf16"),
        ({"x": np.dtype(ml_dtypes.bfloat16)}, "bf16"),
        ({"x": "torch.BFloat16"}, "bf16"),
        ({"dtype": "half"}, "fp16"),
        ({"dtype": float}, "fp64"),
        ({"dtype": np.uint8}, "uint8"),
        ({"case": (3, np.complex64)}, "complex64"),
        ({"index_dtype": np.int32, "value_dtype": np.float32}, "fp32"),
        ({"out": np.float64, "dtype": np.float16}, "fp16"),
        ({"mode": "single", "cast": float, "value": np.float32(1), "data": np.zeros(2)}, None),
    ],
)
def test_pytests_parameters(parameters, dtype):
    item = SimpleNamespace(name="test_x[0]", callspec=SimpleNamespace(params=parameters))
    assert first(dtype_split.dtypes_of(item)) == dtype


@pytest.mark.parametrize(
    ("cells", "home"),
    [
        (["fp16", "fp32", "other", "float8_e5m2"], "float8_e5m2"),
        (["fp16", "fp32", "other"], "other"),
        (["fp16", "fp32"], "fp32"),
        (["fp16"], None),
    ],
)
def test_a_test_goes_to_its_own_dtype_then_to_other_then_to_one_that_it_also_names(cells, home):
    assert dtype_split.home_of(dtypes.dtypes_in_type("Params<__nv_fp8_e5m2, float>"), cells) == home
