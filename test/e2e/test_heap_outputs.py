"""Heap recordings in exports, `opdiff` and the HTML report."""

from collections import Counter

import pytest
from heap_support import EXACT, estimates, sizes
from viewers import pprof


@pytest.mark.parametrize("flags", [["--heap"], EXACT], ids=["default", "exact"])
def test_a_program_without_a_leak_has_an_event_of_no_bytes(sh, build, flags):
    for name in ("clean", "leaky"):
        sh.record(*flags, "-o", name, build("heap_host.c"), name)
    assert sh.weights("event", "--input=clean") == Counter(alloc_space=10**6, peak_space=10**6)
    done = sh.run("opreport", "-l", "--input=clean", "--where=event=inuse_space")
    assert "[no blocks]" in done.stdout and "passes the filters" not in done.stderr
    gate = ("opdiff", "--where=event=inuse_space", "--fail-above=5")
    assert "from 0 B to 1 MB" in sh.run(*gate, "clean", "--vs", "leaky", status=1).stdout
    sh.run(*gate, "clean", "--vs", "clean")
    sh.run(*gate, "leaky", "--vs", "clean")
    for form in ("html", "svg", "callgrind", "speedscope", "firefox", "folded", "jsonl", "pprof"):
        sh.run(
            "opexport", "--input=clean", "--where=event=inuse_space", "--format", form, "-o", form
        )
    sh.run("opexport", "--input=clean", "-o", "heap.pb.gz")
    assert "Type: inuse_space" in pprof(sh, "-top", "-inuse_space", "heap.pb.gz")


def test_pprof_reads_a_heap_profile(sh, heap):
    sh.record(*EXACT, heap, "known")
    sh.run("opexport", "--format=pprof", "-o", "heap.pb.gz")
    for flag, first in (
        ("-inuse_space", ["200000B", "leak"]),
        ("-alloc_space", ["4000000B", "churn"]),
        ("-alloc_objects", ["40000", "churn"]),
        ("-sample_index=peak_space", ["1000000B", "hold"]),
    ):
        unit = [] if "objects" in flag else ["-unit=B"]
        text = pprof(sh, "-top", flag, *unit, "heap.pb.gz")
        row = text.split("cum%\n")[1].splitlines()[0].split()
        assert [row[0], row[-1]] == first


def test_a_converted_recording_keeps_its_errors(sh, heap):
    sh.record("--heap", "-o", "a.opcore", heap, "known")
    sh.run("opimport", "a.opcore", "-o", "b.opcore")
    assert estimates(sh, "symbol", "--input=b.opcore") == estimates(
        sh, "symbol", "--input=a.opcore"
    )


@pytest.mark.parametrize("flags", [["--heap"], EXACT], ids=["default", "exact"])
def test_opdiff_gates_on_bytes(sh, heap, flags):
    for name, scale in (("base", 4), ("same", 4), ("more", 5)):
        sh.record(*flags, "-o", name, heap, "known", scale)
    done = sh.run("opdiff", "--fail-above", 10, "base", "--vs", "more", status=1)
    assert "larger by more than 10%: the whole program" in done.stderr and " MB" in done.stdout
    sh.run("opdiff", "--fail-above", 15, "base", "--vs", "same")
    sh.run("opdiff", "--fail-above", 10, "more", "--vs", "base")
    if flags == EXACT:
        sh.run(
            "opdiff",
            "--fail-above=20",
            "--where=event=peak_space",
            "base",
            "--vs",
            "more",
            status=1,
        )
        sh.run("opdiff", "--fail-above=30", "--where=event=peak_space", "base", "--vs", "more")


CURVE = """
  const canvas = document.getElementById("heap-curve"), { width, height } = canvas;
  const all = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  return Array.from({ length: width }, (_, x) => {
    let filled = 0;
    for (let y = 0; y < height; y++) filled += all[4 * (y * width + x)] !== all[0];
    return filled / height;
  });"""


def test_the_timeline_shows_live_bytes(page, sh, heap):
    sh.record(*EXACT, heap, "known", 3)
    page.export(sh)
    peak = sizes(sh, "peak_space").total()
    assert page.text("#heap-top") == f"up to {peak / 1e6:.3g} MB"
    assert "exactly" in page.text("#verdict")
    heights = page.browser.execute_script(CURVE)
    top = heights.index(max(heights))
    assert heights[top] > 0.98
    # The peak is at the allocation in `big`, which gives the scale for the other functions' times.
    seen = sh.counts("symbol,time:10us", "--where=event=alloc_space")
    (at_peak,) = (float(time) for name, time in seen if name == "big")

    def places(function):
        return [round(top * float(time) / at_peak) for name, time in seen if name == function]

    margin = len(heights) // 50
    assert max(places("churn")) < len(heights) + margin
    assert max(heights[: max(min(places("hold")) - margin, 1)]) < 0.05
    for each in heights[min(max(places("leak")) + margin, len(heights) - 2) : -1]:
        assert each == pytest.approx(600_000 / 3.9e6, abs=0.04)
