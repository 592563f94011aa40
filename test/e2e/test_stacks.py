"""Whole stacks with no flags, and no frame that was not there."""

import os
import re
import signal
import subprocess
from collections import Counter

import pytest
from support import WORKLOADS, assert_complete, assert_share, need, need_x86_64, reference

NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-exceptions"]


def need_watchpoints():
    if not os.path.exists("/sys/bus/event_source/devices/breakpoint"):
        pytest.skip("no watchpoints, so deep stacks stay marked")


def user_part(stack, last):
    return stack[stack.index("main") : stack.index(last) + 1]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", []),
        ("clang++", []),
        ("g++", ["-fuse-ld=lld"]),
        ("g++", ["-fuse-ld=mold"]),
        ("g++", ["-static"]),
        ("g++", NO_EH_FRAME),
        ("g++", ["-Wl,--no-eh-frame-hdr", "-no-pie"]),
        ("g++", [*NO_EH_FRAME, "-g0", "-fno-omit-frame-pointer"]),
    ],
    ids=["gcc", "clang", "lld", "mold", "static", "debug_frame", "no_header", "frame_pointers"],
)
def test_deep_stacks_are_whole_or_marked(anyone, build, compiler, flags):
    anyone.record(build("deep.cpp", *flags, compiler=compiler), 120_000_000)
    phases = Counter()
    stacks = anyone.stacks("--no-inline", "--where=symbol=leaf")
    for stack, count in stacks.items():
        if stack[1] == "[truncated]":
            # Only the fourth phase is deeper than the copy.
            assert stack.count("descend") > 201
            phases[1000] += count
            continue
        depth = stack.count("descend") - 1
        assert stack[1] == "_start"
        assert user_part(stack, "leaf") == (
            "main",
            f"phase_d{depth}",
            *["descend"] * (depth + 1),
            "leaf",
        )
        phases[depth] += count
    assert set(phases) == {1, 50, 200, 1000}


@pytest.mark.parametrize("steps", [100_000, 5_000_000, 100_000_000])
def test_frames_beyond_the_copy_are_proven_or_left_out(anyone, build, steps):
    anyone.record(build("two_depths.c"), steps)
    stacks = anyone.stacks("--no-inline", "--where=symbol=*_leaf")
    whole = [stack for stack in stacks if stack[1] != "[truncated]"]
    for stack in whole:
        side = stack[-1].removesuffix("_leaf")
        assert user_part(stack, stack[-1]) == ("main", side, *["descend"] * 201, stack[-1])
    assert stacks.total() > 100
    if steps == 100_000_000:
        need_watchpoints()
        assert {stack[-1] for stack in whole} == {"left_leaf", "right_leaf"}


def test_code_with_neither_rules_nor_frame_pointers_is_followed(sh, build):
    sh.record(build("deep.cpp", *NO_EH_FRAME, "-g0"), 50_000_000)
    whole = {
        user_part(s, "leaf") for s in sh.stacks("--where=symbol=leaf") if s[1] != "[truncated]"
    }
    true = {n: ("main", f"phase_d{n}", *["descend"] * (n + 1), "leaf") for n in (1, 50, 200, 1000)}
    assert {true[1], true[50]} <= whole <= set(true.values())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stacks_equal_those_of_backtrace(anyone, build, compiler):
    program = build("witness.c", compiler=compiler)
    listing = subprocess.check_output(["nm", "-n", "--defined-only", program], text=True)
    functions = [
        (int(a, 16), n) for a, kind, n in map(str.split, listing.splitlines()) if kind in "tT"
    ]

    def name(address):
        return [n for start, n in functions if start < address][-1] if address else "other"

    printed = anyone.record(program).stdout.splitlines()
    truth = {tuple(name(int(a, 16)) for a in line.split()) for line in printed}
    own = {n for _, n in functions}
    stacks = anyone.stacks("--no-inline", "--where=symbol=work")
    assert len(truth) == 6
    # A rare stack is cut, and is then marked.
    assert stacks.pop((program.name, "[truncated]", "work"), 0) <= 2
    assert {tuple(n if n in own else "other" for n in s[1:]) for s in stacks} == truth


