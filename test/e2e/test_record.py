"""operf on real programs and the real kernel."""

import fcntl
import os
import pty
import resource
import signal
import stat
import termios
import time

import pytest
from support import (
    IS_ROOT,
    PARANOID,
    WORKLOADS,
    assert_shares,
    need,
    need_root,
    read_until,
    wait_for,
)

FLAT = {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2}
CURRENT = "oprofile_data/samples/current.opcore"
pytestmark = pytest.mark.skipif(PARANOID > 2 and not IS_ROOT, reason="profiling is forbidden")


def recorded(sh):
    done = sh.run("opreport", "--group-by=event", "--format=csv", status=None)
    return sum(int(line.split(",")[1]) for line in done.stdout.splitlines()[1:])


def test_flat_reads_50_30_20(anyone, build):
    done = anyone.record(build("flat.cpp"))
    assert "cpu-clock at 971 Hz" in done.stderr or "cycles at 971 Hz" in done.stderr
    assert done.stdout == ""
    assert_shares(anyone.counts("symbol"), FLAT)
    assert stat.S_IMODE((anyone.folder / CURRENT).stat().st_mode) == 0o600


def test_the_default_rate_does_not_lock_onto_a_millisecond_cycle(sh, build):
    sh.record(build("periodic.c"))
    assert_shares(sh.counts("symbol"), {"first_half": 0.5, "second_half": 0.5})


def test_python_without_its_frames_is_mostly_the_interpreter(sh):
    sh.record("--no-runtimes", "/usr/bin/python3", WORKLOADS / "interpreter.py", 40)
    assert sh.counts("symbol", "--where=mode=user")["_PyEval_EvalFrameDefault"] > 20
    assert any("libz.so" in image for image in sh.counts("image"))


def test_make_is_followed_through_forks_and_execs(sh):
    need("make")
    rules = ".PHONY: all\nall: a.o b.o c.o d.o\n%.o: ; g++ -O2 -c -o $@ " + str(
        WORKLOADS / "flat.cpp"
    )
    (sh.folder / "Makefile").write_text(rules)
    sh.record("-F", 5000, "make", "-j2")
    apps = sh.counts("app")
    assert apps.most_common(1)[0][0].endswith("cc1plus")
    assert len(sh.counts("pid", "--where=app=cc1plus")) == 4
    assert not any("operf" in app or "opcore" in os.path.basename(app) for app in apps)
    assert sh.counts("image")["[unknown]"] == 0


def test_a_sample_has_the_name_and_program_in_force_at_its_time(sh, build):
    sh.record(build("lifecycle.c"), build("flat.cpp"))
    rows = sh.counts("comm,symbol")
    assert min(rows["lifecycle", "at_first"], rows["renamed", "after_rename"]) > 20
    assert min(rows["renamed", "in_child"], rows["flat", "alpha"]) > 20
    assert rows["renamed", "at_first"] == rows["flat", "after_rename"] == 0
    assert len(sh.counts("pid")) == 2


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 3", 3), ("kill -SEGV $$", 139)]
)
def test_the_exit_status_is_the_commands(sh, script, status):
    sh.record("sh", "-c", script, status=status)


def test_the_command_keeps_its_signals_limits_files_and_input(sh):
    def prepare():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))

    for probe in (
        ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
        ["sh", "-c", "ulimit -n; ls /proc/self/fd; cat"],
    ):
        alone = sh.run(*probe, preexec_fn=prepare, input="typed\n").stdout
        assert sh.record(*probe, preexec_fn=prepare, input="typed\n").stdout == alone != ""


def test_flags_end_at_the_command(sh):
    assert sh.record("-gF", 500, "echo", "-F", "--help", "[a,b]").stdout == "-F --help [a,b]\n"


