"""Times opcore's reports beside their peers', in alternation."""

import statistics
from collections.abc import Callable

import answers
from measure import Recordings, print_row, print_titles, run, spread


def compare(
    work: str, ours: str, theirs: str, check: Callable[[str, str], None], rounds: int
) -> None:
    """Quick commands get more rounds, since noise weighs more on them."""
    pairs = [(run(ours), run(theirs))]
    check(pairs[0][0].output, pairs[0][1].output)
    more = 3 * rounds if pairs[0][1].seconds < 2 else rounds
    pairs += [(run(ours), run(theirs)) for _ in range(more - 1)]
    print_row(
        work,
        f"{statistics.median(a.seconds for a, _ in pairs):.3f}",
        spread([b.seconds / a.seconds for a, b in pairs]),
        spread([b.cpu_seconds / a.cpu_seconds for a, b in pairs]),
        spread([a.megabytes / b.megabytes for a, b in pairs]),
    )


def reading(made: Recordings, rounds: int) -> None:
    report = "perf report --stdio -n"
    flat = f"{report} -g none --no-children --no-inline -i {made.wide}"
    samply = "samply import --save-only -o samply.json"
    function = "_PyEval_EvalFrameDefault"
    rows = [
        ("`opreport -l`, wide", f"opreport -l --input {made.wide}", flat, answers.same_functions),
        (
            "the same in opcore's format",
            f"opreport -l --input {made.wide_converted}",
            flat,
            answers.same_functions,
        ),
        (
            "`opreport -c`, wide",
            f"opreport -c --input {made.wide}",
            f"{samply} {made.wide}",
            answers.same_as_samply,
        ),
        (
            "`opreport -c`, python",
            f"opreport -c --input {made.python}",
            f"{samply} {made.python}",
            answers.same_as_samply,
        ),
        (
            "the same with `--inline`",
            f"opreport -c --inline --input {made.python}",
            f"{report} -g caller -i {made.python}",
            answers.same_libraries,
        ),
        (
            "`opreport --group-by=file,line`",
            f"opreport --group-by=file,line --input {made.python_flat}",
            f"{report} -s srcline -i {made.python_flat}",
            answers.same_lines,
        ),
        (
            "`opannotate -a`",
            f"opannotate -a -i {function} --input {made.python_flat}",
            f"perf annotate --stdio -n -i {made.python_flat} {function}",
            answers.same_instructions,
        ),
        (
            "`operf /bin/true`",
            "operf -o true.opcore /bin/true",
            "perf record -N -o true.data /bin/true",
            lambda *_: None,
        ),
    ]
    print_titles("Work", "Seconds", "Times faster", "Times less CPU", "Share of the memory")
    for work, ours, theirs, check in rows:
        compare(work, ours, theirs, check, rounds)
