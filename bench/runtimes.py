"""What the stacks of Python, Java and node cost the program, beside py-spy."""

import shutil
import statistics

from measure import WORKLOADS, Command, Recordings, paired_slowdown, print_row, print_titles, run

RATE = "971"


def runtimes(_: Recordings, rounds: int) -> None:
    """Each program does a fixed amount of work, and prints how long that took."""
    run(["javac", "-d", ".", WORKLOADS / "Timed.java"])
    python: Command = ["/usr/bin/python3", WORKLOADS / "timed.py"]
    operf: Command = ["operf", "-o", "cost.opcore"]
    spy: Command = ["py-spy", "record", "--native", "-r", RATE, "-f", "raw", "-o", "spy.txt", "--"]
    print_titles("Program", "Profiler", "Slowdown in %")
    for title, command, profilers in (
        ("Python, 5 frames", [*python, "0"], (operf, [*operf, "--no-runtimes"], spy)),
        ("Python, 55 frames", [*python, "50"], (operf,)),
        ("Java", ["java", "Timed"], (operf, [*operf, "--no-runtimes"])),
    ):
        for profiler in profilers:
            if not shutil.which(str(profiler[0])):
                print_row(title, f"{profiler[0]} is not installed", "")
                continue
            pairs = 2 if profiler is spy else 8 * rounds
            ratios = paired_slowdown(profiler, command, pairs)
            error = 2 * 1.25 * statistics.stdev(ratios) / len(ratios) ** 0.5
            name = " ".join(
                str(word) for word in profiler if word == profiler[0] or "--n" in str(word)
            )
            print_row(title, f"`{name}`", f"{statistics.median(ratios):.1f} ± {error:.1f}")
