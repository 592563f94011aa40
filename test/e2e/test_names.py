"""A name is right, or it is absent with a reason."""

import json
import os
import random
import re
import shutil
import socket
import subprocess

import pytest
from support import BUILD, ROOT, WORKLOADS, assert_shares, need, need_root, need_x86_64

FLAT = {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2}
SHORT = [20, 12, 8]
NO_ID = "-Wl,--build-id=none"
with_and_without_build_id = pytest.mark.parametrize("flags", [[], [NO_ID]], ids=["id", "no_id"])


def assert_flat(sh, *flags):
    counts = sh.counts("symbol", *flags)
    assert not [name for name in counts if name.startswith("never_called")]
    assert_shares(counts, FLAT)


def install(program, path):
    shutil.copy(program, path)
    path.chmod(0o777)
    return path


def build_id(program):
    return re.search(
        r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", program], text=True)
    )[1]


@with_and_without_build_id
def test_rebuilt_or_deleted_after_the_recording(anyone, build, flags):
    program = install(build("flat.cpp", *flags), anyone.folder / "flat")
    anyone.record(program, *SHORT)
    assert anyone.counts("file").most_common(1)[0][0].endswith("work.h")
    install(build("flat.cpp", "-DREBUILT", *flags), program)
    assert_flat(anyone)
    assert set(anyone.counts("file", "--where=image=flat")) == {""}
    assert "has changed since" in anyone.run("opreport", "-lg").stderr
    program.unlink()
    assert_flat(anyone)


@with_and_without_build_id
@pytest.mark.parametrize("how", ["mv", "cp"])
def test_replaced_before_the_recording_ends(anyone, build, flags, how):
    install(build("flat.cpp", *flags), anyone.folder / "flat")
    install(build("flat.cpp", "-DREBUILT", *flags), anyone.folder / "new")
    anyone.record("sh", "-c", f"./flat 20 12 8; {how} new flat; ./flat 20 12 8; rm flat")
    assert_flat(anyone)


@with_and_without_build_id
def test_in_a_mount_namespace_with_another_build_at_the_hosts_path(sh, build, flags):
    need_root()
    if sh.run("unshare", "-m", "true", status=None).returncode != 0:
        pytest.skip("cannot make a mount namespace")
    host = install(build("flat.cpp", "-DREBUILT", *flags), sh.folder / "flat")
    script = f"mount --bind {build('flat.cpp', *flags)} {host} && {host} 20 12 8"
    sh.record("unshare", "-m", "sh", "-c", script)
    assert_flat(sh)


@with_and_without_build_id
def test_in_a_chroot(sh, build, flags):
    need_root()
    install(build("flat.cpp", "-static", *flags), sh.folder / "inside")
    sh.record(need("chroot"), sh.folder, "/inside", *SHORT)
    assert_flat(sh)
    assert sh.counts("file", "--root", sh.folder).most_common(1)[0][0].endswith("work.h")


@with_and_without_build_id
def test_deleted_and_then_attached_to(anyone, build, flags):
    program = install(build("flat.cpp", *flags), anyone.folder / "flat")
    target = anyone.start(program, 50, 30, 20)
    program.unlink()
    anyone.record("--pid", target.pid)
    assert_flat(anyone)


@pytest.mark.parametrize(
    "flags",
    [
        ["-no-pie"],
        ["-static-pie"],
        ["-fuse-ld=lld"],
        ["-fuse-ld=mold", "-no-pie"],
        ["-Wl,-z,noseparate-code"],
        ["-Wl,-Ttext=0x234560"],
        ["-Wl,-z,max-page-size=0x200000"],
    ],
    ids=str,
)
def test_any_segment_layout(sh, build, flags):
    sh.record(build("flat.cpp", *flags), *SHORT)
    assert_flat(sh)


def test_symbols_without_size_aliases_and_gaps(sh, build):
    need_x86_64()
    sh.record(build("odd_symbols.c"))
    counts = sh.counts("symbol", "--where=image=odd_symbols")
    assert {name for name, n in counts.items() if n > 5} == {
        "bare_loop",
        "sized_loop",
        "[odd_symbols]",
        "public_name",
    }


def test_two_libraries_at_one_address(sh, build):
    for name in ("one", "two"):
        install(
            build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}"), sh.folder / f"lib{name}.so"
        )
    sh.record(build("edges.c"), "dl")
    counts = sh.counts("image,symbol")
    assert {(os.path.basename(i), s) for i, s in counts if s in ("one", "two")} == {
        ("libone.so", "one"),
        ("libtwo.so", "two"),
    }
    assert min(sh.counts("symbol")[name] for name in ("one", "two")) > 0.3 * counts.total()


