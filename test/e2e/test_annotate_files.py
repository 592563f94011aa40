"""How opannotate finds, checks and writes files, and what it refuses."""

import os
import re
import shutil

import pytest
from annotate_support import LABEL, annotate, counted, make_project, reported
from support import Shell


@pytest.fixture(scope="module")
def project(tools, tmp_path_factory):
    """One recording for the tests that change nothing."""
    return make_project(Shell(tmp_path_factory.mktemp("annotate").resolve(), tools), scale=100)


def test_output_dir_keeps_line_numbers(sh, project):
    annotate(project, "-sx", "-o", sh.folder / "out")
    written = (sh.folder / f"out{project.folder}/src/main.c").read_text().splitlines()
    source = (project.folder / "src/main.c").read_text().splitlines()
    assert all(line[16:].startswith(text) for line, text in zip(written, source, strict=False))
    assert written[len(source) + 1].startswith(" * Total samples for file")


def test_output_dir_follows_no_link(sh, project):
    outside, out = sh.folder / "outside", sh.folder / "out"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    target = sh.folder / f"out{project.folder}/src"
    target.mkdir(parents=True)
    (target / "main.c").symlink_to(outside / "kept")
    (target / "work.h").hardlink_to(outside / "kept")
    annotate(project, "-sx", "-o", out)
    assert "straight total" in (target / "main.c").read_text()
    shutil.rmtree(target)
    target.symlink_to(outside)
    assert "symbolic link" in project.run("opannotate", "-sx", "-o", out, status=1).stderr
    assert {each.name: each.read_text() for each in outside.iterdir()} == {"kept": "kept"}


def test_output_dir_holds_paths_that_climb(sh):
    climbing = "../" * 12 + str(sh.folder)[1:]
    make_project(sh, f"-fdebug-prefix-map={sh.folder}={climbing}")
    before = (sh.folder / "src/main.c").read_bytes()
    annotate(sh, "-sx", "-o", "out")
    assert climbing in (sh.folder / f"out{sh.folder}/src/main.c").read_text()
    assert (sh.folder / "src/main.c").read_bytes() == before


def test_moved_sources_are_found_by_search_and_base_dirs(sh):
    make_project(sh, f"-fdebug-prefix-map={sh.folder}=/nowhere/build")
    lost = sh.run("opannotate", "-sx")
    assert re.search("unable to open for reading: .*/nowhere/build/src/main.c", lost.stderr)
    assert "\n /* straight total: " in lost.stdout and not counted(lost.stdout)
    assert "// outer loop" in annotate(sh, "-sx", "-b", "/other,/nowhere/build", "-d", "absent,.")
    assert "// outer loop" not in annotate(sh, "-sx", "-b", "/nowhere/bu", "-d", ".")
    shutil.copytree(sh.folder / "src", sh.folder / "tree/nowhere/build/src")
    assert "// outer loop" in annotate(sh, "-sx", "-d", "tree")


def test_changed_sources_and_binaries(sh):
    make_project(sh)
    assert "newer" not in sh.run("opannotate", "-sx").stderr
    source, program = sh.folder / "src/main.c", sh.folder / "program"
    whole = source.read_text()
    source.write_text("int shortened;\n")
    os.utime(source, (program.stat().st_mtime + 5,) * 2)
    edited = sh.run("opannotate", "-s", "-i", "straight")
    assert "main.c is newer than the binary" in edited.stderr
    assert counted(edited.stdout).total() == reported(sh)["straight"]

    def assert_refused(reason):
        for mode in ["-sx", "-ax"]:
            done = sh.run("opannotate", mode)
            assert f"{program} are not annotated: {reason}" in done.stderr
            assert not counted(done.stdout) and "total:" not in done.stdout

    source.write_text(whole)
    sh.run("gcc", "-O1", "-g", "-o", program, source)
    assert_refused("the file has changed")
    program.unlink()
    assert_refused("the file is missing")


def test_latin_1_crlf_and_control_characters(sh):
    def edit(source):
        return source.replace(b"12345;", b"12345;  // caf\xe9 \x1b[2J\x9b").replace(b"\n", b"\r\n")

    make_project(sh, edit=edit)
    for flags in [["-sx"], ["-sax"], ["-sx", "--format=json"]]:
        text = sh.run("sh", "-c", f"opannotate {' '.join(flags)} | tee saved").stdout
        assert "café " in text and "x1b[2J" in text
        assert not re.search("[\r\x1b\x9b]", (sh.folder / "saved").read_bytes().decode())
    assert any("12345" in line for line in counted(annotate(sh, "-sx")))


@pytest.mark.parametrize("has_unwind_tables", [True, False])
def test_stripped_code(sh, has_unwind_tables):
    bare = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    make_project(sh, "-s", *([] if has_unwind_tables else bare))
    text = annotate(sh, "-ax")
    labels = LABEL.findall(text)
    assert len(labels) >= 3
    assert all(label.startswith("program+0x") for label, _, _ in labels[:3])
    assert all(
        name == (label if has_unwind_tables else "[program]") for label, name, _ in labels[:3]
    )
    total = sum(reported(sh).values())
    assert counted(text).total() == sum(int(count) for _, _, count in labels) == total
    assert "/*>> loop 1: " in text and "(bad)" not in text
    assert "no debug information" in sh.run("opannotate", "-sx").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "you must specify at least --source or --assembly"),
        (["-a", "-o", "out"], "--output-dir is meaningless with --assembly"),
        (["-s", "-o", "out", "--format=json"], "meaningless with --format=json"),
        (["-s", "-b", "/src"], "--base-dirs is useless unless"),
        (["-a", "--include-file=x"], "meaningless with --assembly"),
        (["-s", "--objdump-params=-M intel"], "meaningless without --assembly"),
        (["-a", "--syntax=inte"], "Did you mean 'intel'?"),
        (["-s", "-t", "101"], "is not a threshold"),
        (["-s", "-o", "program"], "cannot write"),
    ],
)
def test_misuse_is_refused(project, flags, message):
    done = project.run("opannotate", *flags, status=1)
    assert message in done.stderr and done.stdout == ""
