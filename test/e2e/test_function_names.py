"""Functions that share a name are kept apart, and code that has several names answers to all."""

import re
import shutil
from collections import Counter

import pytest
from support import WORKLOADS, assert_share, need

LOCAL = "(anonymous namespace)::"


def line_of(source, text):
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def whole_stacks(sh, *flags):
    stacks = Counter()
    for line in sh.run("opexport", "--format=folded", *flags).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def callers_of(stacks, leaf):
    """Samples by the function that `leaf` is called from."""
    callers = Counter()
    for stack, count in stacks.items():
        for caller, callee in zip(stack, stack[1:], strict=False):
            if re.search(leaf, callee):
                callers[caller] += count
    return callers


def assert_two_to_one(counts, first, second):
    """One name matches each pattern, and the first has twice the samples of the second."""
    [more], [fewer] = (
        [name for name in counts if re.search(each, name)] for each in (first, second)
    )
    assert_share(counts[more], counts[more] + counts[fewer], 2 / 3)


def assert_local_functions(sh, *flags):
    callers = callers_of(whole_stacks(sh, *flags), "^churn")
    for pair in (
        [f"{LOCAL}{owner}::run(unsigned long)" for owner in ("Parser", "Writer")],
        ["scale(unsigned long, char const*)", "scale(unsigned long)"],
    ):
        assert_two_to_one(callers, *(f"^{re.escape(name)}$" for name in pair))
    lines = [line_of("local_inlined.cpp", f"auto {name}") for name in ("load", "save")]
    assert_two_to_one(callers, *(rf"^lambdas\(.* at local_inlined.cpp:{n}\b" for n in lines))


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", []),
        ("g++", ["-flto"]),
        ("g++", ["-gsplit-dwarf"]),
        ("clang++", []),
        ("clang++-19", []),
    ],
    ids=str,
)
def test_inlined_functions_have_qualified_names_and_lambdas_their_place(sh, build, compiler, flags):
    sh.record(build("local_inlined.cpp", *flags, compiler=compiler))
    assert_local_functions(sh)
    chosen = whole_stacks(sh, "--where=stack=Writer::run")
    assert chosen and all(f"{LOCAL}Writer::run(unsigned long)" in stack for stack in chosen)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_namesakes_are_named_by_place_where_there_are_only_line_tables(sh, build, compiler):
    sh.record(build("local_inlined.cpp", "-g0", "-g1", compiler=compiler))
    callers = callers_of(whole_stacks(sh), "^churn")
    for pair in (
        ("2 * n) + 1", "n) + 2"),
        ("2 * n) + *unit", "n) + 3"),
        ("auto load", "auto save"),
    ):
        lines = [line_of("local_inlined.cpp", text) for text in pair]
        assert_two_to_one(callers, *(rf" at local_inlined.cpp:{n}\b" for n in lines))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_static_functions_of_two_units_stay_two(sh, build, compiler):
    second = build("namesakes.c", "-c", "-DSECOND", compiler=compiler)
    sh.record(build("namesakes.c", second, compiler=compiler))
    table = sh.run("opreport", "-l", "--inline").stdout
    more, fewer = map(int, re.findall(r"^(\d+) .* step$", table, re.MULTILINE))
    assert_share(more, more + fewer, 2 / 3)


@pytest.mark.parametrize(
    "flags",
    [[], ["-Cdebuginfo=line-tables-only"], ["-Csplit-debuginfo=packed"]],
    ids=["full", "lines", "package"],
)
def test_inlined_coroutines_of_rust_stay_apart(sh, build, flags):
    known = sh.run(need("rustc"), *flags, "--print=cfg", status=None)
    if known.returncode != 0:
        pytest.skip(f"this rustc has no {flags[0]}")
    if int(sh.run("rustc", "--version").stdout.split(".")[1]) < 66:
        pytest.skip("the workload needs Rust 1.66")
    sh.record(build("async_inlined.rs", "--edition=2021", *flags))
    stacks = whole_stacks(sh)
    decode, encode, handle = (
        rf" at async_inlined.rs:{line_of('async_inlined.rs', f'fn {name}')}$"
        for name in ("decode", "encode", "handle")
    )
    assert_two_to_one(callers_of(stacks, r"\bburn$"), decode, encode)
    [caller] = callers_of(stacks, f"{decode}|{encode}")
    assert re.search(handle, caller)


def package(sh, compiler, packer, *flags):
    """Builds ./program from two units, and leaves their debug entries only in program.dwp."""
    common = [need(compiler), "-O2", "-g", "-gsplit-dwarf", *flags, "-c"]
    sh.run(*common, "-xc++", "-DSECOND", WORKLOADS / "namesakes.c", "-o", "first.o")
    sh.run(*common, WORKLOADS / "local_inlined.cpp", "-o", "second.o")
    sh.run(compiler, "first.o", "second.o", "-o", "program")
    sh.run(need(packer), "first.dwo", "second.dwo", "-o", "program.dwp")
    for each in sh.folder.glob("*.dwo"):
        each.unlink()