def test_the_vdso(sh, build):
    sh.record(build("edges.c"), "vdso")
    assert "clock_gettime" in sh.counts("symbol", "--where=image=[vdso]").most_common(1)[0][0]


def stripped(sh, program):
    """Splits a program into ./flat and ./flat.debug."""
    sh.run("objcopy", "--only-keep-debug", program, "flat.debug")
    sh.run("strip", "-o", "flat", program)


def test_minidebuginfo(sh, build):
    stripped(sh, build("flat.cpp"))
    sh.run("sh", "-c", "strip -g flat.debug && xz flat.debug")
    sh.run("objcopy", "--add-section", ".gnu_debugdata=flat.debug.xz", "flat")
    sh.record("./flat", *SHORT)
    assert_flat(sh)


@pytest.fixture
def recorded_stripped(sh, build):
    """A recording without names, which says what to install. Gives the build id."""
    stripped(sh, build("flat.cpp"))
    sh.record("./flat", *SHORT)
    ranges = [name for name, _ in sh.counts("symbol").most_common(3)]
    assert all(re.fullmatch(r"flat\+0x[0-9a-f]+", name) for name in ranges)
    assert_shares(sh.counts("symbol"), dict(zip(ranges, FLAT.values(), strict=True)))
    warning = sh.run("opreport", "-l").stderr
    assert str(sh.folder / "flat") in warning and build_id(sh.folder / "flat") in warning
    return build_id(sh.folder / "flat")


def test_debug_symbols_installed_later_improve_the_report(sh, recorded_stripped):
    place = sh.folder / "root/usr/lib/debug/.build-id" / recorded_stripped[:2]
    place.mkdir(parents=True)
    (sh.folder / "flat.debug").rename(place / f"{recorded_stripped[2:]}.debug")
    for flags in (["--root=root"], ["--image-path=root"]):
        assert_flat(sh, *flags)
        assert "missing symbols" not in sh.run("opreport", "-l", *flags).stderr


@with_and_without_build_id
def test_a_debug_link_is_followed_only_to_the_right_file(sh, build, flags):
    stripped(sh, build("flat.cpp", *flags))
    sh.run("objcopy", "--add-gnu-debuglink=flat.debug", "flat")
    (sh.folder / "flat.debug").rename(sh.folder / "right")
    sh.run("objcopy", "--only-keep-debug", build("flat.cpp", "-DREBUILT", *flags), "flat.debug")
    sh.record("./flat", *SHORT)
    assert sh.counts("symbol").most_common(1)[0][0].startswith("flat+0x")
    (sh.folder / ".debug").mkdir()
    (sh.folder / "right").rename(sh.folder / ".debug/flat.debug")
    assert_flat(sh)


def test_debuginfod_is_asked_only_on_request(sh, recorded_stripped):
    (sh.folder / "served").mkdir()
    (sh.folder / "flat.debug").rename(sh.folder / "served/flat.debug")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # This debuginfod cannot be told an address, so it gets a network with nothing but loopback.
    if sh.run("unshare", "-rn", "true", status=None).returncode != 0:
        pytest.skip("cannot make a network namespace")
    script = f"""
        {need("ip")} link set lo up
        {need("debuginfod")} -d :memory: -p {port} -F served 2>log &
        trap "kill $!" EXIT
        export DEBUGINFOD_URLS=http://127.0.0.1:{port} DEBUGINFOD_CACHE_PATH=$PWD/probe
        for try in $(seq 100); do
          rm -rf probe
          debuginfod-find debuginfo {recorded_stripped} >/dev/null 2>&1 && break
          sleep 0.1
        done
        export DEBUGINFOD_CACHE_PATH=$PWD/cache
        opreport -l >unasked; test ! -e cache || touch cached_unasked
        opreport -l -g --debuginfod >asked
    """
    sh.run("unshare", "-rn", "sh", "-c", script, env={"DEBUGINFOD_URLS": ""})
    assert not re.search(r"\balpha\b", (sh.folder / "unasked").read_text())
    assert not (sh.folder / "cached_unasked").exists()
    assert re.search(r"flat.cpp:\d+ .*alpha", (sh.folder / "asked").read_text())


