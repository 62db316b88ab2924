import pytest

from gfxmatrix.contract.skip_reasons import wish_in

WISHES = {
    None: [
        *("needs a GPU", "no CUDA device", "requires 80GB GPUs", "not supported on MI300 GPUs", "sm_90 GPUs"),
        *("needs compute capability 9.0 GPUs", "gfx11 devices", "test requires 0 or 1 GPU", "needs 1 GPU"),
        *("insufficient GPU memory", "needs 40 GB device memory", "runs with only one GPU", "RTX 4090 GPU"),
        "needs more device memory",
    ],
    2: [
        *("needs two devices", "fewer than 2 devices detected", "only one GPU detected", "requires 2+ GPUs"),
        *("multi-GPU not supported", "test requires multiple hardware accelerators", "Not enough GPUs"),
        *("Requires more than 1 GPU", "more than one CUDA device is needed", "test requires >1 GPUs"),
        *(
            "condition: torch.cuda.device_count() < 2",
            "Number of devices is less than 2",
            "needs a second GPU",
        ),
        *("Test requires >=2 devices.", "multigpu test", "condition: NUM_GPUS < 2", "needs 2 or more GPUs"),
    ],
    3: ["test requires > 2 GPUs", "needs 3 GPUs, found 1 GPU", "device count must be greater than 2"],
    4: [
        "Need at least 4 CUDA devices",
        "Need at least 4 GPUs to run the test.",
        "a 4-GPU test",
        "needs ≥4 GPUs",
    ],
}


@pytest.mark.parametrize("count", WISHES)
def test_the_number_is_read_from_a_reason(count):
    found = {reason: wish and wish.gpus for reason in WISHES[count] for wish in [wish_in(reason, 1)]}
    assert found == dict.fromkeys(WISHES[count], count)


def test_a_test_that_has_what_it_names_wants_no_more():
    assert wish_in("multi-GPU needs NCCL", 2) is wish_in("needs 2 GPUs and NVLink", 2) is None
