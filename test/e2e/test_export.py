"""Each export, as its own viewer reads it, against opreport. pprof has more in test_pprof.py."""

import json
import os
import pty
import re
from collections import Counter

import pytest
import viewers
from support import ROOT, Shell, reference, short

FORMATS = ["folded", "pprof", "callgrind", "speedscope", "firefox", "svg"]
STACKS = """\
app;main;parse;lex 300
app;main;parse;parse;parse;lex 100
app;main;even;odd;even;odd 40
app;main;draw 500
app;main 50
helper;[truncated];draw 10
"""
# What to record, and the events that it gives.
RECORDINGS = {
    "recursion": ([], "deep.cpp", [30_000_000], ["cpu-clock"]),
    "wall": (["--wall"], "offcpu.cpp", [], ["wall-clock"]),
    "events": (["-e", "cpu-clock,page-faults:3"], "faults.c", [900], ["cpu-clock", "page-faults"]),
}


@pytest.fixture(scope="module")
def recorded(tools, build, tmp_path_factory):
    """recorded("wall") is a shell whose folder has that recording, which is made once."""
    shells = {}

    def shell_with(kind):
        if kind not in shells:
            shell = Shell(tmp_path_factory.mktemp(kind), tools)
            flags, source, words, _ = RECORDINGS[kind]
            shell.record(*flags, build(source), *words)
            shells[kind] = shell
        return shells[kind]

    return shell_with


def reported(sh, event, column, *flags):
    """opreport's figure for each function, inlined ones included."""
    costs = Counter()
    for row in sh.rows("symbol", "--inline", f"--where=event={event}", *flags):
        costs[row["symbol"]] += int(row[column])
    assert costs.total() > 0
    return +costs


def export(sh, form, *flags):
    sh.run("opexport", f"--format={form}", "-o", form, *flags)
    return form


def from_text(sh, text=STACKS):
    (sh.folder / "stacks").write_bytes(text.encode(errors="surrogateescape"))
    return "--input=stacks"


def columns(kind):
    """Each event, opreport's name for a figure, and the name that the figure has in exports."""
    events = RECORDINGS[kind][3]
    for event in events:
        yield event, "weight", event
        yield event, "samples", "samples" if len(events) == 1 else f"{event}_samples"


@pytest.mark.parametrize("kind", RECORDINGS)
def test_pprof_shows_opreports_figures(recorded, kind):
    sh = recorded(kind)
    path = export(sh, "pprof")
    for event, column, name in columns(kind):
        own, _ = viewers.pprof_top(sh, path, f"-sample_index={name}")
        assert own == reported(sh, event, column)


@pytest.mark.parametrize("kind", RECORDINGS)
def test_callgrind_annotate_shows_opreports_figures(recorded, kind):
    sh = recorded(kind)
    path = export(sh, "callgrind")
    for event, column, name in columns(kind):
        expected = reported(sh, event, column)
        assert viewers.callgrind_costs(sh, path, name.replace("-", "_")) == (
            expected.total(),
            expected,
        )


@pytest.mark.parametrize("kind", RECORDINGS)
def test_speedscope_has_opreports_weights(recorded, kind):
    sh = recorded(kind)
    profiles = viewers.speedscope(sh, export(sh, "speedscope"))
    events = RECORDINGS[kind][3]
    for event in events:
        chosen = [each for each in profiles if len(events) == 1 or each["name"].endswith(event)]
        assert viewers.speedscope_costs(chosen) == reported(sh, event, "weight")
        assert {each["unit"] for each in chosen} == {"nanoseconds" if "clock" in event else "none"}


@pytest.mark.parametrize(
    ("kind", "event", "column", "unit"),
    [
        ("recursion", "cpu-clock", "samples", 1),
        ("events", "page-faults", "samples", 1),
        ("wall", "wall-clock", "weight", 1e6),
    ],
)
def test_the_firefox_profiler_shows_opreports_figures(recorded, kind, event, column, unit):
    sh = recorded(kind)
    with viewers.firefox(sh, export(sh, "firefox", f"--where=event={event}")) as ask:
        own, _ = viewers.firefox_costs(ask)
    assert {name: round(cost * unit) for name, cost in own.items()} == reported(sh, event, column)


