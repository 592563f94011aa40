"""Generated code is named from perf maps and jitdump files, with no extra step."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest
from support import BUILD, ROOT, WORKLOADS, assert_complete, need, need_root, need_x86_64, wait_for


def remove_perf_maps(sh):
    for pid in sh.counts("pid"):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def share(sh, pattern):
    return sh.counts("event", f"--where=stack={pattern}").total() / sh.counts("event").total()


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(anyone, flag):
    anyone.record(
        "--no-runtimes", need("node"), flag, shutil.copy(WORKLOADS / "jit.js", anyone.folder)
    )
    remove_perf_maps(anyone)
    for dump in anyone.folder.glob("jit-*.dump"):
        dump.unlink()
    assert share(anyone, "*fib *") > 0.1 and share(anyone, "*strings *") > 0.1
    assert_complete(anyone.stacks(), "_start", "start_thread", share=0.99)


def test_java(anyone):
    anyone.run(need("javac"), "-d", ".", shutil.copy(WORKLOADS / "Jit.java", anyone.folder))
    flags = [
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit",
        "-XX:+PreserveFramePointer",
    ]
    anyone.record("--no-runtimes", need("java"), *flags, "-cp", ".", "Jit")
    remove_perf_maps(anyone)
    assert share(anyone, "*Jit.fib*") > 0.1 and share(anyone, "*Jit.maps*") > 0.05
    assert_complete(anyone.stacks(), "_start", "start_thread", share=0.99)


def test_one_address_listed_twice_is_ambiguous(sh, build):
    need_x86_64()
    sh.record(build("edges.c"), "jit")
    remove_perf_maps(sh)
    assert list(sh.counts("symbol", "--where=image=[anon]")) == [
        "[ambiguous: jit_first | jit_second]"
    ]
    assert_complete(sh.stacks(), "via_jit")


def test_the_agent_tells_functions_at_one_address_apart_by_time(anyone, build):
    need_x86_64()
    libraries = shutil.copytree(BUILD / "lib/oprofile", anyone.folder / "lib", symlinks=True)
    program = build("agent_jit.c", f"-I{ROOT}/agent", f"-L{BUILD}/lib/oprofile", "-lopagent")
    pid = anyone.record(program, env={"LD_LIBRARY_PATH": str(libraries)}).stdout.strip()
    os.unlink(f"/tmp/.oprofile/jitdump/{pid}.dump")
    order = sorted(
        anyone.counts("time:1us,symbol", "--where=image=[anon]"), key=lambda k: float(k[0])
    )
    names = [name for _, name in order]
    assert names == sorted(names, key=["jit_first", "jit_second", "[anon]"].index)
    assert min(names.count("jit_first"), names.count("jit_second")) > 0.3 * len(names)
    assert "[anon]" in names
    assert re.search(
        r"OPAGENT_1\.0\s+op_open_agent",
        anyone.run("objdump", "-T", libraries / "libopagent.so.1").stdout,
    )


@pytest.mark.parametrize(("owner", "trusted"), [(0, True), (65534, True), (12345, False)])
def test_a_map_counts_only_if_root_or_the_processs_user_owns_it(sh, nobody, build, owner, trusted):
    need_x86_64()
    need_root()
    target = nobody.start(build("edges.c"), "jit")
    path = Path(f"/tmp/perf-{target.pid}.map")
    wait_for(path.exists)
    os.chown(path, owner, 0)
    done = sh.record("--pid", target.pid)
    path.unlink()
    assert any("jit_" in name for name in sh.counts("symbol")) == trusted
    assert ("was ignored" in done.stderr) != trusted


def test_a_map_left_by_an_earlier_process_is_ignored(sh, build):
    need_x86_64()
    target = sh.start(build("edges.c"), "jit")
    path = Path(f"/tmp/perf-{target.pid}.map")
    wait_for(lambda: path.exists() and "jit_second" in path.read_text())
    os.utime(path, (0, time.time() - 30))
    sh.record("--pid", target.pid)
    path.unlink()
    assert list(sh.counts("symbol", "--where=image=[anon]")) == ["[anon]"]


def test_a_map_written_at_exit_counts_after_the_duration(sh):
    sh.run(need("javac"), "-d", ".", WORKLOADS / "Jit.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    sh.record("--no-runtimes", "--duration=400ms", need("java"), *flags, "-cp", ".", "Jit")
    remove_perf_maps(sh)
    images = sh.counts("symbol", "--where=image=[anon]")
    assert images.total() > images["[anon]"]


@pytest.mark.parametrize("scene", ["fork", "two", "memfd"])
@pytest.mark.parametrize("recorder", ["operf", "perf record -N -e cpu-clock -k mono"])
def test_jitdumps_as_runtimes_write_them(sh, build, scene, recorder):
    need_x86_64()
    if recorder != "operf":
        need("perf")
    sh.run(*recorder.split(), "-o", "out", build("jit_kinds.c"), scene)
    assert set(sh.counts("symbol", "--input=out", "--where=image=[anon]")) == {"first", "second"}
