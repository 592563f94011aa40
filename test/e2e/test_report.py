"""opreport and opexport, mostly on folded stacks whose every figure is known."""

import csv
import gzip
import io
import json
import os
import pty
import re
import subprocess
from collections import Counter

import pytest
from support import BUILD, ROOT, need

STACKS = """\
app;main;parse;lex 300
app;main;parse;parse;parse;lex 100
app;main;draw 500
app;main 50
helper;[truncated];draw 50
"""
HEADER = """\
CPU: unknown
Counted samples events (samples) with a unit mask of 0x00 (No unit mask) count 1
"""


@pytest.fixture
def report(sh):
    (sh.folder / "stacks").write_text(STACKS)
    return lambda *flags, **more: sh.run("opreport", "--input=stacks", *flags, **more)


def test_symbols_have_oprofiles_layout(report):
    assert report("-l").stdout == HEADER + (
        "samples  %        symbol name\n"
        "550      55.0000  draw\n"
        "400      40.0000  lex\n"
        "50        5.0000  main\n"
    )
    assert report("-lna", "-t", 10, "-r").stdout == (
        "400      400           40.0000  40.0000    lex\n"
        "550      950           55.0000  95.0000    draw\n"
    )
    assert report("-ln", "-i", "l*,main", "-e", "main").stdout == "400      100.000  lex\n"


def test_the_summary_has_oprofiles_layout(sh, build):
    sh.record("-e", "cpu-clock:1000003", build("edges.c", "-fno-builtin"), "plt")
    lines = sh.run("opreport").stdout.splitlines()
    titles = ["cpu-clock:1000003|", "  samples|      %|", "-" * 18]
    assert re.fullmatch(r"CPU: .+", lines[0])
    assert re.fullmatch(
        r"Counted cpu-clock events \(.+\) with a unit mask of 0x00 \(.+\) count 1000003", lines[1]
    )
    assert lines[2:5] == titles and lines[6:9] == ["\t" + title for title in titles]
    images = sh.counts("image")
    assert lines[5] == f"{images.total():9} 100.000 edges"
    assert sorted(lines[9:]) == sorted(
        f"\t{n:9} {100 * n / images.total():7.4f} {os.path.basename(image)}"
        for image, n in images.items()
    )


def test_the_call_graph_counts_recursion_once(report):
    rule = "-" * 79 + "\n"
    assert (
        report("-c", "-n", "-i", "parse").stdout
        == rule
        + (
            "  100      20.0000  parse\n"
            "  400      80.0000  main\n"
            "0              0  parse\n"
            "  400      80.0000  lex\n"
            "  100      20.0000  parse\n"
            "  0              0  parse [self]\n"
        )
        + rule
    )
    assert "95.0% of the stacks are complete" in report("-c").stderr


def tree(report, *flags):
    rows = csv.DictReader(io.StringIO(report(*flags, "--format=csv").stdout))
    return [
        (int(r["depth"]), r["symbol"], r["inclusive_percent"][:-5], r["self_percent"][:-5])
        for r in rows
    ]


def test_trees(report):
    assert tree(report, "--tree") == [
        (0, "app", "95", "0"),
        (1, "main", "95", "5"),
        (2, "draw", "50", "50"),
        (2, "parse", "40", "0"),
        (3, "lex", "40", "40"),
        (0, "helper", "5", "0"),
        (1, "[truncated]", "5", "0"),
        (2, "draw", "5", "5"),
    ]
    assert tree(report, "--tree=bottom-up", "-t", 10) == [
        (0, "draw", "55", "55"),
        (1, "main", "", "50"),
        (2, "app", "", "50"),
        (0, "lex", "40", "40"),
        (1, "parse", "", "40"),
        (2, "main", "", "40"),
        (3, "app", "", "40"),
    ]
    assert "      lex" in report("--tree").stdout


def test_keys_and_filters(sh, report):
    def counts(keys, *flags):
        return sh.counts(keys, "--input=stacks", *flags)

    assert report("--group-by=comm", "--format=csv").stdout == (
        "comm,samples,weight,percent\napp,950,950,95.0000\nhelper,50,50,5.0000\n"
    )
    assert counts("caller", "--where=symbol=draw") == {"main": 500, "[truncated]": 50}
    assert counts("symbol", "--where=stack=pars?") == {"lex": 400}
    assert counts("comm", "--where=stack=[truncated]") == {"helper": 50}
    assert counts("symbol", "--where", "stack!=parse", "--where", "comm=a*") == {
        "draw": 500,
        "main": 50,
    }
    assert "passes the filters" in report("--where=comm=nothing").stderr


def test_every_key_adds_up_to_the_same_total(sh, build):
    sh.record(build("wide.cpp"), 0.2)
    keys = "event host app pid tid comm cpu cgroup mode state image symbol caller file line"
    keys += " address time:50ms"
    totals = {key: sh.counts(key).total() for key in keys.split()}
    assert set(totals.values()) == {int(sh.stats()["samples"])}
    assert sh.counts(",".join(keys.split())).total() == totals["event"]
    assert len(sh.counts("tid")) == 2 and len(sh.counts("time:50ms")) >= 4


def test_confidence_is_wilsons_interval(report):
    row = json.loads(report("-l", "--confidence", "--format=json").stdout)["rows"][1]
    assert row["symbol"] == "lex" and row["samples"] == 400
    assert (row["percent_low"], row["percent_high"]) == pytest.approx((37.0075, 43.0691), abs=1e-3)
    assert "40.0000  [37.01, 43.07]" in report("-l", "--confidence").stdout


