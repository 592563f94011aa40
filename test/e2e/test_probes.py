"""`operf --probe`: exact calls and latencies. Only files that the tests build are probed."""

import json
import os
import re
import statistics

import pytest
from probe_support import callers, calls, probe, report, table, tracing
from probe_support import library as library
from probe_support import shelf as shelf
from probe_support import uprobes as uprobes
from support import WORKLOADS, need, need_x86_64
from viewers import callgrind_annotate


def test_calls_from_two_threads_are_counted_exactly(sh, build):
    done = probe(sh, ["counted_leaf", "never_called"], build("probed.c"), "threads", 100_000)
    assert "Probing 2 functions" in done.stderr and "7 us" in done.stderr
    assert [(row["symbol"], row["calls"], row["timed"]) for row in table(sh)] == [
        ("counted_leaf", "100000", "100000"),
        ("never_called", "0", "0"),
    ]
    assert callers(report(sh)["counted_leaf"]) == {"first_caller": 60_000, "second_caller": 40_000}
    assert sorted(row["calls"] for row in table(sh, "--group-by=tid")) == ["40000", "60000"]
    assert calls(sh, "--where=caller=second*") == {"counted_leaf": (40_000, 40_000)}
    assert calls(sh, "-i", "never_called") == {"never_called": (0, 0)}
    text = sh.run("opreport", "--probes")
    assert text.stdout.startswith("Exact counts; 200000 probe hits")
    assert re.search(r"60000 +60000 .* first_caller", text.stdout) and "####" in text.stdout
    assert "distorts calls as short as those of counted_leaf" in text.stderr
    told = sh.run("opreport", "--tree").stderr
    assert "distorts the samples" in told and "[uprobes]" not in told and "--root" not in told


def test_latencies_are_those_that_the_caller_measures(sh, build):
    seen = [int(n) for n in probe(sh, ["timed_nap"], build("probed.c"), "naps", 41).stdout.split()]
    row = report(sh)["timed_nap"]
    assert row["calls"] == row["timed"] == sum(band["calls"] for band in row["histogram"]) == 41
    assert 10e6 <= row["p50_ns"] <= 1.032 * statistics.median(seen)
    assert 80e6 <= row["p99_ns"] == row["max_ns"] <= max(seen)
    assert 480e6 <= row["total_ns"] <= sum(seen)
    assert row["mean_ns"] == row["total_ns"] // 41
    assert row["histogram"][0]["from_ns"] <= row["p50_ns"]
    assert row["histogram"][-1]["from_ns"] <= row["max_ns"] < row["histogram"][-1]["below_ns"]
    assert "distorts" not in sh.run("opreport", "--probes").stderr


