"""The sanitizer inside the simulator, on kernels with a bug each and on their fixed twins."""

import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures/sanitizer"
ARCHS = {
    "rocm5.7": ["gfx90a", "gfx1030", "gfx1100"],
    "rocm6.4": ["gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1200"],
    "rocm7.2": ["gfx90a", "gfx950", "gfx1100", "gfx1201"],
}


def marked(arch):
    """For each kernel with its bug, the kinds and places that its findings must give."""
    marks = defaultdict(set)
    for file in FIXTURES.glob("*.h"):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if case := re.match(r"CASE\((\w+)", line):
                kernel = f"{case[1]}<true>"
            mark = re.search(r"; +// (\w+)(?: on (\w+))?$", line)
            if mark and arch.startswith(mark[2] or ""):
                marks[kernel].add((mark[1], f"{file.name}:{number}"))
    return marks


def found(findings):
    places = defaultdict(set)
    for finding in findings:
        for site in finding.sites:
            places[site.kernel].add((str(finding.kind), site.own_frames[0].place))
    return places


@pytest.fixture(scope="module")
def program(simulator):
    return simulator.compile("sanitizer/program.hip", ARCHS[simulator.name], "-gline-tables-only")


def test_every_bug_is_found_at_its_lines_in_any_order_of_waves_and_no_twin_has_a_finding(simulator, program):
    for seed, arch in enumerate(ARCHS[simulator.name]):
        done = simulator.run(program, arch, seed=seed, sanitize=True)
        assert (done.returncode, done.problems) == (0, []), done.stderr
        assert found(done.findings) == marked(arch), arch

        (race,) = (each for each in done.findings if each.sites[0].kernel == "halves_of_one_word<true>")
        last_wave = 3 if arch.startswith("gfx9") else 7
        assert {(site.workgroup, site.wave) for site in race.sites} == {
            ((0, 0, 0), last_wave),
            ((1, 0, 0), 0),
        }
        assert "writes 2 bytes" in race.sites[0].action
        assert "offset 510 of an allocation of 262144" in race.sites[0].action


def test_fills_and_copies_carry_what_is_written_and_each_launch_reports_for_itself(simulator, program):
    findings = simulator.run(program, "gfx90a", "transfers", sanitize=True).findings
    assert [each.kind for each in findings] == ["uninitialised"] * 2
    assert [re.search(r"0x\w+(\w\w)", each.sites[1].action)[1] for each in findings] == ["18", "1c"]


def test_a_leak_names_its_call_and_what_is_freed_late_is_none(simulator, program):
    started = time.monotonic()
    (leak,) = simulator.run(program, "gfx90a", "leaks", sanitize=True).findings
    assert "300 bytes of device memory in 3 calls" in leak.sites[0].action
    assert [frame.function for frame in leak.sites[0].frames if "host.h" in frame.file] == [
        "allocated",
        "leaks",
    ]
    assert started < leak.at < time.monotonic()


def test_printing_and_the_grid_barrier_give_no_finding(simulator, program):
    for arch in ARCHS[simulator.name]:
        done = simulator.run(program, arch, "runtime", sanitize=True)
        assert (done.stdout, done.findings) == ("1\n" * 3, []), arch


def test_a_fault_is_a_finding_too(simulator, program):
    done = simulator.run(program, "gfx90a", "fault", sanitize=True)
    assert [each.kind for each in (*done.problems, *done.findings)] == ["fault", "out_of_bounds"]


def test_a_launch_stops_at_its_cap_and_says_so(simulator, program):
    findings = simulator.run(program, "gfx90a", "many", sanitize=True).findings
    races = [each for each in findings if each.kind == "global_race"]
    assert ["no more than 32" in each.advice for each in races] == [False] * 31 + [True]


@pytest.mark.parametrize(
    ("case", "exit_code", "ending"), [("runtime", 0, "0 findings"), ("transfers", 1, "1 finding")]
)
def test_the_command_shows_each_finding_once_and_fails(simulator, program, case, exit_code, ending):
    options = ["--toolchain", simulator.name, "--arch", "gfx90a", "--sanitize"]
    argv = [sys.executable, "-m", "gfxmatrix", "simulate", *options, "--", program, case]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert done.returncode == exit_code
    assert done.stderr.endswith(f"gfxmatrix sanitizer: {ending}\n")
    assert done.stderr.count("use of uninitialised memory at host.h:10") == exit_code