def assert_inlines_and_lines(sh):
    sh.record("./deep", 20_000_000)
    assert sh.stacks().most_common(1)[0][0][-4:] == ("leaf", "inl_outer", "inl_inner", "churn")
    assert sh.counts("file").most_common(1)[0][0] == str(WORKLOADS / "work.h")


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_debug_sections(sh, build, method):
    sh.run("objcopy", f"--compress-debug-sections={method}", build("deep.cpp"), "deep")
    assert_inlines_and_lines(sh)


def test_dwz(sh, build):
    install(build("deep.cpp"), sh.folder / "deep")
    install(build("deep.cpp", "-no-pie"), sh.folder / "twin")
    sh.run(need("dwz"), "-m", "common.debug", "deep", "twin")
    assert ".gnu_debugaltlink" in sh.run("readelf", "-SW", "deep").stdout
    assert_inlines_and_lines(sh)


@pytest.mark.parametrize(
    ("source", "flags", "compiler"),
    [
        ("../../examples/custom_engine.cpp", ["-std=c++20", f"-I{ROOT}/include", "-lfmt"], "g++"),
        (
            "../../examples/custom_engine.cpp",
            ["-std=c++20", f"-I{ROOT}/include", "-lfmt"],
            "clang++",
        ),
        ("collections.rs", [], None),
    ],
    ids=["gcc", "clang", "rust"],
)
def test_lines_and_inlines_agree_with_llvm_symbolizer(sh, build, source, flags, compiler):
    program = build(source, *flags, compiler=compiler)
    code = []
    for line in sh.run("nm", "-S", "--defined-only", program).stdout.splitlines():
        if found := re.match(r"(\w+) (\w+) [tTwW] ", line):
            code += range(int(found[1], 16), int(found[1], 16) + int(found[2], 16))
    addresses = "".join(f"{at:#x}\n" for at in random.Random(1).sample(code, 10_000))
    theirs = sh.run(
        need("llvm-symbolizer"),
        "--no-demangle",
        "--output-style=JSON",
        "-e",
        program,
        input=addresses,
    )
    ours = sh.run(BUILD / "bin/source_lines", program, input=addresses)
    different, inlined = [], 0
    for their_line, our_line in zip(
        theirs.stdout.splitlines(), ours.stdout.splitlines(), strict=True
    ):
        expected = [
            (s["FunctionName"], s["FileName"], str(s["Line"]))
            for s in json.loads(their_line)["Symbol"]
        ]
        # The outermost function's name comes from the symbol table, not from here.
        expected[-1] = ("", *expected[-1][1:])
        # Where there is no DWARF, llvm-symbolizer gives the name of the object file.
        if len(expected) == 1 and expected[0][2] == "0" and "/" not in expected[0][1]:
            expected = [("", "", "0")]
        fields = our_line.split("\t")[:-1] or ["", "", "0"]
        found = list(zip(fields[0::3], fields[1::3], fields[2::3], strict=True))
        # It gives neither places, nor more than the bare name where there is no linkage name.
        for level, ((name, *place), (bare, *_)) in enumerate(zip(found, expected, strict=False)):
            if bare and re.search(rf"(^|::){re.escape(bare)}($|\(| at )", name):
                found[level] = (bare, *place)
        inlined += len(found) > 1
        if found != expected:
            different.append((found, expected))
    print(f"{len(different)} of 10000 differ; {inlined} are in inlined code")
    assert inlined > 1000
    assert len(different) <= 10, different[:3]


def test_two_builds_with_one_build_id_keep_their_own_names(sh, build):
    install(build("flat.cpp"), sh.folder / "flat")
    sh.run("objcopy", "--redefine-sym=_Z5alpham=renamed", "flat", "new")
    # Nothing tells the two apart unless the recorder has seen the first before it is replaced.
    seen = "until opreport -l 2>&1 | grep -q alpha; do ./flat 20 0 0; done"
    sh.record("sh", "-c", f"{seen}; mv new flat; ./flat 20 0 0")
    assert min(sh.counts("symbol")[name] for name in ("alpha", "renamed")) > 20


def test_a_unit_that_does_not_state_its_addresses_has_lines(sh, build):
    sh.record(build("flat.cpp", "-gdwarf-2", "-gstrict-dwarf", "-ffunction-sections"), 10, 6, 4)
    assert {name.split("/")[-1] for name in sh.counts("file", "--where=symbol=alpha")} <= {
        "work.h",
        "flat.cpp",
    }
