"""What an output may replace, whose rights write it, and who may read it."""

import base64
import gzip
import os
import re
import shutil
import signal
import stat
import zlib
from pathlib import Path

import pytest
from annotate_support import make_project
from conftest import shell_of
from made_up import chunk, perf_data, sample, varint
from support import ROOT, need, need_root, wait_for

NOBODY = 65534
SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
FORMATS = ["folded", "pprof", "callgrind", "speedscope", "firefox", "svg", "html", "jsonl"]
# Each is followed by the output's name. The profile is `r`, and its binary is `program`.
REPORTS = {
    "opreport": "opreport --input r -o",
    **{name: f"opexport --input r --format={name} -o" for name in FORMATS},
    "opdiff": "opdiff r --vs r2 -o",
    "opgprof": "opgprof --input r program -o",
}
RECORDERS = {"operf": "operf -o {} ./program 1", "opimport": "opimport r -o {}"}
WRITERS = {
    **{name: words + " {}" for name, words in REPORTS.items()},
    **RECORDERS,
    "ocount": "ocount -f {} ./program 1",
}
FOLDER_WRITERS = {
    "session": "operf -d {} ./program 1",
    "rotation": "operf --rotate 1s -o {}/ ./program 1",
    "oparchive": "oparchive --input r -o {}",
    "opannotate": "opannotate --input r -sx -o {}",
    "partition": "opexport --input r --format=jsonl --partition -o {}",
}
IN_A_FOLDER = {
    **{name: words.format("{}/out") for name, words in WRITERS.items()},
    **FOLDER_WRITERS,
}


@pytest.fixture(scope="module")
def project(tools):
    with shell_of(None, tools) as shell:
        make_project(shell)
        shutil.copy(shell.folder / "oprofile_data/samples/current.opcore", shell.folder / "r")
        yield shell.folder


@pytest.fixture
def here(sh, project):
    """A folder with two copies of a recording, and a hard link to its binary."""
    for name in ("r", "r2"):
        shutil.copy(project / "r", sh.folder / name)
    os.link(project / "program", sh.folder / "program")
    return sh.folder


def snapshot(top):
    """Everything about the files in and below a folder that a write could change."""
    return {
        path: (status.st_ino, status.st_mode, status.st_uid, path.is_file() and path.read_bytes())
        for path in top.rglob("*")
        for status in [path.lstat()]
    }


def assert_refused(sh, command, cause, watched=None, **more):
    before = snapshot(watched or sh.folder)
    status = 2 if command.startswith("opdiff") else 1
    told = sh.run(*command.split(), status=status, **more).stderr
    assert re.search(cause, told), told
    assert snapshot(watched or sh.folder) == before


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("tool", [*REPORTS, "opimport"])
def test_no_output_replaces_its_input_by_any_name(sh, here, tool):
    os.link(here / "r", here / "hard")
    (here / "soft").symlink_to("r")
    (here / "up").symlink_to(".")
    for name in ("r", "hard", "soft", "up/r"):
        assert_refused(sh, WRITERS[tool].format(name), f"{name}: is the profile itself, an input")


@pytest.mark.parametrize("tool", WRITERS)
def test_no_output_replaces_a_binary(sh, here, tool):
    shutil.copy(here / "program", here / "program.debug")
    for name in ("program", "program.debug"):
        assert_refused(sh, WRITERS[tool].format(name), f"{name}: is .*a binary")


@pytest.mark.parametrize("tool", WRITERS)
def test_no_output_replaces_a_read_only_file(sh, here, tool):
    (here / "kept").write_bytes((here / "r").read_bytes() if tool in RECORDERS else b"a report")
    (here / "kept").chmod(0o444)
    assert_refused(sh, WRITERS[tool].format("kept"), "kept: is read-only")


