"""Reports that a person can read: short names, the user's own lines, and ways through a tree."""

import csv
import io
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from conftest import shell_of
from support import WORKLOADS, need
from terminals import on_a_terminal

READING = WORKLOADS / "reading"
FLAGS = {"json_work.cpp": ["-O1"], "lock.cpp": ["-fno-optimize-sibling-calls"]}
LONG_NAMES = ["templates.cpp", "traits.rs", "json_work.cpp"]


def line_with(source, text):
    lines = (READING / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="module")
def recorded(tools, build):
    """recorded("calls.c") gives the flag that reads a recording of that workload."""
    with shell_of(None, tools) as shell:

        def record(source, *flags):
            if source == "json_work.cpp" and not Path("/usr/include/nlohmann").exists():
                pytest.skip("nlohmann-json is not installed")
            path = shell.folder / f"{source}.opcore"
            if not path.exists():
                shell.record(*flags, "-o", path, build(f"reading/{source}", *FLAGS.get(source, [])))
            return f"--input={path}"

        yield record


def table(sh, *flags):
    return list(csv.DictReader(io.StringIO(sh.run("opreport", "--format=csv", *flags).stdout)))


def rows_below(text, title):
    lines = text.splitlines()
    return lines[next(i for i, line in enumerate(lines) if title in line) + 1 :]


@pytest.mark.parametrize("width", [80, 100])
@pytest.mark.parametrize("source", LONG_NAMES)
def test_rows_fit_the_terminal_and_no_two_functions_look_alike(sh, recorded, source, width):
    profile = recorded(source)
    for flags in (["-l"], ["-l", "--inline"]):
        text = on_a_terminal(sh, width, "opreport", profile, *flags)
        assert max(map(len, text.splitlines())) <= width
        places = [row.split(maxsplit=2)[2] for row in rows_below(text, "symbol name")]
        assert len(places) == len(
            rows_below(sh.run("opreport", profile, *flags).stdout, "symbol name")
        )
        # An inlined copy of a function has the function's name.
        assert max(Counter(places).values()) <= len(flags)
    for words in (
        ["opreport", profile, "--tree", "-t0"],
        ["opreport", profile, "--tree=bottom-up", "-g"],
        ["opreport", profile, "-c"],
        ["opreport", profile, "-l", "--inclusive"],
        ["opreport", profile, "--group-by=own_line,caller,symbol"],
        ["opdiff", profile, "--vs", profile, "-t0"],
    ):
        for stream in ("stdout", "stderr"):
            lines = on_a_terminal(sh, width, *words, stream=stream).splitlines()
            # A path in a message is never broken.
            assert not [line for line in lines if len(line) > width and " " in line.strip()], words


@pytest.mark.parametrize("source", LONG_NAMES)
def test_in_a_tree_each_name_stands_for_one_function(sh, recorded, source):
    flags = [recorded(source), "--tree", "-t0", "--no-fold"]
    shown = rows_below(on_a_terminal(sh, 100, "opreport", *flags), "symbol")
    wholes = [row["symbol"] for row in table(sh, *flags)]
    meanings = {}
    for row, whole in zip(shown, wholes, strict=True):
        name = re.sub(r"^( *[\d.]+){3,4} +| \(inlined\)$", "", row)
        assert meanings.setdefault(name, whole) == whole, name


def test_a_short_name_keeps_the_type_and_what_tells_it_apart(sh, recorded):
    names = {
        row["symbol"]
        for row in table(sh, recorded("templates.cpp"), "-l", "--inclusive", "-Dshort")
    }
    assert {"shop::parse(string, vector)", "shop::parse(string, map)"} <= names
    assert {f"shop::process<{each}>" for each in ("vector<Order>", "map", "unordered_map")} <= names
    text = on_a_terminal(sh, 100, "opreport", "-l", recorded("traits.rs"))
    assert "LeveledCompaction::run\n" in text and "TieredCompaction::run\n" in text


def test_scripts_get_whole_names_and_so_does_whoever_asks(sh, recorded):
    profile = recorded("templates.cpp")
    whole = "shop::parse(std::__cxx11::basic_string<char"
    assert whole in sh.run("opreport", "-l", profile, env={"COLUMNS": "80"}).stdout
    assert whole in sh.run("opreport", "--tree", "--format=csv", profile).stdout
    assert whole in sh.run("opexport", "--format=folded", profile).stdout
    assert whole in sh.run("opreport", "--tree", "-Dnormal", profile).stdout
    assert whole in on_a_terminal(sh, 80, "opreport", "-l", "-Dnormal", profile)
    assert whole not in sh.run("opreport", "--tree", profile).stdout
    assert (
        "shop::parse(string, map)"
        in sh.run("opexport", "--format=folded", "-Dshort", profile).stdout
    )