def test_recursion_counts_each_call_and_its_time_once(sh, build):
    elapsed = int(probe(sh, ["descend"], build("probed.c"), "recursion", 5).stdout)
    row = report(sh)["descend"]
    assert (row["calls"], row["timed"], callers(row)["descend"]) == (50, 50, 45)
    assert 50e6 <= row["total_ns"] <= elapsed and row["mean_ns"] >= 10e6
    outer = report(sh, "--where=caller!=descend")["descend"]
    assert outer["calls"] == 5 and outer["total_ns"] == row["total_ns"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_tail_call_is_part_of_the_call(sh, build, compiler):
    probe(sh, ["tail_*", "timed_nap"], build("probed.c", compiler=compiler), "tail_calls", 6)
    rows = report(sh)
    for name in ("tail_within", "tail_to_library", "tail_through_pointer"):
        assert (rows[name]["calls"], rows[name]["timed"]) == (6, 6) and rows[name]["p50_ns"] >= 5e6
    assert callers(rows["timed_nap"]) == {"tail_within": 6, "tail_through_pointer": 6}
    assert callers(rows["tail_even"]) == {"tail_calls": 6, "tail_odd": 24}
    assert (rows["tail_odd"]["timed"], callers(rows["tail_odd"])) == (30, {"tail_even": 30})
    assert (rows["tail_unseen"]["calls"], rows["tail_unseen"]["total_ns"]) == (6, None)
    assert "tail_unseen are counted but not timed" in sh.run("opreport", "--probes").stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_pass_through_probed_functions(sh, build, compiler):
    program = build("probed_throw.cpp", compiler=compiler)
    done = probe(sh, ["shop::*"], program, status=7)
    assert done.stdout == sh.run(program, status=7).stdout
    found = calls(sh)
    assert found["shop::thrower"] == found["shop::passes_on"] == (300, 200)
    assert found["shop::catcher"] == (300, 300)
    assert "counts are lower bounds for shop::tripled(int):" in done.stderr
    assert 300 <= found["shop::tripled"][0] <= 600


def is_exact(shell):
    exact = json.loads(shell.run("opreport", "--probes", "--format=json").stdout)["exact"]
    head = "Exact counts" if exact else "Counts are lower bounds"
    assert shell.run("opreport", "--probes").stdout.startswith(head)
    return exact


def two_units(build, *flags, compiler="g++"):
    second = WORKLOADS / "probed_inlined_caller.cpp"
    return build("probed_inlined.cpp", second, *flags, compiler=compiler)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", []),
        ("g++", ["-flto"]),
        ("g++", ["-gdwarf-4", "-gsplit-dwarf"]),
        ("clang++", []),
        ("clang++", ["-flto", "-fuse-ld=lld"]),
    ],
)
def test_copies_that_were_inlined_in_another_unit_are_counted(sh, build, compiler, flags):
    if "-fuse-ld=lld" in flags:
        need("ld.lld")
    program = two_units(build, *flags, compiler=compiler)
    done = probe(sh, ["step", "local_step", "drain", "never_outlined"], program)
    assert "Probing 4 functions" in done.stderr and not is_exact(sh)
    found = calls(sh)
    assert found["step"] == (100_000, 1000)
    assert found["local_step"] == (510, 10)
    assert found["never_outlined"] == (300, 0)
    assert found["drain"][0] in (1, 21)  # The rounds of its loop are no calls.
    assert callers(report(sh)["step"]) == {"bulk": 99_000, "main": 1000}
    probe(sh, ["never_inlined"], program)
    assert calls(sh) == {"never_inlined": (7, 7)} and is_exact(sh)


def test_counts_are_exact_without_inlining(sh, build):
    probe(sh, ["local_step", "drain"], two_units(build, "-fno-inline"))
    assert calls(sh)["drain"] == (21, 21) and is_exact(sh)


def test_counts_are_not_exact_where_debug_information_is_missing(sh, build):
    told = probe(sh, ["step"], two_units(build, "-g0")).stderr
    assert "inlined calls cannot be ruled out" in told and not is_exact(sh)

    sh.run(need("g++"), "-O2", "-c", WORKLOADS / "probed_inlined_caller.cpp", "-o", "caller.o")
    sh.run("g++", "-O2", "-g", WORKLOADS / "probed_inlined.cpp", "caller.o", "-o", "mixed")
    probe(sh, ["step"], "./mixed")
    assert calls(sh) == {"step": (1000, 1000)} and not is_exact(sh)
    probe(sh, ["never_inlined"], "./mixed")  # No other unit sees its body.
    assert is_exact(sh)

    sources = sorted(WORKLOADS.glob("probed_inlined*.cpp"))
    sh.run("g++", "-O2", "-g", "-gsplit-dwarf", *sources, "-o", "split")
    (lost,) = sh.folder.glob("*caller.dwo")
    lost.unlink()
    probe(sh, ["step"], "./split")
    assert not is_exact(sh)


def test_cpp_functions_go_by_the_names_that_people_write(sh, build):
    program = build("probed_throw.cpp")
    names = ["shop::doubled", "shop::label", "shop::catcher(int)", "_ZN4shop7thr*"]
    probe(sh, names, program, status=7)
    assert [row["calls"] for row in table(sh)] == ["300"] * 5
    assert "Did you mean 'shop::catcher'?" in probe(sh, ["catcher"], program, status=1).stderr


