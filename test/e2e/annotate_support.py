"""What the tests of opannotate share."""

import re
import shutil
from collections import Counter

from support import WORKLOADS, need

COUNTED = re.compile(r"^ *(\d+) +[\d.e-]+ :(.*)", re.M)
LABEL = re.compile(r"^[0-9a-f]+ <(.*)>: /\* (.*) total: +(\d+) ", re.M)


def counted(text):
    """Samples by what follows the prefix."""
    counts = Counter()
    for count, rest in COUNTED.findall(text):
        counts[rest] += int(count)
    return counts


def make_project(sh, *flags, edit=lambda source: source, scale=40):
    """Builds and records a copy of annotate_inline.c, with its sources in src/."""
    sources = sh.folder / "src"
    sources.mkdir()
    shutil.copy(WORKLOADS / "work.h", sources)
    (sources / "main.c").write_bytes(edit((WORKLOADS / "annotate_inline.c").read_bytes()))
    sh.run(need("gcc"), "-O2", "-g", "-o", "program", "src/main.c", *flags)
    sh.record("--no-callgraph", "-F", "4000", "./program", scale)
    return sh


def annotate(sh, *flags):
    return sh.run("opannotate", *flags, env={"PATH": ""}).stdout


def reported(sh, *flags):
    """Samples by function, as `opreport -l` prints them."""
    rows = [line.split() for line in sh.run("opreport", "-lnx", *flags).stdout.splitlines()]
    return {row[-1]: int(row[0]) for row in rows}