@pytest.mark.parametrize("source", LONG_NAMES)
def test_a_filter_takes_each_name_as_it_is_shown(sh, recorded, source):
    profile = recorded(source)
    rows = table(sh, profile, "-l", "-Dshort")
    detailed = [row for row in rows if re.search(r"[<(]", row["symbol"])][:8]
    for row in rows[:4] + detailed:
        chosen = table(sh, profile, "-l", "-Dshort", f"--where=symbol={row['symbol']}")
        assert (row["symbol"], row["samples"]) in [(r["symbol"], r["samples"]) for r in chosen]
        assert row not in detailed or {r["symbol"] for r in chosen} == {row["symbol"]}


def test_the_line_that_causes_the_time_comes_first(sh, recorded):
    profile = recorded("hot_line.cpp")
    hot = line_with("hot_line.cpp", "HOT")
    # The other samples of that line are few, however fast the machine copies memory.
    through_insert = sum(
        sh.counts("comm", profile, "--where=stack=vector::insert", "--inline").values()
    )
    first = sh.rows("own_line,own_symbol", profile)[0]
    assert first["own_line"] == f"{READING}/hot_line.cpp:{hot}" and first["own_symbol"].startswith(
        "rank("
    )
    assert through_insert <= int(first["samples"]) <= 1.05 * through_insert

    text = sh.run("opannotate", "--source", profile).stdout
    assert "hot_line.cpp" in re.search(r"Total samples for file : (.*)", text)[1]
    assert int(re.search(r"// HOT.*calls: +(\d+)", text)[1]) >= 0.95 * through_insert
    assert re.search(
        rf" {first['samples']} .* hot_line.cpp:{hot} ", rows_below(text, "Your costliest lines")[0]
    )

    screen = on_a_terminal(sh, 100, "opannotate", "--source", profile)
    assert "// HOT" in screen and len(screen.splitlines()) < 300 < len(text.splitlines())


def test_calls_are_extras_and_leave_the_counts_before_the_colon(sh, recorded):
    profile = recorded("calls.c")
    plain = sh.run("opannotate", "-s", "--no-extras", "--include-file=calls.c", profile).stdout
    extras = sh.run("opannotate", "-s", "--include-file=calls.c", profile).stdout
    counted = re.compile(r"^ *\d+ +[\d.]+ :.*?(?= /\*>> |$)", re.M)
    assert "calls:" not in plain and counted.findall(plain) == counted.findall(extras) != []


def test_a_call_is_charged_to_its_own_line_and_recursion_once(sh, recorded):
    profile = recorded("calls.c")
    made = json.loads(sh.run("opannotate", "-s", "--format=json", profile).stdout)
    calls = Counter(
        {
            line["line"]: line["calls"][0]["samples"]
            for line in made["files"][0]["lines"]
            if "calls" in line
        }
    )
    inclusive = {
        row["symbol"]: int(row["samples"]) for row in table(sh, profile, "-l", "--inclusive")
    }
    hot = line_with("calls.c", "HOT copy")
    assert calls[hot] >= 0.8 * inclusive["save_snapshot"]
    assert calls[line_with("calls.c", "sink += fib(38)")] == inclusive["fib"]
    assert calls[line_with("calls.c", "NI long fib")] <= inclusive["fib"]

    rows = table(sh, profile, "--tree", "-g", "--focus=save_snapshot", "--depth=2", "-t0")
    assert (
        rows[0]["symbol"] == "save_snapshot"
        and int(rows[0]["samples"]) == inclusive["save_snapshot"]
    )
    assert rows[1]["call_site"] == f"calls.c:{hot}" and {row["depth"] for row in rows} == {"0", "1"}


def test_a_chosen_function_keeps_the_cost_of_its_calls(sh, recorded):
    done = sh.run("opannotate", "-s", "-i", "main", recorded("calls.c"))
    assert re.search(r"format_rows\(900000\); /\*>> calls: +\d+ .* of all", done.stdout)
    assert (
        not re.search(r"HOT copy.*calls:", done.stdout) and "passes the filters" not in done.stderr
    )
    assert (
        "Did you mean 'main'"
        in sh.run("opannotate", "-s", "-i", "maim", recorded("calls.c"), status=1).stderr
    )


