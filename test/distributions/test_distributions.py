"""The README's commands in fresh Debian roots, and the archive in a root that has nothing.

scripts/test-full runs this, as root. The roots are made from the last commit, and stay in
build/distributions for a look after a failure.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, IS_ROOT, REFERENCE, ROOT, need

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="needs root")
TOP = BUILD / "distributions"
CLONE = "home/user/opcore"
# Unlike chroot, pivot_root leaves a program free to make namespaces, as Chromium does. Nothing
# stays mounted or running once the command has ended.
ENTER = """
mount --bind "$0" "$0"; cd "$0"
mount --rbind /dev dev; mount --rbind /sys sys; mount -t proc proc proc
if [ -d "$1" ]; then mount --bind -o ro "$1" home/user/shared/reference; fi
pivot_root . mnt; umount -l /mnt; cd /; shift
exec "$@"
"""


def inside(root, script, user="user"):
    """Runs a shell script in a root, and gives what it printed."""
    enter = ["unshare", "--mount", "--pid", "--fork", "sh", "-ec", ENTER, root, REFERENCE]
    # The shell stays, as process 1, to wait for orphans.
    login = ["sh", "-c", '"$@"; exit', "-", "/usr/sbin/runuser", "-l", user, "-c", script]
    done = subprocess.run(
        [*enter, *login], stdin=subprocess.DEVNULL, text=True, capture_output=True
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0, script
    return done.stdout


def new_root(name, release, *packages):
    root = TOP / name
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    include = [f"--include={','.join(packages)}"] if packages else []
    subprocess.run([need("debootstrap"), "--variant=minbase", *include, release, root], check=True)
    for each in ("etc/hosts", "etc/resolv.conf"):
        shutil.copy(f"/{each}", root / each)
    (root / "home/user/shared/reference").mkdir(parents=True)
    inside(root, "useradd user -s /bin/bash && chown user: /home/user /home/user/shared", "root")
    return root


def machine_with_a_clone(release):
    root = new_root(release, release, "sudo", "ca-certificates")
    (root / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
    # Whoever this machine trusts, such as a proxy, the new one must trust too.
    bundle = "etc/ssl/certs/ca-certificates.crt"
    shutil.copy(f"/{bundle}", root / "usr/local/share/ca-certificates/host.crt")
    subprocess.run([need("git"), "clone", "-q", ROOT, root / CLONE], check=True)
    inside(root, f"update-ca-certificates && chown -R user: /{CLONE}", "root")
    return root


@pytest.fixture(scope="module")
def debian_12():
    return machine_with_a_clone("bookworm")


@pytest.fixture(scope="module")
def debian_13():
    return machine_with_a_clone("trixie")


@pytest.mark.parametrize("release", ["debian_13", "debian_12"])
def test_the_readmes_two_commands(request, release):
    root = request.getfixturevalue(release)
    # Warnings are errors, and the second command need not compile the tools again.
    shown = inside(root, "cd opcore && OPCORE_WERROR=1 scripts/demo")
    assert re.search(r"^\d+ .* count_words", shown, re.M) and "BUNDLED" not in shown
    trust = "NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt"
    summary = inside(root, f"cd opcore && {trust} OPCORE_WERROR=1 scripts/test").splitlines()[-1]
    passed, skipped = (int(re.search(rf"(\d+) {word}", summary)[1]) for word in ("passed", "skip"))
    assert passed > 2 * skipped


def test_the_archive_from_debian_12_works_in_a_bare_debian_13(debian_12):
    inside(debian_12, "cd opcore && scripts/demo && cd build && cpack -G TGZ")
    server = new_root("server", "trixie")
    (archive,) = (debian_12 / CLONE / "build").glob("opcore-*.tar.gz")
    for each in (archive, debian_12 / CLONE / "build/word_count"):
        shutil.copy(each, server / "home/user")
    sources = server / CLONE / "examples"
    shutil.copytree(debian_12 / CLONE / "examples", sources)
    inside(server, "tar xf opcore-*.tar.gz && mv opcore-*/ 'moved here'")
    unpacked = server / "home/user/moved here"
    licences = os.listdir(unpacked / "share/doc/opcore/licences")
    assert all(any(name in each for each in licences) for name in ("libdw", "capstone", "boost"))

    def tool(command):
        return inside(server, f"'./moved here/bin/'{command}")

    tool("operf ./word_count")
    assert "count_words" in tool("opreport --tree")
    assert re.search(r"counts\[word\].* inlined here: +\d+", tool("opannotate --source"))
    assert re.search(r"^ *\d+ +[\d.]+ :.*\b(mov|cmp|ldr)", tool("opannotate --assembly"), re.M)
    assert not list(Path(server, "usr/lib").rglob("libcapstone*"))
