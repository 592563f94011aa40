"""Stacks through code without unwind rules, generated code, fibers, and between Go and C."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import (
    BUILD,
    IS_SANITIZED,
    WORKLOADS,
    assert_complete,
    assert_shares,
    need,
    need_x86_64,
)
from test_stacks import need_watchpoints

LIBRARIES = ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"]


def callers(stacks, leaf):
    return Counter(s[1:] for s, n in stacks.items() for _ in range(n) if s[-1] == leaf)


def whole_share(stacks):
    return sum(n for s, n in stacks.items() if "[truncated]" not in s) / stacks.total()


@pytest.mark.parametrize("library", LIBRARIES, ids=["x86-64", "AArch64"])
def test_following_instructions_gives_the_rules_that_compilers_wrote(sh, library):
    if not Path(library).exists():
        pytest.skip(f"{library} is absent")
    last = sh.run(BUILD / "bin/follow_code", library, 5).stdout.splitlines()[-1]
    agreed, differed, unknown = map(int, last.split())
    # What differs is behind calls that never return, and is refused when its result is checked.
    assert agreed > 30_000 and differed < agreed / 300 and unknown < agreed / 10


@pytest.mark.parametrize("recorder", ["operf", "perf record -q --buildid-mmap --call-graph dwarf"])
def test_assembly_without_rules_has_its_true_callers_or_none(sh, build, recorder):
    need_x86_64()
    if recorder != "operf":
        need("perf")
    sh.run(*recorder.split(), "-o", "out", build("no_rules.c", str(WORKLOADS / "no_rules.S")))
    stacks = sh.stacks("--input=out", "--where=mode=user")
    for leaf, paths in {
        "computed": [("main", "via_computed")],
        "spilled": [("main", "via_spilled"), ("main", "via_nested", "nested")],
    }.items():
        found = {stack[stack.index("main") : -1] for stack in callers(stacks, leaf)}
        assert found == set(paths)
    assert set(callers(stacks, "endless")) == {("[truncated]", "endless")}
    assert "no unwind rules" in sh.run("opreport", "--tree", "--input=out").stderr
    realigned = callers(stacks, "realigned")
    assert {s[-2] for s in realigned} <= {"via_realigned", "[truncated]"}
    # Its frame has pages that were never touched, which only operf gets past. It learns of them
    # from the first samples, and with a sanitizer comes to those too late.
    assert recorder != "operf" or IS_SANITIZED or whole_share(realigned) > 0.7


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_musl(anyone, build, flags):
    anyone.record("-F", 4999, build("sorter.c", *flags, compiler=need("musl-gcc")))
    stacks = anyone.stacks("--no-inline")
    assert_complete(stacks, "run", share=0.97)
    compared = callers(stacks, "compare")
    # musl's qsort is one jump to qsort_r.
    assert {s[s.index("run") + 1 :][:2] for s in compared} <= {
        ("sorter", "qsort"),
        ("sorter", "qsort_r"),
    }
    assert compared.total() > 20


def test_openssls_sha512_whose_rules_read_below_the_stack_pointer(anyone):
    anyone.record(need("openssl"), "speed", "-seconds", 1, "-bytes", 8192, "sha512")
    assert whole_share(anyone.stacks("--where=image=libcrypto*")) > 0.95


def test_pages_that_were_never_touched_do_not_cut_stacks(anyone, build):
    anyone.record(build("untouched_buffer.c"))
    for thread in anyone.counts("tid", "--where=symbol=hot"):
        stacks = anyone.stacks("--no-inline", "--where=symbol=hot", f"--where=tid={thread}")
        assert whole_share(stacks) > 0.8


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fiber_never_gets_the_callers_of_another_moment(anyone, build, threads):
    need_watchpoints()
    anyone.record(build("migrating_fiber.c"), threads)
    stacks = anyone.stacks("--no-inline", "--where=symbol=leaf_?")
    assert stacks.total() > 300
    assert not [s for s in stacks if {"job_a", "leaf_b"} <= set(s) or {"job_b", "leaf_a"} <= set(s)]
    assert threads == 2 or whole_share(stacks) > 0.3


@pytest.mark.parametrize("attaches", [False, True], ids=["launched", "attached"])
def test_code_that_was_moved_to_anonymous_memory_keeps_its_names(anyone, build, attaches):
    program = build("remapped_text.c")
    if attaches:
        target = anyone.start(program, 10**7, stdout=subprocess.PIPE)
        assert target.stdout.readline() == "moved\n"
        anyone.record("--pid", target.pid, "--duration=1s")
    else:
        anyone.record(program, 1500)
    assert_shares(anyone.counts("symbol"), {"hot_two": 2 / 3, "hot_one": 1 / 3})
    assert list(anyone.counts("app")) == [str(program)]
    assert_complete(anyone.stacks(), "main")


def test_go_and_c_in_both_directions_and_stack_growth(sh):
    need_x86_64()
    need_watchpoints()
    shutil.copy(WORKLOADS / "calls_c.go", sh.folder)
    settings = {"CGO_ENABLED": "1", "CC": need("gcc"), "GOFLAGS": "-buildvcs=false"}
    sh.run(need("go"), "build", "calls_c.go", env=settings)
    sh.record("./calls_c")
    stacks = sh.stacks("--no-inline")
    for leaf in ("c_hot", "main.goCallback"):
        found = callers(stacks, leaf)
        assert whole_share(found) > 0.6
        assert all("[truncated]" in s or {"main.main", "c_entry"} <= set(s) for s in found)
    # A goroutine's older frames are out of reach, but the function that needs more stack is not.
    growing = sh.stacks("--no-inline", "--where=stack=runtime.copystack")
    growing = Counter({s: n for s, n in growing.items() if "runtime.newstack" in s})
    assert growing.total() > 30 and all(s[1] == "[truncated]" for s in growing)
    under_deep = sum(n for s, n in growing.items() if s[2:4] == ("main.deep", "main.deep"))
    assert under_deep > 0.9 * growing.total()


@pytest.fixture
def node(sh):
    need_x86_64()

    def record(flag, recorder="operf"):
        sh.run(*recorder.split(), need("node"), flag, WORKLOADS / "small_functions.js")

    return record


def callers_of_small_functions(sh, *flags):
    found = Counter()
    for stack, count in sh.stacks("--where=symbol=*:?h[0-5] *", *flags).items():
        scripts = [m[1] for f in stack[:-1] if (m := re.match(r"(?:JS|LazyCompile):.(\w*) ", f))]
        found[scripts[-1] if scripts else None] += count
    return found


def test_small_generated_functions_have_their_true_caller(sh, node):
    node("--perf-basic-prof")
    found = Counter()
    for stack, count in sh.stacks("--where=symbol=h[0-5]").items():
        found[stack[-2] if stack[-2] != "[truncated]" else None] += count
    assert found["dispatch"] > 100 and set(found) <= {"dispatch", None}


def test_generated_code_that_cannot_be_read_has_its_true_caller_or_none(sh, node):
    node("--perf-basic-prof", f"{need('perf')} record -qN -o perf.data -F 999 --call-graph dwarf")
    found = callers_of_small_functions(sh, "--input=perf.data")
    assert found["dispatch"] > 10 and set(found) <= {"dispatch", None}


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_generated_code_is_annotated_when_its_process_has_gone(sh, node, flag):
    node(flag)
    sh.run("opimport", "oprofile_data", "-o", "copy.opcore")
    done = sh.run("opannotate", "-a", "--format=json", "--input=copy.opcore", "-i", "h0,*:?h0 *")
    hottest = json.loads(done.stdout)["functions"][0]
    text = "\n".join(each["text"] for each in hottest["instructions"])
    assert re.search(r"imul.*0x1f", text) and "ret" in text
    assert "not annotated" not in done.stderr
