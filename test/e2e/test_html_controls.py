"""The HTML report's time fields, search, history, copying and choice of processes."""

import math

import pytest
from support import wait_for

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from browsers import viewport  # noqa: E402
from html_support import BOX_HEIGHT, Keys, export_folded, view_of  # noqa: E402

LONG = "long shop::process<std::vector<shop::Order, std::allocator<shop::Order> > >(int, char)"


def export_build(page, sh):
    """A sample each millisecond of a build: 100 `cc1` with 8 each, and 100 `as` with 2."""
    text = ""
    for tick in range(1000):
        job, step = divmod(tick, 10)
        name, pid = ("cc1", 1000 + job) if step < 8 else ("as", 2000 + job)
        text += f"{name} {pid}/{pid} {7 + tick / 1000:.6f}: 1000000 cpu-clock:\n"
        text += f"\t1{pid}0 work{pid} (/{name})\n\t20 main (/{name})\n\n"
    (sh.folder / "script").write_text(text)
    page.export(sh, "--input=script")


def fields(page):
    return [page.find(each).get_attribute("value") for each in ("#from", "#to")]


@pytest.mark.parametrize(
    ("typing", "expected"),
    [
        ([("#from", "0.4", Keys.TAB, "0.5")], ["0.4", "0.5"]),
        ([("#from", "0.4", Keys.ENTER, Keys.TAB, "0.5", Keys.TAB)], ["0.4", "0.5"]),
        ([("#to", "0.5"), ("#from", "0.4", Keys.ENTER)], ["0.4", "0.5"]),
        ([("#to", "0.15", Keys.TAB), ("#from", "0.05")], ["0.05", "0.15"]),
        ([("#from", "0.3", Keys.TAB, "0.4")], ["0.3", "0.4"]),
    ],
)
def test_a_range_can_be_typed_in_any_order(page, sh, typing, expected):
    export_build(page, sh)
    page.open(page.browser.current_url + "#range=0.2-0.3")
    for each in typing:
        page.type_into(*each)
    assert fields(page) == expected and page.selected()[0] == 100
    assert page.texts("#filters button") == [" to ".join(expected) + " s"]
    assert not page.text("#range-problem")


def test_a_range_without_time_is_not_applied_and_says_so(page, sh):
    export_build(page, sh)
    page.open(page.browser.current_url + "#range=0.2-0.3")
    page.type_into("#from", "0.4", Keys.TAB)
    assert fields(page) == ["0.4", "0.3"] and page.text("#range-problem")
    assert page.texts("#filters button") == ["0.2 to 0.3 s"]
    page.click("#filters button")
    assert fields(page) == ["", ""] and not page.text("#range-problem")


def test_the_sampling_error_is_that_of_the_selection(page, sh):
    def error_of(count):
        z = 1.959964
        return f"±{100 * z / (2 * math.sqrt(count + z * z)):.1f} points"

    export_build(page, sh)
    assert f"sampling error at most {error_of(1000)}" in page.text("#verdict")
    page.type_into("#to", "0.096")
    assert page.selected()[0] == 96 and page.text("#selected").endswith(error_of(96))
    assert f"of the selection at most {error_of(96)}" in page.text("#verdict")


def test_one_process_or_all_of_a_name_are_picked_in_one_step(page, sh):
    export_build(page, sh)
    assert page.texts("#threads .name") == ["cc1", "as"]
    page.click("#threads button", "cc1")
    assert page.selected()[0] == 800
    page.click("#process option", "as 2099")
    assert page.column("samples") == {"work2099": 2}
    assert page.texts("#threads [aria-pressed=mixed] .name") == ["as"]
    page.click("#process option", "as ×100")
    assert page.selected()[0] == 200
    page.click("#level option", "process")
    assert page.selected()[0] == 200 and page.texts("#threads .name")[-1] == "101 other processes"
    page.click("#process option", "All processes")
    assert page.selected()[0] == 1000


