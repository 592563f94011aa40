"""What recording with stacks costs: the recorder's time, the program's, and space."""

import os
import subprocess
import sys
import time
from pathlib import Path

from measure import (
    INTERPRETER,
    WORKLOADS,
    Recordings,
    paired_slowdown,
    print_row,
    print_titles,
    run,
    spread,
    statistics_of,
)

RECORDER = "operf -F 1000 --no-runtimes -o cost.opcore"
CPUCLOCK_SCHED = 2  # Of the clock id that clock_getcpuclockid(3) makes from a pid.


def recorders_share(flags: str, rounds_of_work: int) -> float:
    """In percent. A process that has not been reaped still shows its own time and its child's."""
    command = f"{RECORDER} {flags} {INTERPRETER} {rounds_of_work}".split()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{recorder.pid}/stat").read_text().split()
        # Its own time is a few ticks, so that is taken from the finer clock of its CPU time.
        own = time.clock_gettime(~recorder.pid << 3 | CPUCLOCK_SCHED)
    if recorder.returncode != 0 or statistics_of("cost.opcore").get("lost_samples", "0") != "0":
        sys.exit("operf failed, or lost samples")
    return 100 * own * os.sysconf("SC_CLK_TCK") / sum(map(int, fields[15:17]))


def recording(_: Recordings, rounds: int) -> None:
    print_titles("With stacks", "Result")
    for flags, work, remark in (
        ("", 200, ""),
        ("", 40, ""),
        ("-e cpu-clock:u", 40, ", user code only"),
    ):
        shares = spread([recorders_share(flags, work) for _ in range(rounds)])
        print_row(f"the recorder's CPU time, in % of CPython's for {work} rounds{remark}", shares)
    run(f"g++ -O2 -o flat {WORKLOADS}/flat_in_turns.cpp")
    for name, profiler in (
        ("", RECORDER),
        (", with `--no-callgraph`", f"{RECORDER} --no-callgraph"),
        (
            ", under `perf record` without stacks",
            "perf record -N -e cpu-clock -F 1000 -o cost.data",
        ),
    ):
        slowdown = paired_slowdown([*profiler.split()], ["./flat"], 2 * rounds, 70)
        print_row(f"slowdown of `flat.cpp`{name}, in %", slowdown)
    run(f"operf -F 10000 --no-runtimes -o size.opcore {INTERPRETER} 60")
    stats = statistics_of("size.opcore")
    size = Path("size.opcore").stat().st_size / int(stats["samples"])
    samples, complete = int(stats["samples"]), float(stats["complete_stacks_percent"])
    print_row(
        f"bytes a sample, for {samples:,} of CPython, {complete:.2f}% complete",
        f"{size:.1f}",
    )
