"""What `operf --heap` costs, and whether it agrees with heaptrack."""

import csv
import io
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import WORKLOADS, Command, Recordings, paired_slowdown, print_row, print_titles, run

OPERF: Command = ["operf", "--heap", "-o", "heap.opcore"]
HEAPTRACK: Command = ["prlimit", "--as=8000000000", "heaptrack", "-o", "tracked"]
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 3e5)
  select i, hex(i * i) as h from n; create index x on t(h); select count(distinct h) from t"""
PERL = 'my %h; push @{$h{$_ % 50021}}, "x" x ($_ % 97) for 1 .. 400000; print sort keys %h'
COMPILER: Command = ["g++", "-O2", "-c", "-o", "/dev/null", WORKLOADS / "reading/hot_line.cpp"]


def slowdown_of_run(command: Command, pairs: int) -> str:
    """In percent of its CPU time, with twice the standard error. It runs twice at once on one CPU,
    with and without the profiler, so that both runs meet the same machine."""
    script = 'TIMEFORMAT="%3U %3S"; { time taskset -c 0 "$@"; } 2>&1'
    timed: Command = ["bash", "-c", script, "bash", *command]
    ratios = []
    for _ in range(pairs):
        with ThreadPoolExecutor() as pool:
            runs = pool.map(run, ([*OPERF, *timed], timed))
        profiled, plain = (sum(map(float, each.output.split())) for each in runs)
        ratios.append(100 * profiled / plain - 100)
    return f"{statistics.mean(ratios):.1f} ± {2 * statistics.stdev(ratios) / pairs**0.5:.1f}"


def heaptracks_figures(command: Command) -> dict[str, float]:
    run([*HEAPTRACK, *command])
    recording = max(Path().glob("tracked.*"))
    text = run(["heaptrack_print", "-H", "sizes.txt", recording]).output
    recording.unlink()
    sizes = [line.split() for line in Path("sizes.txt").read_text().splitlines()]
    [(peak, prefix)] = re.findall(r"peak heap memory consumption: ([\d.]+)(\w)", text)
    return {
        "alloc_space": sum(int(size) * int(count) for size, count in sizes),
        "peak_space": float(peak) * 1000 ** "BKMG".index(prefix),
    }


def our_figures(command: Command, *flags: str) -> dict[str, dict[str, str]]:
    run([*OPERF, *flags, *command])
    table = run("opreport --input heap.opcore --group-by=event --format=csv").output
    return {row["event"]: row for row in csv.DictReader(io.StringIO(table))}


def heap(_: Recordings, rounds: int) -> None:
    run(f"g++ -O2 -o allocating {WORKLOADS}/allocating.cpp")
    run(f"gcc -O2 -shared -fPIC -o forward.so {Path(__file__).parent}/forwarding_hook.c")
    forwarding: Command = ["env", "LD_PRELOAD=./forward.so"]
    program: Command = ["./allocating"]
    print_titles("Program", "Profiler", "Slowdown in %")
    for name, profiler in (("a hook that only forwards", forwarding), ("`operf --heap`", OPERF)):
        print_row("`allocating.cpp`", name, paired_slowdown(profiler, program, 2 * rounds))
    print_row("`allocating.cpp`", "heaptrack", paired_slowdown(HEAPTRACK, program, 2, 4))
    print_row("g++ -O2", "`operf --heap`", slowdown_of_run(COMPILER, 2 * rounds))

    print_titles("Program", "Event", "heaptrack, MB", "`--heap-interval 1`", "default")
    real: dict[str, Command] = {
        "Perl": ["perl", "-e", PERL],
        "SQLite": ["sqlite3", ":memory:", SQL],
    }
    for title, command in real.items():
        exact, sampled = our_figures(command, "--heap-interval=1"), our_figures(command)
        for event, theirs in heaptracks_figures(command).items():
            ours, error = (int(sampled[event][column]) / 1e6 for column in ("weight", "error"))
            figures = (f"{each / 1e6:.2f}" for each in (theirs, int(exact[event]["weight"])))
            print_row(title, f"`{event}`", *figures, f"{ours:.2f} ± {error:.2f}")
