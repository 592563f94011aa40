"""`opexport --format=html`, driven in a headless browser and compared with opreport."""

import os
import pty
import re
import shutil
import subprocess
from collections import Counter

import pytest
from support import WORKLOADS, need, reference, short, wait_for
from test_units import HEAP, TIMES

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from html_support import Keys, export_folded, number, view_of  # noqa: E402


def test_bytes_and_times_have_their_units_and_no_sampling_error(page, sh):
    for content, shown in ((HEAP, "903 objects · 1.5 GB · "), (TIMES, "2.00 s · ")):
        (sh.folder / "in").write_bytes(content)
        page.export(sh, "--input=in")
        assert page.text("#selected").startswith(shown)
        assert "sampling error" not in page.text("#verdict") and "Samples" not in page.text(
            "#facts"
        )


def weights(shell, key, *flags):
    sums = Counter()
    for row in shell.rows(key, *flags):
        sums[short(row[key])] += int(row["weight"])
    return +sums


def totals(shell, *flags):
    (row,) = shell.rows("event", *flags)
    return int(row["samples"]), int(row["weight"])


def test_the_header_and_the_table_agree_with_opreport(page, phases):
    page.export(phases)
    assert page.text("#command").endswith("annotate_inline")
    assert "4,000 Hz" in page.text("#facts") and "of stacks complete" in page.text("#verdict")
    assert page.selected() == totals(phases)
    assert page.column("samples") == phases.counts("symbol")
    assert page.column("self") == weights(phases, "symbol")
    assert page.column("total")["main"] == totals(phases, "--where=stack=main")[1]
    page.click("#list-inlined")
    assert page.column("self") == weights(phases, "symbol", "--inline")
    assert page.functions()[0].name == "churn"


def test_the_flame_graph_zooms_inverts_and_goes_back(page, sh):
    export_folded(page, sh)
    assert [page.frame_at(0.1, depth) for depth in range(6)] == [
        ("all", 100),
        ("one", 60),
        ("main", 60),
        ("parse", 40),
        ("read", 30),
        None,
    ]
    assert page.frame_at(0.7, 2) == ("idle", 25)
    page.point_at_frame(0.5, 3).click().perform()
    assert page.frame_at(0.1, 3) == ("walk", 20) and page.frame_at(0.9, 4) == ("read", 20)
    assert page.text("#function-name") == "walk"
    page.browser.back()
    wait_for(lambda: page.text("#frame").startswith("all"))
    assert page.frame_at(0.1, 3) == ("parse", 40)

    page.click("#invert")
    assert page.frame_at(0.1, 1) == ("read", 50)
    assert page.frame_at(0.1, 2) == ("parse", 30) and page.frame_at(0.4, 2) == ("walk", 20)


def test_recursion_counts_once_in_totals_calls_search_and_focus(page, sh):
    export_folded(page, sh)
    assert page.column("total")["walk"] == 35
    page.click("#functions .row", "walk")
    assert page.calls("callers") == {"main": 35, "walk": 20}
    assert page.calls("callees") == {"walk": 20, "read": 20, "print": 15}
    page.click("#callees .row", "read")
    assert page.calls("callers") == {"parse": 30, "walk": 20}
    page.click("#focus")
    assert page.frame_at(0.5, 0) == ("read", 50)
    page.click("#invert")
    assert page.frame_at(0.9, 1) == ("walk", 20)

    for search, said, listed in [
        ("WALK", "In 35.0% of the stacks", ["walk"]),
        ("/^(read|parse)$/", "In 60.0% of the stacks", ["read", "parse"]),
        ("r.ad", "No match", []),
    ]:
        page.press("/", search)
        assert page.text("#matches") == said
        assert [each.name for each in page.functions()] == listed
        page.press(Keys.ESCAPE)
    page.press("/", "/(/")
    assert "Not a valid" in page.text("#matches")


def test_the_table_sorts_and_threads_filter(page, sh):
    export_folded(page, sh)
    for column, first in (("Total", "main"), ("Total", "print"), ("Function", "idle")):
        page.click("#columns button", column)
        assert page.functions()[0].name == first
    page.click("#threads button", "two")
    assert page.column("self") == {"idle": 25, "print": 15}
    page.click("#filters button", "two")
    assert page.selected() == (100, 100)


