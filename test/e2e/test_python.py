"""Python functions stand in place of the interpreter's frames, with no flag."""

import csv
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from heap_support import RARE, estimates
from runtime_support import (
    CUT,
    assert_few_cut,
    at_most,
    copy_workload,
    count,
    in_order,
    line_of,
    sampled,
    unprivileged,
    versions,
)
from support import IS_ROOT, IS_SANITIZED, assert_share, need, need_root

SYSTEM = "/usr/bin/python3"
SCENES = "python_scenes.py"
EVAL = "_PyEval_EvalFrameDefault"
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))

# On a busy machine more stacks are marked as cut. One test makes it busy, and finds none wrong.
pytestmark = pytest.mark.usefixtures("idle_machine")


@pytest.fixture(params=versions("python", "python", SYSTEM))
def python(request):
    return unprivileged(request, request.param)


@pytest.fixture
def system(request):
    return unprivileged(request, SYSTEM)


def play(sh, *scene, flags=(), size=400_000):
    done = sh.record(*flags, sh.path, copy_workload(sh, SCENES), *scene, env={"BYTES": str(size)})
    assert "Python functions are not shown" not in done.stderr
    return sampled(sh.stacks("--no-inline"))


def start(sh, *scene, before=()):
    target = sh.start(*before, sh.path, copy_workload(sh, SCENES), *scene, stdout=subprocess.PIPE)
    assert target.stdout.readline() == "running\n"
    return target


def true_leaf(stack):
    if any("adler32" in name or "libz.so" in name for name in stack):
        return "checksum"
    return "search" if any("memchr" in name for name in stack) and "take_turns" in stack else None


def assert_right(stacks):
    def is_wrong(stack):
        leaf = true_leaf(stack)
        other = "search" if leaf == "checksum" else "checksum"
        is_missing = CUT not in stack and not in_order(stack, f"before_{leaf}", leaf)
        return leaf and (other in stack or f"before_{other}" in stack or is_missing)

    wrong = Counter({stack: n for stack, n in stacks.items() if is_wrong(stack)})
    assert count(stacks, true_leaf) >= 50
    assert wrong.total() <= at_most(0.001, stacks.total()), wrong.most_common(3)


def assert_whole(sh, stacks):
    if IS_SANITIZED or ((6, 6) <= KERNEL < (6, 12) and (sh.user or not IS_ROOT)):
        pytest.skip("the watcher cannot be prompt here, so more stacks are marked as cut")
    assert_few_cut(stacks)


@pytest.mark.parametrize(("size", "threads"), [(4000, 1), (400_000, 8)])
def test_each_sample_has_the_function_that_ran(python, size, threads):
    stacks = play(python, "alternate", 1, threads, size=size)
    assert_right(stacks)
    assert count(stacks, lambda s: EVAL in s and CUT not in s) <= at_most(0.01, stacks.total())
    assert_whole(python, stacks)


@pytest.mark.parametrize("size", [4000, 8_000_000])
def test_no_frame_is_wrong_on_a_busy_machine(system, size):
    for _ in range(os.cpu_count()):
        system.start("timeout", 20, "sh", "-c", "while :; do :; done")
    assert_right(play(system, "alternate", 2, size=size))


def test_a_reader_that_comes_late_marks_the_gap(system):
    """A thread of the idle class is never let in before the sampled one."""
    need("chrt")
    target = start(system, "alternate", 20)
    system.run("chrt", "--idle", 0, "operf", "--pid", target.pid, "--duration=1s")
    stacks = sampled(system.stacks("--no-inline"))
    if system.user:
        assert count(stacks, lambda stack: CUT in stack) > 0.2 * stacks.total()
        assert any("Python frames" in name for name in system.stats())
    assert_right(stacks)


def test_a_worker_forked_from_a_thread(python):
    stacks = play(python, "fork", 0.7)
    assert_right(stacks)
    by_process = python.counts("pid", "--where=stack=checksum")
    assert len(by_process) == 2 and min(by_process.values()) > 0.2 * by_process.total()
    assert_whole(python, stacks)


def test_generators_and_coroutines(python):
    stacks = play(python, "suspend", 0.7)
    for leaf, parent in (("checksum", "produce"), ("search", "inner")):
        found = [stack for stack in stacks if leaf in stack and CUT not in stack]
        path = ("<module>", "suspend", "BaseEventLoop.run_forever", "outer", parent, leaf)
        assert found and all(in_order(stack, *path) for stack in found)
    assert_whole(python, stacks)


def test_code_that_runs_under_a_throw_into_generators(python):
    stacks = play(python, "throw", 0.5)
    path = ("<module>", "throw", "delegating", "delegating", "thrown_into", "checksum")
    assert all(CUT in stack or in_order(stack, *path) for stack in stacks if true_leaf(stack))
    if "python-3.9" in python.path:
        return  # It links no callers to such a generator, so the stacks are marked as cut.
    assert count(stacks, lambda stack: in_order(stack, *path)) > 0.7 * stacks.total()
    assert_whole(python, stacks)


