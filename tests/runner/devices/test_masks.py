import pytest

from gfxmatrix.devices.masks import CUDA, HIP, ROCR, visible_to_cuda, visible_to_hip

UUIDS = ["GPU-aa10", "GPU-aa20", "GPU-bb30", "GPU-cc40"]


@pytest.mark.parametrize(
    ("env", "visible"),
    [
        ({}, [0, 1, 2, 3]),
        ({ROCR: "3,1"}, [3, 1]),
        ({ROCR: " 3 , 1 "}, [3, 1]),
        ({ROCR: ""}, []),
        ({ROCR: "-1"}, []),
        ({ROCR: "2,2,1"}, [2]),
        ({ROCR: "1,4,2"}, [1]),
        ({ROCR: "1,x,2"}, [1]),
        ({ROCR: "GPU-CC40,0"}, [3, 0]),
        ({ROCR: "GPU-bb,GPU-aa,0"}, [2]),
        ({HIP: ""}, [0, 1, 2, 3]),
        ({HIP: "2,2,1"}, [2, 1]),
        ({HIP: "2,-1,1"}, [2]),
        ({CUDA: "1"}, [1]),
        ({CUDA: ""}, [0, 1, 2, 3]),
        ({HIP: "0", CUDA: "1"}, [0]),
        ({HIP: "", CUDA: "1"}, [1]),
        ({ROCR: "3,1", HIP: "1"}, [1]),
        ({ROCR: "3,1", CUDA: "0"}, [3]),
        ({ROCR: "3", HIP: "3"}, []),
        ({ROCR: "3,1", HIP: "GPU-bb30"}, []),
        ({HIP: "9" * 5000}, []),
    ],
)
def test_what_hip_sees(env, visible):
    assert visible_to_hip(UUIDS, env) == visible


@pytest.mark.parametrize(
    ("env", "visible"),
    [
        ({}, [0, 1, 2, 3]),
        ({CUDA: ""}, []),
        ({CUDA: "2,0"}, [2, 0]),
        ({CUDA: "0,2,-1,1"}, [0, 2]),
        ({CUDA: "1,1"}, []),
        ({CUDA: "GPU-cc,GPU-aa2"}, [3, 1]),
        ({CUDA: "GPU-aa"}, []),
        ({CUDA: "NoDevFiles"}, []),
        ({ROCR: "", HIP: "-1"}, [0, 1, 2, 3]),
    ],
)
def test_what_cuda_sees(env, visible):
    assert visible_to_cuda(UUIDS, env) == visible