@pytest.mark.parametrize("kind", RECORDINGS)
def test_flame_graphs_and_folded_stacks_have_opreports_samples(recorded, kind):
    sh = recorded(kind)
    for event in RECORDINGS[kind][3]:
        chosen = f"--where=event={event}"
        expected = reported(sh, event, "samples")
        assert sh.stacks(chosen).total() == expected.total()
        root, *boxes = viewers.flame_boxes(sh, export(sh, "svg", chosen))
        assert root["samples"] == expected.total()
        nearest = min(abs(box["y"] - root["y"]) for box in boxes)
        threads = [box for box in boxes if abs(box["y"] - root["y"]) == nearest]
        rows = {row["comm"]: row for row in sh.rows("comm", chosen)}
        assert sum(box["percent"] for box in threads) > 99.9
        for box in threads:
            row = rows[box["name"]]
            assert box["samples"] == int(row["samples"])
            assert box["width"] == pytest.approx(root["width"] * float(row["percent"]) / 100, abs=1)


def test_periods_that_vary_size_every_export_by_weight(sh):
    """perf's hardware counters, in one process of a whole machine whose binaries are absent."""
    source = (f"--input={reference('perf-data/perf.data.callgraph-3.8')}", "--where=comm=perf")
    expected = reported(sh, "cycles", "weight", *source)
    assert viewers.pprof_top(sh, export(sh, "pprof", *source))[0] == expected
    assert viewers.callgrind_costs(sh, export(sh, "callgrind", *source), "cycles")[1] == expected
    assert "events: cycles samples\n" in (sh.folder / "callgrind").read_text()
    profiles = viewers.speedscope(sh, export(sh, "speedscope", *source))
    assert viewers.speedscope_costs(profiles) == expected
    with viewers.firefox(sh, export(sh, "firefox", *source)) as ask:
        assert viewers.firefox_costs(ask)[0] == expected


def test_inclusive_costs_count_recursion_once(sh):
    source = from_text(sh)
    expected = {"main": 990, "parse": 400, "lex": 400, "draw": 510, "even": 40, "odd": 40}
    expected |= {"[truncated]": 10, "app": 990, "helper": 10}
    assert viewers.pprof_top(sh, export(sh, "pprof", source))[1] == expected
    with viewers.firefox(sh, export(sh, "firefox", source)) as ask:
        assert viewers.firefox_costs(ask)[1] == expected
    expected |= {"[thread app]": 990, "[thread helper]": 10}
    path = export(sh, "callgrind", source)
    assert viewers.callgrind_costs(sh, path, "samples", inclusive=True) == (1000, expected)


def test_callgrind_has_inclusive_costs_of_real_recursion(recorded):
    sh = recorded("recursion")
    _, costs = viewers.callgrind_costs(sh, export(sh, "callgrind"), "samples", inclusive=True)
    costs = {short(name): cost for name, cost in costs.items()}
    for name in ("main", "phase_d200", "descend", "leaf", "inl_outer", "churn"):
        assert costs[name] == sh.counts("event", "--inline", f"--where=stack={name}").total() > 0


def test_callgrind_annotate_puts_samples_on_their_source_lines(recorded):
    sh = recorded("recursion")
    source = ROOT / "test/workloads/work.h"
    text = viewers.callgrind_annotate(
        sh, export(sh, "callgrind"), "--show=samples", "--auto=no", "--context=99", source
    )
    lines = source.read_text().splitlines()
    counts = sh.counts("line", "--where=file=work.h")
    assert counts.total() > 50
    for number, samples in counts.items():
        assert re.search(
            rf"^ *{samples:,} +{re.escape(lines[int(number) - 1].strip())}$", text, re.M
        )


def test_speedscope_has_each_threads_stacks_in_order_of_time(recorded):
    sh = recorded("recursion")
    profile = viewers.speedscope(sh, export(sh, "speedscope"))[0]
    assert profile["name"] == f"deep (tid {sh.rows('tid')[0]['tid']})"
    phases = [short(name) for stack in profile["samples"] for name in stack if "phase_" in name]
    assert phases == sorted(phases, key=lambda name: int(name.removeprefix("phase_d")))
    assert {"phase_d1", "phase_d50", "phase_d200"} <= set(phases)
    stack = next(stack for stack in profile["samples"] if stack[-1].startswith("churn"))
    assert [short(name) for name in stack[-4:]] == ["leaf", "inl_outer", "inl_inner", "churn"]


def test_the_firefox_profiler_shows_waits_as_markers_and_not_as_cpu_use(recorded):
    sh = recorded("wall")
    milliseconds = Counter()
    for row in sh.rows("state", "--where=comm=holder"):
        milliseconds[row["state"]] = int(row["weight"]) / 1e6
    with viewers.firefox(sh, export(sh, "firefox")) as ask:
        (holder,) = [t for t in ask("thread", "list")["threads"] if t["name"] == "holder"]
        found = ask("thread", "markers", "--list", "--limit=0", "--thread", holder["threadHandle"])
    blocked = sum(each["duration"] for each in found["flatMarkers"] if each["name"] == "blocked")
    assert blocked == pytest.approx(milliseconds["blocked"]) and blocked > 1900
    assert holder["cpuMs"] <= milliseconds["running"] + 0.001


