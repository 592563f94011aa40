"""`opcontrol` and its daemon."""

import os
import re
import signal
from pathlib import Path

import pytest
from support import assert_shares, need, need_root, wait_for

FLAT = {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2}


class Control:
    """Root, with settings and a session directory of its own."""

    def __init__(self, shell, program):
        self.shell = shell
        self.program = program
        self.session = shell.folder / "oprofile_data"
        self("--session-dir", self.session)

    def __call__(self, *words, **more):
        return self.shell.run("opcontrol", *words, env={"HOME": str(self.shell.folder)}, **more)

    def pid(self):
        return int((self.session / "lock").read_text())

    def work(self, *shares):
        self.shell.run(self.program, *shares)

    def functions(self, *flags):
        """Those of the workload that have samples."""
        done = self.shell.run("opreport", "-l", *flags, status=None)
        return {name for name in FLAT if f" {name}(" in done.stdout}


@pytest.fixture
def control(sh, build):
    need_root()
    control = Control(sh, build("flat.cpp"))
    yield control
    control("--shutdown")


def test_the_classic_sequence_under_sudo(sh, nobody, build):
    """It uses /var/lib/oprofile, so it gets a /var/lib of its own."""
    if sh.run(need("unshare"), "-m", "true", status=None).returncode != 0:
        pytest.skip("cannot make a mount namespace")
    caller = f"{need('setpriv')} --reuid=65534 --regid=65534 --clear-groups"
    script = f"""
        mount -t tmpfs -o mode=755 none /var/lib; trap 'opcontrol --shutdown >&2' EXIT
        opcontrol --deinit; opcontrol --no-vmlinux; opcontrol --separate=kernel; opcontrol --init
        opcontrol --reset; opcontrol --start
        {build("flat.cpp")} 20 12 8
        opcontrol --stop; opcontrol --dump
        opreport > summary; opreport -l > functions; {caller} opreport -l > callers
        cp /var/lib/oprofile/samples/current.opcore ."""
    env = {"HOME": str(sh.folder), "SUDO_UID": "65534", "SUDO_GID": "65534"}
    sh.run("unshare", "-m", "sh", "-ec", script, env=env)
    assert re.search(r"\d flat\n", (sh.folder / "summary").read_text())
    for report in ("functions", "callers"):
        assert re.search(r"flat +alpha\(", (sh.folder / report).read_text())
    assert_shares(sh.counts("symbol", "--input=current.opcore", "--where=comm=flat"), FLAT)


def test_samples_are_taken_only_between_start_and_stop(control):
    control("--start-daemon")
    assert "Daemon paused" in control("--status").stdout
    control.work(5, 0, 0)
    control("--start")
    assert f"Daemon running: pid {control.pid()}" in control("--status").stdout
    control.work(0, 5, 0)
    control("--stop")
    control.work(0, 0, 5)
    control("--dump")
    assert control.functions() == {"beta"}
    assert "unfinished" not in control.shell.run("opreport").stderr


def test_after_a_dump_a_report_sees_everything(control):
    control("--start")
    control.work(5, 0, 0)
    control("--dump")
    seen = control.shell.counts("symbol", "--where=comm=flat")
    control("--shutdown")
    assert control.shell.counts("symbol", "--where=comm=flat") == seen and seen["alpha"] > 0
    assert "Daemon not running" in control("--status").stdout


def test_save_and_reset_while_running(control):
    control("--start")
    control.work(5, 0, 0)
    control("--save", "first")
    control.work(0, 5, 0)
    control("--reset")
    control.work(0, 0, 5)
    assert "already exists" in control("--save", "first", status=1).stderr
    control("--shutdown")
    assert control.functions("session:first") == {"alpha"}
    assert control.functions() == {"gamma_"}


def test_a_process_keeps_its_names_across_a_reset(control):
    target = control.shell.start(control.program, 5000, 0, 0)
    control("--start")
    control("--reset")
    control.shell.run("sleep", 0.3)
    control("--dump")
    assert control.functions(f"tgid:{target.pid}") == {"alpha"}


def test_a_killed_daemon_loses_nothing_that_was_dumped(control):
    control("--start")
    assert "running already" in control("--start").stderr
    control.work(5, 0, 0)
    control("--dump")
    os.kill(pid := control.pid(), signal.SIGKILL)
    wait_for(lambda: not Path(f"/proc/{pid}/fd/0").exists())
    assert "stale lock" in control("--start").stderr
    control.work(0, 5, 0)
    control("--shutdown")
    assert control.functions() == {"alpha", "beta"}


def test_only_the_owner_controls_it(control, nobody):
    control("--start")
    env = {"HOME": str(nobody.folder)}
    for action in ("--stop", "--reset", "--shutdown"):
        refused = nobody.run(
            "opcontrol", "--session-dir", control.session, action, status=1, env=env
        )
        assert "only its owner" in refused.stderr
    assert "Daemon running" in control("--status").stdout
    assert "another operf or opcontrol" in control.shell.run("operf", "true", status=1).stderr


def test_settings_are_kept_and_take_effect(control):
    control("--image", control.program, "--separate=thread", "--event=cpu-clock:500009")
    control("--start")
    control.work(5, 0, 0)
    control.shell.run("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
    assert "old settings" in control("--separate=none").stderr
    control("--shutdown")
    assert set(control.shell.counts("app")) == {str(control.program)}
    assert "count 500009" in control.shell.run("opreport").stdout


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--separate=kernal"], "kernel"),
        (["--callgraph=deep"], "not a number"),
        (["--vmlinux=/no/such"], "/no/such"),
        (["--image=/no/such"], "no such image"),
        (["--event=cpu-clok"], "cpu-clock"),
        (["--start", "--stop"], "cannot be combined"),
    ],
)
def test_a_bad_setting_is_refused_and_not_kept(control, words, told):
    before = control("--status").stdout
    assert told in control(*words, status=1).stderr
    assert control("--status").stdout == before
