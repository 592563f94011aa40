"""The programs of the field test, each with a second or two of work.

A function here makes its program's input in the shell's folder, and says how to run it.
"""

import base64
import hashlib
import http.client
import os
import random
import signal
import socket
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import WORKLOADS, free_port, need, wait_for

PYTHON = "/usr/bin/python3"
TYPESCRIPT = "/usr/share/nodejs/typescript/lib/typescript.js"
PROGRAMS = {}


@dataclass
class Run:
    command: tuple
    #: Works with a server while it runs, stops it, and returns its answers.
    client: Callable[[], str] = str
    #: Files that the program writes, which count as its output.
    products: str | None = None
    #: A pattern for what differs between any two runs.
    varying: str | None = None
    status: int = 0


@dataclass
class Program:
    title: str
    prepare: Callable[..., Run]
    #: The least share of complete stacks.
    complete: float
    #: That of its source frames, if it has any.
    language: str | None


def program(title, complete=0.99, language=None):
    def register(prepare):
        PROGRAMS[prepare.__name__] = Program(title, prepare, complete, language)
        return prepare

    return register


def need_file(path):
    return path if Path(path).exists() else pytest.skip(f"{path} is not installed")


def need_module(sh, name):
    if sh.run(need(PYTHON), "-c", f"import {name}", status=None).returncode != 0:
        pytest.skip(f"{name} is not installed for {PYTHON}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(pid_file, is_ready):
    wait_for(lambda: is_ready() and pid_file.exists() and pid_file.read_text())
    pid = int(pid_file.read_text().split()[0])
    try:
        yield
    finally:
        # At SIGINT, PostgreSQL would cut off a session that is still ending, and log the time.
        os.kill(pid, signal.SIGTERM)


@program("PostgreSQL")
def postgres(sh, build):
    programs = max(Path(need_file("/usr/lib/postgresql")).glob("*/bin"))
    address = ("-h", "127.0.0.1", "-p", free_port())
    sh.run(programs / "initdb", "--no-sync", "--auth=trust", "data")
    query = """
        create temporary table t as select i, md5(i::text) m from generate_series(1, 300000) i;
        create index on t (m);
        select left(a.m, 1), count(*), sum(sqrt(b.i::numeric))
        from t a join t b on a.i = b.i + 1 group by 1 order by 1"""

    def is_ready():
        pid_file = sh.folder / "data/postmaster.pid"
        return pid_file.exists() and "ready" in pid_file.read_text()

    def client():
        with serving(sh.folder / "data/postmaster.pid", is_ready):
            return sh.run(programs / "psql", *address, "-Xc", query, "postgres").stdout

    quiet = ("-c", "log_min_messages=fatal")
    return Run((programs / "postgres", "-D", "data", "-F", "-k", "", *address, *quiet), client)


@program("SQLite")
def sqlite(sh, build):
    query = """
        create table t as with recursive n(i) as (select 1 union all select i + 1 from n
          where i < 600000) select i, printf('%x', i * 2654435761 % 1000003) m from n;
        create index by_m on t (m);
        select substr(a.m, 1, 1), count(*), sum(b.i) from t a join t b using (m) group by 1"""
    return Run((need("sqlite3"), ":memory:", query))


@program("Apache httpd")
def apache(sh, build):
    server, port = need_file("/usr/sbin/apache2"), free_port()
    (sh.folder / "page.txt").write_text("".join(f"{i} {i**3}\n" for i in range(1500)))
    modules = ("mpm_event", "authz_core", "filter", "deflate")
    settings = [f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so" for m in modules] + [
        f"Listen 127.0.0.1:{port}",
        "ServerName localhost",
        f"DocumentRoot {sh.folder}",
        "PidFile httpd.pid",
        "ErrorLog errors.log",
        "MaxKeepAliveRequests 0",
        "SetOutputFilter DEFLATE",
    ]
    (sh.folder / "httpd.conf").write_text("\n".join(settings) + "\n")

    def client():
        answers = hashlib.sha256()
        with serving(sh.folder / "httpd.pid", lambda: is_listening(port)):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            for number in range(4000):
                headers = {"Accept-Encoding": "identity" if number % 4 else "gzip"}
                connection.request("GET", "/page.txt", headers=headers)
                answer = connection.getresponse()
                assert answer.status == 200
                answers.update(answer.read())
            connection.close()
        return answers.hexdigest()

    # It stops its workers by a signal to its process group. NO_DETACH gives it one of its own.
    return Run((server, "-d", sh.folder, "-f", "httpd.conf", "-DNO_DETACH"), client)


@program("g++")
def gcc(sh, build):
    source = """#include <map>
        #include <regex>
        int count(std::map<std::string, int>& seen, const char* word) { return ++seen[word]; }
        void order(std::vector<std::string>& all) { std::stable_sort(all.begin(), all.end()); }"""
    (sh.folder / "words.cpp").write_text(source)
    return Run((need("g++"), "-std=c++20", "-O2", "-c", "words.cpp"), products="words.o")


@program("a bash script")
def bash(sh, build):
    script = """
        declare -A seen
        tally() { local word=${1//[0-4]/x}; seen[$word]=$((${seen[$word]:-0} + 1)); }
        for ((i = 0; i < 60000; i++)); do tally "$((i * i % 9973))"; done
        for digit in {5..9}{5..9}; do printf '%s\\n' "${!seen[@]}" | sort | grep -c "$digit"; done
        exit 3"""
    return Run((need("bash"), "-c", script), status=3)


@program("CPython", language="Python")
def python(sh, build):
    script = """if True:
        import argparse, ast, inspect, json, zlib
        source = inspect.getsource(argparse)
        for _ in range(30):
            text = json.dumps(ast.unparse(ast.parse(source)).split())
        print(zlib.crc32(text.encode()))"""
    return Run((need(PYTHON), "-c", script))


@program("Perl")
def perl(sh, build):
    script = r"""
        my %seen;
        while (<>) { $seen{lc $1}++ while /([A-Za-z]\w+)/g }
        print "$_ $seen{$_}\n" for sort { $seen{$b} <=> $seen{$a} or $a cmp $b } keys %seen"""
    return Run((need("perl"), "-e", script, *[need_file(TYPESCRIPT)] * 3))


@program("jq")
def jq(sh, build):
    query = "[range(150000) | {k: (. * 7919 % 1009 | tostring), v: .}] | group_by(.k)"
    return Run((need("jq"), "-nc", f"{query} | map(map(.v) | add)"))


@program("xz")
def xz(sh, build):
    return Run((need("xz"), "-2", "-T2", "-c", need_file(TYPESCRIPT)))


@program("numpy with OpenBLAS: dgemm", 0.95, "Python")
def openblas(sh, build):
    need_module(sh, "numpy")
    script = """if True:
        import numpy
        assert "openblas" in open("/proc/self/maps").read()
        matrix = numpy.arange(1e6).reshape(1000, 1000) % 7
        print(sum((matrix @ matrix).trace() for _ in range(25)))"""
    return Run((PYTHON, "-c", script))


@program("gmpy2 with GMP", 0.95)
def gmp(sh, build):
    need_module(sh, "gmpy2")
    script = """if True:
        from gmpy2 import fac, isqrt, mpz, powmod
        print(str(isqrt(fac(600000)))[:50])
        print(powmod(3, mpz(7) ** 4000, mpz(2) ** 11213 - 1) % 10**50)"""
    return Run((PYTHON, "-c", script))


@program("openssl speed sha512", 0.95)
def openssl(sh, build):
    command = (need("openssl"), "speed", "-seconds", 2, "-bytes", 16384, "sha512")
    return Run(command, varying=r"\d+ sha512.* in [\d.]+s| +[\d.]+k")


@program("ffmpeg with x264", 0.95)
def x264(sh, build):
    source = ("-f", "lavfi", "-i", "testsrc2=size=640x360:duration=5")
    return Run((need("ffmpeg"), "-v", "error", *source, "-c:v", "libx264", "-f", "h264", "-"))


@program("zstd -d", 0.95)
def zstd(sh, build):
    # Source code is mostly matches. Base64 is all literals, which are decoded in assembly.
    literals = base64.b64encode(random.Random(0).randbytes(15_000_000))
    (sh.folder / "text").write_bytes(Path(need_file(TYPESCRIPT)).read_bytes() + literals)
    sh.run(need("zstd"), "-1", "text")
    # Each frame's checksum is verified, so the status speaks for the bytes.
    return Run((need("zstd"), "-d", "-q", *["text.zst"] * 40, "-f", "-o", os.devnull))


@program("a C program on musl", 0.95)
def musl(sh, build):
    return Run((build("libc_work.c", compiler="musl-gcc"), 60))


# Debian builds it with Go 1.19, whose system stack keeps no way back to its direct caller.
@program("esbuild (Go)", complete=0.95)
def esbuild(sh, build):
    flags = ("--minify", "--sourcemap=inline", "--log-level=error")
    return Run((need("esbuild"), *flags, need_file(TYPESCRIPT)))


@program("ripgrep (Rust)")
def ripgrep(sh, build):
    pattern = r"\b(\w+)\s*=\s*\w+\.\w+\("
    return Run((need("rg"), "--sort=path", "-or", "$1", pattern, *[need_file(TYPESCRIPT)] * 20))


@program("javac (Java)", 0.98, "Java")
def javac(sh, build):
    names = ("Jit.java", "Scenes.java", "Timed.java")
    for name in names:
        (sh.folder / name).write_text((WORKLOADS / name).read_text())
    return Run((need("javac"), "-Xlint:all", *names), products="*.class")


@program("pygmentize (Python)", language="Python")
def pygments(sh, build):
    need_module(sh, "pygments")
    source = max(Path("/usr/lib").glob("python3.*/_pydecimal.py"))
    (sh.folder / "long.py").write_text(source.read_text() * 4)
    return Run((PYTHON, "-m", "pygments", "-f", "html", "long.py"))


@program("tsc (JavaScript)", language="JavaScript")
def tsc(sh, build):
    (sh.folder / "sum.ts").write_text("export const sum = [1, 2].reduce((a, b) => a + b);\n")
    return Run((need("tsc"), "--lib", "es2020", "sum.ts"), products="sum.js")
