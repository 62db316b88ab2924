"""The HTML report, in headless Chromium."""

import json
import shutil

import pytest

from gfxmatrix.reporting.merged import Outputs, write_reports
from gfxmatrix.reporting.page import packing
from gfxmatrix.results.completeness import Completeness
from gfxmatrix.results.history import record_run
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import BuildRecord, Evidence, KernelUsage, Problem
from gfxmatrix.results.sources import find_sources
from made_results import HOSTILE, case, cell, gfxmatrix, store

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="the page's tests need chromium on PATH")

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
HANGING = "rocm65-gfx942-fp16"


def made_run(broken, **common):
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
        cell("rocm6.5 gfx1100 fp16", tests("gfx1100"), **common),
        cell("rocm6.5 gfx90a fp32", status="built", ran_on="none", builds=(build,), **common),
        cell("rocm6.5 gfx942 fp32", status="skipped", ran_on="none", note="needs 7.0", **common),
    ]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    record_run(folder, made_run(False, commit="a" * 40, started=1))
    store(folder / "run", *made_run(True, commit="b" * 40, parent="a" * 40, started=2))
    (folder / "plan.json").write_text(json.dumps(["rocm65-gfx1100-fp32"]))
    finished = gfxmatrix("report", "run", "--expect", "plan.json", "--html", "report.html", cwd=folder)
    assert finished.stderr == ""
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(permissions=["clipboard-read"]).new_page()


@pytest.fixture
def page(tab, report):
    """In no test may the page log an error, open an alert, or ask for anything but itself."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "dialog": lambda alert: trouble.append(alert),
        "console": lambda message: trouble.append(message.text),
        "request": lambda request: request.is_navigation_request() or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto("about:blank")
    tab.goto(report)
    expect(tab.locator("#found")).to_have_text("The first 50 of 187 tests")
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []
    assert tab.locator("img").count() == 0


def test_the_diagnosis_and_the_grid_need_no_script(browser, report):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(report)
    expect(page.locator(".cause").nth(1)).to_contain_text("every wave64 arch")
    expect(page.locator("#grid .tile")).to_have_count(6)
    expect(page.locator("#tests")).to_be_hidden()
    assert page.locator("#diagnosis").bounding_box()["y"] < page.locator("#grid").bounding_box()["y"]


def test_kinds_of_cell_differ_in_words_and_in_outline(page):
    looks = page.locator("#grid .tile").evaluate_all(
        "all => all.map(tile => [tile.lastChild.textContent, ...['borderStyle', 'borderRadius']"
        ".map(name => getComputedStyle(tile)[name])])"
    )
    outlines = {word: tuple(outline) for word, *outline in looks}
    assert set(outlines) == {"GPU", "emu", "built", "skip", "missing"}
    assert len(set(outlines.values())) == 5


def test_a_hang_stands_out_and_leads_to_its_stacks_and_command(page):
    hang = page.locator("#lanes .bar.timeout")
    assert hang.bounding_box()["width"] > 0.9 * page.locator(".track").first.bounding_box()["width"]
    hang.click()
    panel = page.get_by_role("dialog")
    expect(panel).to_contain_text("last kernel: reduce<int>")
    expect(panel).to_contain_text("spin (k.hip:7) </script><img src=x onerror=alert(1)>")
    panel.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"gfxmatrix repro run/{HANGING} ")


def test_a_cause_leads_to_its_tests_their_history_and_other_cells(page):
    page.get_by_text("every wave64 arch").click()
    page.get_by_role("link", name="List 2 tests").click()
    expect(page.locator("#list .tag.new")).to_have_count(2)
    expect(page.locator("#found")).to_have_text("2 tests with the chosen cause")
    page.locator("#list a").first.click()
    panel = page.get_by_role("dialog")
    expect(panel.locator(".dot")).to_have_class(["dot passed", "dot failed"])
    expect(panel.locator(".elsewhere a")).to_have_text(
        [f"{HANGING}: failed, emulated", "rocm65-gfx1100-fp16: passed, emulated"]
    )


def test_search_filters_and_order(page):
    found = page.locator("#found")
    page.get_by_role("button", name="Show more").click()
    expect(found).to_have_text("187 tests")
    for words, count in (("SUM[5", "33 tests"), ("sum[5 gfx1100", "11 tests"), ("differ", "2 tests")):
        page.get_by_role("searchbox").fill(words)
        expect(found).to_have_text(count)
    page.get_by_label("Where it ran").select_option("device")
    expect(found).to_have_text("1 test")
    page.get_by_label("Outcome", exact=True).select_option("skipped")
    expect(found).to_have_text("No test matches")
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Order").select_option("margin")
    expect(page.locator("#list a").first).to_have_text("tests/a.py::test_sum[59]")
    expect(page.locator("#accuracy tbody tr")).to_contain_text("0.59")


def test_it_works_by_keyboard_and_the_address_keeps_the_view(page):
    page.locator("#grid .tile").first.focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cell")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cell").get_by_role("cell", name="37")).to_be_visible()
    page.go_back()
    expect(page.locator("#cell")).to_be_hidden()
    page.keyboard.type("/scan")
    expect(page.locator("#found")).to_have_text("3 tests")
    links = page.locator("#list a")
    links.first.focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text(HANGING)
    shared = page.url
    page.keyboard.press("Escape")
    expect(links.nth(1)).to_be_focused()
    page.goto("about:blank")
    page.goto(shared)
    expect(page.get_by_role("dialog")).to_contain_text("onerror=alert(1)")
    expect(page.locator("#found")).to_have_text("3 tests")


def test_it_follows_the_system_into_the_dark_and_has_a_switch(page):
    def brightness():
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button", name="light and dark").click()
    assert brightness() > 200
    page.emulate_media(color_scheme="light")


def test_texts_past_the_limit_are_left_out_openly_and_hangs_last(page, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MAX_TEXT", 10)
    tests = [
        case("test_a", "failed", details="long"),
        case("test_b", "timeout", evidence=Evidence(stacks="spin")),
    ]
    merge = Merge(find_sources([store(tmp_path, cell("rocm6.4 gfx90a fp16", tests))]))
    write_reports(merge, Outputs(html=str(tmp_path / "r.html")), Completeness(), None)
    page.goto((tmp_path / "r.html").as_uri() + "#test=0.0")
    expect(page.get_by_role("dialog")).to_contain_text("no room for this test's texts")
    page.goto((tmp_path / "r.html").as_uri() + "#test=0.1")
    expect(page.get_by_role("dialog")).to_contain_text("spin")
