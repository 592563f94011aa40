"""The key `waker`: who ended each wait of an `operf --wall` recording."""

import subprocess
from collections import Counter

import pytest
from conftest import shell_of
from support import need, need_root, short, wait_for
from terminals import Terminal


def record_wakers(sh, *words, launcher=()):
    need_root()
    done = sh.run(*launcher, "operf", "--wall", *words)
    if "wakers are not recorded" in done.stderr:
        pytest.skip(done.stderr)
    return done


def wakers_of(sh, function, key="waker"):
    """Shares of its blocked time."""
    found = Counter()
    for row in sh.rows(f"own_symbol,{key}", "--where", "state=blocked"):
        if short(row["own_symbol"]) == function:
            found[short(row[key])] += int(row["weight"])
    return Counter({name: weight / found.total() for name, weight in found.items()})


@pytest.fixture(scope="module")
def lock(tools, build):
    with shell_of(None, tools) as shell:
        record_wakers(shell, build("reading/lock.cpp"))
        yield shell


def test_the_holder_of_a_lock_is_named(lock):
    assert wakers_of(lock, "victim")["culprit"] > 0.9
    assert wakers_of(lock, "culprit")["[timer]"] > 0.9
    stack = wakers_of(lock, "victim", "waker_stack").most_common(1)[0][0]
    assert "start_thread" in stack and ";culprit();" in stack and "try_to_wake_up" in stack
    holder = lock.rows("tid", "--where=stack=culprit")[0]["tid"]
    assert wakers_of(lock, "victim", "waker_thread")[f"{holder} lock"] > 0.9
    assert lock.weights("own_symbol", "--where=waker=culprit").most_common(1)[0][0] == "victim()"
    assert set(lock.weights("waker", "--where=state!=blocked")) == {"[not blocked]"}


def test_conversion_keeps_wakers(lock):
    lock.run("opimport", "oprofile_data/samples/current.opcore", "-o", "copy.opcore")
    assert lock.rows("waker_stack", "--input=copy.opcore") == lock.rows("waker_stack")


@pytest.mark.parametrize("in_container", [False, True], ids=["host", "container"])
def test_each_kind_of_waker(sh, build, in_container):
    launcher = [need("unshare"), "--pid", "--fork", "--mount-proc"] if in_container else []
    need_root()
    if sh.run(*launcher, "true", status=None).returncode != 0:
        pytest.skip("no pid namespace can be made")
    script = '(until [ -e oprofile_data ]; do sleep 0.05; done; sleep 1; exec /bin/echo) | "$@"'
    record_wakers(sh, build("wakers.c"), launcher=["sh", "-c", script, "sh", *launcher])
    for function, waker in {
        "awaits_pipe": "writes_to_pipe",
        "awaits_packet": "sends_packet",
        "awaits_timer": "[timer]",
        "awaits_exit": "[exit]",
        "awaits_input": "[outside this container]" if in_container else "echo",
    }.items():
        assert wakers_of(sh, function)[waker] > 0.9, wakers_of(sh, function)
    for function in ("awaits_pipe", "awaits_exit"):
        assert wakers_of(sh, function, "waker_thread").most_common(1)[0][0].endswith(" helper")


def test_a_wait_that_began_before_attaching(sh, build):
    need_root()
    program = sh.start(build("wakers.c"), stdin=subprocess.PIPE)
    wait_for(lambda: "helper" in sh.run("ps", "-L", "-o", "comm", program.pid).stdout)
    record_wakers(sh, "--pid", program.pid, "--duration", "4s")
    assert wakers_of(sh, "awaits_pipe")["writes_to_pipe"] > 0.9
    assert set(sh.weights("waker", "--where=state=idle")) == {"[unknown]"}


PYTHON = """
import threading, time
lock = threading.Lock()
def releases():
    lock.release()
def holder():
    time.sleep(0.05)
    releases()
def waits():
    lock.acquire()
lock.acquire()
for _ in range(20):
    threading.Thread(target=holder).start()
    waits()
"""


def test_a_waker_has_python_frames(sh):
    (sh.folder / "a.py").write_text(PYTHON)
    record_wakers(sh, need("/usr/bin/python3"), "a.py")
    assert wakers_of(sh, "waits")["releases"] > 0.5, wakers_of(sh, "waits")


def test_without_root_the_report_says_why(nobody, build):
    nobody.record("--wall", "sleep", "0.2")
    done = nobody.run("opreport", "--group-by=waker", "--where=state=blocked", "--format=csv")
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["waker", "[unknown]"]
    assert "takes root" in done.stderr
    assert "waker" not in nobody.run("opreport").stderr


def test_the_html_report_lists_the_wakers_of_the_chosen_function(page, lock):
    page.export(lock)
    page.choose("victim")
    assert page.rows("wakers", as_shown=True)[0][1].startswith("culprit ")
    assert "try_to_wake_up" in page.rows("wakers")[0][1]
    page.choose("culprit")
    assert page.rows("wakers", as_shown=True)[0][1].startswith("[timer]")


def test_opview_lists_them(lock):
    need("tmux")
    terminal = Terminal(lock.folder, 100, 30, **lock.options({"LC_ALL": "C.UTF-8", "TMUX": ""}))
    try:
        terminal.enter("opview")
        terminal.wait("q leave")
        terminal.type("/victim")
        terminal.press("Enter", "2")
        terminal.wait("waker   culprit  in thread ")
    finally:
        terminal.close()
