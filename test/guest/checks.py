"""What the guests' tests know to be true of their kernel and workloads."""

import json
import re
import subprocess

from image import module_file, output
from support import need

FOREVER = 10**9  # As a workload's length.
HASH_WITH_SHA3 = "hasher sha3-256-generic"
BUSY_KERNEL = "dd if=/dev/urandom of=/dev/null bs=1M count=32"
HOT_FUNCTION = "chacha_permute"


def functions_of(module):
    """Each function of a module's file, with its offset and size."""
    rows = map(str.split, output("readelf", "-sW", module_file(module)).splitlines())
    return {r[7]: (int(r[1], 16), int(r[2], 0)) for r in rows if r[3:4] == ["FUNC"]}


def assert_module_is_named(guest, module, *flags):
    """The module is an image of its own, and each of its samples has a name from its file."""
    functions = guest.counts("symbol", f"--where=image=[{module}]", *flags)
    assert functions.total() >= 50
    assert set(functions) <= set(functions_of(module))
    return functions


def assert_kernel_has_instructions(shell, *flags):
    """For a recording of BUSY_KERNEL. Gives the instructions of its hot function."""
    count = shell.counts("image,symbol")["[kernel]", HOT_FUNCTION]
    assert count >= 50
    listing = shell.run("opannotate", "-a", "-i", HOT_FUNCTION, "--format=json", *flags).stdout
    (function,) = json.loads(listing)["functions"]
    code = function["instructions"]
    assert sum(amount["samples"] for each in code for amount in each.get("self", [])) == count
    # ChaCha's double round has 32 rotations.
    assert sum(each["text"].startswith(("rol", "ror")) for each in code) == 32
    return code


def call_graph(text):
    """The callees of each function in the output of `opreport -c`."""
    callees = {}
    for block in re.split(r"^-+\n", text, flags=re.MULTILINE)[1:]:
        lines = block.splitlines()
        for at, line in enumerate(lines):
            if not line.startswith(" "):
                names = {each.split()[-1] for each in lines[at + 1 :]} - {"[self]"}
                callees.setdefault(line.split()[-1], set()).update(names)
    return callees


def assert_arcs_lead_through(callees, *functions):
    for start, goal in zip(functions, functions[1:], strict=False):
        reached, edge = set(), {start}
        while edge:
            edge = {callee for caller in edge for callee in callees.get(caller, ())} - reached
            reached |= edge
        assert goal in reached, f"{start} leads only to {sorted(reached)}"


def record_with_opcontrol(guest, settings, workload, before=""):
    """The sequence that OProfile's tutorials give."""
    guest.job(f"""
        {before}
        opcontrol --deinit; opcontrol {settings}; opcontrol --separate=kernel; opcontrol --init
        opcontrol --reset; opcontrol --start
        {workload}
        opcontrol --stop; opcontrol --dump
    """)


def assert_call_graph_enters_a_module(guest, module_folder):
    """For a recording of HASH_WITH_SHA3."""
    graph = guest.run("opreport", "-l", "-c", "-p", module_folder).stdout
    path = ["main", "hash_block", "vfs_write", "hash_sendmsg", "crypto_sha3_update"]
    assert_arcs_lead_through(call_graph(graph), *path)
    guest.job("opreport -cfg >graph")
    command = [need("gprof2dot"), "-f", "oprofile", guest.folder / "graph"]
    drawn = subprocess.run(command, capture_output=True, text=True, check=True)
    # Other programs are sampled too, and a name in one of them may be too long for its taste.
    assert not [each for each in drawn.stderr.splitlines() if "truncating function" not in each]
    assert re.search(r'main" -> "[^"]*hash_block"', drawn.stdout)
    assert re.search(r' -> "[^"]*crypto_sha3_update"', drawn.stdout)
