"""Rotation, reports on many files, and the table for query engines."""

import gzip
import json
import os
import re
import shutil
import signal
import struct
import time
from collections import Counter
from datetime import datetime

import pytest
from made_up import chunk, varint
from support import IS_SANITIZED, ROOT, assert_shares, need, wait_for

FLAT = {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2}
STAMP = r"-\d{8}T\d{6}\.\d{3}Z\.opcore"


def files_in(folder):
    return sorted(folder.rglob("*.opcore"))


def test_rotation_loses_no_sample_and_each_file_stands_alone(anyone, build):
    """Each page fault is a sample, so their number is known."""
    program = shutil.copy(build("paced_faults.c"), anyone.folder)
    told = anyone.record(
        "--rotate=100ms", "--host=web 1", "-e", "page-faults:1", program, 2000
    ).stderr
    os.unlink(program)
    files = files_in(anyone.folder / "oprofile_data")
    assert len(files) >= 5 and all(re.fullmatch("web 1" + STAMP, each.name) for each in files)
    counts = Counter()
    for each in files:
        assert not re.search(
            "end mark|lost|damaged", anyone.run("opreport", "--input", each).stderr
        )
        counts += anyone.counts("host,symbol", "--input", each)
        assert each.stat().st_mode & 0o777 == 0o600
    assert counts["web 1", "touch"] == 2000
    assert counts == anyone.counts("host,symbol")
    assert f"{counts.total()} samples in oprofile_data/samples/web 1-*.opcore" in told
    assert all(name.startswith("/") for name in anyone.counts("cgroup", "--input", files[2]))


@pytest.mark.parametrize(("place", "stem"), [("new/", "new/h"), (".", "h"), ("web.opcore", "web")])
def test_keep_removes_the_oldest_files_of_its_own_stem_only(sh, place, stem):
    (sh.folder / "new").mkdir()
    old, other, mine = (
        sh.folder / f"{stem}{rest}"
        for rest in (
            "-20200101T000000.000Z.opcore",
            "-2-20200101T000000.000Z.opcore",
            "-notes.opcore",
        )
    )
    for each in (old, other, mine):
        each.touch()
    sh.record("--rotate=100ms", "--keep=3", "--host=h", "-o", place, "sleep", 1)
    kept = set(files_in(sh.folder))
    assert len(kept) == 5 and {other, mine} < kept and old not in kept


def test_a_failed_start_removes_nothing_and_a_kill_costs_only_the_last_files_end(sh, build):
    flags = ["--rotate=200ms", "--keep=3", "-o", "all/"]
    recorder = sh.start("operf", *flags, build("flat.cpp"), 5000, 3000, 2000)
    wait_for(lambda: len(files_in(sh.folder)) == 3)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    before = files_in(sh.folder)
    sh.record("--rotate=1s", "--keep=1", "-o", "all/", "./missing", status=127)
    assert files_in(sh.folder) == before
    assert sh.run("opreport", "--input=all").stderr.count("no end mark") <= 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--keep=2", "Add --rotate"),
        ("--rotate=1s --keep=0", "not a number of files"),
        ("--rotate=1ms", "at least 100ms"),
        ("--rotate=1s --wall", "need one file"),
        ("--rotate=1s -a", "need one file"),
    ],
)
def test_flags_that_do_not_fit_rotation(sh, flags, cause):
    assert cause in sh.run("operf", *flags.split(), "true", status=1).stderr


def test_the_services_command_records(sh, build):
    """With a program in place of the whole machine, whose stacks are not ours to copy."""
    unit = (ROOT / "packaging/opcore.service").read_text()
    settings = dict(
        each.split("=") for each in re.search("^Environment=(.*)", unit, re.M)[1].split()
    )
    command = re.search("^ExecStart=(.*)", unit, re.M)[1].replace("--system-wide", "")
    sh.run(
        "sh",
        "-c",
        f"{command} {build('flat.cpp')} 25 15 10",
        env=settings | {"STATE_DIRECTORY": "state"},
    )
    assert any("alpha" in stack for stack in sh.stacks("--input=state"))


