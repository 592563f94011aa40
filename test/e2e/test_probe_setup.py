"""How probes are armed, refused and removed."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from probe_support import calls, probe, tracing
from probe_support import library as library
from probe_support import shelf as shelf
from probe_support import uprobes as uprobes
from support import need


class Cued:
    """A running program that makes 100 calls when it is asked to."""

    def __init__(self, shell, program):
        self.shell = shell
        self.process = shell.start(
            program, "on_cue", 100, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unprobed = self.first_byte()

    def first_byte(self):
        print(file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def attach(self, *flags):
        recorder = self.shell.start("operf", "--probe=counted_leaf", "-p", self.process.pid, *flags)
        assert any("Profiler started" in line for line in recorder.stderr)
        return recorder


def groups_of(recorder):
    """The groups in the kernel's list whose byte the recorder has locked."""
    text = "".join(path.read_text() for path in Path(f"/proc/{recorder.pid}/fdinfo").iterdir())
    return {f"opcore_{int(byte):012x}" for byte in re.findall(r"OFDLCK .* (\d+)\n", text)}


def defined_groups():
    return set(re.findall(r"^p:(\w+)/", tracing("cat uprobe_events"), re.MULTILINE))


def test_attaching_probes_one_process_even_if_its_file_is_gone(sh, build):
    program = Path(shutil.copy(build("probed.c"), sh.folder))
    target, bystander = Cued(sh, program), Cued(sh, program)
    program.unlink()
    recorder = target.attach()
    (group,) = groups_of(recorder)
    assert target.first_byte() != target.unprobed == bystander.first_byte()
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert target.first_byte() == target.unprobed and group not in defined_groups()
    assert calls(sh) == {"counted_leaf": (100, 100)}


def test_probes_are_gone_when_the_command_outlives_the_recording(sh, build):
    command = [build("probed.c"), "on_cue"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    recorder = sh.start("operf", "--probe=counted_leaf", "--duration=100ms", *command, **pipes)
    assert any("Waiting for the command" in line for line in recorder.stderr)
    assert recorder.communicate("\n")[0] == sh.run(*command, input="\n").stdout


def test_a_killed_recorder_leaves_nothing_armed_and_the_next_one_tidies_up(sh, build):
    program = build("probed.c")
    victim, other = Cued(sh, program), Cued(sh, program)
    killed, living = victim.attach("-o", "killed"), other.attach("-o", "living")
    (stale,), (in_use,) = groups_of(killed), groups_of(living)
    foreign = {f"{name}{killed.pid}" for name in ("opcore_", "opcore_test_", "other")}
    try:
        for group in foreign:
            tracing(f"echo 'p:{group}/image0 {program}:0x0' >> uprobe_events")
        assert victim.first_byte() != victim.unprobed and stale in defined_groups()
        killed.kill()
        killed.wait()
        assert victim.first_byte() == victim.unprobed
        probe(sh, ["counted_leaf"], program, "threads")
        assert defined_groups() & {stale, in_use, *foreign} == {in_use, *foreign}
    finally:
        for group in foreign:
            tracing(f"echo '-:{group}/image0' >> uprobe_events", status=None)
        other.first_byte()
        living.terminate()
        living.wait()
    assert calls(sh, "--input=living") == {"counted_leaf": (100, 100)}


def test_the_missing_privilege_is_named(sh, nobody, build):
    done = probe(nobody, ["counted_leaf"], build("probed.c"), "naps", status=1)
    assert "--probe needs root" in done.stderr and "tracefs" in done.stderr and not done.stdout
    done = nobody.record("-e", "sched:sched_switch", "true", status=1)
    assert "tracepoint, which needs root" in done.stderr
    if not Path("/sys/kernel/tracing/events").exists():
        without = [need("setpriv"), "--bounding-set=-sys_admin", sh.tools / "operf"]
        done = sh.run(*without, "--probe=counted_leaf", build("probed.c"), status=1)
        assert "CAP_SYS_ADMIN" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--probe=shelf_fetsh"], "Did you mean 'shelf_fetch'?"),
        (["--probe=shelf:openend"], "Did you mean 'opened'?"),
        (["--probe=libshelf:main"], "no function or marker matches 'libshelf:main'"),
        (["--probe=libnone:shelf_fetch"], "no image or provider of markers is called 'libnone'"),
        (["--probe=shelf_indirect"], "the loader picks"),
        (["--probe=sched:sched_switch"], "operf -e sched:sched_switch"),
        (["--probe=libshelf:"], "is not a probe"),
        (["--probe", ""], "is not a probe"),
        (["--probe=shelf_fetch", "--cpus=0"], "Leave out"),
        (["-e", "sched:sched_swich"], "Did you mean 'sched_switch'?"),
    ],
)
def test_a_bad_probe_is_explained_and_nothing_runs(sh, shelf, flags, message):
    done = sh.record(*flags, shelf, status=1)
    assert message in done.stderr and not done.stdout
