"""The HTML page, in headless Chromium and Firefox."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from protocol_model.report.drawing import Drawing
from protocol_model.report.files import write_out
from protocol_model.report.folder import reports
from protocol_model.report.repeat import UsersFiles
from protocol_model.report.sequence import rows

from .conftest import frozen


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
    browser.resize(1280)
    with browser.loading_only(tmp_path):
        yield Page(browser.driver, tmp_path)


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


IS_SEEN = """
    const box = arguments[0].getBoundingClientRect();
    const x = arguments[1] ? innerWidth / 2 : (box.left + box.right) / 2;
    const hit = document.elementFromPoint(x, box.top + Math.min(box.height / 2, 10));
    return hit !== null && arguments[0].closest("#lanes, .stripe").contains(hit);
"""


@pytest.mark.parametrize("width", [390, 1280])
def test_at_any_width_the_labels_are_legible_and_the_step_is_in_view(page, browser, width):
    browser.resize(width)
    page.open(frozen("long").finding)
    assert browser.smallest_text() >= 11
    assert not browser.scrolls_sideways()
    for keys in ([Keys.RIGHT] * 20, [Keys.END], [Keys.LEFT] * 15):
        actor = page.press(*keys).splitlines()[0].rpartition(": ")[2].split()[0]
        (name,) = (e for e in page.find("#lanes .name") if e.get_property("textContent") == actor)
        assert page.browser.execute_script(IS_SEEN, name, False)
        assert page.browser.execute_script(IS_SEEN, *page.find(".stripe.here rect"), True)
    page.open(frozen("long").finding, "index.html")
    assert not browser.scrolls_sideways()


SPILLING = """
    const width = (box, part) => box.querySelector(part).getBBox().width;
    const boxes = [...document.querySelectorAll(".box")];
    return boxes.filter((box) => width(box, "text") > width(box, "rect")).map((e) => e.textContent);
"""


def test_a_laptop_shows_every_lane_of_the_race_and_each_label_in_its_box(page, browser):
    browser.resize(1280)
    page.open(frozen("race").finding)
    assert page.browser.execute_script("return pan.scrollWidth - pan.clientWidth") == 0
    assert page.browser.execute_script(SPILLING) == []


def test_every_lane_names_its_slots_in_one_order():
    finding = frozen("long").finding
    trace = finding.result.trace
    lanes = Drawing(trace, rows(trace)).lanes
    named = [lane.subjects for name, lane in lanes.items() if "schedd" not in name and lane.role]
    assert len(named) >= 3
    assert all(each == ["slot1 | slot2"] for each in named)
