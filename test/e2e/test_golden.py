"""Each version of the file format has a recording in test/golden. It may never change, and its
reports only where CHANGELOG.md says that they do."""

import re
import shlex

import pytest
from support import ROOT

GOLDEN = ROOT / "test/golden"


@pytest.mark.parametrize(
    "expected", sorted(GOLDEN.glob("*/*.txt")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_recording_gives_its_reports(sh, expected):
    """The first line is the command. The empty root hides this machine's binaries."""
    command, report = expected.read_text().split("\n", 1)
    recording = expected.with_name("recording.opcore")
    done = sh.run(*shlex.split(command), "--input", recording, "--root", sh.folder)
    assert done.stdout == report
    assert not re.search("damaged|end mark|unknown types", done.stderr)


def test_the_version_that_is_written_has_a_golden_recording(sh):
    (sh.folder / "stacks").write_text("p;a 1\n")
    sh.run("opimport", "stacks", "-o", "new")
    header = (sh.folder / "new").read_bytes()[:12]
    assert header in [path.read_bytes()[:12] for path in GOLDEN.glob("*/recording.opcore")]


def test_every_released_flag_is_still_there(sh):
    """flags.tsv is only added to. A line is a tool, a flag, and whether that takes a value."""
    released = {tuple(line.split("\t")) for line in (GOLDEN / "flags.tsv").read_text().splitlines()}
    present = set()
    for tool in {each[0] for each in released}:
        for line in sh.run(tool, "--describe=flags").stdout.splitlines():
            flag, kind, _ = line.split("\t")
            present.add((tool, flag, "value" if kind else "none"))
    assert len(released) > 300 and released <= present
