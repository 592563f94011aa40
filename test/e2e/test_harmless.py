"""The profiled program, its debugger and other profilers run as they would without operf."""

import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from support import WORKLOADS, assert_complete, need, need_root, wait_for


def open_files(process):
    folder = Path(f"/proc/{process.pid}/fd")
    paths = []
    for link in folder.iterdir():
        try:
            paths.append(os.readlink(link))
        except FileNotFoundError:
            continue
    return paths


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def need_mount_namespace(sh):
    need_root()
    if sh.run("unshare", "-m", "true", status=None).returncode != 0:
        pytest.skip("cannot make a mount namespace")


def test_deleted_binaries_free_their_space_and_file_systems_unmount(sh, idle_machine):
    """There is room for six copies, so a recorder that is kept from running fills it."""
    need_mount_namespace(sh)
    script = WORKLOADS / "build_and_delete.sh"
    done = sh.run("unshare", "-m", "bash", script, "operf", env={"TMPDIR": str(sh.folder)})
    assert done.stdout == "ok\n"
    copies = sh.counts("image,symbol", "--where=image=t[0-9]*")
    in_main = sum(count for (_, symbol), count in copies.items() if symbol == "main")
    assert in_main >= copies.total() - 30 and in_main >= 30


def start_loading(shell, build, copies, ending, **more):
    plugin = build("plugin.c", "-shared", "-fPIC", "-DNAME=one")
    for number in range(copies):
        shutil.copy(plugin, shell.folder / f"plugin.{number}")
    command = (build("unloads.c"), "./plugin", copies, ending)
    process = shell.start("operf", *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **more)
    assert process.stdout.readline() == "loaded\n"
    return process


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


def test_a_deleted_library_is_held_while_it_is_mapped_and_no_longer(anyone, build):
    def is_held():
        return any("plugin.0" in path for path in open_files(process))

    process = start_loading(anyone, build, 1, "unload")
    wait_for(is_held)
    (anyone.folder / "plugin.0").unlink()
    assert go_on(process) == "ran\n"
    wait_for(lambda: not is_held())
    go_on(process)
    assert process.wait() == 0
    assert_complete(anyone.stacks("--where=image=plugin.0"), "main")
    assert list(anyone.counts("symbol", "--where=image=plugin.0")) == ["one"]


def test_a_forked_child_keeps_the_deleted_program_of_its_parent(anyone):
    shutil.copy(need("bash"), anyone.folder / "shell")
    work = "for ((i = 0; i < 300000; i++)); do :; done"
    script = f"./shell -c '(sleep 0.3; rm shell; sleep 0.3; {work}) & sleep 0.1' | cat"
    anyone.record("sh", "-c", script)
    assert_complete(anyone.stacks("--where=image=shell"), "main")


def test_a_command_that_outlives_the_recording_has_none_of_its_files_held(sh, build):
    process = sh.start("operf", "--duration=300ms", build("flat.cpp"), 50000, 0, 0)
    while "Waiting for the command" not in process.stderr.readline():
        assert process.poll() is None
    assert str(build("flat.cpp")) not in open_files(process)


def test_thousands_of_programs_fit_in_1024_descriptors(anyone, build):
    for number in range(1300):
        shutil.copy(
            build("debugged.c", "-DSTEPS=999999", "-DDEPTH=1"), anyone.folder / f"copy{number}"
        )
    script = "for each in copy*; do ./$each; done"
    anyone.record("-F", 4001, "sh", "-c", script, preexec_fn=few_descriptors)
    assert_complete(anyone.stacks("--where=image=copy*"), "_start")
    assert len(anyone.counts("image", "--where=symbol=leaf")) > 600


def test_thousands_of_libraries_at_once_fit_in_1024_descriptors(anyone, build):
    process = start_loading(anyone, build, 1300, "keep", preexec_fn=few_descriptors)
    assert go_on(process) == "ran\n"
    go_on(process)
    assert process.wait() == 0
    assert_complete(anyone.stacks("--where=image=plugin.*"), "main")
    assert len(anyone.counts("image", "--where=symbol=one")) > 600


@pytest.mark.parametrize("flags", [[], ["--system-wide"], ["--wall"]], ids=str)
def test_no_event_asks_for_build_ids(sh, flags):
    """On many kernels that damages the records of other profilers."""
    need_root()
    tracing = (need("strace"), "-o", "calls", "-v", "-e", "trace=perf_event_open")
    # LeakSanitizer cannot run under a tracer.
    sh.run(*tracing, sh.tools / "operf", *flags, "true", env={"LSAN_OPTIONS": "detect_leaks=0"})
    asked = re.findall(r"\bmmap2=1\b.*", (sh.folder / "calls").read_text())
    assert asked and not any("build_id=1" in each for each in asked)


WATCH_FOUR = [word for name in ("w1", "w2", "w3", "w4") for word in ("-ex", f"watch {name}")]


def need_four_watchpoints(sh, program):
    command = (need("gdb"), "-nx", "-batch", "-ex", "b here", "-ex", "run", *WATCH_FOUR, "-ex", "c")
    if "Hardware watchpoint 5: w4\n\nOld" not in sh.run(*command, program, status=None).stdout:
        pytest.skip("gdb has no four hardware watchpoints here")
    return command


def test_a_profiled_debugger_keeps_all_four_debug_registers(sh, build):
    command = need_four_watchpoints(sh, build("debugged.c"))
    assert "New value = 1" in sh.record(*command, build("debugged.c")).stdout


def test_a_debugger_that_attaches_gets_all_four_debug_registers(sh, build):
    program = build("debugged.c", "-DSTEPS=1000000000000")
    need_four_watchpoints(sh, build("debugged.c"))
    target = sh.start(program)
    sh.start("operf", "-o", "out", "--pid", target.pid)

    def has_whole_stacks():
        found = sh.run("opreport", "--input=out", "--tree", status=None)
        return re.search(r"\bmain\b", found.stdout)

    wait_for(has_whole_stacks)
    commands = (*WATCH_FOUR, "-ex", "set var stop = 1", "-ex", "c")
    done = sh.run("gdb", "-nx", "-batch", "-p", target.pid, *commands)
    assert "New value = 1" in done.stdout, done.stderr


def test_brief_binaries_are_named_while_the_recorder_reads_large_ones(sh, build):
    large = [
        sh.run("g++", f"-print-prog-name={name}").stdout.strip() for name in ("cc1", "cc1plus")
    ]
    script = """"$1" --version </dev/null & "$2" --version </dev/null; wait
        for round in 1 2 3 4 5; do cp "$0" brief$round; ./brief$round 1 1 1; rm brief$round; done"""
    sh.record("sh", "-c", script, build("flat.cpp"), *large)
    counts = sh.counts("symbol", "--where=image=brief*")
    assert counts["alpha"] and not [name for name in counts if name.startswith("[brief")], counts
