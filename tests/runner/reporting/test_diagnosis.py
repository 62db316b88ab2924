import random
from pathlib import Path

import pytest

from gfxmatrix.reporting.summary import summarize
from gfxmatrix.results.model import BuildRecord, FoundToolchain, Problem
from made_results import case, cell, sweep

WAVE64 = ("gfx90a", "gfx942")


def causes(results):
    return summarize(results, Path("run")).causes


@pytest.mark.parametrize(
    ("fails", "text", "values"),
    [
        (lambda t, a, d: a in WAVE64, "every wave64 arch, any dtype", {"wavefront": ("wave64",)}),
        (lambda t, a, d: a not in WAVE64, "every wave32 arch, any dtype", {"wavefront": ("wave32",)}),
        (lambda t, a, d: d == "fp16", "fp16 only", {"dtype": ("fp16",)}),
        (lambda t, a, d: d != "fp32", "fp16 or bf16 only", {"dtype": ("fp16", "bf16")}),
        (lambda t, a, d: a == "gfx942", "gfx942 only, any dtype", {"arch": ("gfx942",)}),
        (lambda t, a, d: t == "rocm6.5", "ROCm 6.5 only, any dtype", {"toolchain": ("rocm6.5",)}),
        (lambda t, a, d: t > "rocm7", "ROCm >= 7.0 only, any dtype", {"toolchain": ("rocm7.0", "rocm7.2")}),
        (
            lambda t, a, d: d == "bf16" and t < "rocm7",
            "bf16 on ROCm < 7.0 only",
            {"dtype": ("bf16",), "toolchain": ("rocm6.4", "rocm6.5")},
        ),
        (
            lambda t, a, d: d == "fp16" and a in WAVE64,
            "fp16 on wave64 only",
            {"dtype": ("fp16",), "wavefront": ("wave64",)},
        ),
        (
            lambda t, a, d: d == "bf16" or a == "gfx1100",
            "bf16; also gfx1100",
            {"dtype": ("bf16",), "arch": ("gfx1100",)},
        ),
        (lambda t, a, d: True, "all 48 cells that ran it", {}),
    ],
)
def test_the_smallest_description(fails, text, values):
    (cause,) = causes(sweep(fails))
    assert (cause.scope.text, dict(cause.scope.values)) == (text, values)


def test_a_version_and_an_arch_are_blamed_on_simulated_evidence_and_never_on_emulated():
    def fails(toolchain, arch, dtype):
        return (toolchain, arch) == ("rocm6.4", "gfx1100")

    (simulated,) = causes(sweep(fails, dtypes=["int8"]))
    assert (simulated.scope.text, simulated.remarks[0]) == ("ROCm 6.4, gfx1100 only", "simulated")
    (emulated,) = causes(sweep(fails, dtypes=["int8"], ran_on="emulator"))
    assert (
        emulated.scope.text == "1 of 16 cells, with no pattern along the axes that an emulated run can test"
    )


def test_an_emulated_pass_does_not_clear_its_version():
    results = [
        *sweep(lambda *_: True, toolchains=["rocm6.4"], dtypes=["fp16"]),
        *sweep(lambda *_: False, toolchains=["rocm7.0"], dtypes=["fp16"], ran_on="emulator"),
    ]
    (cause,) = causes(results)
    assert (cause.scope.axes, list(cause.remarks)) == ((), ["simulated", "passes emulated in 4 cells"])


def test_versions_are_ordered_by_number():
    results = sweep(lambda t, a, d: t != "rocm6.10", toolchains=("rocm6.10", "rocm6.4", "rocm6.9"))
    assert causes(results)[0].scope.text == "ROCm < 6.10 only, any dtype"


def test_an_extra_axis_can_be_the_cause():
    results = [
        *sweep(lambda *_: True, axes={"os": "rhel9"}),
        *sweep(lambda *_: False, axes={"os": "ubuntu22"}),
    ]
    assert causes(results)[0].scope.text == "os rhel9 only, any dtype"


def test_skipped_cells_are_no_evidence():
    (cause,) = causes(sweep(lambda t, a, d: True if a in WAVE64 else None))
    assert cause.scope.text == "all 24 cells that ran it (wave64)"
    assert cause.scope.axes == ()


