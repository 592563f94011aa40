"""What opannotate shows, for programs that the tests build and record."""

import contextlib
import json
import os
import platform
import pty
import re
from collections import Counter

import pytest
from annotate_support import LABEL, annotate, counted, make_project, reported
from support import WORKLOADS, Shell, assert_share, reference

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 instructions")


def without_extras(text):
    """The rule that docs/opannotate.md gives."""
    return re.sub(r" /\*>> .*", "", re.sub(r"(?m)^ */\*>> .*\n", "", text))


def without_command(text):
    return re.sub(r"Command line: .*", "", text)


def line_number(comment):
    lines = (WORKLOADS / "annotate_inline.c").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


@pytest.fixture(scope="module")
def project(tools, tmp_path_factory):
    """One recording for the tests that change nothing."""
    return make_project(Shell(tmp_path_factory.mktemp("annotate").resolve(), tools), scale=100)


def as_json(sh, *flags):
    return json.loads(annotate(sh, "--format=json", *flags))


def test_source_points_at_the_four_stream_loops(sh, build):
    # Without the flag, the copy loop becomes a call of memcpy.
    sh.record(build("annotate_stream.c", "-fno-tree-loop-distribute-patterns"), 120)
    text = annotate(sh, "--source", "-x")
    by_loop = Counter()
    for line, count in counted(text).items():
        by_loop[(re.findall(r"// (\w+)", line) or ["elsewhere"])[0]] += count
    kernels = ["copy", "scale", "add", "triad"]
    assert sum(by_loop[name] for name in kernels) >= 0.95 * by_loop.total()
    for name in kernels:
        assert by_loop[name] >= 0.05 * by_loop.total()
        assert int(re.search(rf"// {name} loop /\*>> loop: +(\d+)", text)[1]) > 0.9 * by_loop[name]
    hottest = text[text.index("Hottest lines:") :]
    assert all(f"// {name} " in hottest for name in kernels)


@pytest.mark.parametrize("mode", ["-s", "-a", "-sa"])
def test_counts_add_up_to_the_report(project, mode):
    functions = reported(project)
    for name in ["nested", "direct", "straight"]:
        text = annotate(project, mode, "-i", name)
        assert counted(text).total() == functions[name]
        # The others may have no sample in the file where they begin, which is then not listed.
        if mode != "-s" or name == "straight":
            assert re.search(rf"/\* {name} total: +{functions[name]} 100.000 \*/", text)


def test_layout_of_source(project):
    lines = annotate(project, "-s", "--no-extras", "-i", "straight").splitlines()
    assert lines[:7] == [
        "/* ",
        " * Command line: opannotate -s --no-extras -i straight ",
        " * ",
        " * Interpretation of command line:",
        " * Output annotated source file with samples",
        " * Output all files",
        " * ",
    ]
    total = reported(project)["straight"]
    heading = f' * Total samples for file : "{project.folder}/src/main.c"'
    assert lines[9:17] == [" */", "/* ", heading, " * ", f" * {total:6} 100.000", " */", "", ""]
    assert all(line[14:16] == " :" for line in lines[17:])
    shown = [re.sub(r" /\* straight total.*", "", line[16:]) for line in lines[17:]]
    assert shown == (project.folder / "src/main.c").read_text().splitlines()


@pytest.mark.parametrize("flags", [["-s"], ["-a"], ["-sa"], ["-s", "-t60"]], ids=" ".join)
def test_one_rule_strips_the_extras(project, flags):
    full, plain = annotate(project, *flags), annotate(project, *flags, "--no-extras")
    assert "/*>> " in full and "/*>>" not in plain
    assert without_command(without_extras(full)) == without_command(plain)


def test_inlined_cost_is_shown_on_the_calling_lines(project):
    text = annotate(project, "-s", "-x")
    inner, outer, direct = (
        int(re.search(rf"// {name} call .*inlined here: +(\d+)", text)[1])
        for name in ["inner", "outer", "direct"]
    )
    functions = reported(project)
    assert 0.95 * functions["nested"] <= inner <= outer <= functions["nested"]
    assert 0.95 * functions["direct"] <= direct <= functions["direct"]


def test_a_file_with_only_inlined_cost_is_still_shown(project):
    lines = annotate(project, "-s", "-i", "direct", "-t", "50").splitlines()
    assert not any("Total samples" in line and "main.c" in line for line in lines)
    assert any(f"main.c:{line_number('direct call')} " in line for line in lines)


def test_a_file_of_the_users_is_listed_without_samples_of_its_own(project):
    text = annotate(project, "-s", "-i", "nested")
    assert re.findall(r'Total samples for file : ".*/(.*)"', text) == ["work.h", "main.c"]
    assert counted(text).total() == reported(project)["nested"]


def test_inline_chains_name_each_call(project):
    inner, outer = line_number("inner call"), line_number("outer call")
    chain = f"/*>> inlined: churn at main.c:{inner}, in middle at main.c:{outer} */"
    assert chain in annotate(project, "-a", "-i", "nested")