def test_longjmp_and_coroutines_do_not_mispair_calls(sh, build):
    probe(sh, ["may_jump_out"], build("probed.c"), "jumps", 20)
    assert calls(sh) == {"may_jump_out": (20, 10)}
    probe(sh, ["switch_from"], build("probed.c"), "coroutines", 20)
    assert calls(sh) == {"switch_from": (40, 39)}


def test_forked_processes_are_counted(sh, build):
    probe(sh, ["counted_leaf"], build("probed.c"), "forks", 101)
    counted, timed = calls(sh)["counted_leaf"]
    if "unguarded_forks" in sh.stats():  # Before Linux 6.12.
        assert counted <= 21 * 101 and "lower bounds" in sh.run("opreport", "--probes").stdout
    else:
        assert counted == timed == 21 * 101
    assert len(table(sh, "--group-by=pid")) == 8


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",)], ids=["plain", "stripped"])
def test_go_survives_and_is_counted_though_its_stacks_move(sh, build, flags):
    program = build("probed_goroutines.go", *flags)
    done = probe(sh, ["main.climb", "main.fail", "main.survive"], program)
    assert done.stdout == sh.run(program).stdout
    assert calls(sh) == {"main.climb": (1600, 1600), "main.fail": (8, 0), "main.survive": (8, 8)}
    assert report(sh)["main.climb"]["p50_ns"] >= 10e6


def test_handwritten_code_is_counted_and_left_intact(sh, build):
    need_x86_64()
    program = build("probed_assembly.c")
    done = probe(sh, ["odd_*", "trap_at_once"], program)
    assert done.stdout == sh.run(program).stdout
    assert "cannot probe the first instruction: trap_at_once" in done.stderr
    names = ("loop", "empty", "atomic", "table", "holder", "reader")
    assert calls(sh) == {f"odd_{name}": (50, 50) for name in names} | {
        "odd_loop_and_leave": (50, 0)
    }


def test_every_function_of_a_static_program_can_be_probed(sh, build):
    program = build("probed.c", "-static")
    assert probe(sh, ["*"], program, "library").stdout == sh.run(program, "library").stdout
    found = calls(sh)
    assert len(found) > 500
    assert (found["main"], found["qsort"], found["strtod"]) == ((1, 1), (1, 1), (64, 64))


@pytest.mark.parametrize("image", ["", "libshelf:", "libshelf.so.1:", "libsh*:"])
def test_functions_are_found_in_libraries(sh, shelf, image):
    probe(sh, [image + "shelf_[fr]e*"], shelf)
    assert calls(sh) == {"shelf_fetch": (40, 40), "shelf_rest": (1, 1)}
    row = report(sh)["shelf_rest"]
    assert row["image"].endswith("/libshelf.so.1") and callers(row) == {"main": 1}
    assert row["total_ns"] >= 2e6


def test_a_path_names_what_is_loaded_or_run_later(sh, build, library):
    done = probe(sh, [f"{library}:shelf_fetch_alias"], build("probed_library.c"), library)
    assert "shelf_fetch_alias as shelf_fetch" in done.stderr
    assert calls(sh) == {"shelf_fetch": (40, 40)}
    program = build("probed.c")
    script = f"{program} threads 5; {program} threads 10"
    done = probe(sh, [f"{program}:counted_leaf", f"{library}:shelf_rest"], "sh", "-c", script)
    assert calls(sh) == {"counted_leaf": (15, 15)}
    assert f"{library} was probed, but never loaded" in done.stderr


