import pytest

from gfxmatrix.matrix.load import load_matrix

AXES = {
    "toolchains": '["rocm6.4", "rocm6.5", "rocm7.0", "cuda13.0", "host"]',
    "archs": '["gfx90a", "gfx1100", "sm_90", "cpu"]',
    "dtypes": '["fp16", "bf16", "fp32"]',
}


@pytest.fixture
def write(tmp_path):
    """Writes [matrix], then `more`, then two suites. An axis is TOML text, or None to leave it out."""
    (tmp_path / "tests/sparse").mkdir(parents=True)

    def write_matrix(more="", **axes):
        lines = [f"{key} = {value}" for key, value in (AXES | axes).items() if value]
        suites = '[suites.sparse]\npytest = ["tests/sparse"]\n[suites.dense]\npytest = ["tests"]\n'
        (tmp_path / "test_matrix.toml").write_text("\n".join(["[matrix]", *lines, more, suites]))
        return tmp_path / "test_matrix.toml"

    return write_matrix


@pytest.fixture
def load(write):
    return lambda more="", **axes: load_matrix(write(more, **axes))
