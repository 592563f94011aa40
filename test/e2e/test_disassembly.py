"""The disassemblers, against objdump over whole C libraries and on single instructions."""

import platform
import re
import subprocess
from pathlib import Path

import pytest
from support import BUILD, need

X86_OBJDUMP = "x86_64-linux-gnu-objdump"
ARM_OBJDUMP = "aarch64-linux-gnu-objdump"  # It reads 32-bit Arm too.
LIBRARIES = {
    "x86-64": ("/usr/lib/x86_64-linux-gnu/libc.so.6", X86_OBJDUMP),
    "x86": ("/usr/lib32/libc.so.6", X86_OBJDUMP),
    "aarch64": ("/usr/aarch64-linux-gnu/lib/libc.so.6", ARM_OBJDUMP),
    "arm": ("/usr/arm-linux-gnueabihf/lib/libc.so.6", ARM_OBJDUMP),
}
BRANCH = re.compile(r"(?:j\w+|call|b|bl|blx|b\.\w+|cbn?z|tbn?z)\s(?:.*, )?\s*([0-9a-f]+) <")


def listing(*command):
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {int(at, 16): rest for at, rest in re.findall(r"^ *([0-9a-f]+):\t(.*)", text, re.M)}


def ours(path, *choices):
    program = BUILD / "bin/disassemble_text"
    if not program.exists():
        pytest.skip("disassemble_text is built only with OPCORE_BUILD_TESTS")
    return listing(program, path, *choices)


def objdump(program, path, *flags):
    return listing(need(program), "-dz", "--no-show-raw-insn", "-j", ".text", *flags, path)


def assemble(folder, source, *compiler):
    (folder / "code.s").write_text(source + "\n")
    command = [need(compiler[0]), *compiler[1:], "-nostdlib", "-shared", "-o", "code", "code.s"]
    subprocess.run(command, check=True, cwd=folder)
    return folder / "code"


def words(texts):
    return [" ".join(text.split()) for text in texts.values()]


@pytest.mark.parametrize("machine", LIBRARIES)
def test_boundaries_and_targets_equal_objdumps_over_libc(machine):
    path, oracle = LIBRARIES[machine]
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")
    expected, found = objdump(oracle, path), ours(path)
    assert len(expected) > 100_000
    assert sorted(expected.keys() ^ found.keys())[:10] == []
    targets = {at: hit[1] for at, text in expected.items() if (hit := BRANCH.match(text))}
    assert len(targets) > 10_000
    # Constants in stripped Arm code are decoded too, and some read as branches.
    wrong = [at for at, target in targets.items() if found[at].split()[-1] != target]
    assert len(wrong) <= (len(targets) // 500 if machine == "arm" else 0), wrong[:10]
    if oracle == X86_OBJDUMP:
        assert "(bad)" not in found.values()


COMMON_X86 = """
    push %rbp; mov %rsp,%rbp; movq $5,-8(%rbp); movslq %edi,%rdi; lea 16(%rax,%rcx,8),%rdx
    cmp $-1,%rdx; shl $13,%rax; shlq %cl,8(%rax); lock addl $1,(%rdi); call *%rax; jmp *8(%rax)
    addsd (%rsi),%xmm0; movq %xmm0,%rcx; vaddpd %ymm1,%ymm2,%ymm3; leave; ret
"""
RECENT_X86 = """
    endbr64; vmovdqu64 64(%rsi),%ymm17; kmovd %k1,%eax; vptestnmb %zmm1,%zmm2,%k3
    vmovdqu8 %zmm16,(%rdi){%k1}; vpternlogd $254,%ymm18,%ymm19,%ymm20; rdpkru; fstcw 8(%rsp)
"""


@pytest.mark.parametrize("syntax", ["att", "intel"])
@pytest.mark.parametrize(
    ("model", "source"),
    [("capstone", COMMON_X86), ("combined", COMMON_X86 + RECENT_X86)],
    ids=["capstone", "combined"],
)
def test_x86_reads_as_in_objdump(tmp_path, model, source, syntax):
    code = assemble(tmp_path, source, "x86_64-linux-gnu-gcc")
    assert words(ours(code, syntax, model)) == words(objdump(X86_OBJDUMP, code, "-M", syntax))


def test_zydis_alone_finds_the_same_instructions(tmp_path):
    code = assemble(tmp_path, COMMON_X86 + "1: jne 1b", "x86_64-linux-gnu-gcc")
    found = ours(code, "att", "zydis")
    assert found.keys() == objdump(X86_OBJDUMP, code).keys()
    assert {"call *%rax", "jmp *0x8(%rax)", f"jnz {max(found):x}"} <= set(words(found))


def test_bytes_that_are_no_instruction_are_passed_one_at_a_time(tmp_path):
    code = assemble(tmp_path, ".byte 6; ret; .byte 0x48", "x86_64-linux-gnu-gcc")
    assert words(ours(code)) == ["(bad)", "ret", "(bad)"]


def test_aarch64_atomics_and_constants(tmp_path):
    lines = ["casal x0, x1, [x2]", "casb w3, w4, [sp]", "ldaddal w0, w0, [x1]", "swpl x5, x6, [x7]"]
    lines += ["ldsetah w1, w2, [x3]", ".word 0xd65f03c0", "ret"]
    compiler = "gcc" if platform.machine() == "aarch64" else "aarch64-linux-gnu-gcc"
    assert words(ours(assemble(tmp_path, "\n".join(lines), compiler, "-march=armv8.1-a"))) == lines


def test_arm_thumb_and_constants_in_one_file(tmp_path):
    need("ld.lld")
    arm, thumb = ["add r0, r1, r2", "bx lr"], ["it eq", "addeq r0, r1, r2", "bx lr"]
    constant = ".word 0xe12fff1e"
    source = "\n".join([".syntax unified", ".arm", *arm, constant, ".thumb", *thumb])
    code = assemble(tmp_path, source, "clang", "--target=armv7-linux-gnueabihf", "-fuse-ld=lld")
    assert words(ours(code)) == [*arm, constant, *thumb]
