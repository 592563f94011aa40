"""Large profiles: the second core changes no output, and a terminal shows progress."""

import fcntl
import os
import pty
import termios
import time

import pytest
from conftest import shell_of
from support import need, read_until


@pytest.fixture(scope="module")
def large(tools, build):
    """A shell with recordings that are large enough to be read ahead."""
    with shell_of(None, tools) as sh:
        program = build("wide.cpp", "-fno-omit-frame-pointer", "-gz")
        sh.record("-F", 20000, "-o", "own", program, 1)
        for name, flags in (
            ("chains", ["-g"]),
            ("copies", ["--call-graph=dwarf,4096"]),
            ("packed", ["-gz"]),
        ):
            sh.run(
                need("perf"),
                "record",
                "-Ne",
                "cpu-clock",
                "-F9999",
                "-o",
                name,
                *flags,
                program,
                0.5,
            )
        yield sh


@pytest.mark.parametrize("name", ["own", "chains", "copies", "packed"])
@pytest.mark.parametrize(
    "line", ["opreport -c --inline", "opreport --group-by=file,line", "opexport"]
)
def test_one_core_gives_the_output_of_all(large, name, line):
    cores = os.sched_getaffinity(0)
    if len(cores) == 1:
        pytest.skip("needs two cores")
    words = [*line.split(), "--input", name]
    alone = large.run(*words, preexec_fn=lambda: os.sched_setaffinity(0, {min(cores)}))
    together = large.run(*words)
    assert "wide" in alone.stdout
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


def test_a_file_without_rounds_gives_the_same_stacks(large):
    """Nothing can be released before its end, so most of its samples are copied and compacted."""
    data = bytearray((large.folder / "copies").read_bytes())
    at, size = (int.from_bytes(data[i : i + 8], "little") for i in (40, 48))
    end = at + size
    while at < end:
        if data[at] == 68:
            data[at] = 69  # An index of ids, which is of no concern.
        at += int.from_bytes(data[at + 6 : at + 8], "little")
    (large.folder / "unordered").write_bytes(data)
    assert size > 16 << 20
    assert large.stacks("--input=unordered") == large.stacks("--input=copies")


def test_slow_reading_shows_progress_on_a_terminal_and_takes_it_away(sh):
    os.mkfifo(sh.folder / "slow")
    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "env": {"TERM": "xterm"}}
    sh.start(
        "opreport",
        "-l",
        "--input=slow",
        **terminal,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    with open(sh.folder / "slow", "w") as slow:
        time.sleep(0.6)
        slow.write("p;hot 500\n")
    shown = read_until(ours, b"hot")
    os.close(ours)
    assert (
        shown.index(b"opreport: reading, 100%") < shown.index(b"\x1b[K\x1b8") < shown.index(b"CPU:")
    )
