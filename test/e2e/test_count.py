"""ocount and ophelp."""

import csv
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from support import IS_ROOT, PARANOID, need_root, need_x86_64, wait_for

pytestmark = pytest.mark.skipif(
    PARANOID > 2 and not IS_ROOT, reason=f"kernel.perf_event_paranoid is {PARANOID}"
)

PAGES = 2000
STARTUP = 400  # More page faults than starting and ending a few small processes takes.
FAULTS = ("-b", "-e", "page-faults")


@pytest.fixture
def user(anyone):
    anyone.need_perf_events()
    return anyone


def rows(text):
    return [row for row in csv.reader(text.splitlines()) if row]


def assert_faults(count, expected):
    assert expected <= int(count) < expected + STARTUP


def offered(shell, *flags):
    return re.findall(r"^(\S+): \(counter: all\)$", shell.run("ophelp", *flags).stdout, re.M)


def start_counting(shell, *flags):
    process = shell.start("ocount", *flags, stdout=subprocess.PIPE)
    assert any("Counting for" in line for line in process.stderr)
    return process


def count_on_cue(shell, build, flags_for):
    """The two threads' ids, and the rows. The target is not reaped, and still ocount ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    target = shell.start(build("faults_on_cue.c"), PAGES, **pipes)
    ids = target.stdout.readline().split()
    counter = start_counting(shell, *FAULTS, *flags_for(*ids))
    print(file=target.stdin, flush=True)
    text = counter.communicate(timeout=60)[0]
    assert counter.returncode == 0
    return ids, rows(text)


def test_a_command_is_counted_with_its_threads_and_children(user, build):
    done = user.run("ocount", *FAULTS, build("faults_on_cue.c"), PAGES)
    name, count, percent = rows(done.stdout)[-1]
    assert (name, percent) == ("page-faults", "100.00")
    assert_faults(count, 7 * PAGES)
    is_limited = PARANOID > 1 and (bool(user.user) or not IS_ROOT)
    assert ("user code only" in done.stderr) == is_limited


def test_the_table_has_oprofiles_layout(sh, build):
    program = build("faults.c")
    assert re.fullmatch(
        r"\nEvents were actively counted for (\d+ nanoseconds|\d+\.\d seconds)\.\n"
        rf"Event counts \(actual\) for {re.escape(str(program))}:\n"
        r"\tEvent {21}Count {20}% time counted\n"
        r"\tpage-faults:0x0:0:1 {7}2,\d\d\d {20}100\.00\n",
        sh.run("ocount", "-e", "page-faults:0:0:1", program, PAGES).stdout,
    )


def test_kernel_and_user_counts_add_up(sh, build):
    need_root()
    events = "faults:u,faults:0:1:0,faults"
    found = rows(sh.run("ocount", "-b", "-e", events, build("faults.c"), PAGES).stdout)
    user, kernel, both = (int(row[1]) for row in found)
    assert kernel < PAGES <= user and user + kernel == both


def test_the_default_and_cycles_work_with_or_without_counters(user):
    default = user.run("ocount", "-b", "true")
    cycles = user.run("ocount", "-b", "-e", "CPU_CLK_UNHALTED", "true")
    first = [rows(done.stdout)[0] for done in (default, cycles)]
    assert all(int(row[1]) > 0 for row in first)
    if "cycles" in offered(user):
        assert [row[0] for row in first] == ["cycles", "CPU_CLK_UNHALTED"]
    else:
        assert [row[0] for row in first] == ["task-clock", "cpu-clock"]
        assert "no hardware counters" in default.stderr and "stands in" in cycles.stderr


def test_a_process_is_counted_once_however_it_is_named(user, build):
    _, [row] = count_on_cue(user, build, lambda first, second: ["-p", f"{first},{second}"])
    assert_faults(row[1], 7 * PAGES)


def test_separate_threads_include_what_each_starts(user, build):
    ids, found = count_on_cue(user, build, lambda first, _: ["-t", "-p", first])
    counts = {row[0]: row[2] for row in found}
    assert set(counts) == set(ids)
    assert_faults(counts[ids[0]], 5 * PAGES)
    assert_faults(counts[ids[1]], 2 * PAGES)


@pytest.mark.parametrize("which", [0, 1])
def test_a_listed_thread_is_counted_alone(sh, build, which):
    _, [row] = count_on_cue(sh, build, lambda *ids: ["-r", ids[which]])
    assert_faults(row[1], (which + 1) * PAGES)


def test_intervals_add_up_to_the_whole(sh, build):
    found = rows(sh.run("ocount", *FAULTS, "-i", 5, build("faults.c"), PAGES).stdout)
    assert len(found) >= 4 and {row[0] for row in found[::2]} == {"timestamp"}
    assert_faults(sum(int(row[1]) for row in found[1::2]), PAGES)


def test_the_command_outlives_the_last_interval_which_can_be_read_at_once(sh):
    words = ["-i", "10:3", "-f", "counts", "sh", "-c", "read line; exit 7"]
    process = sh.start("ocount", *words, stdin=subprocess.PIPE)
    assert any("Waiting for the command" in line for line in process.stderr)
    assert (sh.folder / "counts").read_text().count("\nCurrent time (seconds since epoch): ") == 3
    process.communicate("\n", timeout=60)
    assert process.returncode == 7


def test_cpus_are_counted_together_or_apart(sh):
    need_root()
    cpu = min(os.sched_getaffinity(0))
    brief = ["ocount", "-e", "cpu-clock", "-i", "20:1"]
    each = rows(sh.run(*brief, "-bsc").stdout)[1:]
    assert len({row[0] for row in each}) == len(each) == os.cpu_count()
    assert all(int(row[2]) > 0 for row in each)
    assert len(rows(sh.run(*brief, "-bs").stdout)[1:]) == 1
    table = sh.run(*brief, "-c", "-C", f"{cpu}-{cpu},{cpu}").stdout.splitlines()
    assert table[2:4] == [
        f"Event counts (actual) for CPU {cpu}:",
        "\tEvent             CPU       Count                    % time counted",
    ]
    assert [line.split()[:2] for line in table[4:]] == [["cpu-clock", str(cpu)]]


def test_the_command_keeps_its_signals_input_and_status(sh):
    show = ["grep", "-E", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"]
    assert sh.run("ocount", "-f", "counts", *show).stdout == sh.run(*show).stdout
    assert sh.run("ocount", "-f", "counts", "cat", input="text").stdout == "text"
    sh.run("ocount", "sh", "-c", "exit 3", status=3)
    sh.run("ocount", "sh", "-c", "kill -9 $$", status=137)
    before = (sh.folder / "counts").read_text()
    assert "not found" in sh.run("ocount", "-f", "counts", "./absent", status=127).stderr
    assert (sh.folder / "counts").read_text() == before
    assert "cannot write" in sh.run("ocount", "-f", "/dev/full", "true", status=2).stderr


def test_a_signal_ends_the_count_and_reaches_only_our_own_command(sh):
    script = "touch started; exec sleep 600"
    process = sh.start("ocount", *FAULTS, "sh", "-c", script, stdout=subprocess.PIPE)
    wait_for((sh.folder / "started").exists)
    process.terminate()
    assert int(rows(process.communicate(timeout=60)[0])[0][1]) > 0
    assert process.returncode == 128 + signal.SIGTERM

    target = sh.start("sleep", 600)
    process = start_counting(sh, *FAULTS, "-p", target.pid)
    process.send_signal(signal.SIGINT)
    assert rows(process.communicate(timeout=60)[0])[0][0] == "page-faults"
    assert (process.returncode, target.poll()) == (0, None)


def test_a_refusal_names_the_cause_and_the_fix(sh, nobody, build):
    if PARANOID != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    for words, fix in [
        (["-s"], "sysctl kernel.perf_event_paranoid=0"),
        (["-e", "faults:k", "true"], "sysctl kernel.perf_event_paranoid=1"),
        (["-p", sh.start("sleep", 600).pid], "sudo"),
    ]:
        assert fix in nobody.run("ocount", *words, status=1).stderr
    for words in (["ocount", "true"], ["ophelp"]):
        assert "seccomp" in sh.run(build("forbid.c"), *words, status=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ocount", "nothing to count"),
        ("ocount -s true", "only one kind"),
        ("ocount -c true", "only valid with --system-wide"),
        ("ocount -t true", "only valid with --process-list"),
        ("ocount -i 100:0 true", "not an interval"),
        ("ocount -C 3-1", "not a list of CPUs"),
        ("ocount -C 65000", "not online"),
        ("ocount -p 12,x", "not a list of ids"),
        ("ocount -r 99999999", "no thread"),
        ("ocount --brief-fromat true", "Did you mean '--brief-format'?"),
        ("ocount -e CPU_CLK_UNHALTD true", "Did you mean 'CPU_CLK_UNHALTED'?"),
        ("ocount -e page-faults:1000 true", "NAME[:MASK[:KERNEL[:USER]]]"),
        ("ophelp -e", "no event"),
        ("ophelp -r -d", "only one question"),
        ("ophelp -c x86-64/generic -e CPU_CLK_UNHALTED:10", "below the minimum 50000"),
        ("ophelp -c x86-64/generic -e NO_SUCH_EVENT:100000", "NO_SUCH_EVENT"),
    ],
)
def test_misuse_is_explained(sh, line, message):
    done = sh.run(*line.split(), status=1)
    assert message in done.stderr and done.stdout == ""


def test_help_and_version(sh):
    for line in ("ocount --help", "ocount -u", "ophelp --usage"):
        assert "Examples:" in sh.run(*line.split()).stdout
    assert sh.run("ophelp", "-v").stdout.startswith("ophelp: opcore ")


def test_what_ophelp_lists_can_be_counted(user):
    events = ElementTree.fromstring(user.run("ophelp", "-X").stdout).findall("event")
    assert [event.get("event_name") for event in events] == offered(user)
    plain = [e.get("event_name") for e in events if len(e) == 0 and " -s " not in e.get("desc")]
    assert {"cpu-clock", "page-faults", "CPU_CLK_UNHALTED"} <= set(plain)
    assert len(rows(user.run("ocount", "-b", "-e", ",".join(plain), "true").stdout)) == len(plain)
    status = 0 if "instructions" in plain else 1
    user.run("ocount", "-e", "instructions", "true", status=status)
    user.run("ophelp", "-e", "instructions:100000", status=status)


def test_events_are_checked(sh):
    old = ["CPU_CLK_UNHALTED:100000", "DATA_CACHE_MISSES:500:0x1:0:1"]
    done = sh.run("ophelp", "--cpu-type=x86-64/generic", "--check-events", *old)
    assert done.stdout == "0 1 \n" and "ignored" in done.stderr
    assert sh.run("ophelp", "-e", sh.run("ophelp", "-d").stdout.strip()).stdout == "0 \n"
    assert sh.run("ophelp", "-ei", "faults:0:0:1", "cpu-clock:10").stdout == "0 1 \n"
    assert "no effect" in sh.run("ophelp", "--callgraph", 8, "-e", "faults:1").stderr


def test_a_vendors_table_gives_numbers_and_masks(sh):
    need_x86_64()

    def answer(*words, status=0):
        return sh.run("ophelp", "-c", "skl", *words, status=status)

    assert "Skylake" in answer("-r").stdout
    assert answer("L2_RQSTS", "CPU_CLK_UNHALTED").stdout == "36\n60\n"
    assert answer("-E", "L2_RQSTS:5000:miss").stdout == "63\n"
    assert answer("-u", "BACLEARS:5000", "cycles").stdout == "1\n0\n"
    assert "Did you mean 'MISS'?" in answer("-e", "L2_RQSTS:5000:MIS", status=1).stderr
    assert "\t0x3f: (name=MISS) " in answer().stdout
    events = ElementTree.fromstring(answer("-X").stdout)
    assert events.find("event[@event_name='L2_RQSTS']/*/*[@name='MISS']").get("mask") == "63"


def test_operf_says_when_it_ignores_an_old_mask(sh):
    done = sh.record("-e", "TIMER:1000003:0x1:0:1", "true")
    assert "the unit mask 0x1 is not known for this CPU and is ignored" in done.stderr
