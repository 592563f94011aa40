"""The browser for the tests of the HTML report and the SVG: Chromium, or with
OPCORE_BROWSER=firefox Firefox."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import need, wait_for

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from chromium import start_chromium  # noqa: E402
from selenium import webdriver  # noqa: E402
from selenium.webdriver.firefox.service import Service  # noqa: E402

IS_FIREFOX = os.environ.get("OPCORE_BROWSER") == "firefox"
WINDOW = (1400, 1500)


@contextlib.contextmanager
def chromium():
    with start_chromium(need("chromium"), need("chromedriver")) as browser:
        browser.take_messages = lambda: browser.get_log("browser")
        yield browser


@contextlib.contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or need("firefox")
    options.add_argument("--headless")
    # A report needs no network, so the browser gets none.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("general.smoothScroll", False)
    options.set_preference("devtools.console.stdout.content", True)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        service = Service(need("geckodriver"), log_path=str(log))
        with webdriver.Firefox(service=service, options=options) as browser, log.open() as lines:
            # Its driver hands out no messages, but prints them with the page's address.
            # A driver lifts the time limit, so a script is terminated only when its page is left.
            browser.take_messages = lambda: [
                line
                for line in lines
                if line.startswith("JavaScript")
                and "file://" in line
                and "Script terminated by timeout" not in line
            ]
            browser.set_window_size(*WINDOW)
            yield browser


def start_browser():
    """Selenium's driver. Its `take_messages()` gives the pages' errors since the last call."""
    return firefox() if IS_FIREFOX else chromium()


@contextlib.contextmanager
def viewport(browser, width, height):
    """Makes the window so large that a page has that many pixels."""

    def measure():
        return browser.execute_script("return [innerWidth, innerHeight]")

    outer, inner = browser.get_window_size(), measure()
    browser.set_window_size(width + outer["width"] - inner[0], height + outer["height"] - inner[1])
    try:
        wait_for(lambda: measure() == [width, height])
        yield
    finally:
        browser.set_window_size(outer["width"], outer["height"])
        wait_for(lambda: measure() == inner)
