"""Which processes a recording covers, and how they are told apart."""

import os
import shutil
import time
import uuid
from pathlib import Path

import pytest
from support import need, wait_for

FOREVER = (500_000, 0, 0)


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def start_family(shell, build):
    """A parent that only waits, and its busy grandchild."""
    parent = shell.start("sh", "-c", f"({build('flat.cpp')} 500000 0 0; :) & wait")
    wait_for(lambda: children_of(parent.pid) and children_of(children_of(parent.pid)[0]))
    return parent, children_of(children_of(parent.pid)[0])[0]


def busy_pids(shell):
    return set(shell.counts("pid", "--where=symbol=alpha*"))


@pytest.mark.parametrize("form", ["--pid {} --pid {}", "--pid {},{}", "--pid {}\n{}"])
def test_all_the_given_processes_are_recorded(anyone, build, form):
    pids = [str(anyone.start(build("flat.cpp"), *FOREVER).pid) for _ in range(3)]
    anyone.record(*form.format(*pids).split(" "), "--duration=400ms")
    assert busy_pids(anyone) == set(pids[:2])


def test_existing_descendants_are_recorded_unless_left_out(anyone, build):
    parent, worker = start_family(anyone, build)
    assert "--wall" not in anyone.record("--pid", parent.pid, "--duration=600ms").stderr
    assert busy_pids(anyone) == {worker}
    anyone.record("--pid", parent.pid, "--no-children", "--duration=300ms")
    assert not busy_pids(anyone)


def test_a_process_that_is_given_twice_over_counts_once(sh, build):
    parent, worker = start_family(sh, build)
    sh.record("-e", "cpu-clock", "--pid", f"{worker},{parent.pid},{worker}", "--duration=500ms")
    assert 0 < sh.weights("pid")[worker] < 1.1 * int(sh.stats()["wall_time_ns"])


def test_many_threads_can_be_attached_to_with_1024_descriptors(nobody, build):
    target = nobody.start(build("busy_threads.c"), 400 // os.cpu_count(), 10**6)
    wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 400 // os.cpu_count())
    limited = ("prlimit", "--nofile=1024:1024", nobody.tools / "operf")
    nobody.run(*limited, "--pid", target.pid, "--duration=300ms")
    assert nobody.counts("symbol")["big"] > 0


def test_wall_follows_descendants_too(sh, build):
    parent, worker = start_family(sh, build)
    sh.record("--wall", "--pid", parent.pid, "--duration=300ms")
    assert {str(parent.pid), worker} <= {pid for pid, _ in sh.counts("pid,state")}


@pytest.mark.parametrize("length", [12, 30], ids=["short", "longer than the kernel keeps"])
def test_processes_are_found_by_name(anyone, build, length):
    name = "w" + uuid.uuid4().hex[: length - 1]
    pids = []
    for program in (name, name, name + "x"):
        if not (anyone.folder / program).exists():
            shutil.copy(build("flat.cpp"), anyone.folder / program)
        pids.append(str(anyone.start(f"./{program}", *FOREVER).pid))
    anyone.record("--pid", name, "--duration=400ms")
    assert busy_pids(anyone) == set(pids[:2])
    assert "no process named" in anyone.record("--pid", name + "y", status=1).stderr


def test_a_command_says_for_how_long_and_is_not_recorded(sh, build):
    target = sh.start(build("flat.cpp"), *FOREVER)
    began = time.monotonic()
    sh.record("--pid", target.pid, "sh", "-c", "sleep 0.5; exit 3", status=3)
    assert time.monotonic() - began >= 0.5 and target.poll() is None
    assert set(sh.counts("pid")) == {str(target.pid)}


def test_the_recorder_does_not_record_itself_as_a_descendant(sh):
    sh.run("sh", "-c", "operf --pid $$ sleep 0.3; :")
    assert not {"operf", "sleep"} & set(sh.counts("comm"))


def test_the_recording_lasts_until_the_last_given_process_exits(sh, build):
    quick = sh.start("sleep", 0.2)
    slow = sh.start("sh", "-c", f"sleep 1; exec {build('flat.cpp')}")
    sh.record("--pid", f"{quick.pid},{slow.pid}")
    assert busy_pids(sh) == {str(slow.pid)}


def test_children_that_outlive_the_command_are_reported(sh, build):
    flat = build("flat.cpp")
    process = sh.start("operf", "sh", "-c", f"{flat} 500000 0 0 2>&- & {flat} 10 0 0")
    assert process.wait() == 0
    for told in (process.stderr.read(), sh.run("opreport", "-l").stderr):
        assert "a child was still running" in told and "flat (" in told
    assert "still running" not in sh.record("sh", "-c", f"{flat} 10 0 0 & wait").stderr


def test_cmdline_tells_runs_of_one_program_apart_and_stays_out_of_exports(anyone, build):
    flat = build("flat.cpp")
    (anyone.folder / "run").write_text(f"{flat} 30 0 0 SECRET; {flat} 0 30 0\n")
    anyone.record("sh", "run")
    by_line = anyone.counts("cmdline,symbol")
    assert {line for line, symbol in by_line if symbol == "alpha"} == {f"{flat} 30 0 0 SECRET"}
    assert {line for line, symbol in by_line if symbol == "beta"} == {f"{flat} 0 30 0"}
    assert "SECRET" in anyone.run("opreport", "--group-by=cmdline", "--format=json").stdout
    for form in ("folded", "jsonl", "speedscope", "callgrind", "svg", "firefox"):
        assert "SECRET" not in anyone.run("opexport", f"--format={form}").stdout


def test_a_forked_worker_goes_by_its_title(sh):
    worker = "$0 = qq(worker $n); 1 while (times)[0] < 0.3; exit"
    script = f"for $n (1, 2) {{ next if fork; {worker} }} 1 while wait > 0"
    sh.record(need("perl"), "-e", script)
    assert {line for line, _ in sh.weights("cmdline").most_common(2)} == {"worker 1", "worker 2"}


def test_the_whole_system_has_no_arguments_recorded(sh, build):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    sh.record("--system-wide", build("flat.cpp"), 10, 0, 0)
    assert list(sh.counts("cmdline")) == [""]
