"""A command's arguments stay out of exports."""

import base64
import gzip
import os
import re
import shutil
import zlib
from pathlib import Path

import pytest
from conftest import shell_of
from made_up import chunk, varint
from output_support import (
    FORMATS,
)
from support import need, wait_for


def unpacked(path):
    data = path.read_bytes()
    if data.startswith(b"<!"):
        return zlib.decompress(base64.b64decode(max(re.findall(rb"[\w+/=]+", data), key=len)))
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.fixture(scope="module")
def with_password(tools, project):
    with shell_of(None, tools) as shell:
        shutil.copy(project / "program", shell.folder / "my program")
        shell.record("-o", "r", "./my program", 20, "--password=hunter2")
        shutil.copy(shell.folder / "r", shell.folder / "r2")
        yield shell


@pytest.mark.parametrize(
    ("command", "has_command"),
    [
        *((f"opexport --input r --format={x}", x not in ("folded", "jsonl")) for x in FORMATS),
        ("opreport --input r --format=json", True),
        ("opreport --input r --format=json --stats", True),
        ("opannotate --input r -s --format=json", True),
        ("opreport --input r --xml", False),
        ("opdiff r --vs r2 --format=json", False),
        ("opdiff r --vs r2 --format=svg", False),
    ],
)
def test_arguments_are_exported_only_on_request(with_password, command, has_command):
    def written(flags):
        with_password.run("sh", "-c", f"{command} {flags} > out")
        return unpacked(with_password.folder / "out")

    assert b"hunter2" not in written("")
    assert (b"./my program" in written("")) == has_command
    assert (b"./my program 20 --password=hunter2" in written("--arguments")) == has_command


def exported_command(sh, *flags):
    text = sh.run("opreport", "--format=json", *flags).stdout
    return re.search(r'"command": "(.*)"', text)[1]


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (b"./prog --password=X /opt/my tools/run", "./prog"),
        (b"/opt/my tools/run --password=X", "/opt/my tools/run"),
        (b"../my tools/run X", "../my tools/run"),
    ],
)
def test_a_recording_without_the_program_field_loses_its_arguments(sh, command, program):
    def counted(data):
        return varint(len(data)) + data

    (sh.folder / "r").write_bytes(
        b"\x89OPCORE\n\1\0\0\0"
        + chunk(b"SEGM", counted(counted(command)))
        + chunk(b"IMAG", counted(b"\2" + counted(b"/opt/my tools/run")))
    )
    assert exported_command(sh, "--input=r") == program
    assert exported_command(sh, "--input=r", "--arguments") == command.decode()


def test_arguments_stay_out_of_other_sources_too(sh, with_password):
    program = with_password.folder / "my program"
    with_password.run("opexport", "--input=r", "--arguments", "-o", sh.folder / "r.pb.gz")
    assert exported_command(sh, "--input=r.pb.gz") == "./my program"
    words = ["record", "-N", "-o", "perf.data", program, 20, "--", "X"]
    if sh.run(need("perf"), *words, status=None).returncode != 0:
        pytest.skip("perf cannot record")
    sh.run("opimport", "perf.data", "-o", "converted")
    for name in ("perf.data", "converted"):
        assert exported_command(sh, "--input", name) == str(program)


def test_an_attached_process_is_named_by_its_file_and_not_its_title(sh):
    title = "user:hunter2@db idle"
    target = sh.start("bash", "-c", f"exec -a '{title}' sleep 100")
    wait_for(lambda: Path(f"/proc/{target.pid}/cmdline").read_text().startswith(title))
    sh.record("--pid", target.pid, "--duration=100ms")
    assert exported_command(sh) == os.path.realpath(need("sleep"))
