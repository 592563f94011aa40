"""OProfile's commands, as its tutorials type them, on fresh recordings."""

import re
import shutil
import struct
from xml.etree import ElementTree

import pytest
from support import WORKLOADS, need, need_root

SHORT = [20, 12, 8]


@pytest.fixture
def prog(sh, build):
    shutil.copy(build("flat.cpp"), sh.folder / "prog")


def check_tutorial(shell):
    assert re.search(r"^\d+ .*alpha", shell.run("opreport", "-l", "symbols", "./prog").stdout, re.M)
    graph = shell.run("opreport", "--symbols", "--callgraph", "./prog").stdout
    assert re.search(r"^  \d+ .* main\n\d+ .*alpha", graph, re.M)
    assert re.search(
        r"^ +\d+ +\S+ :  +(while|x = )", shell.run("opannotate", "--source", "prog").stdout, re.M
    )


def test_the_tutorial(sh, prog):
    sh.record("--callgraph", "./prog", *SHORT)
    check_tutorial(sh)


def test_the_tutorial_when_only_operf_ran_under_sudo(sh, nobody):
    for name in ("flat.cpp", "work.h"):
        shutil.copy(WORKLOADS / name, nobody.folder)
    nobody.run("g++", "-O2", "-g", "-o", "prog", "flat.cpp")
    script = f"cd {nobody.folder} && operf --callgraph ./prog 20 12 8"
    sh.run("sh", "-c", script, env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    check_tutorial(nobody)


def test_separation_sets_the_default_columns_and_merge_undoes_it(sh, build):
    sh.record("--separate-thread", "-c", build("wide.cpp"), 0.2)
    threads = sh.counts("tid")
    text = sh.run("opreport", "--merge=cpu").stdout
    assert re.findall(r"thread ID of (\d+)", text) == sorted(threads, key=int)
    assert re.search(
        r"\n" + "".join(rf" +{threads[t]} 100.000" for t in sorted(threads, key=int)), text
    )
    assert "Processes" not in sh.run("opreport", "-m", "tgid,cpu").stdout
    for tid, count in threads.items():
        assert sh.counts("event", f"tid:{tid}").total() == count
    document = ElementTree.fromstring(sh.run("opreport", "-X", "-m", "cpu").stdout)
    assert {t.get("tid"): int(t.find("count").text) for t in document.iter("thread")} == threads


def test_append_adds_to_the_session_even_after_a_crash(sh, prog):
    sh.record("./prog", *SHORT)
    path = sh.folder / "oprofile_data/samples/current.opcore"
    path.write_bytes(path.read_bytes()[:-5])
    first = sh.counts("pid")
    sh.record("--append", "./prog", *SHORT)
    both = sh.counts("pid")
    assert len(both) == 2 and first < both
    assert [p.name for p in path.parent.iterdir()] == ["current.opcore"]


def test_flags_without_a_meaning_get_a_note(sh):
    done = sh.record("-l", "-V", "all", "-e", "CPU_CLK_UNHALTED:1000000:0:1:1", "true")
    assert done.stderr.count("has no effect") == 2
    sh.record("-e", "CPU_CLK_UNHALTED:1000000", "/usr/bin/python3", "-c", "sum(range(3000000))")
    assert sh.counts("event", "event:CPU_CLK_UNHALTED").total() > 0
    assert "has no effect" in sh.run("opreport", "--verbose=debug").stderr


def test_system_wide_sees_a_process_that_it_did_not_start(sh, prog):
    need_root()
    target = sh.start("./prog", 5000, 3000, 2000)
    sh.record("--system-wide", "sleep", 0.3)
    assert sh.counts("symbol", f"tgid:{target.pid}").most_common(1)[0][0] == "alpha"


def test_a_differential_pairs_functions_across_runs(sh, prog):
    sh.record("./prog", 40, 10, 0)
    sh.record("./prog", 10, 0, 40)
    text = sh.run("opreport", "-l", "{", "session:previous", "}", "{", "}").stdout
    assert re.search(r" -\d+\.\d+ .*alpha", text)
    assert re.search(r" (---|-9\d\.\d+) .*beta", text) and re.search(
        r" \+(\+\+|\d{3,}\.\d+) .*gamma_", text
    )


@pytest.mark.parametrize("recorder", ["operf", "perf"])
def test_an_archive_reports_and_annotates_without_the_originals(sh, build, recorder):
    sh.run("objcopy", "--only-keep-debug", build("flat.cpp"), "prog.debug")
    sh.run("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", build("flat.cpp"), "prog")
    if recorder == "perf":
        sh.run(need("perf"), "record", "-N", "-e", "cpu-clock", "-o", "data", "./prog", *SHORT)
    else:
        sh.record("-o", "data", "./prog", *SHORT)
    report = sh.run("opreport", "-lg", "--input=data").stdout
    sh.run("oparchive", "--input=data", "-o", "made")
    sh.run("sh", "-c", "mv made moved && rm prog prog.debug data")
    assert sh.run("opreport", "-lg", "archive:moved").stdout == report
    assert re.search(r"flat\.cpp:\d+ .*alpha", report)
    assert "imul" in sh.run("opannotate", "-a", "-i", "alpha", "archive:moved").stdout


def test_gprof_reads_what_opgprof_writes(sh, prog):
    sh.record("./prog", *SHORT)
    sh.run("opgprof", "./prog")
    text = sh.run(need("gprof"), "-b", "prog", "gmon.out").stdout
    own, called = sh.counts("symbol")["alpha"], sh.counts("symbol", "--where=stack=alpha").total()
    assert re.search(rf" {own}\.00 +{called} .* alpha", text)
    assert re.search(rf"{called}/{called} +main", text)


def test_opimport_keeps_the_names_of_a_perf_data_file(sh, prog):
    sh.run(need("perf"), "record", "-N", "-e", "cpu-clock", "-g", "-o", "data", "./prog", *SHORT)
    stacks = sh.stacks("--input=data", "--no-inline")
    sh.run("opimport", "data", "-o", "run.opcore")
    (sh.folder / "prog").unlink()
    assert sh.stacks("--input=run.opcore", "--no-inline") == stacks


def sample_file(order, version, header_size, counts):
    header = struct.pack(order + "5I", version, 4, 0, 0, 0) + bytes(header_size - 24)
    nodes = b"".join(struct.pack(order + "QII", key, count, 0) for key, count in counts)
    table = struct.pack(order + "II24x", 128, len(counts) + 1) + bytes(16) + nodes
    return b"DAE\n" + header + table.ljust(32 + 20 * 128, b"\0")


@pytest.mark.parametrize(
    ("order", "version", "size"),
    [("<", 0x11, 88), ("<", 0x12, 88), ("<", 0x13, 72), (">", 0x13, 68)],
)
def test_sample_files_of_each_version_and_of_a_foreign_machine(sh, prog, order, version, size):
    start = int(re.search(r"(\w+) T _Z5alpham", sh.run("nm", "prog").stdout)[1], 16)
    image = f"{{root}}{sh.folder}/prog"
    path = sh.folder / f"old/samples/current/{image}/{{dep}}/{image}/TIMER.0.0.all.all.all"
    path.parent.mkdir(parents=True)
    path.write_bytes(sample_file(order, version, size, [(start, 7), (start + 1, 5)]))
    if order == ">":
        (sh.folder / "old/abi").write_text(
            "sizeof_struct_opd_header 68\noffsetof_header_cg_to_anon_start 60\nlittle_endian 0\n"
        )
    assert sh.counts("symbol", "--session-dir=old") == {"alpha": 12}
    assert "Profiling through timer interrupt" in sh.run("opreport", "--input=old").stdout
    if order == ">":
        in_place = sh.run("opimport", "-a", "old/abi", "-o", path, path, status=1)
        assert "is an input" in in_place.stderr
        sh.run("opimport", "-a", "old/abi", "-o", "native", path)
        (sh.folder / "native").replace(path)
        (sh.folder / "old/abi").unlink()
        assert sh.counts("symbol", "--session-dir=old") == {"alpha": 12}
