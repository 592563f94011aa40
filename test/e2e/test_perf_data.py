"""perf.data as a source: public recordings, fresh ones from perf, and damaged ones."""

import csv
import random
import re
import struct
import subprocess
from collections import Counter

import pytest
from made_up import CALLCHAIN, IP, KERNEL, TID, mapping, perf_data, record, sample, words
from support import REFERENCE, assert_shares, need, reference

PUBLIC = sorted(path.name for path in REFERENCE.glob("perf-data/*.expected.tsv"))


@pytest.mark.parametrize("name", PUBLIC or ["absent"])
def test_public_recordings_give_their_expected_counts(sh, name):
    table = reference(f"perf-data/{name}")
    with table.open() as rows:
        # The kinds of core of a hybrid CPU are one event.
        expected = {
            (re.sub(r"cpu_core/(.*)/", r"\1", r["event"]), r["pid"], r["image"]): int(r["samples"])
            for r in csv.DictReader(rows, delimiter="\t")
        }
    data = str(table).removesuffix(".expected.tsv")
    # The second form decodes the stacks too.
    for flags in ([], ["--where=stack=*"]):
        found = Counter()
        for (event, pid, mode, image), n in sh.counts(
            "event,pid,mode,image", "--input", data, *flags
        ).items():
            found[event, pid, "[kernel]" if mode == "kernel" else image] += n
        assert found == expected
    stats = sh.stats("--input", data)
    assert stats["damaged_records"] == stats["unknown_records"] == "0"


def test_kernel_and_module_symbols_have_perfs_counts(sh):
    folder = reference("guest/x86_64")
    expected = Counter()
    for count, image, name in re.findall(
        r"%\s+(\d+)\s+\S+\s+(\S+)\s+\[k\] (\S+)", (folder / "system.expected.txt").read_text()
    ):
        expected[image.replace(".kallsyms", ""), name] += int(count)
    flags = ["--input", folder / "system.data", "--where=mode=kernel"]
    assert sh.counts("image,symbol", *flags, "--kallsyms", folder / "kallsyms.zst") == expected


def test_a_symbol_list_of_another_kernel_is_not_used(sh):
    data = reference("guest/x86_64/system.data")
    for flags in ([], ["--kallsyms", reference("guest/arm64/kallsyms.zst")]):
        names = sh.counts("symbol", "--input", data, "--where=mode=kernel", *flags)
        assert all(name.startswith("[") for name in names)
        assert "--kallsyms" in sh.run("opreport", "-l", "--input", data, *flags).stderr


def perf_record(sh, *words):
    need("perf")
    return sh.run("perf", "record", "-N", "-o", "perf.data", "-F", 3989, *words)


@pytest.mark.parametrize(
    "flags",
    [
        ["-e", "cpu-clock"],
        ["-e", "cpu-clock", "-z", "-g"],
        ["-e", "cpu-clock", "-B"],
        ["-e", "cpu-clock", "--buildid-mmap", "-z", "--call-graph=dwarf"],
        ["-e", "cpu-clock,page-faults,task-clock", "-d", "--sample-cpu", "--switch-events"],
        ["-e", "{cpu-clock,task-clock}:S", "--per-thread"],
    ],
    ids=" ".join,
)
def test_fresh_recordings_agree_with_perf_script(sh, build, flags):
    perf_record(sh, *flags, build("flat.cpp"), 15, 9, 6)
    expected = Counter()
    for line in sh.run(
        "perf", "script", "-i", "perf.data", "-G", "-F", "event,period,ip,sym,dso"
    ).stdout.splitlines():
        period, event, _, name, image = line.split(maxsplit=4)
        if image.endswith("/flat)"):
            expected[event.rstrip(":"), name.split("(")[0]] += int(period)
    rows = sh.rows("event,symbol", "--input=perf.data", "--where=image=flat", "--where=symbol=*(*")
    found = {(r["event"], r["symbol"].split("(")[0]): int(r["weight"]) for r in rows}
    assert found == {key: n for key, n in expected.items() if key[1] in ("alpha", "beta", "gamma_")}
    assert len(found) >= 3


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=str)
def test_pipe_mode_from_standard_input(sh, build, flags):
    need("perf")
    command = [
        "perf",
        "record",
        "-N",
        "-e",
        "cpu-clock",
        *flags,
        "-o",
        "-",
        build("flat.cpp"),
        15,
        9,
        6,
    ]
    source = sh.start(*command, stdout=subprocess.PIPE)
    text = sh.run("opreport", "-l", "--input", "-", stdin=source.stdout).stdout
    counts = Counter({name: int(n) for n, name in re.findall(r"^(\d+) .* (\w+)\(", text, re.M)})
    assert_shares(counts, {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2})


