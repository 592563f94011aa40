"""Fills a folder with what the commands in test/snapshots read."""

import os
import shutil
import struct
import subprocess
import tarfile

import made_up
from made_up import CALLCHAIN, IP, KERNEL, TID, TIME, USER, message, words
from support import ROOT, need, reference

SNAPSHOTS = ROOT / "test/snapshots"
WRITTEN = 1_700_000_000

FOLDED = b"""\
main;parse;lex 40
main;parse;parse;parse;lex 25
main;even;odd;even;odd;even 12
main;even;odd 12
main;run_[j];step_[i];write;sys_write_[k];copy_[k] 30
main;=SUM(A1),"quoted" <b>&amp;</b> 7
main;bell\x07 and latin \xe9 and \xe6\x97\xa5\xe6\x9c\xac 5
worker;_ZN3geo4areaEim 12
worker;std::vector<int, std::allocator<int> >::push_back(int const&) 12
 3
"""

FRACTIONS = b"main;a 1.5\nmain;b 2.25\nmain;b;c 0.125\n"

# The programs have code from these, and each system has other ones.
SYSTEM_HEADERS = [
    "stdlib.h",
    *(f"c++/12/bits/{name}.h" for name in ("std_mutex", "std_thread", "unique_ptr")),
    *(f"x86_64-linux-gnu/c++/12/bits/{name}.h" for name in ("c++config", "gthr-default")),
]
KALLSYMS = b"""\
ffffffff81000000 T _text
ffffffff81000000 T _stext
ffffffff81000100 T entry_SYSCALL_64
ffffffff81000200 T vfs_read
ffffffff81000300 t copy_page
ffffffff81000400 T _etext
"""


def perf_script():
    """Two events with changing periods, on two CPUs, in three threads of two processes."""
    threads = ["web server 10/10", "web server 10/11", "cron 20/20"]
    main = "401100 main+0x10 (/opt/web)"
    chains = [
        ["401210 handle+0x10 (/opt/web)", main],
        ["401320 hash+0x20 (inlined)", "401320 lookup+0x20 (/opt/web)", main],
        ["ffffffff81000210 vfs_read+0x10 ([kernel.kallsyms])", "7f10 read+0x10 (/opt/c.so)", main],
        ["7f90 [unknown] (/opt/c.so)", "ffffffffffffffff [unknown] ([unknown])"],
        ["401210 handle+0x10 (/opt/web)", "401230 handle+0x30 (/opt/web)", main],
    ]
    text = ""
    for i in range(70):
        event = "cache-misses" if i % 7 == 0 else "cycles"
        text += f"{threads[i % 3]} [00{i % 2}] {100 + i / 50:.6f}: {1000 + i * i} {event}:\n"
        text += "".join(f"\t{frame}\n" for frame in chains[i * i % 13 % 5]) + "\n"
    return text.encode()


def perf_data():
    """Stacks through the kernel and a missing program, with lost samples and a throttled event."""
    text = 0xFFFFFFFF81000000
    kernel = struct.pack("<iiQQQ", -1, 0, text, 4096, text) + b"[kernel.kallsyms]_text\0"
    records = [
        made_up.record(1, kernel, KERNEL),
        made_up.record(3, struct.pack("<ii", 7, 7) + b"reader\0"),
        made_up.mapping(7, 0x400000, b"/srv/missing/reader"),
    ]
    for i in range(60):
        inside = [-128, text + 0x300 + i % 2, text + 0x210, text + 0x110][: 4 * (i % 3 > 0)]
        chain = [*inside, -512, 0x400100 + i % 4 * 16, 0x400800 if i % 5 else 0x900000]
        more = words(10**9 + i * 10**7, len(chain), *chain)
        records.append(made_up.sample(7, chain[1], more, KERNEL if inside else USER))
    records.insert(30, made_up.record(2, words(0, 9)))
    records.insert(40, made_up.record(5, words(10**9, 0, 0)))
    return made_up.perf_data(*records, fields=IP | TID | TIME | CALLCHAIN)


def heap_profile():
    """pprof's, with objects and bytes."""
    texts = [b"", b"inuse_objects", b"count", b"inuse_space", b"bytes", b"main.go"]
    fields = [(1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4)))]
    for i, name in enumerate([b"main.main", b"main.load", b"main.grow"], 1):
        fields.append((5, message((1, i), (2, len(texts)), (4, 5))))
        fields.append((4, message((1, i), (4, message((1, i), (2, 10 * i))))))
        texts.append(name)
    for stack, objects, size in [((3, 2, 1), 3, 1500000000), ((2, 1), 900, 72000), ((1,), 1, 16)]:
        fields.append((2, message(*((1, each) for each in stack), (2, objects), (2, size))))
    return message(*fields, *((6, each) for each in texts))


def unpack_own(folder):
    with tarfile.open(SNAPSHOTS / "recordings.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    (folder / "empty").mkdir()
    whole = (folder / "processes.opcore").read_bytes()
    files = {
        "golden.opcore": (ROOT / "test/golden/1/recording.opcore").read_bytes(),
        "word_count.opcore": (ROOT / "examples/word_count.opcore").read_bytes(),
        "cut.opcore": whole[:-100],
        "odd.folded": FOLDED,
        "fractions.folded": FRACTIONS,
        "script.txt": perf_script(),
        "perf.data": perf_data(),
        "kallsyms": KALLSYMS,
        "heap.pb": heap_profile(),
    }
    for header in SYSTEM_HEADERS:
        path = f"root/usr/include/{header}"
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        files[path] = b"".join(b"// %d\n" % (i + 1) for i in range(1999))
    # A profile without a start time takes its file's.
    for name, data in files.items():
        (folder / name).write_bytes(data)
        os.utime(folder / name, (WRITTEN, WRITTEN))


def unpack_oprofile(folder):
    """OProfile's sessions, and beside them the sources that they name."""
    source = reference("oprofile")
    data = subprocess.check_output([need("zstd"), "-dcq", source / "data.tar.zst"])
    subprocess.run(["tar", "-x", "--warning=no-timestamp", "-C", folder], input=data, check=True)
    shutil.copytree(source / "workload", folder / "workload")
    (folder / "workload").chmod(0o755)
    for path in (folder / "workload").iterdir():
        os.utime(path, (0, 0))


def unpack_reference(folder):
    for name in ("perf-data", "text-profiles", "guest"):
        (folder / name).symlink_to(reference(name))
    (folder / "empty").mkdir()
    unpack_oprofile(folder)
