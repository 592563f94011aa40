"""Ten times the input costs about ten times as much. Instructions are counted, not seconds."""

import re
import struct

import pytest
from made_up import chunk, mapping, message, perf_data, record, recording, sample, varint
from support import IS_SANITIZED, need


def functions(n):
    return "".join(f"p;main;f{i} 1\n" for i in range(n)).encode()


def one_deep_stack(n):
    return ("p" + "".join(f";f{i % 50}" for i in range(5 * n)) + " 1\n").encode()


def falling_mappings(n):
    starts = range(4096 * 5 * n, 0, -4096)
    return perf_data(*(mapping(1, at, b"//anon") for at in starts), sample(1, 4096))


def forks_of_a_large_process(n):
    forks = (record(7, struct.pack("<iiiiQ", pid, 1, pid, 1, 0)) for pid in range(2, n + 2))
    return falling_mappings(n // 5) + b"".join(forks) + sample(n + 1, 4096)


def threads(n):
    return perf_data(
        *(mapping(pid, 4096, b"//anon") + sample(pid, 4096) for pid in range(1, n + 1))
    )


def entry(*fields):
    body = b"".join(varint(each) for each in fields)
    return varint(len(body)) + body


def sampled(stacks, *definitions):
    """Stack 1 is the first that the definitions make."""
    zeros, ones = bytes(len(stacks)), b"\1" * len(stacks)
    columns = b"".join(map(varint, stacks)), zeros, zeros, zeros, zeros, ones, ones, zeros
    samples = varint(len(stacks)) + b"".join(varint(len(each)) + each for each in columns)
    return recording(
        chunk(b"EVNT", entry(0, 0, 0, 1, 0, 0, 1, 1, 1)), *definitions, chunk(b"SMPL", samples)
    )


def a_sample_at_each_depth(n):
    return sampled(range(1, 5 * n + 1), chunk(b"STAK", b"\1\0" * 5 * n))


def compilers(n):
    return sampled(
        range(1, n + 1),
        chunk(b"IMAG", b"".join(entry(6, 0, 0, 0, 0, 0, 1, i) for i in range(n))),
        chunk(b"LOAD", b"".join(entry(2 + i, 0, 0, 16, 1, ord("f")) for i in range(n))),
        chunk(b"FRAM", b"".join(varint(2 + i) + b"\0" for i in range(n))),
        chunk(b"STAK", b"".join(varint(i) * 2 for i in range(1, n + 1))),
    )


def pprof_functions(n):
    ids = range(1, n + 1)
    return message(
        (1, message((1, 1), (2, 1))),
        *((2, message((1, i), (2, 1))) for i in ids),
        *((4, message((1, i), (4, message((1, i))))) for i in ids),
        *((5, message((1, i), (2, i + 1))) for i in ids),
        *((6, text) for text in (b"", b"count", *(b"f%d" % i for i in ids))),
    )


@pytest.mark.parametrize(
    ("make", "line"),
    [
        (functions, "opreport -c"),
        (functions, "opexport --format=callgrind"),
        (one_deep_stack, "opexport --format=pprof"),
        (falling_mappings, "opreport"),
        (forks_of_a_large_process, "opreport"),
        (threads, "opreport --group-by=tid"),
        (a_sample_at_each_depth, "opreport -c"),
        (compilers, "opreport -l"),
        (pprof_functions, "opreport --tree"),
    ],
)
def test_work_grows_with_the_input(sh, make, line):
    if IS_SANITIZED:
        pytest.skip("valgrind cannot run a build with sanitizers")
    counter = [need("valgrind"), "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=out"]

    def instructions(size):
        (sh.folder / "input").write_bytes(make(size))
        told = sh.run(*counter, *sh.command(line.split()), "--input=input").stderr
        assert "damaged" not in told and "no samples" not in told
        return int(re.search(r"^summary: (\d+)", (sh.folder / "out").read_text("latin-1"), re.M)[1])

    fixed = instructions(10)
    # Sorting adds a logarithm; a square would give 100.
    assert instructions(5000) - fixed < 15 * (instructions(500) - fixed)