def test_a_tree_starts_at_main_and_folds_the_library(sh, recorded):
    for source, main in (("hot_line.cpp", "main"), ("traits.rs", "traits::main")):
        folded = rows_below(sh.run("opreport", "--tree", recorded(source)).stdout, "symbol")
        whole = rows_below(
            sh.run("opreport", "--tree", "--no-fold", recorded(source)).stdout, "symbol"
        )
        assert folded[0].split()[3] == main and whole[0].split()[3] == "_start"
        assert len(folded) < 0.7 * len(whole)


def test_a_tree_says_which_program_a_shared_name_is_in(sh, build):
    sh.record("sh", "-c", f"{build('flat.cpp')} 9 9 9; {build('faults.c')} 1")
    text = sh.run("opreport", "--tree", "-t5").stdout
    assert " main in flat\n" in text and " main in faults\n" in text and " alpha\n" in text


def test_waits_are_charged_to_the_users_functions(sh, recorded):
    rows = sh.rows("own_symbol,own_line", recorded("lock.cpp", "--wall"), "--where=state=blocked")
    lines = {(row["own_symbol"], Path(row["own_line"]).name) for row in rows}
    assert ("culprit()", f"lock.cpp:{line_with('lock.cpp', 'usleep(700)')}") in lines
    assert ("victim()", f"lock.cpp:{line_with('lock.cpp', 'void victim') + 1}") in lines


def test_own_code_can_be_named(sh, recorded):
    profile = recorded("hot_line.cpp")
    assert sh.rows("own_symbol", profile, "--own=libc.so*")[0]["own_symbol"] != "rank"
    assert "/include/" in sh.rows("own_line", profile, "--own=/usr/include")[0]["own_line"]
    assert (
        "matches --own"
        in sh.run("opreport", "--group-by=own_line", "--own=nothing", profile).stderr
    )


def test_own_code_can_be_the_current_folder(sh):
    shutil.copy(READING / "hot_line.cpp", sh.folder)
    sh.run("g++", "-O2", "-g", "-o", "program", "hot_line.cpp")
    sh.record("./program")
    for place in (".", "./hot_line.cpp"):
        assert sh.rows("own_symbol", f"--own={place}")[0]["own_symbol"].startswith("rank")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["dwarf", "stripped"])
def test_go_code_is_charged_to_the_line_that_called_the_library(sh, build, flags):
    sh.record(build("reading/encode.go", *flags))
    lines = sh.counts("own_line", "--where=stack=main.main")
    assert {Path(line).name.split(":")[0] for line in lines} == {"encode.go"}
    for text, callee in (("json.Marshal", "encoding/json.Marshal"), ("sort.Slice", "sort.Slice")):
        below = sh.counts("own_line", "--inline", f"--where=stack={callee}")
        assert set(below) == {f"{READING}/encode.go:{line_with('encode.go', text)}"}


def test_files_and_functions_of_one_name_are_told_apart(sh):
    for folder, rounds in (("a", 3), ("b", 1)):
        (sh.folder / folder).mkdir()
        (sh.folder / folder / "util.c").write_text(
            f"static void work(void) {{ for (volatile long i = 0; i < {rounds}e8; ++i); }}\n"
            "__attribute__((constructor)) static void start(void) { work(); }\n"
        )
    (sh.folder / "main.c").write_text("int main(void) {}")
    sh.run("gcc", "-g", "-o", "two", "a/util.c", "b/util.c", "main.c")
    ending = on_a_terminal(sh, 100, "operf", "./two", stream="stderr")
    assert re.search(r"a/util.c:1 +work\n.*b/util.c:1 +work#2\n", ending), ending
    assert re.search(r"two +work\n.*two +work#2\n", ending), ending
    assert " b/util.c:1 " in sh.run("opannotate", "-s").stdout
    assert list(sh.counts("own_line", "--where=own_line=b/util.c:1")) == [f"{sh.folder}/b/util.c:1"]


def test_a_name_with_a_pointer_in_it_is_no_glob(sh):
    (sh.folder / "in.folded").write_text("a;f(node*) 300\na;f(node const*) 500\n")
    assert sh.counts("comm", "--input=in.folded", "--where=symbol=f(node*)").total() == 300
    assert sh.counts("comm", "--input=in.folded", "--where=symbol=f(nod*)").total() == 800


def test_a_tree_starts_at_a_main_that_has_no_name(sh, build):
    sh.record(build("flat.cpp", "-s"), 30, 30, 30)
    rows = rows_below(sh.run("opreport", "--tree", "-t20").stdout, "symbol")
    assert rows[0].split()[3].startswith("flat+0x")


