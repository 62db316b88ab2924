"""A finding's identity and text, the rules that accept it, and what reports make of it."""

import datetime
from dataclasses import replace
from xml.etree import ElementTree

import msgspec
import pytest

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Finding, FindingKind, Frame, Site, Tool, distinct
from gfxmatrix.errors import ConfigError
from gfxmatrix.frontends.ci.plan import Request, plan_jobs
from gfxmatrix.frontends.slurm.queues import group_by_queue
from gfxmatrix.matrix.acceptances import with_acceptance
from gfxmatrix.reporting.junit import junit_xml
from gfxmatrix.reporting.markdown import markdown
from gfxmatrix.reporting.summary import summarize
from gfxmatrix.results.audit import audit
from gfxmatrix.results.findings import with_findings
from gfxmatrix.results.history import record_run
from gfxmatrix.results.owed import Owed
from gfxmatrix.results.tries import replaces, standing
from made_results import HOSTILE, case, cell
from real_toolchains import write_matrix

ATOMIC = "/opt/rocm/include/hip/amd_detail/amd_hip_atomic.h:40"


def site(*places, kernel="lib::scan<float>", action="reads 4 bytes"):
    frames = [
        Frame(file=file, line=int(line), function="step") for file, line in (p.split(":") for p in places)
    ]
    return Site(action=action, kernel=kernel, workgroup=(1, 0, 0), wave=2, frames=frames)


def race(first=("src/scan.h:12", "k.hip:5"), second=("src/scan.h:14", "k.hip:5"), **fields):
    return Finding(kind=FindingKind.LDS_RACE, sites=[site(*first, **fields), site(*second, **fields)])


def sanitized(spec, tests=(), is_sanitized=True, **fields):
    owed = Owed(code="abc", place="simulator", sanitize=is_sanitized)
    tools = (Tool.SIMULATOR,) if is_sanitized else ()
    return cell(spec, tests, ran_on="simulator", sanitized=tools, owed=owed, **fields)


def racy(name, finding=None, **fields):
    return with_findings(case(name, **fields), [finding or race()])


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (race(("src/scan.h:14", "k.hip:5"), ("src/scan.h:12", "k.hip:5")), True),
        (race(kernel="lib::scan<double>", action="writes 8 bytes"), True),
        (race(("/ci/src/scan.h:12", "other.hip:9"), ("/ci/src/scan.h:14", "other.hip:9")), True),
        (race((ATOMIC, "src/scan.h:12", "k.hip:5")), True),
        (race(second=("src/scan.h:14", "k.hip:6")), False),
        (race(second=("src/scan.h:15", "k.hip:5")), False),
        (replace(race(), kind=FindingKind.GLOBAL_RACE), False),
    ],
)
def test_identity(other, is_same):
    assert (other.identity == race().identity) == is_same


def test_without_line_tables_the_kernel_identifies_it_and_the_text_names_the_flag():
    bare = race((), ())
    assert (
        bare.identity == race((), (), kernel="lib::scan<int>").identity != race((), (), kernel="sum").identity
    )
    assert describe(bare).splitlines()[0] == "race in LDS in lib::scan"
    assert "-gline-tables-only" in describe(bare) and "compile with" not in describe(race())
    assert "-lineinfo" in describe(replace(bare, tool=Tool.RACECHECK))


def test_a_deep_stack_is_cut_in_the_middle():
    deep = (ATOMIC, *(f"/opt/rocm/include/rocprim/block.hpp:{line}" for line in range(1, 9)), "./k.hip:5")
    assert describe(race(deep, ("k.hip:7",), kernel=f"scan<{'x' * 99}>")).splitlines() == [
        "race in LDS at block.hpp:1 and k.hip:7",
        "  scan<...>: wave 2 of workgroup (1, 0, 0) reads 4 bytes",
        "    at rocprim/block.hpp:1 in step",
        "    inlined from rocprim/block.hpp:2 in step",
        "    inlined from rocprim/block.hpp:3 in step",
        "    (5 more frames)",
        "    inlined from k.hip:5 in step",
        "  scan<...>: wave 2 of workgroup (1, 0, 0) reads 4 bytes",
        "    at k.hip:7 in step",
    ]


