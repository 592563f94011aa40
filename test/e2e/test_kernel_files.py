"""Names, lines and instructions of the kernel and its modules, from their files."""

import json
import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import pytest
from kernel_support import (
    KERNEL_AT,
    MODULE_AT,
    RELEASE,
    SOURCE,
    Toolchain,
    addresses,
    boot_image,
    build_id,
    write_recording,
)
from support import need, reference
from test_oprofile_flags import sample_file

DATA = "--input=perf.data"
MODULES = f"lib/modules/{RELEASE}"
PACKERS = {"gz": ["gzip"], "xz": ["xz"], "zst": ["zstd"], "lz4": ["lz4", "-l"]}


@pytest.fixture(params=["x86_64", "aarch64"])
def each_machine(request, sh):
    return Toolchain(sh, request.param)


@pytest.fixture
def x86(sh):
    return Toolchain(sh)


def packed(path, kind):
    tool, *flags = PACKERS[kind]
    return subprocess.run([need(tool), *flags, "-c", path], capture_output=True, check=True).stdout


def line_of(comment):
    return str(next(i for i, s in enumerate(SOURCE.read_text().split("\n"), 1) if comment in s))


def listing(sh, *flags):
    made = json.loads(sh.run("opannotate", "-a", "--format=json", *flags).stdout)
    return {each["symbol"]: each for each in made["functions"]}


def warnings(sh, *flags):
    return sh.run("opreport", "-l", DATA, *flags).stderr


def assert_lines(sh, *flags):
    lines = sh.counts("symbol,file,line", *flags)
    assert lines["rare", str(SOURCE), line_of("rare(unsigned long x) {")] > 0
    inlined = [each["source"] for each in listing(sh, *flags)["hot"]["instructions"]]
    assert {"file": str(SOURCE), "line": int(line_of("the inlined line")), "inlined": "mix"} in [
        chain[0] for chain in inlined
    ]


@pytest.mark.parametrize("symbol", ["_text", "_stext"])
def test_a_vmlinux_names_a_kernel_that_was_moved(sh, each_machine, symbol):
    expected = each_machine.record_kernel(each_machine.kernel(), symbol)
    assert sh.counts("symbol", DATA, "--vmlinux=vmlinux") == expected
    assert_lines(sh, DATA, "--vmlinux=vmlinux")
    assert "the rare line" in sh.run("opannotate", "-s", DATA, "--vmlinux=vmlinux").stdout
    assert set(sh.counts("symbol", DATA)) == {"[kernel]"}
    assert re.search(f"no vmlinux was found\n.*{RELEASE}.*--vmlinux.*--kallsyms", warnings(sh))


def test_the_kernels_instructions_are_where_objdump_has_them(sh, each_machine):
    expected = each_machine.record_kernel(each_machine.kernel())
    for name, found in listing(sh, DATA, "--vmlinux=vmlinux").items():
        dump = each_machine.run("objdump", "-dw", f"--disassemble={name}", "vmlinux")
        starts = [int(at, 16) for at in re.findall(r"^ *(\w+):\t", dump, re.M)]
        assert [int(each["address"], 16) for each in found["instructions"]] == starts
        assert found["instructions"][0]["self"][0]["samples"] == expected.pop(name)
    assert not expected


@pytest.mark.parametrize(
    "place",
    [
        f"boot/vmlinux-{RELEASE}",
        f"boot/vmlinux-{RELEASE}.gz",
        f"usr/lib/debug/boot/vmlinux-{RELEASE}",
        f"usr/lib/debug/{MODULES}/vmlinux",
        f"{MODULES}/build/vmlinux",
        "usr/lib/debug/.build-id/{}/{}.debug",
    ],
)
def test_a_distributions_vmlinux_is_found(sh, x86, place):
    kernel = x86.kernel()
    expected = x86.record_kernel(kernel)
    known = build_id(sh, kernel)
    content = packed(kernel, "gz") if place.endswith(".gz") else kernel.read_bytes()
    x86.place("root/" + place.format(known[:2], known[2:])).write_bytes(content)
    assert sh.counts("symbol", DATA, "--root=root") == expected
    assert sh.counts("symbol", DATA, "--image-path=root") == expected