def test_on_a_terminal_it_counts_samples_and_ends_on_ctrl_c_with_a_summary(sh, build):
    ours, theirs = pty.openpty()
    process = sh.start(
        "operf",
        build("flat.cpp"),
        5000,
        3000,
        2000,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={"TERM": "xterm"},
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    read_until(ours, b" samples\x1b8")
    os.write(ours, b"\x03")
    assert b"alpha" in read_until(ours, b"or: opreport -l")
    assert process.wait() == -signal.SIGINT
    os.close(ours)
    assert "end mark" not in sh.run("opreport").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_operf_alone_is_passed_on(sh, build, number):
    process = sh.start(
        "operf",
        build("flat.cpp"),
        5000,
        3000,
        2000,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    wait_for(lambda: recorded(sh) > 0)
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert "end mark" not in sh.run("opreport").stderr


def test_duration_ends_the_recording_but_not_the_command(sh, build):
    script = f"sleep 1; {build('flat.cpp')} 5 3 2; exit 4"
    sh.record("--duration=200ms", "sh", "-c", script, status=4)
    assert sh.counts("symbol")["alpha"] == 0


def test_attaching_covers_every_thread(anyone, build):
    target = anyone.start(build("wide.cpp"), 100)
    wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 2)
    anyone.record("--pid", target.pid, "--duration", "600ms")
    threads = anyone.counts("tid")
    assert set(threads) == set(os.listdir(f"/proc/{target.pid}/task"))
    assert list(anyone.counts("app")) == [str(build("wide.cpp"))]
    assert anyone.counts("symbol", "--where=symbol=*step<*").total() > 0.9 * threads.total()
    assert target.poll() is None


def test_attaching_ends_when_the_target_exits_unreaped(sh, build):
    target = sh.start(build("flat.cpp"))
    sh.record("--pid", target.pid)
    assert_shares(sh.counts("symbol"), FLAT)


def test_attaching_to_no_process_or_another_users_is_explained(nobody, sh):
    assert "there is no process" in nobody.record("--pid", 2**22 + 1, status=1).stderr
    target = sh.start("sleep", 100)
    assert "sudo" in nobody.record("--pid", target.pid, status=1).stderr


def test_kill_9_loses_at_most_the_last_second(sh, build):
    process = sh.start("operf", build("flat.cpp"), 5000, 3000, 2000)
    wait_for(lambda: recorded(sh) > 0)
    began = time.monotonic()
    wait_for(lambda: recorded(sh) > 1200)
    process.kill()
    lasted = time.monotonic() - began
    process.wait()
    assert "no end mark" in sh.run("opreport", "-l").stderr
    assert_shares(sh.counts("symbol"), FLAT)
    assert max(map(float, sh.counts("time:10ms"))) >= lasted - 1


def test_the_run_before_is_kept_and_a_failed_start_touches_neither(sh):
    sh.record("echo", "first")
    sh.record("echo", "second")
    assert "command not found" in sh.record("no-such-program", status=127).stderr
    sh.record("-e", "no-such-event", "true", status=1)
    assert sh.stats()["command"] == "echo second"
    assert sh.stats("session:previous")["command"] == "echo first"
    assert len(os.listdir(sh.folder / "oprofile_data/samples")) == 2


def test_a_second_recorder_in_one_session_is_refused(sh):
    sh.start("operf", "sleep", 100)
    wait_for((sh.folder / CURRENT).exists)
    assert "another operf" in sh.record("true", status=1).stderr


def test_a_link_at_the_output_path_is_not_written_through(sh):
    (sh.folder / "precious").write_text("mine")
    (sh.folder / "out").symlink_to("precious")
    sh.record("-o", "out", "true")
    assert (sh.folder / "precious").read_text() == "mine"
    assert sh.stats("--input=out")["command"] == "true"


def test_a_full_disk_keeps_what_was_written_and_spares_the_command(sh, build):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    script = f"{build('flat.cpp')} 100 60 40; echo finished"
    done = sh.record("sh", "-c", script, status=2, preexec_fn=limit)
    assert "cannot write" in done.stderr and done.stdout == "finished\n"
    assert "no end mark" in sh.run("opreport").stderr


def test_under_sudo_the_recording_is_the_callers(sh, nobody):
    sh.record("-d", nobody.folder / "a/b", "true", env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    assert nobody.stats("--session-dir=a/b")["command"] == "true"
    nobody.record("-d", "a/b", "true")


def test_several_events_stay_apart_and_a_count_is_a_period(sh, build):
    pages = 20000
    sh.record("-e", "cpu-clock:500009:0:0:1,page-faults:10", build("faults.c"), pages)
    rows = {(row["symbol"], row["event"]): row for row in sh.rows("symbol")}
    # Each CPU keeps its own remainder of the period.
    assert abs(int(rows["touch", "page-faults"]["samples"]) - pages / 10) <= os.cpu_count() + 1
    assert int(rows["touch", "page-faults"]["weight"]) == 10 * int(
        rows["touch", "page-faults"]["samples"]
    )
    assert int(rows["compute", "cpu-clock"]["weight"]) % 500009 == 0
    assert sh.run("opreport", "-l").stdout.count("Counted ") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-e", "cpu-clok"], "Did you mean 'cpu-clock'?"),
        (["-e", "cpu-clock:0"], "positive whole number"),
        (["-e", "cpu-clock:100000:0:0:0"], "neither kernel nor user"),
        (["-F", "fast"], "not a frequency"),
        (["--duration", "5x"], "not a duration"),
        (["--durration", "5s"], "Did you mean '--duration'?"),
        (["--pid", "1", "--system-wide"], "cannot both"),
        (["-o", "missing/file"], "cannot write"),
    ],
)
def test_bad_flags_are_explained_and_the_command_does_not_run(sh, flags, message):
    done = sh.record(*flags, "echo", "ran", status=1)
    assert message in done.stderr and done.stdout == ""


