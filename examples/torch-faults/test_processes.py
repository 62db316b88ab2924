"""A hang inside a DataLoader's worker, and a test that needs two GPUs."""

import time

import pytest
import torch


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        if index == 5:
            time.sleep(60)
        return index


@pytest.mark.timeout(4)
def test_loader_hangs():
    list(torch.utils.data.DataLoader(Samples(), num_workers=2))


def test_copy_between_gpus():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    assert torch.ones(1, device="cuda:0").to("cuda:1").item() == 1
