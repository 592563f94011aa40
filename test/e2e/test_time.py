"""All CPU time is shown, whether or not it was sampled, and outputs follow the weights."""

import os
import re
import shutil
import signal
import struct
from collections import Counter
from pathlib import Path

import made_up
import pytest
from support import (
    KERNEL_TIME,
    PARANOID,
    TOO_SHORT,
    WORKLOADS,
    assert_share,
    need,
    stolen_time,
    wait_for,
)

DD = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=30000")


def need_hidden_kernel():
    if PARANOID < 2:
        pytest.skip("any user may sample the kernel")


def record_timed(shell, build, *command, flags=()):
    """Records the command, and asserts that the total weight is within 3% of its CPU time."""
    before = stolen_time()
    done = shell.record("-e", "cpu-clock", *flags, build("waited.c"), "used", *command)
    stolen = stolen_time() - before
    used = int((shell.folder / "used").read_text().split()[-1])
    total = shell.weights("comm", "--where=comm!=waited").total()
    assert 0.97 * used <= total <= 1.03 * used + stolen
    return done


def test_time_in_the_kernel_has_its_row(anyone, build):
    record_timed(anyone, build, *DD)
    weights = anyone.weights("mode")
    assert weights["kernel"] > 0.8 * weights.total()
    if anyone.user and PARANOID >= 2:
        assert anyone.counts("comm,symbol").most_common(1)[0][0] == ("dd", KERNEL_TIME)
        assert anyone.stacks().most_common(1)[0][0] == ("dd", KERNEL_TIME)
        stats = anyone.stats()
        assert int(stats.get("complete_stacks", 0)) < 0.2 * int(stats["samples"])


def test_short_processes_have_their_share(anyone, build):
    script = (WORKLOADS / "short_processes.sh").read_text()
    script = re.sub("(?m)^gzip", f"{build('waited.c')} gzipped gzip", script)
    record_timed(anyone, build, "bash", "-c", script)
    weights = anyone.weights("comm")
    gzipped = sum(map(int, (anyone.folder / "gzipped").read_text().split()))
    assert weights["gzip"] == pytest.approx(gzipped, rel=0.1)
    assert 695 <= len(anyone.counts("pid", "--where=comm=sed")) <= 700


def test_a_parallel_build_has_all_its_time_and_each_compiler_its_arguments(anyone, build):
    names = [f"part{number}" for number in range(6)]
    for name in names:
        shutil.copy(WORKLOADS / "edges.c", anyone.folder / f"{name}.c")
    shutil.copy(WORKLOADS / "work.h", anyone.folder)
    record_timed(anyone, build, need("make"), "-j2", "CFLAGS=-O2", *(f"{n}.o" for n in names))
    compilers = anyone.weights("cmdline", "--where=comm=cc1")
    named = {n: sum(w for line, w in compilers.items() if f" {n}.c " in line) for n in names}
    assert all(named.values()) and sum(named.values()) > 0.95 * compilers.total()
    assert list(anyone.counts("comm", "--where=cmdline=*/cc1 *part3.c*")) == ["cc1"]


def test_threads_that_never_finish_a_period_on_one_cpu_have_their_time(anyone, build):
    record_timed(anyone, build, build("migrating.c"))
    threads = anyone.weights("tid", "--where=comm=migrating")
    assert 299 <= len(threads) <= 301
    assert sorted(threads.values())[150] == pytest.approx(1_600_000, rel=0.25)
    assert anyone.weights("symbol")[TOO_SHORT] > 0.3 * threads.total()
    assert "on every CPU that it visits" in anyone.run("opreport").stderr


def test_the_command_itself_has_its_time_once(anyone):
    for _ in range(8):
        before = stolen_time()
        script = "1 while (times)[0] < 0.1; ($user, $kernel) = times; print $user + $kernel"
        used = 1e9 * float(anyone.record("-e", "cpu-clock", need("perl"), "-e", script).stdout)
        # `times` cuts each of the two to ticks of 10 ms.
        most = 1.03 * used + 25_000_000 + stolen_time() - before
        assert 0.97 * used <= anyone.weights("comm").total() <= most


def test_rotated_files_have_all_the_time_together(nobody, build):
    record_timed(nobody, build, *DD[:-1], "count=100000", flags=["--rotate=400ms"])