def test_another_build_is_never_used(sh, x86):
    x86.record_kernel(x86.kernel())
    x86.kernel("other", seed=2)
    assert set(sh.counts("symbol", DATA, "--vmlinux=other")) == {"[kernel]"}
    for tool in (["opreport", "-l"], ["opannotate", "-a"], ["oparchive", "-l"]):
        assert "other is another build" in sh.run(*tool, DATA, "--vmlinux=other").stderr
    x86.record_module(x86.module())
    x86.module("wrong/my_mod.ko", seed=2)
    assert set(sh.counts("symbol", DATA, "-p", "wrong")) == {"[my_mod]"}
    assert "my_mod.ko is another build" in warnings(sh, "-p", "wrong")


def test_a_bad_vmlinux_flag_is_an_error(sh, x86):
    x86.record_kernel(x86.kernel())
    for name, text in [("absent", "No such file"), ("script", "is not a vmlinux")]:
        assert f"{name}: {text}" in sh.run("opreport", DATA, "--vmlinux", name, status=1).stderr
    assert "is not a kernel" in warnings(sh, "--vmlinux", x86.module())


def test_hidden_addresses_are_explained(sh, x86):
    mapping = ("[kernel.kallsyms]_text", 0, 0, build_id(sh, x86.kernel()))
    write_recording(sh.folder / "perf.data", [mapping], {KERNEL_AT + 0x10000: 300})
    assert set(sh.counts("symbol", DATA, "--vmlinux=vmlinux")) == {"[kernel]"}
    for tool in (["opreport", "-l"], ["opannotate", "-a"]):
        assert "kptr_restrict" in sh.run(*tool, DATA, "--vmlinux=vmlinux").stderr


def write_symbol_list(sh, offsets, base, module=""):
    rows = [f"{base + at:x} T {name}\t{module}\n" for name, at in offsets.items()]
    (sh.folder / "kallsyms").write_text("".join(rows))


@pytest.mark.parametrize("kind", PACKERS)
def test_the_boot_image_gives_instructions(sh, x86, kind):
    kernel = x86.kernel()
    expected = x86.record_kernel(kernel)
    at = addresses(sh, kernel)
    write_symbol_list(sh, at, KERNEL_AT - at["_text"])
    whole = sh.run("opannotate", "-a", "--no-extras", DATA, "--vmlinux=vmlinux").stdout
    x86.run("strip", "vmlinux")
    size = b"" if kind == "gz" else struct.pack("<I", kernel.stat().st_size)
    x86.place(f"root/boot/vmlinuz-{RELEASE}").write_bytes(boot_image(packed(kernel, kind) + size))
    kernel.unlink()
    sh.run("oparchive", "-o", "bundle", DATA, "--kallsyms=kallsyms", "--root=root")
    for flags in ([DATA, "--kallsyms=kallsyms", "--root=root"], ["archive:bundle"]):
        assert set(listing(sh, *flags)) == set(expected)
        found = sh.run("opannotate", "-as", "--no-extras", *flags)
        assert "no debug information" in found.stderr
        for line in re.findall(r"^.*:ffffffff\w+:\t[^<\n]*", whole, re.M) or [None]:
            assert line.rstrip() in found.stdout


def test_a_symbol_list_wins_over_the_file(sh, x86):
    x86.record_kernel(x86.kernel())
    at = addresses(sh, "vmlinux")
    at["listed"] = at.pop("hot")
    write_symbol_list(sh, at, KERNEL_AT - at["_text"])
    assert sh.counts("symbol", DATA, "--vmlinux=vmlinux", "--kallsyms=kallsyms")["listed"] == 200


@pytest.mark.parametrize("flags", [[], ["-gz"], ["-gdwarf-4"]], ids=str)
def test_a_module_is_laid_out_and_relocated(sh, each_machine, flags):
    module = each_machine.module("tree/kernel/my-mod.ko", *flags)
    expected = each_machine.record_module(module)
    assert set(expected) == {"first", "hot", "leaving", "rare", "last"}
    assert sh.counts("symbol", DATA, "-p", "tree") == expected
    assert_lines(sh, DATA, "-p", "tree")
    text = sh.run("opannotate", "-a", DATA, "-p", "tree").stdout
    calls = re.findall(r"\t(?:call|bl)\w*\s+\w+ <(.*)>", text)
    assert sorted(calls) == ["hot", "imported_call", "rare", "starting"]
    if each_machine.machine == "x86_64":
        assert "<imported_table+0x1f40>" in text and "<counter>" in text


