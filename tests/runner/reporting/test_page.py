"""The HTML report, opened from a file in headless Chromium."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

import made_page
from gfxmatrix.reporting.page import packing
from gfxmatrix.results.model import Evidence, Problem
from made_page import HANGING, report_of
from made_results import case, cell

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="the page's tests need chromium on PATH")

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
VISITS = itertools.count()
"""A new query loads the page afresh, at less cost than a detour over a blank one."""
AXE = os.environ.get("TEST_AXE_CORE")
# That rule takes any `#` link which is scrolled out of sight for a link to an element; ours name views.
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False, "rules": {"skip-link": {"enabled": False}}}
LONG = "rocm70-gfx942_sramecc_on_xnack_off"
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 390, "height": 720}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return made_page.hostile_report(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    return report_of(tmp_path_factory.mktemp("review"), *made_page.review_run())


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(permissions=["clipboard-read"]).new_page()


@pytest.fixture
def visit(tab):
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

    def visit(report, view=""):
        tab.goto(f"{report.as_uri()}?{next(VISITS)}{view}")
        expect(tab.locator("#tests")).to_have_attribute("aria-busy", "false")
        return tab

    tab.set_viewport_size(WIDE)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []
    assert tab.locator("img").count() == 0


@pytest.fixture
def page(visit, hostile):
    return visit(hostile)


def test_the_diagnosis_and_the_grid_need_no_script(browser, hostile):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(hostile.as_uri())
    expect(page.locator(".cause").nth(1)).to_contain_text("every wave64 arch")
    expect(page.locator("#grid .tile")).to_have_count(6)
    expect(page.locator("#tests")).to_be_hidden()
    assert page.locator("img").count() == 0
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
    panel.get_by_role("button", name="Copy: Command").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"gfxmatrix repro run/{HANGING} ")


def test_a_cause_leads_to_its_tests_their_history_and_other_cells(page):
    page.get_by_text("every wave64 arch").click()
    page.get_by_role("link", name="List 2 tests").click()
    expect(page.locator("#list .tag.new")).to_have_count(2)
    expect(page.locator("#found")).to_have_text("2 tests")
    page.locator("#list a").first.click()
    panel = page.get_by_role("dialog")
    expect(panel.locator(".dot")).to_have_class(["dot passed", "dot failed"])
    expect(panel.locator(".elsewhere a")).to_have_text(
        ["failed on a device", "failed emulated", "passed emulated"]
    )


def test_search_filters_and_order(page):
    found = page.locator("#found")
    expect(found).to_have_text("The first 50 of 187 tests")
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


def test_it_works_by_keyboard_and_the_address_keeps_the_view(page, visit, hostile):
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
    shared = fragment(page)
    page.keyboard.press("Escape")
    expect(links.nth(1)).to_be_focused()
    visit(hostile, shared)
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


def test_texts_past_the_limit_are_left_out_openly_and_hangs_last(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MAX_TEXT", 10)
    tests = [
        case("test_a", "failed", details="long"),
        case("test_b", "timeout", evidence=Evidence(stacks="spin")),
    ]
    report = report_of(tmp_path, cell("rocm6.4 gfx90a fp16", tests))
    page = visit(report, "#test=tests/a.py::test_a")
    expect(page.get_by_role("dialog")).to_contain_text("no room for this test's texts")
    expect(visit(report, "#test=tests/a.py::test_b").get_by_role("dialog")).to_contain_text("spin")


def listed(page):
    rows = (
        "all => all.map(row => [...row.cells].slice(0, 3).map(each => each.firstChild.textContent).join(' '))"
    )
    return page.locator("#list tbody tr").evaluate_all(rows)


def table_of(locator):
    return locator.locator("tr").evaluate_all(
        "all => all.map(row => [...row.cells].map(each => each.innerText.replaceAll('\\n', ' / ')))"
    )


def fragment(page):
    return "#" + page.url.partition("#")[2]


def test_a_cell_that_lacks_a_shard_is_not_green(visit, review):
    page = visit(review)
    tile = page.locator("[data-cell='rocm64-gfx1100-fp16']")
    expect(tile).to_have_text("◐ shards 1/2 emu")
    green = page.locator("#grid .tile.passed").evaluate("tile => getComputedStyle(tile).color")
    expect(tile).not_to_have_css("color", green)
    tile.click()
    card = page.locator("#cell")
    expect(card.locator(".badge")).to_have_text(["INCOMPLETE"])
    expect(card).to_contain_text("No result for shard 2/2")
    for place in (card, page.locator("#remedies")):
        expect(place).to_contain_text("gfxmatrix toolchain install rocm6.4")


def test_hangs_and_crashes_stand_out_in_the_grid(visit, review, tmp_path):
    tiles = visit(review).locator(f"[data-cell^='{LONG}']")
    expect(tiles).to_have_text(["✕2 hang GPU", "✕3 GPU", "✕1 crash GPU"])
    hang, failure, crash = tiles.evaluate_all(
        "all => all.map(tile => getComputedStyle(tile).backgroundColor)"
    )
    assert hang == crash != failure
    stuck = Problem(kind="collection_hang", where="tests/a.py", message="stuck")
    page = visit(report_of(tmp_path, cell("rocm6.4 gfx90a fp16", problems=[stuck])))
    expect(page.locator("#grid .tile")).to_have_text("✕ hang emu")


def test_a_cause_lists_just_its_tests_and_a_search_leaves_it(visit, review):
    page = visit(review)
    page.locator("summary", has_text=re.compile("FAILED.*test_mixed", re.S)).click()
    page.get_by_role("link", name="List 3 tests").click()
    expect(page.locator("#found")).to_have_text("3 tests")
    assert sorted(listed(page)) == [
        f"FAILED tests/a.py::test_mixed[{each}] {LONG}-{dtype}"
        for each, dtype in ((1, "bf16"), (2, "bf16"), (2, "fp16"))
    ]
    expect(page.locator(".chip")).to_have_text("Cause: FAILED tests/a.py::test_mixed ✕")
    page.locator(".chip").click()
    expect(page.locator("#found")).to_have_text("12 tests")
    page.go_back()
    expect(page.locator("#found")).to_have_text("3 tests")
    page.get_by_role("searchbox").fill("test_x")
    expect(page.locator("#found")).to_have_text("5 tests")
    expect(page.locator(".chip")).to_have_count(0)
    page.get_by_label("Outcome", exact=True).select_option("timeout")
    page.get_by_role("link", name="Search all tests").click()
    expect(page.locator("#found")).to_have_text("5 tests")


def test_search_finds_what_the_page_says_and_a_skip_s_reason_its_tests(visit, review):
    page = visit(review)
    counts = {"timeout": 1, "ROCm7.0": 9, "hang": 1, "rocm 6.4": 3, "crash": 1, made_page.LONG_ARCH: 9}
    for words, count in (counts | {"emulated skipped": 1, "wave32": 3, "mi300x": 3}).items():
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("#tests")).to_have_attribute("aria-busy", "false")
        assert len(listed(page)) == count, words
    page.get_by_role("link", name="too large", exact=True).click()
    expect(page.locator(".chip")).to_have_text("skipped: too large ✕")
    assert listed(page) == [f"SKIPPED tests/a.py::test_mixed[1] {LONG}-fp32"]


def test_skips_lead_to_their_tests_and_cells_whatever_their_text(page):
    page.locator("#skips").get_by_role("link", name="needs TF32").click()
    expect(page.locator("#found")).to_have_text("3 tests")
    page.locator("#skips").get_by_text("needs 7.0").click()
    page.locator("#skips").get_by_role("link", name="rocm65-gfx942-fp32").click()
    expect(page.locator("#cell .badge")).to_have_text("SKIPPED")


def test_links_outlive_a_report_with_more_in_it(visit, review, tmp_path):
    page = visit(review)
    cause = page.locator(".cause a", has_text="List 3 tests").get_attribute("href")
    test = page.locator("#list a", has_text="test_x[bf16]").get_attribute("href")
    margin = page.locator("#accuracy a", has_text="test_x[fp32]").get_attribute("href")
    results = [cell("rocm5.7 gfx90a fp16", [case("test_new", "timeout")]), *made_page.review_run()]
    for result in results:
        result.tests.insert(0, case("test_first", "failed", "new"))
    later = report_of(tmp_path, *results)
    expect(visit(later, test).get_by_role("dialog")).to_contain_text(f"test_x[bf16]Close{LONG}-bf16")
    expect(visit(later, margin).locator("#test-title")).to_have_text("PASSED tests/a.py::test_x[fp32]")
    expect(visit(later, cause).locator("#list a")).to_have_text([re.compile("test_mixed")] * 3)
    expect(visit(later, test.replace("test_x", "test_gone")).get_by_role("dialog")).to_contain_text(
        "no such test"
    )
    expect(visit(later, "#cause=constructor").locator(".chip")).to_contain_text("does not have")


def test_a_link_tells_a_cell_s_emulated_result_from_its_real_one(visit, tmp_path):
    real = cell("rocm6.4 gfx90a fp16", [case("test_a", "failed")], ran_on="device", started=1)
    made_page.store(tmp_path / "run" / "other", cell("rocm6.4 gfx90a fp16", [case("test_a")], started=2))
    page = visit(report_of(tmp_path, real))
    for position, outcome in enumerate(("FAILED", "PASSED")):
        page.locator("#list a").nth(position).click()
        expect(page.locator("#test-title")).to_contain_text(outcome)
        page.keyboard.press("Escape")
        page.wait_for_url(lambda url: "test=" not in url)


def test_a_test_is_shown_beside_its_other_dtypes(visit, review):
    page = visit(review, "#test=tests/a.py::test_x[bf16]")
    page.locator(".elsewhere").wait_for()
    assert table_of(page.locator(".elsewhere")) == [
        ["Cell", "fp16", "bf16", "fp32"],
        ["rocm6.4 gfx1100", "passed emulated", "", "passed emulated"],
        [f"rocm7.0 {made_page.LONG_ARCH}", "passed on a device", "failed on a device", "passed on a device"],
    ]
    page.get_by_role("link", name=f"test_x[fp32] in {LONG}-fp32").click()
    expect(page.locator("#test-title")).to_have_text("PASSED tests/a.py::test_x[fp32]")


def test_a_function_s_cases_in_80_cells_are_one_small_grid(visit, tmp_path):
    def tests(arch, dtype):
        return [
            case(f"test_f[{dtype}-{n}]", "failed" if n > 9 and "gfx9" in arch else "passed")
            for n in range(12)
        ]

    results = [
        cell(f"rocm{version} {arch} {dtype}", tests(arch, dtype), ran_on="simulator")
        for version in ("5.7", "6.4", "7.0", "7.2")
        for arch in ("gfx90a", "gfx942", "gfx1030", "gfx1100")
        for dtype in ("fp16", "bf16", "fp32", "fp64", "int8")
    ]
    page = visit(report_of(tmp_path, *results), "#q=test_f")
    columns = [
        f"any toolchain / {archs} / any dtype / 40 cells, simulated"
        for archs in ("gfx90a, gfx942", "gfx1030, gfx1100")
    ]
    grid = [["Case", *columns], *([f"[*-{n}]", "✕" if n > 9 else "✓", "✓"] for n in range(12))]
    assert table_of(page.locator("#functions")) == grid
    page.locator("#functions .mark.failed").first.click()
    page.locator("dialog .cases").wait_for()
    assert table_of(page.locator("dialog .cases")) == grid


def test_a_hang_opens_at_the_user_s_frames_and_the_last_output(visit, review):
    page = visit(review)
    page.locator("#lanes .bar.timeout").click()
    panel = page.get_by_role("dialog")
    expect(panel.locator("h3")).to_contain_text(
        ["Message", "Where it stopped", "Last output", "Run it again"]
    )
    assert "pluggy" not in panel.inner_text()
    copied = []
    for title in ("Where it stopped", "Last output"):
        panel.get_by_role("button", name=f"Copy: {title}").click()
        copied.append(page.evaluate("navigator.clipboard.readText()").splitlines())
    assert copied == [
        ["Thread 7 (active)", "    wait_for_ranks (a.py:41)"],
        [f"step {n}" for n in range(280, 300)],
    ]
    panel.get_by_text("All stacks").click()
    assert "pluggy" in panel.inner_text()
    for start, end in ((700, 20), (20, 700)):
        page.mouse.move(start, 200)
        page.mouse.down()
        page.mouse.move(end, 200)
        page.mouse.up()
        assert panel.is_visible()
    page.mouse.click(20, 200)
    expect(panel).to_be_hidden()


def test_the_timeline_shows_how_long_a_gpu_was_held(visit, review):
    page = visit(review, f"#cell={LONG}-fp16")
    lane = page.locator(".lane", has_text="GPU 0")
    expect(lane).to_contain_text("held 8.0 s, running tests for 6.0 s (75%)")
    track, hold, busy = (lane.locator(each).bounding_box() for each in (".track", ".hold", ".busy"))
    shares = [each / track["width"] for box in (hold, busy) for each in (box["x"] - track["x"], box["width"])]
    assert shares == pytest.approx([0.1, 0.8, 0.2, 0.6], abs=0.01)
    expect(page.locator("#gpus")).to_contain_text("6.0 s (75%)")


def test_a_link_back_and_a_reload_keep_the_place_and_the_theme(page, visit, hostile):
    def wait_until_at(top):
        expect(page.locator("#tests")).to_have_attribute("aria-busy", "false")
        page.wait_for_function("top => Math.abs(scrollY - top) < 2", arg=top)

    page.get_by_role("button", name="light and dark").click()
    page.get_by_role("link", name="Skips").click()
    skips = fragment(page)
    page.get_by_role("searchbox").press_sequentially("sum")
    expect(page.locator("#found")).to_have_text("The first 50 of 180 tests")
    search = fragment(page)
    page.get_by_role("button", name="Show more").click()
    page.locator("#list a").nth(120).click()
    top = page.evaluate("scrollY")
    page.locator(".elsewhere a").first.click()
    page.get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: url.endswith(search))
    page.reload()
    wait_until_at(top)
    page.go_back()
    assert fragment(page) == skips
    page.go_back()
    wait_until_at(0)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    for address, section in ((skips, "#skips"), (search, "#filters")):
        expect(visit(hostile, address).locator(section)).to_be_in_viewport()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


VIEWS = (
    "#q=test_mixed",
    f"#cell={LONG}-fp16",
    "#test=tests/a.py::test_mixed[1]",
    "#test=tests/a.py::test_x[bf16]",
)


def open_everything(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    if "test=" in page.url:
        page.locator(".elsewhere").wait_for()


def test_nothing_is_cut_off_on_a_phone(visit, tab, review, hostile):
    tab.set_viewport_size(NARROW)
    for report, view in ((hostile, f"#cell={HANGING}"), *((review, each) for each in VIEWS)):
        open_everything(visit(report, view))
        assert tab.evaluate(made_page.CUT_OFF) == [], view


@pytest.mark.skipif(not AXE, reason="set TEST_AXE_CORE to the axe.min.js of npm's axe-core")
def test_axe_finds_nothing(visit, tab, review, hostile):
    for report, view, theme, size in (
        (hostile, "#q=scan&cell=rocm65-gfx90a-fp32", "light", WIDE),
        (review, f"{VIEWS[0]}&cell={LONG}-fp16", "dark", NARROW),
        (review, VIEWS[2], "light", NARROW),
    ):
        tab.set_viewport_size(size)
        open_everything(visit(report, f"{view}&theme={theme}"))
        tab.evaluate(Path(AXE).read_text())
        found = tab.evaluate("options => axe.run(options)", AXE_OPTIONS)
        faults = [f"{each['id']}: {node['html']}" for each in found["violations"] for node in each["nodes"]]
        assert not faults, "\n".join(faults)
        assert len(found["passes"]) > 15


def test_it_is_readable_where_jenkins_forbids_scripts_and_styles(browser, review):
    page = browser.new_page()
    with made_page.served_as_by_jenkins(review) as address:
        page.goto(address)
    assert page.evaluate("getComputedStyle(document.body).margin") == "8px"
    open_everything(page)
    made_page.assert_readable_without_scripts_and_styles(page.inner_text("body"))
    page.locator("[data-cell='rocm64-gfx1100-fp16']").click()
    expect(page.locator(":target")).to_contain_text("shard-1-of-2")
    page.close()
