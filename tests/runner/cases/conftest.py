from textwrap import dedent

import pytest

COMMON = """\
Datatypes:
  - count: c_int
  - datatype: { bases: [c_int], attr: { f16_r: 150, f32_r: 151, f32_c: 154, i8_r: 160 } }
  - { single complex: f32_c }
  - algorithm: { bases: [c_int], attr: { split: 1, merge: 5, nnz_split: 5 } }
Arguments:
  - M: count
  - N: count
  - alpha: c_double
  - alphai: c_double
  - a_type: datatype
  - x_type: datatype
  - alg: algorithm
  - filename: c_char*32
  - function: c_char*16
  - category: c_char*16
  - hardware: c_char*16
  - skip_hardware: c_char*32
  - req_memory: c_uint
Dictionary lists to expand: [M_N, precision, function: precision]
Defaults: { M: 1, N: 1, alpha: 1.0, alphai: 0.0, a_type: f32_r, x_type: f32_r, alg: split, filename: "*",
  function: spmv, category: quick, hardware: all, skip_hardware: none, req_memory: 0, unread: 0 }
"""


@pytest.fixture
def case_file(tmp_path):
    """Writes a case file whose first line includes the declarations above."""
    (tmp_path / "common.yaml").write_text(COMMON)

    def write(text):
        path = tmp_path / "my cases.yaml"
        path.write_text(f"include: common.yaml\n{dedent(text).lstrip()}")
        return path

    return write