def test_a_function_is_one_row_across_hosts_paths_and_builds(sh, build):
    for host, flags, folder in (
        ("a", [], "one"),
        ("b", [], "two"),
        ("c", ["-O1", "-no-pie"], "one"),
    ):
        (sh.folder / folder).mkdir(exist_ok=True)
        program = shutil.copy(build("flat.cpp", *flags), sh.folder / folder)
        sh.record("--host", host, "-o", f"{host}.opcore", program, 15, 9, 6)
    counts = sh.counts("symbol", "--input=.")
    assert_shares(counts, FLAT)
    assert set(sh.counts("host", "--input=.")) == {"a", "b", "c"}
    for flag in ("-l", "-c"):
        rows = re.findall(r"^(\d+) .* alpha\(", sh.run("opreport", flag, "--input=.").stdout, re.M)
        assert rows == [str(counts["alpha"])]
    # Addresses belong to one build.
    assert len(re.findall(r" alpha\(", sh.run("opreport", "-d", "--input=.").stdout)) > 1


def test_time_counts_from_the_earliest_file_in_any_order(sh, build):
    sh.record("-o", "early", build("flat.cpp"), 2, 1, 1)
    time.sleep(0.5)
    sh.record("-o", "late", build("flat.cpp"), 2, 1, 1)
    assert sh.counts("time:100ms", "--input=late", "--input=early") == sh.counts(
        "time:100ms", "--input=early", "--input=late"
    )


def test_a_folder_gives_each_recording_once_or_says_what_it_cannot_read(nobody):
    sh = nobody
    for number, folder in enumerate(("all/a", "elsewhere")):
        (sh.folder / folder).mkdir(parents=True)
        (sh.folder / folder / "x.opcore").write_bytes(of_host(number))
    for name, target in (("b", "../elsewhere"), ("up", "."), ("latest.opcore", "a/x.opcore")):
        (sh.folder / "all" / name).symlink_to(target)
    assert sh.counts("host", "--input=all") == {"host0": 2000, "host1": 2000}
    (sh.folder / "elsewhere").chmod(0o700)
    assert "all/b: cannot read the folder" in sh.run("opreport", "--input=all", status=1).stderr


def of_host(number):
    """2,000 stacks in the kernel, which each boot has somewhere else."""

    def entry(*fields):
        body = b"".join(varint(len(x)) + x if isinstance(x, bytes) else varint(x) for x in fields)
        return varint(len(body)) + body

    stacks, base = range(1, 2001), 2**63 + (number << 21)
    zeros, ones = bytes(2000), b"\1" * 2000
    columns = b"".join(map(varint, stacks)), ones, zeros, zeros, zeros, ones, ones, ones
    return (
        b"\x89OPCORE\n"
        + struct.pack("<I", 1)
        + b"".join(
            chunk(*each)
            for each in (
                (b"SEGM", b"\0"),
                (b"EVNT", entry(b"e", b"", 0, 1, 0, 0, 1, 1, 1)),
                (b"IMAG", entry(3, b"[kernel]", b"abcd", b"", base, b"_stext")),
                (b"TASK", entry(1, 1, b"p", 2, b"host%d" % number, b"/group%d" % number)),
                (b"SYMS", entry(2, b"schedule", 0, 4096, base)),
                (b"FRAM", b"".join(b"\2" + varint(i) for i in stacks)),
                (b"STAK", b"".join(varint(i) * 2 for i in stacks)),
                (b"SMPL", varint(2000) + b"".join(varint(len(each)) + each for each in columns)),
                (b"done", b"\1"),
            )
        )
    )


def test_a_thousand_hosts_with_the_same_stacks_take_the_memory_of_ten(sh):
    def kilobytes(hosts):
        for number in range(hosts):
            (sh.folder / f"{number}.opcore").write_bytes(of_host(number))
        done = sh.run(need("time"), "-f", "%M", *sh.command(["opreport", "-c", "--input=."]))
        assert re.findall(r"^(\d+) .* schedule$", done.stdout, re.M) == [str(2000 * hosts)]
        return int(done.stderr.splitlines()[-1])

    few, many = kilobytes(10), kilobytes(1000)
    assert sh.stats("--input=.")["stack_nodes"] == sh.stats("--input=0.opcore")["stack_nodes"]
    # Keeping each host's stacks would take 160 MB. ASan keeps what was freed.
    assert many < few + 4000 or IS_SANITIZED


