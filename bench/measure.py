"""What the benchmarks share: running and timing commands, and the recordings that they read."""

import argparse
import csv
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parents[1] / "test/workloads"
# Debian's own, for which python3-dbg has the debug information.
INTERPRETER = f"/usr/bin/python3 {WORKLOADS}/interpreter.py"
Command = list[str | Path]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def run(command: Command | str) -> Run:
    """GNU time reports the peak memory: a child of Python would start with Python's."""
    words = command.split() if isinstance(command, str) else command
    with (
        tempfile.NamedTemporaryFile("r") as memory,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as told,
    ):
        timed: Command = ["/usr/bin/time", "-f", "%M", "-o", memory.name, *words]
        start = time.perf_counter()
        process = subprocess.Popen(timed, stdin=subprocess.DEVNULL, stdout=output, stderr=told)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        told.seek(0)
        if process.returncode != 0:
            sys.exit(f"{words[0]} failed:\n{told.read()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(seconds, cpu_seconds, int(memory.read()) / 1024, output.read())


def paired_slowdown(profiler: Command, command: Command, runs: int, turns: int = 100) -> str:
    """In percent, with twice its standard error. A shared machine's speed changes within seconds,
    so the program runs twice at once, with and without the profiler, and the two take turns. It
    does some 20 ms of work for each line of input, and answers `took SECONDS`."""

    def take_turn(process: subprocess.Popen[str]) -> float:
        assert process.stdin and process.stdout
        print(file=process.stdin, flush=True)
        return float(next(line for line in process.stdout if line.startswith("took")).split()[1])

    def start(words: Command) -> subprocess.Popen[str]:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=nowhere, text=True)

    medians = []
    for _ in range(runs):
        with start(command) as plain, start([*profiler, *command]) as profiled:
            ratios = [take_turn(profiled) / take_turn(plain) for _ in range(turns * 3 // 2)]
        medians.append(100 * statistics.median(ratios[-turns:]) - 100)
    error = 2 * statistics.stdev(medians) / runs**0.5
    return f"{statistics.mean(medians):.1f} ± {error:.1f}"


def spread(values: list[float]) -> str:
    """The median and the range."""
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def statistics_of(recording: str) -> dict[str, str]:
    table = run(f"opreport --stats --format=csv --input {recording}").output
    return {row["name"]: row["value"] for row in csv.DictReader(io.StringIO(table))}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def record_with_perf(name: str, flags: str, command: str) -> str:
    """`-N` keeps copies of the binaries out of perf's cache."""
    run(f"perf record -N -e cpu-clock -o {name} {flags} {command}")
    return name


class Recordings:
    """Each is made in the current folder when it is first asked for."""

    @cached_property
    def wide_program(self) -> str:
        run(f"g++ -O2 -g -fno-omit-frame-pointer -pthread -o wide {WORKLOADS}/wide.cpp")
        return "./wide"

    @cached_property
    def wide(self) -> str:
        return record_with_perf("wide.data", "-F 25000 -g", f"{self.wide_program} 20")

    @cached_property
    def wide_in_large_rounds(self) -> str:
        return record_with_perf("rounds.data", "-m 64M -F 25000 -g", f"{self.wide_program} 20")

    @cached_property
    def wide_converted(self) -> str:
        run(f"opimport {self.wide} -o wide.opcore")
        return "wide.opcore"

    @cached_property
    def python(self) -> str:
        flags = "-F 9999 --call-graph dwarf,16384"
        return record_with_perf("python.data", flags, f"{INTERPRETER} 40")

    @cached_property
    def python_flat(self) -> str:
        return record_with_perf("python-flat.data", "-F 999", f"{INTERPRETER} 40")


Part = Callable[[Recordings, int], None]


def run_parts(parts: dict[str, Part]) -> None:
    """Runs those that the command line names, or all, in an empty folder that is also HOME."""
    parser = argparse.ArgumentParser("bench/run", description="See docs/performance.md.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part '{unknown.pop()}'; choose from {', '.join(parts)}")
    with tempfile.TemporaryDirectory(prefix="opcore-bench-") as folder:
        os.chdir(folder)
        os.environ |= {"HOME": folder, "XDG_CACHE_HOME": folder, "DEBUGINFOD_URLS": ""}
        recordings = Recordings()
        for name in arguments.parts or parts:
            parts[name](recordings, arguments.rounds)