def test_few_samples_get_a_warning_and_many_do_not(sh, report):
    assert report("-l").stderr == ""
    assert "too few samples" in sh.run("opreport", "--input=-", input="a;b 20\n").stderr


def test_folded_stacks_survive_a_round_trip(sh, build):
    sh.record(build("deep.cpp"), 20_000_000)
    sh.run("opexport", "--format=folded", "-o", "out")
    text = (sh.folder / "out").read_text()
    assert sh.run("opexport", "--format=folded", "--input=out").stdout == text != ""
    assert sh.counts("comm", "--input=out", "--input=out") == {
        "deep": 2 * sh.counts("event").total()
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: ("# made by hand\n\n" + text.replace("\n", "  \n\n")).rstrip().encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: subprocess.check_output([need("zstd")], input=text.encode()),
    ],
    ids=["crlf", "cr", "bom", "blanks", "gzip", "zstd"],
)
def test_folded_stacks_as_people_save_them(sh, report, save):
    (sh.folder / "saved").write_bytes(save(STACKS))
    done = sh.run("opreport", "--input=saved", "-c")
    assert (done.stdout, done.stderr) == (report("-c").stdout, report("-c").stderr)


def test_a_bad_folded_line_is_named(sh):
    done = sh.run("opreport", "-l", "--input=-", input=STACKS + "app;main;oops -1\n")
    assert "standard input:6:" in done.stderr and "oops" not in done.stdout


def test_names_stay_text(sh):
    (sh.folder / "odd").write_bytes(b'c;=cmd() 4\nc;a,"b" 3\nc;\x1b[2Jx 2\nc;caf\xe9 1\n')
    shown = ["=cmd()", 'a,"b"', "\\x1b[2Jx", "caf\\xe9"]
    assert [r["symbol"] for r in sh.rows("symbol", "--input=odd")] == ["'=cmd()", *shown[1:]]
    document = json.loads(sh.run("opreport", "-l", "--format=json", "--input=odd").stdout)
    assert [row["symbol"] for row in document["rows"]] == shown
    for flag in ("-l", "-c", "--group-by=symbol"):
        assert all(name in sh.run("opreport", flag, "--input=odd").stdout for name in shown)
    for flags, names in (([], ["=cmd\n", *shown[1:]]), (["-Dnormal"], shown)):
        tree = sh.run("opreport", "--tree", *flags, "--input=odd").stdout
        assert all(name in tree for name in names)


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour(sh, report, env, coloured):
    ours, theirs = pty.openpty()
    sh.start(
        "opreport",
        "-l",
        "--input=stacks",
        stdout=theirs,
        env={"TERM": "xterm", "NO_COLOR": ""} | env,
    ).wait()
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--group-by=symbl"], "Did you mean 'symbol'?"),
        (["--group-by=time"], "needs an interval"),
        (["--where=comm"], "is not a condition"),
        (["--where=stak=x"], "Did you mean 'stack'?"),
        (["--format=xls"], "text, csv, json, xml"),
        (["-t", "101"], "from 0 to 100"),
        (["--tree", "-c"], "one at a time"),
        (["--input=missing"], "missing: No such file"),
        (["-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_requests_are_explained(report, flags, message):
    assert message in report(*flags, status=1).stderr


def test_no_recording_is_explained(sh):
    assert "operf COMMAND" in sh.run("opreport", status=1).stderr


def test_each_tool_has_help_a_version_and_a_subcommand(sh, report):
    for tool in (path.name for path in sh.tools.iterdir() if path.is_symlink()):
        assert "Examples:" in sh.run(tool, "--help").stdout
        assert sh.run(tool, "--version").stdout.startswith(f"{tool}: opcore ")
    assert sh.run("opcore", "report", "-l", "--input=stacks").stdout == report("-l").stdout


def test_gprof2dot_draws_the_call_graph(sh, build):
    sh.record(build("flat.cpp"))
    graph = sh.run("opreport", "-cgf").stdout
    drawn = sh.run(need("gprof2dot"), "-f", "oprofile", input=graph)
    assert drawn.stderr == ""
    share = 100 * sh.counts("symbol")["alpha"] / sh.counts("event").total()
    assert re.search(rf"alpha.*\\n\({share:.2f}%\)", drawn.stdout)
    assert re.search(r'flat\.cpp:\d+:main" -> "[^"]*alpha', drawn.stdout)
    sh.run(need("dot"), "-Tpng", "-o", "graph.png", input=drawn.stdout)
    assert (sh.folder / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_the_examples(sh, report):
    assert sh.run(BUILD / "bin/custom_report", "stacks").stdout.split()[:2] == ["55.0%", "draw"]
    assert sh.run(BUILD / "bin/custom_engine").stdout.splitlines() == [
        " 53.3%  steady  move_pieces",
        " 26.7%  steady  draw",
        " 13.3%  warm-up  move_pieces",
        "  6.7%  warm-up  draw",
    ]


def test_a_program_profiles_a_region_of_its_own(anyone):
    rows = [line.split() for line in anyone.run("profile_a_region").stdout.splitlines()]
    counts = Counter({row[2]: int(row[1]) for row in rows if len(row) == 3})
    assert counts["solve()"] > counts["parse()"] > 0.1 * counts.total()
    assert counts["solve()"] + counts["parse()"] > 0.9 * counts.total()
    assert "prepare()" not in counts


def test_the_bundled_recording_opens_whole_with_its_names(sh):
    bundled = ["--input", ROOT / "examples/word_count.opcore"]
    assert sh.counts("symbol", *bundled).most_common(1)[0][0] == "count_words"
    assert "end mark" not in sh.run("opreport", *bundled).stderr