def test_c_code_stays_between_its_caller_and_its_callback(python):
    stacks = play(python, "call_back", 0.5)
    found = [stack for stack in stacks if "checksum" in stack and CUT not in stack]
    assert found
    for stack in found:
        sorting = next(name for name in stack if "qsort" in name)
        assert in_order(stack, "call_back", sorting, "call_back.<locals>.compare", "checksum")
    assert_whole(python, stacks)


def test_names_are_qualified_and_calls_are_direct(python):
    stacks = play(python, "names", 0.4)
    path = ("Größe.内.nested", "Größe.内.nested.<locals>.local", "checksum")
    direct = count(stacks, lambda stack: ";".join(path) in ";".join(stack))
    assert direct > 0.9 * count(stacks, lambda s: true_leaf(s) and CUT not in s) > 50


def test_a_reused_address_does_not_keep_its_name(python):
    stacks = play(python, "generate", 0.7)
    pairs = Counter()
    for stack, n in stacks.items():
        pairs[tuple(name for name in stack if name.startswith(("made_", "before_")))] += n
    assert min(pairs["made_a", "before_checksum"], pairs["made_b", "before_search"]) > 20
    wrong = pairs["made_a", "before_search"] + pairs["made_b", "before_checksum"]
    assert wrong <= at_most(0.001, stacks.total())


def test_a_deep_stack_has_all_its_functions(python):
    stacks = play(python, "descend", 0.7, 900)
    assert {s.count("descend") for s in stacks if "take_turns" in s and "<module>" in s} == {901}
    assert count(stacks, lambda stack: stack.count("descend") == 901) > 0.5 * stacks.total()


def test_a_stack_beyond_the_limit_says_so(system):
    script = "import sys, time\nsys.setrecursionlimit(30000)\ndef r(n):\n  if n: return r(n - 1)\n"
    script += "  while time.process_time() < 0.4: sum(range(1000))\nr(20000)"
    if (
        system.run(system.path, "-c", "import sys; print(sys.version_info >= (3, 11))").stdout
        != "True\n"
    ):
        pytest.skip("this Python's calls would overflow the C stack")
    system.record(system.path, "-c", script)
    reasons = system.run("opreport", "--stats").stdout
    assert "truncated: " in reasons and "no reason" not in reasons
    if "more frames than the limit" not in reasons:
        pytest.skip("the scheduler let no reading of so many frames finish in time")


def test_lines(python):
    play(python, "lines", 1.6)
    counts = python.counts("own_line")
    most, rest = (
        sum(n for place, n in counts.items() if place.endswith(f"{SCENES}:{line_of(SCENES, text)}"))
        for text in ("three quarters", "one quarter")
    )
    assert most + rest > 0.7 * counts.total()
    assert_share(most, most + rest, 0.75)
    text = python.run("opannotate", "--source").stdout
    assert re.search(r"# three quarters /\*>> calls: +\d{3}", text)


@pytest.mark.parametrize("user", ["sh", "nobody"])
@pytest.mark.parametrize("is_attached", [False, True])
def test_waits_have_python_frames(request, user, is_attached):
    sh = request.getfixturevalue(user)
    sh.path = need(SYSTEM)
    if is_attached:
        sh.record("--wall", "--duration=1s", "--pid", start(sh, "wait", 20).pid)
    else:
        play(sh, "wait", 1, flags=["--wall"])
    weights = sh.weights("own_symbol", "--where=state=blocked")
    assert weights["sleep_long"] + weights["sleep_briefly"] > 0.85 * weights.total()
    assert 2 < weights["sleep_long"] / weights["sleep_briefly"] < 4.5


def test_attaching_to_threads(system):
    system.record("--duration=1s", "--pid", start(system, "alternate", 20, 3).pid)
    stacks = sampled(system.stacks("--no-inline"))
    assert_right(stacks)
    assert_whole(system, stacks)


def test_a_process_in_other_namespaces(sh):
    need_root()
    sh.path = need(SYSTEM)
    apart = (need("unshare"), "--pid", "--fork", "--mount-proc")
    sh.record("--duration=700ms", "--pid", start(sh, "alternate", 20, 2, before=apart).pid)
    stacks = sampled(sh.stacks("--no-inline"))
    assert_right(stacks)
    assert_whole(sh, stacks)


def test_rotated_files_each_have_their_names(system):
    script = copy_workload(system, SCENES)
    system.record("--rotate=300ms", "-d", "parts", system.path, script, "alternate", 1)
    files = sorted((system.folder / "parts").rglob("*.opcore"))[:3]
    assert len(files) == 3
    for each in files:
        assert system.counts("own_symbol", "--input", each)["checksum"] > 0


def test_no_runtimes_keeps_stacks_native(system):
    stacks = play(system, "alternate", 0.4, flags=["--no-runtimes"])
    assert count(stacks, lambda stack: "take_turns" in stack) == 0
    assert count(stacks, lambda stack: EVAL in stack) > 0.8 * stacks.total()