def test_unsampled_time_is_spread_over_the_time_in_which_it_was_used(nobody):
    need_hidden_kernel()
    nobody.record("-e", "cpu-clock", *DD[:-1], "count=100000")
    slices = nobody.weights("time:100ms")
    assert len(slices) >= 5 and max(slices.values()) < 125_000_000


def test_an_attached_process_has_its_time_in_the_kernel(nobody):
    need_hidden_kernel()
    target = nobody.start(*DD[:-1])
    nobody.record("-e", "cpu-clock", "--pid", target.pid, "--duration=1s")
    weights = nobody.weights("symbol")
    assert weights.most_common(1)[0][0] == KERNEL_TIME
    assert weights.total() == pytest.approx(int(nobody.stats()["cpu_time_ns"]), rel=0.1)


def test_asking_for_user_code_alone_leaves_the_kernel_out(sh):
    sh.record("-e", "cpu-clock:u", *DD)
    assert list(sh.counts("mode")) == ["user"]


def test_opdiff_sees_more_work_in_the_kernel(nobody, build):
    for side, flags in (("old", ()), ("new", ("-DNEW",))):
        nobody.run("mkdir", side)
        for run in range(5):
            nobody.record("-o", f"{side}/{run}.opcore", build("kernel_regression.c", *flags))
    assert (
        "slower" in nobody.run("opdiff", "--fail-above", 5, "old", "--vs", "new", status=1).stdout
    )


def test_gprof2dot_reads_the_rows_of_unsampled_time(nobody, sh):
    need_hidden_kernel()
    nobody.record(*DD)
    graph = nobody.run("opreport", "-cgf").stdout
    nobody.user = None
    assert (
        "kernel, not sampled" in nobody.run(need("gprof2dot"), "-f", "oprofile", input=graph).stdout
    )


def test_outputs_that_count_samples_follow_unequal_periods(sh, build):
    program = build("uneven_faults.c")
    faults = [int(n) for n in sh.record("-e", "page-faults", program).stdout.split()]
    samples = sh.counts("symbol")
    weights = sh.weights("symbol")
    share = weights["dense"] / weights.total()
    assert_share(round(share * samples.total()), samples.total(), faults[1] / sum(faults))

    def assert_follows_weights(dense, total, rounding=1):
        assert total == pytest.approx(samples.total(), abs=rounding)
        assert dense == pytest.approx(share * samples.total(), abs=rounding + 1)

    stacks = sh.stacks()
    assert_follows_weights(sum(n for s, n in stacks.items() if "dense" in s), stacks.total())
    live = sh.run("opreport", "--live", "--group-by=symbol").stdout
    rows = re.findall(r"(?m)^ *[\d.]+ +[\d.]+ +(\d+) +(\S+)", live)
    assert rows[0][1] == "dense"
    assert_follows_weights(int(rows[0][0]), sum(int(n) for n, _ in rows))
    sh.run("opgprof", program)
    flat = sh.run(need("gprof"), "-b", "-p", program).stdout
    dense = float(re.search(r"(?m)^ *[\d.]+ +[\d.]+ +([\d.]+) .*dense$", flat)[1])
    assert_follows_weights(dense, samples.total(), rounding=5)


def test_recordings_of_different_rates_are_added_by_time(sh, build):
    for name, rate in (("one", 100), ("two", 5000)):
        shutil.copy(build("flat.cpp"), sh.folder / name)
        sh.record("--append", "-e", "cpu-clock", "-F", rate, f"./{name}")
    weights = sh.weights("comm")
    folded = Counter()
    for stack, count in sh.stacks().items():
        folded[stack[0]] += count
    assert folded.total() == sh.counts("comm").total()
    assert folded["one"] == pytest.approx(folded.total() * weights["one"] / weights.total(), abs=2)
    assert 0.35 < folded["one"] / folded.total() < 0.65


@pytest.mark.parametrize("threads", [200, 600])
def test_hundreds_of_busy_threads_lose_no_stretch(nobody, build, threads):
    done = nobody.record(build("busy_threads.c"), threads, 10)
    big, small = map(int, done.stdout.split())
    counts = nobody.counts("symbol")
    assert int(nobody.stats()["lost_samples"]) < 0.05 * counts.total()
    weights = nobody.weights("symbol")
    # A thread's unfinished periods, which are not sampled, may be in either function.
    low, high = (weights["big"] + part for part in (0, weights[TOO_SHORT]))
    truth = min(max(big / (big + small), low / weights.total()), high / weights.total())
    assert_share(round(truth * counts.total()), counts.total(), big / (big + small))
    assert weights[TOO_SHORT] < threads * os.cpu_count() * 1_030_000


