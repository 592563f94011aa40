"""`operf --wall`: the time that threads spend off the CPU."""

import json
import math
import os
import subprocess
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
    named += leaves["[blocked in clock_nanosleep, estimated]"]
    assert named >= 0.9 * leaves.total(), leaves


def on_one_cpu():
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("this kernel does not count the time on a run queue")
    return [need("taskset"), "-c", max(os.sched_getaffinity(0))]


@pytest.mark.parametrize("flags", [[], ["--no-callgraph"]], ids=["stacks", "no stacks"])
def test_waiting_for_a_cpu_after_a_wake_up_is_runnable(anyone, build, flags):
    queued = int(anyone.record("--wall", *flags, *on_one_cpu(), build("starved.c")).stdout) / 1e9
    states = seconds(anyone, "state", "--where=comm=sleeper")
    # It waits for its first turn under its creator's name.
    (tid,) = seconds(anyone, "tid", "--where=comm=sleeper")
    runnable = seconds(anyone, "state", f"--where=tid={tid}")["runnable"]
    assert runnable == pytest.approx(queued, rel=0.05, abs=0.02)
    assert 0.08 < states["blocked"] < 0.11 + 0.1 * queued
    if not flags:
        under = seconds(anyone, "state", "--where=stack=sleep_often", "--where=stack=*nanosleep")
        assert under["runnable"] > 0


def test_a_thread_that_exits_soon_after_it_gets_a_cpu_was_runnable_too(anyone, build):
    late = int(anyone.record("--wall", *on_one_cpu(), build("starved.c"), "once").stdout) / 1e9
    # Twenty sleeps of 5 ms, whose ends are seen to within a few milliseconds.
    assert 0.09 < seconds(anyone, "state", "--where=comm=napper")["blocked"] < 0.2 + late / 3


@pytest.mark.parametrize("words", [[], ["mixed"]], ids=["in phases", "mixed"])
def test_short_waits_are_shared_out_over_those_that_were_caught(anyone, build, words):
    lines = anyone.record("--wall", build("short_waits.c"), *words).stdout.splitlines()
    took = {name: int(length) / 1e9 for name, length in map(str.split, lines)}
    total = seconds(anyone, "comm").total()
    leaves = seconds(anyone, "symbol")
    # Each stack that was read is one sample of the short waits, which take 1.5 ms at most.
    caught = leaves["[blocked in clock_nanosleep]"] / 1.5e-3
    for name, length in took.items():
        found = seconds(anyone, "comm", f"--where=stack={name}").total()
        # The time in the kernel and after a preemption has no stack without root.
        stackless = seconds(anyone, "comm", "--where=stack=[[]truncated]", "--where=state!=blocked")
        bound = 4.9 * math.sqrt(0.25 / caught)
        assert length - stackless.total() - bound * total < found < length + bound * total, name
    assert leaves["[blocked too briefly to catch]"] < 0.05 * total
    if "switch_stacks" not in anyone.stats():
        assert leaves["[blocked in clock_nanosleep, estimated]"] > 0.1 * total


def test_a_wait_is_split_across_the_slices_of_time_that_it_spans(anyone, build):
    anyone.record("--wall", build("offcpu.cpp"))
    rows = anyone.rows("time:500ms,comm")
    for comm in ("holder", "waiter"):
        slices = {row["time:500ms"]: int(row["weight"]) for row in rows if row["comm"] == comm}
        assert [slices[start] for start in ("1", "1.5")] == [500_000_000] * 2
        # The first part of a wait is shorter by what samples just before it have claimed.
        assert 497_000_000 < slices["0.5"] <= 500_000_000
    # A sample is a point, and may stand for time from before its slice.
    assert max(int(row["weight"]) for row in anyone.rows("time:500ms,tid")) < 510e6
    for column in ("samples", "weight"):
        assert sum(int(row[column]) for row in rows) == int(anyone.rows("event")[0][column])

    chosen = ["--where=time:250ms=1.25", "--where=comm=waiter"]
    assert seconds(anyone, "comm", *chosen) == {"waiter": 0.25}
    assert sorted(seconds(anyone, "time:100ms", *chosen).values()) == [0.05, 0.1, 0.1]
    anyone.run("opimport", "oprofile_data", *chosen, "-o", "part.opcore")
    assert seconds(anyone, "comm", "--input=part.opcore") == {"waiter": 0.25}
    speedscope = json.loads(anyone.run("opexport", "--format=speedscope", *chosen).stdout)
    assert [each["endValue"] for each in speedscope["profiles"]] == [250_000_000]
    assert "longer interval" in anyone.run("opreport", "--group-by=time:1ns", status=1).stderr