def test_back_undoes_a_search_or_a_choice_and_stays_in_the_report(page, sh):
    def state():
        return page.find("#search").get_attribute("value"), page.text("#function-name")

    export_folded(page, sh)
    states = [state()]
    for step in (
        lambda: page.click("#functions .row", "print"),
        lambda: page.click("#functions .row", "parse"),
        lambda: page.press(Keys.UP, Keys.UP),
        lambda: page.press("/", "wal", Keys.ENTER),
        lambda: page.type_into("#search", "read"),
    ):
        step()
        states.append(state())
    assert len(set(states)) == 6
    for expected in states[-2::-1]:
        page.browser.back()
        wait_for(lambda expected=expected: state() == expected)
    page.browser.forward()
    wait_for(lambda: state() == states[1])


def test_the_graph_and_the_table_find_an_inlined_function(page, phases):
    page.export(phases)
    page.click("#inlined")
    page.type_into("#search", "middle")
    (row,) = page.functions()
    expected = phases.weights("event", "--inline", "--where=stack=middle").total()
    assert (row.name, row.total) == ("middle", expected)
    assert page.text("#frame").startswith("middle") and page.match_rows()
    page.press(Keys.ESCAPE)
    assert "middle" not in page.column("total")


DEEP = "".join(
    f"t;{';'.join(f'f{i}' for i in range(depth))};{leaf} {count}\n"
    for depth, leaf, count in ((5, "near", 100_000), (70, "deep", 30_000), (50, "tiny", 1))
)


@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("deep", ""),
        ("tiny", ""),
        ("tiny", "invert=1"),
        ("f40", "invert=1"),
        ("deep", "zoom=0.1.2.3.4.5.6"),
        ("tiny", "focus=2"),
    ],
)
def test_a_match_comes_into_view_and_the_page_stays_put(page, sh, name, view):
    export_folded(page, sh, DEEP + "u;other 5\n")
    with viewport(page.browser, 1024, 700):
        page.open(f"{page.browser.current_url}#{view}")
        page.browser.execute_script("scrollTo(0, 120)")
        page.press("/", name)
        assert page.browser.execute_script("return scrollY") == 120
        assert page.text("#frame").startswith(name)
        rows, top = page.match_rows(), page.top_of("#boxes")
        assert len(rows) > BOX_HEIGHT / 2 and top + max(rows) < page.top_of("#frame") < 700


def test_zooming_out_leaves_the_zoom_of_a_search(page, sh):
    export_folded(page, sh, DEEP)
    page.press("/", "tiny")
    page.click("#unzoom")
    assert page.text("#frame").startswith("all") and "zoom" not in view_of(page)


def test_the_lines_of_figures_are_in_view_in_a_small_window(page, sh):
    many_threads = "".join(f"t{i};a;b 1\n" for i in range(20))
    with viewport(page.browser, 1024, 700):
        export_folded(page, sh, many_threads + f"t;{LONG.replace('process', 'p' * 200)} 9\n" + DEEP)
        for search in ("", "ppp"):
            page.type_into("#search", search)
            for line in ("#selected", "#frame > :last-child"):
                place = page.find(line).rect
                assert place["y"] + place["height"] <= 700 and place["x"] + place["width"] <= 1024


def test_copying_gives_the_whole_name(page, sh):
    def pasted():
        page.type_into("#search", "")
        page.chord("v")
        text = page.find("#search").get_attribute("value")
        page.press(Keys.ESCAPE)
        return text

    other = LONG.replace("process", "other") + "x" * 3000
    export_folded(page, sh, f"t;{LONG} 9\nt;{other} 5\n")
    assert page.text("#function-name") == "shop::process"
    for selector in ("#function-name", "#functions .name"):
        page.browser.execute_script(
            "getSelection().selectAllChildren(arguments[0])", page.find(selector)
        )
        page.chord("c")
        assert pasted().strip() == LONG
    page.click("#functions .row", "other")
    page.chord("c")
    assert pasted() == other
    page.click("#functions .row", "process")
    page.click("#copy")
    wait_for(lambda: pasted() == LONG)


def test_a_function_that_calls_itself_is_one_frame(page, sh):
    export_folded(page, sh, "t;a;a;a;b;a;a 6\nt;a;b 3\nt;a;a 1\n")
    assert [page.frame_at(0.1, depth) for depth in range(2, 6)] == [
        ("a", 10),
        ("b", 9),
        ("a", 6),
        None,
    ]
    page.click("#invert")
    inverted = [page.frame_at(0.1, depth) for depth in range(1, 5)]
    assert inverted == [("a", 7), ("b", 6), ("a", 6), ("t", 6)]
