"""Judges each caller in a profile by its machine code. It reads no unwind rule and no stack."""

import re
from collections import Counter, defaultdict, deque
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from address_stacks import CUT
from machine_code import binary

PROVEN, UNDECIDED, FALSE = "proven", "undecided", "false"
CALL_LENGTHS = (5, 6, 2, 3, 7, 4)
SIGRETURN = (bytes.fromhex("48c7c00f0000000f05"), bytes.fromhex("b80f0000000f05"))
INJECTED_BY_GO = ("runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0")


class Finding(NamedTuple):
    verdict: str
    reason: str


def audit(stacks):
    """For each finding, the samples by pair of caller and callee."""
    pairs = Counter()
    for stack, count in stacks.items():
        for pair in set(pairwise(frame for frame in stack if frame.image != CUT)):
            pairs[pair] += count
    files = {binary(frame.image) for stack in stacks for frame in stack} - {None}
    findings = defaultdict(Counter)
    for pair, count in pairs.items():
        findings[judge(*pair, files)][pair] = count
    return findings


def pairs_with(verdict, findings):
    return sum((pairs for found, pairs in findings.items() if found.verdict == verdict), Counter())


def judge(caller, callee, files):
    file, inner = binary(caller.image), binary(callee.image)
    if is_signal_return(caller) or is_signal_return(callee):
        return Finding(UNDECIDED, "a signal")
    if inner and inner.go_name_at(callee.address) in INJECTED_BY_GO:
        return Finding(UNDECIDED, "a signal")
    if not file:
        return Finding(UNDECIDED, "code without a file")
    if file.go_name_at(caller.address) == "runtime.goexit":
        return Finding(UNDECIDED, "the start of a goroutine")
    call = call_before(file, caller.address + 1)
    if not call:
        return Finding(FALSE, "no call before the return address")
    search = Search(files)
    if not search.follow(file, call):
        return Finding(UNDECIDED, "an indirect call")
    if search.reaches(inner, callee.address):
        return Finding(PROVEN, "the call leads to the callee")
    if search.has_indirect_jump:
        return Finding(UNDECIDED, "an indirect jump")
    if search.has_ifunc and callee.image == "[vdso]":
        return Finding(UNDECIDED, "code without a file")
    if search.has_lazy_binding and Path(callee.image).name.startswith("ld-linux"):
        return Finding(UNDECIDED, "lazy binding")
    return Finding(FALSE, "the call does not lead to the callee")


def is_signal_return(frame):
    file = binary(frame.image)
    if not file:
        return False
    # The frame is one byte before the trampoline, or at one of its two instructions.
    near = file.read(frame.address + 1, 9), file.read(frame.address, 9)
    return any(code.startswith(SIGRETURN) for code in (*near, file.read(frame.address - 7, 9)))


def call_before(file, address):
    """Where the function's start is unknown, any call that ends at the address must do."""
    if function := file.function_at(address - 1):
        candidates = file.instructions_of(function)
    else:
        candidates = (file.instruction_at(address - length, 1) for length in CALL_LENGTHS)
    return next((each for each in candidates if each.end == address and each.name == "call"), None)


