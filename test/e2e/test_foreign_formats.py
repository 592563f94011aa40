"""A format that is not read is named, with the way to convert it."""

import pytest

DTRACE = """\
CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s


              unix`mutex_enter+0x10
              genunix`read+0x2a
               12
"""


@pytest.mark.parametrize(
    ("content", "name", "command"),
    [
        ("FLR\0\0\2\0\1", "JFR", "jfrconv -o collapsed"),
        (DTRACE, "DTrace", "stackcollapse.pl"),
        ("Attaching 1 probe...\n\n@[\n    read+18\n    main+4\n]: 7\n", "bpftrace", "-bpftrace.pl"),
        ("Full thread dump OpenJDK\n\tat a.b(A.java:1) 3\n", "Java thread dump", "-jstack.pl"),
        ("Analysis of sampling a (pid 1) every 1\nCall graph:\n", "sample", "-sample.awk"),
        ("# callgrind format\nversion: 1\nevents: Ir\nfn=a\n3 5\n", "callgrind", "_annotate"),
        ("cmd: a\ntime_unit: i\n#--\nsnapshot=0\n", "massif", "ms_print"),
        ("# Samples: 1K\n# Overhead  Command\n 99%  a\n", "perf report", "perf script"),
        ('{"nodes":[{"id":1,"callFrame":{}}]}', ".cpuprofile", "--perf-basic-prof"),
        (" Performance counter stats for './t':\n\n 1.5 msec task-clock\n", "perf stat", "operf"),
        ("goroutine 1 [running]:\ncreated by main.main in goroutine 7\n", "goroutines", "/debug/"),
        ('[{"name":"f","ph":"B"}]', "Chrome trace", "-chrome-tracing.py"),
        ("gmon\1\0\0\0", "gmon.out", "gprof PROGRAM"),
    ],
    ids=lambda value: value[:12].strip("\0\1").split("\0")[0],
)
def test_the_message_has_the_name_and_a_command(sh, content, name, command):
    (sh.folder / "in").write_text(content)
    cause, remedy = sh.run("opreport", "--input=in", status=1).stderr.splitlines()
    assert name in cause and command in remedy


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("html", "HTML"),
        ("svg", "SVG"),
        ("speedscope", "speedscope"),
        ("firefox", "Firefox"),
        ("callgrind", "callgr"),
    ],
)
def test_exports_that_cannot_be_read_back_are_named(sh, form, name):
    sh.run("opexport", "--input=-", f"--format={form}", "-o", "out", input="a;b 5\n")
    assert name in sh.run("opreport", "--input=out", status=1).stderr


@pytest.mark.parametrize(
    "content",
    [
        "ffffffff81000000 T _text\n",
        "Notes:\na test (of prose)\n",
        "dd (a program)\n",
        "Page 1\nof\nprose\n",
    ],
)
def test_other_text_is_not_taken_for_that_of_perf_script(sh, content):
    assert "not a profile" in sh.run("opreport", "--input=-", input=content, status=1).stderr