@pytest.mark.parametrize("layout", [[], ["-ffunction-sections"]], ids=["text", "sections"])
@pytest.mark.parametrize(
    ("compiler", "version", "packer"),
    [("g++", 4, "dwp"), ("clang++", 4, "llvm-dwp"), ("clang++", 5, "llvm-dwp")],
)
def test_a_dwarf_package_gives_inlined_frames(sh, compiler, version, packer, layout):
    package(sh, compiler, packer, f"-gdwarf-{version}", *layout)
    sh.record("./program")
    assert_local_functions(sh)


def test_a_package_is_archived_and_a_missing_or_stale_one_is_reported(sh):
    package(sh, "g++", "dwp", "-gdwarf-4", "-O1")
    (sh.folder / "program.dwp").rename(sh.folder / "stale")
    package(sh, "g++", "dwp", "-gdwarf-4", "-Dchurn=churn_again")
    sh.record("./program")
    assert ".dwp" not in sh.run("opreport", "--tree").stderr
    sh.run("oparchive", "-o", "archive")
    (sh.folder / "symbols").mkdir()
    (sh.folder / "program.dwp").rename(sh.folder / "symbols/program.dwp")
    for _ in ("missing", "stale"):
        report = sh.run("opreport", "--tree")
        assert "no matching .dwp" in report.stderr and "Parser" not in report.stdout
        shutil.copy(sh.folder / "stale", sh.folder / "program.dwp")
    assert_local_functions(sh, "--image-path=symbols")
    assert_local_functions(sh, "archive:archive")


def samples(sh, *flags):
    return sh.counts("image", *flags).total()


@pytest.mark.parametrize(
    "flags",
    [
        *(
            ["-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"]
            for linker in ("lld", "gold", "mold")
        ),
        ["-DLINKAGE=static"],
    ],
    ids=["lld", "gold", "mold", "gcc"],
)
def test_folded_functions_show_all_names_and_answer_to_each(sh, build, flags):
    for linker in (each.removeprefix("-fuse-ld=") for each in flags if "-fuse-ld=" in each):
        need(f"ld.{linker}")
    shutil.copy(build("folded_code.c", *flags), sh.folder / "folded")
    if "debug_dump" not in sh.run("nm", "folded").stdout:
        pytest.skip("this linker keeps only one symbol of the functions that it folds")
    sh.record("./folded")
    (sh.folder / "folded").unlink()
    name, count = sh.counts("symbol", "--where=image=folded").most_common(1)[0]
    assert name == "[folded: debug_dump | parse_request]"
    for each in ("debug_dump", "parse_request"):
        assert samples(sh, "-i", each) == samples(sh, f"--where=symbol={each}") == count
        assert samples(sh, "-e", each) == samples(sh) - count
        assert samples(sh, f"--where=stack={each}") >= count


def test_folded_cpp_functions_keep_their_names_in_pprof(sh, build):
    program = build("folded_code.c", "-DLINKAGE=static", compiler="g++")
    shutil.copy(program, sh.folder / "folded")
    sh.record("./folded")
    sh.run("opexport", "--format=pprof", "-o", "profile")
    (sh.folder / "folded").unlink()
    name = sh.counts("symbol", "--input=profile", "--where=image=folded").most_common(1)[0][0]
    assert name == "[folded: debug_dump(unsigned long) | parse_request(unsigned long)]"


def test_an_alias_is_found_but_not_shown(sh, build):
    sh.record(build("odd_symbols.c"))
    assert set(sh.counts("symbol", "-i", "_internal_name")) == {"public_name"}


def test_memmove_is_found_whichever_variant_runs(sh, build):
    sh.record(build("moves_memory.c"))
    name, count = sh.counts("symbol", "--where=image=libc.so*").most_common(1)[0]
    if name.startswith("libc.so"):
        pytest.skip("the C library's debug symbols are not installed")
    assert "folded" not in name
    for pattern in ("*memmove*", "memmove"):
        assert sh.counts("symbol", "-i", pattern)[name] == count


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_new_and_long_cpp_names_are_demangled(sh, build, compiler):
    sh.record(build("new_manglings.cpp", "-std=c++20", compiler=compiler))
    names = [row["symbol"] for row in sh.rows("symbol", "--where=image=new_manglings")]
    assert not [name for name in names if name.startswith("_Z")]
    for part in (
        "app::sfinae<unsigned long, 0>(unsigned long)",
        "app::sized<3>(unsigned long)",
        "app::constrained<unsigned long>(",
        "app::required<unsigned long>(",
        "app::StageWithAnOrdinaryName<119>",
    ):
        assert [name for name in names if part in name], names


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("basket.d", {"shop.cart.Basket!(long).Basket.total(int)"}),
        ("cart.ml", {"Cart.sum_items", "Cart.+!"}),
    ],
)
def test_d_and_ocaml_names_are_demangled(sh, build, source, names):
    sh.record(build(source))
    assert names <= {row["symbol"].split(" [clone")[0] for row in sh.rows("symbol")}
