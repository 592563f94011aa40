"""pprof files: what `go tool pprof` finds in opexport's, and what opreport finds in others'."""

import gzip
import random
import re
from collections import Counter

import pytest
from made_up import mapping, message, perf_data, sample
from support import ROOT, Shell
from viewers import pprof, pprof_top


@pytest.fixture(scope="module")
def exported(tools, build, tmp_path_factory):
    """A shell with a recording, and its export as out.pb.gz."""
    shell = Shell(tmp_path_factory.mktemp("exported"), tools)
    shell.record(build("deep.cpp"), 30_000_000)
    shell.run("opexport", "-o", "out.pb.gz")
    return shell


@pytest.fixture(scope="module")
def from_go(tools, build, tmp_path_factory):
    """A shell with the profiles that a Go program took of itself."""
    shell = Shell(tmp_path_factory.mktemp("go"), tools)
    shell.run(build("self_profile.go"), env={"GODEBUG": "asyncpreemptoff=1"})
    return shell


def figures(sh, keys, column, *flags):
    totals = Counter()
    for row in sh.rows(keys, *flags):
        totals[":".join(row[key] for key in keys.split(","))] += int(row[column])
    return +totals


def test_the_file_has_types_mappings_and_the_command(exported, build):
    program = build("deep.cpp")
    raw = pprof(exported, "-raw", "out.pb.gz")
    assert (exported.folder / "out.pb.gz").read_bytes().startswith(b"\x1f\x8b")
    assert "samples/count cpu-clock/nanoseconds[dflt]" in raw
    assert f"Comment: command: {program}\n" in raw
    build_id = re.search(r"Build ID: (\w+)", exported.run("readelf", "-n", program).stdout)[1]
    assert f" {program} {build_id} [FN][FL][LN][IN]" in raw.split("Mappings\n")[1].splitlines()[0]


def test_pprof_has_opreports_lines_and_marks_inlined_functions(exported):
    own, _ = pprof_top(exported, "out.pb.gz", "-lines", "-sample_index=samples")
    lines = {name.split()[-1]: n for name, n in own.items() if "work.h" in name}
    assert lines == figures(exported, "file,line", "samples", "--where=file=work.h") != {}
    assert re.search(r"inl_outer.* \(inline\)", pprof(exported, "-top", "out.pb.gz"))
    assert "6364136223846793005" in pprof(exported, "-list=churn", "out.pb.gz")


def test_pprof_disassembles_the_program_with_samples_where_opreport_has_them(exported):
    listing = pprof(exported, "-disasm=leaf", "-sample_index=samples", "out.pb.gz")
    shown = {int(at, 16): int(n) for n, at in re.findall(r"^ *(\d+) +\d+ +(\w+): ", listing, re.M)}
    expected = exported.counts("address", "--where=symbol=leaf")
    assert +Counter(shown) == {int(at, 16): n for at, n in expected.items()} != {}


def test_labels_choose_threads_and_states(sh, build):
    sh.record("--wall", build("offcpu.cpp"))
    sh.run("opexport", "-o", "out.pb.gz")
    tid = sh.rows("tid", "--where=comm=waiter")[0]["tid"]
    for key, value in (
        ("comm", "holder"),
        ("tid", tid),
        ("state", "blocked"),
        ("state", "running"),
    ):
        own, _ = pprof_top(sh, "out.pb.gz", f"-tagfocus={key}={value}")
        assert own == figures(sh, "symbol", "weight", "--inline", f"--where={key}={value}")
    keys = "pid,tid,comm,app,state,mode,image,symbol"
    assert sh.rows(keys, "--input=out.pb.gz") == sh.rows(keys)


@pytest.mark.parametrize("root", [[], ["--root=."]], ids=["binaries", "no binaries"])
def test_a_recording_survives_the_round_trip(exported, root):
    back = ("--input=out.pb.gz", *root)
    for keys in ("event,pid,tid,comm,app,mode", "image,caller,symbol", "file,line"):
        assert exported.rows(keys, *back) == exported.rows(keys)
    assert exported.stacks(*back) == exported.stacks()


