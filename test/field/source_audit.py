"""Checks the frames of Python, Java and JavaScript against the languages' own tools."""

import functools
import re
import subprocess
import types
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from support import need
from viewers import pprof


class Place(NamedTuple):
    name: str
    file: str
    line: int


def source_stacks(sh, *flags):
    """Samples by stack, outermost frame first."""
    sh.run("opexport", "--no-inline", "--where=image!=[unsampled]", "-o", "lines.pb.gz", *flags)
    raw = pprof(sh, "-raw", "-symbolize=none", "lines.pb.gz")
    samples, locations, _ = re.split(r"^(?:Locations|Mappings)\n", raw, flags=re.M)
    pattern = r"^ *(\d+): \w+ (?:M=\d+ )?(?:(.*?) (<frozen \S+>|\S*?):(\d+)(?::0)? s=)?"
    places = {
        number: Place(name, file, int(line or 0))
        for number, name, file, line in re.findall(pattern, locations, re.M)
    }
    stacks = Counter()
    for count, numbers in re.findall(r"^ *(\d+) +\d+: ([\d ]+)$", samples, re.M):
        stacks[tuple(places[number] for number in reversed(numbers.split()))] += int(count)
    return stacks


@functools.cache
def python_lines(path):
    """The lines of each function, as this Python compiles the file."""
    found = defaultdict(set)
    waiting = [compile(Path(path).read_bytes(), path, "exec")]
    while waiting:
        code = waiting.pop()
        found[code.co_qualname] |= {code.co_firstlineno, *(line for *_, line in code.co_lines())}
        waiting += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return found


def judge_python(stacks):
    """Whether each function has the line that its frame has."""
    places = {place for stack in stacks for place in stack if place.file.endswith(".py")}
    return {
        place: place.line in python_lines(place.file)[place.name]
        for place in places
        if Path(place.file).is_file()
    }


def java_calls(classes):
    """For each method and line, the names of the methods that javap shows it to invoke."""
    command = [need("javap"), "-p", "-c", "-l", *classes]
    text = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    calls = defaultdict(set)
    for listing in re.split(r"^Compiled from .*\n", text, flags=re.M)[1:]:
        owner = re.search(r"(?:class|interface) ([\w.$]+)", listing)[1]
        for member in re.split(r"^  (?=\S)", listing, flags=re.M)[1:]:
            head = re.match(r".*?([\w.$]+)\(", member)
            name = "<clinit>" if not head else "<init>" if head[1] == owner else head[1]
            starts = {int(at): int(n) for n, at in re.findall(r"line (\d+): (\d+)", member)}
            invoked = r'^ +(\d+): invoke\w+ .*?// \w+ (?:\S*[.:])?"?([\w$<>]+)"?:\('
            for at, callee in re.findall(invoked, member, re.M) if starts else ():
                line = starts[max(each for each in starts if each <= int(at))]
                calls[f"{owner}.{name}", line].add(callee)
    return calls


def judge_java(stacks):
    """Whether the line of each caller invokes a method of its callee's name."""

    def is_plain(place):
        # Method handles and the VM's upcalls are not invoked by name.
        return place.file.endswith(".java") and not place.name.startswith("java.lang.invoke.")

    pairs = {
        (caller, callee.name.rpartition(".")[2])
        for stack in stacks
        for caller, callee in pairwise(stack)
        if is_plain(caller) and is_plain(callee)
    }
    calls = java_calls({caller.name.rpartition(".")[0] for caller, _ in pairs})
    return {(caller, name): name in calls[caller.name, caller.line] for caller, name in pairs}


def judge_javascript(stacks):
    """Whether a function begins at each frame's line."""

    @functools.cache
    def lines(path):
        return Path(path).read_text().split("\n")

    places = {place for stack in stacks for place in stack if place.file.endswith(".js")}
    return {
        place: place.line == 1 or "(" in (text := lines(place.file)[place.line - 1]) or "=>" in text
        for place in places
        if Path(place.file).is_file()
    }


JUDGES = {"Python": judge_python, "Java": judge_java, "JavaScript": judge_javascript}
