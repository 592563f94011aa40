"""Rules about the source tree itself."""

import re
import subprocess

from support import ROOT, need

ENGINE = ROOT / "include/opcore"
MAY_INCLUDE = {
    "base": set(),
    "model": {"base"},
    "object": {"base"},
    "symbols": {"base", "model", "object"},
    "unwind": {"base", "model", "object"},
    "perf": {"base", "model"},
    "sources": {"base", "model", "perf"},
    "record": {"base", "model", "object", "symbols", "unwind", "perf", "sources"},
    "analysis": {"base", "model"},
    "output": {"base", "model", "analysis"},
}


def test_folders_include_only_the_layers_below_them():
    assert {path.name for path in ENGINE.iterdir() if path.is_dir()} == set(MAY_INCLUDE)
    for folder, allowed in MAY_INCLUDE.items():
        for header in (ENGINE / folder).rglob("*.hpp"):
            text = header.read_text()
            assert '#include "' not in text, header
            assert set(re.findall(r"#include <opcore/([\w.]+)", text)) <= allowed | {folder}, header


def test_the_engine_has_no_compiled_part():
    assert {path.suffix for path in ENGINE.rglob("*") if path.is_file()} == {".hpp"}


def test_misuse_does_not_compile_and_the_error_says_why():
    source = ROOT / "test/compile/misuse.cpp"
    command = [need("g++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", source]
    subprocess.run(command, check=True)
    errors = subprocess.run([*command, "-DMISUSE"], capture_output=True, text=True).stderr
    expected = re.findall(r"// error: (.+)", source.read_text())
    assert len(expected) == 4
    for text in expected:
        assert text in errors
