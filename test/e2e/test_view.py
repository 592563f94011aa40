"""opview and opreport --live, in tmux."""

import os
import random
import re
import signal
from pathlib import Path

import pytest
from conftest import shell_of
from support import need, wait_for
from terminals import Terminal

FOLDED = """\
app;main;parse;read_token 400
app;main;parse;hash 100
app;main;render;layout;hash 300
app;main;render;paint 150
app;main;名前\x1b[31m 50
"""


@pytest.fixture
def terminal(sh):
    need("tmux")
    opened = Terminal(sh.folder, 80, 24, **sh.options({"LC_ALL": "C.UTF-8", "TMUX": ""}))
    yield opened
    opened.close()


@pytest.fixture
def view(sh, terminal):
    (sh.folder / "a.folded").write_text(FOLDED)
    terminal.enter("stty -g > before; opview --input a.folded; echo status $?; stty -g > after")
    terminal.wait("q leave")
    return terminal


@pytest.fixture(scope="module")
def calls(tools, build):
    with shell_of(None, tools) as shell:
        shell.record("-o", "calls.opcore", build("reading/calls.c"))
        yield shell.folder / "calls.opcore"


def press(terminal, keys, pattern):
    """Waits until the keys have brought up a screen that has the pattern."""
    terminal.press(*keys.split())
    return terminal.wait(lambda screen: re.search(pattern, screen, re.M))


def under_cursor(terminal, pattern):
    """The row in reverse video comes to match."""
    terminal.wait(lambda _: re.search(r"\x1b\[(0;)?7m.*" + pattern, terminal.screen("-e")))


def process_of(terminal):
    shell = terminal.tmux("display-message", "-p", "#{pane_pid}").strip()
    return int(Path(f"/proc/{shell}/task/{shell}/children").read_text().split()[0])


def assert_restored(sh, terminal):
    wait_for(lambda: (sh.folder / "after").exists() and (sh.folder / "after").read_text())
    assert (sh.folder / "after").read_text() == (sh.folder / "before").read_text()
    modes = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
    wait_for(lambda: terminal.tmux("display-message", "-p", modes) == "0 1 0\n")


def test_functions_by_self_and_by_inclusive_cost(view):
    screen = view.screen()
    assert re.search(r"^ 40.00%  40.00% +400  hash ", screen, re.M)
    assert "名前\\x1b[31m" in screen
    press(view, "s", r"\*incl.*\n +100.00% +1000  (app|main) .*\n.*\n +50.00% +500  parse ")


def test_callers_and_callees_can_be_followed_and_left(view):
    view.type("/hash")
    press(view, "Enter Enter", r"100  caller  parse .*\n 30.00% +300  caller  layout .*\n.*=> hash")
    press(view, "Up Enter", r"caller  render .*\n.*300  ======> layout .*\n.*300  callee  hash")
    press(view, "BSpace", "=> hash")
    press(view, "BSpace", r"\[1 Functions\]")


def test_the_tree_opens_and_closes_and_a_search_opens_it(view):
    press(view, "3", r"- parse .*\n.*read_token")
    press(view, "Home Left", r"\+ app .*\n\n")
    press(view, "Right Right Right Right Left Left", r"50.00% +\+ parse .*\n 45.00% +\+ render ")
    view.type("/pain")
    press(view, "Enter", r"- render .*\n.*\+ layout .*\n 15.00%  15.00% +paint ")
    under_cursor(view, "paint")


def test_a_box_of_the_flame_graph_is_as_wide_as_its_cost_and_zooms(view):
    view.type("/render")
    screen = press(view, "Enter 4", r"^\|parse")
    row = next(line for line in screen.splitlines() if line.startswith("|parse"))
    assert row.index("|render") == 40 and row.rindex("|") == 76
    press(view, "Enter", r"^\|render *\n\|layout {46}\|paint")
    press(view, "Down Right", r"15.00% inclusive")
    press(view, "BSpace", r"^\|parse")


def test_source_and_assembly_open_at_the_hottest_call(terminal, calls):
    terminal.enter(f"opview --input {calls}")
    terminal.wait("q leave")
    terminal.type("/save_snap")
    press(terminal, "Enter Escape", "q leave")
    press(terminal, "5", "calls.c")
    under_cursor(terminal, r"\d% .*HOT copy")
    press(terminal, "6", r"\[6 Assembly\]")
    under_cursor(terminal, r"\d% .*call .*memcpy")
    # Another function's code must not stay under a new name.
    terminal.type("1/hash_a")
    screen = press(terminal, "Enter 5", r"^hash_a$(?s:.*)|h = mix")
    under_cursor(terminal, r"h = mix\(h \+ i\)")
    assert "HOT copy" not in screen


def test_inlined_functions_can_be_shown(terminal, calls):
    terminal.enter(f"opview --input {calls} --where 'stack=hash_a'")
    assert "mix" not in terminal.wait("q leave")
    press(terminal, "i", r"mix \(inlined\)")


