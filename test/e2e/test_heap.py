"""`operf --heap`: who allocates, at the peak, and for good."""

from collections import Counter

import pytest
from heap_support import EVENTS, EXACT, RARE, estimates, sizes
from runtime_support import in_order, line_of
from support import need


def known(scale):
    return {
        "alloc_space": {"churn": 4000, "hold": 1000, "big": 300, "leak": 200},
        "peak_space": {"hold": 1000, "big": 300},
        "inuse_space": {"leak": 200},
    }, 1000 * scale


def test_an_interval_of_1_is_exact(anyone, heap):
    done = anyone.record(*EXACT, heap, "known")
    assert "hook" not in done.stderr
    found = estimates(anyone, "symbol", "--where=stack=known")
    truth, unit = known(1)
    for event in EVENTS:
        assert {name: row[:2] for name, row in found[event].items()} == {
            name: [size * unit, 0] for name, size in truth[event].items()
        }
    assert found["alloc_space"]["churn"][2] == 40_000
    assert anyone.stats()["complete_stacks_percent"].startswith("100")
    lines = sizes(anyone, "peak_space", "own_line")
    assert lines.most_common(1)[0][0].endswith(f"heap.cpp:{line_of('heap.cpp', '// held')}")
    for flag in ("--source", "--assembly"):
        listing = anyone.run("opannotate", flag, "--where=event=peak_space", "-i", "hold").stdout
        hot = [line for line in listing.splitlines() if line.split()[:1] == ["1MB"]]
        assert any("// held" in line or "call" in line or "\tbl" in line for line in hot), listing


@pytest.mark.parametrize(
    ("scale", "flags"), [(1, []), (300, []), (30, ["--heap-interval", 100_000])], ids=str
)
def test_estimates_hold_within_their_error(sh, heap, scale, flags):
    truth, unit = known(scale)
    runs, misses, rows = 12, 0, 0
    sums = Counter()
    for _ in range(runs):
        sh.record("--heap", *flags, heap, "known", scale)
        found = estimates(sh, "symbol", "--where=stack=known")
        assert set(found["inuse_space"]) == {"leak"}
        for event in EVENTS:
            for name, size in truth[event].items():
                weight, error, _ = found[event][name]
                misses += abs(weight - size * unit) > error
                rows += 1
                sums[event, name] += weight - size * unit
                sums[event, name, "variance"] += error**2
    # A leak is in two events with the same samples, so its misses come in pairs.
    assert misses <= 0.05 * rows + 4.9 * (2 * 0.05 * rows) ** 0.5
    for event in EVENTS:
        for name in truth[event]:
            assert abs(sums[event, name]) <= RARE * sums[event, name, "variance"] ** 0.5 + runs


def test_the_default_serves_a_few_megabytes(sh, heap):
    sh.record("--heap", heap, "known")
    weight, error, _ = estimates(sh, "app")["alloc_space"][str(heap)]
    assert weight < 6e6 and 0 < error < 0.06 * weight
    text = sh.run("opreport", "--group-by=own_symbol").stdout
    assert text.split()[:4] == ["objects", "bytes", "error", "percent"]
    churn = sh.rows("symbol", "--confidence")[0]
    assert 0 < float(churn["percent_high"]) - float(churn["percent_low"]) < 10


def test_a_level_heap_has_no_inflated_peak(sh, build):
    """The highest of many noisy values would be far above the truth."""
    program = build("allocating.cpp")
    live = 4096 * (16 + 127.5)
    errors = []
    for _ in range(10):
        sh.record("--heap-interval", 20_000, program, input="\n" * 4)
        weight, error, _ = estimates(sh)["peak_space"]["main"]
        errors.append((weight - live, error))
    assert abs(sum(off for off, _ in errors)) <= RARE * sum(e * e for _, e in errors) ** 0.5


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"]], ids=["shared", "static C++"])
def test_each_form_is_charged_once_to_its_caller(sh, build, allocator, flags):
    sh.record(*EXACT, build("heap.cpp", "-std=c++17", "-w", *flags), "forms", env=allocator)
    found = estimates(sh, "symbol", "--where=stack=forms")
    assert [name[:5] for name in found["alloc_space"]] == ["form_"] * 13, found
    assert {tuple(row) for row in found["alloc_space"].values()} == {(2048, 0, 2)}
    assert found["inuse_space"] == {name: [1024, 0, 1] for name in found["alloc_space"]}


def test_realloc_moves_a_block_to_its_caller_unless_it_fails(sh, heap, allocator):
    sh.record(*EXACT, heap, "resizing", env=allocator)
    left = sizes(sh, "inuse_space", "symbol", "--where=stack=resizing")
    assert left == {"grower": 70_000, "survivor": 5000}


def test_a_tail_call_is_charged_to_the_function_and_line_that_made_it(sh, heap):
    sh.record(*EXACT, heap, "resizing")
    lines = sizes(sh, "alloc_space", "own_line", "--where=symbol=grower")
    assert [name.split(":")[1] for name in lines] == [str(line_of("heap.cpp", "// grown"))]
    assert {stack[-3:] for stack in sh.stacks("--where=stack=resizing")} == {
        ("resizing", "delegate", "grower"),
        ("main", "resizing", "first_owner"),
        ("main", "resizing", "survivor"),
    }