def test_memory_that_may_not_be_read_gives_native_stacks_and_one_warning(nobody):
    """A program that may be run but not read cannot be looked into, as under Yama."""
    hide = "import ctypes; ctypes.CDLL(None).prctl(4, 0); sum(range(30_000_000))"
    done = nobody.record(need(SYSTEM), "-c", hide)
    assert done.stderr.count("Python functions are not shown") == 1
    assert "memory may not be read" in done.stderr
    stacks = sampled(nobody.stacks("--no-inline"))
    assert count(stacks, lambda s: EVAL in s and CUT not in s) > 0.7 * stacks.total()


def test_an_unknown_version_gives_native_stacks_and_one_warning(sh):
    version = sh.run(need(SYSTEM), "-c", "import sys; print(sys.hexversion)").stdout
    symbols = sh.run(need("readelf"), "-W", "--dyn-syms", SYSTEM).stdout
    if not re.search(r" \d+ Py_Version$", symbols, re.M):
        pytest.skip("the system's Python has its version in a library")
    copy = sh.folder / "python3"
    shutil.copy(SYSTEM, copy)
    number = int(version).to_bytes(8, "little")
    copy.write_bytes(copy.read_bytes().replace(number, number[:2] + bytes([99]) + number[3:]))
    done = sh.record(copy, "-c", "sum(range(20_000_000))", env={"PYTHONHOME": "/usr"})
    assert done.stderr.count("Python functions are not shown") == 1
    assert "is version 3.99" in done.stderr
    stacks = sampled(sh.stacks("--no-inline"))
    assert count(stacks, lambda s: EVAL in s and CUT not in s) > 0.7 * stacks.total()


def test_the_recording_has_no_values_and_needs_no_source(system):
    script = system.folder / "secret.py"
    script.write_text('def work(key):\n    sum(range(10**7))\nwork("hunter" + "2")\n')
    system.record("-o", "r", system.path, script)
    script.unlink()
    system.run("opexport", "--input=r", "--format=jsonl", "-o", "all.jsonl")
    assert "hunter" not in (system.folder / "all.jsonl").read_text()
    assert system.counts("own_line", "--input=r").most_common(1)[0][0].endswith("secret.py:2")


def test_opdiff_follows_a_function_to_another_line_and_folder(system):
    for name, rounds in (("before", 1), ("after", 4)):
        (folder := system.folder / name).mkdir()
        (folder / "job.py").write_text(
            "\n" * rounds + "def steady():\n    for _ in range(12_000_000): pass\n"
            f"def grows():\n    for _ in range({rounds * 6_000_000}): pass\nsteady(); grows()\n"
        )
        system.record("-o", f"{name}.opcore", system.path, folder / "job.py")
    rows = system.run("opdiff", "--format=csv", "before.opcore", "--vs", "after.opcore").stdout
    (row,) = (each for each in csv.reader(rows.splitlines()) if each[0] == "grows")
    assert float(row[4]) > 2 * float(row[3]) > 0


SMALL_OBJECTS = """
import os, sys
def keeps(items):
    for i in range(len(items)):
        items[i] = bytes(200)
def drops():
    for _ in range(50_000):
        bytes(300)
kept = [None] * 50_000
keeps(kept)
drops()
print(sys.getsizeof(kept[0]), sys.getsizeof(bytes(300)), flush=True)
os._exit(0)
"""


def loaded_late(python, build):
    script = (
        "from sysconfig import get_config_var as v; print(v('LIBDIR'), v('LDVERSION'), sep='|')"
    )
    folder, version = python.run(python.path, "-c", script).stdout.strip().split("|")
    if not os.path.exists(library := f"{folder}/libpython{version}.so.1.0"):
        pytest.skip("this Python has no shared library")
    return [build("python_host.c"), library, python.path]


@pytest.mark.parametrize("start", ["plain", "dev", "malloc", "late", "late dev"])
def test_the_heap_profile_counts_objects_from_pythons_own_pools(python, build, start):
    (python.folder / "a.py").write_text(SMALL_OBJECTS)
    command = loaded_late(python, build) if "late" in start else [python.path]
    flags = ["-X", "dev"] if "dev" in start else []
    if start == "malloc" and "freethreading" in python.path:
        pytest.skip("a free-threaded Python has only its own allocator")
    env = {"PYTHONMALLOC": "malloc"} if start == "malloc" else {}
    done = python.record("--heap", *command, *flags, "a.py", env=env)
    assert "PYTHONMALLOC" not in done.stderr
    kept, dropped = (50_000 * int(size) for size in done.stdout.split())
    found = estimates(python, "own_line")
    for event, line, size in (("inuse_space", 5, kept), ("alloc_space", 8, dropped)):
        weight, error, _ = next(v for k, v in found[event].items() if k.endswith(f"a.py:{line}"))
        assert abs(weight - size) <= RARE * error < size / 2
    assert not any(name.endswith("a.py:8") for name in found["inuse_space"])
