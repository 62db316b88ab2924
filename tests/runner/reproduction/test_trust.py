"""What a rerun takes from a result."""

import pytest

from gfxmatrix.reproduction.trust import may_set, split_pytest_args


@pytest.mark.parametrize(
    "assignment",
    [
        "HSA_XNACK=1",
        "HSA_OVERRIDE_GFX_VERSION=10.3.0",
        "TZ=Asia/Tokyo",
        "MYLIB_MODE=fast",
        "OMP_PLACES=cores",
    ],
)
def test_a_number_or_a_known_word_is_set(assignment):
    assert may_set(*assignment.split("="), record_env=["MYLIB_*"])


@pytest.mark.parametrize(
    "assignment",
    [
        *("LD_PRELOAD=1", "LD_AUDIT=1", "PYTHONINSPECT=1", "PYTEST_PLUGINS=1", "PATH=1", "GCONV_PATH=1"),
        *("HSA_TOOLS_LIB=1", "CUDA_INJECTION64_PATH=1", "NCCL_NET_PLUGIN=1", "HIP_VISIBLE_DEVICES=1"),
        *("HIP_COMPILER=1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1", "GFXMATRIX_TIER=1", "EDITOR=vi"),
        *("HSA_ANYTHING=planted.so", "MYLIB_MODE=../planted", "LANG=../planted", "TZ=../../planted"),
    ],
)
def test_nothing_that_could_name_code_is_set_however_wide_the_allow_list(assignment):
    assert not may_set(*assignment.split("="), record_env=["*", "MYLIB_*", "LD_*", "PYTHON*"])


def test_only_the_timeout_is_passed_to_pytest_again():
    recorded = ["-k", "a or b", "-p", "plugin", "tests/a.py", "--timeout", "5", "-vv", "--basetemp=src"]
    assert split_pytest_args(recorded) == (["--timeout=5"], ["-p", "plugin", "--basetemp=src"])
