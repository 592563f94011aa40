"""The SVG flame graphs of opexport and opdiff, in a browser."""

import re

import pytest
from support import wait_for

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from browsers import viewport  # noqa: E402
from html_support import FOLDED, Keys  # noqa: E402

LONG = f"long shop::process<std::vector<shop::{'Order' * 100}> >(int)"

# Each box that is drawn, in pixels of the window.
BOXES = """
  return [...document.querySelectorAll("g")].filter((each) => each.style.display !== "none")
    .map((each) => ({
      ...each.querySelector("rect").getBoundingClientRect().toJSON(),
      name: each.querySelector("title").textContent.replace(/ \\([^(]*$/, ""),
      label: each.querySelector("text")?.textContent ?? "",
      labelWidth: each.querySelector("text")?.getBoundingClientRect().width ?? 0,
      isMatch: each.classList.contains("match"),
      element: each.querySelector("rect"),
    }));"""


class Picture:
    def __init__(self, page, shell, tool):
        self.page, self.shell, self.tool = page, shell, tool

    def open(self, stacks, *flags, has_script=True):
        (self.shell.folder / "in").write_text(stacks)
        inputs = ["--input=in"] if self.tool == "opexport" else ["in", "--vs", "in"]
        text = self.shell.run(self.tool, *inputs, "--format=svg", *flags).stdout
        path = self.shell.folder / "flame.svg"
        path.write_text(text if has_script else re.sub("(?s)<script>.*</script>", "", text))
        self.page.browser.get("about:blank")
        self.page.browser.get(path.as_uri())

    def boxes(self):
        return self.page.browser.execute_script(BOXES)

    def box(self, name):
        return next(each for each in self.boxes() if each["name"].startswith(name))

    def widths(self):
        """By name, as percentages of the root's."""
        boxes = self.boxes()
        return {each["name"]: round(100 * each["width"] / boxes[0]["width"]) for each in boxes}

    def click(self, name):
        self.page.click_on(self.box(name)["element"])


@pytest.fixture(params=["opexport", "opdiff"])
def picture(request, page, sh):
    return Picture(page, sh, request.param)


def test_a_click_zooms_and_there_are_four_ways_back(picture, page):
    picture.open(FOLDED)
    whole = picture.widths()
    for zoom_out in (
        lambda: page.click_on(page.find("#unzoom")),
        lambda: picture.click("all"),
        lambda: page.press(Keys.ESCAPE),
        page.browser.back,
    ):
        picture.click("parse")
        widths = picture.widths()
        assert (widths["main"], widths["parse"], widths["read"]) == (100, 100, 75)
        assert not {"walk", "idle"} & set(widths)
        zoom_out()
        wait_for(lambda: picture.widths() == whole)


def test_zooming_labels_a_box_that_was_too_narrow(picture):
    picture.open("t;main;wide 9990\nt;main;zone;first 7\nt;main;zone;second 3\n")
    assert picture.box("second")["label"] == ""
    picture.page.press("/", "zone", Keys.ENTER)
    assert picture.box("second")["label"] == "second"
    assert (picture.widths()["first"], picture.widths()["second"]) == (70, 30)


def test_a_search_marks_its_matches_and_counts_recursion_once(picture, page):
    picture.open(FOLDED)
    for search, said, marked in [
        ("WALK", "In 35.00% of the graph", {"walk"}),
        ("/^(read|parse)$/", "In 60.00% of the graph", {"read", "parse"}),
        ("r.ad", "No match", set()),
        ("/(/", "Not a valid regular expression", set()),
    ]:
        page.press("/", search)
        assert page.text("#matches") == said
        assert {each["name"] for each in picture.boxes() if each["isMatch"]} == marked
        page.press(Keys.ESCAPE)


def test_a_deep_match_and_the_controls_come_into_view(picture, page):
    with viewport(page.browser, 1024, 700):
        picture.open(f"t;{';'.join(f'f{i}' for i in range(150))};deep 10\nt;other 90\n")
        page.press("/", "deep")
        assert 0 < picture.box("deep")["top"] < 680 and 0 <= page.top_of("#search") < 30


@pytest.mark.parametrize("has_script", [True, False])
def test_it_fits_the_window(picture, page, has_script):
    stacks = f"t;{';'.join(f'f{i}' for i in range(35))} 50\nt;{'x' * 300} 50\n"
    picture.open(stacks, has_script=has_script)
    for width in (800, 1300):
        with viewport(page.browser, width, 700):
            wait_for(lambda width=width: 0.94 * width < picture.box("all")["right"] < width)
            assert all(0 < each["labelWidth"] < each["width"] for each in picture.boxes())
            assert len(page.texts("#search")) == has_script
            if has_script:
                assert picture.box("all")["bottom"] <= 700


def test_names_are_short_but_searched_and_copied_whole(picture, page):
    picture.open(f"t;{LONG} 9\n")
    assert picture.box("long shop")["label"] == "shop::process"
    picture.click("long shop")
    assert picture.box("long shop")["name"] == LONG
    page.click_on(page.find("#copy"))

    def pasted():
        page.press("/")
        page.chord("v")
        text = page.find("#search").get_property("value")
        found = page.text("#matches")
        page.press(Keys.ESCAPE)
        return text, found

    wait_for(lambda: pasted() == (LONG, "In 100.00% of the graph"))


def test_whole_names_can_be_asked_for(picture):
    picture.open(f"t;{LONG} 9\n", "-D", "normal")
    assert picture.box("long shop")["label"].startswith("long shop::process<std::vector")


def test_names_stay_text(picture, page):
    markup = ']]></script></desc><image href="x" onerror="alert(1)"/>&amp'
    picture.open(f"t;{markup} 9\nt;other 1\n")
    picture.click("]]>")
    assert picture.box("]]>")["name"] == markup
    assert page.text("#name") == picture.box("]]>")["label"] != ""
    assert not page.texts("image") and len(page.texts("script")) == 1
