"""opdiff, on real recordings and on folded stacks whose truth is known."""

import csv
import io
import json
import math
import random
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from support import need, need_root, short

SVG = "{http://www.w3.org/2000/svg}"
WHOLE, SHIFT = "[whole program]", "[common shift]"
CHANGES = {"slower", "faster"}
FLAT = {"main;alpha": 50000, "main;beta": 30000, "main;gamma": 20000}


def fold(sh, name, stacks, comm="app"):
    text = "".join(f"{comm};{stack} {count}\n" for stack, count in stacks.items())
    (sh.folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return name


def pair(sh, base, new):
    return [fold(sh, "base", base), "--vs", fold(sh, "new", new)]


def steady(sh, base, new):
    """Five equal runs a side, as from a machine without noise."""
    before, after = (
        [fold(sh, f"{side}{run}", stacks) for run in range(5)]
        for side, stacks in (("base", base), ("new", new))
    )
    return [*before, "--vs", *after]


def diff(sh, *words):
    text = sh.run("opdiff", "--format=csv", *words).stdout
    return {short(row["symbol"]): row for row in csv.DictReader(io.StringIO(text))}


def changes(rows, column="verdict"):
    return {name: row[column] for name, row in rows.items() if row[column] in CHANGES}


def boxes(text):
    """Each box of a flame graph by its name: its figures, width and colour."""
    found = {}
    for group in ElementTree.fromstring(text).iter(SVG + "g"):
        name, figures = group.find(SVG + "title").text.rsplit(" (", 1)
        rect = group.find(SVG + "rect")
        found[name] = (figures[:-1], float(rect.get("width")), rect.get("fill"))
    return found


def noisy_runs(sh, side, chance, slowdown=1.0):
    """Five runs of 5,000 samples, each 10% off as a whole. `hot` holds 30%."""
    means = {"main;hot": 1500 * slowdown} | {f"main;f{i}": 350 for i in range(10)}
    for run in range(5):
        speed = chance.lognormvariate(0, 0.1)
        counts = {s: round(chance.gauss(m * speed, math.sqrt(m * speed))) for s, m in means.items()}
        yield fold(sh, f"{side}{run}", counts)


def record(sh, name, *words):
    sh.record("-o", name, *words)
    return name


@pytest.mark.parametrize(("slowdown", "fewest", "most"), [(1.0, 0, 3), (1.2, 54, 60)])
def test_the_gate_tells_a_slowdown_from_noise(sh, slowdown, fewest, most):
    chance = random.Random(7)
    statuses = []
    for _ in range(60):
        runs = [*noisy_runs(sh, "a", chance), "--vs", *noisy_runs(sh, "b", chance, slowdown)]
        done = sh.run("opdiff", "--fail-above=5", *runs, status=None)
        assert "machine noise" not in done.stderr
        statuses.append(done.returncode)
    assert set(statuses) <= {0, 1}
    assert fewest <= sum(statuses) <= most


def test_with_one_run_a_side_only_large_changes_get_a_verdict(sh):
    noisy = {"main;alpha": 68000, "main;beta": 35000, "main;gamma": 24000}
    runs = pair(sh, FLAT, noisy)
    rows = diff(sh, *runs)
    assert {rows[name]["verdict"] for name in (WHOLE, "alpha", "beta", "gamma")} == {"unsure"}
    assert "machine noise is assumed" in sh.run("opdiff", "--fail-above=5", *runs).stderr
    assert changes(diff(sh, *pair(sh, FLAT, FLAT | {"main;beta": 60000}))) == {"beta": "slower"}
    runs = pair(sh, FLAT, {stack: 2 * count for stack, count in FLAT.items()})
    assert changes(diff(sh, *runs))[WHOLE] == "slower"
    sh.run("opdiff", "--fail-above=5", *runs, status=1)


def test_with_one_run_a_side_the_kernel_and_scraps_change_only_with_the_whole_program(sh):
    base, more, most = (FLAT | {"main;alpha;clear_[k]": n} for n in (1000, 10000, 200000))
    assert changes(diff(sh, *pair(sh, FLAT | {"main;scrap": 2000}, FLAT))) == {}
    assert changes(diff(sh, *pair(sh, base, more))) == {}
    assert changes(diff(sh, *steady(sh, base, more)))["clear"] == "slower"
    assert changes(diff(sh, *pair(sh, base, most)))["clear"] == "slower"


def test_only_the_function_that_doubled_is_slower(sh):
    runs = steady(sh, FLAT, FLAT | {"main;alpha": 100000})
    rows = diff(sh, *runs)
    assert changes(rows) == {WHOLE: "slower", "alpha": "slower"}
    assert changes(rows, "inclusive_verdict") == dict.fromkeys(("app", "main", "alpha"), "slower")
    assert [rows[name]["verdict"] for name in (SHIFT, "beta", "gamma")] == ["same"] * 3
    alpha = rows["alpha"]
    assert [float(alpha[key]) for key in ("base", "new", "change")] == [50000, 100000, 100]
    assert 90 < float(alpha["own_low"]) < 100 < float(alpha["own_high"]) < 110
    done = sh.run("opdiff", *runs)
    assert "Whole program:  slower, +50.0%" in done.stdout
    assert "machine noise" not in done.stderr


def test_the_text_lists_each_change_once(sh):
    base = FLAT | {"main;alpha;interrupt": 500}
    runs = steady(sh, base, base | {"main;alpha": 100000, "main;delta": 900})
    _, own, callers = sh.run("opdiff", *runs).stdout.split("\n\n")
    lines = own.splitlines()
    assert [line.split()[-1] for line in lines[2:-1]] == ["alpha", "delta", "beta", "gamma"]
    assert "not in the base" in lines[3]
    assert lines[-1] == "and 1 more under 2%, with no change found"
    assert [line.split()[-1] for line in callers.splitlines()[2:]] == ["main", "app"]


def test_a_uniform_shift_is_reported_apart(sh):
    runs = steady(sh, FLAT, {stack: count * 13 // 10 for stack, count in FLAT.items()})
    rows = diff(sh, *runs)
    assert changes(rows) == {WHOLE: "slower", SHIFT: "slower"}
    assert float(rows["beta"]["change"]) == pytest.approx(30)
    assert float(rows["beta"]["own_change"]) == pytest.approx(0, abs=0.01)
    assert (
        "the whole program by 30.0%" in sh.run("opdiff", "--fail-above=5", *runs, status=1).stderr
    )


@pytest.mark.parametrize(
    ("change", "flags", "status"),
    [
        ({"main;beta": 36000}, ["--fail-above", "15%"], 1),
        ({"main;beta": 36000}, ["--fail-above", "25"], 0),
        ({"main;beta": 36000}, ["--fail-above=15", "--format=svg"], 1),
        ({"main;beta": 36000}, [], 0),
        ({"main;beta": 15000}, ["--fail-above=0"], 0),
        ({"main;beta": 120000}, ["--fail-above=200"], 1),
        ({"main;tiny": 500}, ["--fail-above=5"], 0),
        ({"main;tiny": 500}, ["--fail-above=5", "--threshold=0.1"], 1),
    ],
)
def test_the_gate_needs_a_large_slowdown_that_matters(sh, change, flags, status):
    sh.run("opdiff", *steady(sh, FLAT, FLAT | change), *flags, status=status)


def test_the_gate_adds_a_real_shift_to_a_functions_own_change(sh):
    runs = steady(sh, FLAT, {"main;alpha": 54000, "main;beta": 32400, "main;gamma": 23328})
    assert float(diff(sh, *runs)["gamma"]["own_change"]) == pytest.approx(8, abs=0.1)
    assert "gamma by 16.6%" in sh.run("opdiff", "--fail-above=12", *runs, status=1).stderr


def test_folded_periods_are_not_taken_for_samples(sh):
    base, new = ({"a": a * 1001001, "b": 301 * 1001001} for a in (500, 520))
    runs = pair(sh, base, new)
    rows = diff(sh, *runs)
    assert (rows["a"]["new_samples"], changes(rows)) == ("520", {})
    assert "sums of periods of about 1001001" in sh.run("opdiff", *runs).stderr


def test_a_shared_callee_is_slower_only_under_the_caller_that_changed(sh):
    base = {f"main;{caller};work": 20000 for caller in ("parse", "plan", "run")}
    rows = diff(sh, *steady(sh, base, base | {"main;plan;work": 30000}))
    assert changes(rows, "inclusive_verdict") == dict.fromkeys(
        ("app", "main", "plan", "work"), "slower"
    )
    assert rows[SHIFT]["verdict"] == "same"


def test_a_slowdown_spread_over_small_callees_shows_in_their_caller(sh):
    base, new = (FLAT | {f"main;parse;p{i}": count for i in range(100)} for count in (40, 52))
    runs = steady(sh, base, new)
    assert diff(sh, *runs)["parse"]["inclusive_verdict"] == "slower"
    assert "parse with its callees" in sh.run("opdiff", "--fail-above=10", *runs, status=1).stderr


def test_recursion_counts_once_and_clones_are_one_function(sh):
    base = {"main;f.isra.0;f.isra.0;g::h0123456789abcdef": 3000, "main;f.isra.0": 2000}
    new = {"main;f;f.part.1;g::hfedcba9876543210": 3000, "main;f.cold": 500, "main;f": 1500}
    rows = diff(sh, fold(sh, "a", base, "old-name"), "--vs", fold(sh, "b", new, "new-name"))
    assert set(rows) == {WHOLE, SHIFT, "main", "f", "g"}
    assert changes(rows) == {}
    assert (rows["f"]["new_samples"], rows["f"]["inclusive_new_samples"]) == ("2000", "5000")


def test_callers_are_not_judged_when_one_side_lost_them(sh):
    cut = {stack.replace("main", "[truncated]"): count for stack, count in FLAT.items()}
    runs = pair(sh, cut, FLAT)
    assert "inclusive costs are not compared" in sh.run("opdiff", "--fail-above=0", *runs).stderr
    assert {row["inclusive_verdict"] for row in diff(sh, *runs).values()} == {""}


def test_names_stay_text_in_every_format(sh):
    odd = '<b>&"x,\x1b\udcff\uffff]]>'
    runs = pair(sh, FLAT | {"gone": 9000}, FLAT | {odd: 9000})
    shown = '<b>&"x,\\x1b\\xff\uffff]]>'
    assert changes(diff(sh, *runs)) == {shown: "slower", "gone": "faster"}
    assert shown in sh.run("opdiff", *runs).stdout
    report = json.loads(sh.run("opdiff", "--format=json", *runs).stdout)
    assert (report["base"], report["new"]) == (["base"], ["new"])
    row = next(row for row in report["rows"] if row["symbol"] == shown)
    assert (row["base"], row["new"], row["change"], row["own_high"]) == (0, 9000, None, None)
    assert shown.replace("\uffff", "\ufffd") in boxes(
        sh.run("opdiff", "--format=svg", *runs).stdout
    )


def test_the_flame_graph_colours_only_verdicts_and_keeps_what_vanished(sh):
    new = {"main;alpha": 75000, "main;beta": 30010, "main;delta": 10000}
    sh.run("opdiff", *steady(sh, FLAT | {"main;delta": 10000}, new), "--format=svg", "-o", "d.svg")
    found = boxes((sh.folder / "d.svg").read_text())
    assert found["alpha"][0] == "from 50000 to 75000, +50.0%; slower"
    assert found["gamma"][0].endswith("-100.0%; faster")
    assert found["gamma"][1] == pytest.approx(found["delta"][1], abs=0.02)
    assert found["beta"][2] == found["delta"][2]
    assert len({found[name][2] for name in ("alpha", "beta", "gamma")}) == 3


@pytest.mark.parametrize(("depth", "rises"), [(10, True), (100, False)])
def test_the_root_of_a_flame_graph_is_on_the_first_screen(sh, depth, rises):
    stacks = {"r;" * depth + "leaf": 1000}
    picture = ElementTree.fromstring(
        sh.run("opdiff", *pair(sh, stacks, stacks), "--format=svg").stdout
    )
    root, *_, leaf = (float(box.get("y")) for box in picture.findall(f"{SVG}g/{SVG}rect"))
    assert root < 800
    assert (leaf < root) == rises


def test_the_flame_graph_of_a_huge_profile_is_bounded(sh):
    stacks = {f"main;a{i};b;c;d;e;f": 1 for i in range(4000)} | {"r;" * 60000 + "leaf": 1000}
    text = sh.run("opdiff", *pair(sh, stacks, stacks), "--format=svg").stdout
    assert text.count("<g ") <= 10001
    assert {"[frames left out]", "leaf"} <= set(boxes(text))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "--vs must be given once"),
        ("base new", "--vs must be given once"),
        ("base --vs", "no run after"),
        ("--vs new", "no run before"),
        ("base base --vs new", "given twice"),
        ("base --vs absent", "absent"),
        ("base --vs new --fail-above=much", "not a slowdown"),
        ("base --vs new --fail-above=-1", "not a slowdown"),
        ("base --vs new --format=cvs", "not a format"),
        ("base --vs new --fial-above=1", "unknown flag"),
        ("base --vs new --where symbol=none", "no samples"),
        ("base --vs new -o absent/out", "absent"),
    ],
)
def test_trouble_is_status_2(sh, words, cause):
    pair(sh, FLAT, FLAT)
    done = sh.run("opdiff", *words.split(), status=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_runs_are_named_as_in_other_tools(sh):
    runs = pair(sh, FLAT, FLAT | {"main;alpha": 100000})
    wanted = sh.run("opdiff", *runs).stdout
    assert sh.run("opcore", "diff", "--input", "base", "--vs=new").stdout == wanted
    piped = sh.run("opdiff", "base", "--vs", "--input=-", input=(sh.folder / "new").read_text())
    assert piped.stdout == wanted


def test_real_runs_match_across_a_rebuild_a_new_name_and_another_rate(sh, build):
    shutil.copy(build("flat.cpp", "-DREBUILT"), sh.folder / "renamed")
    base, new = [], []
    for run in range(4):
        base.append(record(sh, f"a{run}", "-F", 1999, build("flat.cpp"), 10, 6, 4))
        new.append(record(sh, f"b{run}", "-F", 4999, "./renamed", 30, 6, 4))
    rows = diff(sh, *base, "--vs", *new)
    assert rows["alpha"]["verdict"] == rows["main"]["inclusive_verdict"] == "slower"
    # Each function is measured against the two that did not change.
    counts = [int(rows[n][f"{s}_samples"]) for n in ("beta", "gamma_") for s in ("base", "new")]
    bound = 4.5 * math.sqrt(sum(1 / each for each in counts))
    assert bound < math.log(2.5), "by samples, the other rate alone would give this factor"
    for name, factor in (("alpha", 3), ("beta", 1), ("gamma_", 1)):
        assert abs(math.log((1 + float(rows[name]["own_change"]) / 100) / factor)) < bound
    assert all(abs(float(rows[name]["change"])) < 60 for name in ("beta", "gamma_"))


def test_time_in_exec_does_not_stop_callers_being_compared(sh, build):
    need_root()
    program = [build("flat.cpp"), 10, 6, 4]
    record(sh, "base", "-F", 4999, *program)
    record(sh, "new", "-F", 4999, *["env"] * 200, *program)
    assert "replaced by exec" in sh.run("opreport", "--tree", "--input=new").stderr
    assert float(diff(sh, "base", "--vs", "new")["main"]["inclusive_base"]) > 0


def test_stripped_code_matches_by_address_only_within_one_build(sh, build):
    shutil.copy(build("flat.cpp", "-s"), sh.folder / "one")
    shutil.copy(build("flat.cpp", "-s", "-DREBUILT"), sh.folder / "two")
    for name, program in [("a", "./one"), ("b", "./one"), ("c", "./two")]:
        record(sh, name, program, 10, 10, 10)

    def busy(new):
        rows = diff(sh, "a", "--vs", new).values()
        return [r["symbol"] for r in rows if r["image"] and int(r["new_samples"]) >= 20]

    assert [name[:6] for name in busy("b")] == ["one+0x"] * 3
    assert busy("c") == ["[executable]"]


def test_only_like_is_compared_with_like(sh, build):
    flat = [build("flat.cpp"), 5, 3, 2]
    record(sh, "clock", "-e", "cpu-clock", *flat)
    record(sh, "faults", "-e", "page-faults:1", *flat)
    record(sh, "both", "-e", "page-faults:1,cpu-clock", *flat)
    for other in ("faults", fold(sh, "folded", FLAT)):
        assert "no event in common" in sh.run("opdiff", "clock", "--vs", other, status=2).stderr
    assert "only cpu-clock is compared" in sh.run("opdiff", "both", "--vs", "clock").stderr
    chosen = sh.run("opdiff", "both", "--vs", "both", "event:page-faults", "--format=json")
    assert json.loads(chosen.stdout)["event"] == "page-faults"


def test_kernel_time_counts_only_if_every_run_sampled_it(sh, nobody):
    command = [need("dd"), "if=/dev/zero", "of=/dev/null", "bs=512", "count=1000000"]
    runs = [nobody.folder / record(nobody, "user", *command), "--vs", record(sh, "root", *command)]
    if "kernel" in sh.counts("mode", "--input", runs[0]):
        pytest.skip("kernel.perf_event_paranoid lets anyone sample the kernel")
    assert "did not sample the kernel" in sh.run("opdiff", *runs).stderr
    in_user_code = sh.counts("mode", "--input", "root")["user"]
    assert int(diff(sh, *runs)[WHOLE]["new_samples"]) == in_user_code


def test_sessions_are_runs(sh, build):
    sh.record(build("flat.cpp"), 5, 3, 2)
    before = sh.counts("symbol")["alpha"]
    sh.record(build("flat.cpp"), 20, 3, 2)
    alpha = diff(sh, "session:previous", "--vs", "session:current")["alpha"]
    assert int(alpha["base_samples"]) == before
    assert int(alpha["new_samples"]) == sh.counts("symbol")["alpha"]
