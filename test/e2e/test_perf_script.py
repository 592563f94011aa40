"""The text of perf script as a source."""

import json
import re
from collections import Counter

import pytest
from support import REFERENCE, need, reference, short

PUBLIC = sorted(path.stem for path in REFERENCE.glob("text-profiles/perf-script/*.txt"))
CHAINS = """\
# hostname : box
# cmdline : /usr/bin/perf record -g ./server --password=X
#
Web Content 2  70/71    [003]  10.000100:     300000 cpu_core/cycles/P: 
\tffffffff81000010 do_read+0x10 ([kernel.kallsyms])
\t            1234 operator new(unsigned long) const+0x4 (/opt/my app (x86)/lib.so)
\t            2000 inner+0x20 (inlined)
\t            2000 outer(int)+0x20 (/opt/server (deleted))
\t               0 [unknown] ([unknown])

dd  72/72    [000]  10.500100:     100000 cpu_atom/cycles/P: 
\t    7f0000001000 JS:*run a.js:1 (/tmp/perf-72.map)
\tffffffffffffffff [unknown] ([unknown])

dd  72/72    [000]  10.600100: sched:sched_switch: prev_comm=dd prev_pid=72 ==> next_pid=0
\tffffffffc0000020 hook+0x2 (/lib/modules/6.1/my-driver.ko)

"""  # noqa: W291


def perf_script(sh, *flags):
    text = sh.run("perf", "script", "-i", "perf.data", *flags).stdout
    (sh.folder / "text").write_text(text)
    assert sh.stats("--input=text")["damaged_records"] == "0"


def perfs_counts(sh, image):
    flags = ["--stdio", "--no-children", "--no-inline", "-gnone", "-q", "-Fsample,dso,sym", "-t|"]
    rows = [
        [cell.strip() for cell in line.split("|")]
        for line in sh.run("perf", "report", "-i", "perf.data", *flags).stdout.splitlines()
        if "|" in line
    ]
    return Counter({short(name[4:]): int(count) for count, dso, name in rows if dso == image})


@pytest.mark.parametrize("flags", [[], ["-g"], ["--call-graph", "dwarf"]], ids=str)
def test_a_new_binary_has_perfs_counts_through_perf_data_and_through_text(sh, build, flags):
    # perf links the binary into its cache, which changes the file's ctime.
    sh.run("cp", build("flat.cpp"), "flat")
    env = {"HOME": str(sh.folder)}
    sh.run(need("perf"), "record", "-o", "perf.data", *flags, "./flat", 15, 9, 6, env=env)
    assert (sh.folder / "flat").stat().st_nlink == 2
    expected = perfs_counts(sh, "flat")
    assert min(expected[name] for name in ("alpha", "beta", "gamma_")) > 20
    perf_script(sh, "--no-inline")
    for source in ("perf.data", "text"):
        assert sh.counts("symbol", "--input", source, "--where=image=flat") == expected
    perf_script(sh)
    found = sh.counts("symbol", "--input=text")
    assert all(found[name] == expected[name] for name in ("alpha", "beta", "gamma_"))