def matrix_with(folder, rule, more=""):
    settings = f'[[rules]]\nreason = "known"\n{rule}\n{more}'
    return write_matrix(
        folder, settings, toolchains=["rocm6.4", "cuda13.0"], archs=["gfx90a", "gfx1100", "sm_90"]
    )


@pytest.mark.parametrize(
    ("wanted", "accepts"),
    [
        ('{ kind = "lds_race" }', True),
        ('{ kind = "leak" }', False),
        ('{ kernel = "scan" }', True),
        ('{ kernel = "lib::scan<f*>" }', True),
        ('{ kernel = "can" }', False),
        ('{ file = "scan.h", line = 14 }', True),
        ('{ file = "./src/*.h" }', True),
        ('{ file = "k.hip", line = 5 }', True),
        ('{ file = "can.h" }', False),
        ('{ file = "k.hip", line = 12 }', False),
        ('{ kind = "lds_race" }\nmatch = { wavefront = 32 }', False),
        ('{ kind = "lds_race" }\nunless = { test = "test_x" }', False),
    ],
)
def test_what_a_rule_accepts(tmp_path, wanted, accepts):
    matrix = matrix_with(tmp_path, f'action = "accept"\nfinding = {wanted}')
    ruled = with_acceptance(race(), matrix.acceptances, {**matrix.cells[0].facts, "test": "a.py::test_x"})
    assert (ruled.accepted_by, ruled.reason) == (("rules[0]", "known") if accepts else ("", ""))
    assert with_findings(case("test_x"), [ruled]).outcome == ("passed" if accepts else "failed")


def test_accepting_a_helpers_bug_in_one_kernel_does_not_hide_it_in_another(tmp_path):
    matrix = matrix_with(tmp_path, 'action = "accept"\nfinding = { kernel = "scan" }')
    reported = distinct([race(), race(action="reads 8 bytes"), race(kernel="sum")])
    test = with_findings(case("test_x"), [with_acceptance(each, matrix.acceptances, {}) for each in reported])
    assert (len(reported), test.outcome) == (2, "failed")
    assert [each.accepted_by for each in test.findings] == ["", "rules[0]"]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ('action = "accept"', "must name a kind, a kernel or a file"),
        ('action = "accept"\nfinding = {}', "must name a kind"),
        ('action = "accept"\nfinding = { kind = "lds-race" }', "lds_race"),
        ('action = "accept"\nfinding = { file = "a.h:3" }', 'file = "a.h", line = 3'),
        ('action = "accept"\nfinding = { kernel = "k", line = 3 }', "needs its `file`"),
        ('action = "skip"\nmatch = {}\nfinding = { kind = "leak" }', 'action = "accept"'),
        ('action = "skip"', "match: is required"),
    ],
)
def test_a_bad_rule(tmp_path, rule, said):
    with pytest.raises(ConfigError, match=said):
        matrix_with(tmp_path, rule)


@pytest.mark.parametrize(
    ("tests", "is_sanitized", "standing"),
    [
        ([[racy("test_x", replace(race(), accepted_by="rules[7]"))], [case("test_x")]], True, "needed"),
        ([[case("test_x")], [case("test_x")]], True, "unneeded"),
        ([[case("test_x")], [case("test_x", "timeout")]], True, "unconfirmed"),
        ([[case("test_x")]], True, "unconfirmed"),
        ([[case("test_x")], [case("test_x")]], False, "unchecked"),
    ],
)
def test_audit(tmp_path, tests, is_sanitized, standing):
    matrix = matrix_with(
        tmp_path, 'action = "accept"\nmatch = { rocm = "6.4" }\nfinding = { file = "scan.h" }'
    )
    archs = ("gfx90a", "gfx1100")
    results = [
        sanitized(f"rocm6.4 {arch} fp32", own, is_sanitized) for arch, own in zip(archs, tests, strict=False)
    ]
    (judgement,) = audit(matrix, results, datetime.date.today(), {}).judgements
    assert judgement.standing == standing


