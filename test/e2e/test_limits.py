"""Profiles at and past the limits of docs/guarantees.md, read under a cap of 1 GB of memory."""

import gzip
import re
import resource
import subprocess

import pytest
from made_up import chunk, message, perf_data, record, recording
from support import IS_SANITIZED, need

MEBIBYTE = 1 << 20
DEEPEST = 65536


@pytest.fixture
def report(sh):
    def cap():
        if not IS_SANITIZED:  # They reserve terabytes.
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_STACK, (MEBIBYTE, MEBIBYTE))

    def run(content, *flags, status=0):
        (sh.folder / "input").write_bytes(content)
        return sh.run("opreport", "--input=input", *flags, status=status, preexec_fn=cap)

    return run


def zstd(plain):
    return subprocess.run([need("zstd"), "-c"], input=plain, capture_output=True, check=True).stdout


def test_the_deepest_folded_stack_is_reported_and_a_deeper_one_refused(report):
    frames = b"a;b" + b";a;b" * (DEEPEST // 2 - 1)
    assert f"{DEEPEST - 1},[unknown],b" in report(frames + b" 1", "--tree", "--format=csv").stdout
    assert "input:2: the line has more" in report(b"p;a 1\n" + frames + b";c 1", status=1).stderr


def test_a_recorded_stack_has_the_same_limit(report):
    assert "frames" not in report(recording(chunk(b"STAK", b"\1\0" * DEEPEST)), "-c").stderr
    too_deep = recording(chunk(b"STAK", b"\1\0" * (DEEPEST + 1)))
    assert f"more than {DEEPEST} frames" in report(too_deep, "-c").stderr


def test_a_very_long_name_is_kept_whole_and_a_line_without_end_refused(report):
    name = "std::a<" * MEBIBYTE
    assert name in report(f"p;a 1\np;{name} 1\n".encode(), "-l", "--demangle=smart").stdout
    endless = b"p;a 1\n" + b"x" * (66 * MEBIBYTE)
    assert "input:2: the line is longer than 64 MiB" in report(endless, status=1).stderr


@pytest.mark.parametrize(
    "name",
    [
        "_Z1f" + "P" * 100_000 + "i",
        "_Z1f" + "P" * 60_000 + "i",
        "_Z1fI" + "Tp" * 30_000 + "TyiEvv",
        "_Z1f" + "u1aI" * 16_000 + "i",
        "_RINvC1a1f" + "R" * 100_000 + "uE",
        "_D1fF" + "P" * 100_000 + "iZv",
    ],
    ids=["c++", "pointers", "packs", "vendor types", "rust", "d"],
)
def test_a_name_nested_too_deeply_stays_mangled(report, name):
    assert name in report(f"p;{name} 1\n".encode(), "-l").stdout


def test_counts_that_would_overflow_are_refused(report):
    most = 2**63 - 1
    assert str(most) in report(f"p;a {most - 1}\np;a 1\n".encode(), "-l").stdout
    assert "more than 2^63" in report(f"p;a {most}\np;b {most}\np;c 5\n".encode(), status=1).stderr


@pytest.mark.parametrize("pack", [gzip.compress, zstd], ids=["gzip", "zstd"])
def test_a_small_file_cannot_fill_the_disk(report, pack):
    told = report(pack(bytes(16 * MEBIBYTE)) * 4000, status=1).stderr
    assert "input: grows more than 500 times" in told


def test_a_small_recording_cannot_fill_the_memory(report):
    plain = bytes(16 * MEBIBYTE)
    told = report(recording(chunk(b"FRAM", plain, zstd(plain)) * 4000)).stderr
    assert "grow more than 500 times" in told
    assert "larger than 16 MiB" in report(recording(chunk(b"FRAM", plain + b"\0", b""))).stderr


def test_compressed_perf_records_cannot_go_on_for_ever(report):
    packed = record(81, zstd(record(79, bytes(65000)) * 256))
    told = report(perf_data(packed * 4000)).stderr
    assert "grows more than 4000 times" in told


def test_too_many_events_are_refused(report):
    def events(count):
        return recording(chunk(b"EVNT", b"".join(b"\5\4%04d" % i for i in range(count))))

    report(events(4096))
    assert "input: the profile has more than 4096 events" in report(events(4097), status=1).stderr


def test_a_pprof_stack_has_the_limit_of_any_other(report):
    def profile(locations, lines):
        return message(
            (1, message((1, 1), (2, 1))),
            (2, message((1, b"\1" * locations), (2, 1))),
            (4, message((1, 1), *[(4, message((1, 1)))] * lines)),
            (5, message((1, 1), (2, 1))),
            (6, b""),
            (6, b"count"),
        )

    report(profile(DEEPEST, 1), "-c")
    for too_deep in (profile(DEEPEST + 1, 1), profile(300, 300)):
        assert re.search("input.*65536 frames", report(too_deep, "-c", status=1).stderr)
