"""operf attached to Debian's PostgreSQL under load, as the user who runs it."""

import subprocess
from pathlib import Path

import pytest
from conftest import nobody, sh, tools  # noqa: F401
from support import assert_complete, free_port, wait_for

CLIENTS = 4


@pytest.fixture
def server(nobody):  # noqa: F811
    """The postmaster's id, and pgbench's command."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    address = ("-h", "127.0.0.1", "-p", free_port())
    nobody.run(programs / "initdb", "--no-sync", "--auth=trust", "data")
    postmaster = nobody.start(programs / "postgres", "-D", "data", "-F", "-k", "", *address)
    wait_for(lambda: nobody.run(programs / "pg_isready", *address, status=None).returncode == 0)
    nobody.run(programs / "pgbench", *address, "-i", "postgres")
    yield postmaster.pid, (programs / "pgbench", *address, "-c", CLIENTS, "-T", 60, "postgres")
    nobody.run(programs / "pg_ctl", "stop", "-D", "data", "-m", "fast")


def backends_of(postmaster):
    command = ["pgrep", "--parent", str(postmaster), "--full", r"127\.0\.0\.1\("]
    return set(subprocess.run(command, capture_output=True, text=True).stdout.split())


def test_attaching_to_the_postmaster_shows_its_backends(nobody, server):  # noqa: F811
    postmaster, pgbench = server
    nobody.start(*pgbench)
    wait_for(lambda: len(backends_of(postmaster)) == CLIENTS)
    done = nobody.record("--pid", postmaster, "--duration", "5s")
    assert "--wall" not in done.stderr
    busiest = [key for key, _ in nobody.counts("pid,cmdline").most_common(CLIENTS)]
    assert {pid for pid, _ in busiest} == backends_of(postmaster)
    assert len({line for _, line in busiest}) == CLIENTS
    assert all(line.startswith("postgres: nobody postgres 127.0.0.1(") for _, line in busiest)
    assert_complete(nobody.stacks(), "PostmasterMain", share=0.99)


def test_waits_on_row_locks_are_ended_by_a_commit(sh, nobody, server):  # noqa: F811
    postmaster, pgbench = server
    nobody.start(*pgbench)
    wait_for(lambda: len(backends_of(postmaster)) == CLIENTS)
    done = sh.record("--wall", "--pid", postmaster, "--duration", "3s")
    if "wakers are not recorded" in done.stderr:
        pytest.skip(done.stderr)
    # A busy machine loses stacks, and the waits are then matched by their length.
    exact = ("--where=symbol!=*estimated]", "--where=waker!=[unknown]", "--where=state=blocked")
    wakers = sh.weights("waker_stack", "--where=stack=XactLockTableWait", *exact)
    by_commit = sum(weight for stack, weight in wakers.items() if "CommitTransaction" in stack)
    print(f"{by_commit / wakers.total():.1%} of {wakers.total()} ns")
    assert by_commit > 0.8 * wakers.total(), wakers.most_common(3)