def test_opreport_agrees_with_pprof_on_a_cpu_profile_from_go(from_go):
    source = ("--input=cpu.pb.gz", "--inline")
    for column, index in (("samples", "samples"), ("weight", "cpu")):
        own, _ = pprof_top(from_go, "cpu.pb.gz", f"-sample_index={index}")
        assert own == figures(from_go, "symbol", column, *source)
    stack, _ = from_go.stacks(*source).most_common(1)[0]
    assert (stack[0], *stack[-2:]) == ("spinner", "main.spin", "main.step")
    assert from_go.rows("symbol", "--input=cpu.pb.gz")[0]["symbol"] == "main.spin"


def test_a_heap_profile_is_two_events_weighed_in_bytes(from_go):
    rows = from_go.rows("event", "--input=heap.pb.gz", "--where=stack=main.hoard")
    assert sorted(row["event"] for row in rows) == ["alloc_space", "inuse_space"]
    for row in rows:  # The collector adds a few small objects of its own.
        assert 64 <= int(row["samples"]) < 128 and int(row["weight"]) >> 20 == 64


@pytest.mark.parametrize("name", ["cpu.pb.gz", "heap.pb.gz"])
def test_pprof_sees_no_change_in_a_file_that_went_through_opexport(from_go, name):
    from_go.run("opexport", "--input", name, "-o", "again.pb.gz")
    assert pprof_top(from_go, "again.pb.gz", "-lines") == pprof_top(from_go, name, "-lines")


@pytest.mark.parametrize("command", ["opimport --input={} -o kept", "oparchive --input={} -o kept"])
def test_a_conversion_keeps_the_lines_and_inlined_functions(from_go, sh, command):
    source = from_go.folder / "cpu.pb.gz"
    sh.run(*command.format(source).split(), "--root=.")
    for flags in (["--inline"], ["--no-inline"]):
        expected = sh.rows("symbol,file,line", "--input", source, *flags)
        assert sh.rows("symbol,file,line", "--input=kept", *flags) == expected
        assert expected[0]["file"].endswith("self_profile.go")


def test_a_heap_profile_has_the_bytes_that_pprof_shows(from_go):
    for event in ("inuse_space", "alloc_space"):
        own, _ = pprof_top(from_go, "heap.pb.gz", f"-sample_index={event}", "-unit=B")
        flags = ("--input=heap.pb.gz", "--inline", f"--where=event={event}")
        assert own == figures(from_go, "symbol", "weight", *flags)


def test_addresses_without_a_build_id_are_named_from_the_file_that_is_pointed_at(sh, build):
    program = build("flat.cpp")
    address = int(re.search(r"(\w+) [Tt] _Z5alpham", sh.run("nm", program).stdout)[1], 16)
    (sh.folder / "in").write_bytes(
        message(
            *((6, text) for text in (b"", b"samples", b"count", b"/gone/flat")),
            (1, message((1, 1), (2, 2))),
            (3, message((1, 1), (2, 0), (3, 1 << 20), (5, 3))),
            (4, message((1, 1), (2, 1), (3, address))),
            (2, message((1, 1), (2, 500))),
        )
    )
    assert "Point --image-path" in sh.run("opreport", "-l", "--input=in").stderr
    assert sh.counts("symbol", "--input=in", "--image-path", program.parent) == {"alpha": 500}


def test_a_file_is_read_without_gzip_from_a_pipe_and_added_to_others(from_go):
    plain = from_go.folder / "plain"
    plain.write_bytes(gzip.decompress((from_go.folder / "cpu.pb.gz").read_bytes()))
    once = from_go.stacks("--input=cpu.pb.gz")
    assert from_go.stacks("--input=plain", "--input=cpu.pb.gz") == once + once
    piped = from_go.run("sh", "-c", "cat cpu.pb.gz | opexport --input=-").stdout
    assert piped == from_go.run("opexport", "--input=plain").stdout != ""


def test_a_difference_and_an_old_format_are_explained(from_go):
    pprof(from_go, "-proto", "-output=less.pb.gz", "-diff_base=cpu.pb.gz", "cpu.pb.gz")
    assert "opdiff" in from_go.run("opreport", "--input=less.pb.gz").stderr
    assert "go tool pprof -proto" in from_go.run("opreport", "--input=heap.txt", status=1).stderr