def test_every_arch_is_not_claimed_when_one_skipped_it():
    results = sweep(
        lambda t, a, d: None if a == "gfx908" else a in WAVE64, archs=("gfx908", *WAVE64, "gfx1100")
    )
    assert causes(results)[0].scope.text == "every wave64 arch that ran it, any dtype"


def test_one_real_arch_is_no_evidence_for_its_family():
    results = sweep(lambda t, a, d: a == "gfx90a", archs=("gfx90a", "gfx1100"), ran_on="device")
    (cause,) = causes(results)
    assert (cause.scope.text, cause.scope.alternatives) == ("gfx90a only, any dtype", ("wave64",))


def test_an_emulated_pass_does_not_clear_an_arch():
    results = [
        cell("rocm6.4 gfx90a fp16", [case("test_x", "failed")], ran_on="device"),
        cell("rocm6.4 gfx1100 fp16", [case("test_x")]),
    ]
    (cause,) = causes(results)
    assert cause.scope.text == "rocm64-gfx90a-fp16, the only cell that ran it on a device"
    assert cause.extent == "on a device; passes emulated in 1 cell"


@pytest.mark.parametrize(
    ("other", "text", "remarks"),
    [
        (case("test_x", "failed"), "1 of the 2 cells that ran it", ["fails in another way in 1 cell"]),
        (case("test_x", "xfailed", rule="rule 1"), "1 of the 2 cells that ran it", []),
        (case("test_x", "not_run", ran_on="none"), "the only cell that ran it", []),
        (case("test_x", "skipped", ran_on="none"), "the only cell that ran it", []),
    ],
)
def test_a_cell_is_the_only_one_only_if_no_other_ran_it(other, text, remarks):
    results = [
        cell("rocm6.4 gfx90a fp16", [case("test_x", "timeout")]),
        cell("rocm6.4 gfx1100 fp16", [other]),
    ]
    hang = causes(results)[0]
    assert (hang.scope.text, hang.remarks) == (f"rocm64-gfx90a-fp16, {text}", ["emulated", *remarks])


def test_a_failure_of_another_kind_is_counted_and_clears_no_axis():
    def ending(**by_arch):
        specs = [(arch, dtype) for arch in by_arch for dtype in ("fp16", "fp32")]
        return causes(
            [cell(f"rocm6.4 {a} {d}", [case("test_x", by_arch[a])], ran_on="device") for a, d in specs]
        )

    assert [(each.scope.text, each.scope.axes) for each in ending(gfx90a="timeout", gfx1100="failed")] == [
        ("2 of the 4 cells that ran it (wave64, gfx90a)", ()),
        ("2 of the 4 cells that ran it (wave32, gfx1100)", ()),
    ]
    hang, _ = ending(gfx908="failed", gfx90a="timeout", gfx942="timeout", gfx1100="passed")
    assert hang.scope.text == "wave64 only, any dtype"


def test_two_build_errors_each_name_their_cell():
    results = [
        cell(f"rocm6.4 {arch} fp16", problems=[Problem(kind="build", where="k.hip", message="no", key=arch)])
        for arch in WAVE64
    ]
    texts = [f"rocm64-{arch}-fp16, 1 of the 2 cells that ran it" for arch in WAVE64]
    assert [each.scope.text for each in causes(results)] == texts


def test_scattered_failures_get_no_story():
    chance = random.Random(3)
    (cause,) = causes(sweep(lambda *_: chance.random() < 0.3))
    assert cause.scope.text.endswith("of 48 cells, with no pattern along the axes")


@pytest.mark.parametrize("seed", range(25))
def test_a_claimed_conjunction_holds_exactly_the_cells_that_failed(seed):
    chance = random.Random(seed)
    bad_dtypes = chance.sample(["fp16", "bf16", "fp32"], chance.randint(1, 2))
    bad_archs = chance.sample([*WAVE64, "gfx1030", "gfx1100"], chance.randint(1, 4))
    results = sweep(lambda t, a, d: None if chance.random() < 0.2 else d in bad_dtypes and a in bad_archs)
    (cause,) = causes(results)
    assert "dtype" in cause.scope.axes
    for result in results:
        facts = {"dtype": result.dtype, "arch": result.arch, "wavefront": f"wave{result.wavefront}"}
        if result.tests[0].outcome != "skipped":
            claimed = all(facts[axis] in values for axis, values in cause.scope.values)
            assert claimed == (result.tests[0].outcome == "failed")