def test_exit_code_is_freed_where_modules_cannot_be_unloaded(sh, x86):
    module = x86.module(unload=False)
    expected = x86.record_module(module, x86.loaded(module, ".text .text.unlikely .noinstr.text"))
    assert sh.counts("symbol", DATA, "-p", ".") == expected


def test_nothing_behind_a_modules_code_gets_a_name(sh, x86):
    module = x86.module()
    start = MODULE_AT + x86.loaded(module)["last"] + 16
    mapping = ("[my_mod]", MODULE_AT, 1 << 16, build_id(sh, module))
    write_recording(
        sh.folder / "perf.data", [mapping], dict.fromkeys(range(start, start + 9000), 1)
    )
    assert sh.counts("symbol", DATA, "-p", ".") == {"[my_mod]": 9000}
    assert listing(sh, DATA, "-p", ".") == {}


def test_code_behind_an_aarch64_plt_is_placed_only_by_recorded_names(sh):
    arm = Toolchain(sh, "aarch64")
    order = [".text", ".plt", ".exit.text", ".text.unlikely", ".noinstr.text"]
    parts = [f"{name} 0 : {{ {'BYTE(0)' if name == '.plt' else f'*({name})'} }}" for name in order]
    module = arm.module(script=f"SECTIONS {{ {' '.join(parts)} }}")
    packed_tight = arm.loaded(module).items()
    offsets = {name: at + 192 * (name not in ("first", "hot")) for name, at in packed_tight}
    expected = arm.record_module(module, offsets)
    assert set(sh.counts("symbol", DATA, "-p", ".")) == {"first", "hot", "[my_mod]"}
    write_symbol_list(sh, offsets, MODULE_AT, "[my_mod]")
    sh.run("opimport", DATA, "--kallsyms=kallsyms", "-o", "named")
    assert set(listing(sh, "--input=named", "-p", ".")) == set(expected)
    assert_lines(sh, "--input=named", "-p", ".")


def test_an_aarch64_section_that_some_processors_move_gets_no_names(sh):
    arm = Toolchain(sh, "aarch64")
    (sh.folder / "code.s").write_text(
        """.text; .type early, %function; early: ret; .size early, 4
        .section .text.late, "ax"; .p2align 2
        .type late, %function; late: adrp x0, far; .fill 7, 4, 0xd503201f; .size late, 32"""
    )
    arm.run("as", "-o", "code.o", "code.s")
    arm.run("ld", "-r", "--build-id", "-o", "my_mod.ko", "code.o")
    expected = arm.record_module("my_mod.ko", {"early": 0, "late": 16})
    expected["[my_mod]"] = expected.pop("late")
    assert sh.counts("symbol", DATA, "-p", ".") == expected


def test_a_module_that_contradicts_the_recorded_names_is_refused(sh, x86):
    module = x86.module()
    offsets = {name: at + 256 for name, at in x86.loaded(module).items()}
    x86.record_module(module, offsets)
    write_symbol_list(sh, offsets, MODULE_AT, "[my_mod]")
    sh.run("opimport", DATA, "--kallsyms=kallsyms", "-o", "named")
    done = sh.run("opannotate", "-a", "--input=named", "-p", ".")
    assert "where the recording has them" in done.stderr and "<hot>" not in done.stdout


@pytest.mark.parametrize(
    ("kind", "folder"), [("xz", "kernel/a"), ("zst", "extra"), ("gz", "updates")]
)
def test_compressed_modules_with_debug_files_are_found_and_archived(sh, x86, kind, folder):
    module = x86.module()
    expected = x86.record_module(module)
    debug = x86.place(f"root/usr/lib/debug/{MODULES}/{folder}/my-mod.ko.debug")
    x86.run("objcopy", "--only-keep-debug", module, debug)
    x86.run("strip", "--strip-debug", module)
    x86.place(f"root/{MODULES}/{folder}/my-mod.ko.{kind}").write_bytes(packed(module, kind))
    assert sh.counts("symbol", DATA, "-p", f"root/{MODULES}") == expected
    assert_lines(sh, DATA, "--root=root")
    sh.run("oparchive", "-o", "bundle", DATA, "--root=root")
    shutil.rmtree(sh.folder / "root")
    assert_lines(sh, "archive:bundle")


