"""Times opcore beside perf, in alternation, on recordings made for this run."""

import argparse
import csv
import io
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parents[1] / "test/workloads"
Command = list[str | Path]


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str


def run(command: Command) -> Run:
    """GNU time reports the peak memory: a child of Python would start with Python's."""
    with tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", usage.name, *command],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{done.stderr}")
        output.seek(0)
        return Run(seconds, int(usage.read()) / 1024, output.read())


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def steps_in(report: str, row: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for samples, name in re.findall(row + r".*(step<\d+>)", report, re.MULTILINE):
        counts[name] += int(samples)
    return counts


def flat_report(tools: Path, folder: Path, rounds: int) -> None:
    program, data = folder / "wide", folder / "wide.data"
    run(
        [
            "g++",
            "-O2",
            "-g",
            "-fno-omit-frame-pointer",
            "-pthread",
            "-o",
            program,
            WORKLOADS / "wide.cpp",
        ]
    )
    run(["perf", "record", "-N", "-e", "cpu-clock", "-F", "25000", "-g", "-o", data, program, "20"])
    ours: Command = [tools / "opreport", "-l", "--input", data]
    theirs: Command = [
        "perf",
        "report",
        "--stdio",
        "-g",
        "none",
        "--no-children",
        "--no-inline",
        "-i",
        data,
    ]
    counts = steps_in(run(ours).output, r"^(\d+) ")
    if not counts or counts != steps_in(run([*theirs, "-n"]).output, r"%\s+(\d+) "):
        sys.exit("opreport and perf report disagree")
    pairs = [(run(ours), run(theirs)) for _ in range(rounds)]
    print(f"opreport -l on the wide perf.data; both count {counts.total()} samples in its steps")
    for name, side in (("opreport", 0), ("perf report", 1)):
        seconds = spread([pair[side].seconds for pair in pairs])
        print(f"  {name}: {seconds} s, {pairs[0][side].megabytes:.0f} MB")
    print(f"  times faster: {spread([b.seconds / a.seconds for a, b in pairs])}")
    print(f"  share of the memory: {spread([a.megabytes / b.megabytes for a, b in pairs])}")


def recording_size(tools: Path, folder: Path) -> None:
    data = folder / "python.opcore"
    run(
        [
            tools / "operf",
            "-F",
            "5000",
            "-o",
            data,
            sys.executable,
            WORKLOADS / "interpreter.py",
            "40",
        ]
    )
    table = run([tools / "opreport", "--stats", "--format=csv", "--input", data]).output
    stats = {row["name"]: row["value"] for row in csv.DictReader(io.StringIO(table))}
    print(f"operf on CPython at 5 kHz: {stats['samples']} samples, {stats['lost_samples']} lost")
    print(f"  bytes a sample: {data.stat().st_size / int(stats['samples']):.1f}")
    print(f"  complete stacks: {stats['complete_stacks_percent']}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder that has opreport")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flat_report(arguments.tools, Path(folder), arguments.rounds)
        recording_size(arguments.tools, Path(folder))


if __name__ == "__main__":
    main()