@pytest.mark.parametrize("form", ["folded", "firefox", "svg"])
def test_a_format_for_one_event_says_which_it_took(recorded, form):
    done = recorded("events").run("opexport", f"--format={form}")
    assert "only cpu-clock was written" in done.stderr and "--where event=" in done.stderr


@pytest.mark.parametrize("form", FORMATS)
def test_no_inline_leaves_inlined_functions_out(recorded, form):
    sh = recorded("recursion")
    for flags, is_shown in (([], True), (["--no-inline"], False)):
        path = export(sh, form, *flags)
        text = (
            viewers.pprof(sh, "-raw", path) if form == "pprof" else (sh.folder / path).read_text()
        )
        assert ("inl_outer" in text) == is_shown and "descend" in text


def test_names_stay_text_in_every_viewer(sh):
    names = {
        '<script>&"x"</script>': None,
        "back\\slash {0} %s": None,
        "(7) fn=x": None,
        "日本語": None,
        "\x1b[2Jx": "\\x1b[2Jx",
        "caf\udce9": "caf\\xe9",
    }
    source = from_text(sh, "".join(f't"<\\;{name} {n}\n' for n, name in enumerate(names, 1)))
    expected = {shown or name: n for n, (name, shown) in enumerate(names.items(), 1)}
    assert viewers.callgrind_costs(sh, export(sh, "callgrind", source), "samples")[1] == expected
    profiles = viewers.speedscope(sh, export(sh, "speedscope", source))
    assert viewers.speedscope_costs(profiles) == expected and profiles[0]["name"] == 't"<\\'
    boxes = viewers.flame_boxes(sh, export(sh, "svg", source))
    assert {box["name"]: box["samples"] for box in boxes[2:]} == expected
    with viewers.firefox(sh, export(sh, "firefox", source)) as ask:
        assert viewers.firefox_costs(ask)[0] == expected
    assert viewers.pprof_top(sh, export(sh, "pprof", source))[0] == expected


def test_viewers_open_an_export_without_samples(sh):
    nothing = (from_text(sh), "--where=comm=absent")
    assert "samples/count" in viewers.pprof(sh, "-raw", export(sh, "pprof", *nothing))
    assert "PROGRAM TOTALS" in viewers.callgrind_annotate(sh, export(sh, "callgrind", *nothing))
    assert viewers.speedscope(sh, export(sh, "speedscope", *nothing))[0]["samples"] == []
    assert viewers.flame_boxes(sh, export(sh, "svg", *nothing)) == []
    with viewers.firefox(sh, export(sh, "firefox", *nothing)) as ask:
        assert ask("thread", "functions", "--thread=t-0")["functions"] == []


def test_exports_carry_the_warnings_to_whoever_opens_them(sh):
    source = from_text(sh, "app;main 7\n")
    warning = "too few samples: the event 'samples' has 7"
    assert warning in sh.run("opexport", source).stderr
    assert warning in viewers.pprof(sh, "-comments", export(sh, "pprof", source))
    assert warning in viewers.callgrind_annotate(sh, export(sh, "callgrind", source))
    with viewers.firefox(sh, export(sh, "firefox", source)) as ask:
        assert warning in json.dumps(ask("profile", "meta")["extra"])


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.SVG", "svg"),
        ("cpu.pb.gz", "pprof"),
        ("callgrind.out.1", "callgrind"),
        ("a.speedscope.json", "speedscope"),
        ("a.firefox.json", "firefox"),
        ("a.txt", "folded"),
    ],
)
def test_the_files_name_tells_the_format(sh, name, form):
    source = from_text(sh)
    sh.run("opexport", source, "-o", name)
    assert (sh.folder / name).read_bytes() == (sh.folder / export(sh, form, source)).read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "a.json"], "--format=speedscope or --format=firefox"),
        (["--format=speedscop", "-o", "a"], "speedscope"),
        (["-o", "absent/a.svg"], "absent/a.svg"),
        (["-o", "a.svg", "--input=absent"], "absent"),
    ],
)
def test_a_refused_export_is_explained_and_leaves_no_file(sh, flags, message):
    assert message in sh.run("opexport", from_text(sh), *flags, status=1).stderr
    assert [path.name for path in sh.folder.iterdir()] == ["stacks"]


def test_pprof_is_not_written_to_a_terminal(sh):
    screen, terminal = pty.openpty()
    process = sh.start("opexport", from_text(sh), "--format=pprof", stdout=terminal)
    assert "-o profile.pb.gz" in process.stderr.read() and process.wait() == 1
    os.close(screen)
    os.close(terminal)