def test_a_stripped_kernel_and_its_debug_file_are_archived(sh, each_machine):
    kernel = each_machine.kernel()
    expected = each_machine.record_kernel(kernel)
    debug = each_machine.place(f"root/usr/lib/debug/boot/vmlinux-{RELEASE}.debug")
    each_machine.run("objcopy", "--only-keep-debug", kernel, debug)
    assert sh.counts("symbol", DATA, "--root=root") == expected
    each_machine.run("strip", kernel)
    sh.run("oparchive", "-o", "bundle", DATA, "--root=root", "--vmlinux=vmlinux")
    shutil.rmtree(sh.folder / "root")
    kernel.unlink()
    assert sh.counts("symbol", "archive:bundle") == expected
    assert_lines(sh, "archive:bundle")


def test_without_a_build_id_only_one_given_file_of_the_release_is_used(sh, x86):
    expected = x86.record_module(x86.module("right/my_mod.ko"), has_id=False)
    x86.module("old/my_mod.ko", release="5.10.0")
    x86.module("rival/my_mod.ko", seed=2)
    assert "no build id" in warnings(sh)
    assert f"is for 5.10.0, not {RELEASE}" in warnings(sh, "-p", "old")
    assert "are different builds" in warnings(sh, "-p", "right,rival")
    assert sh.counts("symbol", DATA, "-p", "old,right") == expected
    assert "lacks the build ids" in sh.run("oparchive", "-o", "bundle", DATA, "-p", "right").stderr
    assert "lacks the build ids" in sh.run("opannotate", "-a", "archive:bundle").stderr
    expected = x86.record_kernel(x86.kernel(), has_id=False)
    assert sh.counts("symbol", DATA, "--vmlinux=vmlinux") == expected
    assert "is for 5.10.0" in warnings(sh, "--vmlinux", x86.kernel("older", release="5.10.0"))


def test_oprofiles_sessions_use_the_given_files(sh, x86):
    module = x86.module()
    x86.place("tree/my-mod.ko.xz").write_bytes(packed(module, "xz"))
    at = addresses(sh, x86.kernel())
    for image, offset in [
        ("{kern}/my_mod", x86.loaded(module)["hot"]),
        ("{root}/proc/kallsyms", at["rare"] - at["_stext"]),
    ]:
        path = x86.place(f"old/samples/current/{image}/{{dep}}/{image}/TIMER.0.0.all.all.all")
        path.write_bytes(sample_file("<", 0x13, 72, [(offset, 7)]))
    flags = ["--session-dir=old", "-p", "tree", "--vmlinux=vmlinux"]
    assert sh.counts("symbol", *flags) == {"hot": 7, "rare": 7}
    assert_lines(sh, *flags)


def test_damaged_modules_never_crash_a_report(sh, x86):
    module = x86.module()
    x86.record_module(module)
    versions = [module.read_bytes()] * 5 + [packed(module, kind) for kind in ("xz", "zst", "gz")]
    dice = random.Random(1)
    for attempt in range(64):
        data = bytearray(versions[attempt % 8])
        for _ in range(dice.choice([1, 8, 60])):
            data[dice.randrange(len(data))] = dice.choice([0, 255, dice.randrange(256)])
        x86.place("bad/my_mod.ko").write_bytes(data[: -40 if attempt % 7 == 0 else None])
        sh.run("opannotate", "-as", DATA, "-p", "bad")


def test_real_modules_give_perfs_counts_and_their_calls(sh):
    folder = reference("guest/x86_64")
    expected = Counter()
    for count, image, name in re.findall(
        r"%\s+(\d+)\s+\S+\s+(\[\w+\])\s+\[k\] (\S+)", (folder / "system.expected.txt").read_text()
    ):
        expected[image, name] += int(count)
    flags = ["--input", folder / "system.data", "--root", folder / "root", "--where=mode=kernel"]
    flags.append("--where=image!=[kernel]")
    assert sh.counts("image,symbol", *flags) == expected
    for more in ([], ["--kallsyms", folder / "kallsyms.zst"]):
        found = listing(sh, *flags, *more)
        totals = {(each["image"], name): each["self"][0]["samples"] for name, each in found.items()}
        assert totals == expected
        text = sh.run("opannotate", "-a", *flags, *more, "-i", "crypto_sha3_update").stdout
        assert {"memcpy", "keccakf_round"} <= set(re.findall(r"call +\w+ <(.*)>", text))
