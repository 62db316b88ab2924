"""Each way in which two machines can differ, and the command that closes it."""

from pathlib import Path

import pytest

from gfxmatrix.reproduction.differences import Comparison
from gfxmatrix.results.model import BuildRecord, FoundToolchain, GpuRecord
from made_results import cell

MACHINE = {"host": "a", "os": "Debian", "cpus": 8, "python": "3.12.1", "packages": {"numpy": "2.1.0"}}
DEBIAN = FoundToolchain(vendor="Debian", rocm="6.4.3", compiler="clang 19")


def result(provenance=None, **fields):
    return cell("rocm6.4 gfx942 fp16", provenance=MACHINE | (provenance or {}), **fields)


def gpu(driver):
    return {"ran_on": "device", "gpus": (GpuRecord(id="0", arch="gfx942", name="MI300X", driver=driver),)}


def built(*flags):
    return result(builds=(BuildRecord(title="kernels", ok=True, duration=1, flags=flags),))


def differences(recorded, here):
    comparison = Comparison(
        recorded=recorded, here=here, top=Path.cwd(), python="python", patch=Path("patch")
    )
    return comparison.differences()


@pytest.mark.parametrize(
    ("recorded", "here", "what", "remedy"),
    [
        (result(found=DEBIAN), result(), "toolchain", "gfxmatrix toolchain install rocm6.4"),
        (result({"image": "rocm/dev:6.4"}), result(), "image", '-w "$PWD" rocm/dev:6.4 bash'),
        (result(**gpu("6.8")), result(), "runs on", "a machine with a gfx942 GPU"),
        (result(), result(**gpu("6.8")), "runs on", "export ROCR_VISIBLE_DEVICES="),
        (result(**gpu("6.8")), result(**gpu("6.10")), "driver", "belongs to the host"),
        (built("-O3", "-I/a"), built("-O2", "-I/b"), "build flags", "[build]"),
        (result({"cpus": 2}), result(), "CPUs", "taskset -cp 0-1 $$"),
        (result({"python": "3.11.9"}), result(), "Python", "python3.11 -m venv"),
        (
            result({"packages": {"numpy": "1.26.4"}}),
            result(),
            "packages",
            "python -m pip install numpy==1.26.4",
        ),
        (
            result({"packages": {}}),
            result({"packages": {"pytest-randomly": "3"}}),
            "pytest plugins",
            "uninstall",
        ),
        (result({"variables": {"LD_PRELOAD": "a b"}}), result(), "$LD_PRELOAD", "export LD_PRELOAD='a b'"),
        (result(), result({"variables": {"CXX": "clang++"}}), "$CXX", "unset CXX"),
        (result({"untracked": ["new.hip"]}), result(), "untracked", "copy them from a"),
    ],
)
def test_a_difference_comes_with_its_remedy(recorded, here, what, remedy):
    (difference,) = differences(recorded, here)
    assert difference.what == what
    assert remedy in (difference.command or difference.advice)


def test_what_differs_between_any_two_machines_is_not_shown():
    here = {
        "host": "b",
        "variables": {"HIP_VISIBLE_DEVICES": "3"},
        "packages": {"numpy": "2.1.0", "ruff": "1"},
    }
    assert differences(result(), result(here)) == []
    assert differences(built("-O3", "-I/a"), built("-O3", "-I/b")) == []