@pytest.mark.parametrize("interval", [1, 500])
def test_a_free_on_another_thread_is_no_leak(sh, heap, allocator, interval):
    sh.record("--heap-interval", interval, heap, "threads", env=allocator)
    found = estimates(sh)
    for event in EVENTS[:2]:
        weight, error, _ = found[event]["produce"]
        assert abs(weight - 64 * 80_000) <= RARE * error + (interval != 1) * 20 * interval
    assert "produce" not in found["inuse_space"]
    assert len(sizes(sh, "alloc_space", "tid", "--where=symbol=produce")) == 8


def test_fork_and_exec(sh, heap):
    done = sh.record(*EXACT, heap, "forks", 3)
    assert "hook" not in done.stderr
    assert sizes(sh, "alloc_space")["before_exec"] == 13_000
    left = sizes(sh, "inuse_space")
    assert (left["in_child"], left["grower"]) == (33_000, 70_000)
    assert left["inherited"] == left["before_exec"] == 0
    assert len(sizes(sh, "alloc_space", "pid", "--where=symbol=in_child")) == 3


def test_forked_children_do_not_sample_alike(sh, heap):
    sh.record("--heap-interval", 20_000, heap, "forks", 400)
    weight, error, _ = estimates(sh)["alloc_space"]["in_child"]
    assert abs(weight - 400 * 11_000) <= RARE * error


def test_deep_stacks_and_fibers(sh, heap):
    sh.record(*EXACT, heap, "stacks")
    stacks = sh.stacks("--where=event=inuse_space", "--where=symbol=leak")
    assert sorted(stacks.values()) == [200_000, 200_000]
    deep = max(stacks, key=len)
    assert deep.count("descend") == 151 and "main" in deep and "[truncated]" not in deep


def test_rust(sh, build):
    sh.record(*EXACT, build("heap.rs"))
    assert sizes(sh, "inuse_space", "own_symbol")["heap::leak"] == 123_456
    assert sizes(sh, "alloc_space")["heap::zeroed"] == 654_321


PYTHON = """
def keeps():
    return [bytearray(100_000) for _ in range(300)]
def drops():
    for _ in range(300):
        bytearray(200_000)
kept = keeps()
drops()
import os
os._exit(0)
"""


def test_python_frames(anyone):
    (anyone.folder / "a.py").write_text(PYTHON)
    done = anyone.record("--heap", need("/usr/bin/python3"), "a.py")
    assert "PYTHONMALLOC" not in done.stderr
    left, allocated = (estimates(anyone, "own_line")[event] for event in EVENTS[::-2])
    for found, line, size in ((left, 3, 30e6), (allocated, 6, 60e6)):
        weight, error, _ = next(row for name, row in found.items() if name.endswith(f"y:{line}"))
        assert abs(weight - size) <= RARE * error + 0.001 * size
    assert not any(name.endswith("a.py:6") for name in left)
    assert in_order(anyone.stacks().most_common(1)[0][0], "<module>", "drops")


def test_pythons_pools_are_mentioned_where_an_old_c_library_hides_them(sh, build):
    (sh.folder / "a.py").write_text(PYTHON)
    old = build("old_linker.c", "-shared", "-fPIC")
    script = f'LD_PRELOAD="$LD_PRELOAD {old}" exec {need("/usr/bin/python3")} -X dev a.py'
    assert "PYTHONMALLOC=malloc" in sh.record("--heap", "sh", "-c", script).stderr
    done = sh.record("--heap", "sh", "-c", script, env={"PYTHONMALLOC": "malloc"})
    assert "PYTHONMALLOC" not in done.stderr


def test_jemallocs_own_functions(sh, allocator):
    script = (
        "from ctypes import *; c = CDLL(None); c.mallocx.restype = c_void_p\n"
        "first, second = c.mallocx(3000001, 0), c.mallocx(5000001, 12)\n"
        "assert second % 4096 == 0; c.dallocx(c_void_p(first), 0)"
    )
    sh.record(*EXACT, need("/usr/bin/python3"), "-S", "-c", script, env=allocator)
    by_size = {e: sizes(sh, e, "symbol", "--where=stack=ffi_call").total() for e in EVENTS}
    assert (by_size["alloc_space"], by_size["inuse_space"]) == (8_000_002, 5_000_001)


def test_a_cpp_library_that_is_loaded_late(sh, build):
    plugin = build("heap_plugin.cpp", "-shared", "-fPIC", "-w")
    script = f"import ctypes, sys; sys.exit(ctypes.CDLL('{plugin}').plugin_work())"
    sh.record(*EXACT, need("/usr/bin/python3"), "-S", "-c", script, status=7)
    assert sizes(sh, "inuse_space")["plugin_work"] == 4321
