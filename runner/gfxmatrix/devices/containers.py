"""Docker's options for a container that uses the host's GPUs."""

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.masks import CUDA, HIP, ROCR
from gfxmatrix.devices.pool import DEFAULT_LOCK_FOLDER

_LEASES = f"--volume {DEFAULT_LOCK_FOLDER}:{DEFAULT_LOCK_FOLDER}"
_STACKS_OF_HUNG_TESTS = "--cap-add SYS_PTRACE"

# With no value, --env hands on the host's variable if that is set: the container stays inside its masks.
GPU_ACCESS = {
    Vendor.ROCM: (
        f"--device /dev/kfd --device /dev/dri --group-add video --env {ROCR} --env {HIP} --env {CUDA} "
        f"{_LEASES} {_STACKS_OF_HUNG_TESTS}"
    ),
    Vendor.CUDA: f"--gpus all --env {CUDA} {_LEASES} {_STACKS_OF_HUNG_TESTS}",
}
