"""Starts headless Chromium for the HTML report's tests and its benchmark."""

import os
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless",
    "--window-size=1400,1500",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    # A report needs no network, so the browser gets none.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def start_chromium(browser: str, driver: str) -> Any:
    """Takes the paths of chromium and chromedriver, and gives Selenium's driver."""
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    # Chromium's sandbox refuses to start as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(driver), options=options)