@pytest.mark.parametrize("chains", [[], ["-g"]], ids=["flat", "chains"])
def test_any_choice_of_fields(sh, build, chains):
    sh.run("cp", build("flat.cpp"), "my app 2")
    words = ["-N", "-o", "perf.data", "-e", "cpu-clock,page-faults", "--sample-cpu", *chains]
    sh.run(need("perf"), "record", *words, "sh", "-c", "'./my app 2' 5 3 2\ntrue\n\ntrue 1")
    for flags, keys in {
        "": "event,comm,tid,cpu,symbol",
        "--header --ns -F+pid,+misc": "event,host,comm,pid,tid,cpu,image,symbol",
        "--show-mmap-events --show-task-events": "event,comm,symbol",
        "-F+srcline": "event,comm,symbol",
        "-F+insn": "event,comm,image,symbol",
        "-Fcomm,ip,sym,dso": "comm,image,symbol",
        "-Fcomm,pid,event,ip,sym,dso": "event,comm,pid,symbol",
        "-Fcomm,tid,period,event,ip,sym": "event,comm,tid,symbol",
        "-Fcomm,tid,cpu,time,ip,sym,symoff": "comm,tid,cpu,symbol",
        "-Fevent,ip,sym,dso": "event,image,symbol",
        "-Fip,sym": "symbol",
    }.items():
        perf_script(sh, "--no-inline", *flags.split())
        hot = "--where=symbol=[abg]*[a_]"  # alpha, beta and gamma_, but not getrandom
        found = sh.counts(keys, "--input=text", hot, "--where=mode=user")
        assert found == sh.counts(keys, "--input=perf.data", hot, "--where=mode=user") != {}, flags
        assert sh.stats("--input=text")["samples"] == sh.stats("--input=perf.data")["samples"]
    perf_script(sh)
    assert sh.weights("event", "--input=text") == sh.weights("event", "--input=perf.data")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: re.sub(r" +\n", "\n", text.replace("\t", "    ")).strip(),
        lambda text: re.sub(r"[ \t]+", " ", text).replace("\n\n", "\n"),
    ],
    ids=["clean", "windows", "cr", "spaces", "squeezed"],
)
def test_each_field_and_names_with_spaces(sh, save):
    (sh.folder / "in").write_bytes(save(CHAINS).encode())
    rows = sh.rows("event,host,comm,pid,tid,cpu,time:100ms,mode,image", "--input=in")
    assert [",".join(list(row.values())[:11]) for row in rows] == [
        "cycles:P,box,Web Content 2,70,71,3,0,kernel,[kernel],1,300000",
        "cycles:P,box,dd,72,72,0,0.5,user,[anon],1,100000",
        "sched:sched_switch,box,dd,72,72,0,0.6,kernel,[my_driver],1,1",
    ]
    assert sh.run("opexport", "--input=in").stdout.splitlines() == [
        "Web Content 2;[unknown];outer(int);inner;operator new(unsigned long) const;do_read 2"
    ]
    assert sh.stacks("--input=in", "--where=comm=dd") == {
        ("dd", "[truncated]", "JS:*run a.js:1"): 1
    }
    tree = sh.run("opreport", "--tree", "--format=json", "--input=in").stdout
    assert '"/opt/my app (x86)/lib.so"' in tree and '"/opt/server"' in tree
    assert "password" not in tree and "skipped" not in tree


def test_a_name_may_end_in_parentheses(sh):
    (sh.folder / "in").write_text("node  1234 \n\t            1000 RegExp:(a+b) (c)\n")
    assert [row["symbol"] for row in sh.rows("symbol", "--input=in")] == ["RegExp:(a+b) (c)"]


def test_a_running_function_without_an_image_is_told(sh):
    (sh.folder / "in").write_text("a 1 1.0: cycles:\n\t10 work (inlined)\n\t20 main (/a)\n")
    assert "--no-inline" in sh.run("opreport", "--input=in").stderr


def test_a_line_of_another_kind_is_named(sh):
    (sh.folder / "in").write_text(CHAINS + "Check IO/CPU overload!\n")
    assert "in:18: the line is neither" in sh.run("opreport", "--input=in").stderr


def test_a_chain_beyond_the_limit_is_refused(sh):
    (sh.folder / "in").write_text("a 1 1.0: cycles:\n" + "\t1 f (/a)\n" * 65537)
    assert "in:65538: the sample has more" in sh.run("opreport", "--input=in", status=1).stderr


def test_waits_are_times(sh):
    (sh.folder / "in").write_text("a 1 18446744069.414584: 1500000000 offcpu-time:\n\t1 f (/a)\n")
    assert sh.run("opreport", "-ln", "--input=in").stdout.split() == [
        *("1.5", "s", "100.000", "a", "f")
    ]


@pytest.mark.parametrize("name", PUBLIC or ["absent"])
def test_public_files_have_flamegraphs_totals_and_depths(sh, name):
    public = reference(f"text-profiles/perf-script/{name}.txt")
    # FlameGraph's script drops a last sample that no blank line follows.
    text = sh.folder / "in"
    text.write_bytes(public.read_bytes().rpartition(b"\n\n")[0])
    expected = Counter()
    for line in public.with_suffix(".expected.folded").read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        expected[stack.split(";")[0], stack.count(";")] += int(weight)
    first = sh.rows("event", "--input", text)[0]["event"]
    flags = ["--input", text, f"--where=event={first}"]
    assert sh.stats(*flags)["damaged_records"] == "0"
    sh.run("opexport", *flags, "--format=speedscope", "-o", "out")
    found = Counter()
    for profile in json.loads((sh.folder / "out").read_text())["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            found[len(stack)] += weight
    assert found == sum((Counter({depth: n}) for (_, depth), n in expected.items()), Counter())
    by_comm = sum((Counter({comm: n}) for (comm, _), n in expected.items()), Counter())
    assert {k.replace(" ", "_"): n for k, n in sh.weights("comm", *flags).items()} == by_comm