@pytest.mark.parametrize("name", ["test_x[{short}]", "test_x_cuda_{long}", "test_x[torch.{long}-3]"])
def test_a_dtype_in_the_name_is_followed_across_cells(name):
    results = [
        cell(f"rocm6.4 gfx90a {short}", [case(name.format(short=short, long=long), outcome)])
        for short, long, outcome in [("fp16", "float16", "failed"), ("bf16", "bfloat16", "passed")]
    ]
    assert causes(results)[0].scope.text == "fp16 only"


def test_a_case_that_exists_only_in_some_cells_says_so():
    results = [
        cell("rocm6.4 gfx90a fp16", [case("test_x[32]"), case("test_x[64]", "failed")]),
        cell("rocm6.4 gfx1100 fp16", [case("test_x[32]")]),
    ]
    assert causes(results)[0].scope.text == "wave64 only (other cells run only its other cases)"


def test_one_function_with_two_messages_has_two_causes():
    def test(dtype, arch):
        if dtype == "bf16":
            return case("test_x", "failed", "RuntimeError: not implemented")
        return case("test_x", "failed", f"{len(arch)} elements differ") if arch in WAVE64 else case("test_x")

    results = [
        cell(f"rocm6.4 {arch} {dtype}", [test(dtype, arch)])
        for arch in (*WAVE64, "gfx1100")
        for dtype in ("fp16", "bf16", "fp32")
    ]
    assert [each.scope.axes for each in causes(results)] == [("wavefront",), ("dtype",)]


def test_many_functions_with_one_message_are_one_cause():
    tests = [case(f"test_{name}", "failed", "RuntimeError: no kernel image") for name in "abcd"]
    (cause,) = causes([cell("rocm6.4 gfx90a fp16", tests)])
    assert (cause.title, cause.count) == ("test_a, test_b, test_c, test_d", 4)


def test_numpy_s_messages_are_told_apart_by_their_second_line():
    words = ("Arrays are not equal", "Not equal to tolerance", "Items are not equal")
    tests = [case(f"test_{n}", "failed", f"AssertionError: \n{each}\n") for n, each in enumerate(words)]
    assert len(causes([cell("rocm6.4 gfx90a fp16", tests)])) == 3


def test_kinds_stay_apart_and_warnings_do_not_fail():
    problems = [
        Problem(kind="leak", where="tests/a.py::test_y", message="left a process"),
        Problem(kind="device_lost", where="gpu0", message="no answer"),
        Problem(kind="build", where="k.hip:3", message="no such name"),
    ]
    tests = [case("test_f", "failed"), case("test_t", "timeout"), case("test_c", "crashed")]
    tests.append(case("test_u", "failed", unstable=True))
    found = causes([cell("rocm6.4 gfx90a fp16", tests, problems=problems)])
    assert [(each.kind, each.fails_run) for each in found] == [
        *((kind, True) for kind in ("infrastructure", "build", "hang", "crash", "failure")),
        *[("warning", False)] * 2,
    ]


def test_a_build_error_is_shown_once_and_only_real_compilers_speak_against_it():
    def built(toolchain, arch):
        breaks = arch == "gfx1100" and toolchain != "rocm6.5"
        return cell(
            f"{toolchain} {arch} fp16",
            found=None if toolchain == "rocm6.5" else FoundToolchain(vendor="debian"),
            ran_on="none" if breaks else "emulator",
            builds=(BuildRecord(title=arch, ok=not breaks, duration=1),),
            problems=[Problem(kind="build", where="k.hip:3", message=f"bad on {toolchain}", key="k")]
            * breaks,
        )

    toolchains = ("rocm6.4", "rocm6.5", "rocm7.2")
    (cause,) = causes([built(each, arch) for each in toolchains for arch in ("gfx90a", "gfx1030", "gfx1100")])
    assert (cause.scope.text, cause.cells) == ("gfx1100 only", ["rocm64-gfx1100-fp16", "rocm72-gfx1100-fp16"])
