"""opcore as it is installed and packaged, away from its checkout."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import open_folder
from support import BUILD, IS_SANITIZED, ROOT, Shell, assert_shares, need

TOOLS = "operf opreport opview opannotate opexport opdiff opcontrol opimport oparchive"
TOOLS += " opgprof ocount ophelp"
pytestmark = pytest.mark.skipif(
    IS_SANITIZED, reason="a build with sanitizers is not for installing"
)


@pytest.fixture(scope="module")
def unpacked():
    """A shell with the packages, whose content is in usr/ and first on the PATH."""
    need("dpkg-shlibdeps")
    with open_folder() as folder:
        sh = Shell(folder, folder / "usr/bin")
        sh.run(need("cpack"), "-G", "DEB", "--config", BUILD / "CPackConfig.cmake")
        for package in folder.glob("*.deb"):
            sh.run("dpkg-deb", "-x", package, ".")
        yield sh


def test_the_packaged_tools_profile_a_program(unpacked, build):
    unpacked.record(build("flat.cpp"), 25, 15, 10)
    assert_shares(unpacked.counts("symbol"), {"alpha": 0.5, "beta": 0.3, "gamma_": 0.2})
    assert "imul" in unpacked.run("opannotate", "-a").stdout or os.uname().machine != "x86_64"
    assert list(unpacked.folder.glob("usr/lib/**/oprofile/libopagent.so.1"))
    assert (unpacked.folder / "usr/lib/systemd/system/opcore.service").exists()


def test_the_packages_name_what_they_need(unpacked):
    def needs(pattern):
        listed = unpacked.run("dpkg-deb", "-f", *unpacked.folder.glob(pattern), "Depends").stdout
        return {each.split()[0] for each in listed.split(",")}

    stems = {re.sub(r"\d.*", "", each) for each in needs("opcore_*.deb")}
    assert {"libdw", "libdeflate", "libcapstone", "libstdc++"} <= stems
    assert not any(each.endswith("-dev") for each in needs("opcore_*.deb"))
    assert {"opcore", "libdw-dev", "librange-v3-dev", "zlib1g-dev"} <= needs("libopcore-dev_*.deb")


@pytest.mark.parametrize("tool", ["opcore", *TOOLS.split()])
def test_each_man_page_has_the_tools_flags(unpacked, tool):
    path = unpacked.folder / f"usr/share/man/man1/{tool}.1"
    page = unpacked.run(need("man"), "--warnings", "-l", path, env={"MANWIDTH": "300"})
    flags = set(re.findall(r"--[a-z-]+", unpacked.run(tool, "--help").stdout))
    assert page.stderr == "" and flags and flags == set(re.findall(r"--[a-z-]+", page.stdout))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("opreport --gr", "--group-by"),
        ("opcore rep", "report"),
        ("opcore record --rot", "--rotate"),
    ],
)
def test_completion(unpacked, typed, offered):
    words = typed.split()
    script = f"""source usr/share/bash-completion/completions/{words[0]}; COMP_WORDS=({typed})
        COMP_CWORD={len(words) - 1}; _opcore {words[0]} {words[-1]}; echo "${{COMPREPLY[*]}}" """
    assert unpacked.run("bash", "-c", script).stdout == offered + "\n"
    # zsh completes only on a terminal.
    script = f"""zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath+=($PWD/usr/share/zsh/site-functions); autoload compinit; compinit -uD'
        zpty -w shell $'{typed}\\t\\C-aprint -r -- done:$((6*7)) '
        zpty -r shell seen '*done:42*\n'; print -r -- $seen"""
    assert (
        f"done:42 {typed.removesuffix(words[-1])}{offered}"
        in unpacked.run(need("zsh"), "-fc", script).stdout
    )


@pytest.fixture(scope="module")
def moved():
    """A shell with an installation that was moved to prefix/."""
    with open_folder() as folder:
        sh = Shell(folder, folder / "prefix/bin")
        sh.run(need("cmake"), "--install", BUILD, "--prefix", folder / "first")
        (folder / "first").rename(folder / "prefix")
        yield sh


def configure(sh, source, *more, **options):
    launcher = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    return sh.run(
        "cmake",
        "-S",
        source,
        "-B",
        f"{source}/build",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={sh.folder}/prefix",
        *launcher,
        *more,
        **options,
    )


def test_the_examples_build_against_a_moved_installation(moved):
    source = "prefix/share/doc/opcore/examples"
    configure(moved, source)
    assert str(ROOT) not in (moved.folder / source / "build/build.ninja").read_text()
    moved.run(
        "cmake",
        "--build",
        f"{source}/build",
        "-t",
        "custom_report",
        env={"CCACHE_BASEDIR": str(moved.folder)},
    )
    report = moved.run(f"{source}/build/custom_report", f"{source}/word_count.opcore").stdout
    assert "count_words" in report.splitlines()[0]


def test_core_needs_none_of_the_systems_libraries(moved):
    (moved.folder / "small").mkdir()
    (moved.folder / "small/CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.21)
        project(small CXX)
        find_package(opcore 0.1 REQUIRED ${{PARTS}})
        add_executable(small {ROOT}/examples/custom_engine.cpp)
        target_link_libraries(small opcore::core)"""
    )
    hidden = {"env": {"PKG_CONFIG_LIBDIR": "/nonexistent"}}
    assert "needs libelf, libdw" in configure(moved, "small", status=1, **hidden).stderr
    configure(moved, "small", "-DPARTS=core", **hidden)
    moved.run("cmake", "--build", "small/build")
    assert "move_pieces" in moved.run("small/build/small").stdout
    used = subprocess.check_output(
        ["ninja", "-C", moved.folder / "small/build", "-t", "deps"], text=True
    )
    assert "range/v3" in used and not re.search("elfutils|gelf|capstone|zstd|zlib", used)
