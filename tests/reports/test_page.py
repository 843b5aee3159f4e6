"""The HTML page, in headless Chromium."""

import json
import os

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from protocol_model.report.files import write_out
from protocol_model.report.folder import reports
from protocol_model.report.repeat import UsersFiles

from .conftest import frozen

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,900"
)


@pytest.fixture(scope="module")
def browser(program, tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in [*FLAGS.split(), profile, *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        driver.get("about:blank")
        yield driver


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, finding, name=None):
        write_out(self.folder, reports(self.folder, [finding], UsersFiles()))
        self.browser.get((self.folder / (name or f"{finding.result.property}.html")).as_uri())

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.step

    @property
    def step(self):
        """The text of the one step that is shown."""
        script = "return [...document.querySelectorAll('section')].filter(s => s.offsetParent)"
        (shown,) = self.browser.execute_script(script)
        return shown.text

    def is_in_view(self, selector):
        script = (
            "const box = arguments[0].getBoundingClientRect();"
            "return box.top >= 0 && box.bottom <= innerHeight"
        )
        return self.browser.execute_script(script, *self.find(selector))


@pytest.fixture
def page(browser, tmp_path):
    """After each test: no console message, and no request but for the pages themselves."""
    browser.get_log("performance"), browser.get_log("browser")
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    urls = [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]
    assert urls
    assert all(url.startswith((tmp_path.as_uri(), "data:")) for url in urls), urls


def test_keys_step_through_the_race(page):
    page.open(frozen("race").finding)
    assert "Step 1 of 11" in page.step
    assert "Step 1 of 11" in page.press(Keys.LEFT)
    sixth = page.press(*[Keys.RIGHT] * 5)
    assert "Unclaimed/Idle → Claimed/Idle for a.u1" in sixth
    wrong = [row.text for row in page.find("section.here .stale")]
    assert any("negotiator" in row and "The slot is Claimed/Idle" in row for row in wrong)
    assert "Step 5 of 11" in page.press(Keys.LEFT)
    assert frozen("race").trace.failure in page.press(Keys.END, Keys.RIGHT)
    assert "Step 1 of 11" in page.press(Keys.HOME)


def test_the_index_leads_to_the_page_and_a_clue_to_its_step(page):
    page.open(frozen("overtaken").finding, "index.html")
    page.find("td a")[0].click()
    assert [each.text for each in page.find("#lanes .name")][2:] == [
        "startd",
        "collector",
        "negotiator",
    ]
    page.find("#clues button")[0].click()
    assert "is held up" in page.step
    assert "OVERTAKEN" in page.find(".arrow.here.amiss")[0].text
    page.browser.refresh()
    assert "Step 5 of 12" in page.step


@pytest.mark.parametrize("name", ["loop", "cycles"])
def test_a_loop_is_marked_and_goes_round(page, name):
    trace = frozen(name).trace
    page.open(frozen(name).finding)
    assert len(page.find(".stripe.looping")) == len(trace.steps) - trace.loop
    assert f"Step {trace.loop + 1} of" in page.press(Keys.END, Keys.RIGHT)


def test_a_long_trace_keeps_the_lanes_the_step_and_the_failure_in_view(page):
    page.open(frozen("long").finding)
    assert not page.is_in_view("#verdict")
    assert "Step 42 of 42" in page.press(Keys.END)
    assert all(map(page.is_in_view, ("#lanes", ".stripe.here", "#verdict", "section.here h2")))


def test_markup_in_a_name_stays_text(page, with_markup):
    page.open(with_markup)
    assert "<img src=x onerror=alert(1)>&amp;" in page.press(*[Keys.RIGHT] * 3)
    assert (len(page.find("img")), len(page.find("script"))) == (0, 1)
    page.open(with_markup, "index.html")
    assert "<img src=x" in page.find("body")[0].text
    assert not page.find("img")