@pytest.mark.parametrize("tool", [*REPORTS, "ocount"])
def test_a_report_replaces_a_report_but_no_recording(sh, here, tool):
    (here / "other").write_bytes((here / "r").read_bytes())
    (here / "packed").write_bytes(gzip.compress((here / "r").read_bytes()))
    (here / "perf").write_bytes(perf_data(sample(1, 0x1000)))
    for name in ("other", "packed", "perf"):
        assert_refused(sh, WRITERS[tool].format(name), f"{name}: is a recording")
    (here / "out").write_text("earlier")
    for _ in range(2):
        sh.run(*WRITERS[tool].format("out").split())
    assert (here / "out").read_bytes() != b"earlier"


def test_a_recording_inside_zstd_is_known(sh, here):
    sh.run(need("zstd"), "r2")
    assert_refused(sh, "opreport --input r -o r2.zst", "is a recording")


@pytest.mark.parametrize("tool", RECORDERS)
def test_a_recording_replaces_only_a_recording_or_an_empty_file(sh, here, tool):
    (here / "main.c").write_text("int main;")
    assert_refused(sh, WRITERS[tool].format("main.c"), "main.c: is not a recording")
    (here / "empty").touch()
    for name in ("empty", "r2"):
        before = (here / name).stat().st_ino
        sh.run(*WRITERS[tool].format(name).split())
        assert (here / name).stat().st_ino != before
        assert sh.stats("--input", name)["format"] == "opcore"


def test_inputs_of_other_kinds_are_kept_too(sh, here, project):
    for name in ("stacks", "list", "data.txt"):
        (here / name).write_text("p;a 7\n")
    (here / "script").write_text("#!/bin/sh\n")
    (here / "script").chmod(0o755)
    (here / "perf.data").write_bytes(perf_data(sample(1, 0x1000)))
    (here / "gmon.out").write_bytes((here / "r").read_bytes())
    os.link(project / "src/main.c", here / "main.c")
    for command, cause in {
        "opimport perf.data -o perf.data": "an input",
        "opimport r --where symbol=none -o r": "an input",
        "opexport --input stacks -o stacks": "an input",
        "opreport --input r --kallsyms list -o list": "an input",
        "opreport -l -o r { session:./r } { session:./r2 }": "an input",
        "opexport --input r --format=html -o main.c": "a source file",
        "opgprof --input r program": "gmon.out: is a recording",
        "ocount -f script ./script": "the program to run",
        "ocount -f data.txt sort data.txt": "an input",
        "operf -o r2 opreport --input=./r2": "an input",
    }.items():
        assert_refused(sh, command, cause)
    assert_refused(sh, "ocount -f script script", "the program", env={"PATH": str(here)})
    for command in ("opexport --input - -o stacks", "ocount -f stacks cat"):
        with open(here / "stacks") as given:
            assert_refused(sh, command, "an input", stdin=given)
    with open(here / "r") as given:
        assert_refused(sh, "opreport --input r -o /dev/fd/0", "not open for writing", stdin=given)


@pytest.mark.parametrize("name", ["current", "previous"])
def test_a_session_keeps_a_read_only_or_foreign_file(sh, name):
    for _ in range(2):
        sh.record("true")
    kept = sh.folder / f"oprofile_data/samples/{name}.opcore"
    kept.chmod(0o400)
    assert_refused(sh, "operf touch ran", f"{name}.opcore: is read-only")
    kept.chmod(0o600)
    kept.write_text("notes")
    assert_refused(sh, "operf touch ran", f"{name}.opcore: is not a recording")


@pytest.mark.parametrize(
    ("tool", "pattern"),
    [("oparchive", "program"), ("opannotate", "main.c"), ("partition", "*.jsonl")],
)
def test_the_rules_hold_inside_an_output_folder(sh, here, tool, pattern):
    command = FOLDER_WRITERS[tool].format("out")
    for _ in range(2):
        sh.run(*command.split())
    (written,) = (here / "out").rglob(pattern)
    written.chmod(0o444)
    assert "is read-only" in sh.run(*command.split(), status=1).stderr
    assert mode_of(written) == 0o444
    written.chmod(0o644)
    written.write_bytes((here / "r").read_bytes())
    assert "is a recording" in sh.run(*command.split(), status=1).stderr
    assert written.read_bytes() == (here / "r").read_bytes()