def stall(shell, build, sleepers):
    """Stops the recorder for a second of the program's CPU time."""
    program = (
        "sleep 10 2>&- & " * sleepers + f"echo $$ > pid; exec {build('flat.cpp')} 1500 900 600"
    )
    # Without random addresses, copies of a shallow stack stop early, at the end of memory.
    deep = {"PADDING": "x" * 65536}
    process = shell.start("operf", "-e", "cpu-clock", "sh", "-c", program, env=deep)
    wait_for(lambda: (shell.folder / "pid").exists() and (shell.folder / "pid").read_text())
    status = Path(f"/proc/{int((shell.folder / 'pid').read_text())}/stat")

    def cpu_seconds():
        return sum(map(int, status.read_text().split()[13:15])) / 100

    wait_for(lambda: cpu_seconds() > 0.2)
    process.send_signal(signal.SIGSTOP)
    stopped_at = cpu_seconds()
    wait_for(lambda: cpu_seconds() > stopped_at + 1)
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: cpu_seconds() > stopped_at + 1.5)
    process.terminate()
    process.wait()
    stats = shell.stats()
    assert int(stats["weight of cpu-clock"]) == pytest.approx(int(stats["cpu_time_ns"]), rel=0.05)
    return stats


def test_a_recorder_that_stalls_among_many_threads_loses_stacks_and_no_samples(sh, build):
    stats = stall(sh, build, 10 * os.cpu_count())
    assert int(stats["lost_samples"]) < 10 and int(stats["shed_stacks"]) > 500
    counts = sh.counts("symbol")
    assert_share(counts["alpha"], counts["alpha"] + counts["beta"] + counts["gamma_"], 0.5)
    assert "cut short" in sh.run("opreport").stderr


def test_the_time_of_lost_samples_has_its_row(sh, build):
    stats = stall(sh, build, 0)
    assert int(stats["lost_samples"]) > 0
    assert sh.weights("symbol")["[lost samples]"] > 300_000_000
    assert "were lost" in sh.run("opreport").stderr


def report_made_up(sh, *records, **layout):
    (sh.folder / "perf.data").write_bytes(made_up.perf_data(*records, **layout))
    return sh.weights("pid", "--input=perf.data")


def test_samples_lost_in_perf_data_do_not_bias_shares(sh):
    def busy(pid, start, count, step=1000):
        return [made_up.sample(pid, 1, made_up.words(start + step * i)) for i in range(count)]

    def lost(count):
        return made_up.record(2, made_up.words(0, count))

    # Without sample_id_all a loss has no time, so rounds keep it in its place.
    rounds = made_up.record(68, b"") * 2
    records = [*busy(1, 0, 20), rounds, lost(100), *busy(1, 120_000, 80), *busy(2, 200_000, 200)]
    records += [rounds, lost(200), *busy(2, 10**9, 1)]
    weights = report_made_up(sh, *records, fields=made_up.IP | made_up.TID | made_up.TIME)
    assert weights == {"1": 200_000, "2": 401_000}
    assert sh.weights("symbol", "--input=perf.data")["[lost samples]"] == 200_000


def test_multiplexed_counters_in_perf_data_are_scaled_by_their_running_time(sh):
    def reading(pid, count, enabled, running):
        return made_up.sample(pid, 1, struct.pack("<4Q", count, enabled, running, 7))

    # The counter is on all the time while 1 runs, and for a quarter of the time while 2 does.
    records = [reading(1, 1000 * i, 500 * i, 500 * i) for i in range(1, 41)]
    records += [
        reading(2, 40_000 + 1000 * i, 20_000 + 2000 * i, 20_000 + 500 * i) for i in range(1, 11)
    ]
    layout = {"fields": made_up.IP | made_up.TID | made_up.READ, "read_format": 7, "ids": [7]}
    assert report_made_up(sh, *records, **layout) == {"1": 40_000, "2": 40_000}