@pytest.fixture
def recording(sh, build):
    perf_record(sh, "-e", "cpu-clock", "-g", build("flat.cpp"), 5, 3, 2)
    return (sh.folder / "perf.data").read_bytes()


def test_a_cut_file_gives_what_it_has_and_a_warning(sh, recording):
    start, size = struct.unpack_from("<QQ", recording, 40)
    totals = []
    for length in (start + size // 2 + 3, start + size, len(recording) - 900):
        (sh.folder / "cut").write_bytes(recording[:length])
        totals.append(sh.counts("event", "--input=cut").total())
        assert "cut short" in sh.run("opreport", "--input=cut").stderr
    assert 0 < totals[0] < totals[1] == totals[2] == sh.counts("event", "--input=perf.data").total()


def test_unknown_records_are_skipped_and_counted(sh, recording):
    data = bytearray(recording)
    at, size = struct.unpack_from("<QQ", data, 40)
    new_types = [60, 200, 0]
    while new_types:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind == 9:
            struct.pack_into("<I", data, at, new_types.pop())
        at += length
    (sh.folder / "odd").write_bytes(data)
    stats = sh.stats("--input=odd")
    assert stats["unknown_records"] == "3"
    assert int(stats["samples"]) == int(sh.stats("--input=perf.data")["samples"]) - 3


@pytest.mark.parametrize("kind", ["perf", "opcore"])
def test_damage_never_crashes_a_report(sh, build, recording, kind):
    if kind == "opcore":
        sh.record("-o", "own", build("flat.cpp"), 5, 3, 2)
        recording = (sh.folder / "own").read_bytes()
    dice = random.Random(1)
    for attempt in range(80):
        data = bytearray(
            recording[: dice.randrange(len(recording))] if attempt % 4 == 0 else recording
        )
        for _ in range(dice.choice([1, 4, 40]) if data else 0):
            data[dice.randrange(min(len(data), dice.choice([400, 10**9])))] = dice.choice(
                [0, 255, dice.randrange(256)]
            )
        (sh.folder / "damaged").write_bytes(data)
        done = sh.run("opreport", "-c", "--input=damaged", status=None)
        is_explained = "error: damaged: " in done.stderr
        assert done.returncode == 0 or (done.returncode == 1 and is_explained), done.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x7fELF" + bytes(100), "is not a profile"),
        (b"Dear reader,\nthis is prose.\n", "is not a profile"),
        (b"2ELIFREP" + bytes(100), "big-endian"),
        (b"PERFILE2" + bytes(20), "damaged perf.data header"),
        (b"\x89OPCORE\n\x63\0\0\0", "format version 99"),
    ],
)
def test_foreign_files_get_a_clear_error(sh, content, message):
    (sh.folder / "foreign").write_bytes(content)
    done = sh.run("opreport", "--input=foreign", status=1)
    assert "foreign: " in done.stderr and message in done.stderr and done.stdout == ""


@pytest.mark.parametrize(("reported", "in_all", "lost"), [(0, 9, 9), (5, 9, 9), (5, 0, 5)])
def test_losses_are_the_larger_of_the_rings_reports_and_perfs_total(sh, reported, in_all, lost):
    data = perf_data(sample(1, 1), record(2, words(0, reported)), record(13, words(in_all)))
    (sh.folder / "in").write_bytes(data)
    assert sh.stats("--input=in", "--input=in")["lost_samples"] == str(2 * lost)


def test_a_deferred_chain_joins_the_samples_that_wait_for_it(sh):
    in_kernel, in_user, later = -128, -512, -640
    kernel, user = [in_kernel, -8192, -8100], [0x1010, 0x2021, 0x3031]
    maps = [mapping(1, n << 12, b"/%d" % n) for n in (1, 2, 3)]

    def stacks(tail, *more):
        taken = (
            sample(1, 2**64 - 8192, words(3 + len(tail), *kernel, *tail), KERNEL),
            sample(1, user[0], words(len(tail), *tail)),
        )
        (sh.folder / "in").write_bytes(perf_data(*maps, *taken, *more, fields=IP | TID | CALLCHAIN))
        assert sh.stats("--input=in")["unknown_records"] == "0"
        return sh.stacks("--input=in")

    expected = stacks([in_user, *user])
    assert [stack[1:4] for stack in expected] == [("[3]", "[2]", "[1]")] * 2
    assert stacks([later, 77], record(22, words(77, 3, *user))) == expected
    assert [stack[1] for stack in stacks([later, 77])] == ["[truncated]"] * 2
