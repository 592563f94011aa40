"""Checks that a million samples make an HTML report under 10 MB that is usable in 2 seconds."""

import argparse
import csv
import io
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from chromium import start_chromium
from compare import WORKLOADS, Command, run, spread

SAMPLES = 1_000_000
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


def count_samples(tools: Path, data: Path) -> int:
    table = run([tools / "opreport", "--group-by=event", "--format=csv", "--input", data])
    return int(next(csv.DictReader(io.StringIO(table.output)))["samples"])


def record(tools: Path, folder: Path) -> Path:
    """The wide workload has very many distinct stacks, which is the hard case."""
    program, data = folder / "wide", folder / "wide.opcore"
    run(["g++", "-O2", "-g", "-pthread", "-o", program, WORKLOADS / "wide.cpp"])
    command: Command = [tools / "operf", "-F", "20000", "-o", data]
    run([*command, program, "26"])
    # A busy machine loses some.
    while count_samples(tools, data) < SAMPLES:
        run([*command, "--append", program, "3"])
    return data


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder that has opexport")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--input", type=Path, help="a recording to use instead of making one")
    arguments = parser.parse_args()
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        sys.exit("chromium and chromedriver must be on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        data = arguments.input or record(arguments.tools, Path(folder))
        samples = count_samples(arguments.tools, data)
        page = Path(folder) / "wide.html"
        export = run([arguments.tools / "opexport", "--format=html", "--input", data, "-o", page])
        megabytes = page.stat().st_size / 1e6
        with start_chromium(chromium, driver) as browser:
            rounds = [time_page(browser, page, samples) for _ in range(arguments.rounds)]
    print(f"opexport --format=html on {samples} samples")
    print(f"  export: {export.seconds:.2f} s, {export.megabytes:.0f} MB")
    print(f"  page: {megabytes:.2f} MB")
    for name in rounds[0]:
        print(f"  {name}: {spread([each[name] for each in rounds])} s")
    opening = statistics.median(each["open"] for each in rounds)
    if megabytes >= MOST_MEGABYTES or opening >= MOST_SECONDS:
        sys.exit(f"the page must be under {MOST_MEGABYTES} MB and open within {MOST_SECONDS} s")


if __name__ == "__main__":
    main()
