"""What the stacks of Python and Java cost the program, beside py-spy."""

import shutil

from measure import WORKLOADS, Command, Recordings, paired_slowdown, print_row, print_titles, run

OPERF = "operf -o cost.opcore"
SPY = "py-spy record --native -r 971 -f raw -o spy.txt --"


def runtimes(_: Recordings, rounds: int) -> None:
    def measure(title: str, command: Command, flags: str = "") -> None:
        result = paired_slowdown([*OPERF.split(), *flags.split()], command, 2 * rounds)
        print_row(title, f"`{f'operf {flags}'.strip()}`", result)

    run(["javac", "-d", ".", WORKLOADS / "Timed.java"])
    python: Command = ["/usr/bin/python3", WORKLOADS / "timed.py"]
    print_titles("Program", "Profiler", "Slowdown in %")
    measure("Python, 5 frames deep", [*python, "0"])
    measure("", [*python, "0"], "--no-runtimes")
    if shutil.which("py-spy"):
        print_row("", "`py-spy --native`", paired_slowdown([*SPY.split()], [*python, "0"], 2, 4))
    else:
        print_row("", "py-spy is not installed", "")
    measure("Python, 55 frames deep", [*python, "50"])
    measure("Java", ["java", "Timed"])
    measure("", ["java", "Timed"], "--no-runtimes")
