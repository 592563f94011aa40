"""Whose rights write an output, and who may read it."""

import os
import shutil

import pytest
from annotate_support import make_project
from output_support import IN_A_FOLDER, assert_refused, mode_of
from support import need_root

NOBODY = 65534
SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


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


def test_an_archive_opens_no_binary_to_those_who_could_not_read_it(sh, nobody):
    make_project(sh)
    (sh.folder / "program").chmod(0o750)
    sh.record("./program", 20)
    os.chown(nobody.folder, NOBODY, NOBODY)
    sh.run("oparchive", "-o", nobody.folder / "out", env=SUDO)
    (private,), (public,) = (list(nobody.folder.rglob(name)) for name in ("program", "libc.so.6"))
    assert (private.stat().st_uid, mode_of(private)) == (0, 0o700)
    assert (public.stat().st_uid, mode_of(public)) == (NOBODY, 0o755)
