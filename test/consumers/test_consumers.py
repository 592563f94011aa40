"""Builds that are too slow for every landing. scripts/test-full runs them."""

import os
import subprocess
import sys

import pytest
from support import ROOT, Shell, need


@pytest.fixture
def sh(tmp_path):
    return Shell(tmp_path, tmp_path / "build/bin")


def build(sh, source, *flags, targets=()):
    sh.run("cmake", "-S", source, "-B", "build", "-GNinja", *flags)
    subprocess.run(["ninja", "-C", sh.folder / "build", *targets], check=True)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_project_fetches_the_last_commit_and_builds_nothing_of_ours(sh, compiler):
    commit = sh.run(need("git"), "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    (sh.folder / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.21)
        project(mine CXX)
        include(FetchContent)
        FetchContent_Declare(opcore GIT_REPOSITORY file://{ROOT} GIT_TAG {commit})
        FetchContent_MakeAvailable(opcore)
        add_executable(report {ROOT}/examples/custom_report.cpp)
        target_link_libraries(report opcore::opcore)
        add_executable(region {ROOT}/examples/profile_a_region.cpp)
        target_link_libraries(region opcore::opcore)"""
    )
    build(sh, ".", f"-DCMAKE_CXX_COMPILER={need(compiler)}")
    assert len(list(sh.folder.rglob("*.cpp.o"))) == 2
    assert "count_words" in sh.run("build/report", ROOT / "examples/word_count.opcore").stdout
    assert "solve()" in sh.run("build/region").stdout.splitlines()[0]


@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_everything_builds_without_a_warning_with_clang_and_passes_its_tests(sh, age):
    """gcc's ends of the range are those of scripts/test-full distributions."""
    flags = [f"-DCMAKE_CXX_COMPILER={need('clang++-14' if age == 'oldest' else 'clang++-19')}"]
    if age == "newest":
        prefix = os.environ.get("OPCORE_NEWEST_LIBRARIES", "")
        if not os.path.exists(f"{prefix}/lib/libcapstone.so.5"):
            pytest.skip("OPCORE_NEWEST_LIBRARIES names no prefix with fmt, Catch2 and Capstone")
        flags += [
            f"-Dfmt_DIR={prefix}/lib/cmake/fmt",
            f"-DCatch2_DIR={prefix}/lib/cmake/Catch2",
            f"-DOPCORE_CAPSTONE_INCLUDE={prefix}/include/capstone",
            f"-DOPCORE_CAPSTONE={prefix}/lib/libcapstone.so",
            f"-DCMAKE_EXE_LINKER_FLAGS=-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
        ]
    settings = ["-DCMAKE_BUILD_TYPE=None", "-DOPCORE_BUILD_TESTS=ON", "-DOPCORE_WERROR=ON"]
    build(sh, ROOT, *settings, *flags)
    sh.run("ctest", "--test-dir", "build", "--output-on-failure")
    loaded = sh.run("opannotate", "-a", "--input", record(sh), env={"LD_DEBUG": "files"}).stderr
    assert age == "oldest" or ("libcapstone.so.5" in loaded and "libfmt.so.12" in loaded)
    tests = [ROOT / f"test/e2e/test_{name}.py" for name in ("disassembly", "annotate", "golden")]
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests],
        env=os.environ | {"OPCORE_BUILD_DIR": str(sh.folder / "build")},
        check=True,
    )


def record(sh):
    sh.record("-o", "recording", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    return "recording"
