"""Runs clang-tidy on all cores, skipping files that have passed with the same inputs before.

usage: tidy.py BUILD_DIR FILE...
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opcore/tidy"
# Small files that are built apart, but whose check takes long because of what they all include.
TOGETHER = (
    ("compile/*_unit*.cpp", "programs/*.cpp", "bench/*.cpp", "fuzz/*.cpp"),
    ("examples/*.cpp", "compile/public_interface.cpp", "test/source_lines.cpp"),
    ("disasm/*_disassembly*.cpp", "disasm/*_disassembler.cpp"),
    ("compiled/*.cpp",),
)


def compile_flags(build: Path) -> dict[Path, list[str]]:
    """Each built file's flags, without the compiler, its output, and gcc's own warnings."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = [w for w in words[1 : words.index("-o")] if w[:2] != "-W"]
    return flags


def fingerprint(source: Path, flags: list[str]) -> str:
    """Covers the file and all that it includes, comments too, the flags and the checks."""
    digest = hashlib.sha256()
    version = subprocess.check_output(["clang-tidy", "--version"])
    digest.update(version + " ".join(flags).replace(str(ROOT), "").encode())
    rule = subprocess.check_output(["clang", *flags, "-M", str(source)], text=True)
    settings = [folder / ".clang-tidy" for folder in (ROOT, *source.parents)]
    for path in [*map(Path, shlex.split(rule.replace("\\\n", " "))[1:]), *settings]:
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def joined(members: list[Path], folder: Path) -> Path:
    """One file that includes several, so that the engine's headers are checked once for them all.

    The static analyzer looks into included files only if the file's name has "UnifiedSource".
    Each `main` gets a name of its own.
    """
    unit = folder / "tidy" / members[0].parent.name / f"UnifiedSource_{members[0].name}"
    unit.parent.mkdir(parents=True, exist_ok=True)
    if (own_settings := members[0].parent / ".clang-tidy").exists():
        shutil.copy(own_settings, unit.parent)
    shutil.copy(ROOT / ".clang-tidy", unit.parents[1])
    lines = [
        f'#define main main_{number}  // NOLINT\n#include "{each.relative_to(ROOT)}"  // NOLINT\n'
        for number, each in enumerate(members)
    ]
    unit.write_text("#undef main\n".join(lines))
    return unit


def units_of(sources: list[Path], build: Path) -> dict[Path, list[str]]:
    """What to check, with its flags. Files that are compiled together are checked together."""
    known = compile_flags(build)
    # Workloads are built by the tests that run them, and fuzz targets in a build of their own.
    unbuilt = {
        ".c": [f"-I{ROOT}/agent"],
        ".cpp": ["-std=c++20", *(f"-I{each}/include" for each in (ROOT, ROOT / "disasm", build))],
    }
    groups = []
    for unity, flags in known.items():
        if unity.parent.name == "Unity":
            named = map(Path, re.findall(r'#include "(.*)"', unity.read_text()))
            groups.append(([each.resolve() for each in named if each.resolve() in sources], flags))
    for patterns in TOGETHER:
        members = [each for each in sources if any(map(each.match, patterns))]
        flags = max((known.get(each, []) for each in members), key=len, default=[])
        # Under another name, a `main` would have to return a value. The build checks the rest.
        groups.append((members, [*flags, "-Wno-return-type"]))
    shared = [f"-I{ROOT}", f"-I{ROOT}/disasm/include"]
    units = {joined(members, build): flags + shared for members, flags in groups if members}
    grouped = {each for members, _ in groups for each in members}
    return units | {s: known.get(s, unbuilt[s.suffix]) for s in sources if s not in grouped}


def check(source: Path, flags: list[str]) -> bool:
    stamp = CACHE / fingerprint(source, flags)
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", str(source), "--", "-Wall", "-Wextra", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    units = units_of([Path(name).resolve() for name in sys.argv[2:]], Path(sys.argv[1]).resolve())
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, units, units.values()))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} units are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