class Search:
    """The code that can run after a call without a further one: by jumps and by falling through.

    A function of known extent is taken whole, for its jump tables and landing pads. Other code is
    followed from instruction to instruction.
    """

    def __init__(self, files):
        self.files = files
        self.pending = deque()
        self.has_indirect_jump = self.has_ifunc = self.has_lazy_binding = False

    def reaches(self, goal_file, goal):
        seen = set()
        while self.pending:
            file, address = self.pending.popleft()
            function = file.function_at(address)
            if (file, function or address) in seen:
                continue
            seen.add((file, function or address))
            extent = function or range(address, file.instruction_at(address).end)
            if file is goal_file and goal in extent:
                return True
            self.leave(file, file.instructions_of(extent), function)
        return bool(goal_file) and is_cold_part(goal_file, goal, seen)

    def leave(self, file, code, function):
        for index, each in enumerate(code):
            if each.name == "call" or (each.name != "jmp" and each.target is None):
                continue
            if function and each.target is not None and each.target in function:
                continue
            if function and is_switch(file, code[max(index - 8, 0) : index + 1], function):
                continue
            if not self.follow(file, each):
                self.has_indirect_jump = True
        last = next((each for each in reversed(code) if not each.is_padding), code[-1])
        if last.goes_on and not (last.name == "call" and (function or ends_function(file, last))):
            self.pending.append((file, code[-1].end))

    def follow(self, file, branch):
        """Adds the places that a call or a jump leads to. False if they are unknown."""
        slot = branch.mentioned
        if branch.target is not None:
            self.pending.append((file, branch.target))
        elif slot in file.slots:
            self.follow_slot(file, slot)
        elif slot and file.is_in(branch.start, ".plt") and file.is_in(slot, ".got"):
            self.has_lazy_binding = True
        else:
            return False
        return True

    def follow_slot(self, file, slot):
        kind, value = file.slots[slot]
        if kind.endswith("RELATIVE"):
            self.enter(file, int(value, 16), kind == "IRELATIVE")
            return
        for other in self.files:
            for address, is_resolver in other.exports.get(value, ()):
                self.enter(other, address, is_resolver)
        if kind == "JUMP_SLOT" and file.is_in(unbound := file.pointer_at(slot), ".plt"):
            self.pending.append((file, unbound))

    def enter(self, file, address, is_resolver):
        """An IFUNC leads to any code whose address its resolver takes."""
        if not is_resolver:
            self.pending.append((file, address))
            return
        self.has_ifunc = True
        for each in file.instructions_of(file.function_at(address) or range(address, address)):
            if each.name == "lea" and each.mentioned and file.is_in(each.mentioned, ".text"):
                self.pending.append((file, each.mentioned))


def ends_function(file, call):
    """A call that does not return has only padding between it and the next function."""
    address = call.end
    while not file.function_at(address) and file.instruction_at(address).is_padding:
        address = file.instruction_at(address).end
    return bool(file.function_at(address))


def is_switch(file, code, function):
    """Whether the last of these instructions jumps through a table of the function's own."""
    *before, jump = code
    if table := re.fullmatch(r"\*(0x\w+)\(,%\w+,8\)", jump.operands):
        return file.pointer_at(int(table[1], 16)) in function
    if base := re.fullmatch(r"\*\((%\w+),%\w+,8\)", jump.operands):
        tables = [each.mentioned for each in before if f"(%rip),{base[1]} " in each.operands]
        return bool(tables) and file.pointer_at(tables[-1]) in function
    register = jump.operands.removeprefix("*")
    return any(each.name == "movslq" and ",4)," in each.operands for each in before) and any(
        each.name == "add" and each.operands.endswith(f",{register}") for each in before
    )


def is_cold_part(file, address, reached):
    """A part that only a jump table leads to shows its owner by jumping into the middle of it."""
    part = file.function_at(address)
    for each in file.instructions_of(part) if part else ():
        owner = each.name != "call" and each.target and file.function_at(each.target)
        if owner and each.target != owner.start and (file, owner) in reached:
            code = file.instructions_of(owner)
            ends = (index + 1 for index, jump in enumerate(code) if jump.name == "jmp")
            if any(is_switch(file, code[max(end - 9, 0) : end], owner) for end in ends):
                return True
    return False


def instructions_up_to(frame, count=4):
    """The code that ends with the frame's instruction, as far as it can be told."""
    if not (file := binary(frame.image)):
        return []
    if function := file.function_at(frame.address):
        code = [each for each in file.instructions_of(function) if each.start <= frame.address]
        return code[-count:]
    return [call_before(file, frame.address + 1) or file.instruction_at(frame.address)]


def describe(findings, verdict, most=10):
    """The commonest pairs with that verdict, with the caller's instructions."""
    lines = []
    for found, pairs in findings.items():
        for (caller, callee), count in pairs.most_common(most) if found.verdict == verdict else ():
            lines.append(f"{count:6}  {caller} -> {callee}: {found.reason}")
            lines += [f"{'':10}{each}" for each in instructions_up_to(caller)]
    return "\n".join(lines)