@pytest.mark.parametrize("mode", ["signal", "vdso", "plt", "noreturn"])
def test_awkward_frames(anyone, build, mode):
    anyone.record(build("edges.c", "-fno-builtin"), mode)
    stacks = anyone.stacks()
    assert_complete(stacks, "main")
    assert_complete(stacks, f"via_{mode}")


@pytest.mark.parametrize(
    "flags", [[], ["-fuse-ld=lld"], ["-fuse-ld=mold"], ["-Wl,-z,ibtplt"], ["-static"]], ids=str
)
def test_plt_stubs_have_names_and_callers(sh, build, flags):
    need_x86_64()
    sh.record(build("plt_spin.c", *flags), status=signal.SIGVTALRM)
    stacks = sh.stacks("--where=mode=user")
    assert stacks.most_common(1)[0][0][-3:] == ("main", "call_strlen", "strlen@plt")
    assert_complete(stacks, "strlen@plt")


def test_rust(anyone, build):
    anyone.record(build("collections.rs"))
    stacks = anyone.stacks()
    assert_complete(stacks, "collections::work", share=0.99)
    assert_complete(stacks, "main", "start_thread")
    assert not [name for stack in stacks for name in stack if name.startswith(("_R", "_ZN"))]
    assert "a-rather-long-w" in anyone.counts("comm")


