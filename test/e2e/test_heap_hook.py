"""The heap hook does no harm, and says what it could not see."""

import os
import signal
import subprocess

import pytest
from heap_support import EXACT, RARE, estimates, sizes
from support import IS_SANITIZED, need, need_root


@pytest.mark.parametrize("flags", [["--heap"], EXACT], ids=["default", "exact"])
def test_the_program_notices_nothing(sh, heap, allocator, flags):
    plain = sh.run(heap, "manners", env=allocator).stdout
    assert "bad_alloc" in plain
    assert sh.record(*flags, heap, "manners", env=allocator).stdout == plain
    assert sizes(sh, "inuse_space")["leak"] > 0


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer must be the first library of operf")
def test_the_first_allocation_may_come_under_a_lock_of_the_c_library(sh, build):
    early = {"LD_PRELOAD": str(build("early_locale.c", "-shared", "-fPIC"))}
    sh.record("--heap", "timeout", "-s", "KILL", 20, "ls", env=early)


def start_on_cue(sh, heap):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    recorder = sh.start("operf", *EXACT, heap, "on_cue", **pipes)
    assert recorder.stdout.readline() == "ready\n"
    return recorder


def test_the_program_outlives_a_killed_recorder(sh, heap):
    recorder = start_on_cue(sh, heap)
    recorder.kill()
    assert recorder.communicate("\n", timeout=60)[0] == "done\n"


def test_a_lost_free_is_no_leak(sh, heap):
    recorder = start_on_cue(sh, heap)
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(signal.SIGCONT)
    assert "frees were lost" in recorder.communicate(timeout=60)[1]
    assert set(sh.weights("event")) == {"alloc_space"}
    assert "frees were lost" in sh.run("opreport").stderr


@pytest.mark.parametrize("forbidden", [None, "pwrite64"])
@pytest.mark.parametrize(("scene", "leaked"), [("deep", 0), ("named", 4321)])
def test_a_free_that_is_found_in_the_c_library_itself_is_no_leak(
    sh, build, scene, leaked, forbidden
):
    plugin = build("heap_plugin.cpp", "-shared", "-fPIC", "-w")
    sandbox = [build("forbid.c", f"-DCALL=SYS_{forbidden}")] if forbidden else []
    done = sh.record(*EXACT, *sandbox, build("heap_host.c", f"-Wl,-rpath,{plugin.parent}"), scene)
    assert "left out" not in done.stderr
    assert sizes(sh, "alloc_space")["main"] == 1_000_000 + leaked
    assert sizes(sh, "inuse_space").get("main", 0) == leaked


def test_no_leak_is_claimed_where_the_hook_may_not_change_a_symbol(sh, build):
    no_write = build("forbid.c", "-DCALL=SYS_pwrite64")
    no_change = build("forbid.c", "-DCALL=SYS_mprotect", "-DBITS=PROT_WRITE")
    done = sh.record(*EXACT, no_write, no_change, build("heap_host.c"), "named")
    assert "would look like a leak" in done.stderr
    assert set(sh.weights("event")) == {"alloc_space"}


def run_deeply_bound(sh, plugin, calls, allocator):
    script = f"import ctypes as c, os; plugin = c.CDLL('{plugin}', os.RTLD_DEEPBIND); {calls}"
    sh.record(*EXACT, need("/usr/bin/python3"), "-S", "-c", script, env=allocator)


def test_a_library_that_binds_to_the_c_librarys_allocator_is_counted(sh, build, allocator):
    plugin = build("heap_plugin.cpp", "-shared", "-fPIC", "-w")
    run_deeply_bound(sh, plugin, "plugin.plugin_keep()", allocator)
    assert sizes(sh, "alloc_space")["plugin_keep"] == 5770
    assert sizes(sh, "inuse_space")["plugin_keep"] == 700


def test_a_library_that_binds_to_the_allocators_delete_makes_no_leak(sh, build, allocator):
    linked = ["-Wl,--no-as-needed", *allocator.values()]
    plugin = build("heap_plugin.cpp", "-shared", "-fPIC", "-w", *linked)
    calls = "new = c.CDLL(None).malloc; new.restype = c.c_void_p; new(3000001);"
    run_deeply_bound(sh, plugin, f"{calls} plugin.plugin_delete(c.c_void_p(new(500)))", allocator)
    assert sizes(sh, "inuse_space", "symbol", "--where=stack=ffi_call").total() == 3_000_001


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer must be the first library of operf")
def test_a_wrapper_of_the_c_librarys_malloc_counts_nothing_twice(sh, build):
    wrapper = build("malloc_wrapper.c", "-shared", "-fPIC", "-Wl,-z,lazy")
    sh.record(*EXACT, build("heap_host.c"), "clean", env={"LD_PRELOAD": str(wrapper)})
    assert sizes(sh, "alloc_space").total() == 1_000_000


def test_a_leak_without_a_sample_is_within_the_error(sh, build):
    done = sh.record("--heap", build("heap_host.c"), "hidden")
    weight, error, _ = estimates(sh)["inuse_space"]["main"]
    assert abs(weight - 1_300_000) <= RARE * error
    assert "too few samples: 'inuse_space'" in done.stderr


@pytest.mark.parametrize("offset", [1000, -5])
def test_a_clock_with_an_offset(sh, heap, offset):
    need_root()
    shifted = (need("unshare"), "--time", f"--monotonic={offset}", "--fork")
    if sh.run(*shifted, "true", status=None).returncode != 0:
        pytest.skip("no time namespace can be made")
    assert "hook" not in sh.record(*EXACT, *shifted, heap, "known").stderr
    assert sizes(sh, "inuse_space", "symbol", "--where=stack=known") == {"leak": 200_000}


def test_a_child_in_another_pid_namespace_is_mentioned(sh, build):
    done = sh.record("--heap", build("heap_host.c"), "namespace", status=None)
    if done.returncode == 77:
        pytest.skip("no pid namespace can be made")
    assert "another pid namespace" in done.stderr


def test_a_program_that_is_killed_has_its_blocks_counted(sh, heap):
    recorder = start_on_cue(sh, heap)
    with open(f"/proc/{recorder.pid}/task/{recorder.pid}/children") as children:
        os.kill(int(children.read()), signal.SIGKILL)
    recorder.communicate(timeout=60)
    assert sizes(sh, "inuse_space")["hold"] == 1_000_000


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [("flat.cpp", ["-static"], "linked statically"), ("trees.go", [], "a Go program")],
)
def test_where_the_hook_cannot_work_the_error_names_what_does(sh, build, source, flags, cause):
    done = sh.record("--heap", build(source, *flags), status=1)
    assert cause in done.stderr and "-e page-faults" in done.stderr
    assert not (sh.folder / "oprofile_data").exists()


def test_a_running_process_is_refused(sh):
    assert "-e page-faults" in sh.record("--heap", "--pid", os.getpid(), status=1).stderr


def test_children_without_the_hook_are_named(sh, build, heap):
    static = build("flat.cpp", "-static")
    sanitized = build("heap.cpp", "-std=c++17", "-w", "-fsanitize=undefined,address")
    script = f"{static} 1 1 1; setarch -R {sanitized} known && echo fine"
    done = sh.record("--heap", "sh", "-c", script, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "fine" in done.stdout
    assert "flat did not load the heap hook" in done.stderr
    assert "heap used an allocator that the heap hook cannot see" in done.stderr
