"""Replays the command lines that real OProfile ran, on its own recordings."""

import csv
import re
import shutil
from collections import Counter

import pytest
from oprofile_corruptions import CORRUPTIONS
from oprofile_pins import PINNED
from oprofile_rules import agree, compare
from snapshot_inputs import unpack_oprofile
from support import REFERENCE, Shell, reference

TABLE = REFERENCE / "oprofile/cases.tsv"
CASES = (
    list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
    if TABLE.exists()
    else []
)

# Where OProfile fails or prints nothing useful: the fault, and what opcore must print instead.
ANSWERED = {
    "error-two-axes": (
        "fault 11",
        r"thread ID of 26095[\s\S]*\n995 +\S+ +673 +\S+ +30 +\S+ +0 .* heavy\n",
    ),
    "error-two-sessions": ("fault 11", r"\n1562 +\S+ +heavy\n"),
    "error-image-path-in-archive": ("fault 10", r"\n154 .* side_work\n"),
    "symbols-include-mangled": (
        "fault 9",
        r"\n157 .* light\n60 .*area\(int, .*\n38 .*area\(double, .*\n$",
    ),
    "symbols-jit-archived": ("fault 18", r"\n1870 .* jit_hot\n623 .* jit_cold\n"),
    "annotate-assembly-stripped": ("fault 17", r"total: +120 [\s\S]*\n +\d+ +\S+ : +[0-9a-f]+:\t"),
    "error-unknown-option": ("wording of errors", r"^opreport: .*--frobnicate\n$"),
}


def expected(case):
    return (REFERENCE / f"oprofile/expected/{case['name']}.out").read_text()


@pytest.fixture(scope="module")
def replay(tools, tmp_path_factory):
    root = tmp_path_factory.mktemp("oprofile").resolve()
    unpack_oprofile(root)

    def run(command):
        shutil.rmtree(root / "out", ignore_errors=True)
        (root / "out").mkdir()
        done = Shell(root, tools).run(
            "bash", "-o", "pipefail", "-c", command, status=None, env={"LC_ALL": "C"}
        )
        return done.returncode, done.stdout.replace(str(root), "@ROOT@"), done.stderr

    return run


@pytest.fixture(scope="module")
def tally(request):
    outcomes, rules = Counter(), Counter()
    yield outcomes, rules
    request.config.replay_tally = [f"{n:4} {name}" for name, n in outcomes.most_common()]
    request.config.replay_tally += [f"     {n:4} {name}" for name, n in rules.most_common()]


@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case["name"])
def test_case(replay, tally, case):
    outcomes, rules = tally
    status, ours, errors = replay(case["command"])
    if case["name"] in ANSWERED:
        reason, pattern = ANSWERED[case["name"]]
        assert re.search(pattern, ours), errors
        assert status == (case["name"] == "error-unknown-option")
        outcomes["different, for a named reason"] += 1
        rules[reason] += 1
        return
    assert status == int(case["status"]), errors
    if status != 0:
        assert ours == "" and re.search(r"^op\w+: error: .+\n  .+", errors, re.M)
        outcomes["byte-identical: fails, with a cause and a remedy"] += 1
        return
    theirs, pinned = expected(case), PINNED.get(case["name"], [])
    compare(theirs, ours, case["command"], pinned)
    for rule in pinned:
        others = [other for other in pinned if other is not rule]
        assert not agree(theirs, ours, case["command"], others), f"'{rule.reason}' is not needed"
    outcomes["different, for a named reason" if pinned else "byte-identical"] += 1
    rules.update(rule.reason for rule in pinned)


def test_only_cases_that_are_compared_have_rules():
    reference("oprofile")
    compared = {case["name"] for case in CASES if case["status"] == "0"} - set(ANSWERED)
    assert set(PINNED) <= compared


@pytest.fixture(scope="module")
def accepted(replay):
    """For each case that has rules: OProfile's output, opcore's, and the command."""
    return {
        case["name"]: (expected(case), replay(case["command"])[1], case["command"])
        for case in CASES
        if case["name"] in PINNED
    }


@pytest.mark.parametrize("corrupt", CORRUPTIONS, ids=lambda corrupt: corrupt.__name__)
@pytest.mark.parametrize("side", ["OProfile's", "opcore's"])
def test_no_case_accepts_a_corrupt_output(accepted, side, corrupt):
    verdicts = {}
    for name, (theirs, ours, command) in accepted.items():
        pair = (corrupt(theirs), ours) if side == "OProfile's" else (theirs, corrupt(ours))
        if pair != (theirs, ours):
            verdicts[name] = agree(*pair, command, PINNED[name])
    assert verdicts, "it corrupts nothing"
    assert not [name for name, agrees in verdicts.items() if agrees]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("opreport -l archive:archives/stale", "last modified time"),
        ("opreport -l archive:archives/moved", "libmix.so without a name: the file is missing"),
        ("opreport --session-dir=raw/apps -R archives/apps", "lost 94 samples"),
        ("opreport archive:archives/apps", "lost 94 samples"),
        ("opreport --tree archive:archives/callgraph", "arcs, not whole stacks"),
        ("opreport -l archive:archives/kernel", "does not store kernel names"),
        ("opreport -l -i hevy archive:archives/plain", "Did you mean 'heavy'?"),
        ("opreport -l sesion:previous archive:archives/plain", "Did you mean 'session'?"),
    ],
)
def test_warnings(replay, command, warning):
    assert warning in replay(command)[2]


@pytest.mark.parametrize("name", ["callgraph", "threads", "events", "jit"])
def test_converting_or_archiving_a_session_keeps_its_report(replay, name):
    report = replay(f"opreport -c archive:archives/{name}")[1]
    converted = f"opimport archives/{name} -o out/p.opcore && opreport -c --input out/p.opcore"
    assert replay(converted)[1] == report != ""
    archived = f"oparchive -o out/a archive:archives/{name} && opreport -c archive:out/a"
    assert replay(archived)[1] == report


@pytest.mark.parametrize(
    ("before", "asked", "same_as"),
    [
        (
            "oparchive -o out/a archive:archives/threads; "
            "oparchive -o out/a archive:archives/plain",
            "archive:out/a",
            "archive:archives/plain",
        ),
        (
            "oparchive -o out/a --input archives/plain --input archives/second",
            "archive:out/a",
            "--input archives/plain --input archives/second",
        ),
        (
            "oparchive -o out/a archive:archives/history session:previous",
            "archive:out/a session:previous",
            "--input archives/history session:previous",
        ),
        (
            "true",
            "--input archives/plain --input archives/callgraph count:750000",
            "archive:archives/callgraph",
        ),
        (
            "mkdir -p out/var/lib; cp -a project/oprofile_data out/var/lib/oprofile",
            "--session-dir out/var/lib/oprofile -R archives/plain -t=5",
            "archive:archives/plain -t 5",
        ),
        (
            "cp -a project/oprofile_data out/s; operf -d out/s true",
            "--session-dir out/s session:previous -R archives/plain",
            "archive:archives/plain",
        ),
    ],
)
def test_sessions_are_neither_mixed_nor_lost(replay, before, asked, same_as):
    assert replay(f"{before}; opreport -l {asked}")[1] == replay(f"opreport -l {same_as}")[1] != ""


def test_a_differential_shows_an_included_function_that_is_new(replay):
    command = "opreport -l -i side_work { archive:archives/plain } { archive:archives/apps }"
    assert re.search(r"\n154 .* \+\+\+ .*side_work\n", replay(command)[1])
