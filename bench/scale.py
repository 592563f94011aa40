"""How time and memory grow with samples and with debug information, and a recorder's limit."""

import statistics
import struct
import sys
from pathlib import Path

from measure import Recordings, print_row, print_titles, run, spread, statistics_of


def measure(work: str, command: str, rounds: int) -> str:
    runs = [run(command) for _ in range(rounds)]
    megabytes = statistics.median(each.megabytes for each in runs)
    print_row(work, spread([each.seconds for each in runs]), f"{megabytes:.0f}")
    return runs[0].output


def repeat_samples(source: str, times: int, target: str) -> None:
    """The stacks stay the same. docs/file-format.md has the layout."""
    data = Path(source).read_bytes()
    with open(target, "wb") as out:
        out.write(data[:12])
        at = 12
        while at < len(data):
            kind, size = struct.unpack_from("<4sI", data, at)
            out.write(data[at : at + 16 + size] * (times if kind == b"SMPL" else 1))
            at += 16 + size


def many_samples(made: Recordings, rounds: int) -> None:
    once = int(statistics_of(made.wide_converted)["samples"])
    for wanted in (10**7, 10**8):
        times = -(-wanted // once)
        repeat_samples(made.wide_converted, times, "many.opcore")
        for flag in ("-l", "-c"):
            work = f"`opreport {flag}`, {once * times / 1e6:.0f} million samples"
            report = measure(work, f"opreport {flag} --input many.opcore", rounds)
            if (
                sum(int(line.split()[0]) for line in report.splitlines() if line[0].isdigit())
                != once * times
            ):
                sys.exit("the report does not have all samples")


def large_binary(rounds: int) -> None:
    """One unit is linked many times over. Each copy runs, so lines need all of them."""
    members = "".join(f"int m{i};" for i in range(100))
    types = "".join(f"static struct s{i} {{{members}}} *v{i};\n" for i in range(2500))
    loop = "for (volatile int i = 0; i < 5000000; i++) {}"
    Path("unit.c").write_text(
        f"{types}__attribute__((constructor)) static void spin(void) {{{loop}}}"
    )
    Path("main.c").write_text("int main(void) { return 0; }")
    run("gcc -g -c unit.c")
    for wanted in (31e6, 310e6):
        run("gcc -o large main.c unit.o")
        copies = int(wanted / Path("large").stat().st_size) + 2
        run("gcc -o large main.c" + " unit.o" * copies)
        run("perf record -N -e cpu-clock:u -F 5000 -o large.data ./large")
        size = f"{Path('large').stat().st_size / 1e6:.0f} MB of DWARF"
        for flag, answer in (
            ("-l", " spin"),
            ("--group-by=file,line", "unit.c"),
            ("-l --inline", " spin"),
        ):
            if answer not in measure(
                f"`opreport {flag}`, {size}", f"opreport {flag} --input large.data", rounds
            ):
                sys.exit(f"opreport {flag} does not name{answer}")


def scale(made: Recordings, rounds: int) -> None:
    print_titles("Work", "Seconds", "Peak MB")
    many_samples(made, rounds)
    large_binary(rounds)


def replay(made: Recordings, _: int) -> None:
    print_titles("CPUs", "Samples", "Most a second without shedding")
    for cpus in (13, 128):
        for kind, data in (
            ("CPython's, with stack copies", made.python),
            ("`wide.cpp`'s, with chains", made.wide),
        ):
            print_row(str(cpus), kind, f"{int(run(f'opcore_replay {data} {cpus}').output):,}")
