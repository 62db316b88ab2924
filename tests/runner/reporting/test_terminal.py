import shlex
from pathlib import Path

import pytest

from gfxmatrix.reporting.terminal import print_summary
from gfxmatrix.results.model import Evidence, Problem
from made_results import HOSTILE, case, cell, sweep

NOTE = "emulated, wave64; ROCm 6.5 not installed"


@pytest.fixture
def screen(capsys):
    def printed(results, **options):
        print_summary(results, Path("run"), **options)
        return capsys.readouterr().out

    return printed


def test_a_pass_says_where_it_ran(screen):
    tests = [case("test_a"), case("test_b", ran_on="cpu"), case("test_c", "skipped", "needs TF32")]
    assert screen([cell("rocm6.5 gfx942 fp16", tests, note=NOTE)]).splitlines() == [
        "",
        "Skipped or expected to fail",
        "  1 skipped: needs TF32",
        "",
        "Cells",
        f"  rocm65-gfx942-fp16  passed  2 passed, 1 skipped  {NOTE}; 1 test on the CPU",
        "",
        "PASSED: 2 passed, 1 skipped; 1 cell (1 emulated)",
        "Reports: run",
    ]


def test_many_cells_end_in_a_grid(screen):
    results = sweep(lambda t, a, d: (a, d) == ("gfx90a", "bf16"), toolchains=["rocm6.5"], note=NOTE)
    results.append(cell("rocm6.5 gfx908 fp32", status="built", ran_on="none"))
    assert screen(results).partition("Cells\n")[2].splitlines()[:4] == [
        "                    fp16  bf16    fp32",
        "  rocm6.5  gfx908                 built  compiled only",
        f"  rocm6.5  gfx90a   pass  FAIL 1  pass   {NOTE}",
        f"  rocm6.5  gfx942   pass  pass    pass   {NOTE}",
    ]


def test_a_hang_shows_its_kernel_its_own_frame_and_a_command(screen):
    native = [f"    frame_{depth} (libhip.so)" for depth in range(30)]
    stacks = "\n".join(["Thread 7", *native, "    test_big (tests/a.py:9)", "    call (_pytest/runner.py:1)"])
    evidence = Evidence(stacks=stacks, last_kernel="reduce<int>, grid (1, 1, 1)\nleftovers")
    hang = case("test_big[2 ** 32]", "timeout", "no end after 3 s", evidence=evidence)
    text = screen(
        [cell("rocm6.5 gfx942 fp16", [hang])], novelties={("rocm65-gfx942-fp16", "unit", hang.id): "new"}
    )
    assert f"TIMEOUT {hang.id}  [new]" in text
    assert all(each in text for each in ("last kernel: reduce<int>", "frame_0 ", "test_big (tests/a.py:9)"))
    assert not any(each in text for each in ("frame_20", "_pytest", "leftovers"))
    command = text.partition("    $ ")[2].partition("\n")[0]
    assert shlex.split(command) == ["gfxmatrix", "repro", "run/rocm65-gfx942-fp16", hang.id]


def test_stacks_lose_their_folders_and_the_frames_that_every_kernel_has(screen):
    frames = [
        "gfxemu::run_grid (/home/me/build/libkernels.so)",
        *(f"0x7f68b87{n} (/opt/rocm/lib/libamdhip64.so)" for n in range(9)),
        "sum_indices (/home/me/my build/libkernels.so)",
        "ffi_call (/usr/lib/libffi.so.8)",
        "check (/home/me/tests/a.py:3)",
        "test_big (/home/me/tests/a.py:9)",
        "main (/home/me/elsewhere.py:1)",
    ]
    hang = case(
        "test_big", "timeout", "", evidence=Evidence(stacks="".join(f"  {each}\n" for each in frames))
    )
    assert quoted(screen([cell("rocm6.5 gfx942 fp16", [hang])])) == [
        "? (libamdhip64.so)",
        "sum_indices (libkernels.so)",
        "check (a.py:3)",
        "test_big (a.py:9)",
    ]


def quoted(text):
    return [line[6:].strip() for line in text.splitlines() if line.startswith("    | ")]


def test_a_build_error_appears_once_with_its_cells(screen):
    error = Problem(kind="build", where="k.hip:3", message="k.hip:3: unknown name 'lane'", key="k")
    text = screen([cell(f"rocm6.4 gfx90a {dtype}", problems=[error]) for dtype in ("fp16", "fp32")])
    assert text.count("unknown name 'lane'") == 1
    assert "rocm64-gfx90a-fp16, rocm64-gfx90a-fp32" in text


def test_a_test_cannot_steer_the_terminal_or_a_ci_log(screen):
    failure = case(f"test_x[{HOSTILE}]", "failed", f"{HOSTILE}\n::error::forged")
    text = screen([cell("rocm6.4 gfx90a fp16", [failure], note=HOSTILE)])
    assert not set(text) & {"\x1b", "\x00", "\u202e"}
    assert "[red]" in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_a_thousand_causes_still_fit_a_few_screens(screen):
    tests = [case(f"test_{n}", "failed", f"assert {n} == 0", file="a.py", line=n + 1) for n in range(1000)]
    text = screen([cell("rocm6.4 gfx90a fp16", tests)])
    assert len(text.splitlines()) < 100
    assert "and 970 more" in text


def test_nothing_but_skipped_cells_is_not_called_a_pass(screen):
    text = screen([cell("rocm6.4 gfx90a bf16", status="skipped", ran_on="none", note="needs ROCm 7.0")])
    assert "NOTHING RAN" in text
    assert "1 cell skipped: needs ROCm 7.0" in text


def test_python_s_own_frames_are_not_shown_as_the_way_to_an_import_error(screen):
    details = (
        "/usr/lib/importlib.py:126: in import_module\n    go()\ntests/b.py:1: in <module>\n    import x\n"
    )
    error = case("x", "error", "no x", details=details, file="tests/b.py", line=1, phase="collect")
    error.id = "tests/b.py"
    assert quoted(screen([cell("host cpu fp32", [error])])) == ["no x", "at tests/b.py:1: import x"]
