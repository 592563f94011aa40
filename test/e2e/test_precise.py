"""Precise samples, whose stack is that of an interrupt that came later."""

import re
import struct

import pytest
from made_up import CALLCHAIN, IP, TID, mapping, record, sample, words
from support import WORKLOADS, need, need_x86_64

REGISTERS, STACK = 0x1000, 0x2000
BP_SP_IP = 0x1C0
PRECISE = 2 << 15


@pytest.mark.parametrize("copies_stack", [True, False], ids=["unwound", "chain"])
@pytest.mark.parametrize(
    ("sampled", "interrupted", "expected"),
    [
        ("outer", "before_call", ("_start", "outer")),
        ("before_call", "in_inner", ("_start", "outer")),
        ("in_inner", "later", ("_start", "outer", "inner")),
        ("unrelated", "later", ("[truncated]", "unrelated")),
    ],
    ids=["in the prologue", "past a call", "past a return", "past more"],
)
def test_the_sampled_function_has_its_own_callers(sh, copies_stack, sampled, interrupted, expected):
    need_x86_64()
    sh.run(need("gcc"), "-nostdlib", "-static-pie", "-o", "skid", WORKLOADS / "skid.S")
    listed = re.findall(r"(\w+) \w (\w+)", sh.run("nm", "skid").stdout)
    at = {name: 0x10000 + int(address, 16) for address, name in listed}
    stack = [0, at["after_call"]] * (interrupted == "in_inner") + [0, 0, 0, at["in_start"]]
    chain = [-512, at[interrupted], *filter(None, stack)]
    fields = IP | TID | CALLCHAIN | (REGISTERS | STACK) * copies_stack
    body = words(len(chain), *chain)
    if copies_stack:
        body += words(2, 0, 0x7000, at[sampled], 8 * len(stack), *stack, 8 * len(stack))
    event = struct.pack("<IIQQQQQ32xQI4x", 0, 96, 0, 1000, fields, 0, PRECISE, BP_SP_IP, 64)
    (sh.folder / "in").write_bytes(
        b"PERFILE2"
        + words(16)
        + record(64, event)
        + record(80, words(6) + struct.pack("<I", 8) + b"x86_64\0\0")
        + mapping(1, 0x10000, b"/skid", 0x10000)
        + sample(1, at[sampled], body)
    )
    (found,) = sh.stacks("--input=in", "--root=.")
    assert found[1:] == expected
