"""`operf --wall`: the time that threads spend off the CPU."""

import os
import time
from collections import Counter
from pathlib import Path

import pytest
from support import need, need_root, short, wait_for


def seconds(shell, keys, *flags):
    """Elapsed time by one key."""
    totals = Counter()
    for row in shell.rows(keys, *flags):
        totals[short(row[keys])] += int(row["weight"]) / 1e9
    return totals


def test_a_wait_is_charged_to_the_stack_that_blocked(anyone, build):
    anyone.record("--wall", build("offcpu.cpp"))
    for function, call in (("wait_for_lock", "futex"), ("sleep_holding_lock", "clock_nanosleep")):
        leaves = seconds(anyone, "symbol", "--where", f"stack={function}", "--where=state=blocked")
        assert leaves[f"[blocked in {call}]"] == pytest.approx(2, rel=0.05), leaves
    assert "small_compute" in anyone.counts("symbol", "--where", "state=running")
    tree = anyone.run("opreport", "--tree").stdout
    assert "wait_for_lock" in tree and "[blocked in futex]" in tree


def test_states_add_up_to_each_lifetime_and_no_call_is_interrupted(anyone, build):
    lines = anyone.record("--wall", build("waits.c")).stdout.splitlines()
    threads = seconds(anyone, "tid")
    assert len(lines) == 3
    for name, tid, lifetime in map(str.split, lines):
        assert threads[tid] == pytest.approx(int(lifetime) / 1e9, rel=0.02), name
    for comm, leaf in (("reader", "[blocked in read]"), ("poller", "[blocked in epoll_*")):
        found = seconds(anyone, "comm", "--where", f"symbol={leaf}")
        assert found[comm] > 1.4
    napper = seconds(anyone, "state", "--where", "comm=napper")
    assert napper["running"] > 0 and napper["blocked"] > 0


def test_short_waits_keep_their_time(anyone, build):
    anyone.record("--wall", build("waits.c"))
    leaves = seconds(anyone, "symbol", "--where", "comm=napper", "--where", "state=blocked")
    named = leaves["[blocked in clock_nanosleep]"] + leaves["[blocked too briefly to catch]"]
    assert named >= 0.9 * leaves.total(), leaves


def test_without_stacks_a_long_wait_is_not_called_brief(sh):
    sh.record("--wall", "--no-callgraph", "sleep", 0.5)
    assert seconds(sh, "symbol")["[blocked]"] > 0.49


def test_very_many_switches_cost_no_time_and_their_price_is_told(sh):
    need_root()
    relay = "dd if=/dev/zero bs=64k count=20000 | dd of=/dev/null bs=64k"
    told = sh.record(
        "--wall", need("taskset"), "-c", min(os.sched_getaffinity(0)), "sh", "-c", relay
    )
    stats = sh.stats()
    switches = int(stats["switch_stacks"]) + int(stats.get("lost_switch_stacks", 0))
    assert switches >= 20000
    assert ("slowed the program" in told.stderr) == (
        switches * 100_000 >= int(stats["wall_time_ns"])
    )
    assert 1 < seconds(sh, "comm")["dd"] / (int(stats["wall_time_ns"]) / 1e9) < 2.02


def test_threads_that_share_a_cpu_are_runnable_half_the_time(anyone, build):
    cpu = min(os.sched_getaffinity(0))
    work = f"{build('flat.cpp')} 20 12 8"
    anyone.record("--wall", need("taskset"), "-c", cpu, "sh", "-c", f"{work} & {work}; wait")
    states = seconds(anyone, "state", "--where", "comm=flat")
    assert states["runnable"] > 0.7 * states["running"] > 0


def test_attaching_finds_a_thread_that_is_blocked_throughout(anyone):
    target = anyone.start("sleep", 60)
    wait_for(lambda: "sleep" in Path(f"/proc/{target.pid}/wchan").read_text())
    started = time.monotonic()
    anyone.record("--wall", "--pid", target.pid, "--duration", "700ms")
    assert 0.69 < seconds(anyone, "state")["blocked"] < time.monotonic() - started
    assert target.poll() is None


def test_a_plain_recording_of_an_idle_program_suggests_it(anyone, build):
    assert "--wall" in anyone.record("sleep", 1.5).stderr
    assert "--wall" in anyone.run("opreport", status=None).stderr
    assert "--wall" not in anyone.record(build("flat.cpp")).stderr
    assert "--wall" not in anyone.record("--wall", "sleep", 0.7).stderr


@pytest.mark.parametrize("flags", [["-s"], ["-e", "page-faults"], ["--cpus", "0"]])
def test_what_cannot_be_combined_with_it_is_refused(sh, flags):
    assert "Leave out" in sh.run("operf", "--wall", *flags, "true", status=1).stderr