def test_a_blocked_system_call_is_explained(sh, build):
    done = sh.run(build("forbid.c"), sh.tools / "operf", "true", status=1)
    assert "seccomp" in done.stderr and "--cap-add" in done.stderr


def test_little_lockable_memory_gives_smaller_rings(nobody, build):
    nobody.record(
        build("flat.cpp"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))
    )
    assert_shares(nobody.counts("symbol"), FLAT)


def test_kernel_names_are_stored_for_a_user_who_cannot_read_them(sh, nobody):
    need_root()
    sh.record(
        "-o",
        nobody.folder / "k",
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "bs=1M",
        "count=20000",
        env={"SUDO_UID": "65534"},
    )
    assert nobody.counts("mode", "--input=k").most_common(1)[0][0] == "kernel"
    assert nobody.counts("symbol", "--input=k", "--where=stack=read_zero").total() > 50


def test_unsampled_kernel_time_is_reported(nobody):
    if PARANOID < 2:
        pytest.skip("this user may sample the kernel")
    done = nobody.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000")
    assert "user code only" in done.stderr
    warnings = nobody.run("opreport", "-l").stderr
    assert "in the kernel, which was not sampled" in warnings and "paranoid=1" in warnings


def test_threads_too_short_to_sample_are_reported(sh, build):
    sh.record("-e", "cpu-clock", build("edges.c"), "threads")
    counts = sh.counts("symbol")
    warnings = sh.run("opreport", "-l").stderr
    assert counts["short_thread"] > 0.7 * counts["long_main"] or "1500 threads" in warnings


def test_time_in_a_set_user_id_program_is_reported_as_unsampled(nobody, build):
    if os.statvfs(nobody.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = nobody.folder / "privileged"
    program.write_bytes(build("flat.cpp").read_bytes())
    program.chmod(0o4755)
    assert "set-user-ID" in nobody.record(program, 20, 12, 8).stderr
    weights = nobody.weights("symbol")
    assert weights["[not sampled]"] > 0.9 * weights.total()