def test_loops_nest_and_a_backward_jump_is_none(project):
    functions = {each["symbol"]: each for each in as_json(project, "-a", "-x")["functions"]}
    outer, inner = functions["nested"]["loops"]
    assert (outer["depth"], inner["depth"]) == (1, 2)
    assert outer["source"]["line"] == line_number("outer loop")
    assert inner["source"]["inlined"] == "churn"
    body = range(int(inner["first"], 16), int(inner["last"], 16) + 1)
    inside = [
        each for each in functions["nested"]["instructions"] if int(each["address"], 16) in body
    ]
    samples = sum(each["self"][0]["samples"] for each in inside if "self" in each)
    assert inner["total"][0]["samples"] == samples > 0
    assert functions["straight"]["loops"] == []
    assert re.search(rf"loop 2 in loop 1 at work.h:\d+: +{samples} ", annotate(project, "-a"))


def test_json_agrees_with_the_text(project):
    report = as_json(project, "-s", "-x")
    own = [
        line["self"][0]["samples"]
        for file in report["files"]
        for line in file["lines"]
        if "self" in line
    ]
    assert sum(own) == counted(annotate(project, "-s", "-x")).total()
    assert report["hottest_lines"][0]["self"][0]["samples"] == max(own)
    assert report["total"][0]["samples"] == sum(reported(project).values())


def test_filters_and_thresholds(project):
    def files(*flags):
        return re.findall(r'Total samples for file : ".*/(.*)"', annotate(project, "-sx", *flags))

    def labels(*flags):
        return [label for label, _, _ in LABEL.findall(annotate(project, "-ax", *flags))]

    assert sorted(files("--include-file=src")) == ["main.c", "work.h"]
    assert files("--include-file=*.h") == ["work.h"]
    assert files("--include-file=src", "--exclude-file=work.*") == ["main.c"]
    assert files("-t", "60", "-i", "nested,direct") == ["work.h"]
    assert labels("-i", "nested,direct") == ["nested", "direct"]
    assert labels("-i", "nested,direct", "-t", "50") == ["nested"]
    assert labels("-i", "nested,direct", "-e", "nested") == ["direct"]
    refused = project.run("opannotate", "-s", "-i", "absent", status=1)
    assert "no sampled function is called 'absent'" in refused.stderr


@x86_only
def test_syntaxes_and_named_targets(project):
    att = annotate(project, "-a", "-x")
    assert re.search(r"\tj\w+ +[0-9a-f]+ <nested\+0x[0-9a-f]+>\n", att)
    assert re.search(r"\(%rip\).* # [0-9a-f]+ <sink>\n", att)
    intel = annotate(project, "-a", "-x", "--objdump-params=-M intel")
    assert "QWORD PTR [rip+" in intel and "%rax" not in intel
    assert counted(intel) == counted(annotate(project, "-a", "-x", "--syntax=intel"))
    assert (
        "'-r' in --objdump-params" in project.run("opannotate", "-a", "--objdump-params=-r").stderr
    )


@x86_only
@pytest.mark.parametrize(("flags", "name"), [((), "getenv@plt"), (("-fno-plt",), "getenv@got")])
def test_calls_of_other_images_are_named(sh, flags, name):
    text = annotate(make_project(sh, *flags), "-a", "-i", "main")
    assert re.search(rf"\tcall .* <{name}>\n", text)
    assert re.search(r"\tcall +[0-9a-f]+ <nested>\n", text)


def on_terminal(sh, *flags, **env):
    reader, writer = pty.openpty()
    sh.start("opannotate", *flags, stdout=writer, env={"TERM": "xterm", "NO_COLOR": ""} | env)
    os.close(writer)
    text = b""
    with open(reader, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while block := terminal.read(65536):
            text += block
    return text.decode()


def test_colours_and_arrows_are_for_terminals(sh, project):
    flags = ["-a", "-i", "nested", f"--session-dir={project.folder}/oprofile_data"]
    arrow = re.compile(r":\|*,-*> +[0-9a-f]+:")
    assert "\x1b[1;31m" in on_terminal(sh, *flags)
    uncoloured = on_terminal(sh, *flags, NO_COLOR="1")
    assert "\x1b" not in uncoloured and arrow.search(uncoloured)
    for plain in [annotate(sh, *flags), on_terminal(sh, *flags, "--no-extras")]:
        assert "\x1b" not in plain and not arrow.search(plain)


def test_each_event_has_its_columns(sh, build):
    sh.record("-e", "cpu-clock,page-faults:1", build("annotate_stream.c"), 20)
    rows = sh.counts("event,symbol")
    text = annotate(sh, "-a", "-i", "main")
    events = re.findall(r"Counted (\S+) events", text)
    pairs = re.findall(r"^ *(\d+) +[\d.e-]+ +(\d+) +[\d.e-]+   :", text, re.M)
    assert [sum(int(pair[i]) for pair in pairs) for i in (0, 1)] == [
        rows[e, "main"] for e in events
    ]
    assert all(rows[event, "main"] > 0 for event in events)
    assert f"\n{' ' * 31}:" in text


def test_an_aarch64_recording_on_any_host(sh):
    guest = reference("guest/arm64")
    flags = ["--input", guest / "fp.data", "--root", guest / "root", "-x"]
    text = annotate(sh, "-a", *flags)
    assert "file format elf64-littleaarch64" in text
    assert re.search(r"\tb\.ne\t[0-9a-f]+ <hot_leaf\+0x10>\n", text)
    totals = {name: int(count) for _, name, count in LABEL.findall(text)}
    assert totals["hot_leaf"] == reported(sh, *flags)["hot_leaf"]
    assert_share(totals["hot_leaf"], counted(text).total(), 0.75)
