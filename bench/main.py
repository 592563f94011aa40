"""The parts that bench/run has."""

from browser import browser
from heap import heap
from html_report import html_report
from measure import run_parts
from reading import reading
from recording import recording
from runtimes import runtimes
from scale import replay, scale

if __name__ == "__main__":
    parts = (reading, recording, runtimes, heap, scale, replay, html_report, browser)
    run_parts({part.__name__: part for part in parts})
