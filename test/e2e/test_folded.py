"""Folded stacks from other tools as a source."""

import re
import shlex
from collections import Counter

import pytest
from support import REFERENCE, assert_share, need, reference

PUBLIC = sorted(path.name for path in REFERENCE.glob("text-profiles/folded/*"))
DECIMALS = "app;main;read;vfs_read_[k] 31.0\napp;main;parse 68.5\napp;main 0.5\n"


@pytest.fixture
def given(sh):
    def write(text, name="in"):
        (sh.folder / name).write_text(text)
        return f"--input={name}"

    return write


def percents(sh, key, *flags):
    return {row[key]: float(row["percent"]) for row in sh.rows(key, *flags)}


def exported(sh, *flags):
    return sh.run("opexport", "--format=folded", *flags).stdout


def test_the_first_name_is_a_frame_and_the_comm(sh, given):
    text = "main 100\nmain;parse;lex 600\nmain;render 300\n"
    source = given(text)
    assert sh.counts("comm", source, "--where=stack=main") == {"main": 1000}
    assert sh.counts("caller", source, "--where=symbol=render") == {"main": 300}
    assert exported(sh, source) == text
    for converter in ("opimport in -o again", "opexport --input=in --format=pprof -o again.pb"):
        sh.run(*converter.split())
        assert exported(sh, "--input", converter.split()[-1]) == text
    assert sh.run("opexport", "--format=svg", source).stdout.count("<title>main") == 1


def test_a_cut_below_the_threads_name_counts(sh, given):
    text = "app;[truncated];draw 250\napp;main 750\n"
    assert sh.stats(given(text))["complete_stacks"] == "750"
    assert sh.counts("comm", "--input=in", "--where=stack=app") == {"app": 1000}
    assert exported(sh, "--input=in") == text


def test_counts_with_decimals(sh, given):
    source = given(DECIMALS)
    assert sh.counts("mode", source) == {"user": 69, "kernel": 31}
    assert percents(sh, "symbol", source) == {"parse": 68.5, "vfs_read": 31, "main": 0.5}
    assert exported(sh, source) == "app;main 0.5\napp;main;parse 68.5\napp;main;read;vfs_read 31\n"
    assert percents(sh, "symbol", given("a 0.003\nb 1e-3\n")) == {"a": 75, "b": 25}


def test_files_with_and_without_decimals_have_one_scale(sh, given):
    fine, whole = given("a 100.5\nb 299.5\n", "fine"), given("a 100\nb 300\n", "whole")
    for order in ((fine, whole), (whole, fine)):
        assert percents(sh, "symbol", *order)["a"] == pytest.approx(25.06, abs=0.07)
    assert re.search(
        r"400\b.*400\b", sh.run("opdiff", "--fail-above=5", "whole", "--vs=fine").stdout
    )


def test_an_empty_stack_counts(sh, given):
    source = given("main;work 750\n 200\n50\n")
    assert sh.counts("symbol", source) == {"work": 750, "[unknown]": 250}
    assert sh.run("opreport", "-l", source).stderr == ""


def test_marks_say_kernel_generated_and_inlined(sh, given):
    source = given("java;run_[j];get_[i];hash_[i] 300\njava;run_[j];sys_read_[k] 100\n")
    assert sh.counts("mode,image,symbol", source) == {
        ("user", "[anon]", "run"): 300,
        ("kernel", "[kernel]", "sys_read"): 100,
    }
    assert sh.stacks(source) == {
        ("java", "run", "get", "hash"): 300,
        ("java", "run", "sys_read"): 100,
    }
    tree = sh.run("opreport", "--tree", source)
    assert "hash (inlined)" in tree.stdout and "warning" not in tree.stderr


def test_two_counts_are_refused_and_the_remedy_gives_both_profiles(sh, given):
    told = sh.run("opreport", given("main;parse 100 300\nmain;render 300 100\n"), status=1).stderr
    assert "two counts on every line" in told
    sides = [sh.run(*shlex.split(each), "in").stdout for each in re.findall(r"sed -E '.*?'", told)]
    assert [sh.counts("symbol", given(each, "side")) for each in sides] == [
        {"parse": 100, "render": 300},
        {"parse": 300, "render": 100},
    ]
    assert sh.counts("symbol", given("worker 1 100\nmain 5\n"))["worker 1"] == 100


def test_converted_files_keep_their_own_names_when_they_are_added_up(sh, given):
    for name, text in (("one", "a;b 10\n"), ("two", "c;d 30\n")):
        sh.run("opimport", given(text), "-o", name)
    assert exported(sh, "--input=one", "--input=two") == "a;b 10\nc;d 30\n"


@pytest.mark.parametrize("name", PUBLIC or ["absent"])
def test_public_files(sh, name):
    path = reference(f"text-profiles/folded/{name}")
    if name == "differential.txt":
        assert "two counts" in sh.run("opreport", "--input", path, status=1).stderr
        return
    roots = Counter()
    for line in path.read_text().splitlines():
        stack, count = line.rsplit(None, 1)
        roots[stack.split(";")[0].strip()] += float(count)
    rows = sh.run("opreport", "--tree", "-t0", "--format=csv", "--input", path).stdout
    found = re.findall(r"^([\d.]+),[\d.]+,\d+,samples,0,[^,]*,(.*)", rows, re.M)
    assert {name: float(share) for share, name in found} == pytest.approx(
        {name: 100 * count / roots.total() for name, count in roots.items()}, abs=1e-4
    )
    stats = sh.stats("--input", path)
    assert (int(stats["samples"]), stats["damaged_records"]) == (round(roots.total()), "0")


def test_a_recording_of_py_spy(sh):
    (sh.folder / "two.py").write_text(
        "import time\n"
        "def spin(seconds):\n"
        "    end = time.monotonic() + seconds\n"
        "    while time.monotonic() < end: pass\n"
        "def long(): spin(1.5)\n"
        "def short(): spin(0.5)\n"
        "long(); short()\n"
    )
    words = [
        "record",
        "--format=raw",
        "--function",
        "-o",
        "out",
        "--",
        "/usr/bin/python3",
        "two.py",
    ]
    done = sh.run(need("py-spy"), *words, status=None)
    if not (taken := re.search(r"Samples: (\d+)", done.stdout)):
        pytest.skip(f"py-spy cannot record: {done.stderr}")
    assert sh.stats("--input=out")["samples"] == taken[1]
    callers = sh.counts("caller", "--input=out", "--where=stack=<module> (two.py:1)")
    assert_share(callers["long (two.py:5)"], int(taken[1]), 0.75)