def test_the_keyboard_is_enough_and_the_url_keeps_the_view(page, sh):
    export_folded(page, sh)
    page.press("2", Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert page.text("#frame").startswith("walk · 20.0%")
    before = page.find("body").value_of_css_property("background-color")
    page.press("t", "3", Keys.HOME, Keys.DOWN, "/", "i")
    assert page.text("#function-name") == "idle"
    assert page.find("body").value_of_css_property("background-color") != before

    shown = page.texts("#frame, #function-name, #matches, #functions")
    wait_for(lambda: "search" in view_of(page))
    page.open(page.browser.current_url)
    assert page.texts("#frame, #function-name, #matches, #functions") == shown
    assert page.find("body").value_of_css_property("background-color") != before
    page.press("0")
    assert list(view_of(page)) == ["theme"]


def test_a_mistyped_url_shows_the_whole_profile(page, phases):
    page.export(phases)
    nonsense = "event=7&threads=99&range=b-a&span=-&zoom=1e9.x&function=-1&focus=99999&sort=%"
    page.open(f"{page.browser.current_url}#{nonsense}")
    assert page.selected() == totals(phases)


def test_dragging_selects_a_time_range(page, phases):
    page.export(phases)
    whole, _ = page.selected()
    elapsed = float(page.find("#to").get_attribute("placeholder"))
    page.drag(0.6, 0.1)
    start, end = map(float, view_of(page)["range"].split("-"))
    assert (start / elapsed, end / elapsed) == pytest.approx((0.1, 0.6), abs=0.005)
    assert 0 < page.selected()[0] < whole
    page.click("#magnify")
    page.drag(0.5, 0.9)
    assert float(view_of(page)["range"].split("-")[0]) == pytest.approx((start + end) / 2, rel=0.01)
    page.press(Keys.ESCAPE)
    assert page.selected()[0] == whole
    page.press(Keys.RIGHT, Keys.RIGHT)
    ends = [float(page.find(end).get_attribute("value")) / elapsed for end in ("#from", "#to")]
    assert ends == pytest.approx([0.05, 0.1], abs=0.001)
    page.press(Keys.ESCAPE)

    slices = phases.counts("time:100ms,symbol")
    busiest = slices.most_common(1)[0][0][0]
    page.find("#from").send_keys(busiest, Keys.TAB, f"{float(busiest) + 0.1:.1f}", Keys.TAB)
    # A sliver of unsampled time counts as no sample.
    expected = {name: n for (at, name), n in slices.items() if at == busiest and n != 0}
    assert +page.column("samples") == expected


def test_source_and_assembly_show_where_a_function_spends_its_time(page, phases):
    page.export(phases)
    page.click("#functions .row", "nested")
    page.click("#with-calls")
    lines = [row for row in page.rows("source") if len(row) == 3]
    source = (WORKLOADS / "annotate_inline.c").read_text().splitlines()
    for comment in ("// outer call", "// inner call"):
        ((heat, line, text),) = (row for row in lines if comment in row[2])
        assert source[int(line) - 1] == text and number(heat) > 99
        assert any(comment in each for each in page.texts("#source .linked"))

    counts = phases.counts("address", "--where=symbol=nested")
    heats = {int(at, 16): number(heat) for heat, at, _, _ in page.rows("assembly") if heat}
    shares = {int(at, 16): 100 * count / counts.total() for at, count in counts.items()}
    assert heats == pytest.approx(shares, abs=0.1)
    assert number(page.text("#assembly [aria-selected=true] .heat")) == max(heats.values())

    page.click("#source .row", "// outer loop")
    assert page.texts("#assembly .linked") and not page.texts("#source .linked")
    page.click("#assembly .jump", "↑")
    target = page.text("#assembly [aria-selected=true] .jump").split()[1]
    page.press(Keys.ENTER)
    assert page.text("#assembly [aria-selected=true] .number") == target

    page.click("#list-inlined")
    page.click("#functions .row", "middle")
    assert page.text("#code-title").startswith("middle, as inlined in nested")


def test_the_timeline_shows_the_states_of_threads(page, sh, build):
    sh.record("--wall", build("offcpu.cpp"))
    page.export(sh)
    assert page.selected() == totals(sh)
    assert page.column("self") == weights(sh, "symbol")
    states = ["running", "runnable", "blocked"]
    lanes = page.lane_colours(*states)
    assert set(lanes) == {"offcpu", "holder", "waiter"}
    main = sh.rows("tid", "--where=stack=small_compute")[0]["tid"]
    spent = weights(sh, "state", f"--where=tid={main}")
    for state in states:
        drawn = lanes["offcpu"][state] / lanes["offcpu"].total()
        assert drawn == pytest.approx(spent[state] / spent.total(), abs=0.03), state
    assert lanes["waiter"]["blocked"] > 0.8 * lanes["waiter"].total()

    page.click("#states button", "blocked")
    assert page.selected() == totals(sh, "--where=state!=blocked")
    # A range takes its part of a wait that began before it.
    page.open(page.browser.current_url.split("#")[0] + "#range=1.25-1.5")
    assert page.column("total")["wait_for_lock"] == pytest.approx(0.25e9, rel=0.01)


def test_events_are_never_added_up(page, sh, build):
    sh.record("-e", "cpu-clock,page-faults:1", build("flat.cpp"), 5, 3, 2)
    page.export(sh)
    for event in ("page-faults", "cpu-clock"):
        page.click("#event option", event)
        assert page.selected() == totals(sh, f"--where=event={event}")
    assert "Too few samples" in page.find("#notices").text


def test_oprofile_s_arcs_give_callers(page, sh):
    data = reference("oprofile") / "data.tar.zst"
    sh.run("tar", "-x", "-I", need("zstd"), "-f", data, "archives")
    page.export(sh, "archive:archives/callgraph")
    assert page.selected() == totals(sh, "archive:archives/callgraph")
    assert page.text("#function-name") == "heavy" and "no whole stacks" in page.text("#verdict")
    assert page.calls("callers") == {"main": 1251 * 750_000, "thread_one": 178 * 750_000}


def test_names_and_source_stay_text(page, sh):
    markup = "</script><img src=x onerror=alert(1)><!--&amp"
    names = [markup, "größe\u202e\U0001f525", "x" * 50_000, "bad\udcff\x1b[31m"]
    export_folded(page, sh, "".join(f"<b>t</b>;{name} {9 - i}\n" for i, name in enumerate(names)))
    shown = [each.name for each in page.functions()]
    assert shown == [*names[:2], "x" * 2000 + "…", r"bad\xff\x1b[31m", "<b>t</b>"]
    assert page.frame_at(0.1, 2)[0] == markup
    assert page.text("#command") == "<b>t</b>" and not page.texts("img, b")

    shutil.copy(WORKLOADS / "work.h", sh.folder)
    line = f"int main(void) {{ return churn(200000000) == 7; }}  // {markup}"
    (sh.folder / "<i>.c").write_text(f'#include "work.h"\r\n{line}\r\n')
    sh.run(need("gcc"), "-O2", "-g", "<i>.c")
    sh.record("./a.out", markup)
    page.export(sh, "--arguments")
    assert markup in page.text("#command") and page.text("#source .file").startswith("<i>.c")
    assert line in [row[-1] for row in page.rows("source")] and not page.texts("img, i")


def test_missing_code_is_explained(page, sh, build):
    shutil.copy(build("flat.cpp", "-g0"), sh.folder)
    sh.record("./flat", 10, 3, 2)
    page.export(sh)
    assert page.rows("assembly") and not page.rows("source")
    (sh.folder / "flat").unlink()
    page.export(sh)
    assert page.text("#function-name").startswith("alpha")
    assert "not annotated" in page.find("#code-notes").text


def test_very_many_threads_and_very_deep_stacks(page, sh):
    deep = "deep;" + "down;" * 20_000 + "leaf 1000\n"
    export_folded(page, sh, deep + "".join(f"t{i};f{i} 1\n" for i in range(3000)))
    assert page.selected() == (4000, 4000)
    page.click("#threads button", "2902 other threads")
    assert page.selected() == (2902, 2902)


def test_a_selection_without_samples_says_so(page, phases):
    page.export(phases, "--where=comm=nobody")
    assert page.selected() == (0, 0)
    assert "passes the filters" in page.find("#notices").text
    page.press("2", Keys.DOWN, Keys.ENTER, "i", "f", "n", "3", Keys.DOWN, Keys.ENTER)


def test_a_damaged_page_says_so(page, sh):
    export_folded(page, sh)
    report = sh.folder / "report.html"
    report.write_text(re.sub(r'(octet-stream">.{40}).{8}', r"\1", report.read_text()))
    page.open(report.as_uri())
    assert "export it again" in page.find("#status").text
    wait_for(page.browser.take_messages)


def test_a_terminal_is_not_flooded(phases):
    main, terminal = pty.openpty()
    command = phases.command(["opexport", "--format=html"])
    done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, **phases.options())
    os.close(main)
    os.close(terminal)
    assert done.returncode != 0 and "-o report.html" in done.stderr
    assert phases.run("opexport", "--format=html").stdout.startswith("<!doctype html>")
