"""The kernel's code, and what is added to it: modules and BPF programs."""

import json
import re

from checks import (
    BUSY_KERNEL,
    FOREVER,
    HASH_WITH_SHA3,
    assert_kernel_has_instructions,
    assert_module_is_named,
    functions_of,
)
from image import COMPRESSED_MODULES, KERNEL, MODULE_FOLDER
from support import BUILD, Shell

CRYPTO = f"{MODULE_FOLDER}/kernel/crypto"


def assert_module_is_annotated(guest, module, *flags):
    """Each sample is on an instruction of the function that the report names."""
    counts = assert_module_is_named(guest, module)
    where = f"--where=image=[{module}]"
    listing = guest.run("opannotate", "--assembly", "--format=json", where, *flags).stdout
    found = {}
    for function in json.loads(listing)["functions"]:
        code = function["instructions"]
        # kallsyms has no sizes, so the padding behind a function is listed with it.
        padding = sum(each["size"] for each in code) - functions_of(module)[function["symbol"]][1]
        assert 0 <= padding < 16
        found[function["symbol"]] = sum(a["samples"] for each in code for a in each.get("self", []))
    assert found == counts


def test_a_module_is_an_image_that_can_be_annotated(root):
    root.job("modprobe -a algif_hash sha3_generic")
    root.record_system(f"{HASH_WITH_SHA3} 300")
    assert_module_is_annotated(root, "sha3_generic")
    # A module's calls have no targets until its relocations are applied.
    text = root.run("opannotate", "--assembly", "-i", "crypto_sha3_update").stdout
    assert re.search(r"call .*<memcpy>", text)
    root.job(f"mkdir moved; cp {CRYPTO}/sha3_generic.ko moved; mount -t tmpfs hide /lib/modules")
    try:
        assert_module_is_annotated(root, "sha3_generic", "--image-path=moved")
    finally:
        root.job("umount /lib/modules")


def test_compressed_modules(root):
    root.job("modprobe -a algif_hash sha512_generic wp512; insmod /lib/blake2b_generic.ko")
    algorithms = "sha512-generic blake2b-256-generic wp512-generic"
    root.record("sh", "-ec", f"for each in {algorithms}; do hasher $each 400; done")
    for module in COMPRESSED_MODULES:
        assert_module_is_annotated(root, module)


def test_another_machine_annotates_the_kernel_from_its_boot_image(root):
    root.record(*BUSY_KERNEL.split())
    host = Shell(root.folder, BUILD / "bin")
    assert_kernel_has_instructions(host, "--root", KERNEL)


def test_modules_that_come_and_go_during_the_recording(root):
    modules = ["md4", "rmd160"]
    with root.recording():
        for name in modules:
            root.job(f"modprobe -a algif_hash {name}; ln -s /usr/bin/hasher {name}")
            root.run_until_recorded(f"./{name} {name}-generic {FOREVER}", f"image=[{name}]")
            root.job(f"rmmod {name}")
    for name in modules:
        assert_module_is_named(root, name)
        assert set(root.counts("comm", f"--where=image=[{name}]", "--where=comm!=*mod*")) == {name}


def test_a_module_is_never_taken_for_the_one_that_had_its_address(root):
    """These may be gone before the recorder can look, so a sample may be left without a name."""
    modules = ["md4", "rmd160", "wp512"]
    root.job(
        f"modprobe -a algif_hash md4; for m in {' '.join(modules)}; do cp /usr/bin/hasher $m; done"
    )
    turns = [f"modprobe {name}; ./{name} {name}-generic 50; rmmod {name}" for name in modules]
    root.record_system("; ".join(turns * 2))
    counts = root.counts("comm,image,symbol", "--where=mode=kernel")
    assert {comm for comm, _, _ in counts} >= set(modules)
    for comm, image, symbol in counts:
        if comm in modules and image.strip("[]") in modules:
            assert image == f"[{comm}]"
            assert symbol.startswith("[") or symbol in functions_of(comm)


def test_bpf_programs_loaded_before_and_during_the_recording(root):
    root.job(f"""
        filter early {FOREVER} >loaded &
        until [ -s loaded ] || ! kill -0 $!; do usleep 10000; done
    """)
    root.record_system("filter late 300; filter later 300")
    counts = root.counts("symbol,pid", "--where=image=[bpf]")
    names = [re.fullmatch(r"bpf_prog_[0-9a-f]{16}_(\w+)", symbol)[1] for symbol, _ in counts]
    assert sorted(names) == ["early", "late", "later"]
    assert len({pid for _, pid in counts}) == 3
    assert min(counts.values()) >= 50
