"""The kernel's own file, from Debian's debug package, under KASLR."""

import re

import pytest
from checks import (
    BUSY_KERNEL,
    HASH_WITH_SHA3,
    HOT_FUNCTION,
    assert_call_graph_enters_a_module,
    assert_kernel_has_instructions,
    record_with_opcontrol,
)
from image import KERNEL, MODULE_FOLDER, VMLINUX, output

MOVED = "/tmp/kernel.elf"


def text_start(symbols):
    return re.search(r"^(\w+) T _stext$", symbols, re.MULTILINE)[1]


@pytest.fixture
def moved(root):
    """The file is where nothing would look for it."""
    root.run("mv", VMLINUX, MOVED)
    yield
    root.run("mv", MOVED, VMLINUX)


def assert_kernel_is_annotated(guest, *flags):
    code = assert_kernel_has_instructions(guest, *flags)
    assert any(at["file"].endswith("lib/crypto/chacha.c") for each in code for at in each["source"])


def test_the_kernel_is_not_where_its_file_says(root):
    linked = output("nm", "--no-sort", KERNEL / VMLINUX.lstrip("/"))
    assert text_start(root.job("grep -m1 _stext /proc/kallsyms").stdout) != text_start(linked)


def test_opcontrol_with_vmlinux_and_call_graphs(root, moved):
    workload = f"{HASH_WITH_SHA3} 400; {BUSY_KERNEL}"
    record_with_opcontrol(root, f"--vmlinux={MOVED} --callgraph=16", workload)
    assert_call_graph_enters_a_module(root, MODULE_FOLDER)
    assert re.search(r"fs/read_write\.c:\d+ .* vfs_write$", root.read("graph"), re.MULTILINE)
    assert_kernel_is_annotated(root)


def test_operf_with_vmlinux(root, moved):
    root.record("--vmlinux", MOVED, *BUSY_KERNEL.split())
    assert_kernel_is_annotated(root)


def test_the_image_path_leads_to_vmlinux(root, moved):
    root.record(*BUSY_KERNEL.split())
    assert "vmlinux" in root.run("opannotate", "-a", "-i", HOT_FUNCTION, status=None).stderr
    root.job(f"mkdir /root/images; ln {MOVED} /root/images/vmlinux")
    assert_kernel_is_annotated(root, "--image-path=/root/images")


def test_the_distributions_files_are_found_untold(root):
    root.record_system(f"{BUSY_KERNEL}; modprobe -a algif_hash sha3_generic; {HASH_WITH_SHA3} 1000")
    assert_kernel_is_annotated(root)
    files = root.counts("file", "--where=image=[sha3_generic]")
    assert files.most_common(1)[0][0].endswith("crypto/sha3_generic.c")


def test_another_file_is_refused_as_vmlinux(root):
    assert "/usr/bin/alpha" in root.record("--vmlinux=/usr/bin/alpha", "true", status=1).stderr
