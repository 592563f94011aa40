"""Events in bytes, and events that have times but no samples."""

import json
import re

import pytest
from made_up import chunk, recording, varint
from test_pprof import measured

HEAP = measured(["inuse_objects/count", "inuse_space/bytes"], (3, 1_500_000_000), (900, 500_000))
TIMES = measured(["wall/milliseconds"], [1500], [500])
TEXT_REPORTS = ["", "-l", "-c", "--tree", "--group-by=symbol", "-l --confidence", "-la"]


@pytest.mark.parametrize(("content", "amount"), [(HEAP, "1.5 GB"), (TIMES, "1.5 s")], ids=str)
def test_every_report_gives_the_amount_with_its_unit(sh, content, amount):
    (sh.folder / "in").write_bytes(content)
    sh.run("opimport", "in", "-o", "converted")
    for source in ("in", "converted"):
        for flags in TEXT_REPORTS:
            done = sh.run("opreport", "--input", source, *flags.split())
            assert (amount if flags or content == HEAP else "2 s") in done.stdout, flags
            assert "warning" not in done.stderr and not re.search(r"\[ ?\d", done.stdout)
        assert amount in sh.run("opexport", "--input", source, "--format=svg").stdout
    assert sh.run("opreport", "-cgfn", "--input=in").stdout.split()[1].isdigit()


def test_bytes_are_a_unit_in_json_and_in_a_comparison(sh):
    (sh.folder / "in").write_bytes(HEAP)
    events = json.loads(sh.run("opreport", "--input=in", "--format=json").stdout)["events"]
    assert [each["unit"] for each in events] == ["bytes"]
    assert "1.5 GB" in sh.run("opdiff", "in", "--vs=in").stdout


def test_a_recording_that_said_bytes_in_its_description_has_that_unit(sh):
    entry = b"\5space\5bytes\0\0\0\0\1\1\3"
    (sh.folder / "in").write_bytes(recording(chunk(b"EVNT", varint(len(entry)) + entry)))
    events = json.loads(sh.run("opreport", "--input=in", "--format=json").stdout)["events"]
    assert [each["unit"] for each in events] == ["bytes"]


def test_times_claim_no_samples_and_no_interval(sh):
    (sh.folder / "in").write_bytes(TIMES)
    rows = sh.rows("symbol", "--input=in", "--confidence")
    assert [list(row.values()) for row in rows] == [
        ["f1", "0", "1500000000", "75.0000", "", ""],
        ["f2", "0", "500000000", "25.0000", "", ""],
    ]
    assert "sample" not in sh.run("opexport", "--input=in", "--format=svg").stdout
    assert [n for _, n in sh.stacks("--input=in").most_common()] == [1_500_000_000, 500_000_000]
    sh.run("opexport", "--input=in", "-o", "again.pb.gz")
    assert sh.rows("symbol", "--input=again.pb.gz", "--confidence") == rows


def test_contentions_are_counted_and_their_delay_is_a_time(sh):
    types = ["contentions/count", "delay/nanoseconds"]
    (sh.folder / "in").write_bytes(measured(types, (39, 610_000_000), (1, 219_000_000)))
    done = sh.run("opreport", "-ln", "--input=in")
    assert done.stdout.split()[:4] == ["610", "ms", "73.5826", "39"] and done.stderr == ""


def test_folded_stacks_of_a_heap_are_bytes(sh):
    (sh.folder / "in").write_bytes(HEAP)
    assert sorted(sh.stacks("--input=in").values()) == [500_000, 1_500_000_000]


def test_times_can_be_compared(sh):
    (sh.folder / "old").write_bytes(TIMES)
    (sh.folder / "new").write_bytes(measured(["wall/milliseconds"], [1500], [5000]))
    assert "nan" not in sh.run("opdiff", "--fail-above=5", "old", "--vs=old").stdout
    done = sh.run("opdiff", "--fail-above=5", "old", "--vs=new", status=1)
    assert "225.0%" in done.stderr and re.search(r"500.0 ms +5000.0 ms .* f2", done.stdout)
