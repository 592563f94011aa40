"""Large profiles: the second core changes no output, and a terminal shows progress."""

import fcntl
import os
import pty
import termios
import time

import made_up
import pytest
from conftest import shell_of
from support import IS_SANITIZED, need, read_until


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
    """Nothing can be released before its end, so most of its blocks are read a second time."""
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


def interleaved_cpus(round_length, ticks=600_000, cpus=3):
    """The CPUs take turns at a tick each. Every 1,000 ticks one of them maps the other of two files
    over the sampled address, so a record that is out of order is charged to the wrong one."""
    fields = made_up.IP | made_up.TID | made_up.TIME | made_up.CALLCHAIN
    head = made_up.sample(7, 0x1010, bytes(32))[:24]
    chain = made_up.words(2, -512, 0x1010)

    def happens(tick):
        time = (tick + 1).to_bytes(8, "little")
        if tick % 1000 != 0:
            return head + time + chain
        body = made_up.mapping(7, 0x1000, b"/odd" if tick % 3000 == 1000 else b"/even")[8:]
        return made_up.record(1, body + head[16:] + time)

    records = []
    for start in range(0, ticks, round_length):
        for cpu in reversed(range(cpus)):
            records += map(happens, range(start + cpu, min(start + round_length, ticks), cpus))
        records.append(made_up.record(68, b""))
    return made_up.perf_file(*records, fields=fields)


@pytest.mark.parametrize("round_length", [3000, 210_000, 600_000])
@pytest.mark.parametrize("key", ["image", "image,own_symbol"], ids=["flat", "stacks"])
def test_rounds_of_any_size_are_put_in_order(sh, round_length, key):
    (sh.folder / "rounds").write_bytes(interleaved_cpus(round_length))
    found = {row["image"]: int(row["samples"]) for row in sh.rows(key, "--input=rounds")}
    assert found == {"/odd": 200 * 999, "/even": 400 * 999}


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer multiplies the memory")
def test_a_large_round_is_not_held_in_memory(sh):
    def megabytes(round_length):
        (sh.folder / "rounds").write_bytes(interleaved_cpus(round_length, ticks=1_800_000))
        sh.run(need("time"), "-f%M", "-opeak", "opreport", "-c", "--input=rounds")
        return int((sh.folder / "peak").read_text()) / 1000

    # The file has 100 MB, and the queue would need 29 more.
    assert megabytes(1_800_000) < megabytes(3000) + 50


def test_a_large_round_that_is_cut_short_keeps_all_that_is_left(sh):
    whole = interleaved_cpus(600_000)
    (sh.folder / "rounds").write_bytes(whole[: -8 - 56 * 100 - 20])
    assert sum(int(row["samples"]) for row in sh.rows("image", "--input=rounds")) == 599_400 - 101
    assert "ends inside a record" in sh.run("opreport", "--input=rounds").stderr


@pytest.mark.parametrize("line", ["opreport -l", "opreport -c", "opexport"])
def test_many_files_read_alike_on_one_core_and_on_all(large, line):
    cores = os.sched_getaffinity(0)
    if len(cores) == 1:
        pytest.skip("needs two cores")
    own = (large.folder / "own").read_bytes()
    (large.folder / "damaged").write_bytes(own[:-900] + bytes(100) + own[-800:])
    (large.folder / "short").write_bytes(own[:-900])
    inputs = [f"--input={name}" for name in ["own", "damaged", "chains", "short", "own"] * 5]
    alone = large.run(
        *line.split(), *inputs, preexec_fn=lambda: os.sched_setaffinity(0, {min(cores)})
    )
    together = large.run(*line.split(), *inputs)
    assert "damaged" in alone.stderr and "wide" in alone.stdout
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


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
