"""Counts opdiff's false alarms and finds on real runs, which are recorded in turns."""

import argparse
import csv
import io
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parents[1] / "test/workloads"
WHOLE = "[whole program]"
CHANGES = {"slower", "faster"}
SLOWED = "beta(unsigned long)"
PAIRS = 100


@dataclass
class Comparison:
    rows: dict[str, dict[str, str]]
    fails_gate: bool

    @classmethod
    def of(cls, tools: Path, base: list[Path], new: list[Path]) -> "Comparison":
        done = subprocess.run(
            [tools / "opdiff", "--format=csv", "--fail-above=5", *base, "--vs", *new],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        rows = {row["symbol"]: row for row in csv.DictReader(io.StringIO(done.stdout))}
        return cls(rows, done.returncode == 1)

    def has_alarm(self) -> bool:
        return any(CHANGES & {r["verdict"], r["inclusive_verdict"]} for r in self.rows.values())

    def is_slower(self, name: str) -> bool:
        return self.rows[name]["verdict"] == "slower"

    def blames_another(self) -> bool:
        others = (r for name, r in self.rows.items() if r["image"] and name != SLOWED)
        return any(row["verdict"] in CHANGES for row in others)

    def covers(self, percent: float) -> bool:
        return (
            float(self.rows[SLOWED]["own_low"]) <= percent <= float(self.rows[SLOWED]["own_high"])
        )


def record_in_turns(
    tools: Path, folder: Path, commands: dict[str, list[str]], rounds: int
) -> dict[str, list[Path]]:
    """Keeps the recordings that are already in `folder`."""
    runs = {name: [folder / f"{name}-{i}.opcore" for i in range(rounds)] for name in commands}
    for i in range(rounds):
        for name, command in commands.items():
            if not runs[name][i].exists():
                operf = [str(tools / "operf"), "-F", "7001", "-o", str(runs[name][i])]
                subprocess.run([*operf, *command], capture_output=True, check=True)
    return runs


def compare_in_groups(
    tools: Path, base: list[Path], new: list[Path], size: int
) -> list[Comparison]:
    if size == 1:
        return compare_in_pairs(tools, base, new)
    starts = range(0, len(base), size)
    return [Comparison.of(tools, base[i : i + size], new[i : i + size]) for i in starts]


def compare_in_pairs(tools: Path, base: list[Path], new: list[Path]) -> list[Comparison]:
    """Neighbours first, and then runs that lie further apart, until there are `PAIRS`."""
    count = len(base)
    pairs = ((i % count, (i + i // count) % count) for i in range(min(PAIRS, count * count)))
    return [Comparison.of(tools, [base[i]], [new[j]]) for i, j in pairs]


def tell(what: str, found: list[Comparison], holds: Callable[[Comparison], bool]) -> None:
    print(f"    {what}: {sum(map(holds, found))} of {len(found)}")


def measure(tools: Path, runs: dict[str, list[Path]]) -> None:
    neighbours = zip(runs["base"], runs["same"], strict=True)
    totals = [Comparison.of(tools, [base], [same]).rows[WHOLE] for base, same in neighbours]
    costs = [float(row[side]) for row in totals for side in ("base", "new")]
    samples = statistics.median(int(row["base_samples"]) for row in totals)
    noise = statistics.stdev(costs) / statistics.mean(costs)
    print(f"  {samples:.0f} samples a run; the cost of a run varies by {noise:.1%}")
    for size in (5, 1):
        print(f"  {size} a side, unchanged")
        found = compare_in_groups(tools, runs["base"], runs["same"], size)
        tell("any verdict of slower or faster", found, Comparison.has_alarm)
        tell("--fail-above 5 fails", found, lambda each: each.fails_gate)
        if "doubled" in runs:
            print(f"  {size} a side, with twice the work")
            found = compare_in_groups(tools, runs["base"], runs["doubled"], size)
            tell("the program is found slower", found, lambda each: each.is_slower(WHOLE))
            tell("--fail-above 5 fails", found, lambda each: each.fails_gate)
        if "beta_doubled" in runs:
            print(f"  {size} a side, with beta doubled")
            found = compare_in_groups(tools, runs["base"], runs["beta_doubled"], size)
            tell("beta is found slower", found, lambda each: each.is_slower(SLOWED))
        if "slower" not in runs:
            continue
        print(f"  {size} a side, with beta 20% slower")
        found = compare_in_groups(tools, runs["base"], runs["slower"], size)
        tell("beta is found slower", found, lambda each: each.is_slower(SLOWED))
        tell("its interval holds 20%", found, lambda each: each.covers(20))
        tell("another function is blamed", found, Comparison.blames_another)
        tell("--fail-above 5 fails", found, lambda each: each.fails_gate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder that has operf and opdiff")
    parser.add_argument("--comparisons", type=int, default=20, help="of five runs a side")
    parser.add_argument("--keep", type=Path, help="a folder to keep and reuse the recordings in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        flat = str(folder / "flat")
        python = [sys.executable, str(WORKLOADS / "interpreter.py"), "4"]
        programs = {
            "flat.cpp": {
                "base": [flat],
                "same": [flat],
                "slower": [flat, "50", "36", "20"],
                "beta_doubled": [flat, "50", "60", "20"],
            },
            "interpreter.py": {
                "base": python,
                "same": python,
                "doubled": ["sh", "-c", '"$@"; "$@"', "sh", *python],
            },
        }
        for name in programs:
            (folder / name).mkdir(parents=True, exist_ok=True)
        subprocess.run(["g++", "-O2", "-g", "-o", flat, WORKLOADS / "flat.cpp"], check=True)
        for name, commands in programs.items():
            rounds = 5 * arguments.comparisons
            runs = record_in_turns(arguments.tools, folder / name, commands, rounds)
            print(f"{name}, at a load of {os.getloadavg()[1]:.1f} on {os.cpu_count()} CPUs")
            measure(arguments.tools, runs)


if __name__ == "__main__":
    main()
