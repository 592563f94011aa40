"""Recording the whole system, some of its CPUs, or one cgroup. Each recording is brief."""

import os
import subprocess
from pathlib import Path

import pytest
from support import PARANOID, assert_shares, need, need_root, wait_for

FLAT = {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2}


@pytest.fixture(autouse=True)
def as_root():
    need_root()


@pytest.fixture
def cgroup():
    """The folder of a new group, in the tree that perf events belong to."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    tops = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3]]
    tops += [m[1] for m in mounts if m[2] == "cgroup2"]
    try:
        folder = Path(tops[0]) / f"opcore-test-{os.getpid()}.service"
        folder.mkdir()
    except (IndexError, OSError) as problem:
        pytest.skip(f"cannot make a cgroup: {problem}")
    yield folder
    for pid in (folder / "cgroup.procs").read_text().split():
        (folder.parent / "cgroup.procs").write_text(pid)
    folder.rmdir()


def test_a_running_process_and_a_new_one_are_told_apart(sh, build):
    old = sh.start(build("flat.cpp", "-static"), 5000, 0, 0)
    sh.record("--system-wide", build("flat.cpp"), 20, 12, 8)
    assert_shares(sh.counts("symbol", "--where", f"app={build('flat.cpp')}"), FLAT)
    assert sh.counts("symbol", f"tgid:{old.pid}").most_common(1)[0][0] == "alpha"
    assert set(sh.counts("app", f"tgid:{old.pid}")) == {str(build("flat.cpp", "-static"))}


def test_kernel_time_goes_under_the_process_that_caused_it(sh):
    sh.record("-s", need("dd"), "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200")
    images = sh.counts("image", "--where", "comm=dd")
    assert images["[kernel]"] > 0.8 * images.total() > 20
    assert sh.counts("app", "--where", "comm=dd").most_common(1)[0][0].endswith("/dd")


def test_idle_time_and_interrupts_belong_to_no_process(sh):
    sh.record("-s", "--duration", "500ms")
    apart = {"[idle]", "[interrupts]", "[idle or outside this container]"}
    for pid, app in sh.counts("pid,app"):
        assert (pid == "0") == (app in apart), (pid, app)


def test_chosen_cpus(sh, build):
    cpu = max(os.sched_getaffinity(0))
    sh.start(need("taskset"), "-c", cpu, build("flat.cpp"), 5000, 0, 0)
    sh.record("--cpus", cpu, "--duration", "400ms")
    assert set(sh.counts("cpu")) == {str(cpu)}
    assert "there is no CPU 4000" in sh.run("operf", "--cpus", "4000", status=1).stderr
    assert "as in 0,2-5" in sh.run("operf", "--cpus", "one", status=1).stderr


def test_one_cgroup(sh, build, cgroup):
    inside = sh.start(build("flat.cpp"), 5000, 0, 0)
    sh.start(build("flat.cpp"), 0, 5000, 0)
    (cgroup / "cgroup.procs").write_text(str(inside.pid))
    for name in (cgroup, cgroup.stem):
        sh.record("--cgroup", name, "--duration", "500ms")
        found = sh.counts("pid,cgroup", "--where", "pid!=0")
        assert set(found) == {(str(inside.pid), f"/{cgroup.name}")}
    assert "there is no cgroup" in sh.run("operf", "--cgroup", "no-such", status=1).stderr


def test_a_storm_of_short_processes_loses_no_mapping(sh, build):
    storm = build("storm.c")
    # A child of Python would start with Python's peak memory.
    sh.run(need("time"), "-f", "%M", "-o", "kilobytes", "operf", "-s", storm, 20000)
    if "ASAN_OPTIONS" not in os.environ:
        assert int((sh.folder / "kilobytes").read_text()) < 200_000
    stats = sh.stats()
    assert int(stats.get("lost_mapping_records", 0)) == 0
    assert int(stats["threads_started"]) >= 20000
    images = sh.counts("image", "--where", "comm=storm")
    assert images["[unknown]"] == 0 and images[str(storm)] > 100
    assert set(sh.counts("app", "--where", "symbol=brief_work")) == {str(storm)}


def test_thousands_of_processes_need_no_higher_file_limit(sh, build):
    crowd = sh.start(
        "sh", "-c", "for i in $(seq 2000); do sleep 600 & done; echo; wait", stdout=subprocess.PIPE
    )
    crowd.stdout.readline()
    busy = sh.start(build("flat.cpp"), 5000, 0, 0)
    sh.run(need("prlimit"), "--nofile=64:", sh.tools / "operf", "-s", "--duration", "500ms")
    assert sh.counts("symbol", f"tgid:{busy.pid}").most_common(1)[0][0] == "alpha"


def test_a_reused_pid_gets_its_own_program(sh, build):
    first, second = build("flat.cpp"), build("flat.cpp", "-DREBUILT")
    again = "echo 99 > /proc/sys/kernel/ns_last_pid"  # Of a namespace that ends with the script.
    script = f"{again}; {first} 20 0 0; {again}; {second} 0 20 0; true"
    if sh.run(need("unshare"), "-pf", "--mount-proc", "sh", "-c", again, status=None).returncode:
        pytest.skip("cannot choose a pid in a new namespace")
    sh.run("unshare", "-pf", "--mount-proc", "operf", "-s", "sh", "-c", script)
    found = sh.counts("app,symbol", "--where", "pid=100", "--where", "mode=user")
    assert {key for key, _ in found.most_common(2)} == {
        (str(first), "alpha"),
        (str(second), "beta"),
    }
    assert (str(first), "beta") not in found and (str(second), "alpha") not in found


def test_without_root_the_error_names_the_level_and_leaves_nothing(nobody):
    if PARANOID <= 0:
        pytest.skip("anyone may record the whole system here")
    assert "perf_event_paranoid=0" in nobody.run("operf", "-s", status=1).stderr
    assert not list(nobody.folder.iterdir())


def test_live_follows_a_growing_recording_to_its_end(sh, build):
    recorder = sh.start("operf", build("flat.cpp"), 100, 60, 40)
    wait_for((sh.folder / "oprofile_data/samples/current.opcore").exists)
    frames = sh.run("opreport", "--live").stdout.strip().split("\n\n")
    assert recorder.wait() == 0
    totals = [int(frame.split(" samples,")[0].split()[-1]) for frame in frames]
    assert len(totals) >= 2 and totals == sorted(totals) and totals[0] < totals[-1]
    assert totals[-1] == sh.counts("symbol").total()
    assert "alpha" in frames[-1].splitlines()[2]