def test_an_archive_spares_the_binaries_that_it_is_made_from(sh, here):
    sh.run("oparchive", "--input", "r", "-o", "out")
    assert_refused(sh, "oparchive --input r2 --root out -o out", "a binary of the profile")


def test_an_archive_of_a_read_only_binary_can_be_made_again(sh):
    shutil.copy(need("dd"), sh.folder / "dd")
    (sh.folder / "dd").chmod(0o555)
    sh.record("./dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000")
    for _ in range(2):
        sh.run("oparchive", "-o", "out")
    assert (sh.folder / f"out{sh.folder}/dd").read_bytes() == (sh.folder / "dd").read_bytes()


@pytest.fixture
def home(here):
    """A folder of the user who calls sudo, with their link to a folder of root's."""
    need_root()
    home, guarded = here / "home", here / "guarded"
    (guarded / "samples").mkdir(parents=True)
    for name in ("current", "previous"):
        shutil.copy(here / "r", guarded / f"samples/{name}.opcore")
    (guarded / "lock").write_text("1\n")
    home.mkdir()
    (home / "link").symlink_to(guarded)
    for path in (home, home / "link"):
        os.lchown(path, NOBODY, NOBODY)
    (here / "roots").symlink_to("home/link")
    return home


@pytest.mark.parametrize("tool", IN_A_FOLDER)
def test_a_users_link_never_steers_roots_write(sh, home, tool):
    for path in ("home/link", "roots", "home/link/samples/.."):
        command = IN_A_FOLDER[tool].format(path)
        assert_refused(sh, command, "link .*home/link belongs to another user")
        assert_refused(sh, command, "link .*home/link belongs to the user who called", env=SUDO)
        assert_refused(sh, command, "belongs to another user", env={"SUDO_UID": "4242"})


@pytest.mark.parametrize("action", ["--start", "--reset", "--save=kept"])
def test_a_users_link_never_steers_opcontrol(sh, home, action):
    command = f"opcontrol --session-dir {home}/link {action}"
    for env in ({}, SUDO):
        env = env | {"HOME": str(sh.folder)}
        assert_refused(sh, command, "symbolic link", sh.folder / "guarded", env=env)


def test_a_users_link_does_not_lead_to_another_daemon(sh, home):
    def control(place, action, **more):
        env = SUDO | {"HOME": str(sh.folder)}
        return sh.run("opcontrol", "--session-dir", place, action, env=env, **more)

    (home / "control").symlink_to(sh.folder / "guarded/control")
    control(sh.folder / "guarded", "--start-daemon")
    try:
        for place in (home / "link", home):
            control(place, "--shutdown", status=None)
        assert "Daemon paused" in control(sh.folder / "guarded", "--status").stdout
    finally:
        control(sh.folder / "guarded", "--shutdown")


@pytest.mark.parametrize("tool", IN_A_FOLDER)
def test_under_sudo_the_callers_folders_are_written_with_their_rights(sh, home, tool):
    for name in ("own", "closed"):
        (home / name).mkdir(0o755 if name == "own" else 0o555)
        os.chown(home / name, NOBODY, NOBODY)
    (home / "short").symlink_to("own")
    os.lchown(home / "short", NOBODY, NOBODY)
    for path in ("home/own", "home/short"):
        sh.run(*IN_A_FOLDER[tool].format(path).split(), env=SUDO)
        made = [each.lstat() for each in (home / "own").rglob("*")]
        assert {(each.st_uid, each.st_gid) for each in made} == {(NOBODY, NOBODY)}
    assert_refused(sh, IN_A_FOLDER[tool].format("home/closed"), "Permission denied", env=SUDO)


def test_under_sudo_the_command_keeps_roots_rights(sh, home):
    script = "grep -E '^(Uid|Gid|Groups):' /proc/self/status"
    for words in (["operf", "-d", home], ["ocount", "-f", home / "counts"]):
        assert (
            sh.run(*words, "sh", "-c", script, env=SUDO).stdout == sh.run("sh", "-c", script).stdout
        )


