"""The reports that the browser tests open, and what they check in any browser."""

import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from gfxmatrix.reporting.merged import Outputs, write_reports
from gfxmatrix.results.completeness import Completeness
from gfxmatrix.results.history import record_run
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import BuildRecord, Evidence, GpuHold, GpuRecord, KernelUsage, Problem
from gfxmatrix.results.sources import find_sources
from made_results import HOSTILE, case, cell, gfxmatrix, store

HANGING = "rocm65-gfx942-fp16"
LONG_ARCH = "gfx942:sramecc+:xnack-"
JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"
STACKS = """Thread 7 (active)
    wait_for_ranks (/src/tests/a.py:41)
    pytest_pyfunc_call (/venv/_pytest/python.py:187)
    _multicall (/venv/pluggy/_callers.py:121)
"""

# What reaches past the screen's edge, or is cut off or scrolled out of its box.
CUT_OFF = """[...document.querySelectorAll("html, dialog[open], .card, .scrolls, .tile, .cell, .name, th")]
  .filter((each) => each.checkVisibility())
  .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
    || each.getBoundingClientRect().right > innerWidth + 1)
  .map((each) => each.outerHTML.slice(0, 100))"""


def _hostile_run(broken, **common):
    def tests(arch):
        scan = case("test_scan", "failed" if broken and arch != "gfx1100" else "passed", output=HOSTILE)
        sums = (case(f"test_sum[{n}]", worker=0, started=n / 100, margin=n / 100) for n in range(60))
        return [scan, *sums, case("test_tf32", "skipped", f"needs TF32 {HOSTILE}", ran_on="none")]

    evidence = Evidence(stacks=f"spin (k.hip:7) {HOSTILE}", last_kernel="reduce<int>")
    hang = case(
        f"test_big[{HOSTILE}]", "timeout", HOSTILE, duration=3, worker=1, started=0.1, evidence=evidence
    )
    leak = Problem(kind="leak", where=HOSTILE, message=HOSTILE)
    build = BuildRecord(title=HOSTILE, ok=True, duration=1, kernels=(KernelUsage(name="scan", vgprs=37),))
    return [
        cell("rocm6.5 gfx90a fp16", tests("gfx90a"), ran_on="device", **common),
        cell("rocm6.5 gfx942 fp16", [*tests("gfx942"), hang], note=HOSTILE, problems=[leak], **common),
        cell("rocm6.5 gfx1100 fp16", tests("gfx1100"), remedy=HOSTILE, **common),
        cell("rocm6.5 gfx90a fp32", status="built", ran_on="none", builds=(build,), **common),
        cell("rocm6.5 gfx942 fp32", status="skipped", ran_on="none", note="needs 7.0", **common),
    ]


def hostile_report(folder):
    """Through the command line, with a history, a missing cell, and markup in every text."""
    record_run(folder, _hostile_run(False, commit="a" * 40, started=1))
    store(folder / "run", *_hostile_run(True, commit="b" * 40, parent="a" * 40, started=2))
    (folder / "plan.json").write_text(json.dumps(["rocm65-gfx1100-fp32"]))
    finished = gfxmatrix("report", "run", "--expect", "plan.json", "--html", "report.html", cwd=folder)
    assert finished.stderr == ""
    return folder / "report.html"


def report_of(folder, *results):
    merge = Merge(find_sources([store(folder / "run", *results)]))
    write_reports(merge, Outputs(html=str(folder / "report.html")), Completeness(), None)
    return folder / "report.html"


def review_run():
    """test_x[bf16] fails; test_mixed[1] and [2] each end in several ways; half of one cell is missing."""
    output = "".join(f"step {n}\n" for n in range(300))
    timed = {"worker": 0, "started": 2, "duration": 6, "device": "0"}
    hang = case(
        "test_mixed[1]", "timeout", "timed out", evidence=Evidence(stacks=STACKS), output=output, **timed
    )
    mixed = {
        "fp16": [hang, case("test_mixed[2]", "failed")],
        "bf16": [
            case("test_mixed[1]", "failed", details="the whole traceback"),
            case("test_mixed[2]", "failed"),
        ],
        "fp32": [case("test_mixed[1]", "skipped", "too large"), case("test_mixed[2]", "crashed", "SIGSEGV")],
    }

    def typed(dtype):
        name = f"test_x[{dtype}]"
        return case(name, "failed", "off by 3 ulp") if dtype == "bf16" else case(name, margin=0.5)

    held = {
        "gpus": (GpuRecord(id="0", arch="gfx942", name="MI300X"),),
        "holds": (GpuHold(gpu="0", started=101, held=8, testing=6),),
    }
    common = {"ran_on": "device", "started": 100, "duration": 10}
    remedy = "gfxmatrix toolchain install rocm6.4"
    return [
        *(
            cell(
                f"rocm7.0 {LONG_ARCH} {dtype}",
                [typed(dtype), *tests],
                **common,
                **(held if hang in tests else {}),
            )
            for dtype, tests in mixed.items()
        ),
        cell("rocm6.4 gfx1100 fp16", [typed("fp16")], shard=(1, 2), remedy=remedy),
        cell("rocm6.4 gfx1100 fp32", [typed("fp32"), case("test_y", "skipped", "too large for CI")]),
    ]


@contextmanager
def served_as_by_jenkins(file):
    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("Content-Security-Policy", JENKINS_POLICY)
            super().end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=file.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{file.name}"
        server.shutdown()


def assert_readable_without_scripts_and_styles(text):
    """`text` is what a browser shows of the review run, with its causes opened."""
    words = " ".join(text.split())
    for expected in (
        "TIMEOUT tests/a.py::test_mixed[1] rocm70-gfx942_sramecc_on_xnack_off-fp16, 1 of the",
        "wait_for_ranks (a.py:41)",
        "step 299",
        "tests/a.py::test_mixed[1] in rocm70-gfx942_sramecc_on_xnack_off-bf16",
        "✕2 hang GPU",
        "rocm64-gfx1100-fp16.shard-1-of-2 incomplete 1 passed",
        "gfxmatrix toolchain install rocm6.4",
        "1 skipped too large",
        "download this file",
    ):
        assert expected in words
    assert [dead for dead in ("Copy", "Unpacking", "Timeline", "Clear", "List 3") if dead in words] == []
