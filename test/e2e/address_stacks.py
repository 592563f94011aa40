"""Stacks with the address of each frame, as `go tool pprof` and `perf script` print them."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from machine_code import binary
from viewers import pprof

CUT = "[truncated]"


class Frame(NamedTuple):
    """A caller's address is its return address minus one, unless a signal interrupted it."""

    image: str
    address: int
    name: str

    def __str__(self):
        return f"{Path(self.image).name} {self.address:#x} {self.name}"


def recorded_stacks(sh, *flags):
    """Samples by user stack, outermost frame first. A cut one starts with the image `CUT`."""
    sh.run("opexport", "--no-inline", "--where=image!=[unsampled]", "-o", "stacks.pb.gz", *flags)
    raw = pprof(sh, "-raw", "-symbolize=none", "stacks.pb.gz")
    samples, locations, mappings = re.split(r"^(?:Locations|Mappings)\n", raw, flags=re.M)
    images = dict(re.findall(r"^(\d+): \S+ (\S*)", mappings, re.M))
    frames = {}
    # A location's last line has the function that the others were inlined into.
    location = r"^ *(\d+): (\w+) (?:M=(\d+) )?(?:.*\n {13})*(\S*)"
    for number, address, mapping, name in re.findall(location, locations, re.M):
        frames[number] = Frame(images[mapping] if mapping else CUT, int(address, 16), name)
    stacks = Counter()
    for count, numbers in re.findall(r"^ *(\d+) +\d+: ([\d ]+)$", samples, re.M):
        stack = (frames[number] for number in reversed(numbers.split()))
        stacks[tuple(frame for frame in stack if frame.address < 1 << 63)] += int(count)
    return stacks


def perf_stacks(sh):
    """The same for perf.data, unwound by perf. It has no mark for a cut stack."""
    flags = ("--no-inline", "--max-stack=16384", "--fields=tid,ip,sym,dso")
    stacks = Counter()
    for sample in re.split(r"^ *\d+ *$", sh.run("perf", "script", *flags).stdout, flags=re.M)[1:]:
        stack = []
        for offset, name, image in re.findall(r"^\t *(\w+) (.*) \((.*)\)$", sample, re.M):
            # perf ends some whole stacks with a frame at -1, which this drops with the kernel's.
            if (offset := int(offset, 16)) < 1 << 63:
                address = binary(image) and binary(image).address_of(offset)
                stack.append(Frame(image, address or offset, name))
        stacks[tuple(reversed(stack))] += 1
    return stacks


def is_complete(stack):
    """Whether the outermost frame is code that starts a process, a thread or a goroutine."""
    if not stack or not (file := binary(stack[0].image)):
        return False
    _, address, name = stack[0]
    return (
        address in start_of(file)
        # musl's start-up code calls `main` from a frame that never returns.
        or ("musl" in stack[0].image and [frame.name for frame in stack[1:2]] == ["main"])
        or name.lstrip("_") in ("clone", "clone3", "GI___clone", "GI___clone3")
        or file.go_name_at(address)
        in ("runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.clone")
    )


def start_of(file):
    """The code from the entry point to its first jump or halt."""
    last = file.instruction_at(file.entry)
    while last.goes_on:
        last = file.instruction_at(last.end)
    return range(file.entry, last.end)