def test_event_process_and_thread_can_be_chosen(sh, terminal, build):
    flat = build("flat.cpp")
    script = f"{flat} 9 1 1; {flat} 1 9 1"
    sh.record("-e", "cpu-clock", "-e", "page-faults:1", "sh", "-c", script)
    terminal.enter("opview")
    terminal.wait("samples of cpu-clock")
    samples = sh.counts("app,pid,symbol", "--where=event=cpu-clock")
    press(terminal, "p", "every .*/flat")
    terminal.type("/every")
    in_flat = sum(count for key, count in samples.items() if key[0] == str(flat))
    press(terminal, "Enter Enter", rf" {in_flat} samples of cpu-clock in flat")
    pid = max((key for key in samples if key[2] == "beta"), key=samples.get)[1]
    press(terminal, "t", "all threads")
    terminal.type(f"/{pid} flat")
    press(terminal, "Enter Enter", rf"thread {pid}(?s:.*)image\n.* beta ")
    press(terminal, "e", "page-faults")
    press(terminal, "End Enter", rf"samples of page-faults in flat, thread {pid}")


def test_it_follows_a_growing_recording_until_it_is_held(sh, terminal, build):
    sh.record("true")
    recorder = sh.start("operf", "-o", "r", "sh", "-c", f"while :; do {build('flat.cpp')}; done")
    wait_for(lambda: "alpha" in sh.run("opreport", "-l", "--input=r", status=None).stdout)

    def count(screen):
        return int(re.search(r"(\d+) samples of", screen)[1])

    terminal.enter("opview --input r")
    first = count(terminal.wait("q leave"))
    terminal.type("/gamma_")
    press(terminal, "Enter 3", r"\[3 Tree\]")
    terminal.wait(lambda screen: count(screen) > first + 100 and "main" in screen)
    under_cursor(terminal, "gamma_")
    press(terminal, "f", ", held")
    press(terminal, "q", r"^\$")

    terminal.enter("clear; stty -g > before; opreport --live --input r; stty -g > after")
    assert "alpha\n" in terminal.wait(lambda screen: "alpha" in screen and "Leave with q" in screen)
    assert terminal.tmux("display-message", "-p", "#{alternate_on}") == "1\n"
    terminal.press("q")
    assert_restored(sh, terminal)
    assert "alpha" in terminal.screen() and recorder.poll() is None


def test_it_lists_its_keys_and_its_warnings(view):
    screen = press(view, "?", "Keys")
    assert all(word in screen for word in ("search", "event", "zoom", "leave", "called."))
    press(view, "q w", "100.0% of the stacks are complete")


def test_it_follows_the_size_of_the_terminal(view):
    for width, height in ((150, 50), (3, 2), (50, 10), (80, 24)):
        view.tmux("resize-window", "-x", str(width), "-y", str(height))
        if width >= 50:
            view.wait(lambda screen, last=height - 1: "/ search" in screen.splitlines()[last])
    assert re.search(r"400  hash", view.screen())


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_keys_and_sizes_ends_it(sh, terminal, calls, seed):
    keys = [*"123456jkhlgGnNs*.,eptiwf?+-/am", "Enter", "BSpace", "Tab", "BTab", "NPage", "PPage"]
    chance = random.Random(seed)
    terminal.enter(f"opview --input {calls}; echo status $?")
    terminal.wait("q leave")
    for _ in range(40):
        terminal.tmux("send-keys", "--", *chance.choices(keys, k=12))
        size = (chance.choice([1, 12, 40, 80, 200]), chance.choice([1, 5, 24, 70]))
        terminal.tmux("resize-window", "-x", str(size[0]), "-y", str(size[1]))
    terminal.tmux("resize-window", "-x", "80", "-y", "24")
    terminal.wait("Functions")
    terminal.press("C-c")
    assert "status 0" in terminal.wait(lambda screen: re.search(r"status \d", screen))


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGABRT, signal.SIGUSR1])
def test_the_terminal_is_restored_however_it_ends(sh, view, ending):
    if isinstance(ending, str):
        view.press(ending)
    else:
        os.kill(process_of(view), ending)
    assert_restored(sh, view)


def test_it_can_be_suspended(sh, view):
    view.press("C-z")
    assert_restored(sh, view)
    view.enter("fg")
    view.wait("q leave")
    press(view, "s", r"\*incl")


def test_it_reads_a_profile_from_a_pipe_and_keys_from_the_terminal(sh, terminal):
    (sh.folder / "a.folded").write_text(FOLDED)
    terminal.enter("cat a.folded | opview --input -")
    terminal.wait("q leave")
    press(terminal, "3", r"- main")


def test_without_a_terminal_or_a_profile_it_says_so(sh, terminal):
    (sh.folder / "a.folded").write_text(FOLDED)
    assert "needs a terminal" in sh.run("opview", "--input=a.folded", status=1).stderr
    terminal.enter("opview; TERM=unheard-of opview --input a.folded")
    screen = terminal.wait("does not know the terminal")
    assert "there is no recording" in screen