def copies_of_main(sh, place=".", **more):
    """Every kind of file that can quote the source."""
    out = sh.folder / place
    sh.run("opannotate", "-sx", "-o", out / "annotated", **more)
    sh.run("opexport", "-o", out / "page.html", **more)
    script = """opannotate -s > "$0/source"; opannotate -sa > "$0/mixed"
        opexport --format=html > "$0/piped" """
    sh.run("sh", "-ec", script, out, **more)
    named = [out / name for name in ("page.html", "source", "mixed", "piped")]
    return [*named, *(out / "annotated").rglob("main.c")]


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [
        ("src/main.c", 0o644, 0o644),
        ("src/main.c", 0o600, 0o600),
        ("src/main.c", 0o640, 0o600),
        ("src", 0o700, 0o600),
        (".", 0o700, 0o644),  # The copies are behind the same door.
    ],
)
def test_a_copy_is_no_more_readable_than_its_source(sh, path, mode, expected):
    make_project(sh)
    for each in (sh.folder / "src", *(sh.folder / "src").iterdir()):
        each.chmod(0o755)
    (sh.folder / path).chmod(mode)
    assert [mode_of(each) for each in copies_of_main(sh, umask=0o022)] == [expected] * 5


def test_under_sudo_a_source_that_only_root_reads_stays_roots(sh, nobody):
    make_project(sh)
    (sh.folder / "src/main.c").chmod(0o600)
    os.chown(nobody.folder, NOBODY, NOBODY)
    copies = copies_of_main(sh, nobody.folder, env=SUDO)
    assert [(each.stat().st_uid, mode_of(each)) for each in copies] == [(0, 0o600)] * 5


def unpacked(path):
    data = path.read_bytes()
    if data.startswith(b"<!"):
        return zlib.decompress(base64.b64decode(max(re.findall(rb"[\w+/=]+", data), key=len)))
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.fixture(scope="module")
def with_password(tools, project):
    with shell_of(None, tools) as shell:
        shutil.copy(project / "program", shell.folder / "my program")
        shell.record("-o", "r", "./my program", 20, "--password=hunter2")
        shutil.copy(shell.folder / "r", shell.folder / "r2")
        yield shell


@pytest.mark.parametrize(
    ("command", "has_command"),
    [
        *((f"opexport --input r --format={x}", x not in ("folded", "jsonl")) for x in FORMATS),
        ("opreport --input r --format=json", True),
        ("opreport --input r --format=json --stats", True),
        ("opannotate --input r -s --format=json", True),
        ("opreport --input r --xml", False),
        ("opdiff r --vs r2 --format=json", False),
        ("opdiff r --vs r2 --format=svg", False),
    ],
)
def test_arguments_are_exported_only_on_request(with_password, command, has_command):
    def written(flags):
        with_password.run("sh", "-c", f"{command} {flags} > out")
        return unpacked(with_password.folder / "out")

    assert b"hunter2" not in written("")
    assert (b"./my program" in written("")) == has_command
    assert (b"./my program 20 --password=hunter2" in written("--arguments")) == has_command


def exported_command(sh, *flags):
    text = sh.run("opreport", "--format=json", *flags).stdout
    return re.search(r'"command": "(.*)"', text)[1]


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (b"./prog --password=X /opt/my tools/run", "./prog"),
        (b"/opt/my tools/run --password=X", "/opt/my tools/run"),
        (b"../my tools/run X", "../my tools/run"),
    ],
)
def test_a_recording_without_the_program_field_loses_its_arguments(sh, command, program):
    def counted(data):
        return varint(len(data)) + data

    (sh.folder / "r").write_bytes(
        b"\x89OPCORE\n\1\0\0\0"
        + chunk(b"SEGM", counted(counted(command)))
        + chunk(b"IMAG", counted(b"\2" + counted(b"/opt/my tools/run")))
    )
    assert exported_command(sh, "--input=r") == program
    assert exported_command(sh, "--input=r", "--arguments") == command.decode()


