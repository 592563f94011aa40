"""A seeded random walk over the HTML report's controls. OPCORE_WALKS sets the number of walks."""

import os
import random
import re

import pytest
from conftest import shell_of

pytest.importorskip("selenium", reason="python3-selenium is not installed")

from html_support import Keys  # noqa: E402

STEPS = 80
OWN_FUNCTION = '#functions .row:has([title$="/calls"], [title$="/annotate_inline"])'
CLICKS = [OWN_FUNCTION] * 6 + ["#functions .row", "#callers .row", "#callees .row"] * 3
CLICKS += ["#source .row", "#assembly .row", "#threads button", "#filters button", "#states button"]
CLICKS += ["#columns button", "#invert", "#inlined", "#list-inlined", "#with-calls", "#focus"]
CLICKS += ["#unzoom", "#magnify", "#next-hot", "#process option", "#level option", "#event option"]
KEYS = [Keys.UP, Keys.DOWN, Keys.LEFT, Keys.RIGHT, Keys.ENTER, Keys.ESCAPE, Keys.END, Keys.HOME]
KEYS += [Keys.PAGE_DOWN, *"ifnct0"]
SEARCHES = ["", "", "mix", "main", "churn", "e", "/^is_/", "/(/", "no such name"]

# Picks one of the elements that a reader could click, and scrolls to it.
PICK = """
  const all = [...document.querySelectorAll(arguments[0])].filter((each) =>
    !each.disabled && !each.hidden && (each.closest("select") ?? each).offsetParent);
  const one = all[Math.floor(arguments[1] * all.length)];
  one?.closest("section")?.scrollIntoView({block: "center"});
  one?.scrollIntoView({block: "center"});
  return one;"""

STATE = """
  const all = (selector) => [...document.querySelectorAll(selector)];
  const names = (selector) => all(selector + " [data-name]").map((each) => each.title);
  return {
    chosen: names("#function-name"),
    titled: names("#code-title"),
    hasCode: !document.getElementById("code").hidden,
    notes: all("#code-notes p").length,
    addresses: all("#assembly .number").map((each) => each.textContent),
    instructions: all("#assembly .row").map((each) =>
      each.children[1].textContent + each.children[3].textContent),
    hasSource: all("#source .row").length > 0,
    shares: all("#code .heat > :first-child").map((each) => each.textContent),
    text: document.getElementById("report").textContent,
  };"""


@pytest.fixture(scope="module", params=["events", "wall"])
def recording(request, tools, build):
    """Several processes, with inlined code and recursion; and each program's functions."""
    with shell_of(None, tools) as shell:
        programs = [build("annotate_inline.c"), build("reading/calls.c")]
        flags = ["--wall"] if request.param == "wall" else ["-e", "cpu-clock,page-faults:16"]
        shell.record(*flags, "sh", "-c", '"$0" 20; "$0" 10; timeout 1 "$1"; true', *programs)
        extents = {}
        for program in programs:
            symbols = shell.run("nm", "-S", program).stdout
            for start, size, name in re.findall(r"^(\w+) (\w+) [Tt] ([a-z]\w+)$", symbols, re.M):
                extents.setdefault(name, []).append(
                    range(int(start, 16), int(start, 16) + int(size, 16))
                )
        yield shell, extents


def take_step(page, chance, first_url):
    """Gives what it did."""
    kind = chance.choices(
        ["click", "keys", "frame", "drag", "search", "range", "back"], [14, 4, 3, 1, 2, 1, 2]
    )[0]
    if kind == "click":
        selector = chance.choice(CLICKS)
        if target := page.browser.execute_script(PICK, selector, chance.random()):
            page.click_on(target)
        return selector
    if kind == "keys":
        page.browser.execute_script("document.activeElement.blur()")
        page.press(chance.choice("12345"), *chance.choices(KEYS, k=3))
    elif kind == "frame":
        page.browser.execute_script(PICK, "#flame", 0)
        page.point_at_frame(chance.uniform(0.02, 0.98), chance.randrange(8)).click().perform()
    elif kind == "drag":
        page.browser.execute_script("scrollTo(0, 0)")
        page.drag(chance.uniform(0.02, 0.98), chance.uniform(0.02, 0.98))
    elif kind == "search":
        page.type_into("#search", chance.choice(SEARCHES))
    elif kind == "range":
        page.browser.execute_script("scrollTo(0, 0)")
        page.type_into(chance.choice(["#from", "#to"]), chance.choice(["", "0.2", "0.7", "99"]))
    elif page.browser.current_url.rstrip("#") != first_url:
        page.browser.back()
    return kind


def check(page, extents, owners):
    """`owners` remembers the function under which each run of instructions was first shown."""
    state = page.browser.execute_script(STATE)
    assert not re.search(r"\bNaN\b|\bundefined\b|Infinity|\[object ", state["text"])
    if not state["hasCode"]:
        assert not state["titled"] and not state["addresses"]
        assert state["notes"] or not state["chosen"]
        return
    assert state["titled"][:1] == state["chosen"] and state["addresses"]
    assert all(float(share.strip("<%")) <= 100 for share in state["shares"])
    # An inlined function's title ends with its holder.
    holder, shown = state["titled"][-1], state["instructions"]
    for at in range(len(shown) - 7):
        assert owners.setdefault(tuple(shown[at : at + 8]), holder) == holder
    # The shell's `main` has no source.
    if state["hasSource"] and (places := extents.get(holder)):
        assert any(f" {holder}(" in row[-1] for row in page.rows("source"))
        addresses = [int(each, 16) for each in state["addresses"]]
        assert any(all(each in place for each in addresses) for place in places)


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPCORE_WALKS", 1))))
def test_no_steps_cause_an_error_or_show_another_function_s_code(page, recording, seed):
    shell, extents = recording
    page.export(shell)
    first_url = page.browser.current_url
    chance = random.Random(seed)
    owners = {}
    for _ in range(STEPS):
        print(take_step(page, chance, first_url), page.browser.current_url.partition("#")[2])
        check(page, extents, owners)
        assert page.browser.take_messages() == []
