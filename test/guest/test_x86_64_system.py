"""operf --system-wide: who gets each sample, on which CPUs, in which cgroups."""

from checks import FOREVER, HASH_WITH_SHA3

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
GROUPS = "/sys/fs/cgroup/test"


def assert_work_is_its_programs(guest):
    """alpha and beta have their code at the same addresses, and are never taken for each other."""
    counts = guest.counts("symbol,image,app,comm", "--where=symbol=*_work", "--where=mode=user")
    assert set(counts) == {
        (f"{name}_work", f"/usr/bin/{name}", f"/usr/bin/{name}", name) for name in ("alpha", "beta")
    }


def test_processes_that_were_running_before(root):
    root.job("cp /usr/bin/beta gone")
    first, second = root.start(f"alpha {FOREVER}"), root.start(f"./gone {FOREVER}")
    root.job(f"until [ /proc/{second}/exe -ef gone ]; do usleep 10000; done; rm gone")
    root.record_system("beta 300", "--callgraph")
    counts = root.counts("pid,comm,symbol")
    assert counts[str(first), "alpha", "alpha_work"] >= 50
    assert counts[str(second), "gone", "beta_work"] >= 50
    stacks = root.stacks("--no-inline", "--where=symbol=*_work", "--where=mode=user")
    assert {stack[0] for stack in stacks if "main" in stack} >= {"alpha", "gone"}
    # On a busy host the recorder may have to drop stacks.
    cut = sum(count for stack, count in stacks.items() if "main" not in stack)
    assert cut <= int(root.stats().get("shed_stacks", 0)) + 4


def test_python_has_its_frames(root):
    script = "def inner():\n  while True: pass\ndef outer(): inner()\nouter()"
    with root.recording("--callgraph", "-F", "97"):
        command = f"python3 -X utf8 -S -c '{script}'"
        root.run_until_recorded(command, "symbol=inner", "caller=outer", samples=10)
    stacks = root.stacks("--where=symbol=inner")
    assert all(stack[-3:-1] == ("<module>", "outer") or "[truncated]" in stack for stack in stacks)


def test_wakers_on_this_kernel(root):
    root.job("ip link set lo up; echo | operf --wall wakers")
    found = root.counts("own_symbol,waker", "--where=state=blocked")
    assert set(found) >= {
        ("awaits_pipe", "writes_to_pipe"),
        ("awaits_packet", "sends_packet"),
        ("awaits_timer", "[timer]"),
        ("awaits_exit", "[exit]"),
    }


def test_processes_that_live_a_millisecond_under_reused_ids(root):
    # The kernel keeps the ids below 300 once it has passed them.
    root.job("sysctl -w kernel.pid_max=321; echo 300 >/proc/sys/kernel/ns_last_pid")
    root.record_system("for i in $(seq 25); do alpha 1; beta 1; beta 1 & alpha 1; wait; done")
    assert_work_is_its_programs(root)
    ids = root.counts("pid,symbol", "--where=symbol=*_work", "--where=mode=user")
    assert any((pid, "alpha_work") in ids and (pid, "beta_work") in ids for pid, _ in ids)
    assert "[unknown]" not in root.counts("image", "--where=comm=alpha", "--where=mode=user")


def test_idle_time_and_interrupts_are_apart_from_processes(root):
    root.job("modprobe -a algif_hash sha3_generic")
    root.record_system(f"{HASH_WITH_SHA3} 400; sleep 0.5", "--callgraph")
    assert set(root.counts("app", "--where=stack=do_idle", "--where=symbol=*_halt")) == {"[idle]"}
    assert set(root.counts("app", "--where=stack=__irq_exit_rcu")) == {"[interrupts]"}
    assert set(root.counts("app", "--where=image=[sha3_generic]")) == {"/usr/bin/hasher"}
    modes = root.counts("app,mode")
    assert ("[idle]", "user") not in modes and ("[interrupts]", "user") not in modes


def test_chosen_cpus(root):
    root.record_system("taskset -c 0 alpha 300 & taskset -c 1 beta 300; wait", "--cpus=1")
    counts = root.counts("cpu,symbol")
    assert {cpu for cpu, _ in counts} == {"1"}
    assert counts["1", "beta_work"] >= 100
    assert counts["1", "alpha_work"] == 0


def test_a_cpu_that_goes_offline_and_comes_back(root):
    with root.recording():
        root.job(f"taskset -c 1 alpha 300; echo 0 >{SECOND_CPU}; alpha 300; echo 1 >{SECOND_CPU}")
        root.run_until_recorded(f"taskset -c 1 beta {FOREVER}", "cpu=1", "symbol=beta_work")
    counts = root.counts("cpu,symbol")
    assert counts["0", "alpha_work"] >= 100 and counts["1", "alpha_work"] >= 100
    assert_work_is_its_programs(root)


def test_a_cpu_that_is_offline_at_the_start(root):
    root.job(f"echo 0 >{SECOND_CPU}")
    assert "offline" in root.record("--system-wide", "--cpus=1", "true").stderr
    with root.recording():
        root.job(f"alpha 300; echo 1 >{SECOND_CPU}")
        root.run_until_recorded(f"taskset -c 1 beta {FOREVER}", "cpu=1", "symbol=beta_work")
    assert root.counts("cpu,symbol")["0", "alpha_work"] >= 100
    assert_work_is_its_programs(root)


def test_a_command_is_followed_onto_a_cpu_that_comes_online(root):
    root.job(f"echo 0 >{SECOND_CPU}")
    root.record("sh", "-ec", f"echo 1 >{SECOND_CPU}; taskset -c 1 alpha 300")
    assert root.counts("cpu,symbol")["1", "alpha_work"] >= 100


def work_in_cgroups(root, *flags):
    root.job(f"mkdir -p {GROUPS}/one/inner {GROUPS}/two")
    places = [("one", "alpha"), ("one/inner", "alpha"), ("two", "beta")]
    script = [f"echo $$ >{GROUPS}/{group}/cgroup.procs; {name} 250" for group, name in places]
    root.record_system("; ".join(script), *flags)
    return root.counts("cgroup,symbol")


def test_samples_have_the_cgroup_of_their_moment(root):
    counts = work_in_cgroups(root)
    assert {key for key in counts if key[1].endswith("_work")} == {
        ("/test/one", "alpha_work"),
        ("/test/one/inner", "alpha_work"),
        ("/test/two", "beta_work"),
    }


def test_one_cgroup_with_those_inside_it(root):
    counts = work_in_cgroups(root, f"--cgroup={GROUPS}/one")
    assert counts["/test/one", "alpha_work"] >= 100
    assert counts["/test/one/inner", "alpha_work"] >= 100
    assert "beta_work" not in {symbol for _, symbol in counts}
