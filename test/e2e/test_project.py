"""Rules about the source tree itself."""

import re
import subprocess
from collections import Counter

import pytest
from support import ROOT, need

ENGINE = ROOT / "include/opcore"
MAY_INCLUDE = {
    "base": set(),
    "model": {"base"},
    "object": {"base"},
    "symbols": {"base", "model", "object"},
    "unwind": {"base", "model", "object"},
    "runtimes": {"base", "model", "object", "symbols", "unwind"},
    "perf": {"base", "model"},
    "sources": {"base", "model", "perf"},
    "record": {"base", "model", "object", "symbols", "unwind", "runtimes", "perf", "sources"},
    "import": {"base", "model", "object", "symbols", "unwind", "perf", "sources"},
    "analysis": {"base", "model"},
    "reports": {"base", "model", "object", "symbols", "analysis"},
    "formats": {"base", "model", "object", "symbols", "sources", "analysis", "reports"},
    "oprofile": {"base", "model", "object", "symbols", "sources", "record"}
    | {"import", "analysis", "reports", "formats"},
}
READING_TOOLS = [
    "opreport",
    "opview",
    "opannotate",
    "opexport",
    "opdiff",
    "opgprof",
    "opimport",
    "oparchive",
]
SHORT_EXAMPLES = ["tree_per_process", "gate_on_diff", "annotate_function", "export_own_source"]


def code_of(path):
    return re.sub(r'"(\\.|[^"\\])*"|//.*', "", path.read_text())


def test_folders_include_only_the_layers_below_them():
    assert {path.name for path in ENGINE.iterdir() if path.is_dir()} == set(MAY_INCLUDE)
    for folder, allowed in MAY_INCLUDE.items():
        for header in (ENGINE / folder).rglob("*.hpp"):
            text = header.read_text()
            assert '#include "' not in text, header
            assert set(re.findall(r"#include <opcore/([\w.]+)", text)) <= allowed | {folder}, header


def test_no_folder_has_more_than_20_headers():
    sizes = Counter(header.parent for header in ENGINE.rglob("*.hpp"))
    assert max(sizes.values()) <= 20, sizes.most_common(1)


def test_the_tools_that_read_profiles_use_only_the_public_library():
    sources = [path for tool in READING_TOOLS for path in ROOT.glob(f"tools/{tool}[._]*")]
    assert len(sources) > len(READING_TOOLS)
    for path in [*sources, ROOT / "tools/input_flags.hpp", *ROOT.glob("examples/*.cpp")]:
        assert not re.search(r"\b(detail|contents_of|sink_of|naming_of|id_of)\b", code_of(path)), (
            path
        )


@pytest.mark.parametrize(
    ("path", "most"),
    [(f"tools/{name}.cpp", 70) for name in READING_TOOLS]
    + [(f"examples/{name}.cpp", 30) for name in SHORT_EXAMPLES],
)
def test_a_composition_is_short(path, most):
    assert len((ROOT / path).read_text().splitlines()) <= most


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
