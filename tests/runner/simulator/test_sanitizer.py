"""The sanitizer inside the simulator, on kernels with a bug each and on their fixed twins."""

import re
from collections import defaultdict
from pathlib import Path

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


def test_every_bug_is_found_at_its_lines_in_any_order_of_waves_and_no_twin_has_a_finding(simulator):
    archs = ARCHS[simulator.name]
    program = simulator.compile("sanitizer/program.hip", archs, "-gline-tables-only")
    for seed, arch in enumerate(archs):
        done = simulator.run(program, arch, seed=seed, sanitize=True)
        assert (done.returncode, done.problems) == (0, []), done.stderr
        assert found(done.findings) == marked(arch), arch
