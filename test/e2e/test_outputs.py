"""What an output may replace."""

import gzip
import os
import shutil

import pytest
from made_up import perf_data, sample
from output_support import FOLDER_WRITERS, RECORDERS, REPORTS, WRITERS, assert_refused, mode_of
from support import need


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
        "ocount -f list sort list": "an input",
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


def test_a_recording_may_be_called_after_an_argument(sh):
    for _ in range(2):
        sh.record("-o", "fast", "echo", "fast")
    assert sh.stats("--input=fast")["command"] == "echo fast"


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
