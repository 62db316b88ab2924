"""The HTML report in Firefox: one walk through what browsers do differently. test_page.py has the details."""

import shutil

import pytest

import made_page

webdriver = pytest.importorskip("selenium.webdriver", reason="the page's Firefox tests need selenium")
waiting = pytest.importorskip("selenium.webdriver.support.wait")
FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver on PATH")

FEW_PROCESSES = {"dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False}


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    return made_page.report_of(tmp_path_factory.mktemp("review"), *made_page.review_run())


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = FIREFOX, True
    options.add_argument("-headless")
    for name, value in FEW_PROCESSES.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def no_errors(firefox):
    errors = []
    handler = firefox.script.add_javascript_error_handler(lambda error: errors.append(error.text))
    yield
    firefox.script.remove_javascript_error_handler(handler)
    assert errors == []


def wait(firefox, condition):
    waiting.WebDriverWait(firefox, 60, 0.1).until(
        lambda _: firefox.execute_script(f"return {condition}"), condition
    )


def wait_for_text(firefox, selector, text):
    wait(firefox, f"document.querySelector({selector!r})?.textContent.includes({text!r})")


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def resize(firefox, width):
    viewport = {"width": width, "height": 600}
    firefox.browsing_context.set_viewport(context=firefox.current_window_handle, viewport=viewport)


def test_a_review_from_a_file(firefox, review, no_errors):
    resize(firefox, 1280)
    firefox.get(review.as_uri())
    wait_for_text(firefox, "#found", "12 tests")
    find(firefox, "#theme").click()
    firefox.find_element("link text", "List 1 test").click()
    wait_for_text(firefox, ".chip", "Cause: TIMEOUT")
    find(firefox, "[name=q]").send_keys("rocm7.0 mixed")
    wait_for_text(firefox, "#found", "6 tests")
    search = firefox.current_url

    find(firefox, "#list a").click()
    wait_for_text(firefox, "dialog .cases", "2 cases")
    copy = find(firefox, "[aria-label='Copy: Where it stopped']")
    webdriver.ActionChains(firefox, 0).click_and_hold(find(firefox, "dialog pre")).move_by_offset(
        -600, 0
    ).release().perform()
    copy.click()
    find(firefox, "dialog .close").send_keys(webdriver.Keys.ESCAPE)
    wait(firefox, f"location.href === {search!r}")

    top = firefox.execute_script("return scrollY")
    firefox.refresh()
    wait_for_text(firefox, "#found", "6 tests")
    wait(firefox, f"scrollY > 0 && Math.abs(scrollY - {top}) < 2")
    firefox.back()
    wait_for_text(firefox, ".chip", "Cause: TIMEOUT")
    wait(firefox, "getComputedStyle(document.body).backgroundColor === 'rgb(15, 18, 23)'")
    field = find(firefox, "[name=q]")
    field.send_keys(webdriver.Keys.CONTROL, "v")
    assert "wait_for_ranks (a.py:41)" in field.get_property("value")


def test_a_link_leads_to_its_place_and_nothing_is_cut_off_on_a_phone(firefox, review, no_errors):
    resize(firefox, 390)
    firefox.get("about:blank")
    firefox.get(review.as_uri() + "#skips")
    wait_for_text(firefox, "#found", "12 tests")
    wait(firefox, "document.getElementById('skips').getBoundingClientRect().top < innerHeight")
    assert firefox.execute_script(f"return [innerWidth, {made_page.CUT_OFF}]") == [390, []]


def test_it_is_readable_where_jenkins_forbids_scripts_and_styles(firefox, review):
    with made_page.served_as_by_jenkins(review) as address:
        firefox.get(address)
    for cause in firefox.find_elements("css selector", "details:not([open]) > summary"):
        cause.click()
    made_page.assert_readable_without_scripts_and_styles(find(firefox, "body").get_property("innerText"))