def test_one_cause_for_all_tests_suites_and_cells_and_only_sanitized_cells_speak_against_it(tmp_path):
    results = [
        sanitized("rocm6.4 gfx1100 fp32", [racy("test_a"), racy("test_b", suite="other")]),
        sanitized("rocm6.4 gfx1201 fp32", [racy("test_a", race(kernel="lib::scan<double>"))]),
        sanitized("rocm6.4 gfx90a fp32", [case("test_a")]),
        sanitized("rocm6.4 gfx942 fp32", [case("test_a")]),
        sanitized("rocm6.4 gfx1030 fp32", [case("test_a")], is_sanitized=False),
    ]
    summary = summarize(results, tmp_path)
    (cause,) = summary.causes
    assert (cause.kind, cause.count, dict(cause.scope.values)) == ("finding", 3, {"wavefront": ("wave32",)})
    assert cause.title == "race in LDS at scan.h:12 and scan.h:14, in test_a, test_b"
    assert "4 sanitized" in summary.extent and "inlined from k.hip:5" in markdown(summary)


def test_junit_has_every_finding_as_text():
    accepted = replace(race(("a.h:1",)), accepted_by="rules[0]", reason=HOSTILE)
    tests = [with_findings(case("test_a"), [accepted, race(), race(("b.h:2",))]), racy("test_b", accepted)]
    failed, passed = ElementTree.fromstring(junit_xml(sanitized("rocm6.4 gfx90a fp32", tests))).iter(
        "testcase"
    )
    assert ".simulated.sanitized." in failed.get("classname")
    assert failed.find("failure").get("message") == "race in LDS at scan.h:12 and scan.h:14"
    assert "b.h:2" in failed.find("failure").text and passed.find("failure") is None
    assert "Accepted by rules[0]: </script>" in passed.find("properties/property").get("value")


def test_a_plain_pass_clears_no_finding_and_does_not_make_it_flaky(tmp_path):
    found = sanitized("rocm6.4 gfx90a fp32", [racy("test_a")], started=1, commit="a" * 40)
    plain = sanitized("rocm6.4 gfx90a fp32", [case("test_a")], False, started=2, commit="a" * 40)
    assert [each.status for each in standing([found, plain])] == ["failed", "passed"]
    assert not replaces(msgspec.structs.replace(plain, owed=Owed(code="new", place="simulator")), found)
    record_run(tmp_path, [plain])
    assert "flaky" not in record_run(tmp_path, [found]).values()


def test_a_sanitized_tier_takes_a_gpu_only_for_cuda(tmp_path):
    tiers = "[tiers.plain]\n[tiers.checked]\nsanitize = true\n"
    matrix = matrix_with(tmp_path, 'action = "accept"\nfinding = { kind = "leak" }', tiers)
    for tier, demands in {"plain": ["device"] * 3, "checked": ["toolchain", "toolchain", "device"]}.items():
        jobs = plan_jobs(matrix, Request(tier=tier), plain=("cpu",)).include
        assert [job.require for job in jobs] == demands
        assert [job.labels == ("cpu",) for job in jobs] == [each == "toolchain" for each in demands]
        queues = group_by_queue(matrix, matrix.cells, needs_gpu=None, sanitize=matrix.sanitizes(tier))
        on_gpus = [cell for queue, cells in queues.items() if queue.has_gpu for cell in cells]
        assert len(on_gpus) == demands.count("device")
    assert not matrix.sanitizes("checked", asked=False)
