"""What the tests of `operf --probe` share."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import need, need_root, short


def tracing(script, status=0):
    """Runs a shell script in tracefs, which is mounted for it alone."""
    top = "/sys/kernel/tracing"
    script = f"{{ [ -d {top}/events ] || mount -t tracefs none {top}; }} && cd {top} && {script}"
    done = subprocess.run(
        [need("unshare"), "-m", "sh", "-c", script], capture_output=True, text=True
    )
    assert status in (None, done.returncode), done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def uprobes():
    need_root()
    if not tracing("ls uprobe_events", status=None):
        pytest.skip("this kernel or container offers no uprobes")


@pytest.fixture
def library(build):
    return build("probed_library.c", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libshelf.so.1")


@pytest.fixture
def shelf(sh, build, library):
    """A program that finds the library beside itself, in a folder with an awkward name."""
    folder = sh.folder / "a b:ü"
    folder.mkdir()
    shutil.copy(library, folder / "libshelf.so.1")
    program = build("probed_library.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", library)
    return Path(shutil.copy(program, folder))


def probe(shell, specifications, *command, **more):
    return shell.record(*(f"--probe={each}" for each in specifications), *command, **more)


def report(shell, *flags):
    """Rows by function."""
    text = shell.run("opreport", "--probes", "--format=json", *flags).stdout
    return {short(row["symbol"]): row for row in json.loads(text)["rows"]}


def calls(shell, *flags):
    """Calls, and how many of them were timed, by function."""
    return {name: (row["calls"], row["timed"]) for name, row in report(shell, *flags).items()}


def callers(row):
    return {short(each["symbol"]): each["calls"] for each in row["callers"]}


def table(shell, *flags):
    text = shell.run("opreport", "--probes", "--format=csv", *flags).stdout
    return list(csv.DictReader(io.StringIO(text)))
