"""perf.data of several threads, of time off the CPU, and of hybrid CPUs."""

import shutil
import struct

import pytest
from made_up import CALLCHAIN, IP, KERNEL, TID, TIME, mapping, record, words
from support import assert_shares, need
from test_perf_script import perfs_counts

PERIOD, RAW, IDENTIFIER = 0x100, 0x400, 0x10000
USER_CHAIN = -512
SUMS_TIME = 2**64 - 2**32


def named_events(*events):
    """The start of a file in pipe mode. An event is its name, type, config and fields."""
    declared = b"PERFILE2" + words(16)
    for id_, (name, kind, config, fields) in enumerate(events, 1):
        attributes = struct.pack("<IIQQQQ24x", kind, 64, config, 1000, fields | IDENTIFIER, 0)
        declared += record(64, attributes + words(id_))
        declared += record(78, words(2, id_) + name.encode() + b"\0")
    return declared


@pytest.mark.parametrize("flags", [[], ["-z", "--call-graph=dwarf"]], ids=str)
def test_a_directory_of_several_threads_has_perfs_counts(sh, build, flags):
    script = f"for i in 1 2 3; do {build('flat.cpp')} 10 6 4 & done; wait"
    words = ["record", "-N", "--threads", *flags, "-o", "perf.data", "sh", "-c", script]
    if sh.run(need("perf"), *words, status=None).returncode != 0:
        pytest.skip("this perf cannot record with --threads")
    expected = perfs_counts(sh, "flat")
    assert_shares(expected, {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2})
    for path in ("perf.data", "perf.data/data"):
        assert sh.counts("symbol", "--input", path, "--where=image=flat") == expected
    told = sh.run("opreport", "--input=perf.data", "-o", "perf.data/data.0", status=1).stderr
    assert "an input" in told
    shutil.copy(sh.folder / "perf.data/data", sh.folder)
    assert "Name the whole directory" in sh.run("opreport", "--input=data", status=1).stderr
    (sh.folder / "perf.data/data.0").rename(sh.folder / "perf.data/data.9999")
    assert "are missing" in sh.run("opreport", "--input=perf.data").stderr


def wait(layout, pid, nanoseconds, chain, time):
    ids = struct.pack("<ii", pid, pid)
    chain = words(len(chain) + 1, USER_CHAIN, *chain)
    if layout == "old":
        return record(9, words(1, 0) + ids + words(time, nanoseconds) + chain)
    raw = ids + words(nanoseconds) + chain + words(0) + bytes(4)
    return record(9, words(1, 0, 0, time, 0) + struct.pack("<I", len(raw)) + raw, KERNEL)


@pytest.mark.parametrize("layout", ["old", "new"])
def test_time_off_the_cpu(sh, layout):
    fields = IP | TID | TIME | PERIOD | (CALLCHAIN if layout == "old" else RAW)
    pids = range(7, 5007)
    (sh.folder / "in").write_bytes(
        named_events(("offcpu-time", 1, 10, fields))
        + mapping(7, 0x1000, b"/sleep")
        + mapping(7, 0x2000, b"/main")
        # The sums come after every thread has exited.
        + b"".join(record(4, struct.pack("<iiiiQ", pid, 1, pid, 1, 0)) for pid in pids)
        + wait(layout, 7, 1_500_000_000, [0x1010, 0x2021], SUMS_TIME if layout == "old" else 10**10)
        + wait(layout, 7, 500_000_000, [0x2010], SUMS_TIME + 1)
    )
    rows = sh.rows("pid,state,image,time:10s", "--input=in", "--confidence")
    assert [list(row.values()) for row in rows] == [
        ["7", "blocked", "/sleep", "0", "0", "1500000000", "75.0000", "", ""],
        ["7", "blocked", "/main", "0", "0", "500000000", "25.0000", "", ""],
    ]
    assert sh.weights("caller", "--input=in", "--where=image=sleep") == {"[main]": 1_500_000_000}
    report = sh.run("opreport", "-l", "--input=in")
    assert "1.5 s    75.0000" in report.stdout and "few samples" not in report.stderr


def test_the_kinds_of_core_are_one_event(sh):
    fields = IP | TID | PERIOD
    (sh.folder / "in").write_bytes(
        named_events(
            ("cpu_atom/cycles/P", 0, 10 << 32, fields),
            ("cpu_core/cycles/P", 0, 4 << 32, fields),
            ("cpu_core/instructions/", 0, 4 << 32 | 1, fields),
        )
        + b"".join(
            record(9, words(id_, 0x1000) + struct.pack("<ii", 7, 7) + words(period))
            for id_, period in ((1, 100), (2, 300), (2, 300), (3, 5))
        )
    )
    assert sh.weights("event", "--input=in") == {"cycles:P": 700, "cpu_core/instructions/": 5}
    assert sh.stacks("--input=in").total() == 3