@pytest.mark.parametrize(
    "flags",
    [[], ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"]],
    ids=["plain", "stripped", "pie"],
)
def test_go(anyone, build, flags):
    anyone.record(build("trees.go", *flags))
    # Stacks are cut while a goroutine's stack grows, and in the handler of a preemption signal.
    elsewhere = {"runtime.copystack", "runtime.sigtramp", "runtime.sigtramp.abi0"}
    stacks = Counter({s: n for s, n in anyone.stacks().items() if not elsewhere & set(s)})
    starts = ["goexit", "mstart", "mcall", "morestack", "rt0_go"]
    names = [f"runtime.{name}{abi}" for name in starts for abi in ("", ".abi0")]
    assert_complete(stacks, *names, share=0.99)
    assert anyone.counts("caller", "--where=symbol=main.build").most_common(1)[0][0] == "main.build"
    assert (
        anyone.counts("file", "--where=symbol=main.build").most_common(1)[0][0].endswith("trees.go")
    )


def test_cpythons_native_stacks(anyone):
    program = anyone.folder / "interpreter.py"
    program.write_text((WORKLOADS / "interpreter.py").read_text())
    anyone.record("--no-runtimes", "/usr/bin/python3", program, 10)
    assert_complete(anyone.stacks(), "_start")


def test_stripped_xz(anyone):
    anyone.record(
        "xz", "-k", "-T1", "-c", os.path.realpath("/usr/bin/python3"), env={"XZ_OPT": "-2"}
    )
    stacks = anyone.stacks()
    assert_complete(stacks, "__libc_start_main")
    functions = anyone.counts("symbol", "--where=image=liblzma*")
    assert 3 <= len(functions) <= 60
    assert all(name.startswith(("liblzma.so", "lzma_")) or "@plt" in name for name in functions)
    assert "build id" in anyone.run("opreport", "-l").stderr


def test_the_kernels_frames_are_on_top_of_the_users(sh, nobody):
    sh.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000")
    stacks = sh.stacks("--where=stack=vfs_read")
    assert_complete(stacks, "__libc_start_main")
    assert all(
        s.index("__libc_start_main") < s.index("vfs_read")
        for s in stacks
        if "__libc_start_main" in s
    )


def test_a_recording_holds_no_stack_bytes_and_few_bytes_a_sample(sh):
    sh.record("-F", 5000, "-o", "out", "/usr/bin/python3", WORKLOADS / "interpreter.py", 45)
    samples = int(sh.stats("--input=out")["samples"])
    assert samples > 5000
    assert (sh.folder / "out").stat().st_size <= 40 * samples


@pytest.mark.parametrize("flags", [[], ["-gsplit-dwarf"], ["-gdwarf-4"], ["-flto"]], ids=str)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_frames(sh, build, compiler, flags):
    linker = ["-fuse-ld=lld"] if compiler == "clang++" else []
    sh.record(build("deep.cpp", *flags, *linker, compiler=compiler), 20_000_000)
    assert sh.stacks().most_common(1)[0][0][-4:] == ("leaf", "inl_outer", "inl_inner", "churn")
    assert sh.counts("symbol").most_common(1)[0][0] == "leaf"
    assert sh.counts("symbol,caller", "--inline").most_common(1)[0][0][0] == "churn"
    assert re.search(r"deep\.cpp:\d+ +churn", sh.run("opreport", "--tree", "-g").stdout)
    file, line = sh.counts("file,line").most_common(1)[0][0]
    assert file == str(WORKLOADS / "work.h")
    assert (
        (WORKLOADS / "work.h")
        .read_text()
        .splitlines()[int(line) - 1]
        .startswith(("  while", "    "))
    )


def test_perfs_dwarf_recordings_are_unwound(sh, build):
    need("perf")
    program = build("deep.cpp")
    sh.run(
        "perf",
        "record",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock",
        "-F",
        999,
        "--call-graph",
        "dwarf,32768",
        program,
        100_000_000,
    )
    stacks = sh.stacks("--input=perf.data", "--where=symbol=churn")
    whole = {s[s.index("main") + 1] for s in stacks if s[1] != "[truncated]"}
    assert whole == {"phase_d1", "phase_d50"}
    assert "deeper than the stack copy" in sh.run("opreport", "-c", "--input=perf.data").stderr


def test_perfs_chains_through_code_without_frame_pointers_are_marked(sh, build):
    need("perf")
    sh.run(
        "perf",
        "record",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock",
        "-F",
        999,
        "-g",
        build("deep.cpp"),
        50_000_000,
    )
    stacks = sh.stacks("--input=perf.data", "--where=symbol=churn")
    assert stacks and all(stack[1] == "[truncated]" for stack in stacks)


@pytest.mark.parametrize("name", ["dwarf", "fp"])
def test_aarch64_recordings_give_the_stacks_that_perf_finds_there(sh, name):
    folder = reference("guest/arm64")
    kallsyms = folder / "kallsyms.zst"
    flags = ["--input", folder / f"{name}.data", "--root", folder / "root", "--kallsyms", kallsyms]

    def known(frames):
        return tuple(f for f in frames if not f.startswith("[") and f != "_start")

    expected, found = Counter(), Counter()
    for line in (folder / f"{name}.stacks.txt").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        expected[known(stack.split(";"))] += int(count)
    stacks = sh.stacks("--no-inline", *flags)
    for stack, count in stacks.items():
        found[known(stack[1:])] += count
    assert found == expected
    assert all(stack[1] == "_start" for stack in stacks if "main" in stack)
    assert_share(sh.counts("symbol", *flags)["hot_leaf"], found.total(), 0.75)


def test_a_function_without_a_frame_is_not_stepped_over(sh, build):
    need_x86_64()
    sh.record(build("frameless_middle.c", *NO_EH_FRAME, "-g0", "-fno-omit-frame-pointer"))
    found = {user_part(stack, "leaf") for stack in sh.stacks("--where=symbol=leaf")}
    assert found == {("main", "top", "outer", "inner", "leaf")}


def test_a_coroutines_stack_is_whole_at_its_start(sh, build):
    sh.record(build("coroutine.c"))
    assert_complete(sh.stacks(), "in_coroutine")


def test_a_frame_larger_than_the_copy_is_crossed(anyone, build):
    need_watchpoints()
    anyone.record(build("big_frame.c"))
    stacks = anyone.stacks("--no-inline", "--where=symbol=leaf")
    whole = {stack[stack.index("main") :] for stack in stacks if stack[1] != "[truncated]"}
    assert whole == {("main", "with_buffer", "leaf")}


def test_longjmp_to_a_global_buffer(sh, build):
    sh.record("-F", 4000, build("jumps.c"))
    assert_complete(sh.stacks(), "_start", share=0.99)
