"""What the end-to-end tests share: running the tools as a user would, and judging shares."""

import csv
import io
import math
import os
import pwd
import shutil
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPCORE_BUILD_DIR", ROOT / "build")).resolve()
WORKLOADS = ROOT / "test/workloads"
REFERENCE = Path(os.environ.get("OPCORE_REFERENCE_DIR", ROOT / "../shared/reference")).resolve()
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0
IS_SANITIZED = any(name.endswith("SAN_OPTIONS") for name in os.environ)
KERNEL_TIME, TOO_SHORT = "[kernel, not sampled]", "[too short to sample]"
UNSAMPLED = {KERNEL_TIME, TOO_SHORT, "[lost samples]", "[not sampled]"}


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def reference(name):
    path = REFERENCE / name
    return path if path.exists() else pytest.skip(f"{path} is absent; set OPCORE_REFERENCE_DIR")


def need_root():
    if not IS_ROOT:
        pytest.skip("needs root")


def need_x86_64():
    if os.uname().machine != "x86_64":
        pytest.skip("the workload has x86-64 machine code")


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)
    return seen


def stolen_time():
    """Nanoseconds that the hypervisor has taken. Timers count them, and wait4 does not."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10_000_000


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def assert_share(count, total, expected):
    """Fails once in a million runs if `expected` is the true share."""
    assert total >= 100, f"only {total} samples"
    bound = 4.9 * math.sqrt(expected * (1 - expected) / total) + 1 / total
    assert abs(count / total - expected) <= bound, (
        f"{count}/{total} is not {expected} ± {bound:.3f}"
    )


def assert_shares(counts, expected):
    """The functions of `expected` have those shares of their sum, and most of all samples."""
    total = sum(counts[name] for name in expected)
    assert total >= 0.8 * sum(counts.values()), counts
    for name, share in expected.items():
        assert_share(counts[name], total, share)


def assert_complete(stacks, *starts, share=0.995):
    """`share` of the stacks are unmarked and pass through one of `starts`. Starting and ending a
    process may take a few samples of its own, however long it runs, and its exec any number."""
    stacks = Counter({s: n for s, n in stacks.items() if not any("sys_execve" in f for f in s)})
    stacks = Counter({s: n for s, n in stacks.items() if s[-1] not in UNSAMPLED})
    whole = sum(n for s, n in stacks.items() if s[1] != "[truncated]" and set(starts) & set(s))
    assert stacks.total() >= 100
    assert whole >= share * stacks.total() - 4, [
        (n, s) for s, n in stacks.most_common() if s[1] == "[truncated]" or not set(starts) & set(s)
    ][:8]


class Shell:
    """A user in an empty folder, with opcore's tools on the PATH."""

    def __init__(self, folder, tools, user=None):
        self.folder = folder
        self.tools = tools
        self.user = user
        self.started = []

    def options(self, env=None):
        options = {"cwd": self.folder, "text": True, "errors": "surrogateescape"}
        own = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
        options["env"] = own | {"PATH": f"{self.tools}:{own['PATH']}"} | (env or {})

        if self.user:
            account = pwd.getpwnam(self.user)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        return options

    def command(self, words):
        words = [str(word) for word in words]
        if os.path.basename(words[0]) == "perf" and words[1] == "record" and not IS_ROOT:
            if PARANOID > 2:
                pytest.skip(f"kernel.perf_event_paranoid is {PARANOID}")
            # Some versions of perf ask for the kernel's part of each chain, and are refused.
            words.insert(2, "--user-callchains")
        tool = self.tools / words[0]
        return [str(tool), *words[1:]] if "/" not in words[0] and tool.exists() else words

    def run(self, *words, status=0, env=None, **more):
        """Runs a command to its end. `status=None` accepts any."""
        if "input" not in more:
            more.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            self.command(words), capture_output=True, timeout=300, **self.options(env), **more
        )
        assert status in (None, done.returncode), f"{words}: {done.returncode}\n{done.stderr}"
        return done

    def start(self, *words, env=None, **more):
        """Starts a command, which is killed with its children when the test ends."""
        more = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **more}
        process = subprocess.Popen(
            self.command(words), start_new_session=True, **self.options(env), **more
        )
        self.started.append(process)
        return process

    def need_perf_events(self):
        if PARANOID > 2 and (self.user or not IS_ROOT):
            pytest.skip(f"kernel.perf_event_paranoid is {PARANOID}")

    def record(self, *words, **more):
        self.need_perf_events()
        return self.run("operf", *words, **more)

    def rows(self, keys, *flags):
        text = self.run("opreport", f"--group-by={keys}", "--format=csv", *flags).stdout
        return list(csv.DictReader(io.StringIO(text)))

    def counts(self, keys, *flags):
        """Samples by one key, or by a tuple of several. Functions lose their parameters."""
        counts = Counter()
        for row in self.rows(keys, *flags):
            names = [short(row[key]) if key == "symbol" else row[key] for key in keys.split(",")]
            counts[tuple(names) if len(names) > 1 else names[0]] += int(row["samples"])
        return counts

    def weights(self, key, *flags):
        """Weights by one key. Functions lose their parameters."""
        weights = Counter()
        for row in self.rows(key, *flags):
            weights[short(row[key]) if key == "symbol" else row[key]] += int(row["weight"])
        return weights

    def stacks(self, *flags):
        """Samples by stack: the thread's name, then functions from the outermost."""
        stacks = Counter()
        for line in self.run("opexport", "--format=folded", *flags).stdout.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[tuple(short(name) for name in stack.split(";"))] += int(count)
        return stacks

    def stats(self, *flags):
        text = self.run("opreport", "--stats", "--format=csv", *flags).stdout
        return {row["name"]: row["value"] for row in csv.DictReader(io.StringIO(text))}


def short(name):
    return name[: name.index("(")] if name.endswith(")") and not name.startswith("(") else name