def test_arguments_stay_out_of_other_sources_too(sh, with_password):
    program = with_password.folder / "my program"
    with_password.run("opexport", "--input=r", "--arguments", "-o", sh.folder / "r.pb.gz")
    assert exported_command(sh, "--input=r.pb.gz") == "./my program"
    words = ["record", "-N", "-o", "perf.data", program, 20, "--", "X"]
    if sh.run(need("perf"), *words, status=None).returncode != 0:
        pytest.skip("perf cannot record")
    sh.run("opimport", "perf.data", "-o", "converted")
    for name in ("perf.data", "converted"):
        assert exported_command(sh, "--input", name) == str(program)


def test_an_attached_process_is_named_by_its_file_and_not_its_title(sh):
    title = "user:hunter2@db idle"
    target = sh.start("bash", "-c", f"exec -a '{title}' sleep 100")
    wait_for(lambda: Path(f"/proc/{target.pid}/cmdline").read_text().startswith(title))
    sh.record("--pid", target.pid, "--duration=100ms")
    assert exported_command(sh) == os.path.realpath(need("sleep"))


STOPS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])


def stop(process, number):
    """Signals a tool once it defers the signal, and returns its status."""

    def is_deferring():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16) >> (number - 1) & 1

    wait_for(is_deferring)
    process.send_signal(number)
    return process.wait(60)


@pytest.fixture
def full_pipe(sh):
    """The named pipe `full`, whose reader takes nothing."""
    os.mkfifo(sh.folder / "full")
    held = os.open(sh.folder / "full", os.O_RDWR | os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(held, bytes(4096))
    with open(sh.folder / "full", "w") as blocking:
        yield blocking
    os.close(held)


@STOPS
@pytest.mark.parametrize("words", [["operf", "-o"], ["ocount", "-f"]], ids=lambda words: words[0])
def test_a_signal_ends_the_wait_for_a_pipes_reader(sh, words, number):
    os.mkfifo(sh.folder / "pipe")
    tool = sh.start(*words, "pipe", "touch", "ran")
    assert stop(tool, number) == 1
    assert "waiting for a reader" in tool.stderr.read() and not (sh.folder / "ran").exists()


@STOPS
@pytest.mark.parametrize(
    ("command", "stream"),
    [
        ("operf -o full sleep 1000", None),
        ("operf sleep 1000", "stderr"),
        ("ocount -f full sleep 1000", None),
        ("ocount -i 10 sleep 1000", "stdout"),
        (f"opreport --live --input {ROOT}/examples/word_count.opcore", "stdout"),
    ],
    ids=["recording", "messages", "counts", "intervals", "live"],
)
def test_a_signal_ends_a_write_that_nobody_reads(sh, full_pipe, command, stream, number):
    tool = sh.start(*command.split(), **({stream: full_pipe} if stream else {}))
    assert stop(tool, number) in (1, 128 + number)


def test_the_command_gets_its_signal_though_the_last_write_stalls(sh):
    os.mkfifo(sh.folder / "pipe")
    held = os.open(sh.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
    recorder = sh.start("operf", "-o", "pipe", "sh", "-c", "touch ran; exec sleep 1000")
    wait_for((sh.folder / "ran").exists)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(held, b"x")
    assert stop(recorder, signal.SIGTERM) == 128 + signal.SIGTERM
    os.close(held)


def test_a_pipe_whose_reader_comes_late_gets_the_whole_recording(sh, here):
    os.mkfifo(here / "pipe")
    recorder = sh.start("operf", "-o", "pipe", "./program", 10)
    report = sh.run("opreport", "-l", "--input", "pipe")
    assert recorder.wait(60) == 0
    assert "nested" in report.stdout and "end mark" not in report.stderr


def test_the_daemon_does_not_wait_for_a_pipe_in_its_logs_place(sh):
    need_root()
    (sh.folder / "samples").mkdir()
    os.mkfifo(sh.folder / "samples/oprofiled.log")
    env = {"HOME": str(sh.folder)}
    sh.run("opcontrol", "--session-dir", sh.folder, "--start-daemon", env=env)
    os.kill(int((sh.folder / "lock").read_text()), signal.SIGTERM)
    wait_for(lambda: not (sh.folder / "lock").exists())
