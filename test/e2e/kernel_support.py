"""Small kernels and modules, and perf.data files with samples at chosen places in them."""

import re
import struct
from collections import Counter

from support import WORKLOADS, need

RELEASE = "6.1.0-fixture"
SOURCE = WORKLOADS / "kernel_code.c"
LINKED_AT = 0xFFFFFFFF81000000
KERNEL_AT = 0xFFFFFFFF9A600000
MODULE_AT = 0xFFFFFFFFC0400000
KERNEL_SCRIPT = f"""SECTIONS {{
  . = {LINKED_AT:#x};
  .head.text : {{ _text = .; BYTE(0) . = ALIGN(0x10000); }}
  .text : {{ _stext = .; *(.text .text.* .noinstr.text .exit.text .init.text) }}
  .notes : {{ *(.note.gnu.build-id) }}
}}"""


def write_recording(path, mappings, samples, release=RELEASE):
    """`mappings` are (name, address, size, build id); `samples` are counts by address."""

    def record(kind, body):
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, 1, 8 + len(body)) + body

    data = ids = b""
    for name, at, size, build_id in mappings:
        is_kernel = name.startswith("[kernel")
        place = struct.pack("<iiQQQ", -1, 0, at, size, at if is_kernel else 0)
        data += record(1, place + name.encode() + b"\0")
        if build_id:
            stored = bytes.fromhex(build_id).ljust(24, b"\0")
            ids += record(0, struct.pack("<i", -1) + stored + name.encode() + b"\0")
    for at, count in samples.items():
        data += record(9, struct.pack("<QII", at, 1, 1)) * count
    # cpu-clock, with each sample's address and thread.
    event = struct.pack("<IIQQQ", 1, 64, 0, 1000, 3).ljust(80, b"\0")
    features = [ids, struct.pack("<I", 64) + release.encode().ljust(64, b"\0")]
    start = 104 + len(event)
    header = b"PERFILE2" + struct.pack("<9Q24x", 104, 80, 104, 80, start, len(data), 0, 0, 0b10100)
    at = start + len(data) + 32
    table = struct.pack("<4Q", at, len(ids), at + len(ids), len(features[1]))
    path.write_bytes(header + event + data + table + b"".join(features))


def build_id(sh, path):
    return re.search(r"Build ID: (\w+)", sh.run("readelf", "-n", path).stdout)[1]


def addresses(sh, path):
    rows = [line.split() for line in sh.run("nm", "--defined-only", path).stdout.splitlines()]
    return {
        name: int(at, 16)
        for at, kind, name in rows
        if kind in "tTA" and name[0] != "$" or name == "_text"
    }


class Toolchain:
    """Builds kernel_code.c for one machine, in a shell's folder."""

    def __init__(self, sh, machine="x86_64"):
        self.sh = sh
        self.machine = machine

    def run(self, tool, *words):
        return self.sh.run(need(f"{self.machine}-linux-gnu-{tool}"), *words).stdout

    def compile(self, *flags, seed=1, release=RELEASE):
        flags += ("-mcmodel=kernel",) if self.machine == "x86_64" else ()
        flags += (f"-DSEED={seed}", f'-DRELEASE="{release}"', "-fno-asynchronous-unwind-tables")
        self.run("gcc", "-O2", "-g", "-fno-pic", "-fno-toplevel-reorder", *flags, "-c", SOURCE)

    def link(self, script, *words):
        (self.sh.folder / "script").write_text(script)
        self.run("ld", "-T", "script", *words)

    def place(self, name):
        path = self.sh.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def kernel(self, name="vmlinux", **more):
        self.compile(**more)
        self.link(KERNEL_SCRIPT, "--build-id", "-o", self.place(name), "kernel_code.o")
        return self.place(name)

    def module(self, name="my-mod.ko", *flags, unload=True, script="SECTIONS {}", **more):
        self.compile("-DMODULE", f'-DUNLOAD="{" mod_unload" * unload}"', *flags, **more)
        self.link(script, "-r", "--build-id", "-o", self.place(name), "kernel_code.o")
        return self.place(name)

    def loaded(self, module, kept=".text .exit.text .text.unlikely .noinstr.text"):
        """The functions' offsets once ld has put the kept sections behind each other."""
        script = f"SECTIONS {{ . = 0; .text : {{ *({kept}) }} . = 0x100000; .rest : {{ *(*) }} }}"
        ignore = "--unresolved-symbols=ignore-all"
        self.link(script, ignore, "--noinhibit-exec", "-S", "-o", "loaded", module)
        return {name: at for name, at in addresses(self.sh, "loaded").items() if at < 0x100000}

    def record_kernel(self, kernel, symbol="_stext", slide=KERNEL_AT - LINKED_AT, has_id=True):
        """Writes perf.data, and returns the counts that it should give."""
        at = {name: value + slide for name, value in addresses(self.sh, kernel).items()}
        expected = Counter({"first": 3, "hot": 200, "rare": 7, "last": 2})
        known = build_id(self.sh, kernel) if has_id else ""
        mapping = (f"[kernel.kallsyms]{symbol}", at[symbol], 1 << 24, known)
        samples = {at[name]: count for name, count in expected.items()}
        write_recording(self.sh.folder / "perf.data", [mapping], samples)
        return expected

    def record_module(self, module, offsets=None, has_id=True):
        offsets = offsets or self.loaded(module)
        expected = Counter({name: 100 + i for i, name in enumerate(sorted(offsets))})
        known = build_id(self.sh, module) if has_id else ""
        samples = {MODULE_AT + offsets[name]: count for name, count in expected.items()}
        write_recording(
            self.sh.folder / "perf.data", [("[my_mod]", MODULE_AT, 1 << 16, known)], samples
        )
        return expected


def boot_image(payload):
    """The least of a bzImage: two sectors of setup, whose header points to the payload."""
    header = bytearray(1024)
    header[0x1F1] = 1
    header[0x202:0x206] = b"HdrS"
    struct.pack_into("<II", header, 0x248, 100, len(payload))
    return bytes(header) + bytes(100) + payload + b"the decompressor"