def interpreters_profile(*more):
    """No mappings, addresses or counts, and numbers that are not packed: 30 ms in outer, 50 in
    inner."""
    strings = [b"", b"wall", b"milliseconds", b"outer", b"inner", b"a.py", b"thread id", b"42"]
    return message(
        *((6, text) for text in strings),
        (1, message((1, 1), (2, 2))),
        (11, message((1, 1), (2, 2))),
        (12, 10),
        *((5, message((1, n), (2, 2 + n), (4, 5))) for n in (1, 2)),
        *((4, message((1, n), (4, message((1, n), (2, 10 * n))))) for n in (1, 2)),
        (2, message((1, 1), (2, 30))),
        (2, message((1, 2), (1, 1), (2, 50), (3, message((1, 6), (2, 7))))),
        *more,
    )


def test_a_profile_without_addresses_keeps_its_functions_apart(sh):
    (sh.folder / "in").write_bytes(interpreters_profile())
    assert pprof_top(sh, "in")[0] == figures(sh, "symbol", "weight", "--input=in")
    assert figures(sh, "tid,symbol,file,line", "samples", "--input=in") == {
        "-1:outer:a.py:10": 3,
        "42:inner:a.py:20": 5,
    }


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ((2, message((1, 9), (2, 1))), "refers to location 9"),
        ((2, message((1, 1), (2, 1), (2, 1))), "one value for each type"),
        ((2, message((1, 1), (2, 1 << 62))), "63 bits"),
        ((5, message((1, 2))), "defines function 2 twice"),
        ((5, message((1, 3), (2, 99))), "refers to string 99"),
        ((4, 7), "must be a message"),
    ],
)
def test_a_file_that_breaks_the_rules_is_refused_with_the_cause(sh, field, cause):
    (sh.folder / "in").write_bytes(interpreters_profile(field))
    assert cause in sh.run("opreport", "--input=in", status=1).stderr


def test_damage_gives_a_report_or_an_error_that_names_the_file(sh):
    sh.run("opexport", "--input", ROOT / "examples/word_count.opcore", "-o", "whole.pb.gz")
    whole = gzip.decompress((sh.folder / "whole.pb.gz").read_bytes())
    (sh.folder / "bad").write_bytes(whole[: len(whole) // 2])
    assert "damaged pprof file" in sh.run("opreport", "--input=bad", status=1).stderr
    chance = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        (sh.folder / "bad").write_bytes(damaged)
        done = sh.run("opexport", "--input=bad", "--format=callgrind", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "bad" in done.stderr), done.stderr


def measured(types, *samples, more=()):
    """Each sample is in a function of its own, `f1` and so on."""
    ids = range(1, len(samples) + 1)
    strings = ["", *(f"f{n}" for n in ids), *(word for each in types for word in each.split("/"))]
    return message(
        *((tag, strings.index(text)) for tag, text in more),
        *((1, message(*enumerate(map(strings.index, each.split("/")), 1))) for each in types),
        *((2, message((1, n), *((2, value) for value in samples[n - 1]))) for n in ids),
        *((4, message((1, n), (4, message((1, n))))) for n in ids),
        *((5, message((1, n), (2, n))) for n in ids),
        *((6, text.encode()) for text in strings),
    )


def test_a_count_that_the_file_prefers_or_that_stands_alone_is_an_event(sh):
    types = ["alloc_objects/count", "alloc_space/bytes", "faults/count", "read/kilobytes"]
    values = (99, 100, 5, 1), (1, 9900, 0, 2)
    (sh.folder / "in").write_bytes(measured(types, *values, more=[(14, "alloc_objects")]))
    assert sh.rows("event", "--input=in")[0]["event"] == "alloc_objects"
    assert figures(sh, "event", "weight", "--input=in") == {
        "alloc_objects": 100,
        "alloc_space": 10000,
        "faults": 5,
        "read": 3072,
    }


def test_newer_fields_are_passed_over_and_a_wish_to_drop_frames_is_told(sh):
    (sh.folder / "in").write_bytes(measured(["samples/count"], [7], more=[(15, "f1"), (7, "f1")]))
    assert sh.counts("symbol", "--input=in") == {"f1": 7}
    assert "frames to be dropped" in sh.run("opreport", "--input=in").stderr


def test_pprof_keeps_the_pid_0(sh):
    (sh.folder / "in").write_bytes(
        perf_data(mapping(1, 4096, b"//anon"), sample(0, 1), sample(1, 4096))
    )
    sh.run("opexport", "--input=in", "-o", "out.pb.gz")
    assert "pid:[0 pid]" in pprof(sh, "-raw", "out.pb.gz")
