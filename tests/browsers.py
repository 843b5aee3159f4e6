"""Headless Chromium and Firefox, for the tests of the pages."""

import json
import os
from contextlib import contextmanager

from selenium import webdriver

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
SMALLEST_TEXT = """
    const shown = [...document.querySelectorAll("body *")].filter((each) =>
        each.getClientRects().length &&
        [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
    const scale = (each) => (each.getScreenCTM ? each.getScreenCTM().a : 1);
    const size = (each) => parseFloat(getComputedStyle(each).fontSize) * scale(each);
    return Math.round(100 * Math.min(...shown.map(size))) / 100;
"""


def chromium(program, profile):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [
        *CHROMIUM_FLAGS.split(),
        f"--user-data-dir={profile}",
        *["--no-sandbox"] * as_root,
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(program, profile):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    options.enable_bidi = True
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    environment = os.environ | {"HOME": str(profile)}
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    return webdriver.Firefox(options, service)


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.is_chromium = isinstance(driver, webdriver.Chrome)
        driver.get("about:blank")

    def resize(self, width):
        """The page, since neither's window can be as narrow as a phone."""
        if self.is_chromium:
            metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        else:
            size = {"width": width, "height": 800}
            self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)
        assert self.driver.execute_script("return innerWidth") == width

    def smallest_text(self):
        """In pixels on the screen."""
        return self.driver.execute_script(SMALLEST_TEXT)

    def scrolls_sideways(self):
        return self.driver.execute_script(
            "return document.documentElement.scrollWidth > innerWidth"
        )

    @contextmanager
    def loading_only(self, folder):
        """No console message, and no request but for the pages. Only Chromium can tell."""
        if not self.is_chromium:
            yield
            return
        self.driver.get_log("performance"), self.driver.get_log("browser")
        yield
        assert self.driver.get_log("browser") == []
        logged = self.driver.get_log("performance")
        events = [json.loads(each["message"])["message"] for each in logged]
        urls = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        assert urls
        assert all(url.startswith((folder.as_uri(), "data:")) for url in urls), urls
