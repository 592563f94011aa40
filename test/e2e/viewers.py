"""Gives opexport's files to the programs that they are for, and reads what those show."""

import contextlib
import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ROOT, need, wait_for

SVG = "{http://www.w3.org/2000/svg}"


def from_npm(name):
    path = ROOT / "test/viewers/node_modules" / name
    return path if path.exists() else pytest.skip("run `npm ci` in test/viewers")


def pprof(sh, *flags):
    need("go")
    env = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "PPROF_TMPDIR": str(sh.folder)}
    return sh.run("go", "tool", "pprof", *flags, env=env).stdout


def pprof_top(sh, path, *flags):
    """Own and inclusive costs by row, in the file's own unit."""
    own, inclusive = Counter(), Counter()
    text = pprof(sh, "-top", "-nodefraction=0", "-unit=ns", *flags, path)
    row = r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+%  (.*?)(?: \((?:partial-)?inline\))?$"
    for flat, cumulative, name in re.findall(row, text, re.MULTILINE):
        own[name] += int(flat)
        inclusive[name] += int(cumulative)
    return +own, +inclusive


def callgrind_annotate(sh, path, *flags):
    done = sh.run(need("callgrind_annotate"), "--threshold=100", "--show-percs=no", path, *flags)
    assert done.stderr == ""
    return done.stdout


def callgrind_costs(sh, path, event, inclusive=False):
    """The program's total, and the cost of each function."""
    flags = (f"--show={event}", f"--sort={event}", f"--inclusive={'yes' if inclusive else 'no'}")
    head, table = callgrind_annotate(sh, path, "--auto=no", *flags).split("file:function\n")
    costs = Counter()
    for cost, name in re.findall(r"^ *([\d,]+) +[^:\n]*:(.*)$", table, re.MULTILINE):
        name = re.sub(r"( in [/\[].*?)? \[(\[[^]]*\]|[^][]*)\]$", "", name)
        number = int(cost.replace(",", ""))
        # A function has a further row for each other file that it has lines in.
        costs[name] = max(costs[name], number) if inclusive else costs[name] + number
    return int(re.search(r"([\d,]+) +PROGRAM TOTALS", head)[1].replace(",", "")), +costs


def speedscope(sh, path):
    """The profiles of a file that speedscope's schema accepts, with names for frame numbers."""
    jsonschema = pytest.importorskip("jsonschema")
    schema = from_npm("speedscope/dist/release/file-format-schema.json").read_text()
    document = json.loads((sh.folder / path).read_bytes())
    jsonschema.validate(document, json.loads(schema))
    names = dict(enumerate(frame["name"] for frame in document["shared"]["frames"]))
    for profile in document["profiles"]:
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        profile["samples"] = [[names[frame] for frame in stack] for stack in profile["samples"]]
    return document["profiles"]


def speedscope_costs(profiles):
    own = Counter()
    for profile in profiles:
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            own[stack[-1]] += weight
    return +own


@contextlib.contextmanager
def firefox(sh, path):
    """Loads a file into the Firefox Profiler, and gives a function that puts questions to it."""
    program = (need("node"), from_npm("@firefox-devtools/profiler-cli/dist/profiler-cli.js"))
    if int(sh.run("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("the Firefox Profiler needs Node.js 20 or later")
    with tempfile.TemporaryDirectory() as folder:  # The path of a socket must be short.
        env = {"PROFILER_CLI_SESSION_DIR": folder, "PROFILER_CLI_NO_SYMBOLICATE": "1"}

        def ask(*words):
            command = (*program, *words, "--json", "--session", "test")
            wait_for(lambda: daemon.poll() is not None or list(Path(folder).glob("test.json")), 120)
            while "still loading" in (done := sh.run(*command, env=env, status=None)).stderr:
                time.sleep(0.1)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        # `load` gives its daemon half a second to start, which a busy machine does not manage.
        daemon = sh.start(*program, "--daemon", sh.folder / path, "--session", "test", env=env)
        try:
            yield ask
        finally:
            daemon.kill()
            daemon.wait()


def firefox_costs(ask):
    """Own and inclusive costs by function. The profiler drops weights when it merges threads."""
    own, inclusive = Counter(), Counter()
    for thread in ask("thread", "list", "--limit=0")["threads"]:
        found = ask("thread", "functions", "--thread", thread["threadHandle"], "--include-idle")
        for row in found["functions"]:
            own[row["name"]] += row["selfSamples"]
            inclusive[row["name"]] += row["totalSamples"]
    return +own, +inclusive


def flame_boxes(sh, path):
    """Each box of a flame graph, as its name, samples, percentage, and rectangle."""
    boxes = []
    for group in ElementTree.parse(sh.folder / path).iter(SVG + "g"):
        title = re.fullmatch(r"(.*) \((\d+) samples?, ([\d.]+)%\)", group.find(SVG + "title").text)
        place = {key: float(group.find(SVG + "rect").get(key)) for key in ("x", "y", "width")}
        boxes.append(
            {"name": title[1], "samples": int(title[2]), "percent": float(title[3])} | place
        )
    return boxes
