"""Transcripts: shell commands, each on a line that starts with `$ `, and below it what it gave.

That is its standard output, and then in sections that start with `>>> ` its standard error, the
files that it wrote into out/, and a status other than 0. Long or binary content is a digest.
"""

import base64
import contextlib
import gzip
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import tty
import zlib

LONGEST_TEXT = 2400
HTML_DATA = re.compile(rb'<script id="data"[^>]*>([^<]*)</script>')
SVG_CODE = re.compile(rb"(?s)(?<=<style>).*?(?=</style>)|(?<=<script>).*(?=</script>)")


def read(path):
    """The text before the first command, and the result of each command."""
    head, *parts = re.split(r"^\$ (.*)\n", path.read_bytes().decode(), flags=re.M)
    results = dict(zip(parts[::2], parts[1::2], strict=True))
    assert 2 * len(results) == len(parts), f"{path} repeats a command"
    return head, results


def write(path, head, results):
    path.write_bytes((head + "".join(f"$ {c}\n{text}" for c, text in results.items())).encode())


def unpacked(data):
    """What does not depend on the version of a compressor, or on the files of html/."""
    if data.startswith(b"\x1f\x8b"):
        return b"gzip\n" + gzip.decompress(data)
    if data.startswith(b"\x89OPCORE"):
        return b"a recording\n"
    if data.startswith(b"<!doctype html>"):
        return b"html\n" + zlib.decompress(base64.b64decode(HTML_DATA.search(data)[1]))
    if b"<svg xmlns=" in data[:100]:
        return SVG_CODE.sub(b"", data)
    return data


def digest(data):
    return f">>> {len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}\n"


def shown(data):
    """The data itself, if it is short and a transcript can hold it."""
    is_plain = not re.search(rb"[\0-\x08\x0b-\x1a\x1c-\x1f]|^\$ |^>>> |[^\n]\Z", data, re.M)
    with contextlib.suppress(UnicodeDecodeError):
        if is_plain and len(data) <= LONGEST_TEXT:
            return data.decode()
    return digest(data)


def output_on_a_terminal(start):
    near, far = os.openpty()
    tty.setraw(far)
    process = start(far)
    os.close(far)
    output = b""
    with open(near, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while more := screen.read(65536):
            output += more
    return output, process.wait()


def run(command, folder, tools):
    """The sections of a command's result, as bytes by title. The first, without a title, is its
    standard output: a terminal if the command starts by setting TERM, and else a pipe."""
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    env |= {"PATH": f"{tools}:/usr/bin:/bin", "HOME": str(folder), "LC_ALL": "C"}
    with tempfile.TemporaryFile() as errors:

        def start(stdout):
            words = ["timeout", "300", "bash", "-o", "pipefail", "-c", command]
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": errors}
            return subprocess.Popen(words, cwd=folder, env=env, umask=0o022, **streams)

        if command.startswith("TERM="):
            output, status = output_on_a_terminal(start)
        else:
            process = start(subprocess.PIPE)
            output, status = process.communicate()[0], process.returncode
        errors.seek(0)
        sections = {"": output}
        if text := errors.read():
            sections["standard error"] = text
    for path in sorted(path for path in out.rglob("*") if path.is_file()):
        sections[str(path.relative_to(folder))] = path.read_bytes()
    if status != 0:
        sections[f"status {status}"] = b""
    here = bytes(folder)
    return {
        title.replace(str(folder), "/HERE"): unpacked(data).replace(here, b"/HERE")
        for title, data in sections.items()
    }


def result(sections, show=shown):
    return "".join(f">>> {title}\n" * bool(title) + show(data) for title, data in sections.items())


def digest_of_result(sections):
    """Quotes nothing, not even the name of a file, but for the status."""
    status = "".join(f">>> {title}\n" for title in sections if title.startswith("status "))
    return digest(result(sections, lambda data: data.decode("latin-1")).encode("latin-1")) + status
