"""What the stacks of Python, Java and node cost the program, beside py-spy."""

import shutil

from measure import WORKLOADS, Command, Recordings, paired_slowdown, print_row, print_titles, run

RATE = "971"


def runtimes(_: Recordings, rounds: int) -> None:
    run(["javac", "-d", ".", WORKLOADS / "Timed.java"])
    python: Command = ["/usr/bin/python3", WORKLOADS / "timed.py"]
    operf: Command = ["operf", "-o", "cost.opcore"]
    spy: Command = [
        "py-spy",
        "record",
        "--native",
        "-r",
        RATE,
        "-f",
        "raw",
        "-o",
        "spy.txt",
        "--",
    ]
    print_titles("Program", "Profiler", "Slowdown in %")
    for title, command, profilers in (
        ("Python, 5 frames", [*python, "0"], (operf, [*operf, "--no-runtimes"], spy)),
        ("Python, 55 frames", [*python, "50"], (operf,)),
        ("Java", ["java", "Timed"], (operf, [*operf, "--no-runtimes"])),
    ):
        for profiler in profilers:
            if profiler is spy and not shutil.which("py-spy"):
                print_row(title, "py-spy is not installed", "")
                continue
            result = paired_slowdown(
                profiler, command, *((2, 4) if profiler is spy else (2 * rounds,))
            )
            name = (
                "py-spy --native"
                if profiler is spy
                else " ".join(map(str, ["operf", *profiler[3:]]))
            )
            print_row(title, f"`{name}`", result)
