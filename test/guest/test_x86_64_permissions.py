"""What a normal user gets at each of the kernel's settings, and what is said of the rest."""

import pytest
from checks import HASH_WITH_SHA3, assert_module_is_named
from support import assert_complete


def allow(root, level):
    root.run("sysctl", "-w", f"kernel.perf_event_paranoid={level}")


def assert_refused(user, level, *words):
    """The command fails before it starts anything, and names the level that would allow it."""
    assert f"sudo sysctl kernel.perf_event_paranoid={level}" in user.run(*words, status=1).stderr
    assert user.job("ls").stdout == ""


def test_level_3_is_debians_default_and_allows_nothing(user):
    assert user.job("sysctl -n kernel.perf_event_paranoid").stdout == "3\n"
    assert_refused(user, 2, "operf", "touch", "started")
    assert_refused(user, 2, "ocount", "touch", "started")


@pytest.mark.parametrize("level", [3, 2, 1])
def test_the_whole_system_needs_level_0(root, user, level):
    allow(root, level)
    assert_refused(user, 0, "operf", "--system-wide", "touch", "started")
    assert_refused(user, 0, "ocount", "--system-wide", "--time-interval=10:1")


@pytest.mark.parametrize("level", [3, 2])
def test_the_kernel_alone_needs_level_1(root, user, level):
    allow(root, level)
    assert_refused(user, 1, "operf", "-e", "cpu-clock:k", "touch", "started")


def test_level_2_gives_user_code_and_says_what_is_missing(root, user):
    allow(root, 2)
    root.job("modprobe -a algif_hash sha3_generic")
    told = user.record("sh", "-c", f"alpha 300; {HASH_WITH_SHA3} 400").stderr
    assert "user code only" in told
    assert "sudo sysctl kernel.perf_event_paranoid=1" in told
    assert set(user.counts("symbol", "--where=mode=kernel")) == {"[kernel, not sampled]"}
    assert_complete(user.stacks("--no-inline", "--where=symbol=alpha_work"), "main")


def test_level_1_adds_the_kernel_and_its_modules(root, user):
    allow(root, 1)
    root.job("modprobe -a algif_hash sha3_generic")
    assert "user code only" not in user.record(*HASH_WITH_SHA3.split(), 300).stderr
    assert_module_is_named(user, "sha3_generic")
    assert_complete(user.stacks("--where=image=[sha3_generic]"), "hash_block")


@pytest.mark.parametrize("level", [0, -1])
def test_levels_0_and_below_add_other_users_processes(root, user, level):
    allow(root, level)
    with user.recording():
        root.job("alpha 300")
        pid = root.start("sleep 1000")
    assert user.counts("comm,symbol")["alpha", "alpha_work"] >= 100
    assert "Run operf with sudo" in user.record("--pid", pid, status=1).stderr


@pytest.mark.parametrize(("restriction", "who"), [(1, "user"), (2, "root")])
def test_hidden_kernel_addresses_are_explained(request, root, restriction, who):
    allow(root, 1)
    root.job(f"modprobe -a algif_hash sha3_generic; sysctl -w kernel.kptr_restrict={restriction}")
    guest = request.getfixturevalue(who)
    assert "kptr_restrict" in guest.record("sh", "-c", f"alpha 300; {HASH_WITH_SHA3} 300").stderr
    assert "kptr_restrict" in guest.run("opreport", "-l").stderr
    counts = guest.counts("mode,symbol")
    assert counts["user", "alpha_work"] >= 100
    in_kernel = {name: count for (mode, name), count in counts.items() if mode == "kernel"}
    assert sum(in_kernel.values()) >= 100
    assert all(name.startswith("[") for name in in_kernel)


def test_kptr_restrict_1_hides_nothing_from_root(root):
    root.job("modprobe -a algif_hash sha3_generic; sysctl -w kernel.kptr_restrict=1")
    assert "kptr_restrict" not in root.record(*HASH_WITH_SHA3.split(), 300).stderr
    assert_module_is_named(root, "sha3_generic")