def test_an_installed_program_is_its_own_code(sh):
    sh.record(need("perl"), "-e", "my $s; $s += $_ for 1..20000000")
    assert sh.counts("own_symbol")["[no own code]"] < 0.2 * sh.counts("comm").total()


def test_operf_ends_with_the_users_lines(sh, build, recorded):
    recorded("calls.c")
    text = on_a_terminal(sh, 100, "operf", build("reading/calls.c"), stream="stderr")
    assert re.search(rf"calls.c:{line_with('calls.c', 'HOT */')} +format_rows\n", text), text


def test_five_stripped_libraries_make_one_warning(sh, build):
    (sh.folder / "work.c").write_text(
        "static __attribute__((noinline)) void spin(void) {\n"
        "  for (volatile long i = 0; i < 100000000; ++i); }\n"
        "__attribute__((constructor)) static void start(void) { spin(); }\n"
    )
    for number in range(5):
        sh.run(
            "gcc",
            "-O1",
            "-s",
            "-shared",
            "-fPIC",
            f"-Wl,-soname,lib{number}.so",
            "-o",
            f"lib{number}.so",
            "work.c",
        )
    libraries = " ".join(f"./lib{number}.so" for number in range(5))
    told = sh.record("env", f"LD_PRELOAD={libraries}", shutil.which("true")).stderr
    assert told.count("missing symbols") == 1 and "and 2 more without a name" in told
    assert sh.run("opannotate", "-s").stderr.count("no debug information") == 1


@pytest.fixture
def slower_by_malloc(sh):
    """Three runs a side, in which `build` has come to allocate far more."""
    words = []
    for side, extra in (("base", 0), ("new", 3000)):
        words += ["--vs"] * bool(extra)
        for run in range(3):
            counts = {
                "main;parse;std::vector<int>::push_back(int)": 2000 + 9 * run,
                "main;app::build(a|b);operator new(unsigned long);__libc_malloc": 500 + extra + run,
                "main;app::build(a|b)": 400,
                "main;emit": 3000 - 7 * run,
            }
            path = sh.folder / f"{side}{run}.folded"
            path.write_text("".join(f"app;{stack} {count}\n" for stack, count in counts.items()))
            words.append(path.name)
    return words


def test_a_comparison_leads_with_the_users_function(sh, slower_by_malloc):
    done = sh.run("opdiff", *slower_by_malloc, "--fail-above=5", status=1)
    assert re.search(
        r"^Explained by: +app::build, slower by 3000 a run, mostly in __libc_malloc$",
        done.stdout,
        re.M,
    )
    assert done.stdout.index("app::build") < done.stdout.index("malloc")
    assert done.stderr.index("app::build") < done.stderr.index("malloc")
    causes = json.loads(sh.run("opdiff", *slower_by_malloc, "--format=json").stdout)["explained_by"]
    assert causes == [
        {"symbol": "app::build(a|b)", "change": 3000, "mostly_in": "__libc_malloc", "inlined": None}
    ]


def test_a_comparison_names_an_inlined_function(sh, build):
    runs = {"base": 1000, "new": 20000}
    for name, rows in runs.items():
        for run in range(3):
            sh.record("-o", f"{name}{run}", build("reading/inlined_copy.c"), rows)
    text = sh.run("opdiff", "base0", "base1", "base2", "--vs", "new0", "new1", "new2").stdout
    assert re.search(r"^Explained by: +copy_rows \(inlined in main\), slower", text, re.M), text


def test_markdown_renders_as_tables_in_which_names_are_text(sh, slower_by_malloc):
    text = sh.run("opdiff", *slower_by_malloc, "--format=markdown", "-Dnormal").stdout
    page = sh.run(need("cmark-gfm"), "-e", "table", "--unsafe", input=text).stdout
    assert page.count("<table>") == 2 and "<td><code>app::build(a|b)</code></td>" in page
    assert "<code>std::vector&lt;int&gt;::push_back(int)</code>" in page
    assert page.startswith("<p><strong>Whole program: slower")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--focus=main"], "Add --tree"),
        (["--tree", "--depth=0"], "is not a depth"),
        (["--tree", "--focus=fob"], "Did you mean 'fib'"),
        (["--inclusive", "-c"], "different reports"),
    ],
)
def test_mistakes_are_named(sh, recorded, flags, cause):
    assert cause in sh.run("opreport", recorded("calls.c"), *flags, status=1).stderr
