"""Real programs under operf, as a user without privileges. docs/field-test.md has the method."""

import hashlib
import re
import shutil
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest
from conftest import build, shell_of, tools  # noqa: F401

# conftest must come first, to have the assertions of the others explained.
# isort: split
from address_stacks import CUT, is_complete, perf_stacks, recorded_stacks
from call_audit import FALSE, PROVEN, UNDECIDED, audit, describe, instructions_up_to, pairs_with
from programs import PROGRAMS
from source_audit import JUDGES, source_stacks
from support import BUILD, IS_ROOT, PARANOID, UNSAMPLED, Shell, need, need_x86_64, stolen_time

PAIRS = ("Proven", "Undecided", "False")
COLUMNS = ("Output", "Heap", "Weight", "Unwrapped", "Stacks", "Complete", "perf", *PAIRS, "Source")
# /proc rounds user and kernel time down to 10 ms each.
ROUNDING = 20_000_000
KEPT = BUILD / "field"


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


@pytest.fixture(scope="module")
def table(request):
    """The cells of each program's row, which are printed after the last test."""
    rows = defaultdict(dict)
    yield rows
    lines = [("Program", *COLUMNS), ("---", "---", *["--:"] * (len(COLUMNS) - 1))]
    lines += [(title, *(row.get(name, "") for name in COLUMNS)) for title, row in rows.items()]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n\n{text}")


class Trial:
    """One program with its input, in a folder of its own."""

    def __init__(self, name, shell, compile_workload, row):
        self.name = name
        self.sh = shell
        # Go and the build folder may be where `nobody` cannot reach them.
        self.reader = Shell(shell.folder, shell.tools)
        self.row = row
        self.recording = KEPT / f"{name}.opcore"
        self.run = PROGRAMS[name].prepare(shell, compile_workload)

    def outcome(self, *profiler):
        folder = self.sh.folder
        with open(folder / "output", "wb") as output:
            words = (*profiler, *self.run.command)
            process = self.sh.start(*words, stdout=output, env={"HOME": str(folder)})
        answers = self.run.client()
        errors = process.communicate(timeout=120)[1]
        written = self.steady((folder / "output").read_bytes().decode("latin-1")) + answers
        for product in sorted(folder.glob(self.run.products)) if self.run.products else ():
            written += product.read_bytes().decode("latin-1")
            product.unlink()
        digest = hashlib.sha256(written.encode()).hexdigest()
        return Outcome(process.returncode, digest, self.steady(errors))

    def steady(self, text):
        return re.sub(self.run.varying, "", text) if self.run.varying else text

    def record(self, *words):
        """The outcome under operf, and the time that the hypervisor took meanwhile."""
        before = stolen_time()
        return self.outcome("operf", *words), stolen_time() - before


@pytest.fixture(scope="module", params=PROGRAMS)
def trial(request, tools, build, table):  # noqa: F811
    if PARANOID > 2:
        pytest.skip(f"kernel.perf_event_paranoid is {PARANOID}")
    name = request.param
    with shell_of("nobody" if IS_ROOT else None, tools) as shell:
        trial = Trial(name, shell, build, table[PROGRAMS[name].title])
        trial.recorded, trial.stolen = trial.record()
        KEPT.mkdir(exist_ok=True)
        shutil.copy(shell.folder / "oprofile_data/samples/current.opcore", trial.recording)
        yield trial


@pytest.fixture(scope="module")
def stacks(trial):
    need_x86_64()
    stacks = recorded_stacks(trial.reader, "--input", trial.recording)
    trial.row["Stacks"] = str(stacks.total())
    assert stacks.total() >= 100
    return stacks


def complete_share(stacks):
    return sum(count for stack, count in stacks.items() if is_complete(stack)) / stacks.total()


def describe_cuts(stacks, most=12):
    """The functions that most cut stacks end in, each with its commonest stack."""
    groups = defaultdict(Counter)
    for stack, count in stacks.items():
        if not is_complete(stack):
            frames = tuple(frame for frame in stack if frame.image != CUT)
            why = f"reason {stack[0].address}" if frames != stack else "NOT MARKED"
            outermost = frames and (frames[0].image, frames[0].name or frames[0].address >> 12)
            groups[why, outermost][frames] += count
    lines = []
    for (why, _), group in sorted(groups.items(), key=lambda each: -each[1].total())[:most]:
        frames = group.most_common(1)[0][0]
        lines.append(f"{group.total():6}  {why}: {' -> '.join(map(str, frames[:4]))}")
        lines += [f"{'':10}{each}" for frame in frames[:1] for each in instructions_up_to(frame)]
    return "\n".join(lines)


