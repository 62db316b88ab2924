"""Ordinary tests, which look only at each kernel's result."""

import os

import pytest

from cases import CASES

NAMES = [case.name for case in CASES if case.exists_on(os.environ["GFXMATRIX_ARCH"])]


@pytest.mark.parametrize("name", NAMES)
def test_fixed(kernels, name):
    assert kernels.call(f"case_{name}", True, check=False) == 0, "the result is wrong"


@pytest.mark.parametrize("name", NAMES)
def test_buggy(kernels, name):
    assert kernels.call(f"case_{name}", False, check=False) == 0, "the result is wrong"
