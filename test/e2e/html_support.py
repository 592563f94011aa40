"""Uses an HTML report as its reader would, in a headless browser."""

import re
from collections import Counter, namedtuple
from itertools import takewhile
from urllib.parse import parse_qs, urlparse

from selenium.webdriver import ActionChains, Keys
from support import short, wait_for

BOX_HEIGHT = 19
Function = namedtuple("Function", "name self total samples")

FOLDED = """\
one;main;parse;read 30
one;main;parse 10
one;main;walk;walk;walk;read 20
two;main;walk;print 15
two;idle 25
"""

# A list holds only the rows near sight, so this scrolls through it.
READ_LIST = """
  const list = arguments[0], rows = new Map(), start = list.scrollTop;
  const scrollTo = (top) => { list.scrollTop = top; list.dispatchEvent(new Event("scroll")); };
  for (let top = 0; top < list.scrollHeight; top += list.clientHeight) {
    scrollTo(top);
    for (const row of list.querySelectorAll(".row"))
      rows.set(row.id, [...row.children].map((cell) =>
        (!arguments[1] && cell.title) || cell.textContent));
  }
  scrollTo(start);
  return [...rows.values()];"""

# For each lane, how many pixels have each of the given colours.
COUNT_COLOURS = """
  const canvas = document.getElementById("activity");
  const lanes = [...document.querySelectorAll("#threads .name")];
  const height = canvas.height / lanes.length;
  const all = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const style = getComputedStyle(document.documentElement);
  const names = new Map(arguments[0].map((name) =>
    [parseInt(style.getPropertyValue("--" + name).slice(1), 16), name]));
  return Object.fromEntries(lanes.map((label, lane) => {
    const counts = {};
    const size = 4 * canvas.width * height;
    for (let at = lane * size; at < (lane + 1) * size; at += 4) {
      const name = names.get(all[at] << 16 | all[at + 1] << 8 | all[at + 2]);
      if (name) counts[name] = (counts[name] ?? 0) + 1;
    }
    return [label.textContent, counts];
  }));"""

# The rows of pixels of the flame graph in which at least 4 have the colour of a match.
MATCH_ROWS = """
  const canvas = document.getElementById("boxes"), { width, height } = canvas;
  const all = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  const colour = getComputedStyle(document.documentElement).getPropertyValue("--match");
  const wanted = [1, 3, 5].map((at) => parseInt(colour.substr(at, 2), 16));
  const counts = new Array(height).fill(0);
  for (let at = 0; at < all.length; at += 4)
    if (wanted.every((part, i) => Math.abs(all[at + i] - part) < 4)) counts[at / 4 / width | 0]++;
  return [...counts.keys()].filter((row) => counts[row] >= 4);"""


def export_folded(page, sh, text=FOLDED):
    (sh.folder / "stacks").write_bytes(text.encode(errors="surrogateescape"))
    page.export(sh, "--input", "stacks")


def view_of(page):
    return {k: v for k, (v,) in parse_qs(urlparse(page.browser.current_url).fragment).items()}


def number(text):
    """The first one in a text."""
    return float(re.search(r"\d[\d,.]*", text)[0].replace(",", ""))


class Page:
    def __init__(self, browser):
        self.browser = browser

    def export(self, shell, *flags):
        shell.run("opexport", "--format=html", "-o", "report.html", *flags)
        self.open((shell.folder / "report.html").as_uri())

    def open(self, url):
        self.browser.get("about:blank")
        self.browser.get(url)
        wait_for(lambda: self.text("#selected") or "cannot" in self.text("#status"))

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def click(self, selector, containing=""):
        at = next(i for i, text in enumerate(self.texts(selector)) if containing in text)
        found = self.browser.find_elements("css selector", selector)[at]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", found)
        found.click()

    def click_on(self, target):
        """Clicks with the mouse near the start of something that is in view."""
        if target.tag_name == "option":
            return target.click()
        script = """const { left, top, width, height } = arguments[0].getBoundingClientRect();
          return [left + Math.min(width / 2, 150), top + height / 2].map(Math.round)"""
        actions = ActionChains(self.browser, duration=0)
        place = self.browser.execute_script(script, target)
        actions.w3c_actions.pointer_action.move_to_location(*place).click()
        actions.perform()

    def choose(self, name, image=""):
        """Finds a function in the table by its name as shown, and clicks on it."""
        rows = self.rows("functions", as_shown=True)
        at = next(at for at, row in enumerate(rows) if row[3] == name and image in row[4])
        script = """const [list, at] = arguments;
          list.scrollTop = at * list.querySelector(".row").offsetHeight;
          list.dispatchEvent(new Event("scroll"))"""
        self.browser.execute_script(script, self.find("#functions"), at)
        self.click(f"#functions-{at}")

    def chord(self, key):
        ActionChains(self.browser).key_down(Keys.CONTROL).send_keys(key).key_up(
            Keys.CONTROL
        ).perform()

    def type_into(self, selector, *keys):
        """Replaces a field's text."""
        self.browser.execute_script("arguments[0].focus()", self.find(selector))
        self.chord("a")
        self.press(*(keys if any(keys) else [Keys.BACKSPACE]))

    def top_of(self, selector):
        """In the window."""
        return self.browser.execute_script(
            "return arguments[0].getBoundingClientRect().top", self.find(selector)
        )

    def match_rows(self):
        return self.browser.execute_script(MATCH_ROWS)

    def line_samples(self):
        """By the number of the line, in the first file of the source."""
        rows = takewhile(lambda row: len(row) > 1, self.rows("source", as_shown=True)[1:])
        return {int(row[1]): number(row[0].split()[1]) for row in rows if row[0]}

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def point(self, actions, selector, share, y):
        """Moves the mouse to a share of an element's width, `y` pixels below its top."""
        target = self.find(selector)
        size = target.size
        x = round((share - 0.5) * size["width"])
        return actions.move_to_element_with_offset(target, x, y - size["height"] // 2)

    def point_at_frame(self, share, depth):
        actions = ActionChains(self.browser, duration=0)
        return self.point(actions, "#boxes", share, depth * BOX_HEIGHT + BOX_HEIGHT // 2)

    def frame_at(self, share, depth):
        """The name and samples in the tooltip there."""
        self.point_at_frame(share, depth).perform()
        lines = self.texts("#tip > div")
        return (short(lines[0]), number(lines[1].split("·")[-1])) if lines else None

    def drag(self, start, end):
        actions = self.point(ActionChains(self.browser, duration=0), "#plot", start, 10)
        self.point(actions.click_and_hold(), "#plot", end, 10).release().perform()

    def rows(self, name, as_shown=False):
        """A list's cells. Unless `as_shown`, a tooltip stands for its cell."""
        return self.browser.execute_script(READ_LIST, self.find(f"#{name}"), as_shown)

    def functions(self):
        return [
            Function(short(name), number(own), number(total), number(samples))
            for own, total, samples, name, _ in self.rows("functions")
        ]

    def column(self, name):
        """One column of the table by function, without its zeros."""
        sums = Counter()
        for each in self.functions():
            sums[each.name] += getattr(each, name)
        return +sums

    def calls(self, side):
        return {short(name): number(weight) for weight, name in self.rows(side)}

    def selected(self):
        """Samples and weight."""
        return number(self.text("#selected")), number(self.find("#selected").get_attribute("title"))

    def lane_colours(self, *names):
        lanes = self.browser.execute_script(COUNT_COLOURS, names)
        return {lane: Counter(counts) for lane, counts in lanes.items()}
