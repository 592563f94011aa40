"""Packs a guest's files: busybox, the tools, the workloads, their libraries and some modules."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support import BUILD, WORKLOADS

HERE = Path(__file__).resolve().parent
KERNEL = Path(os.environ["OPCORE_GUEST_KERNEL"])
SYSROOT = Path(os.environ["OPCORE_GUEST_SYSROOT"])
(VMLINUZ,) = KERNEL.glob("boot/vmlinuz-*")
RELEASE = VMLINUZ.name.removeprefix("vmlinuz-")
MACHINE = "aarch64" if RELEASE.endswith("arm64") else "x86_64"
TRIPLET = f"{MACHINE}-linux-gnu"

MODULE_FOLDER = f"/lib/modules/{RELEASE}"
VMLINUX = f"/usr/lib/debug/boot/vmlinux-{RELEASE}"
MODULES = ["virtio_pci", "virtio_console", "algif_hash", "sha3_generic", "md4", "rmd160"]
COMPRESSED_MODULES = {"sha512_generic": "xz", "blake2b_generic": "zstd", "wp512": "gzip"}

NO_FRAMES = ["-fomit-frame-pointer"]
NO_RULES = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
PROGRAMS = {
    "x86_64": {
        # Both have their code at the same addresses, so only the right mappings tell them apart.
        "alpha": ["worker.c", "-DWORK=alpha_work", "-no-pie"],
        "beta": ["worker.c", "-DWORK=beta_work", "-no-pie"],
        "hasher": ["hasher.c"],
        "filter": ["filter.c"],
        "wakers": [WORKLOADS / "wakers.c", "-pthread"],
    },
    "aarch64": {
        "calltree": ["calltree.c", "-fno-omit-frame-pointer"],
        "calltree_no_fp": ["calltree.c", *NO_FRAMES],
        "calltree_no_cfi": ["calltree.c", "-fno-omit-frame-pointer", *NO_RULES],
        "calltree_signed": ["calltree.c", "-mbranch-protection=pac-ret+leaf"],
        "calltree_static": ["calltree.c", "-static"],
        "hasher": ["hasher.c"],
        "leaker": ["leaker.c", "-foptimize-sibling-calls"],
        "edges": [WORKLOADS / "edges.c", "-fno-builtin"],
    },
}[MACHINE]


def output(*command, **more):
    return subprocess.check_output(command, text=True, **more)


def module_file(name):
    return next(KERNEL.glob(f"lib/modules/*/kernel/**/{name}.ko"))


def place(root, path):
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def add_libraries(root, program):
    described = output("readelf", "-dlW", program, env=os.environ | {"LC_ALL": "C"})
    for loader in re.findall(r"program interpreter: /(.+)]", described):
        shutil.copy(SYSROOT / loader, place(root, loader))
    for name in re.findall(r"\(NEEDED\).*\[(.+)]", described):
        add_library(root, name)


def add_library(root, pattern):
    for folder in (f"lib/{TRIPLET}", f"usr/lib/{TRIPLET}"):
        for found in (SYSROOT / folder).glob(pattern):
            if not (target := place(root, f"lib/{TRIPLET}/{found.name}")).exists():
                add_libraries(root, shutil.copy(found, target))


def add_module(root, name):
    file = module_file(name)
    copy = shutil.copy(file, place(root, file.relative_to(KERNEL)))
    for debug in KERNEL.glob(f"usr/lib/debug/{file.relative_to(KERNEL)}"):
        shutil.copy(debug, place(root, debug.relative_to(KERNEL)))
    for needed in re.search(rb"depends=([\w,-]*)\0", file.read_bytes())[1].decode().split(","):
        if needed:
            add_module(root, needed)
    return copy


def add_programs(root):
    folder = place(root, "usr/bin/opcore").parent
    shutil.copy(BUILD / "bin/opcore", folder)
    shutil.copy(BUILD / "bin/libopheap.so", folder)
    for tool in (BUILD / "bin").iterdir():
        if tool.is_symlink():
            (folder / tool.name).symlink_to("opcore")
    compiler = [f"{TRIPLET}-gcc", "-O2", "-g", "-fno-optimize-sibling-calls"]
    for name, (source, *flags) in PROGRAMS.items():
        output(*compiler, HERE / "workloads" / source, *flags, "-o", folder / name)
    for name in ["opcore", *PROGRAMS]:
        add_libraries(root, folder / name)
    add_library(root, "libcapstone.so.*")  # Loaded on first use.


def add_python(root):
    """With as much of its library as it needs to start."""
    python = Path("/usr/bin/python3").resolve()
    add_libraries(root, shutil.copy(python, place(root, "usr/bin/python3")))
    for name in ("os", "encodings/__init__", "encodings/aliases", "encodings/utf_8"):
        module = f"/usr/lib/{python.name}/{name}.py"
        shutil.copy(module, place(root, module))


def pack(folder):
    """Makes an initial RAM disk in `folder`, and gives its path."""
    root = folder / "root"
    for name in ("proc", "sys", "dev", "run", "tmp"):
        (root / name).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    shutil.copy(HERE / "init", root)
    shutil.copy(KERNEL / "bin/busybox", place(root, "bin/busybox"))
    place(root, "etc/passwd").write_text("root::0:0::/root:/bin/sh\nuser::1000:1000::/:/bin/sh\n")
    place(root, "etc/group").write_text("root::0:\nuser::1000:\n")
    add_programs(root)
    if MACHINE == "x86_64":
        add_python(root)
    for name in MODULES:
        add_module(root, name)
    for name, packer in COMPRESSED_MODULES.items():
        plain = Path(add_module(root, name))
        if packer == "zstd":  # busybox cannot load that, and nothing looks for a module here.
            shutil.copy(plain, root / "lib")
        output(packer, "-q", plain)
        plain.unlink(missing_ok=True)
    for vmlinux in KERNEL.glob(VMLINUX.lstrip("/")):
        shutil.copy(vmlinux, place(root, VMLINUX))
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    initrd = folder / "initrd"
    output("cpio", "--quiet", "-o", "-Hnewc", "-R0:0", "-O", initrd, input=names, cwd=root)
    shutil.rmtree(root)
    return initrd
