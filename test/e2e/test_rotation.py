"""Rotated runs as sessions. test_fleet.py has the files themselves, and --keep."""

import shutil

import pytest
from support import ROOT, need_root, wait_for


class Runs:
    """Records runs that are told apart by their program's name."""

    def __init__(self, shell, program):
        self.shell = shell
        self.program = program
        self.samples = shell.folder / "oprofile_data/samples"

    def record(self, name, *flags):
        program = shutil.copy(self.program, self.shell.folder / name)
        self.shell.record(*flags, "-e", "page-faults:1", program, 500)

    def rotate(self, name, *flags):
        before = self.files()
        self.record(name, "--rotate=100ms", *flags)
        return self.files() - before

    def files(self):
        return set(self.samples.rglob("*Z.opcore"))

    def shown(self, *flags):
        """The programs of a report. Each makes 500 faults in `touch`, and none may be missing."""
        done = self.shell.run("opreport", *flags, status=None)
        if done.returncode != 0:
            assert "no recording of the session" in done.stderr
            return set()
        counts = self.shell.counts("comm", "--where=symbol=touch", *flags)
        assert set(counts.values()) <= {500}
        return set(counts)

    def sessions(self):
        return self.shown(), self.shown("session:previous")

    def control(self, *words, **more):
        env = {"HOME": str(self.shell.folder)}
        place = ["--session-dir", self.samples.parent]
        return self.shell.run("opcontrol", *place, *words, env=env, **more)


@pytest.fixture
def runs(sh, build):
    return Runs(sh, build("paced_faults.c"))


def test_the_sessions_are_the_last_two_runs_and_no_rotated_file_goes(runs):
    """Every order of three runs, rotated or not, occurs."""
    kept, before = set(), set()
    for number, kind in enumerate("rrrppprprr"):
        name = f"run{number}"
        if kind == "r":
            made = runs.rotate(name, f"--host=host{9 - number}")
            assert len(made) > 1
            kept |= made
        else:
            runs.record(name)
        assert runs.sessions() == ({name}, before)
        assert runs.files() == kept
        before = {name}


def test_a_session_directory_gives_its_latest_run_and_another_folder_all(runs):
    runs.rotate("one")
    runs.rotate("two")
    assert runs.shown("--input=oprofile_data") == {"two"}
    assert runs.shown("session:current,previous") == {"one", "two"}
    assert runs.shown("--input=oprofile_data/samples") == {"one", "two"}
    runs.rotate("three", "-o", "oprofile_data/samples/")
    assert runs.sessions() == ({"three"}, {"two"})


def test_copied_files_are_put_in_order_by_their_time(runs):
    runs.record("one")
    runs.rotate("two")
    (runs.samples / ".runs").unlink()
    assert runs.sessions() == ({"two"}, {"one"})
    runs.record("three")
    (runs.samples / ".runs").unlink()
    assert runs.sessions() == ({"three"}, {"two"})


def test_reset_removes_the_latest_run_and_brings_no_other_forward(runs):
    first = runs.rotate("one")
    runs.rotate("two")
    for _ in range(2):
        runs.control("--reset")
        assert runs.files() == first and runs.sessions() == (set(), {"one"})
    runs.record("three")
    assert runs.sessions() == ({"three"}, {"one"})


def test_save_takes_the_latest_run_out_of_the_reach_of_keep(runs):
    runs.rotate("one")
    runs.rotate("two")
    runs.control("--save=kept")
    assert runs.sessions() == (set(), {"one"})
    for name in ("kept", "previous"):
        assert "already exists" in runs.control(f"--save={name}", status=1).stderr
    runs.rotate("three", "--keep=1")
    assert len(list(runs.samples.glob("*Z.opcore"))) == 1
    assert runs.shown("session:kept") == {"two"}


def test_a_run_that_keep_has_removed_is_not_stood_in_for(runs):
    runs.record("one")
    runs.rotate("two")
    runs.rotate("three", "--keep=1")
    assert runs.shown("session:previous") == set()


def test_keep_spares_a_read_only_file(runs):
    pinned = min(runs.rotate("one"))
    pinned.chmod(0o400)
    assert runs.rotate("two", "--keep=1") | {pinned} == runs.files()


def test_appending_adds_to_a_rotated_run(runs):
    runs.rotate("one")
    runs.record("two", "--append")
    assert runs.sessions() == ({"one", "two"}, set())
    runs.rotate("three")
    assert runs.sessions() == ({"three"}, {"one", "two"})
    runs.record("four", "--append")
    runs.control("--save=kept")
    assert runs.shown("session:kept") == {"three", "four"}


@pytest.mark.parametrize("action", ["--reset", "--save=kept"])
def test_a_running_daemon_covers_rotated_files_too(runs, action):
    need_root()
    runs.rotate("one")
    runs.control("--start-daemon")
    try:
        runs.control(action)
    finally:
        runs.control("--shutdown")
    assert runs.shown() == set()
    assert runs.shown("session:kept") == (set() if action == "--reset" else {"one"})
    assert not list(runs.samples.glob("*Z.opcore"))


def test_a_run_that_is_still_rotating_cannot_be_reset(runs):
    runs.shell.start("operf", "--rotate=100ms", "sleep", 100)
    wait_for(runs.files)
    before = runs.files()
    assert "another operf" in runs.control("--reset", status=1).stderr
    assert before <= runs.files()


def test_files_that_name_no_run_are_one_run(runs):
    golden = ROOT / "test/golden/1/recording.opcore"
    runs.samples.mkdir(parents=True)
    for name in ("a-20200101T000000.000Z.opcore", "b-20210101T000000.000Z.opcore"):
        shutil.copy(golden, runs.samples / name)
    both = 2 * int(runs.shell.stats("--input", golden)["samples"])
    assert int(runs.shell.stats()["samples"]) == both
    runs.rotate("new")
    assert runs.shown() == {"new"}
    assert int(runs.shell.stats("session:previous")["samples"]) == both


def test_an_archive_keeps_the_names_of_rotated_sessions(runs):
    runs.rotate("old")
    runs.control("--save=kept")
    runs.rotate("one")
    runs.rotate("two")
    runs.shell.run("oparchive", "-o", "bundle", "session:current,previous,kept")
    for session, name in (("current", "two"), ("previous", "one"), ("kept", "old")):
        assert runs.shown("archive:bundle", f"session:{session}") == {name}