def test_markers_are_counted_and_their_semaphores_raised(sh, shelf):
    assert probe(sh, ["usdt:libshelf:shelf:opened"], shelf).stdout == "0\n"
    assert calls(sh) == {"shelf:opened": (40, 0)}
    assert probe(sh, ["shelf:*", "shelf_fetch"], shelf).stdout == "40\n"
    assert calls(sh) == {"shelf:opened": (40, 0), "shelf:guarded": (20, 0), "shelf_fetch": (40, 40)}
    row = report(sh)["shelf:guarded"]
    assert callers(row) == {"shelf_fetch": 20} and row["image"].endswith("/libshelf.so.1")
    assert "not timed" not in sh.run("opreport", "--probes").stderr


def test_lost_hits_make_counts_lower_bounds(sh, build):
    program = build("probed.c")
    on_one_cpu = [need("taskset"), "-c", min(os.sched_getaffinity(0))]  # One buffer to fill.
    done = probe(sh, [f"{program}:counted_leaf"], *on_one_cpu, program, "flood", 120_000)
    assert "counts of calls are lower bounds" in done.stderr
    assert sh.run("opreport", "--probes").stdout.startswith("Counts are lower bounds")
    assert 0 < calls(sh)["counted_leaf"][0] < 120_000
    stats = sh.stats()
    assert int(stats["probe_hits"]) + int(stats["lost_probe_hits"]) == 240_000


def test_gprof_shows_the_counts(sh, build):
    program = build("probed.c")
    probe(sh, ["counted_leaf", "*_caller"], program, "threads", 30_000)
    assert "2 counted calls came from other binaries" in sh.run("opgprof", program).stderr
    graph = sh.run(need("gprof"), "-b", "-q", program, "gmon.out").stdout
    assert re.search(r"18000/30000 +first_caller", graph), graph
    assert re.search(r"12000/30000 +second_caller", graph)


def test_counts_survive_appending_merging_and_converting(sh, build):
    for flags in ([], ["--append", "--wall"]):
        probe(sh, ["counted_leaf"], *flags, build("probed.c"), "threads", 50)
    sh.run("opimport", "oprofile_data", "-o", "copy.opcore")
    assert calls(sh, "--input=copy.opcore") == {"counted_leaf": (100, 100)}
    assert calls(sh, "--input=copy.opcore", "--input=oprofile_data") == {"counted_leaf": (200, 200)}


def test_reports_refuse_what_calls_do_not_have(sh, build):
    sh.record(build("probed.c"))
    assert "no probed calls" in sh.run("opreport", "--probes", status=1).stderr
    probe(sh, ["counted_leaf"], build("probed.c"), "threads")
    assert "have no 'cpu'" in sh.run("opreport", "--probes", "--group-by=cpu", status=1).stderr
    assert probe(sh, ["counted_leaf"], "./absent", status=127).stderr.count("not found") == 1


def test_a_tracepoint_is_an_event_with_stacks(sh, build):
    event = "syscalls:sys_enter_clock_nanosleep"
    if not tracing(f"ls events/{event.replace(':', '/')}", status=None):
        pytest.skip("this kernel has no tracepoints on system calls")
    command = [build("probed.c"), "recursion", 12]
    assert "too few" not in sh.record("-e", f"{event},sched:sched_switch", *command).stderr
    found = sh.counts("event", "--where=stack=descend")
    assert found[event] == 12 and found["sched:sched_switch"] >= 12
    assert re.search(rf"{event} +12 ", sh.run("ocount", "-e", event, *command).stdout)


def test_callgrind_annotate_shows_the_exact_calls(sh, build):
    probe(sh, ["counted_leaf"], build("probed.c"), "threads", 10_000)
    (first,) = [row["tid"] for row in table(sh, "--group-by=tid") if row["calls"] == "6000"]
    for flags, has_both in (([], True), ([f"--where=tid={first}"], False)):
        sh.run("opexport", "-o", "callgrind.out", *flags)
        text = callgrind_annotate(
            sh, "callgrind.out", "--auto=no", "--inclusive=yes", "--tree=caller"
        )
        assert "first_caller (6,000x)" in text
        assert ("second_caller (4,000x)" in text) == has_both