def test_output(trial):
    plain, recorded = trial.outcome(), trial.recorded
    assert plain.status == trial.run.status, plain.errors
    # operf adds lines of its own to the standard error.
    is_same = recorded[:2] == plain[:2] and plain.errors in recorded.errors
    trial.row["Output"] = "same" if is_same else "differs"
    assert is_same, (plain, recorded)


def test_output_under_the_heap_hook(trial):
    recorded, _ = trial.record("--heap")
    if "--heap cannot see" in recorded.errors:
        trial.row["Heap"] = "refused"
        assert trial.name in ("musl", "esbuild")
        return
    plain = trial.outcome()
    is_same = recorded[:2] == plain[:2] and plain.errors in recorded.errors
    trial.row["Heap"] = "same" if is_same else "differs"
    assert is_same, (plain, recorded)
    assert "lost" not in recorded.errors and "did not load" not in recorded.errors
    assert set(trial.reader.weights("event")) >= {"alloc_space", "peak_space"}
    assert float(trial.reader.stats()["complete_stacks_percent"]) >= 95


def check_weight(trial, column, used, allowance, *flags):
    weights = trial.reader.weights("symbol", *flags)
    trial.row[column] = f"{weights.total() / used:.1%}"
    print(f"CPU time: {used} ns; allowed above 103%: {allowance} ns")
    print({name: weight for name, weight in weights.items() if name in UNSAMPLED})
    total = weights.total()
    assert 0.97 * used <= total <= 1.03 * used + allowance


def test_weight_against_wait4(trial, build):  # noqa: F811
    _, stolen = trial.record("-e", "cpu-clock", build("waited.c"), "used")
    used = int((trial.sh.folder / "used").read_text())
    check_weight(trial, "Weight", used, stolen, "--where=comm!=waited")


def test_weight_without_a_wrapper(trial):
    """operf accounts for its own child in another way than for that child's children."""
    stats = trial.reader.stats("--input", trial.recording)
    if "weight of cpu-clock" not in stats:
        pytest.skip("the default event's weight is not a time here")
    used = int(stats.get("user_time_ns", 0)) + int(stats.get("kernel_time_ns", 0))
    check_weight(trial, "Unwrapped", used, trial.stolen + ROUNDING, "--input", trial.recording)


def test_complete(trial, stacks):
    share = complete_share(stacks)
    trial.row["Complete"] = f"{share:.1%}"
    print(describe_cuts(stacks))
    assert share >= PROGRAMS[trial.name].complete


def test_callers(trial, stacks):
    findings = audit(stacks)
    for verdict in (PROVEN, UNDECIDED, FALSE):
        trial.row[verdict.capitalize()] = str(len(pairs_with(verdict, findings)))
    for found, pairs in sorted(findings.items()):
        print(f"{len(pairs):6} pairs {found.verdict}: {found.reason}")
    print(describe(findings, FALSE))
    false = len(pairs_with(FALSE, findings))
    assert false == 0
    assert pairs_with(PROVEN, findings), "the audit had nothing to judge"


def test_source_frames(trial):
    if not (language := PROGRAMS[trial.name].language):
        pytest.skip("it has no runtime")
    stacks = source_stacks(trial.reader, "--input", trial.recording)
    verdicts = JUDGES[language](stacks)
    false = [each for each, holds in verdicts.items() if not holds]
    trial.row["Source"] = f"{len(verdicts) - len(false)} of {len(verdicts)}"
    assert len(verdicts) >= 30 and not false, false[:10]
    leaves = trial.reader.counts("symbol", "--input", trial.recording)
    assert leaves["[anon]"] + leaves["_PyEval_EvalFrameDefault"] < 0.01 * leaves.total()


def test_perf(trial):
    need_x86_64()
    # A kernel may refuse a user any event that would have the kernel's frames.
    flags = ("--quiet", "--no-buildid-cache", "-e", "cpu-clock:u", "--user-callchains", "-F", 499)
    outcome = trial.outcome(need("perf"), "record", *flags, "--call-graph", "dwarf", "--")
    assert outcome.status == trial.run.status, outcome.errors
    stacks = perf_stacks(trial.sh)
    assert stacks.total() >= 50
    trial.row["perf"] = f"{complete_share(stacks):.1%}"
    print(describe_cuts(stacks))