def test_exports_with_time_split_waits_too(sh, build):
    sh.record("--wall", build("offcpu.cpp"))
    buckets = Counter()
    for line in sh.run("opexport", "--format=jsonl", "--interval=1s").stdout.splitlines():
        if (row := json.loads(line))["comm"] == "holder":
            buckets[row["time"]] += row["weight"]
    assert max(buckets.values()) == pytest.approx(1e9, rel=0.002)

    threads = json.loads(sh.run("opexport", "--format=firefox").stdout)["threads"]
    (samples,) = [each["samples"] for each in threads if each["name"] == "waiter"]
    assert samples["time"] == sorted(samples["time"])
    pairs = zip(samples["time"], samples["weight"], strict=True)
    assert sum(weight for at, weight in pairs if 1250 <= at < 1500) == pytest.approx(250)


def test_threads_that_never_ran_are_set_apart(anyone, build):
    target = anyone.start(build("idle_pool.c"), stdout=subprocess.PIPE)
    target.stdout.readline()
    states = Path(f"/proc/{target.pid}/task").glob("*/stat")
    parked = [path for path in states if "(rival)" not in path.read_text()]
    wait_for(lambda: all(") S " in path.read_text() for path in parked))
    told = anyone.record("--wall", "--pid", target.pid, "--duration", "1200ms").stderr
    assert "threads that never ran" in told and "state=idle" in told
    assert set(seconds(anyone, "comm")) == {"rival"}
    assert "wait_for_work" not in anyone.run("opreport", "--tree").stdout
    assert set(seconds(anyone, "comm", "--where=state=blocked")) == {"rival"}
    everyone = seconds(anyone, "comm", "--where=state=*")
    assert everyone["parked"] == pytest.approx(5 * everyone["rival"], rel=0.01)
    assert seconds(anyone, "state")["idle"] == pytest.approx(1.1 * everyone["parked"])
    assert seconds(anyone, "state", "--where=comm=parked").keys() == {"idle"}
    assert seconds(anyone, "comm", "--where=comm=parked")["parked"] == everyone["parked"]
    anyone.run("opimport", "oprofile_data", "-o", "copy.opcore")
    assert anyone.rows("state,comm", "--input=copy.opcore") == anyone.rows("state,comm")


def test_workers_that_run_only_to_exit_with_their_program_are_idle_too(anyone, build):
    target = anyone.start(build("idle_pool.c"), stdout=subprocess.PIPE)
    target.stdout.readline()
    recorder = anyone.start("operf", "--wall", "--pid", target.pid, "-o", "ended")
    assert any("Profiler started" in line for line in recorder.stderr)
    wait_for((anyone.folder / "ended").exists)
    wait_for(lambda: len(anyone.rows("time:500ms", "--input=ended", "--where=comm=rival")) > 2)
    target.terminate()
    assert recorder.wait() == 0
    states = seconds(anyone, "state", "--input=ended", "--where=comm=parked")
    # A worker that is sampled as it exits counts as blocked.
    assert states["idle"] + states["blocked"] > 10 and states["idle"] > states["blocked"]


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
