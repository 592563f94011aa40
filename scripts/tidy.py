"""Runs clang-tidy on all cores, skipping files that have passed with the same inputs before.

usage: tidy.py BUILD_DIR FILE...
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opcore/tidy"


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
    settings = [folder / ".clang-tidy" for folder in source.parents]
    for path in [*map(Path, shlex.split(rule.replace("\\\n", " "))[1:]), *settings]:
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def check(source: Path, flags: list[str]) -> bool:
    stamp = CACHE / fingerprint(source, flags)
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", str(source), "--", *flags, "-Wall", "-Wextra"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    known = compile_flags(Path(sys.argv[1]))
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    # Workloads are built by the tests that run them, and fuzz targets in a build of their own.
    unbuilt = {
        ".c": [f"-I{ROOT}/agent"],
        ".cpp": ["-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/disasm/include"],
    }
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda s: check(s, known.get(s, unbuilt[s.suffix])), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
