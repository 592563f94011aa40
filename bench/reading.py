"""Times opcore's reports beside their peers', in alternation."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import answers
from measure import INTERPRETER, Recordings, Run, print_row, print_titles, run, spread

Check = Callable[[str, str], None]


def perfs() -> dict[str, str]:
    """The command of each perf, by its version. Debian 13's runs with its own libraries."""
    commands = ["perf"]
    root = Path(os.environ.get("OPCORE_DEBIAN_13", "/nonexistent"))
    if (root / "usr/bin/perf").exists():
        loader = next(root.glob("usr/lib/*-linux-gnu/ld-linux*"))
        commands.append(f"{loader} --library-path {loader.parent} {root}/usr/bin/perf")
    return {run(f"{each} --version").output.split()[2]: each for each in commands}


def fastest_peer(theirs: str) -> tuple[str, str]:
    """The name and command line of the fastest version that can do the work."""
    program, verb, rest = theirs.split(maxsplit=2)
    if program != "perf":
        return f"`{program} {verb}`", theirs
    times = {}
    for version, perf in perfs().items():
        line = f"{perf} {verb} {rest}"
        if subprocess.run(line.split(), capture_output=True, check=False).returncode != 0:
            print(f"perf {version} fails at `perf {verb} {rest}`", file=sys.stderr)
            continue
        name = f"`perf {verb}` {'.'.join(version.split('.')[:2])}"
        times[name, line] = min(run(line).seconds for _ in range(2))
    return min(times, key=lambda each: times[each])


def compare(work: str, ours: str, peer: tuple[str, str], check: Check, rounds: int) -> None:
    """Quick commands get more rounds, since noise weighs more on them."""
    name, theirs = peer
    pairs: list[tuple[Run, Run]] = [(run(ours), run(theirs))]
    check(pairs[0][0].output, pairs[0][1].output)
    more = 3 * rounds if pairs[0][1].seconds < 2 else rounds
    pairs += [(run(ours), run(theirs)) for _ in range(more - 1)]
    print_row(
        work,
        name,
        f"{statistics.median(a.seconds for a, _ in pairs):.3f}",
        spread([b.seconds / a.seconds for a, b in pairs]),
        f"{statistics.median(b.cpu_seconds / a.cpu_seconds for a, b in pairs):.3g}",
        f"{statistics.median(a.megabytes / b.megabytes for a, b in pairs):.2f}",
    )


def rotated_files(count: int) -> str:
    """Copies of the files of one real run, each with 5,000 samples of CPython's native stacks."""
    run(f"operf -F 5000 --rotate 1s --no-runtimes --session-dir run {INTERPRETER} 80")
    made = sorted(Path("run/samples").glob("*.opcore"))
    Path("rotated").mkdir()
    for i in range(count):
        shutil.copy(made[i % len(made)], f"rotated/{i}.opcore")
    return "rotated"


def reading(made: Recordings, rounds: int) -> None:
    def row(work: str, ours: str, theirs: str, check: Check) -> None:
        compare(work, ours, fastest_peer(theirs), check, rounds)

    report = "perf report --stdio -n"
    flat = f"{report} -g none --no-children --no-inline -i"
    samply = "samply import --save-only -o samply.json"
    function = "_PyEval_EvalFrameDefault"
    wide, python, python_flat = made.wide, made.python, made.python_flat
    print_titles("Work", "Against", "Seconds", "Times faster", "Times less CPU", "Share of memory")
    for work, ours, theirs in (
        ("`opreport -l`, wide", wide, wide),
        ("the same in large rounds", made.wide_in_large_rounds, made.wide_in_large_rounds),
        ("the same in opcore's format", made.wide_converted, wide),
    ):
        row(work, f"opreport -l --input {ours}", f"{flat} {theirs}", answers.same_functions)
    for name, data in (("wide", wide), ("python", python)):
        ours, theirs = f"opreport -c --input {data}", f"{samply} {data}"
        row(f"`opreport -c`, {name}", ours, theirs, answers.same_as_samply)
    row(
        "the same with `--inline`",
        f"opreport -c --inline --input {python}",
        f"{report} -g caller -i {python}",
        answers.same_libraries,
    )
    row(
        "`opreport --tree --no-inline`, wide",
        f"opreport --tree --no-inline --input {wide}",
        f"{samply} {wide}",
        answers.same_total_as_samply,
    )
    row(
        "`opreport --group-by=file,line`",
        f"opreport --group-by=file,line --input {python_flat}",
        f"{report} -s srcline -i {python_flat}",
        answers.same_lines,
    )
    row(
        "`opannotate -a`",
        f"opannotate -a -i {function} --input {python_flat}",
        f"perf annotate --stdio -n -i {python_flat} {function}",
        answers.same_instructions,
    )
    row(
        "`operf /bin/true`",
        "operf -o true.opcore /bin/true",
        "perf record -N -o true.data /bin/true",
        lambda *_: None,
    )
    many = f"opreport -l --input {rotated_files(1000)}"
    alone = ("itself on one core", f"taskset -c {min(os.sched_getaffinity(0))} {many}")
    compare("`opreport -l`, 1,000 rotated files", many, alone, answers.same_text, rounds)