@pytest.fixture
def two_hosts(sh, build):
    for host in ("web-1", "a/b=c %\n"):
        sh.record("--host", host, "--rotate=300ms", "-o", "all/", build("flat.cpp"), 15, 9, 6)
    return sh


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_table_has_opreports_totals_and_the_folded_stacks(two_hosts):
    sh = two_hosts
    rows = rows_of(sh.run("opexport", "--format=jsonl", "--input=all").stdout)
    keys = ["cgroup", "app", "pid", "comm", "event", "state", "image", "symbol"]
    found, stacks = Counter(), Counter()
    for row in rows:
        found[(*(str(row[key]) for key in keys), "weight")] += row["weight"]
        stacks[";".join([row["comm"], *row["stack"]])] += row["samples"]
        assert (row["process"], row["stack"][-1]) == ("flat", row["symbol"])
    expected = sh.rows(",".join(keys), "--input=all", "--inline")
    assert found == {
        (*(row[key] for key in keys), "weight"): int(row["weight"]) for row in expected
    }
    assert sorted(f"{stack} {n}" for stack, n in stacks.items()) == sorted(
        sh.run("opexport", "--input=all").stdout.splitlines()
    )
    times = {datetime.fromisoformat(row["time"]).timestamp() for row in rows}
    assert all(each % 60 == 0 and 0 <= time.time() - each < 600 for each in times)
    documented = re.findall(
        r"^\| `(\w+)` \| [a-z ]+ \|", (ROOT / "docs/fleet.md").read_text(), re.M
    )
    assert list(rows[0]) == documented


def test_partitions_hold_each_row_once_however_often_they_are_written(two_hosts):
    sh = two_hosts
    whole = sh.run("opexport", "--format=jsonl", "--input=all").stdout
    for more in ([], ["--gzip"], ["--gzip"]):
        sh.run("opexport", "--format=jsonl", "--partition", *more, "--input=all", "-o", "table")
    parts = [path for path in (sh.folder / "table").rglob("*") if path.is_file()]
    assert {path.parent.name for path in parts} == {"host=web-1", "host=a%2Fb%3Dc%20%25%5Cx0a"}
    lines = []
    for path in parts:
        lines += (text := gzip.decompress(path.read_bytes()).decode()).splitlines()
        assert {"date=" + row["time"][:10] for row in rows_of(text)} == {path.parent.parent.name}
    assert sorted(lines) == sorted(whole.splitlines())


def test_a_profile_without_a_start_replaces_only_its_own_partition(sh):
    export = ["opexport", "--format=jsonl", "--partition", "-o", "table"]
    for count in (1, 2):
        sh.run(*export, "--input=-", input=f"p;f {count}\n")
        (sh.folder / "stacks").write_text(f"p;f {10 * count}\n")
        for _ in range(2):
            sh.run(*export, "--input=stacks")
    rows = rows_of("".join(each.read_text() for each in sh.folder.rglob("*.jsonl")))
    assert sorted(row["samples"] for row in rows) == [1, 2, 10, 20]


def test_the_table_tells_of_all_damaged_files_and_of_a_choice_that_matches_none(sh):
    for number in range(3):
        (sh.folder / f"{number}.opcore").write_bytes(of_host(number)[:-5])
    export = ["opexport", "--format=jsonl", "--input=."]
    assert "cut short (and likewise in 2 more files)" in sh.run(*export).stderr
    assert "no samples match" in sh.run(*export, "image:mistyped", status=1).stderr


def test_what_a_source_does_not_know_is_null(sh):
    (sh.folder / "stacks").write_bytes(b'p;"a\xff\x1b 7\n')
    sh.run("opexport", "--input=stacks", "-o", "out.jsonl.gz")
    [row] = rows_of(gzip.decompress((sh.folder / "out.jsonl.gz").read_bytes()).decode())
    assert [row[key] for key in ("time", "host", "pid", "build_id")] == [None] * 4
    assert (row["stack"], row["samples"]) == (["p", '"a\\xff\\x1b'], 7)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--gzip", "are for jsonl"),
        ("--format=jsonl --partition", "Name it with -o"),
        ("--format=jsonl --interval=500ms", "whole number of seconds"),
    ],
)
def test_flags_that_do_not_fit_the_table(sh, flags, cause):
    assert (
        cause in sh.run("opexport", *flags.split(), "--input", ROOT / "examples", status=1).stderr
    )
