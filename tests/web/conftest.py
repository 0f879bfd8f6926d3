import os

import pytest
from selenium import webdriver

from tests.support.processes import program

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars"
)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The system's own, which can look up no name. Given a driver, Selenium downloads nothing."""
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in QUIET.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('chromium')}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, width=1280):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.get(url)
        self.driver.execute_script(
            "for (const d of document.querySelectorAll('details')) d.open = true"
        )
        assert self.driver.get_log("browser") == []  # a refused style or a failed load is logged
        assert self.driver.execute_script("return performance.getEntriesByType('resource')") == []
        assert self.driver.execute_script("return document.documentElement.scrollWidth") <= width

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector="body"):
        return self.driver.find_element("css selector", selector).text

    def follow(self, text):
        self.driver.find_element("partial link text", text).click()

    @property
    def health(self):
        return self.all("[data-health]")[0].get_attribute("data-health")


@pytest.fixture
def browser(chromium):
    chromium.get("about:blank")
    chromium.get_log("browser")
    return Browser(chromium)
