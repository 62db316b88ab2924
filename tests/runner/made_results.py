"""Results made up for the tests of the reports and the history."""

import itertools
import subprocess
import sys

import msgspec

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.results.model import CellResult, TestResult, ToolchainRecord

HOSTILE = "</script><img src=x onerror=alert(1)> `a|b` ``` ]]> &amp; \x1b[2J\x00 [red]@all $(id) \u202e"


def case(name, outcome="passed", message=None, **fields):
    defaults = {"suite": "unit", "ran_on": "emulator", "phase": "call", "duration": 0.01}
    if message is None:
        message = "" if outcome == "passed" else "AssertionError: 3 of 64 elements differ"
    test_id = name if "::" in name else f"tests/a.py::{name}"
    return TestResult(id=test_id, outcome=outcome, message=message, **(defaults | fields))


def cell(spec, tests=(), commit=None, parent=None, **fields):
    """`spec` is such as "rocm6.4 gfx942 fp16". Tests run where their cell does, unless on the CPU."""
    toolchain, arch, dtype = spec.split()
    ran_on = fields.pop("ran_on", "emulator")
    tests = [msgspec.structs.replace(t, ran_on=ran_on) if t.ran_on == "emulator" else t for t in tests]
    failed = any(each.fails_run for each in (*tests, *fields.get("problems", ())))
    provenance = {"commit": commit, "parents": [parent] if parent else []} if commit else {}
    defaults = {
        "cell": "-".join(
            (toolchain.replace(".", ""), parse_arch(arch).slug, dtype, *fields.get("axes", {}).values())
        ),
        "status": "failed" if failed else "passed",
        "wavefront": parse_arch(arch).wavefront,
        "provenance": provenance | fields.pop("provenance", {}),
    }
    return CellResult(
        toolchain=ToolchainRecord(requested=toolchain, found=fields.pop("found", None)),
        arch=arch,
        dtype=dtype,
        ran_on=ran_on,
        tests=tests,
        **(defaults | fields),
    )


def sweep(
    fails,
    toolchains=("rocm6.4", "rocm6.5", "rocm7.0", "rocm7.2"),
    archs=("gfx90a", "gfx942", "gfx1030", "gfx1100"),
    dtypes=("fp16", "bf16", "fp32"),
    **fields,
):
    """A matrix in which test_scan fails where `fails(toolchain, arch, dtype)`, and is skipped where None."""
    outcomes = {True: "failed", False: "passed", None: "skipped"}
    fields.setdefault("ran_on", "simulator")
    return [
        cell(" ".join(axes), [case("test_scan", outcomes[fails(*axes)]), case("test_sum")], **fields)
        for axes in itertools.product(toolchains, archs, dtypes)
    ]


def store(folder, *results):
    for result in results:
        (folder / result.folder_name).mkdir(parents=True)
        (folder / result.folder_name / "result.json").write_bytes(msgspec.json.encode(result))
    return folder


def gfxmatrix(*arguments, cwd):
    argv = [sys.executable, "-m", "gfxmatrix", *map(str, arguments)]
    return subprocess.run(argv, cwd=cwd, capture_output=True, text=True, timeout=300)
