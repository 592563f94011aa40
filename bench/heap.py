"""What `operf --heap` costs, and whether it agrees with heaptrack."""

import csv
import io
import re
import statistics
from pathlib import Path

from measure import WORKLOADS, Command, Recordings, paired_slowdown, print_row, print_titles, run

OPERF: Command = ["operf", "--heap", "-o", "heap.opcore"]
HEAPTRACK: Command = ["heaptrack", "-o", "tracked"]
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 3e5)
  select i, hex(i * i) as h from n; create index x on t(h); select count(distinct h) from t"""


def compiler() -> Command:
    """The compiler proper, since heaptrack follows no child."""
    run(["g++", "-E", "-o", "unit.ii", WORKLOADS / "reading/templates.cpp"])
    proper = run("g++ -print-prog-name=cc1plus").output.strip()
    return [proper, "-fpreprocessed", "-quiet", "-O2", "unit.ii", "-o", "unit.s"]


def slowdown_of_run(command: Command, pairs: int) -> str:
    """In percent of its own elapsed time, so without the recorder's start and end."""
    timed: Command = ["bash", "-c", 'TIMEFORMAT=%3R; { time "$@"; } 2>&1', "bash", *command]
    ratios = [float(run([*OPERF, *timed]).output) / float(run(timed).output) for _ in range(pairs)]
    # 1.25 makes a mean's standard error that of a median.
    error = 2 * 1.25 * statistics.stdev(ratios) / pairs**0.5
    return f"{100 * statistics.median(ratios) - 100:.1f} ± {100 * error:.1f}"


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
    print_row("g++ -O2", "`operf --heap`", slowdown_of_run(compiler(), 8 * rounds))

    print_titles("Program", "Event", "heaptrack, MB", "`--heap-interval 1`", "default")
    for title, command in (("g++ -O2", compiler()), ("SQLite", ["sqlite3", ":memory:", SQL])):
        exact, sampled = our_figures(command, "--heap-interval=1"), our_figures(command)
        for event, theirs in heaptracks_figures(command).items():
            ours, error = (int(sampled[event][column]) / 1e6 for column in ("weight", "error"))
            figures = (f"{each / 1e6:.2f}" for each in (theirs, int(exact[event]["weight"])))
            print_row(title, f"`{event}`", *figures, f"{ours:.2f} ± {error:.2f}")
