"""Hardware counters and stacks on AArch64. Here an instruction takes exactly one cycle."""

import json

import pytest
from checks import HASH_WITH_SHA3, assert_module_is_named
from support import assert_complete, assert_share, assert_shares

SHARES = {"heavy": 0.75, "light": 0.125, "buried": 0.125}
STACKS = {
    ("main", "direct", "heavy"): 3 / 8,
    ("main", "shared", "heavy"): 3 / 8,
    ("main", "shared", "light"): 1 / 8,
    ("main", *["descend"] * 4, "buried"): 1 / 8,
}
STEPS_A_ROUND = 8 * 100003


@pytest.fixture
def user(root, user):
    root.job("sysctl -w kernel.perf_event_paranoid=2")
    return user


def counted(guest, events, *command):
    rows = guest.run("ocount", "--brief-format", "-e", events, *command).stdout.splitlines()
    return [int(row.split(",")[1]) for row in rows if row]


@pytest.mark.parametrize(
    ("flags", "event"),
    [
        ([], "cycles"),
        (["-e", "cycles:170003"], "cycles"),
        (["-e", "CPU_CYCLES:170003:0:0:1"], "CPU_CYCLES"),
        (["-e", "r11:170003"], "r11"),
    ],
    ids=["default", "period", "oprofile", "raw"],
)
def test_calltree_has_its_shares_of_hardware_cycles(user, flags, event):
    told = user.record(*flags, "--no-callgraph", "calltree", 60 if flags else 300).stderr
    assert "cpu-clock" not in told and "warning" not in told
    assert set(user.counts("event")) == {event}
    assert_shares(user.counts("symbol"), SHARES)


def test_weights_add_up_to_the_count(user):
    (cycles,) = counted(user, "cycles", "calltree", 100)
    user.record("--no-callgraph", "calltree", 100)
    (row,) = user.rows("event")
    assert int(row["weight"]) == pytest.approx(cycles, rel=0.02)


def test_cycles_in_the_kernel_are_estimated_for_a_user_who_cannot_sample_them(root, user):
    command = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000")
    (cycles,) = counted(root, "cycles", *command)
    assert "is an estimate" in user.record("--no-callgraph", *command).stderr
    weights = user.weights("symbol")
    assert weights["[kernel, not sampled]"] > 0.9 * weights.total()
    assert weights.total() == pytest.approx(cycles, rel=0.15)


def test_ocount_counts_cycles_and_instructions(user):
    few = counted(user, "cycles,instructions", "calltree", 10)
    many = counted(user, "cycles,instructions", "calltree", 60)
    cycles, instructions = (more - less for more, less in zip(many, few, strict=True))
    assert cycles == pytest.approx(instructions, rel=0.01)
    # A step is a multiplication with its addition, and the loop's count and branch.
    steps = instructions / (50 * STEPS_A_ROUND)
    assert round(steps) in (3, 4, 5) and steps == pytest.approx(round(steps), rel=0.01)


def test_ocount_defaults_to_cycles_and_counts_cpus(root):
    assert "cycles" in root.run("ocount", "calltree", 1).stdout
    text = root.run("ocount", "-s", "-b", "-e", "cycles", "-i", "100:1").stdout
    assert int(text.splitlines()[-1].split(",")[1]) > 0


def test_ophelp_lists_only_events_that_count(user):
    listed = user.run("ophelp").stdout
    assert "cycles" in listed and "cpu_cycles" in listed and "inst_retired" in listed
    assert "cache-misses" not in listed
    assert "no such hardware counter" in user.record("-e", "cache-misses", "true", status=1).stderr


@pytest.mark.parametrize("variant", ["", "_no_fp", "_no_cfi", "_signed", "_static"])
def test_stacks_are_complete_and_exact(user, variant):
    # A period that divides a round would hit the same places in each.
    user.record("-e", "cycles:310019", f"calltree{variant}", 100)
    stacks = user.stacks("--no-inline")
    assert_complete(stacks, "main")
    leaves = {s[s.index("main") :]: n for s, n in stacks.items() if s[-1] in SHARES}
    assert set(leaves) == set(STACKS)
    for stack, share in STACKS.items():
        assert_share(leaves[stack], sum(leaves.values()), share)


@pytest.mark.parametrize("mode", ["signal", "vdso", "plt", "noreturn"])
def test_awkward_frames(user, mode):
    user.record("--duration=300ms", "timeout", "0.4", "edges", mode, status=None)
    assert_complete(user.stacks("--where=comm=edges"), f"via_{mode}")


def test_stacks_lead_from_user_code_into_a_module(root):
    root.job("modprobe -a algif_hash sha3_generic")
    root.record_system(f"{HASH_WITH_SHA3} 300", "--callgraph")
    assert_module_is_named(root, "sha3_generic")
    stacks = root.stacks("--no-inline", "--where=image=[sha3_generic]")
    assert_complete(stacks, "hash_block")
    assert_complete(stacks, "hash_sendmsg", "hash_recvmsg")


def test_opannotate_puts_the_samples_in_the_loop(user):
    user.record("--no-callgraph", "calltree", 100)
    listing = user.run("opannotate", "--assembly", "--format=json", "-i", "heavy").stdout
    (function,) = json.loads(listing)["functions"]
    (loop,) = function["loops"]
    assert loop["total"][0]["samples"] >= 0.99 * function["self"][0]["samples"] >= 100
    assert any(each["text"].startswith(("mul", "madd")) for each in function["instructions"])


def test_the_heap(user):
    user.record("--heap-interval", 1, "leaker")
    assert user.weights("symbol", "--where=event=alloc_space") == {"make": 100_000}
    stacks = user.stacks("--where=event=inuse_space")
    assert {(stack[1], *stack[-2:]): size for stack, size in stacks.items()} == {
        ("_start", "main", "make"): 50_000
    }
