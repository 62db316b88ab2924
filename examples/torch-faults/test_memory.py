"""Two tests fail, two are blamed for a leak, and every other passes."""

import ctypes

import pytest
import torch

KEPT = []


def share_of_gpu(share):
    total = torch.cuda.get_device_properties(0).total_memory
    return torch.empty(int(total * share), dtype=torch.uint8, device="cuda")


def past_torch(share):
    """From the driver, which cannot draw on torch's cache."""
    pointer, size = ctypes.c_void_p(), ctypes.c_size_t(int(torch.cuda.mem_get_info()[1] * share))
    assert ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(pointer), size) == 0
    return pointer


@pytest.fixture(scope="session")
def model():
    return share_of_gpu(0.6)


def test_leaves_it_in_the_cache():
    share_of_gpu(0.8)


def test_fails_with_it_in_a_frame():
    large = share_of_gpu(0.8)
    assert large.numel() == 0


def test_keeps_it_past_torch():
    past_torch(0.8)


def test_fills_it_and_fails():
    while True:
        KEPT.append(share_of_gpu(0.01))


def test_needs_it_all():
    share_of_gpu(0.9)


@pytest.mark.parametrize("turn", range(2))
def test_beside_a_session_fixture(model, turn):
    share_of_gpu(0.3)
