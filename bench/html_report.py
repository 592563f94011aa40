"""Checks that a million samples make an HTML report under 10 MB that is usable in 2 seconds."""

import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

from chromium import start_chromium
from measure import Recordings, print_row, print_titles, run, spread, statistics_of

MOST_MEGABYTES = 10
MOST_SECONDS = 2

# Each gives the milliseconds until the frame that shows its result has been painted.
PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() - start)))"
OPEN = f"""
  const start = 0;
  const poll = () => document.getElementById("selected").value ? {PAINTED} : setTimeout(poll);
  poll();"""
CHANGE = f"""
  const start = performance.now();
  addEventListener("hashchange", () => {PAINTED}, {{ once: true }});
  location.hash = "%s";"""
VIEWS = {"search": "search=step", "time range": "range=1-15", "invert": "invert=1"}


def time_page(browser: Any, page: Path, samples: int) -> dict[str, float]:
    browser.get("about:blank")
    browser.get(page.as_uri())
    seconds = {"open": browser.execute_async_script(OPEN) / 1000}
    if not browser.find_element("id", "selected").text.startswith(f"{samples:,} samples"):
        sys.exit("the page and opreport disagree")
    for name, fragment in VIEWS.items():
        seconds[name] = browser.execute_async_script(CHANGE % fragment) / 1000
    if messages := browser.get_log("browser"):
        sys.exit(f"the page logged {messages}")
    return seconds


def html_report(made: Recordings, rounds: int) -> None:
    """The wide workload has very many distinct stacks, which is the hard case."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        sys.exit("chromium and chromedriver must be on the PATH")
    samples = int(statistics_of(made.wide_converted)["samples"])
    page = Path("wide.html").resolve()
    export = run(f"opexport --input {made.wide_converted} -o wide.html")
    megabytes = page.stat().st_size / 1e6
    with start_chromium(chromium, driver) as browser:
        times = [time_page(browser, page, samples) for _ in range(rounds)]
    print_titles(f"HTML, {samples:,} samples", "Result")
    print_row("export", f"{export.seconds:.1f} s, {export.megabytes:.0f} MB of memory")
    print_row("page", f"{megabytes:.1f} MB")
    for name in times[0]:
        print_row(f"seconds to paint: {name}", spread([each[name] for each in times]))
    opening = statistics.median(each["open"] for each in times)
    if megabytes >= MOST_MEGABYTES or opening >= MOST_SECONDS:
        sys.exit(f"the page must be under {MOST_MEGABYTES} MB and open within {MOST_SECONDS} s")
