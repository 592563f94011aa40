"""An x86-64 ELF file as binutils show it: its functions, its links and its instructions."""

import re
import struct
import subprocess
import tempfile
from bisect import bisect_right
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from support import need

LONGEST_INSTRUCTION = 15
PREFIXES = re.compile(r"^((bnd|notrack|repz|addr32|data16|cs|ds|rex\S*) +)+")


class Instruction(NamedTuple):
    start: int
    end: int
    name: str
    operands: str

    def __str__(self):
        return f"{self.start:#x}: {self.name} {self.operands}"

    @property
    def target(self):
        """Where a direct call or jump leads."""
        is_branch = self.name.startswith(("j", "call", "loop", "xbegin"))
        return int(self.operands, 16) if is_branch and self.operands.startswith("0x") else None

    @property
    def mentioned(self):
        """The address of an operand that is relative to the instruction."""
        return int(self.operands.split("# ")[1], 16) if "# " in self.operands else None

    @property
    def is_padding(self):
        return self.name.startswith("nop") or (self.name, self.operands) == ("xchg", "%ax,%ax")

    @property
    def goes_on(self):
        return self.name not in ("jmp", "ret", "ud2", "hlt", "int3", "(bad)")


class Ranges:
    def __init__(self, ranges):
        self.ranges = sorted(set(ranges), key=lambda each: (each.start, each.stop))
        self.starts = [each.start for each in self.ranges]

    def around(self, address):
        after = bisect_right(self.starts, address)
        return self.ranges[after - 1] if after and address in self.ranges[after - 1] else None


class Binary:
    """Addresses are those of the linked file. Only what is asked for is disassembled."""

    def __init__(self, path):
        self.path = path
        self.decoded = {}
        self.listings = {}

    def readelf(self, flag, pattern):
        command = [need("readelf"), "-W", "--debug-dump=no-follow-links", flag, self.path]
        text = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        return re.findall(pattern, text, re.MULTILINE)

    @cached_property
    def entry(self):
        return int(self.readelf("-h", r"Entry point address: +(\w+)")[0], 16)

    @cached_property
    def segments(self):
        """Pairs of an offset in the file and the addresses that it is loaded at."""
        rows = self.readelf("-l", r"^ +LOAD +(\w+) (\w+) \w+ (\w+)")
        return [(int(offset, 16), span(start, size)) for offset, start, size in rows]

    @cached_property
    def sections(self):
        rows = self.readelf("-S", r"\] (\S+) +\w+ +(\w{16}) \w+ (\w+)")
        return {name: span(start, size) for name, start, size in rows}

    def is_in(self, address, *prefixes):
        return any(address in at for name, at in self.sections.items() if name.startswith(prefixes))

    def address_of(self, offset):
        for first, loaded in self.segments:
            if 0 <= offset - first < len(loaded):
                return loaded[offset - first]
        return None

    def read(self, address, size):
        for offset, loaded in self.segments:
            if address in loaded:
                with open(self.path, "rb") as file:
                    file.seek(offset + address - loaded.start)
                    return file.read(min(size, loaded.stop - address))
        return b""

    def pointer_at(self, address):
        return int.from_bytes(self.read(address, 8), "little")

    @cached_property
    def symbols(self):
        row = r"^ *\d+: (\w+) +(\w+) (FUNC|IFUNC|NOTYPE) +(\w+) +\w+ +\d+ ([^@\s]+)"
        return [(int(at, 16), int(size, 0), *rest) for at, size, *rest in self.readelf("-s", row)]

    @cached_property
    def exports(self):
        """For each name, its addresses and whether each is an IFUNC's resolver."""
        found = defaultdict(set)
        for address, _, kind, binding, name in self.symbols:
            if binding != "LOCAL":
                found[name].add((address, kind == "IFUNC"))
        return found

    @cached_property
    def slots(self):
        """For each slot of the GOT, the type of its relocation and its symbol or addend."""
        row = r"^(\w{16}) +\w+ R_X86_64_(JUMP_SLOT|GLOB_DAT|I?RELATIVE) +(?:\w{16} +)?([^@\s]+)"
        tables = [at for name, at in self.sections.items() if name.startswith(".got")]
        rows = ((int(at, 16), rest) for at, *rest in self.readelf("-r", row))
        return {at: rest for at, rest in rows if any(at in table for table in tables)}

    @cached_property
    def go_functions(self):
        """Names by range, from the table that even a stripped Go program has."""
        if ".gopclntab" not in self.sections:
            return {}
        table = self.read(self.sections[".gopclntab"].start, len(self.sections[".gopclntab"]))
        count, _, text, names, _, _, _, functions = struct.unpack_from("<8Q", table, 8)
        text = text or self.sections[".text"].start
        found = {}
        for index in range(count):
            start, details, stop = struct.unpack_from("<3I", table, functions + 8 * index)
            name = names + struct.unpack_from("<I", table, functions + details + 4)[0]
            found[range(text + start, text + stop)] = table[name : table.index(0, name)].decode()
        return found

    @cached_property
    def extents(self):
        """The ranges of functions, from the best source to the worst."""
        rows = self.readelf("--debug-dump=frames", r" FDE cie=\w+ pc=(\w+)\.\.(\w+)")
        described = (range(int(start, 16), int(stop, 16)) for start, stop in rows)
        named = (range(at, at + size) for at, size, *_ in self.symbols if size)
        return Ranges(self.go_functions), Ranges(described), Ranges(named)

    def function_at(self, address):
        """None where the file does not say, and in the PLT, whose stubs share one range."""
        if self.is_in(address, ".plt", ".iplt"):
            return None
        return next(filter(None, (each.around(address) for each in self.extents)), None)

    def go_name_at(self, address):
        return self.go_functions and self.go_functions.get(self.function_at(address))

    def instruction_at(self, address, ahead=512):
        if address not in self.decoded:
            self.disassemble(address, ahead)
        return self.decoded.get(address, Instruction(address, address + 1, "(bad)", ""))

    def instructions_of(self, function):
        if function not in self.listings:
            code, address = [], function.start
            while address in function:
                code.append(self.instruction_at(address, function.stop - address))
                address = code[-1].end
            self.listings[function] = code
        return self.listings[function]

    def disassemble(self, start, size):
        with tempfile.NamedTemporaryFile() as piece:
            padded = size + 2 * LONGEST_INSTRUCTION
            piece.write(self.read(start, padded).ljust(padded, b"\xcc"))
            piece.flush()
            flags = ("-Dwz", "-bbinary", "-mi386:x86-64", "--no-show-raw-insn")
            command = [need("objdump"), *flags, f"--adjust-vma={start}", piece.name]
            listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = [(int(at, 16), text) for at, text in re.findall(r"^ *(\w+):\t(.*)", listing, re.M)]
        for (address, text), (end, _) in zip(rows, rows[1:], strict=False):
            if address < start + size:
                name, _, operands = PREFIXES.sub("", text).partition(" ")
                self.decoded[address] = Instruction(address, end, name, operands.strip())


def span(start, size):
    return range(int(start, 16), int(start, 16) + int(size, 16))


@cache
def binary(image):
    """None for an image without an ELF file, such as the vDSO, generated code or a script."""
    if not image.startswith("/") or not Path(image).is_file():
        return None
    with open(image, "rb") as content:
        return Binary(image) if content.read(4) == b"\x7fELF" else None
